package capture

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

// correctVersion replaces the version that is on disk now with the version that was there at the failure, or with the
// version that the process had imported before a `%pip install` replaced it.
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
		// One cell may both install and import. The module's __version__ shows which came first.
		own := change.Versions[p.Modules[at]]
		imported = onDisk
		if pep440.Same(own, before) {
			imported = before
		}
		if change.Cell == 0 && replacedBeforeJournal(dist, own, code) {
			imported = own
		}
	}
	p.Version = cmp.Or(imported, onDisk)
	if !pep440.Same(p.Version, onDisk) {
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

// replacedBeforeJournal reports whether a package was replaced on disk after its import, before the journal started. The only direct
// evidence is __version__, which often differs from the release number, so it also requires a cell that installs packages and recently
// written metadata.
func replacedBeforeJournal(dist *site.Dist, own string, code *userCode) bool {
	late := slices.ContainsFunc(code.session.Notes, func(n schemas.Note) bool { return n.Kind == schemas.NoteLate })
	if !late || !code.words["install"] || !pep508.Pinnable(dist.Name, own) || strings.HasPrefix(dist.Version, pep440.Public(own)) {
		return false
	}
	info, err := os.Stat(dist.Metadata)
	return err == nil && time.Since(info.ModTime()) < 24*time.Hour
}
