// Package suspects ranks the packages that may be to blame for a failure, and reads hints from their wheels.
// It only affects the order of the trials: every package that the code used is a suspect.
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

// Suspects lists the packages that may be to blame. Each list has the likeliest first.
type Suspects struct {
	// Direct are the packages that the failure points at or the code imports, possibly including Python. Indirect are the rest.
	Direct, Indirect []string
	// Pointed are the direct suspects that the failure itself points at or, if it points at none, all of them.
	Pointed []string
	// Named are the packages that the failure points at, before those in Pinners are replaced with the packages that pin them.
	Named []string
	// Pinners maps a package that can only change together with another to that other package. Only the latter is listed as a suspect.
	Pinners map[string]string
}

// All returns the direct suspects, and then the indirect ones.
func (s Suspects) All() []string { return slices.Concat(s.Direct, s.Indirect) }

// Packages is All without Python.
func (s Suspects) Packages() []string {
	return slices.DeleteFunc(s.All(), func(name string) bool { return name == frameworks.Python })
}

// Compare orders any two packages, the likelier cause first.
func (s Suspects) Compare(a, b string) int {
	ranked := slices.Concat(s.Named, s.All())
	rank := func(name string) int { return slices.Index(append(ranked, name), name) }
	return rank(a) - rank(b)
}

// WithFirst returns the suspects with first moved to the front, as if the failure pointed at it.
func (s Suspects) WithFirst(first string) Suspects {
	first = cmp.Or(s.Pinners[first], first)
	others := func(names []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == first })
	}
	s.Direct, s.Pointed, s.Indirect = slices.Insert(others(s.Direct), 0, first), slices.Insert(others(s.Pointed), 0, first), others(s.Indirect)
	return s
}

// Find returns the suspects of a failure.
func Find(code *trial.Code) Suspects {
	s := Suspects{Pinners: map[string]string{}}
	if DoesNotParse(&code.Failure) {
		s.Direct, s.Pointed = []string{frameworks.Python}, []string{frameworks.Python}
		return s
	}
	add := func(list *[]string, name string) {
		names := []string{pinner(code, name)}
		if names[0] != name && allowsEarlierPatch(code, name) && !follows(code, *code.Package(name), names[0]) {
			names = append(names, name)
		} else if names[0] != name {
			s.Pinners[name] = names[0]
		}
		for _, suspect := range names {
			if suspect != "" && !slices.Contains(s.Direct, suspect) && !slices.Contains(s.Indirect, suspect) {
				*list = append(*list, suspect)
			}
		}
	}
	s.Named = pointedAt(code)
	for _, name := range s.Named {
		add(&s.Direct, name)
	}
	s.Pointed = slices.Clone(s.Direct)
	for _, p := range code.Packages {
		if p.Use == schemas.Imported {
			add(&s.Direct, Owner(code, p.Name))
		}
	}
	if s.Pointed == nil {
		s.Pointed = slices.Clone(s.Direct)
	}
	// Breadth first: the list grows as it is read.
	for i := 0; i < len(s.Direct)+len(s.Indirect); i++ {
		if p := code.Package(s.All()[i]); p != nil {
			for _, name := range slices.Sorted(maps.Keys(p.Requires)) {
				add(&s.Indirect, Owner(code, name))
			}
		}
	}
	for _, p := range code.Packages {
		if p.Use != "" {
			add(&s.Indirect, Owner(code, p.Name))
		}
	}
	sortDependencies(code, s.Indirect)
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
	text := code.Failure.Message
	for _, frame := range code.Failure.Frames {
		text += " " + frame.Code
	}
	words := pysource.Words(text)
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

// changedFirst moves to the front the suspects that have changed since the code last worked.
func changedFirst(code *trial.Code, s Suspects) Suspects {
	var changed []string
	var same Suspects
	for _, name := range s.All() {
		switch {
		case hasChanged(code, name):
			changed = append(changed, name)
		case slices.Contains(s.Direct, name):
			same.Direct = append(same.Direct, name)
		default:
			same.Indirect = append(same.Indirect, name)
		}
	}
	s.Direct, s.Indirect = slices.Concat(changed, same.Direct), same.Indirect
	return s
}

func hasChanged(code *trial.Code, name string) bool {
	if name == frameworks.Python {
		return pyenv.Minor(code.LastGood.Fingerprint.Python.Version) != pyenv.Minor(code.Fingerprint.Python.Version)
	}
	return !pep440.Same(code.LastGood.Packages[name], code.Package(name).Version)
}

var capped = regexp.MustCompile(`==|~=|<`)

// pinner returns the package that pins a suspect to its release series, as TensorFlow pins Keras, or else the suspect itself.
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

// pins reports whether the suspect p pins the named package to its release series.
func pins(code *trial.Code, p schemas.Package, name string) bool {
	specifier := p.Requires[name]
	return capped.MatchString(specifier) && !pep440.Allows(specifier, seriesBefore(code.Package(name).Version)) && Owner(code, p.Name) != ""
}

// follows reports whether p was only loaded as an add-on of a package that the code imports and that p pins, as dask-expr is for dask.
// The user knows only the imported package, and the add-on follows whichever release of it is requested.
func follows(code *trial.Code, p schemas.Package, name string) bool {
	return p.Use == schemas.Loaded && !frameworks.Of(p.Name).ListsDevices && pins(code, p, name) && code.Package(name).Use == schemas.Imported && Owner(code, name) != ""
}

// allowsEarlierPatch reports whether every requirement on a package allows the patch release before the reporter's.
func allowsEarlierPatch(code *trial.Code, name string) bool {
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
