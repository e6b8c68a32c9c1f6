package builder

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
)

// This file protects a replaced package's files from being overwritten. Installers let two distributions write to the same folder, as
// keras and keras-nightly do, and a trial would then run a different release than it reports.

// siblingRules keeps the siblings of each replaced package at the same version. A nightly shares no
// versions with its siblings, so the two are never installed together.
func (p *plan) siblingRules() (constraints, excluded []string) {
	for _, name := range slices.Sorted(maps.Keys(p.replaced)) {
		parsed, _ := pep508.Parse(p.replaced[name]) // a wheel's URL has no specifier
		for _, sibling := range frameworks.Siblings(name) {
			switch {
			case p.isReplaced(sibling):
			case frameworks.IsNightly(name):
				excluded = append(excluded, sibling)
			case frameworks.IsNightly(sibling):
				constraints = append(constraints, sibling+"<0")
			case parsed.Specifier != "":
				constraints = append(constraints, sibling+parsed.Specifier)
			}
		}
	}
	return constraints, excluded
}

// checkOverwritten returns an error if a distribution with a different version also provides a replaced package's main module.
func (p *plan) checkOverwritten(in *Installation) error {
	if len(p.replaced) == 0 {
		return nil
	}
	dists := site.Read(in.Path)
	for _, name := range slices.Sorted(maps.Keys(p.replaced)) {
		own := dists[name]
		if own == nil {
			continue
		}
		module := mainModule(own)
		for _, otherName := range slices.Sorted(maps.Keys(dists)) {
			if other := dists[otherName]; !pep440.Same(other.Version, own.Version) && share(own, other, module) {
				reason := fmt.Sprintf("%s %s also provides the module %s, and would overwrite the files of %s %s.",
					other.Name, other.Version, module, name, own.Version)
				return hint.Add(&pyenv.UnsolvableError{Reason: reason}, "give both packages the same version with --with")
			}
		}
	}
	return nil
}

// mainModule returns the top-level folder that has most of a distribution's files. Others, such as tests, are often there by mistake.
func mainModule(dist *site.Dist) (main string) {
	counts := map[string]int{}
	for _, file := range dist.Files {
		top, _, _ := strings.Cut(file, "/")
		if counts[top]++; counts[top] > counts[main] {
			main = top
		}
	}
	return main
}

// share reports whether two distributions both have a package's __init__.py and another of its files.
// Members of a namespace package share only __init__.py.
func share(a, b *site.Dist, module string) bool {
	first := module + "/__init__.py"
	if !slices.Contains(a.Files, first) || !slices.Contains(b.Files, first) {
		return false
	}
	return slices.ContainsFunc(a.Files, func(file string) bool {
		return file != first && strings.HasPrefix(file, module+"/") && slices.Contains(b.Files, file)
	})
}
