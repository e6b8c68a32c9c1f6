package bisect

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/schemas"
)

var nightlies = map[string]string{"tensorflow": "tf-nightly", "tensorflow-cpu": "tf-nightly-cpu", "keras": "keras-nightly"}

func (s *bisection) list(name string) (releases []pyindex.Release, err error) {
	releases, known := s.listed[name]
	if !known {
		releases, err = s.sources.Releases(s.ctx, name)
		s.listed[name] = releases
	}
	return releases, err
}

// candidates returns a package's releases, oldest first, with its nightlies if those are asked for.
func (s *bisection) candidates(name string) (all []candidate, err error) {
	for _, owner := range []string{name, nightlies[name]} {
		if owner == "" || owner != name && !s.options.Pre {
			continue
		}
		releases, err := s.list(owner)
		if err != nil {
			return nil, err
		}
		for _, release := range releases {
			all = append(all, candidate{Release: release, label: release.Version.String(), requirement: owner + "==" + release.Version.String()})
		}
	}
	slices.SortStableFunc(all, func(a, b candidate) int { return a.Version.Compare(b.Version) })
	return all, nil
}

// given returns the candidates of --versions. Wheels of one version keep their order, and go by their paths.
func (s *bisection) given(name string) (all []candidate, err error) {
	listed, err := s.candidates(name)
	for _, text := range s.options.Versions {
		owner, version, isFile := pyindex.SplitFileName(filepath.Base(text))
		if !isFile {
			at, pickErr := pick(listed, text, "")
			if err != nil || pickErr != nil {
				return nil, cmp.Or(err, fmt.Errorf("--versions: %s %w", name, pickErr))
			}
			all = append(all, listed[at])
			continue
		}
		parsed, parseErr := pep440.Parse(pep440.Public(version))
		if _, statErr := os.Stat(text); statErr != nil || parseErr != nil || owner != name && !slices.Contains(frameworks.Siblings(name), owner) {
			return nil, fmt.Errorf("--versions: %w", cmp.Or(statErr, parseErr, fmt.Errorf("%s is not a wheel of %s", text, name)))
		}
		if slices.ContainsFunc(all, func(other candidate) bool { return other.label == version }) {
			version += " (" + text + ")"
		}
		all = append(all, candidate{Release: pyindex.Release{Version: parsed}, label: version, requirement: text})
	}
	slices.SortStableFunc(all, func(a, b candidate) int { return a.Version.Compare(b.Version) })
	return slices.CompactFunc(all, func(a, b candidate) bool { return a.requirement == b.requirement }), nil
}

// newLine lays out the releases from one position to the bad end.
func (s *bisection) newLine(name string, all []candidate, from, bad int, base setup) *line {
	l := &line{name: name, base: base, fix: from > bad}
	if p := findPackage(s.bundle, name); p != nil && p.Use != "" && base.key() == (setup{}).key() {
		l.captured = pep440.Public(p.Version)
	}
	for at := min(from, bad); at <= max(from, bad); at++ {
		release, preview := all[at], all[at].Version.IsPreRelease()
		if chosen := s.options.Versions != nil; !chosen {
			release.spare = release.Yanked || preview || !s.options.Replay.AllowBuild && !release.Supports(cmp.Or(base.Python, s.python))
		}
		if !preview || s.options.Pre || s.options.Versions != nil || at == bad || at == from && s.options.Good != "" {
			l.releases = append(l.releases, release)
		}
	}
	if l.fix {
		slices.Reverse(l.releases)
	}
	return l
}

// pythonFor returns the Python that has wheels of the bad end and, of the others, of the one at `need` or else of
// the most. It prefers one that is installed, then the nearest. It returns "" for the one in use.
func (s *bisection) pythonFor(releases []candidate, bad, need int) string {
	if s.options.Replay.Python != "" {
		return ""
	}
	installed := pyenv.Installed()
	score := func(python string) (n int) {
		for at, release := range releases {
			if release.Supports(python) && (need < 0 || at == need) && releases[bad].Supports(python) {
				n++
			}
		}
		return n
	}
	var minor int
	_, _ = fmt.Sscanf(s.python, "3.%d", &minor)
	for _, onlyInstalled := range []bool{true, false} {
		best := s.python
		for distance := 1; distance < 10; distance++ {
			for _, other := range []int{minor - distance, minor + distance} {
				python := fmt.Sprint("3.", other)
				if other >= 8 && score(python) > score(best) && (slices.Contains(installed, python) || !onlyInstalled) {
					best = python
				}
			}
		}
		if best != s.python {
			return best
		} else if need < 0 { // a guess is not worth fetching a Python for
			break
		}
	}
	return ""
}

