// Package suspects says who may be to blame for a failure, and what their wheels hint at. It only orders the trials:
// every package that the code used is a suspect.
package suspects

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// Suspects parts the packages that the failure or the code points at from their dependencies, each list with the likeliest first.
type Suspects struct {
	// Near may have Python.
	Near, Far []string
	// Pointed are those of the near ones that the failure itself points at or, if it points at none, all of them.
	Pointed []string
	// Named are the packages that it points at as they are, also those that can only move with another.
	Named []string
	// Pinners maps a package that can only move with another, and so is not listed, to that one.
	Pinners map[string]string
}

// All returns the near suspects, and then the far ones.
func (s Suspects) All() []string { return slices.Concat(s.Near, s.Far) }

// Packages is All, less Python.
func (s Suspects) Packages() []string {
	return slices.DeleteFunc(s.All(), func(name string) bool { return name == frameworks.Python })
}

// Compare orders any two packages, the likelier cause first.
func (s Suspects) Compare(a, b string) int {
	ranked := slices.Concat(s.Named, s.All())
	rank := func(name string) int { return slices.Index(append(ranked, name), name) }
	return rank(a) - rank(b)
}

// WithFirst returns the suspects with one at their head, as if the failure pointed at it.
func (s Suspects) WithFirst(first string) Suspects {
	first = cmp.Or(s.Pinners[first], first)
	others := func(names []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == first })
	}
	s.Near, s.Pointed, s.Far = slices.Insert(others(s.Near), 0, first), slices.Insert(others(s.Pointed), 0, first), others(s.Far)
	return s
}

// Find returns the suspects of a failure.
func Find(code *trial.Code) Suspects {
	s := Suspects{Pinners: map[string]string{}}
	if DoesNotParse(&code.Failure) {
		s.Near, s.Pointed = []string{frameworks.Python}, []string{frameworks.Python}
		return s
	}
	add := func(list *[]string, name string) {
		names := []string{pinner(code, name)}
		if names[0] != name && hasPatchToLose(code, name) && !follows(code, *code.Package(name), names[0]) {
			names = append(names, name)
		} else if names[0] != name {
			s.Pinners[name] = names[0]
		}
		for _, suspect := range names {
			if suspect != "" && !slices.Contains(s.Near, suspect) && !slices.Contains(s.Far, suspect) {
				*list = append(*list, suspect)
			}
		}
	}
	s.Named = pointedAt(code)
	for _, name := range s.Named {
		add(&s.Near, name)
	}
	s.Pointed = slices.Clone(s.Near)
	for _, p := range code.Packages {
		if p.Use == schemas.Imported {
			add(&s.Near, Owner(code, p.Name))
		}
	}
	if s.Pointed == nil {
		s.Pointed = slices.Clone(s.Near)
	}
	// Breadth first: the list grows as it is read.
	for i := 0; i < len(s.Near)+len(s.Far); i++ {
		if p := code.Package(s.All()[i]); p != nil {
			for _, name := range slices.Sorted(maps.Keys(p.Requires)) {
				add(&s.Far, Owner(code, name))
			}
		}
	}
	for _, p := range code.Packages {
		if p.Use != "" {
			add(&s.Far, Owner(code, p.Name))
		}
	}
	sortDependencies(code, s.Far)
	if code.LastGood != nil {
		return changedFirst(code, s)
	}
	return s
}

// sortDependencies puts first those that the failure names, and then those that often break others.
func sortDependencies(code *trial.Code, names []string) {
	const (
		named = iota
		influential
		other
	)
	said := code.Failure.Message
	for _, frame := range code.Failure.Frames {
		said += " " + frame.Code
	}
	words := pysource.Words(said)
	rank := func(name string) int {
		switch {
		case slices.ContainsFunc(code.Package(name).Modules, func(module string) bool { return slices.Contains(words, module) }):
			return named
		case frameworks.Of(name).Influential:
			return influential
		}
		return other
	}
	slices.SortStableFunc(names, func(a, b string) int { return rank(a) - rank(b) })
}

// changedFirst puts before all else what has changed since the code last ran.
func changedFirst(code *trial.Code, s Suspects) Suspects {
	var changed []string
	var same Suspects
	for _, name := range s.All() {
		switch {
		case hasChanged(code, name):
			changed = append(changed, name)
		case slices.Contains(s.Near, name):
			same.Near = append(same.Near, name)
		default:
			same.Far = append(same.Far, name)
		}
	}
	s.Near, s.Far = slices.Concat(changed, same.Near), same.Far
	return s
}

func hasChanged(code *trial.Code, name string) bool {
	if name == frameworks.Python {
		return pyenv.Minor(code.LastGood.Fingerprint.Python.Version) != pyenv.Minor(code.Fingerprint.Python.Version)
	}
	return !pep440.Same(code.LastGood.Packages[name], code.Package(name).Version)
}

var capped = regexp.MustCompile(`==|~=|<`)

// pinner returns the package that keeps a suspect within its series, as TensorFlow does Keras, or else the suspect.
func pinner(code *trial.Code, name string) string {
	if name == "" || name == frameworks.Python {
		return name
	}
	if at := slices.IndexFunc(code.Packages, func(p schemas.Package) bool { return follows(code, *code.Package(name), p.Name) }); at >= 0 {
		return code.Packages[at].Name
	}
	chain := []string{name}
	for {
		at := slices.IndexFunc(code.Packages, func(p schemas.Package) bool {
			return pins(code, p, name) && !follows(code, p, name) && !slices.Contains(chain, p.Name)
		})
		if at < 0 {
			return name
		}
		name = code.Packages[at].Name
		chain = append(chain, name)
	}
}

// pins reports whether a suspect keeps a package within its series.
func pins(code *trial.Code, p schemas.Package, name string) bool {
	specifier := p.Requires[name]
	return capped.MatchString(specifier) && !pep440.Allows(specifier, seriesBefore(code.Package(name).Version)) && Owner(code, p.Name) != ""
}

// follows reports whether a package was merely loaded beside one that the code imports and that it pins, as dask-expr is beside dask.
// The user knows only the imported one, and the other follows whichever release of that is asked for.
func follows(code *trial.Code, p schemas.Package, name string) bool {
	return p.Use == schemas.Loaded && !frameworks.Of(p.Name).ListsDevices && pins(code, p, name) && code.Package(name).Use == schemas.Imported && Owner(code, name) != ""
}

// hasPatchToLose reports whether every requirement on a package allows the patch release before the reporter's.
func hasPatchToLose(code *trial.Code, name string) bool {
	version := code.Package(name).Version
	series := pep440.Series(version, 2) + "."
	patch, _ := strconv.Atoi(strings.TrimPrefix(pep440.Series(version, 3), series))
	return patch > 0 && !slices.ContainsFunc(code.Packages, func(p schemas.Package) bool {
		return p.Use != "" && !pep440.Allows(p.Requires[name], series+strconv.Itoa(patch-1))
	})
}

// seriesBefore returns a version at the very end of the previous minor series.
func seriesBefore(version string) string {
	first, second, _ := strings.Cut(pep440.Series(version, 2), ".")
	major, _ := strconv.Atoi(first)
	if minor, _ := strconv.Atoi(second); minor > 0 {
		return fmt.Sprintf("%d.%d.999", major, minor-1)
	}
	return fmt.Sprintf("%d.999", max(0, major-1))
}
