// Package site reads the distributions that are installed on a sys.path, without running Python
// or pip, so it works as well for a process that has died.
package site

import (
	"encoding/csv"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gopkg.in/ini.v1"

	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/schemas"
)

// Dist is an installed distribution.
type Dist struct {
	Name, Version string
	Installer     string
	// ReleaseNotes and Repository are links from its metadata.
	ReleaseNotes, Repository string
	Origin                   *schemas.Origin
	// Requires has the requirements for every platform and extra. Graph.Closure picks the ones that apply.
	Requires []pep508.Requirement
	// Modules are its import names. Inside a namespace package they have two parts.
	Modules []string
	// Dir is the sys.path entry that holds it, and Metadata its .dist-info or .egg-info.
	Dir, Metadata string
	// Files are its code files relative to Dir, or nil if the installer listed none.
	Files []string
}

var sitePath = regexp.MustCompile(`^.*[/\\](?:site|dist)-packages(?:[/\\]|$)`)

// Relative returns a file's path below site-packages, if it is in such a folder.
func Relative(file string) (string, bool) {
	prefix := sitePath.FindString(file)
	return filepath.ToSlash(file[len(prefix):]), prefix != ""
}

// OwnInstaller marks the copy of reprobox that `install-extension` made, which is not one of the user's packages.
const OwnInstaller = "reprobox"

// Read returns the distributions on a sys.path by name. As for an import, the first one wins.
func Read(sysPath []string) map[string]*Dist {
	var found []*Dist
	var readers sync.WaitGroup
	slots := make(chan struct{}, 8)
	for _, dir := range sysPath {
		entries, _ := os.ReadDir(dir) // sys.path holds zip files and folders that do not exist
		for _, entry := range entries {
			if ext := path.Ext(entry.Name()); ext != ".dist-info" && ext != ".egg-info" {
				continue
			}
			dist := &Dist{Dir: dir, Metadata: filepath.Join(dir, entry.Name())}
			found = append(found, dist)
			slots <- struct{}{}
			readers.Go(func() {
				dist.read()
				<-slots
			})
		}
	}
	readers.Wait()
	dists := map[string]*Dist{}
	for _, dist := range found {
		// pip leaves ~umpy-1.0.dist-info behind when it cannot finish an uninstall.
		leftover := strings.HasPrefix(filepath.Base(dist.Metadata), "~")
		ownCopy := dist.Name == "reprobox" && dist.text("INSTALLER") == OwnInstaller
		if dist.Name != "" && dist.Version != "" && !leftover && !ownCopy && dists[dist.Name] == nil {
			dists[dist.Name] = dist
		}
	}
	return dists
}

// Versions maps the distributions' names to their versions.
func Versions(dists map[string]*Dist) map[string]string {
	versions := map[string]string{}
	for name, dist := range dists {
		versions[name] = dist.Version
	}
	return versions
}

// SourceDir returns the folder that an editable install's code is in, or "".
func (d *Dist) SourceDir() string {
	if d.Origin == nil || d.Origin.Kind != "editable" {
		return ""
	}
	address, err := url.Parse(d.Origin.URL)
	if err != nil {
		return ""
	}
	return LocalPath(address)
}

// LocalPath returns the path in a file: URL.
func LocalPath(address *url.URL) string {
	if drive := strings.TrimPrefix(address.Path, "/"); filepath.VolumeName(drive) != "" {
		return filepath.FromSlash(drive)
	}
	return filepath.FromSlash(address.Path)
}

// FileURL returns the file: URL of an absolute path.
func FileURL(file string) *url.URL {
	return &url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(file))}
}

// Scripts maps the names of the distribution's console scripts to their module:function.
func (d *Dist) Scripts() map[string]string {
	points, err := ini.LoadSources(ini.LoadOptions{KeyValueDelimiters: "="}, []byte(d.text("entry_points.txt")))
	if err != nil {
		return nil
	}
	scripts := points.Section("console_scripts").KeysHash()
	for name, value := range scripts {
		target, _, _ := strings.Cut(value, "[")
		scripts[name] = strings.ReplaceAll(target, " ", "")
	}
	return scripts
}

// Paths returns what uninstalling would remove, relative to Dir and with forward slashes. The last is its metadata.
func (d *Dist) Paths() (paths []string) {
	reader := csv.NewReader(strings.NewReader(d.text("RECORD")))
	reader.FieldsPerRecord, reader.LazyQuotes = -1, true
	rows, _ := reader.ReadAll()
	for _, row := range rows {
		paths = append(paths, row[0])
	}
	if len(rows) == 0 { // a system's package manager keeps its own list
		for _, module := range d.Modules {
			paths = append(paths, strings.ReplaceAll(module, ".", "/"), module+".py")
		}
	}
	return append(paths, filepath.Base(d.Metadata))
}

// Provides reports whether an import of module, which may be dotted, is served by one of the names.
func Provides(names []string, module string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return module == name || strings.HasPrefix(module, name+".") })
}
