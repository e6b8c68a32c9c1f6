// Package runner takes a spec through the stages of a trial: build, run, judge. The packages below
// it supply those stages for each kind of place: this machine, another one, and a simulated one.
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
	// Digest is that of the bundle which Code is, or was made from.
	Digest  string
	Code    *trial.Code
	Builder builder.Builder
	// Execute runs the code once, in an installation.
	Execute func(ctx context.Context, in *builder.Installation) (*trial.Observation, error)
	// Isolation is what Execute closes to the code.
	Isolation schemas.Isolation
	// NoLoopback means that Execute leaves processes no way to connect to each other.
	NoLoopback bool
	// PrivateInputs are those that the machine adds to a spec's own.
	PrivateInputs []string
}

// Run runs a spec, and runs it again for as long as its failure is the environment's and can be repaired.
func (s Stages) Run(ctx context.Context, spec trial.Spec) (*schemas.Replay, error) {
	if s.Code.HasNote(schemas.NoteNoSource) {
		return s.undecided(spec, "The bundle does not hold the code that failed. Ask the reporter to pass source= to reprobox.capture()."), nil
	}
	if slices.ContainsFunc(s.Code.Failure.Frames, func(frame schemas.Frame) bool { return frameworks.InHostedModule(frame.File) }) {
		return s.undecided(spec, "The failure is inside a module of Colab's or Kaggle's own, which works only there. Report it to that platform."), nil
	}
	if s.NoLoopback && s.Code.Failure.Rank != nil {
		return s.undecided(spec, "The bundle is of a distributed job, whose processes connect to each other. "+oracle.NoLoopback), nil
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
	// A search has its answer. But the reporter's run may have ended before it loaded a package that is needed later.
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
	case repair.Fault != "" && !run.GotPast:
		return Overrule(run, repair.Fault), nil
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
func Undecided(digest string, spec trial.Spec, reason string) *schemas.Replay {
	nothing := sandbox.Policy{Mechanism: sandbox.Mechanism{Name: sandbox.None}}
	run := &schemas.Replay{
		Verdict: schemas.Inconclusive, Reason: reason, Digest: digest, Differences: []schemas.Difference{}, Isolation: nothing.Isolation(),
		Machine: spec.On, Device: spec.Device, With: spec.Environment.Asked(), PrivateInputs: spec.PrivateInputs(),
	}
	if run.Machine == "" {
		run.Machine = target.Local
	}
	return run
}

// Overrule makes a run inconclusive, whatever it was judged to be, and returns it.
func Overrule(run *schemas.Replay, reason string) *schemas.Replay {
	run.Verdict, run.Reason, run.Match, run.Reworded = schemas.Inconclusive, reason, "", false
	run.GotPast, run.StillBroken, run.Point = false, false, nil
	return run
}

func (s Stages) undecided(spec trial.Spec, reason string) *schemas.Replay {
	run := Undecided(s.Digest, spec, reason)
	run.Isolation, run.PrivateInputs = s.Isolation, schemas.JoinInputs(run.PrivateInputs, s.PrivateInputs...)
	return run
}

// unbuilt is the result where there is no environment. previous is the run that led to this spec, or nil.
func (s Stages) unbuilt(spec trial.Spec, why *trial.UnbuildableError, previous *schemas.Replay) *schemas.Replay {
	if previous != nil {
		return Overrule(previous, previous.Reason+" Setting up another environment failed: "+why.Reason)
	}
	run := s.undecided(spec, "The environment could not be set up: "+why.Reason)
	run.NoPython, run.Notes = why.NoPython, why.Notes
	return run
}

// judge makes a result of an observation.
func (s Stages) judge(in *builder.Installation, seen *trial.Observation) *schemas.Replay {
	j := oracle.Judge(in.Spec, s.Code, seen)
	run := s.undecided(in.Spec, j.Reason)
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
			if isNews(note, run) {
				run.Notes = append(run.Notes, fmt.Sprintf("Cell %d: %s.", note.Cell, note.Text))
			}
		}
	}
	if seen.Fingerprint == nil {
		return run
	}
	run.Fingerprint, run.Differences = seen.Fingerprint, append(differences(in.Spec, s.Code, run.Packages, seen), in.Differences...)
	if run.IsGood() && in.Doubt != "" {
		Overrule(run, in.Doubt)
	}
	if run.Device == "" {
		run.Device = trial.CPU
		if UsedGPU(run) {
			run.Device = trial.GPU
		}
	}
	if run.Verdict == schemas.Passed && s.Code.Reported == nil { // a text has no fingerprint to compare with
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

// isNews reports whether a note of the runner's adds to a result. A run that fails has of course
// not gone on, and one that skipped the statement has that for its reason.
func isNews(note schemas.Note, run *schemas.Replay) bool {
	switch note.Kind {
	case schemas.NoteSkipped, schemas.NoteUnusedStandIns:
		return false
	case schemas.NoteLost:
		return run.Verdict == schemas.Different
	}
	return true
}

// noteUnfetched names what a run had to do without, unless its reason does.
func (s Stages) noteUnfetched(run *schemas.Replay, spec trial.Spec, seen *trial.Observation) {
	notes := slices.Clone(seen.Refusals)
	if flags := oracle.AllowDownloads(spec, s.Code); flags != "" && seen.Isolated && !strings.Contains(run.Reason, flags) {
		notes = append(notes, "This run did without the reporter's downloads. If you trust their hosts, fetch them with "+flags+".")
	}
	run.Notes = append(run.Notes, slices.DeleteFunc(notes, func(note string) bool { return strings.Contains(run.Reason, note) })...)
}

// UsedGPU reports whether a run's framework had found a GPU.
func UsedGPU(run *schemas.Replay) bool {
	return run.Fingerprint != nil && host.UsedGPU(*run.Fingerprint)
}

// qualifyPass puts unlike hardware first, since such a pass says little about the reporter's machine.
func (s Stages) qualifyPass(run *schemas.Replay, seen *trial.Observation) {
	if seen.IdleGPU != "" {
		run.Notes = append(run.Notes, seen.IdleGPU+" can see a GPU here, but the code did not use it.")
	}
	var unlike []string
	for _, d := range run.Differences {
		if d.Kind == "hardware" {
			unlike = append(unlike, fmt.Sprintf("%s: %s here, %s there", d.Name, cmp.Or(d.Here, "unknown"), cmp.Or(d.Captured, "unknown")))
		}
	}
	if unlike == nil && host.SawGPU(s.Code.Fingerprint) && !UsedGPU(run) {
		unlike = []string{"the framework saw no GPU here"}
	}
	if unlike != nil && run.StoppedEarly {
		run.Reason = fmt.Sprintf("The hardware is unlike the reporter's (%s). %s", strings.Join(unlike, "; "), run.Reason)
	} else if unlike != nil {
		run.Reason = fmt.Sprintf("On hardware unlike the reporter's (%s), the code that failed ran to its end.", strings.Join(unlike, "; "))
	}
}

// noteUnrecorded names the reporter's variables that the run lacked.
func (s Stages) noteUnrecorded(run *schemas.Replay, seen *trial.Observation) {
	lacking := slices.DeleteFunc(slices.Clone(s.Code.UnrecordedVariables), func(name string) bool { return seen.Variables[name] != "" })
	if len(lacking) > 0 {
		run.Notes = append(run.Notes, "The reporter had set "+strings.Join(lacking, ", ")+", which the code names and the bundle does not hold. Ask for each value, and give it with --env.")
	}
}

// askForData adds to a run that missed the failure what the reporter's own check had found.
func (s Stages) askForData(run *schemas.Replay) {
	if check := s.Code.Check; check != nil && len(check.Needs) > 0 {
		run.Reason = oracle.AskForData(check) + " " + run.Reason
	}
}

// Mask replaces what is private in the parts of a result that quote the machine or the code.
func Mask(run *schemas.Replay, masker *redact.Masker) {
	for _, part := range []any{&run.Reason, run.Failure, &run.Differences, run.Fingerprint, &run.Notes, &run.Needs, &run.Output, run.Measure} {
		redact.Strings(part, masker.Text)
	}
}
