package builder

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
)

// This file keeps a replaced package's files its own. Installers let two distributions write to one
// folder, as keras and keras-nightly do, and a trial would then run another release than it names.

// siblingRules keeps the other names of each replaced package at its version. A nightly has no such version.
func (p *plan) siblingRules() (constraints, excluded []string) {
	for _, name := range slices.Sorted(maps.Keys(p.replaced)) {
		parsed, _ := pep508.Parse(p.replaced[name]) // a wheel's address has no specifier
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

// checkOverwritten returns an error if a distribution of another version has come with a replaced package's modules.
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
				return &pyenv.UnsolvableError{Reason: fmt.Sprintf("%s %s has the module %s too, and would overwrite that of %s %s. Give both one version, with --with.",
					other.Name, other.Version, module, name, own.Version)}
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

// share reports whether two distributions have a package's __init__.py and more of it. A namespace's members have only that file in common.
func share(a, b *site.Dist, module string) bool {
	first := module + "/__init__.py"
	if !slices.Contains(a.Files, first) || !slices.Contains(b.Files, first) {
		return false
	}
	return slices.ContainsFunc(a.Files, func(file string) bool {
		return file != first && strings.HasPrefix(file, module+"/") && slices.Contains(b.Files, file)
	})
}
