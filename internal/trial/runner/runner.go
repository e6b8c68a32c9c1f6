// Package runner takes a spec through the stages of a trial: build, run, judge. Its subpackages supply
// those stages for this machine, a remote machine and a simulated one.
package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/machine/target"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/builder"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// Stages are the parts of one trial.
type Stages struct {
	// Digest identifies the bundle that Code comes from.
	Digest  string
	Code    *trial.Code
	Builder builder.Builder
	// Execute runs the code once, in an installation.
	Execute func(ctx context.Context, in *builder.Installation) (*trial.Observation, error)
	// Isolation describes the sandbox that Execute uses.
	Isolation schemas.Isolation
	// NoLoopback means that processes in that sandbox cannot connect to each other.
	NoLoopback bool
	// PrivateInputs are the private inputs that the machine adds to the spec's own.
	PrivateInputs []string
}

// Run runs a spec. As long as the environment causes the failure and can be repaired, it repairs it and runs again.
func (s Stages) Run(ctx context.Context, spec trial.Spec) (*schemas.Replay, error) {
	if s.Code.HasNote(schemas.NoteNoSource) {
		return s.undecided(spec, "The bundle does not contain the code that failed.", "ask the reporter to pass source= to reprobox.capture()"), nil
	}
	if slices.ContainsFunc(s.Code.Failure.Frames, func(frame schemas.Frame) bool { return frameworks.InHostedModule(frame.File) }) {
		return s.undecided(spec, "The failure is inside a Colab or Kaggle module, which works only on that platform.", "report the bug to that platform"), nil
	}
	if s.NoLoopback && s.Code.Failure.Rank != nil {
		why := oracle.NoLoopback("The bundle is from a distributed job, whose processes connect to each other.")
		return s.undecided(spec, why.Reason, why.Hints...), nil
	}
	return s.runAndRepair(ctx, spec, nil)
}

// runAndRepair runs a spec. previous is the run whose failure has led to it, or nil.
func (s Stages) runAndRepair(ctx context.Context, spec trial.Spec, previous *schemas.Replay) (*schemas.Replay, error) {
	in, err := s.Builder.Build(ctx, spec)
	if unbuildable, is := errors.AsType[*trial.UnbuildableError](err); is {
		return s.unbuilt(spec, unbuildable, previous), nil
	} else if err != nil {
		return nil, err
	}
	seen, err := s.Execute(ctx, in)
	in.Close()
	if err != nil {
		return nil, err
	}
	run := s.judge(in, seen)
	repairs, _ := json.Marshal(spec.Environment.Repairs) // plain data always encodes
	run.Repairs = string(repairs)
	// For a search, getting past the failure is enough. A missing module is still repaired, because the reporter's
	// run may have failed before it loaded a package that is needed later.
	if spec.NoRepairs || run.Failure == nil || run.Match == schemas.Exact || run.GotPast && spec.Controlled && run.Failure.MissingModule == "" {
		return run, nil
	}
	if seen.Outage != "" {
		return nil, errors.New(seen.Outage)
	}
	repair, err := s.Builder.Repair(ctx, in, run)
	switch {
	case err != nil:
		return nil, err
	case repair.Fault != nil && !run.GotPast:
		return Overrule(run, repair.Fault.Reason, repair.Fault.Hints...), nil
	case repair.Next == nil:
		return run, nil
	}
	s.PrivateInputs = run.PrivateInputs // a repair may quote this run
	next, err := s.runAndRepair(ctx, *repair.Next, new(*run))
	if err == nil && run.GotPast && !next.IsGood() && next.Verdict != schemas.Reproduced {
		return run, nil
	}
	return next, err
}

// Undecided returns the result of a trial in which nothing ran.
func Undecided(digest string, spec trial.Spec, reason string, hints ...string) *schemas.Replay {
	nothing := sandbox.Policy{Mechanism: sandbox.Mechanism{Name: sandbox.None}}
	run := &schemas.Replay{
		Verdict: schemas.Inconclusive, Reason: reason, Hints: slices.Clone(hints), Digest: digest, Differences: []schemas.Difference{}, Isolation: nothing.Isolation(),
		Machine: spec.On, Device: spec.Device, With: spec.Environment.ChangeLabels(), PrivateInputs: spec.PrivateInputs(),
	}
	if run.Machine == "" {
		run.Machine = target.Local
	}
	return run
}

