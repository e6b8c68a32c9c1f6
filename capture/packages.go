package capture

import (
	"cmp"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

// freeze lists every installed package, and how the code used it. replayModules are the modules that generating the synthetic data needs.
// kernel lists the modules that count as imported although the code does not import them.
func freeze(code *userCode, cell int, dists map[string]*site.Dist, replayModules, kernel []string) ([]schemas.Package, []schemas.Conflict) {
	packages := map[string]*schemas.Package{}
	for name, dist := range dists {
		p := &schemas.Package{Name: name, Version: dist.Version, Modules: dist.Modules, Installer: dist.Installer, Origin: dist.Origin}
		if dir := dist.SourceDir(); dir != "" {
			describeEditable(p, dir, code)
		}
		correctVersion(p, dist, code, cell)
		packages[name] = p
	}

	graph := site.Graph{Dists: dists, Environment: pep508.EnvironmentOf(code.session.Python, runtime.GOOS), Extras: acceleratorExtras(dists)}
	needed := markRoots(packages, graph, code, replayModules, kernel)

	list := []schemas.Package{}
	var conflicts []schemas.Conflict
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		p := packages[name]
		if needed.Has(name) {
			p.Use = cmp.Or(p.Use, schemas.Dependency)
			p.Requires = graph.Specifiers(needed, name)
			p.ReleaseNotes, p.Repository = dists[name].ReleaseNotes, dists[name].Repository
			conflicts = append(conflicts, unmet(name, needed[name], packages)...)
		}
		list = append(list, *p)
	}
	return list, conflicts
}

// markRoots sets the use of the imported and the loaded packages, and returns them with all that they require.
func markRoots(packages map[string]*schemas.Package, graph site.Graph, code *userCode, replayModules, kernel []string) site.Closure {
	var roots []string
	for name, p := range packages {
		ofKernel := slices.ContainsFunc(kernel, func(module string) bool { return site.Provides(p.Modules, module) })
		if name != "reprobox" && name != frameworks.Colab && (ofKernel || isImported(p, code)) {
			p.Use = schemas.Imported
			roots = append(roots, name)
		}
	}
	loaded := loadedPackages(code, graph)
	for _, name := range slices.Sorted(maps.Keys(graph.Dists)) {
		if slices.ContainsFunc(replayModules, func(module string) bool { return site.Provides(graph.Dists[name].Modules, module) }) {
			loaded = append(loaded, name)
		}
	}
	loaded = append(loaded, implicitAccelerators(graph, graph.Closure(slices.Concat(roots, loaded)...), code)...)
	// Sort by number of dependencies, most first, so that a package which another loaded package requires is marked as its dependency.
	width := map[string]int{}
	for _, name := range loaded {
		width[name] = len(graph.Closure(name))
	}
	slices.SortStableFunc(loaded, func(a, b string) int { return width[b] - width[a] })
	needed := graph.Closure(roots...)
	for _, name := range loaded {
		if !needed.Has(name) {
			packages[name].Use = schemas.Loaded
			roots = append(roots, name)
			needed = graph.Closure(roots...)
		}
	}
	return needed
}

func isImported(p *schemas.Package, code *userCode) bool {
	for name := range code.imports {
		top, _, _ := strings.Cut(name, ".")
		if _, local := code.roots[top]; site.Provides(p.Modules, name) && (!local || p.BundledIn != "") {
			return true
		}
	}
	return false
}

// describeEditable finds an editable install's modules, which its metadata does not list.
func describeEditable(p *schemas.Package, dir string, code *userCode) {
	listed := slices.Clone(p.Modules)
	for _, name := range slices.Sorted(maps.Keys(code.process.Modules)) {
		file := code.process.Modules[name]
		_, inSite := site.Relative(file)
		if _, inside := dirs.Within(dir, file); inside && !inSite && len(listed) == 0 && !strings.Contains(name, ".") && !strings.HasPrefix(name, "__") {
			p.Modules = append(p.Modules, name)
		}
	}
	for _, module := range p.Modules {
		if root, ok := code.roots[module]; ok {
			p.BundledIn = root
		}
	}
}

// loadedPackages returns the packages that own the process's modules and native libraries, except for the kernel's own packages.
func loadedPackages(code *userCode, graph site.Graph) []string {
	files := map[string]bool{}
	for _, file := range slices.Concat(slices.Collect(maps.Values(code.process.Modules)), code.process.Libraries) {
		// Compare paths relative to site-packages, because symlinks are resolved in the list of libraries.
		rel, _ := site.Relative(file)
		files[rel] = !strings.HasPrefix(rel, "_distutils_hack/") // setuptools loads this into every process
	}
	var kernel site.Closure
	if kind := code.session.Source.Kind; kind == schemas.SourceKernel || kind == schemas.SourceBlock {
		kernel = graph.Closure(frameworks.Kernels()...)
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(graph.Dists)) {
		dist := graph.Dists[name]
		owns := slices.ContainsFunc(dist.Files, func(file string) bool {
			return files[file] || files[filepath.ToSlash(dist.Dir)+"/"+file]
		})
		unlisted := dist.Files == nil && slices.ContainsFunc(dist.Modules, func(module string) bool { return code.process.Modules[module] != "" })
		// A widget or an extension would pull in IPython.
		if (owns || unlisted) && name != "reprobox" && dist.SourceDir() == "" && !kernel.Has(name) && !graph.Closure(name).Has("ipython") {
			names = append(names, name)
		}
	}
	return names
}

// unmet finds the requirements of a package that the installed versions do not satisfy, at most one for each required package.
func unmet(name string, requirements []pep508.Requirement, packages map[string]*schemas.Package) []schemas.Conflict {
	var conflicts []schemas.Conflict
	for _, requirement := range requirements {
		other := packages[requirement.Name]
		if other == nil || requirement.Allows(other.Version) {
			continue
		}
		if !slices.ContainsFunc(conflicts, func(c schemas.Conflict) bool { return c.Requires == other.Name }) {
			conflicts = append(conflicts, schemas.Conflict{Package: name, Requires: other.Name, Specifier: requirement.Specifier})
		}
	}
	return conflicts
}
