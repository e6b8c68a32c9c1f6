package builder

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file finds what to install for a package that the reporter installed from a repository or an archive.

// withOrigins returns the plan with a substitute for each such package that the spec does not change.
func (b Wheels) withOrigins(ctx context.Context, python *pyenv.Interpreter, p *plan) (*plan, error) {
	origins := map[string]trial.Substitute{}
	for name, each := range p.captured {
		if each.Use == "" || each.Origin == nil || each.Origin.Kind != "vcs" && each.Origin.Kind != "archive" || !p.keepsOrigin(each) {
			continue
		}
		substitute, err := b.substitute(ctx, python, each)
		if err != nil {
			return p, err
		}
		if substitute.Wheel+substitute.Release != "" {
			origins[name] = substitute
		}
	}
	if maps.Equal(origins, p.env.Repairs.Origins) {
		return p, nil
	}
	env := p.env
	env.Repairs.Origins = origins
	return newPlan(b.Code, env), nil
}

// keepsOrigin reports whether the spec asks for a package as it was captured, or does not change it at all.
func (p *plan) keepsOrigin(captured schemas.Package) bool {
	name := captured.Name
	if p.isReplaced(name) {
		commit := trial.CommitVersion(captured)
		return p.env.Repairs.Origins[name] != trial.Substitute{} || commit != "" && p.replaced[name] == name+"=="+commit
	}
	if held := p.pinned[name]; held != "" {
		return pep440.Same(held, pep440.Public(captured.Version))
	}
	return p.day().IsZero() && p.env.Repairs.Older[name] == ""
}

func (b Wheels) substitute(ctx context.Context, python *pyenv.Interpreter, captured schemas.Package) (trial.Substitute, error) {
	reason := "reprobox never fetches archives"
	if captured.Origin.Kind == "vcs" {
		pin, err := b.Installer.FromCommit(ctx, python, captured)
		if !errors.Is(err, pyenv.ErrCommitUnavailable) && !pyenv.Unsolvable(err) {
			return trial.Substitute{Wheel: pin.URL}, err
		}
		reason = err.Error()
	}
	releases, err := b.Installer.Releases(ctx, captured.Name)
	if err != nil {
		return trial.Substitute{}, err
	}
	nearest := nearestRelease(releases, pep440.Public(captured.Version))
	if nearest == "" && captured.Use != schemas.Loaded {
		err := &pyenv.UnsolvableError{Reason: fmt.Sprintf("%s==%s is on no index, and %s", captured.Name, captured.Version, reason)}
		return trial.Substitute{}, hint.Add(err, "ask the reporter for its wheel, and pass that with --with")
	}
	// An archive is most often a release's own wheel.
	if captured.Origin.Kind == "archive" && pep440.Same(nearest, pep440.Public(captured.Version)) {
		return trial.Substitute{}, nil
	}
	return trial.Substitute{Release: nearest, Reason: reason}, nil
}

// nearestRelease returns the newest release that is not later than a version, or else the oldest release, or "".
func nearestRelease(releases []pyindex.Release, version string) (nearest string) {
	for _, release := range releases {
		text := release.Version.String()
		ordinary := !release.Yanked && !release.Version.IsPreRelease() || pep440.Same(text, version)
		if ordinary && (nearest == "" || pep440.Compare(text, version) <= 0) {
			nearest = text
		}
	}
	return nearest
}

// applyOrigins makes the plan ask for the substitutes.
func (p *plan) applyOrigins(origins map[string]trial.Substitute) {
	for name, substitute := range origins {
		requirement := name + " @ " + substitute.Wheel
		if substitute.Wheel == "" {
			requirement, p.preferred[name] = name+"=="+substitute.Release, substitute.Release
		}
		if p.isReplaced(name) {
			p.replaced[name] = requirement
		}
		if p.pinned[name] != "" {
			p.pinned[name] = p.preferred[name]
		}
	}
}

// doubt says why a pass would say nothing about the reporter's code, or returns nil.
func (p *plan) doubt() *trial.Explanation {
	for _, name := range slices.Sorted(maps.Keys(p.env.Repairs.Origins)) {
		if release := p.env.Repairs.Origins[name].Release; release != "" {
			return trial.Explain("The code ran to completion, but with %s %s, which is not the code that the reporter had.", name, release).
				WithHint("pass the reporter's build of %s with --with", name)
		}
	}
	return nil
}
