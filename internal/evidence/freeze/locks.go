package freeze

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
)

// LockFiles are the names under which a project keeps its versions, the most exact first.
var LockFiles = []string{"uv.lock", "poetry.lock", "pylock.toml", "pdm.lock", "Pipfile.lock", "requirements.txt"}

var lockTable = regexp.MustCompile(`(?m)^[ \t]*\[\[packages?\]\]`)

// lockFile has the fields of uv.lock, poetry.lock, pdm.lock and pylock.toml, which do not clash.
type lockFile struct {
	Package []locked
	// Packages is pylock.toml's name for them.
	Packages []locked
	// Version is set only by uv.
	Version int
}

type locked struct {
	Name, Version string
	Marker        string
	// Markers is Poetry's field: one marker, or one for each group.
	Markers           any
	Groups            []string
	ResolutionMarkers []string `toml:"resolution-markers"`
	PythonVersions    string   `toml:"python-versions"`
	Source            struct {
		// Type is Poetry's, and the others are uv's.
		Type                              string
		Git, Editable, Virtual, Directory string
	}
	// VCS and Directory are pylock.toml's, Git and Path are PDM's.
	VCS       any
	Directory struct{ Path string }
	Git, Path string
	Archive   struct{ URL, Path string }
}

// folder returns the path of a package that is built from a folder, or "".
func (l locked) folder() string {
	return cmp.Or(l.Source.Editable, l.Source.Virtual, l.Source.Directory, l.Directory.Path, l.Path)
}

// release returns no version for a checkout, whose code may be far from the release that has its number.
func (l locked) release() string {
	if l.folder() != "" || l.VCS != nil || l.Git != "" || l.Source.Git != "" || l.Source.Type == "git" || l.Source.Type == "directory" {
		return ""
	}
	_, version := releaseAt(cmp.Or(l.Archive.URL, l.Archive.Path))
	return cmp.Or(l.Version, version)
}

func (l locked) markers() (markers []string) {
	if byGroup, ok := l.Markers.(map[string]any); ok {
		for _, group := range l.Groups {
			marker, _ := byGroup[group].(string) // a group without one always has the package
			markers = append(markers, marker)
		}
	} else if marker, _ := l.Markers.(string); cmp.Or(marker, l.Marker) != "" {
		markers = append(markers, cmp.Or(marker, l.Marker))
	}
	return append(markers, l.ResolutionMarkers...)
}

func (p *parser) lock(file, text string) error {
	var lock lockFile
	if err := decodeTOML(p.Prefix+file, text, &lock); err != nil {
		return err
	}
	packages := slices.Concat(lock.Package, lock.Packages)
	var skipped map[int]bool
	if lock.Version != 0 {
		var err error
		if skipped, err = p.notForPlatform(file, text); err != nil {
			return err
		}
	}
	counts := map[string]int{}
	for _, each := range packages {
		counts[each.Name]++
	}
	tables, number, offset := lockTable.FindAllStringIndex(text, -1), 1, 0
	for i, each := range packages {
		if i < len(tables) {
			number, offset = number+strings.Count(text[offset:tables[i][0]], "\n"), tables[i][0]
		}
		e := entry{name: each.Name, version: each.release(), at: position{p.Prefix + file, number, each.Name + " " + each.Version}}
		if each.folder() == "." {
			e.role = project
		} else if e.version == "" {
			e.at.text = strings.TrimSpace(e.at.text) + ", from a repository or a folder"
		}
		// Poetry 1 does not record which of a package's releases is for which Python.
		if counts[each.Name] > 1 && each.PythonVersions != "" && len(each.markers()) == 0 {
			if e.role = alternative; !pep440.Allows(each.PythonVersions, p.Markers()["python_full_version"]) {
				continue
			}
		}
		if skipped[i] {
			continue
		}
		if err := p.addIf(e, each.markers()...); err != nil {
			return err
		}
	}
	return nil
}

// addIf keeps an entry where one of some markers may hold.
func (p *parser) addIf(e entry, markers ...string) error {
	applies, err := p.anyApplies(e.at, markers...)
	if applies {
		p.add(e)
	}
	return err
}

func decodeTOML(file, text string, into any) error {
	err := toml.Unmarshal([]byte(text), into)
	if decoding, ok := errors.AsType[*toml.DecodeError](err); ok {
		number, _ := decoding.Position()
		return positionAt(file, text, number).errorf("%v", err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}
