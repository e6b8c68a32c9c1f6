package pyenv

import (
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
)

// Pin is one package of an environment.
type Pin struct {
	Version string
	// URL is set for a wheel that the user named, and for one that reprobox has Built.
	URL   string
	Built bool
	// Files is a digest of the wheels that the index lists for a release which is being tried.
	Files string
	// Conda is the URL of a conda package, with its hash.
	Conda string
}

// Path returns the file of a wheel that has been Built.
func (p Pin) Path() string {
	address, _ := url.Parse(p.URL) // it was made from a path
	return site.LocalPath(address)
}

// CondaPrefix starts the name of a conda package that is not a Python distribution.
const CondaPrefix = "conda:"

// Pins maps names to packages. It is a whole environment: nothing else is installed.
type Pins map[string]Pin

func parsePins(text string) Pins {
	pins := Pins{}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(strings.TrimSpace(line), " ;")
		if name, address, ok := strings.Cut(line, " @ "); ok {
			file, _ := url.PathUnescape(path.Base(address))
			_, version, _ := pyindex.SplitFileName(file)
			pins[name] = Pin{Version: version, URL: address}
		} else if requirement, ok := pep508.Parse(line); ok {
			pins[requirement.Name] = Pin{Version: strings.TrimLeft(requirement.Specifier, "=")}
		}
	}
	return pins
}

func (p Pins) lines() []string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if p[name].URL != "" {
			lines = append(lines, name+" @ "+p[name].URL)
		} else {
			lines = append(lines, name+"=="+p[name].Version)
		}
	}
	return lines
}

// Versions maps the distributions' names to their versions.
func (p Pins) Versions() map[string]string {
	versions := map[string]string{}
	for name, pin := range p {
		if !strings.HasPrefix(name, CondaPrefix) {
			versions[name] = pin.Version
		}
	}
	return versions
}
