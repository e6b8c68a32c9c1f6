package reproduce

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/builder"
	"github.com/reprobox/reprobox/schemas"
)

// This file chooses the Python and the other packages for a release.

// environment is one choice of Python and other packages for a release.
type environment struct {
	release choice
	python  string
	// day is the date as of which the other packages are resolved.
	day time.Time
	// pinsStated means that the other packages are pinned to the versions in the report, even if their requirements conflict.
	pinsStated bool
}

// environments returns at least one environment, with the closest to the reporter's first.
func (s *search) environments(release choice) (all []environment) {
	day, ownDay := s.day, builder.DayAfter(release.Release.Release)
	if ownDay.After(day) {
		day = ownDay
	}
	pythons := s.pythonsFor(release, day)
	if release.isLikeliest {
		all = append(all, environment{release, pythons[0], day, true})
	}
	if all == nil || s.statesOthers() {
		all = append(all, environment{release, pythons[0], day, false})
	}
	// An old release seldom works with packages of a later time, or on a later Python.
	for i, python := range s.pythonsFor(release, cmp.Or(ownDay, day)) {
		if other := (environment{release, python, cmp.Or(ownDay, day), false}); i < 2 && (python != pythons[0] || !other.day.Equal(day)) {
			all = append(all, other)
		}
	}
	return all
}

func (s *search) statesOthers() bool {
	return len(s.Report.Listed) > 0 || slices.ContainsFunc(s.packagesOf(s.written), func(name string) bool { return name != s.subject && s.mentions(name) != nil })
}

// pythonsFor returns at least one Python: first the reporter's, and then those in use on the given day. Installed ones come before those
// that must be downloaded.
func (s *search) pythonsFor(release choice, day time.Time) []string {
	if chosen := s.Spec.Environment.Python; chosen != "" {
		return []string{chosen}
	}
	const monthsToSettle = 6
	var older, newer []string
	for _, each := range frameworks.Pythons {
		switch {
		case release.Label != "" && !supports(release.Release, each.Minor) || !pep440.Allows(s.Report.RequiresPython, each.Minor+".99"):
		case each.Released.AddDate(0, monthsToSettle, 0).Before(day):
			older = slices.Insert(older, 0, each.Minor)
		default:
			newer = append(newer, each.Minor)
		}
	}
	fitting := slices.Concat(older, newer)
	installed := slices.DeleteFunc(slices.Clone(fitting), func(minor string) bool { return !slices.Contains(s.catalog.Machine.Pythons, minor) })
	var pythons []string
	if slices.Contains(fitting, s.Report.Python) && day.Equal(s.day) {
		pythons = []string{s.Report.Python}
	}
	if pythons = appendNew(pythons, slices.Concat(installed, fitting)...); pythons == nil {
		return []string{frameworks.Pythons[0].Minor}
	}
	return pythons
}

// packagesOf returns the packages to install for a program. Others are added later if a run fails without them.
func (s *search) packagesOf(p *program) (names []string) {
	names = appendNew(names, s.subject)
	for _, install := range s.Report.Installs {
		names = appendNew(names, install.Name)
	}
	for _, module := range p.imports() {
		// The module may come from a package that the report installs, while an unrelated package has the module's name.
		if name := packageOf(module); s.Report.Installs == nil || s.Report.Listed[name] != "" || slices.Contains(frameworks.Libraries, module) {
			names = appendNew(names, name)
		}
	}
	// A library in the traceback was involved in the failure, even if the code does not import it.
	for _, name := range s.inTraceback() {
		if s.Report.Listed[name] != "" || slices.Contains(packagesOfModules(frameworks.Libraries), name) {
			names = appendNew(names, name)
		}
	}
	// Libraries use these backends automatically if they are installed, or when a string names them.
	for _, name := range frameworks.Backends {
		inString := regexp.MustCompile(`["'\[]` + name + `["'\]]`)
		if s.Report.Listed[name] != "" || slices.ContainsFunc(p.statements, func(each statement) bool { return inString.MatchString(each.Code) }) {
			names = appendNew(names, name)
		}
	}
	isSibling := func(name string) bool {
		return slices.ContainsFunc(names[:slices.Index(names, name)], func(earlier string) bool { return frameworks.SamePackage(earlier, name) })
	}
	names = slices.DeleteFunc(slices.Clone(names), isSibling)
	s.catalog.Fetch(names...)
	return slices.DeleteFunc(names, func(name string) bool { return !s.isOnIndex(name) })
}

// specFor adds the packages to code, and returns the spec that runs it.
func (s *search) specFor(env environment, code *trial.Code, names []string) trial.Spec {
	spec := s.Spec
	spec.Code, spec.Describe = code, true
	spec.Environment.Python, spec.Environment.AsOf = env.python, env.day
	if pyenv.IsVersion(env.python) {
		code.Fingerprint.Python.Version = env.python
	}
	for _, name := range names {
		version, isExact := s.versionOf(name, env)
		code.Packages = append(code.Packages, schemas.Package{Name: name, Version: version, Use: schemas.Imported})
		if requirement := s.requirementOf(name, version, isExact); requirement != name && !s.isChosenByFlag(name) {
			spec = spec.With(trial.Change{Name: name, Requirement: requirement})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Report.Listed)) {
		version := pep440.Public(s.Report.Listed[name])
		if slices.Contains(names, name) || frameworks.PlatformOf(name) != "" {
			continue
		}
		code.Packages = append(code.Packages, schemas.Package{Name: name, Version: version})
		if env.pinsStated {
			spec.Environment.Pins = withPin(spec.Environment.Pins, name, version)
		}
	}
	return spec
}

// isChosenByFlag reports whether --with may replace a package. The name of a checkout's package is unknown until it is built.
func (s *search) isChosenByFlag(name string) bool {
	return s.Spec.Environment.Changes(name) || s.Spec.Environment.Changes("")
}

func withPin(pins map[string]string, name, version string) map[string]string {
	if pins == nil {
		pins = map[string]string{}
	}
	pins[name] = version
	return pins
}

// versionOf returns the preferred release of a package, and whether exactly that release is required.
func (s *search) versionOf(name string, env environment) (version string, isExact bool) {
	if name == s.subject && env.release.Label != "" {
		return env.release.Label, true
	}
	for _, mention := range s.mentions(name) {
		if choices := s.choicesFor(name, mention); choices != nil && (!pyenv.IsVersion(env.python) || supports(choices[0].Release, env.python)) {
			return choices[0].Label, env.pinsStated && choices[0].reason != nearStated
		}
	}
	// Return the newest release. The builder downgrades it to the one that was current on env.day.
	all := s.catalog.Releases(name)
	if usable := s.usable(name); len(usable) > 0 {
		all = usable
	}
	return all[len(all)-1].Label, false
}

// requirementOf adds the extras and the range that the report installs a package with.
func (s *search) requirementOf(name, version string, isExact bool) string {
	var install pep508.Requirement
	if at := slices.IndexFunc(s.Report.Installs, func(r pep508.Requirement) bool { return r.Name == name }); at >= 0 {
		install = s.Report.Installs[at]
	}
	requirement := name
	if install.Extras != nil {
		requirement += "[" + strings.Join(install.Extras, ",") + "]"
	}
	switch {
	case isExact:
		return requirement + "==" + version
	case strings.HasPrefix(install.Specifier, "==") || len(s.usable(name)) == 0:
		return requirement
	}
	return requirement + install.Specifier
}
