// Package pep508 reads the names of Python packages and requirements on them, and evaluates the
// requirements' markers. It also accepts the legacy syntax that installed packages still use.
package pep508

import (
	"regexp"
	"strings"

	library "github.com/aquasecurity/go-pep440-version"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
)

// Requirement is a dependency, such as jax[cuda12]>=0.4; python_version<"3.11".
type Requirement struct {
	// Name and Extras are normalized.
	Name   string
	Extras []string
	// Specifier has no spaces or parentheses. A requirement has it, or a URL, or neither.
	Specifier, URL string
	Marker         Marker
}

var (
	separators = regexp.MustCompile(`[-_.]+`)
	validName  = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)
)

// Normalize returns the form in which the names of packages and of extras are compared.
func Normalize(name string) string {
	return strings.ToLower(separators.ReplaceAllString(strings.TrimSpace(name), "-"))
}

// Parse reads a requirement that can be installed from an index. It returns false for a requirement with a URL.
func Parse(text string) (Requirement, bool) {
	requirement, err := Read(text)
	if err != nil || requirement.URL != "" {
		return Requirement{}, false
	}
	return requirement, true
}

// Allows reports whether a version meets the requirement. What cannot be parsed is allowed.
func (r Requirement) Allows(version string) bool {
	return pep440.Allows(r.Specifier, version)
}

// Valid reports whether installers accept the specifier. The grammar allows more, such as >=one.
func (r Requirement) Valid() bool {
	if r.Specifier == "" {
		return true
	}
	_, err := library.NewSpecifiers(r.Specifier)
	return err == nil && checkSpecifier(r.Specifier) == nil
}

// Pinnable reports whether name==version is only a pin, and cannot inject an option or a second line.
// A name and a version from a bundle must pass this check before they reach uv.
func Pinnable(name, version string) bool {
	_, err := pep440.Parse(version)
	return err == nil && validName.MatchString(name) && !strings.ContainsAny(version, " \t\r\n")
}
