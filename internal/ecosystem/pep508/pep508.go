// Package pep508 reads the names of Python packages, and requirements on them.
package pep508

import (
	"regexp"
	"strings"

	library "github.com/aquasecurity/go-pep440-version"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
)

// Requirement is a dependency by name, such as numpy[extra]>=1.22; python_version<"3.11".
type Requirement struct {
	Name, Extras, Specifier, Marker string
}

var (
	separators  = regexp.MustCompile(`[-_.]+`)
	requirement = regexp.MustCompile(`^\s*([A-Za-z0-9][\w.-]*)\s*(\[[\w\s,.-]*\])?\s*\(?\s*([<>=!~][\w\s<>=!~.,*+-]*)?\)?\s*(?:;(.*))?$`)
	validName   = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)
)

// Normalize returns the form in which package names are compared.
func Normalize(name string) string {
	return strings.ToLower(separators.ReplaceAllString(strings.TrimSpace(name), "-"))
}

// Parse splits a requirement. One that names an address is not ok.
func Parse(text string) (Requirement, bool) {
	parts := requirement.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return Requirement{}, false
	}
	return Requirement{Normalize(parts[1]), parts[2], strings.Join(strings.Fields(parts[3]), ""), parts[4]}, true
}

// Allows reports whether a version meets the requirement. What cannot be parsed is allowed.
func (r Requirement) Allows(version string) bool {
	return pep440.Allows(r.Specifier, version)
}

// Pinnable reports whether name==version is all that it seems. A bundle's text reaches uv only so.
func Pinnable(name, version string) bool {
	_, err := pep440.Parse(version)
	return err == nil && validName.MatchString(name) && !strings.ContainsAny(version, " \t\r\n")
}

// Valid reports whether the specifier is one that installers take.
func (r Requirement) Valid() bool {
	for clause := range strings.SplitSeq(r.Specifier, ",") {
		if r.Specifier != "" && !operator.MatchString(clause) {
			return false
		}
	}
	_, err := library.NewSpecifiers(r.Specifier)
	return r.Specifier == "" || err == nil
}

var operator = regexp.MustCompile(`^([<>]|[=!~]=)`)
