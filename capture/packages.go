package capture

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

// kernelPackages run the notebook rather than its cells.
var kernelPackages = []string{"ipykernel", "ipython", "jupyter-client", "google-colab", "debugpy"}

// freeze lists every package, with the use that the code made of it.
// extra names modules that a replay needs besides.
func freeze(code *userCode, cell int, dists map[string]*site.Dist, extra []string) ([]schemas.Package, []schemas.Conflict) {
	packages := map[string]*schemas.Package{}
	for name, dist := range dists {
		p := &schemas.Package{Name: name, Version: dist.Version, Modules: dist.Modules, Installer: dist.Installer, Origin: dist.Origin}
		if dir := dist.SourceDir(); dir != "" {
			describeEditable(p, dir, code)
		}
		correctVersion(p, dist, code, cell)
		packages[name] = p
	}

	var roots []string
	for name, p := range packages {
		if name != "reprobox" && isImported(p, code) {
			p.Use, roots = schemas.Imported, append(roots, name)
		}
	}
	needed := site.Closure(dists, roots...)
	loaded := loadedPackages(code, dists)
	for _, name := range slices.Sorted(maps.Keys(dists)) {
		if slices.ContainsFunc(extra, func(module string) bool { return site.Provides(dists[name].Modules, module) }) {
			loaded = append(loaded, name)
		}
	}
	// Widest first, so that a package which another of them requires is left to follow that one.
	slices.SortStableFunc(loaded, func(a, b string) int { return len(site.Closure(dists, b)) - len(site.Closure(dists, a)) })
	for _, name := range loaded {
		if !needed[name] {
			packages[name].Use = schemas.Loaded
			maps.Copy(needed, site.Closure(dists, name))
		}
	}

	list := []schemas.Package{}
	var conflicts []schemas.Conflict
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		if needed[name] {
			packages[name].Use = cmp.Or(packages[name].Use, schemas.Dependency)
			packages[name].Requires = requires(dists[name], packages)
			packages[name].ReleaseNotes, packages[name].Repository = dists[name].ReleaseNotes, dists[name].Repository
			conflicts = append(conflicts, unmet(dists[name], packages)...)
		}
		list = append(list, *packages[name])
	}
	return list, conflicts
}

// requires keeps, of several lines for one package, the one that the installed version meets.
func requires(dist *site.Dist, packages map[string]*schemas.Package) map[string]string {
	specifiers := map[string]string{}
	for _, requirement := range dist.Requires {
		_, seen := specifiers[requirement.Name]
		if other := packages[requirement.Name]; other != nil && (!seen || requirement.Allows(other.Version)) {
			specifiers[requirement.Name] = requirement.Specifier
		}
	}
	return specifiers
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

// loadedPackages returns the owners of the modules and native libraries in the process, less the kernel's.
func loadedPackages(code *userCode, dists map[string]*site.Dist) []string {
	files := map[string]bool{}
	for _, file := range slices.Concat(slices.Collect(maps.Values(code.process.Modules)), code.process.Libraries) {
		// By the path below site-packages, since the list of libraries has links resolved.
		rel, _ := site.Relative(file)
		files[rel] = !strings.HasPrefix(rel, "_distutils_hack/") // setuptools loads this into every process
	}
	kernel := map[string]bool{}
	if kind := code.session.Source.Kind; kind == schemas.SourceKernel || kind == schemas.SourceBlock {
		kernel = site.Closure(dists, kernelPackages...)
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(dists)) {
		dist := dists[name]
		owns := slices.ContainsFunc(dist.Files, func(file string) bool {
			return files[file] || files[filepath.ToSlash(dist.Dir)+"/"+file]
		})
		unlisted := dist.Files == nil && slices.ContainsFunc(dist.Modules, func(module string) bool { return code.process.Modules[module] != "" })
		// A widget or an extension would bring IPython along.
		if (owns || unlisted) && name != "reprobox" && dist.SourceDir() == "" && !kernel[name] && !site.Closure(dists, name)["ipython"] {
			names = append(names, name)
		}
	}
	return names
}

// unmet finds the requirements that pip let stand broken. Markers are not evaluated, so a
// requirement counts only if no line for that package allows the installed version.
func unmet(dist *site.Dist, packages map[string]*schemas.Package) []schemas.Conflict {
	var conflicts []schemas.Conflict
	for _, requirement := range dist.Requires {
		other := packages[requirement.Name]
		if other == nil || slices.ContainsFunc(conflicts, func(c schemas.Conflict) bool { return c.Requires == other.Name }) {
			continue
		}
		if !slices.ContainsFunc(dist.Requires, func(r pep508.Requirement) bool { return r.Name == other.Name && r.Allows(other.Version) }) {
			conflicts = append(conflicts, schemas.Conflict{Package: dist.Name, Requires: other.Name, Specifier: requirement.Specifier})
		}
	}
	return conflicts
}

// correctVersion goes back from what is on disk now to what was there at the failure, and to what
// the process had imported before a `%pip install` replaced it.
func correctVersion(p *schemas.Package, dist *site.Dist, code *userCode, cell int) {
	onDisk, imported := dist.Version, ""
	for _, change := range code.session.Changes {
		if change.Cell > cell {
			break
		}
		before := onDisk
		if change.Installed != nil {
			onDisk = listedVersion(dist, change.Installed)
		}
		at := slices.IndexFunc(p.Modules, func(module string) bool { return change.Modules[module] != "" })
		if imported != "" || at < 0 {
			continue
		}
		// One cell may both install and import. The module's own version says which came first.
		own := change.Versions[p.Modules[at]]
		if imported = onDisk; pep440.Same(own, before) {
			imported = before
		}
		if change.Cell == 0 && replacedBeforeJournal(dist, own, code) {
			imported = own
		}
	}
	if p.Version = cmp.Or(imported, onDisk); !pep440.Same(p.Version, onDisk) {
		p.Installed = onDisk
	}
}

func listedVersion(dist *site.Dist, listing []string) string {
	if slices.Contains(listing, filepath.Base(dist.Metadata)) {
		return dist.Version
	}
	for _, folder := range listing {
		if name, version := site.SplitMetadataName(folder); name == dist.Name && version != "" {
			return version
		}
	}
	return dist.Version
}

// replacedBeforeJournal has only __version__ to go by, which many packages let differ from their
// release, so it also wants a cell that installs and metadata that is new.
func replacedBeforeJournal(dist *site.Dist, own string, code *userCode) bool {
	late := slices.ContainsFunc(code.session.Notes, func(n schemas.Note) bool { return n.Kind == schemas.NoteLate })
	if !late || !code.words["install"] || !pep508.Pinnable(dist.Name, own) || strings.HasPrefix(dist.Version, pep440.Public(own)) {
		return false
	}
	info, err := os.Stat(dist.Metadata)
	return err == nil && time.Since(info.ModTime()) < 24*time.Hour
}
