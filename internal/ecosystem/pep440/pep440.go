// Package pep440 compares the versions of Python packages.
package pep440

import (
	"strings"
	"sync"

	library "github.com/aquasecurity/go-pep440-version"
)

// Version is a parsed version.
type Version = library.Version

// A search compares the same few hundred versions and specifiers many times, and parsing is most of the cost.
var (
	versions   memo[Version]
	specifiers memo[library.Specifiers]
)

// Parse reads a version.
func Parse(text string) (Version, error) { return versions.get(text, library.Parse) }

// Allows reports whether a version meets a specifier such as >=1.22,<2. What cannot be parsed is allowed.
func Allows(specifier, version string) bool {
	if specifier == "" {
		return true
	}
	clauses, specifierErr := specifiers.get(specifier, parseSpecifier)
	parsed, versionErr := Parse(version)
	return specifierErr != nil || versionErr != nil || clauses.Check(parsed)
}

func parseSpecifier(text string) (library.Specifiers, error) {
	return library.NewSpecifiers(text, library.WithPreRelease(true))
}

// Public drops a build label such as +cu118, which only its maker's own index has.
func Public(version string) string {
	public, _, _ := strings.Cut(version, "+")
	return public
}

// Same reports whether two versions are equal, so that 1.0 is 1.0.0.
func Same(a, b string) bool {
	if a == b {
		return true
	}
	first, firstErr := Parse(a)
	second, secondErr := Parse(b)
	return firstErr == nil && secondErr == nil && first.Equal(second)
}

// Compare orders versions. What cannot be parsed has no order.
func Compare(a, b string) int {
	first, firstErr := Parse(a)
	second, secondErr := Parse(b)
	if firstErr != nil || secondErr != nil {
		return 0
	}
	return first.Compare(second)
}

// Series returns a version's first numbers: 2 for one digit of 2.13.1, and 2.13 for two.
func Series(version string, digits int) string {
	parts := strings.Split(version+".0", ".")
	return strings.Join(parts[:min(digits, len(parts))], ".")
}

// memo remembers what each text has parsed to.
type memo[T any] struct{ parsed sync.Map }

func (m *memo[T]) get(text string, parse func(string) (T, error)) (T, error) {
	if known, ok := m.parsed.Load(text); ok {
		return known.(T), nil
	}
	value, err := parse(text)
	if err == nil {
		m.parsed.Store(text, value)
	}
	return value, err
}
