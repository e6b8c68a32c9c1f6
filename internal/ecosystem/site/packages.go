package site

import (
	"maps"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// Packages describes every distribution as a bundle does, but leaves Use empty.
func (g Graph) Packages() (packages []schemas.Package) {
	names := slices.Sorted(maps.Keys(g.Dists))
	closure := g.Closure(names...)
	for _, name := range names {
		d := g.Dists[name]
		packages = append(packages, schemas.Package{
			Name: name, Version: d.Version, Modules: d.Modules, Requires: g.Specifiers(closure, name), ReleaseNotes: d.ReleaseNotes, Repository: d.Repository,
		})
	}
	return packages
}

// Specifiers maps each installed dependency of the distribution name, within a closure, to name's combined specifiers for it.
func (g Graph) Specifiers(closure Closure, name string) map[string]string {
	clauses := map[string][]string{}
	for _, requirement := range closure[name] {
		if g.Dists[requirement.Name] == nil {
			continue
		}
		known := clauses[requirement.Name]
		for clause := range strings.SplitSeq(requirement.Specifier, ",") {
			if clause != "" && !slices.Contains(known, clause) {
				known = append(known, clause)
			}
		}
		clauses[requirement.Name] = known
	}
	specifiers := map[string]string{}
	for name, list := range clauses {
		specifiers[name] = strings.Join(list, ",")
	}
	return specifiers
}
