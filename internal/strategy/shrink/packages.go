package shrink

import (
	"context"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

func isRoot(p schemas.Package) bool { return p.Use == schemas.Imported || p.Use == schemas.Loaded }

func provides(p schemas.Package, imports []string) bool {
	return slices.ContainsFunc(p.Modules, func(module string) bool {
		return slices.ContainsFunc(imports, func(name string) bool { return strings.HasPrefix(name+".", module+".") })
	})
}

func (o outlines) imports() (all []string) {
	for _, each := range o {
		all = append(all, each.Imports...)
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// withImports marks the packages that provide the given modules as imported.
func withImports(code *trial.Code, imports []string) *trial.Code {
	edited := editable(code)
	for i, p := range edited.Packages {
		if p.Use != "" && provides(p, imports) {
			edited.Packages[i].Use = schemas.Imported
		}
	}
	return edited
}

// unimported returns the packages that were installed only for code that has been deleted. areRequired selects either those that other
// packages still require, or the rest.
func (s *shrinker) unimported(areRequired bool) (names []string) {
	if s.failing.Environment.AsInstalled || s.failing.Environment.Image != "" {
		return nil
	}
	imports := s.outlines.imports()
	for _, p := range s.best.Packages {
		if isRoot(p) && !provides(p, imports) && (!s.best.Kernel || p.Name != frameworks.KernelPackage) {
			names = append(names, p.Name)
		}
	}
	left := withoutPackages(s.best, names)
	return slices.DeleteFunc(names, func(name string) bool { return (left.Package(name).Use != "") != areRequired })
}

// packageName implements part.
type packageName string

func (p packageName) key() string { return "package " + string(p) }

func (s *shrinker) deletePackages(ctx context.Context, unused []string) error {
	code, parts := s.best, []packageName{}
	for _, name := range unused {
		parts = append(parts, packageName(name))
	}
	return deleteMost(ctx, s, parts, func(removed []packageName) candidate {
		var names []string
		for _, name := range removed {
			names = append(names, string(name))
		}
		edited := withoutPackages(code, names)
		return candidate{code: edited, without: slices.DeleteFunc(names, func(name string) bool { return edited.Package(name).Use != "" })}
	})
}

// withoutPackages marks the named packages as unused, along with the dependencies that only they had. A named package that another still
// requires becomes a dependency.
func withoutPackages(code *trial.Code, names []string) *trial.Code {
	if len(names) == 0 {
		return code
	}
	needed := map[string]bool{}
	var visit func(schemas.Package)
	visit = func(p schemas.Package) {
		needed[p.Name] = true
		for _, other := range code.Packages {
			if _, required := p.Requires[other.Name]; required && !needed[other.Name] {
				visit(other)
			}
		}
	}
	for _, p := range code.Packages {
		if isRoot(p) && !slices.Contains(names, p.Name) {
			visit(p)
		}
	}
	edited := editable(code)
	for i, p := range edited.Packages {
		if !needed[p.Name] {
			edited.Packages[i].Use, edited.Packages[i].Requires = "", nil
		} else if slices.Contains(names, p.Name) {
			edited.Packages[i].Use = schemas.Dependency
		}
	}
	return edited
}
