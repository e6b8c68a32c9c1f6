package builder

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
)

// This file resolves an environment as of a date. Hiding later files from uv would not work: a package often has no wheel
// from that date for the chosen Python, and its first such wheel is then the best choice.

// maxRounds limits how often one environment is resolved. Each round may add new dependencies.
const maxRounds = 4

// resolve picks the packages of a plan.
func resolve(ctx context.Context, installer Installer, python *pyenv.Interpreter, p *plan) (pyenv.Pins, error) {
	request := p.request()
	if p.day().IsZero() {
		return installer.Resolve(ctx, python, request)
	}
	request.Preferred = maps.Clone(request.Preferred)
	var dated, undated []string
	for name, each := range p.captured {
		if each.Use != "" {
			undated = append(undated, name)
		}
	}
	for round := 1; ; round++ {
		lists, err := pyindex.ListAll(ctx, undated, installer.Releases)
		if err != nil {
			return nil, err
		}
		for name, releases := range lists {
			if version := p.versionAtDate(name, releases, pyenv.Minor(python.Version)); version != "" {
				request.Preferred[name] = version
			}
		}
		pins, err := installer.Resolve(ctx, python, request)
		if err != nil || round == maxRounds {
			return pins, err
		}
		dated = append(dated, undated...)
		undated = slices.DeleteFunc(slices.Collect(maps.Keys(pins)), func(name string) bool { return slices.Contains(dated, name) || p.isReplaced(name) })
		if len(undated) > 0 {
			continue
		}
		if capped, err := p.preferBelowCaps(ctx, installer, pins, request.Preferred, pyenv.Minor(python.Version)); err != nil {
			return nil, err
		} else if capped {
			continue
		}
		if request.Lowest || !p.overshoots(pins, request.Preferred) {
			return pins, nil
		}
		request.Lowest = true
	}
}

// preferBelowCaps picks a release by date again for each package that an upper bound keeps below its preferred release. uv would take the
// newest allowed, which may be a late patch to an old series. It reports whether any package changes.
func (p *plan) preferBelowCaps(ctx context.Context, installer Installer, pins pyenv.Pins, preferred map[string]string, python string) (changed bool, err error) {
	for name, pin := range pins {
		if preferred[name] == "" || pep440.Compare(pep440.Public(pin.Version), preferred[name]) >= 0 {
			continue
		}
		releases, err := installer.Releases(ctx, name)
		if err != nil {
			return false, err
		}
		allowed := releases[:position(releases, pin.Version)+1]
		if version := p.versionAtDate(name, allowed, python); version != "" {
			preferred[name], changed = version, changed || !pep440.Same(version, pin.Version)
		}
	}
	return changed, nil
}

// overshoots reports whether a requirement ruled out a preferred release, so that uv picked a newer one.
func (p *plan) overshoots(pins pyenv.Pins, preferred map[string]string) bool {
	for name, pin := range pins {
		if !p.isReplaced(name) && pep440.Compare(pep440.Public(pin.Version), preferred[name]) > 0 {
			return true
		}
	}
	return false
}

// versionAtDate returns the release of a package to prefer, or "" if its version is already fixed or the index has no dates.
func (p *plan) versionAtDate(name string, releases []pyindex.Release, python string) string {
	if p.isReplaced(name) || p.pinned[name] != "" || p.env.Repairs.Older[name] != "" {
		return ""
	}
	captured := pep440.Public(p.captured[name].Version)
	last := position(releases, captured)
	if last >= 0 && !p.env.Repairs.Newer {
		releases = releases[:last+1]
	}
	var first string
	for at, release := range slices.Backward(releases) {
		ordinary := at == last || !release.Yanked && !release.Version.IsPreRelease()
		if !ordinary || release.Uploaded.IsZero() || !release.Supports(python) {
			continue
		}
		if first = release.Version.String(); !release.Uploaded.After(p.day()) {
			break
		}
	}
	return first
}

// DayAfter returns a time by which a release's own dependencies had all been published, or zero if the index has no dates.
func DayAfter(release pyindex.Release) time.Time {
	if release.Uploaded.IsZero() {
		return time.Time{}
	}
	return release.Uploaded.UTC().Add(24 * time.Hour)
}
