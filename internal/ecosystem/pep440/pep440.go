// Package pep440 compares the versions of Python packages.
package pep440

import (
	"strings"
	"sync"

	library "github.com/aquasecurity/go-pep440-version"
)

// Version is a parsed version.
type Version = library.Version

// A search asks about the same few hundred versions many times, and the library takes tens of microseconds for each answer.
var (
	allowed, equal memo[bool]
	ordered        memo[int]
)

// Parse reads a version. Comparing a Version modifies it, so goroutines must not share one.
func Parse(text string) (Version, error) { return library.Parse(text) }

// Allows reports whether a version meets a specifier such as >=1.22,<2. What cannot be parsed is allowed.
func Allows(specifier, version string) bool {
	return specifier == "" || allowed.get(specifier, version, func() bool {
		clauses, specifierErr := library.NewSpecifiers(specifier, library.WithPreRelease(true))
		candidate, versionErr := Parse(version)
		return specifierErr != nil || versionErr != nil || clauses.Check(candidate)
	})
}

// Public drops a build label such as +cu118, which exists only on its publisher's own index.
func Public(version string) string {
	public, _, _ := strings.Cut(version, "+")
	return public
}

// Label returns the build label that Public drops, without the plus sign.
func Label(version string) string {
	_, label, _ := strings.Cut(version, "+")
	return label
}

// Same reports whether two versions are equal, so that 1.0 is 1.0.0.
func Same(a, b string) bool {
	return a == b || equal.get(a, b, func() bool {
		first, firstErr := Parse(a)
		second, secondErr := Parse(b)
		return firstErr == nil && secondErr == nil && first.Equal(second)
	})
}

// Compare orders versions. It returns 0 if either cannot be parsed.
func Compare(a, b string) int {
	return ordered.get(a, b, func() int {
		first, firstErr := Parse(a)
		second, secondErr := Parse(b)
		if firstErr != nil || secondErr != nil {
			return 0
		}
		return first.Compare(second)
	})
}

// Series returns a version's leading numbers. For 2.13.1, it returns 2 if digits is 1, and 2.13 if digits is 2.
func Series(version string, digits int) string {
	parts := strings.Split(version+".0", ".")
	return strings.Join(parts[:min(digits, len(parts))], ".")
}

// memo caches the results of a function of two strings.
type memo[T any] struct{ known sync.Map }

func (m *memo[T]) get(a, b string, compute func() T) T {
	key := [2]string{a, b}
	if answer, ok := m.known.Load(key); ok {
		return answer.(T)
	}
	answer := compute()
	m.known.Store(key, answer)
	return answer
}
