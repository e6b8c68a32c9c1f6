package capture

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

// This file bundles the metadata of editable installs whose modules are in the bundle. A replay always knows their names and versions.

// metadataWords suggest that the code reads more metadata than the name and version.
var metadataWords = []string{"importlib_metadata", "pkg_resources", "importlib"}

// addMetadata adds each such package's entry points and main fields, and the modules of the entry points whose group the code names.
func (u *userCode) addMetadata(dists map[string]*site.Dist) {
	asks := slices.ContainsFunc(metadataWords, func(word string) bool { return u.words[word] })
	for _, name := range slices.Sorted(maps.Keys(dists)) {
		dist := dists[name]
		if dist.SourceDir() == "" {
			continue
		}
		p := schemas.Package{Modules: slices.Clone(dist.Modules)}
		describeEditable(&p, dist.SourceDir(), u)
		entryPoints := dist.EntryPoints()
		if p.BundledIn == "" || entryPoints == "" && !asks {
			continue
		}
		folder := filepath.Join(p.BundledIn, site.MetadataName(name, dist.Version))
		u.metadata[filepath.Join(folder, "METADATA")] = dist.MainFields()
		if entryPoints != "" {
			u.metadata[filepath.Join(folder, "entry_points.txt")] = entryPoints
		}
		group := ""
		for line := range strings.Lines(entryPoints) {
			if _, target, isEntry := strings.Cut(line, "="); !isEntry && strings.HasPrefix(line, "[") {
				group = strings.Trim(strings.TrimSpace(line), "[]")
			} else if module, _, _ := strings.Cut(target, ":"); isEntry && slices.Contains(u.strings, group) {
				u.imports[strings.TrimSpace(module)] = true
			}
		}
	}
}
