package bisect

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// Suspects returns the packages that may have brought a bundle's failure, the likeliest first.
func Suspects(b *bundle.Bundle) []string {
	return findSuspects(trial.CodeOf(&b.Inspection)).packages()
}

// suspects parts the packages that the failure or the code points at from their dependencies. Python may be among the near ones.
type suspects struct {
	near, far []string
	// pointed are those of the near ones that the failure itself points at or, if it points at none, all of them.
	pointed []string
	// pinners maps a package that can only move with another, and so is not listed, to that one.
	pinners map[string]string
}

func (s suspects) all() []string { return slices.Concat(s.near, s.far) }

// packages is all, less Python.
func (s suspects) packages() []string {
	return slices.DeleteFunc(s.all(), func(name string) bool { return name == frameworks.Python })
}

func findSuspects(code *trial.Code) suspects {
	s := suspects{pinners: map[string]string{}}
	if doesNotParse(&code.Failure) {
		s.near, s.pointed = []string{frameworks.Python}, []string{frameworks.Python}
		return s
	}
	add := func(list *[]string, name string) {
		names := []string{pinner(code, name)}
		if names[0] != name && hasPatchToLose(code, name) {
			names = append(names, name)
		} else if names[0] != name {
			s.pinners[name] = names[0]
		}
		for _, suspect := range names {
			if suspect != "" && !slices.Contains(s.near, suspect) && !slices.Contains(s.far, suspect) {
				*list = append(*list, suspect)
			}
		}
	}
	for _, name := range pointedAt(code) {
		add(&s.near, name)
	}
	s.pointed = slices.Clone(s.near)
	for _, p := range code.Packages {
		if p.Use == schemas.Imported {
			add(&s.near, owner(code, p.Name))
		}
	}
	if s.pointed == nil {
		s.pointed = slices.Clone(s.near)
	}
	// Breadth first: the list grows as it is read.
	for i := 0; i < len(s.near)+len(s.far); i++ {
		if p := findPackage(code, s.all()[i]); p != nil {
			for _, name := range slices.Sorted(maps.Keys(p.Requires)) {
				add(&s.far, owner(code, name))
			}
		}
	}
	for _, p := range code.Packages {
		if p.Use != "" {
			add(&s.far, owner(code, p.Name))
		}
	}
	sortDependencies(code, s.far)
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
		case slices.ContainsFunc(findPackage(code, name).Modules, func(module string) bool { return slices.Contains(words, module) }):
			return named
		case frameworks.Of(name).Influential:
			return influential
		}
		return other
	}
	slices.SortStableFunc(names, func(a, b string) int { return rank(a) - rank(b) })
}

// changedFirst puts before all else what has changed since the code last ran.
func changedFirst(code *trial.Code, s suspects) suspects {
	var changed []string
	var same suspects
	for _, name := range s.all() {
		switch {
		case hasChanged(code, name):
			changed = append(changed, name)
		case slices.Contains(s.near, name):
			same.near = append(same.near, name)
		default:
			same.far = append(same.far, name)
		}
	}
	s.near, s.far = slices.Concat(changed, same.near), same.far
	return s
}

func hasChanged(code *trial.Code, name string) bool {
	if name == frameworks.Python {
		return pyenv.Minor(code.LastGood.Fingerprint.Python.Version) != pyenv.Minor(code.Fingerprint.Python.Version)
	}
	return !pep440.Same(code.LastGood.Packages[name], findPackage(code, name).Version)
}

var capped = regexp.MustCompile(`==|~=|<`)

// pinner returns the package that keeps a suspect within its series, as TensorFlow does Keras, or else the suspect.
func pinner(code *trial.Code, name string) string {
	if name == "" || name == frameworks.Python {
		return name
	}
	chain := []string{name}
	for {
		older := seriesBefore(findPackage(code, name).Version)
		at := slices.IndexFunc(code.Packages, func(p schemas.Package) bool {
			specifier := p.Requires[name]
			return capped.MatchString(specifier) && !pep440.Allows(specifier, older) && owner(code, p.Name) != "" && !slices.Contains(chain, p.Name)
		})
		if at < 0 {
			return name
		}
		name = code.Packages[at].Name
		chain = append(chain, name)
	}
}

// hasPatchToLose reports whether every requirement on a package allows the patch release before the reporter's.
func hasPatchToLose(code *trial.Code, name string) bool {
	version := findPackage(code, name).Version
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

// findPackage takes a distribution's name or, as people also type it, an import name.
func findPackage(code *trial.Code, typed string) *schemas.Package {
	name := pep508.Normalize(typed)
	if cuda.IsLibrary(name) { // some packages have modules of these names
		return nil
	}
	tests := []func(schemas.Package) bool{
		func(p schemas.Package) bool { return p.Use != "" && p.Name == name },
		func(p schemas.Package) bool { return p.Use != "" && slices.Contains(p.Modules, typed) },
		func(p schemas.Package) bool { return p.Use != "" && slices.Contains(p.Modules, strings.ToLower(typed)) },
		func(p schemas.Package) bool { return p.Name == name },
	}
	for _, test := range tests {
		if at := slices.IndexFunc(code.Packages, test); at >= 0 {
			return &code.Packages[at]
		}
	}
	return nil
}