// Overrule makes a run inconclusive, whatever its verdict was, and returns it. It replaces both the reason and the hints.
func Overrule(run *schemas.Replay, reason string, hints ...string) *schemas.Replay {
	run.Verdict, run.Reason, run.Hints, run.Match, run.Reworded = schemas.Inconclusive, reason, slices.Clone(hints), "", false
	run.GotPast, run.StillBroken, run.Point = false, false, nil
	return run
}

func (s Stages) undecided(spec trial.Spec, reason string, hints ...string) *schemas.Replay {
	run := Undecided(s.Digest, spec, reason, hints...)
	run.Isolation, run.PrivateInputs = s.Isolation, schemas.JoinInputs(run.PrivateInputs, s.PrivateInputs...)
	return run
}

// unbuilt returns the result for an environment that could not be built. previous is the run that led to this spec, or nil.
func (s Stages) unbuilt(spec trial.Spec, why *trial.UnbuildableError, previous *schemas.Replay) *schemas.Replay {
	if previous != nil {
		return Overrule(previous, previous.Reason+" Setting up another environment failed: "+why.Reason, slices.Concat(previous.Hints, why.Hints)...)
	}
	run := s.undecided(spec, "The environment could not be set up: "+why.Reason, why.Hints...)
	run.NoPython, run.Notes = why.NoPython, why.Notes
	return run
}

// judge turns an observation into a result.
func (s Stages) judge(in *builder.Installation, seen *trial.Observation) *schemas.Replay {
	j := oracle.Judge(in.Spec, s.Code, seen)
	run := s.undecided(in.Spec, j.Reason, j.Hints...)
	run.Verdict, run.Match, run.Reworded, run.Failure = j.Verdict, j.Match, j.Reworded, j.Failure
	run.GotPast, run.StoppedEarly, run.StillBroken, run.NotReached = j.GotPast, j.StoppedEarly, j.StillBroken, j.NotReached
	run.Point, run.Uncounted, run.Needs = j.Point, j.Uncounted, j.Needs
	run.Packages, run.StandIns, run.Output, run.RunSeconds = in.Packages.Versions(), seen.StandIns, seen.Output, seen.Seconds
	run.Deprecations, run.Notes = seen.Deprecations, slices.Concat(in.Notes, seen.Notes, j.Notes)
	run.Installed, run.Suggestions = seen.Installed, seen.Suggestions
	if seen.PrivateHub {
		run.PrivateInputs = schemas.JoinInputs(run.PrivateInputs, trial.PrivateHub)
	}
	if in.Spec.Profile || s.Code.Symptom.Compares() && j.Verdict == schemas.Reproduced {
		run.Reading = seen.Reading
	}
	for _, process := range seen.Processes {
		for _, note := range process.Notes {
			if isWorthNoting(note, run) {
				run.Notes = append(run.Notes, fmt.Sprintf("Cell %d: %s.", note.Cell, note.Text))
			}
		}
	}
	if seen.Fingerprint == nil {
		return run
	}
	run.Fingerprint, run.Differences = seen.Fingerprint, append(differences(in.Spec, s.Code, run.Packages, seen), in.Differences...)
	if run.IsGood() && in.Doubt != nil {
		Overrule(run, in.Doubt.Reason, in.Doubt.Hints...)
	}
	if run.Device == "" {
		run.Device = trial.CPU
		if UsedGPU(run) {
			run.Device = trial.GPU
		}
	}
	if run.Verdict == schemas.Passed && s.Code.Reported == nil { // a text report has no fingerprint to compare with
		s.qualifyPass(run, seen)
	}
	if run.Verdict == schemas.Passed || run.Verdict == schemas.Different {
		s.askForData(run)
	}
	if run.Verdict != schemas.Reproduced {
		s.noteUnrecorded(run, seen)
		s.noteUnfetched(run, in.Spec, seen)
	}
	return run
}

