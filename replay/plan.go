package replay

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

// plan is what an environment is to hold.
type plan struct {
	// captured holds the freeze, less what is not safe to hand to uv or is in the bundle itself.
	captured map[string]schemas.Package
	// roots are asked for by name. The rest comes as their dependencies.
	roots map[string]bool
	// with maps the names that the user replaces to their requirements.
	with map[string]string
	// held maps names to versions that no requirement may move.
	held map[string]string
	// preferred holds the versions to keep where requirements allow.
	preferred map[string]string
	// added counts the roots that a run turned out to need.
	added int
	// backdated counts the steps back in time that the dependencies have taken.
	backdated int
	notes     []string
}

func newPlan(b *bundle.Bundle, options Options) (*plan, error) {
	if options.Here && len(options.With)+len(options.Pins) > 0 {
		return nil, errors.New("--with installs packages and --here installs nothing; use one or the other")
	}
	for _, entry := range options.Env {
		if name, _, ok := strings.Cut(entry, "="); !ok || name == "" {
			return nil, fmt.Errorf("--env %s is not NAME=VALUE", entry)
		}
	}
	p := &plan{captured: map[string]schemas.Package{}, roots: map[string]bool{}, with: map[string]string{}, preferred: map[string]string{}}
	for _, each := range b.Packages {
		switch {
		case each.BundledIn != "" || each.Name == "reprobox":
		case pep508.Pinnable(each.Name, each.Version):
			p.captured[each.Name], p.preferred[each.Name] = each, pep440.Public(each.Version)
			if each.Use == schemas.Imported || each.Use == schemas.Loaded {
				p.roots[each.Name] = true
			}
		case each.Use != "":
			p.notes = append(p.notes, fmt.Sprintf("%q %q is left out: that is not a package's name and version.", each.Name, each.Version))
		}
	}
	for _, text := range options.With {
		name, requirement, err := parseWith(text)
		if err != nil {
			return nil, err
		}
		if other, twice := p.with[name]; twice {
			return nil, fmt.Errorf("--with names %s twice: %s and %s", name, other, text)
		}
		if p.with[name] = requirement; latest.MatchString(text) {
			delete(p.preferred, name)
		}
		for _, sibling := range frameworks.Siblings(name) {
			if p.roots[sibling] {
				delete(p.roots, sibling)
				p.notes = append(p.notes, fmt.Sprintf("%s takes the place of %s.", name, sibling))
			}
		}
	}
	p.held = map[string]string{}
	for name, version := range options.Pins {
		if !pep508.Pinnable(name, version) {
			return nil, fmt.Errorf("%q %q is not a package's name and version", name, version)
		}
		if p.with[name] == "" {
			p.held[name], p.preferred[name] = pep440.Public(version), pep440.Public(version)
		}
	}
	if !options.Here {
		p.noteOrigins()
	}
	return p, nil
}

// replaces reports whether the environment is meant to differ from the reporter's.
func (p *plan) replaces() bool { return len(p.with)+len(p.held) > 0 }

// asked lists the replacements, with no path of this machine in them.
func (p *plan) asked() []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(p.with)) {
		requirement, _, _ := strings.Cut(p.with[name], " @ ")
		list = append(list, requirement)
	}
	return list
}

func (p *plan) noteOrigins() {
	for _, name := range slices.Sorted(maps.Keys(p.roots)) {
		each := p.captured[name]
		if each.Version != pep440.Public(each.Version) {
			p.notes = append(p.notes, fmt.Sprintf("The reporter's %s was the build %s. This run takes the index's own build.", name, each.Version))
		}
		if origin := each.Origin; origin != nil && p.with[name] == "" {
			p.notes = append(p.notes, fmt.Sprintf("The reporter installed %s from %s. The index's release of the same number may differ.",
				name, strings.TrimSuffix(origin.URL+" at "+origin.Commit, " at ")))
		}
	}
}

var latest = regexp.MustCompile(`^\s*([\w.-]+)\s*(?:==|@)\s*latest$`)

func isWheelFile(text string) bool {
	return strings.HasSuffix(text, ".whl") && !strings.Contains(text, "://")
}

func parseWith(text string) (name, requirement string, err error) {
	if text = latest.ReplaceAllString(text, "$1"); isWheelFile(text) {
		file, err := filepath.Abs(text)
		if err == nil {
			_, err = os.Stat(file)
		}
		if err != nil {
			return "", "", fmt.Errorf("--with: %w", err)
		}
		name, _, ok := pyindex.SplitFileName(filepath.Base(file))
		if !ok {
			return "", "", fmt.Errorf("--with %s: a wheel's name has the form NAME-VERSION-PYTHON-ABI-PLATFORM.whl", text)
		}
		return name, name + " @ " + site.FileURL(file).String(), nil
	}
	parsed, ok := pep508.Parse(text)
	if !ok || !parsed.Valid() || strings.ContainsAny(text, "\r\n") {
		return "", "", fmt.Errorf("--with %q is neither a requirement, such as numpy==1.26.4, nor a wheel's file", text)
	}
	return parsed.Name, text, nil
}

// add makes roots of packages that a run needed, and reports whether any of them is new.
func (p *plan) add(names []string) bool {
	before := p.added
	for _, name := range names {
		if !p.roots[name] && p.with[name] == "" {
			p.roots[name] = true
			p.added++
		}
	}
	return p.added > before
}

// requirements lists the roots. With nothing replaced, what the code imports must be the captured
// release, or a pass would say nothing about the report.
func (p *plan) requirements() []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(p.with)) {
		list = append(list, p.with[name])
	}
	for _, name := range slices.Sorted(maps.Keys(p.roots)) {
		if !p.replaces() && p.captured[name].Use == schemas.Imported {
			list = append(list, name+"=="+p.preferred[name])
		} else if p.with[name] == "" {
			list = append(list, name)
		}
	}
	return list
}

// overrides keeps broken the requirements that the reporter's packages had broken, unless the
// package that made one is being replaced. Mending one would move a package that may be the bug.
func (p *plan) overrides(conflicts []schemas.Conflict) []string {
	var list []string
	for name, version := range p.held {
		list = append(list, name+"=="+version)
	}
	if len(p.held) > 0 { // what is held must not hold back what is asked for
		list = slices.AppendSeq(list, maps.Values(p.with))
	}
	for _, conflict := range conflicts {
		name := conflict.Requires
		if _, known := p.captured[name]; !known || p.with[conflict.Package] != "" || p.backdated > 0 && p.with[name] == "" {
			continue
		}
		if requirement, replaced := p.with[name]; replaced {
			list = append(list, requirement)
		} else {
			list = append(list, name+"=="+p.preferred[name])
		}
	}
	slices.Sort(list)
	return slices.Compact(list)
}
