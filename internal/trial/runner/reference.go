package runner

import (
	"context"
	"sync"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// Run has the signature of trial.Runner's Run method.
type Run func(ctx context.Context, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error)

// References finds the failure point for a single trial, by running the captured packages. It does so only if the verdict
// depends on it, and only once. A search has its own failing run, and sets Spec.Point itself.
type References struct {
	// Reporter is the bundle's fingerprint.
	Reporter schemas.Fingerprint
	// points maps the key of a reference to its *schemas.Point, which is nil if it did not fail.
	points sync.Map
	// failsOn has the platforms on which a run has reproduced the failure.
	failsOn sync.Map
	trying  sync.Mutex
}

const uncounted = "The captured packages do not fail here, so it is not known on which call or iteration the failure occurs."

func (r *References) runWithPoint(ctx context.Context, run Run, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
	if spec.Controlled || spec.Environment.AsInstalled {
		return run(ctx, spec, progress)
	}
	reference := referenceOf(spec)
	if point, known := r.points.Load(reference.Key()); known {
		spec.Point = point.(*schemas.Point)
		return run(ctx, spec, progress)
	}
	tentative := spec
	tentative.Tentative = !isOwnReference(spec)
	first, err := run(ctx, tentative, progress)
	if err == nil && !tentative.Tentative && first.Point != nil {
		r.points.Store(reference.Key(), first.Point)
	}
	if err != nil || !tentative.Tentative || !first.Uncounted {
		return first, err
	}

	progress.Report("running the reporter's versions first, to locate the failure")
	failing, err := run(ctx, reference, trial.Progress{Step: progress.Step})
	if err != nil {
		return nil, err
	}
	r.points.Store(reference.Key(), failing.Point)
	ended := first.Verdict != schemas.Inconclusive || !first.StoppedEarly
	switch spec.Point = failing.Point; {
	case ended && failing.Point == nil:
		first.Notes = append(first.Notes, uncounted)
		return first, nil
	case first.Verdict == schemas.Passed && !first.StoppedEarly && !failing.Point.Repeated && failing.Point.OtherPrograms == nil:
		first.Uncounted = false
		return first, nil
	}
	again, err := run(ctx, spec, progress)
	if err == nil {
		again.Seconds += first.Seconds + failing.Seconds
	}
	return again, err
}

// isOwnReference reports whether a spec is the same as its reference.
func isOwnReference(spec trial.Spec) bool {
	spec.Margin = 0
	return referenceOf(spec).Key() == spec.Key()
}

// referenceOf returns the spec with the captured packages. If it already has those, it restores the
// captured environment variables and the default device instead.
func referenceOf(spec trial.Spec) trial.Spec {
	spec.Margin = 0
	reference := spec
	env := &reference.Environment
	env.With, env.Pins, env.Python = nil, nil, ""
	if reference.Key() == spec.Key() {
		reference.Variables, reference.Device = trial.Variables{}, ""
	}
	return reference
}