// subject returns the package that a typed name means, with its captured version. Where this platform
// lacks the reporter's distribution, as Linux does tensorflow-macos, it is the sibling that takes its place.
func (s *bisection) subject(typed string) (name, captured string, err error) {
	name = pep508.Normalize(typed)
	if p := findPackage(s.bundle, typed); p != nil {
		if p.Name != name {
			s.note("The reporter's %s comes from %s, so that is the package bisected.", typed, p.Name)
		}
		name, captured = p.Name, pep440.Public(p.Version)
	}
	if !pep508.Pinnable(name, "0") {
		return "", "", fmt.Errorf("--package %q is not a package's name", typed)
	}
	if releases, err := s.list(name); err != nil || s.options.Versions != nil || slices.ContainsFunc(releases, s.fitsPlatform) {
		return name, captured, err
	}
	for _, sibling := range frameworks.Siblings(name) {
		if releases, err := s.list(sibling); err != nil || slices.ContainsFunc(releases, s.fitsPlatform) {
			s.note("%s has no wheels for this machine, so %s is bisected in its place.", name, sibling)
			return sibling, captured, err
		}
	}
	return name, captured, nil
}

// fitsPlatform takes another machine for Linux, which is the one that isolates.
func (s *bisection) fitsPlatform(release pyindex.Release) bool {
	return release.RunsOn(map[bool]string{true: runtime.GOOS, false: "linux"}[!strings.Contains(s.options.Replay.On, "://")])
}

// findPackage takes a distribution's name or, as people also type it, an import name.
func findPackage(b *bundle.Bundle, name string) *schemas.Package {
	tests := []func(schemas.Package) bool{
		func(p schemas.Package) bool { return p.Name == pep508.Normalize(name) && p.Use != "" },
		func(p schemas.Package) bool { return p.Use != "" && slices.Contains(p.Modules, name) },
		func(p schemas.Package) bool { return p.Use != "" && slices.Contains(p.Modules, strings.ToLower(name)) },
		func(p schemas.Package) bool { return p.Name == pep508.Normalize(name) },
	}
	for _, test := range tests {
		if at := slices.IndexFunc(b.Packages, test); at >= 0 {
			return &b.Packages[at]
		}
	}
	return nil
}

func suggest(b *bundle.Bundle) string {
	var names []string
	for _, p := range b.Packages {
		if p.Use == schemas.Imported {
			names = append(names, p.Name+" "+p.Version)
		}
	}
	return "the code imports " + cmp.Or(strings.Join(names, ", "), "no package")
}

// pick finds the release that a typed version means. A short one is a series: it means the
// captured release if that is in it, else the newest.
func pick(releases []candidate, typed, captured string) (int, error) {
	text := strings.TrimSuffix(strings.TrimSuffix(strings.TrimLeft(strings.TrimSpace(typed), "=vV"), ".*"), ".x")
	wanted, err := pep440.Parse(pep440.Public(text))
	if err != nil {
		return 0, fmt.Errorf("cannot have the version %q", typed)
	}
	exact := slices.IndexFunc(releases, func(r candidate) bool { return r.Version.Equal(wanted) })
	plain := wanted.BaseVersion() == wanted.String()
	if exact >= 0 && (!plain || strings.Count(text, ".") >= 2) {
		return exact, nil
	}
	best, bestRank := exact, -1
	for at, release := range releases {
		if !plain || !strings.HasPrefix(release.Version.BaseVersion()+".", wanted.String()+".") {
			continue
		}
		rank := 2
		switch {
		case pep440.Same(release.Version.String(), captured):
			rank = 3
		case release.Version.IsPreRelease():
			rank = 0
		case release.Yanked:
			rank = 1
		}
		if rank >= bestRank {
			best, bestRank = at, rank
		}
	}
	if best < 0 {
		return 0, fmt.Errorf("has no release %s on the index; the nearest are %s", typed, nearest(releases, wanted))
	}
	return best, nil
}

func nearest(releases []candidate, wanted pep440.Version) string {
	at, _ := slices.BinarySearchFunc(releases, wanted, func(r candidate, v pep440.Version) int { return r.Version.Compare(v) })
	var names []string
	for _, release := range releases[max(0, at-2):min(len(releases), at+2)] {
		names = append(names, release.Version.String())
	}
	return strings.Join(names, ", ")
}