// isWorthNoting reports whether a note from the run adds anything to the result. A skipped statement does not: it is
// either the result's reason, or the obvious consequence of an earlier failure.
func isWorthNoting(note schemas.Note, run *schemas.Replay) bool {
	switch note.Kind {
	case schemas.NoteSkipped, schemas.NoteUnusedStandIns:
		return false
	case schemas.NoteLost:
		return run.Verdict == schemas.Different
	}
	return true
}

// noteUnfetched notes the models and downloads that a run did not get, unless its reason or hints already do.
func (s Stages) noteUnfetched(run *schemas.Replay, spec trial.Spec, seen *trial.Observation) {
	for _, text := range seen.Refusals {
		if refusal := trial.ExplainText(text); !strings.Contains(run.Reason, refusal.Reason) {
			run.Notes = append(run.Notes, refusal.Sentences())
		}
	}
	explained := run.Reason + "\n" + strings.Join(run.Hints, "\n")
	if flags := oracle.AllowDownloads(spec, s.Code); flags != "" && seen.Sandboxed && !strings.Contains(explained, flags) {
		run.Notes = append(run.Notes, "This run did not have the reporter's downloads. If you trust their hosts, pass "+flags+".")
	}
}

// UsedGPU reports whether a run's framework had found a GPU.
func UsedGPU(run *schemas.Replay) bool {
	return run.Fingerprint != nil && host.UsedGPU(*run.Fingerprint)
}

// qualifyPass starts the reason with any difference in hardware, because such a pass says little about the reporter's machine.
func (s Stages) qualifyPass(run *schemas.Replay, seen *trial.Observation) {
	if seen.IdleGPU != "" {
		run.Notes = append(run.Notes, seen.IdleGPU+" can see a GPU here, but the code did not use it.")
	}
	var differing []string
	for _, d := range run.Differences {
		if d.Kind == "hardware" {
			differing = append(differing, fmt.Sprintf("%s: %s here, %s for the reporter", d.Name, cmp.Or(d.Here, "unknown"), cmp.Or(d.Captured, "unknown")))
		}
	}
	if differing == nil && host.SawGPU(s.Code.Fingerprint) && !UsedGPU(run) {
		differing = []string{"the framework saw no GPU here"}
	}
	if differing != nil && run.StoppedEarly {
		run.Reason = fmt.Sprintf("The hardware differs from the reporter's (%s). %s", strings.Join(differing, "; "), run.Reason)
	} else if differing != nil {
		run.Reason = fmt.Sprintf("The hardware differs from the reporter's (%s). The code that failed for the reporter ran to completion.", strings.Join(differing, "; "))
	}
}

// noteUnrecorded notes the reporter's environment variables that the run did not have.
func (s Stages) noteUnrecorded(run *schemas.Replay, seen *trial.Observation) {
	missing := slices.DeleteFunc(slices.Clone(s.Code.UnrecordedVariables), func(name string) bool { return seen.Variables[name] != "" })
	if len(missing) > 0 {
		run.Notes = append(run.Notes, "The reporter had set "+strings.Join(missing, ", ")+", which the code mentions but the bundle does not record. Ask for each value, and pass it with --env.")
	}
}

// askForData tells a run that did not reproduce the failure which real inputs the bundle's check had needed.
func (s Stages) askForData(run *schemas.Replay) {
	if check := s.Code.Check; check != nil && len(check.Needs) > 0 {
		why := oracle.AskForData(check)
		run.Reason, run.Hints = why.Reason+" "+run.Reason, slices.Concat(why.Hints, run.Hints)
	}
}

// Mask replaces what is private in the parts of a result that quote the machine or the code.
func Mask(run *schemas.Replay, masker *redact.Masker) {
	for _, part := range []any{&run.Reason, &run.Hints, run.Failure, &run.Differences, run.Fingerprint, &run.Notes, &run.Needs, &run.Output, run.Measure} {
		redact.Strings(part, masker.Text)
	}
}
