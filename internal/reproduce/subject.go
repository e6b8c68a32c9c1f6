package reproduce

import (
	"path"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
)

// This file finds the package that a report is about.

func packageOf(module string) string { return frameworks.Distribution(pep508.Normalize(module)) }

func packagesOfModules(modules []string) (names []string) {
	for _, module := range modules {
		names = appendNew(names, packageOf(module))
	}
	return names
}

// moduleOf returns a package's import name, as far as it can be known before the package is installed.
func (s *search) moduleOf(name string) string {
	for _, module := range slices.Concat(frameworks.Libraries, s.written.imports()) {
		if packageOf(module) == name {
			return module
		}
	}
	return strings.ReplaceAll(name, "-", "_")
}

func (s *search) isOnIndex(name string) bool {
	return pep508.Pinnable(name, "0") && name != frameworks.Python && name != "reprobox" && len(s.catalog.Releases(name)) > 0
}

// inTraceback returns the packages that the reported errors and warnings came through, the outermost first.
func (s *search) inTraceback() (names []string) {
	for _, e := range slices.Concat(s.Report.Errors, s.Report.Warnings) {
		names = appendNew(names, packagesOfModules(e.Modules)...)
	}
	return names
}

// findSubject returns the package that the maintainer named, or else the one with the most evidence, or "".
func (s *search) findSubject() string {
	if s.Package != "" && s.isOnIndex(packageOf(s.Package)) {
		return packageOf(s.Package)
	}
	imported, inTraceback := packagesOfModules(s.written.imports()), s.inTraceback()
	candidates := appendNew(slices.Clone(imported), inTraceback...)
	for _, install := range s.Report.Installs {
		candidates = appendNew(candidates, install.Name)
	}
	// An unrelated package may have the repository's name, so the name counts only for a well-known package, or if the report uses it.
	project := packageOf(strings.TrimSuffix(path.Base(strings.ReplaceAll(s.Project, `\`, "/")), ".git"))
	for _, name := range packagesOfModules(frameworks.Libraries) {
		if name == project || len(s.written.undefined(false)) > 0 && s.timesNamed(name) > 0 {
			candidates = appendNew(candidates, name)
		}
	}
	scores := map[string]int{}
	for _, name := range candidates {
		for _, sign := range []struct {
			applies bool
			weight  int
		}{
			{name == project, 100},
			{slices.Contains(imported, name), 20},
			{slices.Index(inTraceback, name) == 0, 20},
			{strings.Contains(strings.ToLower(s.Report.Title), name), 10},
			{s.mentions(name) != nil, 10},
			{s.mentions(name) != nil && s.Report.Listed[name] == "", 15}, // a list has every package, but a sentence names the one that matters
			{!slices.Contains(ubiquitous, name), 30},
			{true, min(s.timesNamed(name), 15)},
		} {
			if sign.applies {
				scores[name] += sign.weight
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b string) int { return scores[b] - scores[a] })
	if at := slices.IndexFunc(candidates, s.isOnIndex); at >= 0 {
		return candidates[at]
	}
	return ""
}

// ubiquitous packages appear in the reports of every project, but few of those reports are about them.
var ubiquitous = []string{"numpy", "pytest"}

func (s *search) timesNamed(name string) int {
	if module := s.moduleOf(name); module != name {
		return s.Report.Count(name) + s.Report.Count(module)
	}
	return s.Report.Count(name)
}
