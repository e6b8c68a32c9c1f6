package oracle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/point"
	"github.com/reprobox/reprobox/schemas"
)

// This file judges a run by whether it got past the failure point, whatever happened later.

// Stopped is the Limit of a run that was ended because ShouldStop said so.
const Stopped = "stopped"

// hasPoint reports whether the failure has a known place in the code, which a run can get past.
func hasPoint(code *trial.Code) bool { return code.Symptom == nil && code.Reported == nil }

// ShouldStop reports whether a running trial has already shown everything that its spec asks for.
func ShouldStop(spec trial.Spec, code *trial.Code, counts journal.Counts) bool {
	if !hasPoint(code) {
		return false
	}
	at := point.Locate(spec, code, counts)
	return spec.Margin > 0 && at.SafelyPast(spec.Margin) != "" || spec.Tentative && code.Failure.Kind != schemas.Hang && at.RunsLong()
}

// unfinished reports whether a run was ended from outside in its last cell, with no failure of its own.
func unfinished(code *trial.Code, seen *trial.Observation) bool {
	if len(seen.Processes) == 0 || seen.Processes[0].Done || seen.Processes[0].Cell != len(code.Cells) || seen.Processes[0].Exception != nil {
		return false
	}
	death := seen.Processes[0].Death
	return seen.Limit != "" || death != nil && death.Kind == schemas.Hang
}

// judgeUnfinished judges an unfinished run by how far it got, and reports whether that decides the verdict.
func judgeUnfinished(spec trial.Spec, code *trial.Code, seen *trial.Observation, at point.Position) (Judgement, bool) {
	process := seen.Processes[0]
	if failed := process.Ignored; failed != nil && code.Failure.Test != "" && failed.Test == code.Failure.Test {
		// Only other tests were still running.
		own, ended := *failed, *seen
		own.Ignored = false
		process.Done, process.Exception, process.Death = true, &own, nil
		ended.Limit, ended.Processes = "", []trial.Process{process}
		return Judge(spec, code, &ended), true
	} else if failed != nil && failed.Type == code.Failure.Type && code.Failure.Test == "" {
		return Judgement{}, false
	}
	var evidence string
	// A program that logged its failure, such as a server, is idle most of the time.
	switch {
	case seen.Limit == Stopped:
		evidence = at.SafelyPast(spec.Margin)
	case (at.IsWorking() || code.Failure.Logged) && (seen.Limit == "" || seen.Limit == "time" || seen.Limit == "output"):
		evidence = at.PastAtLimit(spec.Margin)
	}
	j := Judgement{Verdict: schemas.Inconclusive}
	switch {
	case evidence != "":
		j = Judgement{Verdict: schemas.Passed, GotPast: true, StoppedEarly: true, Reason: "The code got past the failure, and was stopped: " + evidence + "."}
	case at.HasReturned() && seen.Limit == "time":
		j.GotPast = true
		j.Reason = fmt.Sprintf("The code got past the failure, but showed no progress at the time limit of %s.", seen.Allowed.Time)
		j.Hints = []string{moreTimeHint}
	case at.HasReturned():
		j = inconclusive(atLimit(seen, process.Cell), nil)
		j.GotPast, j.Reason = true, "The code got past the failure, but did not finish. "+j.Reason
	case code.Failure.Kind == schemas.Hang && at.AvoidedHang():
		j.Reason = fmt.Sprintf("Cell %d was still making progress at the time limit, but was not clearly past the captured hang.", process.Cell)
		j.Hints = []string{moreTimeHint}
		return j, true
	default:
		return j, false
	}
	if why := doubtPast(spec, code, seen); why != nil {
		return inconclusive(why, nil), true
	}
	return j, true
}

// doubtPast says why getting past the failure is not evidence, or returns nil.
func doubtPast(spec trial.Spec, code *trial.Code, seen *trial.Observation) *trial.Explanation {
	if why := invalidRun(spec, code, seen, nil); why != nil {
		return why
	}
	return doubtPass(spec, code, seen)
}

// placeOtherFailure takes a run that failed differently, and adds to its judgement whether that was at the failure point or after it.
func placeOtherFailure(spec trial.Spec, code *trial.Code, seen *trial.Observation, at point.Position, j Judgement) Judgement {
	got := j.Failure
	if got.Test != code.Failure.Test && code.Failure.Test != "" || got.Ignored && !code.Failure.Ignored || For(spec, code).Judge(seen).Verdict == schemas.Reproduced {
		return j
	}
	missing := missingFile(code, got)
	samePoint := sameCall(code, got) && at.SameExecution(got.Process != "" && got.Rank == nil)
	switch {
	case !samePoint && at.GotPast() && doubtPast(spec, code, seen) == nil:
		later := Judgement{Verdict: schemas.Different, GotPast: true, Failure: got, Reason: "The code gets past the failure, and fails later with " + describe(got)}
		if j.Verdict == schemas.Inconclusive {
			later.Reason, later.Hints = "The code gets past the failure, and fails later. "+j.Reason, j.Hints
		}
		j = later
	case j.Verdict == schemas.Different:
		j.StillBroken = samePoint && missing == ""
	}
	if missing != "" && j.Verdict == schemas.Different {
		j.Needs = []string{"--include", missing}
		j.Reason = fmt.Sprintf("%s. The bundle does not contain %s.", strings.TrimSuffix(j.Reason, "."), missing)
		j.Hints = append(j.Hints, "ask the reporter to capture again, and to add that file with --include")
	}
	return j
}

// sameCall is SameStatement, except that a command with none of the user's code is a single statement.
// The raising function must then match too.
func sameCall(code *trial.Code, got *schemas.Failure) bool {
	frames, _ := point.Frames(code)
	if slices.ContainsFunc(frames, trial.IsUsers) {
		return SameStatement(code, got)
	}
	return SameStatement(code, got) && sameRaiser(&code.Failure, got)
}

// withMissed adds a note to an observation if its run did not reach the failure point.
func withMissed(seen *trial.Observation, at point.Position) *trial.Observation {
	note := at.Missed()
	if note.Kind == "" || len(seen.Processes) == 0 {
		return seen
	}
	noted := *seen
	noted.Processes = slices.Clone(seen.Processes)
	noted.Processes[0].Notes = append(slices.Clone(noted.Processes[0].Notes), note)
	return &noted
}

// SameError reports whether two failures at the same point are the same error, whatever their wording.
func SameError(a, b *schemas.Failure) bool {
	if a.Kind != b.Kind || a.Type != b.Type || !sameMissingName(a, b) {
		return false
	}
	return sameMessage(a.Message, b.Message) || sameRaiser(a, b) || isRewording(a.Message, b.Message)
}
