package pinning

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/suspects"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file minimises a working set of pins, and moves them to newer releases.
// A change is kept only if a run of the whole code is no worse with it.

// maxUpgrades limits how many packages have their newest release tried in place of one cause's pin.
const maxUpgrades = 3

func (p *pinner) improve(ctx context.Context) error {
	// One run proves nothing about a flaky failure.
	isSteady := !slices.ContainsFunc(p.causes, func(c *cause) bool { return c.found.Result.FailureRate > 0 })
	if isSteady {
		if err := p.dropUnneeded(ctx); err != nil {
			return err
		}
	}
	p.minimal = true
	for _, c := range p.causes {
		err := p.findDeprecation(ctx, c)
		if err == nil && isSteady {
			err = p.tryUntested(ctx, c)
		}
		if err == nil && isSteady {
			err = p.tryUpgrades(ctx, c)
		}
		if err != nil {
			return err
		}
	}
	if !p.CheckConda || p.causes == nil {
		return nil
	}
	whole := p.now.Whole
	whole.Installer = trial.Conda
	withConda, err := p.attempt(ctx, whole)
	p.worksWithConda = err == nil && p.isNoWorse(withConda)
	return err
}

// dropUnneeded tries removing each change in turn. A later change may have made an earlier one unnecessary.
func (p *pinner) dropUnneeded(ctx context.Context) error {
	for _, name := range append([]string{frameworks.Python}, slices.Sorted(maps.Keys(p.now.Versions))...) {
		if name == frameworks.Python {
			if allowed, err := p.allowOwnPython(ctx); err != nil {
				return err
			} else if !allowed {
				continue
			}
		}
		next, err := p.attempt(ctx, without(p.now.Whole, name))
		if err != nil {
			return err
		}
		if p.isNoWorse(next) {
			p.keep(next)
		}
	}
	return nil
}

// allowOwnPython reports whether every pinned release declares support for the user's Python.
// A run does not prove that, since uv ignores an upper bound on the Python version that pip enforces.
func (p *pinner) allowOwnPython(ctx context.Context) (bool, error) {
	if p.now.Whole.Python == "" {
		return true, nil
	}
	for name, version := range p.now.Versions {
		releases, err := p.project.World(p.first.Failures[0].Inspection).Releases(ctx, name)
		if err != nil || slices.ContainsFunc(releases, func(release pyindex.Release) bool {
			return pep440.Same(release.Version.String(), version) && !release.Supports(p.first.WholeRun.Python)
		}) {
			return false, err
		}
	}
	return true, nil
}

func without(whole trial.Whole, name string) trial.Whole {
	whole.Versions = maps.Clone(whole.Versions)
	if delete(whole.Versions, name); name == frameworks.Python {
		whole.Python = ""
	}
	return whole
}

// isNoWorse reports whether an attempt passes everything that passes now, and has no other failure.
func (p *pinner) isNoWorse(a attempt) bool {
	if a.WholeRun == nil || a.Doubt != p.now.Doubt || len(a.Failures) != len(p.now.Failures) || len(a.Unmet) > len(p.now.Unmet) {
		return false
	}
	for test, outcome := range p.now.Tests {
		if outcome == schemas.TestPassed && a.Tests[test] != outcome {
			return false
		}
	}
	return slices.EqualFunc(a.Failures, p.now.Failures, isSame)
}

// tryUntested looks for a newer pin among the releases that the search could not test. They may work with the other pins in place.
func (p *pinner) tryUntested(ctx context.Context, c *cause) error {
	if c.FirstBad == "" || p.now.Versions[c.Package] != c.LastGood || len(p.now.Versions) < 2 {
		return nil
	}
	for open := c.Untested; len(open) > 0; {
		at := len(open) / 2
		next, err := p.attempt(ctx, p.with(p.now.Whole, &cause{versions: map[string]string{c.Package: open[at]}}))
		if err != nil {
			return err
		}
		if !p.isNoWorse(next) {
			open = open[:at]
			continue
		}
		p.keep(next)
		c.LastGood, c.Untested, open = open[at], c.Untested[slices.Index(c.Untested, open[at])+1:], open[at+1:]
	}
	return nil
}

// tryUpgrades tries the newest release of a cause's package, and then of the libraries that call it.
// If the package's own newest release works, it becomes the pin.
func (p *pinner) tryUpgrades(ctx context.Context, c *cause) error {
	if c.FirstBad == "" || c.isSideEffect || p.now.Versions[c.Package] == "" && (c.Package != frameworks.Python || p.now.Whole.Python == "") {
		return nil
	}
	names := append([]string{c.Package}, slices.DeleteFunc(suspects.InTraceback(trial.CodeOf(c.failure.Inspection)), func(name string) bool {
		return name == c.Package || p.now.Versions[name] != ""
	})...)
	for _, name := range names[:min(len(names), maxUpgrades)] {
		whole := without(p.now.Whole, c.Package)
		newest, err := p.newest(ctx, c, name, cmp.Or(whole.Python, p.first.WholeRun.Python))
		if err != nil {
			return err
		} else if newest == "" {
			continue
		}
		next, err := p.attempt(ctx, p.with(whole, &cause{versions: map[string]string{name: newest}}))
		if err != nil {
			return err
		}
		if !p.isNoWorse(next) {
			continue
		}
		if c.Upgrade = name + "==" + newest; name == c.Package {
			p.keep(next)
		}
		break
	}
	return nil
}

// newest returns a package's newest release for a Python, or "" if that is no newer than the user's, or is already its pin.
func (p *pinner) newest(ctx context.Context, c *cause, name, python string) (string, error) {
	own := pep440.Public(p.first.Packages[name])
	if own == "" {
		return "", nil
	}
	releases, err := p.project.World(c.failure.Inspection).Releases(ctx, name)
	for _, release := range slices.Backward(releases) {
		if release.Yanked || release.Version.IsPreRelease() || !release.Supports(python) {
			continue
		}
		if version := release.Version.String(); pep440.Compare(version, own) > 0 && version != p.now.Versions[name] {
			return version, err
		}
		break
	}
	return "", err
}
