package conda

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

// channelName extracts the name from a channel's URL, which may also contain a token.
var channelName = regexp.MustCompile(`(?:^|/)([\w.-]+?)(?:/(?:noarch|(?:linux|osx|win)-\w+))?/?$`)

// Describe returns the conda packages of the environment at prefix, or nil if it is not a conda environment.
// dists are its Python distributions, and loaded are the shared libraries that the process has loaded.
func Describe(prefix string, dists map[string]*site.Dist, loaded []string) (list []schemas.CondaPackage) {
	records := Installed(prefix)
	resolved, _ := filepath.EvalSymlinks(prefix)
	// When pip replaces a package, conda's record of it remains. So a distribution counts as conda's only
	// if that record lists its metadata folder.
	metadata, libraries := map[string]string{}, map[string]bool{}
	for name, dist := range dists {
		if rel, err := filepath.Rel(prefix, dist.Metadata); err == nil {
			metadata[rel] = name
		}
	}
	for _, library := range loaded {
		if rel, err := filepath.Rel(resolved, library); err == nil {
			libraries[rel] = true
		}
	}
	required := map[string]bool{"python": true}
	for _, record := range records {
		p := schemas.CondaPackage{Name: record.Name, Version: record.Version, Build: record.Build}
		if parts := channelName.FindStringSubmatch(record.Channel); parts != nil {
			p.Channel = parts[1]
		}
		for _, file := range record.Files {
			file = filepath.FromSlash(file)
			if name := cmp.Or(metadata[file], metadata[filepath.Dir(file)]); name != "" && !slices.Contains(p.Provides, name) {
				p.Provides = append(p.Provides, name)
			}
			p.Loaded = p.Loaded || libraries[file]
		}
		for _, name := range record.Requires() {
			required[name] = true
		}
		list = append(list, p)
	}
	for i, p := range list {
		slices.Sort(p.Provides)
		list[i].Loaded = p.Loaded && len(p.Provides) == 0 && !required[p.Name]
	}
	return list
}
