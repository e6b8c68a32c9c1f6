package oldvalue

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file finds the last release before the change. It runs as part of a single replay, so it does far less than a bisection.

const (
	maxSuspects = 3
	maxTrials   = 12
)

type question struct {
	from trial.Key
	name string
}

// release is the newest release known to give a different value from the reporter's.
type release struct {
	label string
	spec  trial.Spec
	// adjacent means that the very next release has the reporter's value.
	adjacent bool
}

// suspects returns the packages used by the code whose version in run differs from the reporter's, and the other imported packages.
func (r *Runner) suspects(spec trial.Spec, run *schemas.Replay) (moved, others []string) {
	var indirect []string
	for _, p := range r.bundle.Packages {
		differs := run.Packages[p.Name] != "" && !pep440.Same(run.Packages[p.Name], p.Version)
		switch {
		case spec.Environment.Changes(p.Name):
			moved = slices.Insert(moved, 0, p.Name)
		case differs && p.Use == schemas.Imported:
			moved = append(moved, p.Name)
		case differs && p.Use != "":
			indirect = append(indirect, p.Name)
		case p.Use == schemas.Imported:
			others = append(others, p.Name)
		}
	}
	moved = append(moved, indirect...)
	return moved[:min(len(moved), maxSuspects)], others[:min(len(others), maxSuspects)]
}

// lastBeforeChange returns the last release of a package before the change, or nil if no older release gave a different value.
func (r *Runner) lastBeforeChange(ctx context.Context, captured trial.Spec, name string, progress trial.Progress) (*release, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	asked := question{captured.Key(), name}
	if found, known := r.found[asked]; known {
		return found, nil
	}
	versions, err := r.olderVersions(ctx, captured, name)
	if err != nil {
		return nil, err
	}
	// Most changes are reported soon after their release.
	odds := make(search.Odds, len(versions)+1)
	for at := range odds {
		odds[at] = math.Pow(float64(len(odds)-at), -1.5)
	}
	trials := 0
	good, bad, err := search.Narrow(-1, len(versions), odds, func(at int, _ []int) (search.Answer, error) {
		if trials++; trials > maxTrials {
			return search.Skip, nil
		}
		progress.Report("looking for the value from before the change, with " + name + " " + versions[at])
		spec := captured.With(trial.Release(name, versions[at]))
		spec.Against = &captured
		run, err := r.Runner.Run(ctx, spec, progress)
		if err != nil {
			return search.Skip, err
		}
		return answers[run.Verdict], nil
	})
	if err != nil {
		return nil, err
	}
	var found *release
	if good >= 0 {
		found = &release{label: name + " " + versions[good], spec: captured.With(trial.Release(name, versions[good])), adjacent: bad == good+1}
	}
	r.found[asked] = found
	return found, nil
}

// Any verdict that is not in answers maps to search.Skip.
var answers = map[schemas.Verdict]search.Answer{schemas.Passed: search.Good, schemas.Reproduced: search.Bad}

// olderVersions returns a package's final releases before the reporter's that fit a spec's machine and Python, oldest first.
func (r *Runner) olderVersions(ctx context.Context, spec trial.Spec, name string) (versions []string, err error) {
	machine, err := r.world.Machine(ctx, spec)
	if err != nil {
		return nil, err
	}
	var releases []pyindex.Release
	if files := machine.Channel[name]; files != nil {
		releases = pyindex.Group(name, files)
	} else if releases, err = r.world.Releases(ctx, name); err != nil {
		return nil, err
	}
	had := r.bundle.Packages[slices.IndexFunc(r.bundle.Packages, func(p schemas.Package) bool { return p.Name == name })].Version
	python := pyenv.Minor(cmp.Or(machine.Python, spec.Environment.Python, r.bundle.Fingerprint.Python.Version))
	for _, each := range pyindex.AllOn(releases, machine.OS, machine.Arch) {
		version := each.Version.String()
		if !each.Yanked && !each.Version.IsPreRelease() && each.Supports(python) && pep440.Compare(version, pep440.Public(had)) < 0 {
			versions = append(versions, version)
		}
	}
	return versions, nil
}
