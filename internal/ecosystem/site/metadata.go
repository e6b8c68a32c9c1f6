package site

import (
	"bufio"
	"cmp"
	"encoding/json"
	"maps"
	"net/textproto"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/schemas"
)

var (
	codeFile   = regexp.MustCompile(`\.(py|pyd|dll|dylib|so[.\d]*)$`)
	notesLabel = regexp.MustCompile(`(?i)change|release.?notes|what.?s.?new|history`)
	publicLink = regexp.MustCompile(`^https://[^@?\s]+$`)
	repository = regexp.MustCompile(`^https://github\.com/(?:[^s]|s[^p]|sp[^o])[\w.-]*/[\w-]+`) // not /sponsors/
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// read fills in a distribution from its metadata folder.
func (d *Dist) read() {
	header := d.header()
	d.Name, d.Version = pep508.Normalize(header.Get("Name")), header.Get("Version")
	requires := header["Requires-Dist"]
	if requires == nil {
		requires = eggRequires(d.text("requires.txt"))
	}
	d.Requires = readRequires(requires)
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
	d.Modules = importNames(d.Files)
	if len(d.Modules) == 0 {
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

// readHeader returns each field's first line. As in Python, a line that is not a field ends the header, and the earlier fields
// are kept. net/mail would reject the whole header, and net/textproto rejects a form feed in a licence.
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

// MetadataName returns the name of a distribution's dist-info folder.
func MetadataName(name, version string) string {
	return strings.ReplaceAll(name, "-", "_") + "-" + version + ".dist-info"
}

// MainFields returns a METADATA file with the fields that code commonly reads. It omits people's names, URLs and the description.
func (d *Dist) MainFields() string {
	header, text := d.header(), "Metadata-Version: 2.1\n"
	for _, field := range []string{"Name", "Version", "Summary", "Requires-Python", "Provides-Extra", "Requires-Dist"} {
		for _, value := range header[field] {
			if !strings.Contains(value, "://") {
				text += field + ": " + value + "\n"
			}
		}
	}
	return text
}

// EntryPoints returns the text of entry_points.txt, which may be empty.
func (d *Dist) EntryPoints() string { return d.text("entry_points.txt") }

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
		URL, Subdirectory string
		VCS               *struct {
			Commit string `json:"commit_id"`
		} `json:"vcs_info"`
		Dir *struct{ Editable bool } `json:"dir_info"`
	}
	if json.Unmarshal([]byte(d.text("direct_url.json")), &direct) != nil {
		return nil
	}
	origin := &schemas.Origin{Kind: "archive", URL: direct.URL, Subdirectory: direct.Subdirectory}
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
		if top, rest, _ := strings.Cut(file, "/"); rest == "__init__.py" && top != "google" { // some ship the namespace's __init__.py, but do not own the other modules in it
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
		if second != "__init__" && identifier.MatchString(top) && identifier.MatchString(cmp.Or(second, top)) && !strings.HasPrefix(top, "__editable__") {
			names[strings.TrimSuffix(top+"."+second, ".")] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}
