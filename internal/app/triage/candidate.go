package triage

import (
	"context"
	"slices"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/bisection/bisector"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/strategy/matrix"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/lab"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// This file checks how a release candidate or a checkout changes the result of a report that has been triaged.

// passesForFix is how many runs must get past a failure before it counts as fixed.
const passesForFix = 3

// checkCandidate runs the report with the changes in the options.
func (r *Report) checkCandidate(ctx context.Context, before *schemas.Triage, options Options) (*schemas.Candidate, error) {
	if r.Bundle == nil {
		return r.checkTextOnCandidate(ctx, before, options)
	}
	request := options.Search
	request.Repo = ""
	opened, err := bisector.Open(ctx, r.Bundle.Bundle, &request)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return checkCandidate(ctx, opened, request.Spec, before)
}

// checkTextOnCandidate handles a text report that did not reproduce on any release. Its bug may not have been released yet.
func (r *Report) checkTextOnCandidate(ctx context.Context, before *schemas.Triage, options Options) (*schemas.Candidate, error) {
	result, err := r.reproduce(ctx, options, options.Search.Spec, false)
	switch {
	case err != nil:
		return nil, err
	case result.Contents != nil && !result.IsUnnamed:
		return r.compareWithNewest(ctx, options)
	case result.Passes && before.Reproduces.Answer == schemas.No:
		return &schemas.Candidate{Change: schemas.StillPasses, Reason: "The code finishes without an error."}, nil
	}
	return &schemas.Candidate{Change: schemas.Unknown, Reason: result.Reproduces.Reason}, nil
}

// compareWithNewest runs a text report on the newest release, after it has failed as reported on the candidate.
func (r *Report) compareWithNewest(ctx context.Context, options Options) (*schemas.Candidate, error) {
	spec := options.Search.Spec
	spec.Environment.With = nil
	newest, err := r.reproduce(ctx, options, spec, true)
	switch {
	case err != nil:
		return nil, err
	case newest.Contents != nil:
		return &schemas.Candidate{Change: schemas.StillFails, Reason: "It fails as reported, both on the candidate and on the newest release."}, nil
	case newest.Passes:
		return &schemas.Candidate{Change: schemas.Breaks, Reason: "It fails as reported on the candidate, but not on the newest release."}, nil
	}
	return &schemas.Candidate{Change: schemas.Unknown, Reason: "It fails as reported on the candidate. Result on the newest release: " + newest.Reproduces.Reason}, nil
}

func checkCandidate(ctx context.Context, b *bisector.Bisector, spec trial.Spec, before *schemas.Triage) (*schemas.Candidate, error) {
	spec.Margin = 1
	run, spec, err := runOnSupportedPython(ctx, b, spec)
	if err != nil {
		return nil, err
	}
	wasGood := before.Reproduces.Answer == schemas.No || before.Fixed.Answer == schemas.Yes || slices.ContainsFunc(before.Newest, isGoodRelease)
	wasBad := before.Reproduces.Answer == schemas.Yes && !wasGood
	for runs := 1; runs < passesForFix && wasBad && run.IsGood(); runs++ {
		if run, err = runOnce(ctx, b, spec); err != nil {
			return nil, err
		}
	}
	result := &schemas.Candidate{Change: schemas.Unknown, Reason: run.Reason}
	fails := run.Verdict == schemas.Reproduced && (!run.Reworded || !trial.CodeOf(b.Bundle).HasNote(schemas.NoteFromText))
	switch {
	case fails && wasGood:
		result.Change = schemas.Breaks
	case fails && wasBad:
		result.Change = schemas.StillFails
	case run.Verdict == schemas.Passed && wasGood:
		result.Change = schemas.StillPasses
	case run.GotPast && run.Failure != nil && before.Replay.Failure != nil && oracle.SameError(run.Failure, before.Replay.Failure):
	case run.IsGood() && wasBad && isIntermittent(before):
		result.Reason = hint.Join("It passed, but the failure is intermittent.", "run `reprobox bisect` to check whether it is fixed")
	case run.IsGood() && wasBad:
		result.Change = schemas.Fixes
	default:
		result.Reason = hint.Join(run.Reason, run.Hints...)
	}
	return result, nil
}

func isGoodRelease(n schemas.Newest) bool {
	return isGood(n) && n.Version != "" && n.Beside == "" && !n.IsBetween
}

func isIntermittent(t *schemas.Triage) bool {
	return t.Replay.Measure == nil && (t.Replay.Verdict != schemas.Reproduced || t.Bisection != nil && t.Bisection.FailureRate > 0)
}

func runOnce(ctx context.Context, b *bisector.Bisector, spec trial.Spec) (*schemas.Replay, error) {
	return matrix.Run(ctx, b.Bundle, b.World, []lab.Task{{Spec: spec}})
}

// runOnSupportedPython tries newer Pythons if the candidate does not install on the reporter's Python. It returns the spec that ran.
func runOnSupportedPython(ctx context.Context, b *bisector.Bisector, spec trial.Spec) (*schemas.Replay, trial.Spec, error) {
	first, err := runOnce(ctx, b, spec)
	if err != nil || first.Fingerprint != nil || first.Lost || spec.Environment.Python != "" {
		return first, spec, err
	}
	machine, err := b.World.Machine(ctx, spec)
	if err != nil {
		return nil, spec, err
	}
	for _, python := range slices.SortedFunc(slices.Values(machine.Pythons), pep440.Compare) {
		if pep440.Compare(python, pyenv.Minor(b.Bundle.Fingerprint.Python.Version)) <= 0 {
			continue
		}
		moved := spec
		moved.Environment.Python, moved.Environment.Flexible = python, true
		if run, err := runOnce(ctx, b, moved); err != nil || run.Fingerprint != nil {
			return run, moved, err
		}
	}
	return first, spec, nil
}
