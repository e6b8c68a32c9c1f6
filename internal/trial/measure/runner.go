// Package measure judges a value, a time or peak memory, by comparing a spec's runs with those of its reference.
//
// The reference has the bug. A spec that behaves like it has therefore reproduced the bug, and one
// that has a different value or a lower cost has passed.
package measure

import (
	"cmp"
	"context"
	"sync"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/schemas"
)

// Runner is a trial.Runner that makes as many runs for each trial as the comparison needs.
type Runner struct {
	trial.Runner
	symptom schemas.Symptom

	mutex sync.Mutex
	// reference identifies the last reference of a value comparison, and referenceRuns caches its runs.
	reference     trial.Key
	referenceRuns []*schemas.Replay
}

// Wrap returns a runner that compares, or the given one if the symptom needs no comparison.
func Wrap(inner trial.Runner, symptom *schemas.Symptom) trial.Runner {
	if !symptom.Compares() {
		return inner
	}
	return &Runner{Runner: inner, symptom: *symptom}
}

// Run compares a spec with spec.Against. If that is nil or equal to the spec, the spec is only measured.
func (r *Runner) Run(ctx context.Context, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
	t := &comparison{runner: r, spec: spec, progress: progress, tolerance: cmp.Or(spec.Tolerance, max(0, r.symptom.Tolerance))}
	t.spec.Against = nil
	first, err := t.run(ctx, t.spec)
	if err != nil || first.Reading == nil || spec.Profile {
		return first, err
	}
	if spec.Against != nil {
		reference := *spec.Against
		reference.Code, reference.Against = spec.Code, nil
		if reference.Key() != t.spec.Key() {
			t.reference = &reference
		}
	}
	judge := t.value
	if r.symptom.IsCost() {
		judge = t.cost
	}
	result := *first
	found, err := judge(ctx, first)
	if err != nil {
		return nil, err
	}
	result.Verdict, result.Reason, result.Measure, result.Reading, result.Seconds = found.verdict, found.Reason, found.measure, nil, t.seconds
	result.Hints, result.PrivateInputs = found.Hints, t.privateInputs
	if found.verdict != schemas.Reproduced {
		result.Failure, result.Match = nil, ""
	}
	return &result, nil
}

// comparison is one trial. reference is nil if the spec is only measured.
type comparison struct {
	runner    *Runner
	spec      trial.Spec
	reference *trial.Spec
	tolerance float64
	progress  trial.Progress
	seconds   float64
	// privateInputs are those of all runs, including the reference's.
	privateInputs []string
}

// finding is how a comparison ends.
type finding struct {
	verdict schemas.Verdict
	*trial.Explanation
	measure *schemas.Measure
}

func (t *comparison) run(ctx context.Context, spec trial.Spec) (*schemas.Replay, error) {
	run, err := t.runner.Runner.Run(ctx, spec, t.progress)
	if err != nil {
		return nil, err
	}
	t.seconds += run.Seconds
	t.privateInputs = schemas.JoinInputs(t.privateInputs, run.PrivateInputs...)
	t.progress.Output = nil // once is enough
	return run, nil
}

// incomparable says why a later run of the spec, or a run of the reference, cannot be compared with
// the spec's first. It returns nil if it can.
func (t *comparison) incomparable(first, run *schemas.Replay, isReference bool) *trial.Explanation {
	switch {
	case run.Reading == nil && isReference:
		return &trial.Explanation{Reason: "The reference could not be measured here. " + run.Reason, Hints: run.Hints}
	case run.Reading == nil:
		return &trial.Explanation{Reason: "One run produced a measurement, but a later run did not. " + run.Reason, Hints: run.Hints}
	case runner.UsedGPU(run) != runner.UsedGPU(first) && (!isReference || t.reference.Device == t.spec.Device && t.reference.On == t.spec.On):
		return trial.Explain("One run used a GPU and the other did not, so they cannot be compared.")
	}
	return nil
}
