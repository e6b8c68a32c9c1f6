package bisect

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// Suspects returns the packages that may have brought a bundle's failure, the likeliest first.
func Suspects(b *bundle.Bundle) []string {
	return findSuspects(trial.CodeOf(&b.Inspection)).all()
}

// suspects parts the packages that the failure or the code points at from their dependencies.
type suspects struct{ near, far []string }

func (s suspects) all() []string { return slices.Concat(s.near, s.far) }

func findSuspects(code *trial.Code) suspects {
	var s suspects
	add := func(list *[]string, name string) {
		suspect := pinner(code, name)
		if suspect != "" && !slices.Contains(s.near, suspect) && !slices.Contains(s.far, suspect) {
			*list = append(*list, suspect)
		}
	}
	for _, name := range pointedAt(code) {
		add(&s.near, name)
	}
	for _, p := range code.Packages {
		if p.Use == schemas.Imported {
			add(&s.near, owner(code, p.Name))
		}
	}
	// Breadth first: the list grows as it is read.
	for i := 0; i < len(s.near)+len(s.far); i++ {
		for _, name := range slices.Sorted(maps.Keys(findPackage(code, s.all()[i]).Requires)) {
			add(&s.far, owner(code, name))
		}
	}
	for _, p := range code.Packages {
		if p.Use == schemas.Loaded {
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
		case !pep440.Same(code.LastGood.Packages[name], findPackage(code, name).Version):
			changed = append(changed, name)
		case slices.Contains(s.near, name):
			same.near = append(same.near, name)
		default:
			same.far = append(same.far, name)
		}
	}
	return suspects{near: append(changed, same.near...), far: same.far}
}

var moduleInMessage = regexp.MustCompile(`(?:from|module) '([\w.]+)'`)

// pointedAt returns the packages in the traceback, of a failed import, and of the failing statement's objects.
func pointedAt(code *trial.Code) []string {
	callers, frames := splitAtUser(code.Failure.Frames)
	for _, cause := range code.Failure.Causes {
		above, rest := splitAtUser(cause.Frames)
		callers, frames = slices.Concat(above, callers), slices.Concat(rest, frames)
	}
	// A helper's frames, such as a decorator's, stand between those of the libraries that matter.
	var libraries, helpers []string
	var statement string
	for _, frame := range slices.Backward(frames) {
		if trial.IsUsers(frame) {
			statement += " " + frame.Code
			continue
		}
		switch name := ownerOfFrame(code, frame); {
		case name == "":
		case findPackage(code, name).Use == schemas.Imported || frameworks.Of(name).Influential:
			libraries = append(libraries, name)
		default:
			helpers = append(helpers, name)
		}
	}
	names := slices.Concat(libraries, helpers, []string{owner(code, code.Failure.MissingModule)})
	for _, parts := range moduleInMessage.FindAllStringSubmatch(code.Failure.Message, -1) {
		names = append(names, owner(code, parts[1]))
	}
	words := pysource.Words(statement)
	for _, variable := range code.Variables {
		if library, _, qualified := strings.Cut(variable.Type, "."); qualified && slices.Contains(words, variable.Name) {
			names = append(names, owner(code, library))
		}
	}
	for _, word := range words {
		names = append(names, owner(code, frameworks.Unalias(word)))
	}
	for _, frame := range slices.Backward(callers) {
		names = append(names, ownerOfFrame(code, frame))
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// splitAtUser takes out of a stack the libraries' frames that only lead to the user's code, as Hydra's and pytest's do.
func splitAtUser(stack []schemas.Frame) (callers, rest []schemas.Frame) {
	for i, frame := range stack {
		if !trial.IsUsers(frame) && slices.ContainsFunc(stack[i:], trial.IsUsers) {
			callers = append(callers, frame)
		} else {
			rest = append(rest, frame)
		}
	}
	return callers, rest
}

func ownerOfFrame(code *trial.Code, frame schemas.Frame) string {
	return owner(code, strings.ReplaceAll(strings.TrimSuffix(frame.File, ".py"), "/", "."))
}

// owner returns the package that a name or a module belongs to, if it is one that the code used and an index may have.
func owner(code *trial.Code, name string) string {
	for _, p := range code.Packages {
		if (p.Name == name || site.Provides(p.Modules, name)) && p.Use != "" && p.BundledIn == "" && pep508.Pinnable(p.Name, p.Version) {
			return p.Name
		}
	}
	return ""
}

var capped = regexp.MustCompile(`==|~=|<`)

// pinner returns the package that keeps a suspect within its series, as TensorFlow does Keras, or else the suspect.
func pinner(code *trial.Code, name string) string {
	if name == "" {
		return ""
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
