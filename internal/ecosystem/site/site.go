// Package site reads the distributions that are installed on a sys.path, without running Python
// or pip, so it works as well for a process that has died.
package site

import (
	"bufio"
	"cmp"
	"encoding/json"
	"maps"
	"net/textproto"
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
	// Requires leaves out what only an extra asks for.
	Requires []pep508.Requirement
	// Modules are its import names. Inside a namespace package they have two parts.
	Modules []string
	// Dir is the sys.path entry that holds it, and Metadata its .dist-info or .egg-info.
	Dir, Metadata string
	// Files are its code files relative to Dir, or nil if the installer listed none.
	Files []string
}

var (
	sitePath   = regexp.MustCompile(`^.*[/\\](?:site|dist)-packages(?:[/\\]|$)`)
	codeFile   = regexp.MustCompile(`\.(py|pyd|dll|dylib|so[.\d]*)$`)
	notesLabel = regexp.MustCompile(`(?i)change|release.?notes|what.?s.?new|history`)
	publicLink = regexp.MustCompile(`^https://[^@?\s]+$`)
	repository = regexp.MustCompile(`^https://github\.com/(?:[^s]|s[^p]|sp[^o])[\w.-]*/[\w-]+`) // not /sponsors/
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// Relative returns a file's path below site-packages, if it is in such a folder.
func Relative(file string) (string, bool) {
	prefix := sitePath.FindString(file)
	return filepath.ToSlash(file[len(prefix):]), prefix != ""
}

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
			readers.Go(func() { dist.read(); <-slots })
		}
	}
	readers.Wait()
	dists := map[string]*Dist{}
	for _, dist := range found {
		// pip leaves ~umpy-1.0.dist-info behind when it cannot finish an uninstall.
		leftover := strings.HasPrefix(filepath.Base(dist.Metadata), "~")
		if dist.Name != "" && dist.Version != "" && !leftover && dists[dist.Name] == nil {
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

// Closure returns the named distributions and all that they require, as far as those are installed.
func Closure(dists map[string]*Dist, names ...string) map[string]bool {
	closure := map[string]bool{}
	var visit func(string)
	visit = func(name string) {
		if dists[name] == nil || closure[name] {
			return
		}
		closure[name] = true
		for _, requirement := range dists[name].Requires {
			visit(requirement.Name)
		}
	}
	for _, name := range names {
		visit(name)
	}
	return closure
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

// LocalPath returns the file that a file: address names.
func LocalPath(address *url.URL) string {
	if drive := strings.TrimPrefix(address.Path, "/"); filepath.VolumeName(drive) != "" {
		return filepath.FromSlash(drive)
	}
	return filepath.FromSlash(address.Path)
}

// FileURL returns the file: address of an absolute path.
func FileURL(file string) *url.URL {
	return &url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(file))}
}

// Script returns the module:function of one of the distribution's console scripts, or "".
func (d *Dist) Script(name string) string {
	points, err := ini.LoadSources(ini.LoadOptions{KeyValueDelimiters: "="}, []byte(d.text("entry_points.txt")))
	if err != nil {
		return ""
	}
	target, _, _ := strings.Cut(points.Section("console_scripts").Key(name).String(), "[")
	return strings.ReplaceAll(target, " ", "")
}

func (d *Dist) read() {
	header := d.header()
	d.Name, d.Version = pep508.Normalize(header.Get("Name")), header.Get("Version")
	requires := header["Requires-Dist"]
	if requires == nil {
		unconditional, _, _ := strings.Cut("\n"+d.text("requires.txt"), "\n[")
		requires = strings.Split(unconditional, "\n")
	}
	for _, line := range requires {
		if requirement, ok := pep508.Parse(line); ok && !strings.Contains(requirement.Marker, "extra") {
			d.Requires = append(d.Requires, requirement)
		}
	}
	for _, link := range slices.Concat(header["Project-Url"], header["Home-Page"], header["Download-Url"]) {
		label, address, labelled := strings.Cut(link, ", ")
		if !labelled {
			label, address = "", link
		}
		if notesLabel.MatchString(label) && publicLink.MatchString(address) {
			d.ReleaseNotes = cmp.Or(d.ReleaseNotes, address)
		}
		d.Repository = cmp.Or(d.Repository, repository.FindString(address))
	}
	d.Installer = strings.TrimSpace(d.text("INSTALLER"))
	d.Origin = d.origin()
	for line := range strings.Lines(d.text("RECORD")) {
		// Import names have no commas or quotes, so the files that matter need no CSV reader.
		if file, _, _ := strings.Cut(line, ","); !strings.HasSuffix(file, ".pyc") && codeFile.MatchString(path.Base(file)) {
			d.Files = append(d.Files, file)
		}
	}
	if d.Modules = importNames(d.Files); len(d.Modules) == 0 {
		d.Modules = strings.Fields(d.text("top_level.txt"))
	}
	if len(d.Modules) == 0 && d.Files == nil {
		d.Modules = []string{strings.ReplaceAll(d.Name, "-", "_")}
	}
}

func (d *Dist) header() textproto.MIMEHeader {
	for _, name := range []string{"METADATA", "PKG-INFO", ""} { // distutils' .egg-info is itself the file
		file, err := os.Open(filepath.Join(d.Metadata, name))
		if err != nil {
			continue
		}
		header := readHeader(bufio.NewReader(file))
		_ = file.Close()
		if header.Get("Name") != "" && header.Get("Version") != "" {
			return header
		}
	}
	name, version := SplitMetadataName(filepath.Base(d.Metadata))
	return textproto.MIMEHeader{"Name": {name}, "Version": {version}}
}

// readHeader returns each field's first line. As in Python, a line that is no field ends the header
// and those before it stand; net/mail would refuse them all, and net/textproto a licence's form feed.
func readHeader(r *bufio.Reader) textproto.MIMEHeader {
	header := textproto.MIMEHeader{}
	for {
		line, _ := r.ReadString('\n')
		if strings.IndexAny(line, " \t") == 0 {
			continue
		}
		key, value, ok := strings.Cut(line, ":")
		if !ok {
			return header
		}
		header.Add(key, strings.TrimSpace(value))
	}
}

// SplitMetadataName reads the name and version from a name such as numpy-1.26.4.dist-info.
func SplitMetadataName(folder string) (name, version string) {
	name, rest, _ := strings.Cut(strings.TrimSuffix(folder, path.Ext(folder)), "-")
	version, _, _ = strings.Cut(rest, "-")
	return pep508.Normalize(name), version
}

func (d *Dist) text(name string) string {
	data, _ := os.ReadFile(filepath.Join(d.Metadata, name)) // all of these files are optional
	return string(data)
}

func (d *Dist) origin() *schemas.Origin {
	// conda's packages carry the direct_url.json of the machine that built them.
	if d.Installer == "conda" {
		return nil
	}
	if _, inSite := Relative(d.Dir); !inSite && path.Ext(d.Metadata) == ".egg-info" {
		return &schemas.Origin{Kind: "editable", URL: FileURL(d.Dir).String()} // setup.py develop
	}
	var direct struct {
		URL string
		VCS *struct {
			Commit string `json:"commit_id"`
		} `json:"vcs_info"`
		Dir *struct{ Editable bool } `json:"dir_info"`
	}
	if json.Unmarshal([]byte(d.text("direct_url.json")), &direct) != nil {
		return nil
	}
	origin := &schemas.Origin{Kind: "archive", URL: direct.URL}
	switch {
	case direct.VCS != nil:
		origin.Kind, origin.Commit = "vcs", direct.VCS.Commit
	case direct.Dir != nil && direct.Dir.Editable:
		origin.Kind = "editable"
	case direct.Dir != nil:
		origin.Kind = "folder"
	}
	return origin
}

func importNames(files []string) []string {
	packages := map[string]bool{}
	for _, file := range files {
		if top, rest, _ := strings.Cut(file, "/"); rest == "__init__.py" {
			packages[top] = true
		}
	}
	names := map[string]bool{}
	for _, file := range files {
		top, rest, inFolder := strings.Cut(file, "/")
		if packages[top] {
			names[top] = true
			continue
		}
		second, _, _ := strings.Cut(rest, "/")
		second, _, _ = strings.Cut(second, ".")
		if !inFolder {
			top, _, _ = strings.Cut(top, ".")
		}
		if identifier.MatchString(top) && identifier.MatchString(cmp.Or(second, top)) && !strings.HasPrefix(top, "__editable__") {
			names[strings.TrimSuffix(top+"."+second, ".")] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// Provides reports whether an import of module, which may be dotted, is served by one of the names.
func Provides(names []string, module string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return module == name || strings.HasPrefix(module, name+".") })
}
