// Package freeze reads package lists in the common formats, and compares the environments that they describe.
//
// Parse gives a Listing of what a file says, and Listing.Resolve turns that into releases. No line is
// lost between the two: it gives a release, does not apply to the platform, or is named in a note or an error.
package freeze

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/schemas"
)

// ErrNoPackages is the error for a text that is not a package list.
var ErrNoPackages = errors.New("it names no package with a version (expected a lock file, or the output of `pip freeze`, `conda list` or `show_versions()`)")

// Source is where a file, and those that it includes, come from.
type Source struct {
	// Read returns a file's text, with \n line ends.
	Read func(file string) (string, error)
	// Prefix is put before a file's name in messages.
	Prefix string
	// Markers describes the Python and the platform to read for. It is called only for a file that depends on them.
	Markers func() pep508.Environment
}

// Parse reads a lock file, a requirements file, an installer's list or a version report. It detects the format from the content alone.
func (s Source) Parse(file string) (*Listing, error) {
	text, err := s.Read(file)
	if err != nil {
		return nil, err
	}
	p, text := &parser{Source: s, Listing: &Listing{Name: s.Prefix + file}}, plain(text)
	noPackages := fmt.Errorf("%s is not a bundle, and %w", p.Name, ErrNoPackages)
	switch unfenced := fenceLine.ReplaceAllString(text, ""); {
	case startsAsJSON.MatchString(unfenced):
		err = p.json(file, unfenced)
	case lockTable.MatchString(unfenced):
		err = p.lock(file, unfenced)
	case condaDependencies.MatchString(unfenced):
		err = p.condaEnvironment(file, unfenced)
	default:
		if report := ParseReport(p.Name, text); report != nil {
			return report, nil
		}
		if err = p.lines(file, unfenced, false); err != nil && p.isEmpty() {
			err = errors.Join(err, noPackages)
		}
	}
	if err == nil && p.isEmpty() {
		err = noPackages
	}
	if err != nil {
		return nil, err
	}
	return p.Listing, nil
}

var fenceLine = regexp.MustCompile("(?m)^ *(?:```+|~~~+) ?\\w* *$")

// plain removes what a text picks up in a terminal or on a web page: colours and non-breaking spaces.
func plain(text string) string { return strings.ReplaceAll(ansi.Strip(text), "\u00a0", " ") }

// parser fills a listing.
type parser struct {
	Source
	*Listing
	// including are the files that are being read, the outermost first.
	including []string
	// omitsSome is set once a marker has ruled a package out.
	omitsSome bool
}

func (p *parser) isEmpty() bool {
	return !p.omitsSome && !slices.ContainsFunc(p.entries, entry.hasVersions)
}

// applies reports whether a marker may hold. Nothing says which extras and groups were installed, so any may have been.
func (p *parser) applies(marker pep508.Marker) bool {
	if marker.String() == "" || marker.Evaluate(p.Markers(), pep508.AnyExtra) != pep508.False {
		return true
	}
	p.omitsSome = true
	return false
}

// anyApplies reports whether any of the markers may hold. With no markers, a package always applies.
func (p *parser) anyApplies(at position, markers ...string) (bool, error) {
	applies := len(markers) == 0
	for _, text := range markers {
		if strings.TrimSpace(text) == "" {
			applies = true
			continue
		}
		marker, err := pep508.ParseMarker(text)
		if err != nil {
			return false, at.errorf("its marker cannot be read: %v", err)
		}
		applies = applies || p.applies(marker)
	}
	return applies, nil
}

// Of returns the environment in which a bundle was captured.
func Of(d schemas.Description) schemas.LastGood {
	env := schemas.LastGood{Time: d.Created, Packages: map[string]string{}, Environment: d.Environment, Fingerprint: d.Fingerprint}
	for _, p := range d.Packages {
		env.Packages[p.Name] = p.Version
	}
	return env
}
