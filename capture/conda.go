package capture

import (
	"path/filepath"
	"regexp"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/conda"
	"github.com/reprobox/reprobox/schemas"
)

// channelName finds the name in a channel's address, which may also have a token.
var channelName = regexp.MustCompile(`(?:^|/)([\w.-]+?)(?:/(?:noarch|(?:linux|osx|win)-\w+))?/?$`)

// condaPackages returns nil unless the process ran in a conda environment.
func condaPackages(code *userCode, dists map[string]*site.Dist) (list []schemas.CondaPackage) {
	prefix := code.session.Prefix
	records := conda.Installed(prefix)
	resolved, _ := filepath.EvalSymlinks(prefix)
	// pip leaves conda's record of a package that it replaces, so a distribution is conda's only if its own folder is on record.
	metadata, libraries := map[string]string{}, map[string]bool{}
	for name, dist := range dists {
		if rel, err := filepath.Rel(prefix, dist.Metadata); err == nil {
			metadata[rel] = name
		}
	}
	for _, library := range code.process.Libraries {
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
			p.Provides = withNew(withNew(p.Provides, metadata[file]), metadata[filepath.Dir(file)])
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
