// Package oracle turns an observation into a verdict. It reads no file and starts no process.
//
// It first checks that the run was valid, in the same way for every kind of failure. Only a valid run
// reaches the oracle for the captured failure's kind.
package oracle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/privacy/quotes"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/point"
	"github.com/reprobox/reprobox/schemas"
)

// Judgement is a verdict, the reason for it, and advice.
type Judgement struct {
	Verdict schemas.Verdict
	Reason  string
	Hints   []string
	// Match is the strength of a reproduction. Reworded means that the message differs from the captured one.
	Match    string
	Reworded bool
	// Failure is the run's own, or nil.
	Failure *schemas.Failure
	// These fields are documented in schemas.Replay.
	GotPast, StoppedEarly, StillBroken, NotReached, Uncounted bool
	Point                                                     *schemas.Point
	Needs                                                     []string
	// Notes qualify a pass.
	Notes []string
}

func inconclusive(why *trial.Explanation, failure *schemas.Failure) Judgement {
	return Judgement{Verdict: schemas.Inconclusive, Reason: why.Reason, Hints: why.Hints, Failure: failure}
}

// showOutputHint is the advice where only the code's output can explain a run.
const showOutputHint = "pass --verbose to see the code's output"

// Oracle judges one kind of failure.
type Oracle interface {
	// Failure returns what in a run counts as its failure, or nil if the run has none.
	Failure(seen *trial.Observation) *schemas.Failure
	// IsExpectedLimit reports whether hitting the limit that ended a run is itself the captured failure, so that the run is still valid.
	IsExpectedLimit(seen *trial.Observation) bool
	// Judge returns the verdict for a valid run that failed.
	Judge(seen *trial.Observation) Judgement
}

// For returns the oracle of a trial's captured failure.
func For(spec trial.Spec, code *trial.Code) Oracle {
	if code.Symptom != nil {
		return symptom{code}
	}
	if code.Reported != nil {
		return reported{code}
	}
	switch code.Failure.Kind {
	case schemas.Death:
		return death{code: code, memoryLimited: spec.Limits.MaxMemory != 0}
	case schemas.Hang:
		return hang{code}
	}
	return exception{code}
}

// Judge returns the verdict for any run of a spec.
func Judge(spec trial.Spec, code *trial.Code, seen *trial.Observation) Judgement {
	if seen.Withheld != "" { // the code may have caught the error and taken a different path
		return inconclusive(trial.ExplainText(seen.Withheld), nil)
	}
	at := point.Locate(spec, code, seen.Counts)
	seen = withMissed(seen, at)
	if !hasPoint(code) {
		return judgeEnding(spec, code, seen)
	}
	wasRunning := unfinished(code, seen)
	j, decided := Judgement{}, false
	if wasRunning {
		j, decided = judgeUnfinished(spec, code, seen, at)
	}
	if decided {
		j.Uncounted = j.Uncounted || spec.Point == nil && j.StoppedEarly && !at.HasReturned()
		return j
	}
	switch j = judgeEnding(spec, code, seen); {
	case j.Verdict == schemas.Reproduced:
		j.Point = point.Of(seen.Counts, code.Failure.Kind)
	case j.Verdict == schemas.Passed:
		j.GotPast = true
		if missed := at.Missed(); missed.Kind != "" {
			j.Notes = []string{fmt.Sprintf("Cell %d: %s.", len(code.Cells), missed.Text)}
		}
	case j.Failure != nil && !wasRunning:
		j = placeOtherFailure(spec, code, seen, at, j)
	}
	j.StoppedEarly = wasRunning && seen.Limit == Stopped
	j.Uncounted = spec.Point == nil && (wasRunning && (j.StoppedEarly || at.IsWorking()) || j.Verdict != schemas.Reproduced && at.NeedsPoint())
	return j
}

// judgeEnding judges a run by how it ended.
func judgeEnding(spec trial.Spec, code *trial.Code, seen *trial.Observation) Judgement {
	oracle := For(spec, code)
	if why := cutShort(oracle, code, seen); why != nil {
		return inconclusive(why, nil)
	}
	failure := oracle.Failure(seen)
	if why := invalidRun(spec, code, seen, failure); why != nil {
		return inconclusive(why, failure)
	}
	passed := Judgement{Verdict: schemas.Passed, Reason: "The code that failed for the reporter ran to completion."}
	if quiet, is := oracle.(symptom); is {
		if why := quiet.unmeasured(seen); why != nil {
			return inconclusive(why, nil)
		}
		passed.Reason = quiet.passReason(seen)
	}
	if test := code.Failure.Test; test != "" && (failure == nil || failure.Test != test) {
		if why := doubtTest(test, seen, failure); why != nil {
			j := inconclusive(why, failure)
			j.NotReached = seen.Processes[0].Tests[test] == schemas.TestSkipped
			return j
		}
		failure, passed.Reason = nil, "The test "+test+" passes."
	}
	if failure != nil || oracle.IsExpectedLimit(seen) {
		j := oracle.Judge(seen)
		if failure != nil && j.Match != schemas.Exact {
			if why := missingResource(spec, code, seen, failure); why != nil {
				return inconclusive(why, failure)
			}
		}
		return j
	}
	if why := doubtPass(spec, code, seen); why != nil {
		j := inconclusive(why, nil)
		j.NotReached = doubtSkipped(spec, seen) != nil
		return j
	}
	return passed
}

// matcher says how well a failure matches the captured one, given that both are of the same kind and in the same statement.
type matcher func(captured, got *schemas.Failure) string

// compare judges a run by its failure.
func compare(code *trial.Code, seen *trial.Observation, got *schemas.Failure, match matcher) Judgement {
	captured, j := &code.Failure, Judgement{Verdict: schemas.Reproduced, Failure: got}
	if samePlace(captured, got, code.Source) {
		j.Match = matchInnermost(captured, got, code.Source, match)
	}
	j.Reworded = j.Match != noMatch && captured.Type == got.Type && !isStatus(got) && !sameMessage(captured.Message, got.Message)
	otherName := j.Match != noMatch && captured.Type == got.Type && !sameMissingName(captured, got)
	// A name that was masked came from the data, so it cannot be a name that is written in the code.
	if j.Match != noMatch && missingNameIsMasked(captured) && codeMentions(code, missingName(errorText(got))) {
		j.Match, j.Reworded = noMatch, false
	}

	// Synthetic data puts different values in a message. It can also make the same statement fail for a different reason.
	synthetic := usesSyntheticData(seen)
	if j.Reworded && (synthetic || isMasked(code)) {
		switch {
		case sameIgnoringValues(captured.Message, got.Message):
			j.Match, j.Reworded, otherName = schemas.Exact, false, otherName && captured.Type != "KeyError"
		case sameTemplate(captured, got) || sameAssertion(captured, got):
			j.Match, j.Reworded = schemas.Exact, false
		case synthetic && !isRewording(captured.Message, got.Message) && !missSameSymbol(captured, got):
			j.Match, j.Reworded = noMatch, false
		}
	}
	if otherName {
		j.Match, j.Reworded = noMatch, false
	}

	switch {
	case j.Match != noMatch && got.Ignored && !captured.Ignored:
		j.Verdict, j.Match, j.Reworded = schemas.Inconclusive, noMatch, false
		j.Reason = "The same process fails, but in this run the code continues and exits successfully. The process fails with " + Headline(got)
		j.Hints = []string{showOutputHint}
	case j.Match == schemas.Exact:
		j.Reason = "The same statement fails with " + Headline(got)
	case j.Match == schemas.Weak && isStatus(got):
		j.Reason = "Weak match: no exception was seen, but the exit status and the last error output match: " + describe(got)
	case j.Match == schemas.Weak:
		j.Reason = "Weak match: the same statement fails, but with a different message: " + Headline(got)
	case got.Kind == schemas.Hang:
		j.Verdict = schemas.Inconclusive
		j.Reason = fmt.Sprintf("Cell %d was still running at the time limit, but not where the captured run hung.", got.Cell)
		j.Hints = []string{moreTimeHint}
	case isAmbiguousStatus(captured, got, code.Source):
		j.Verdict = schemas.Inconclusive
		j.Reason = "The code ends with " + describe(got) + ", but nothing shows whether the cause is the same as in the captured run."
		j.Hints = []string{showOutputHint}
	default:
		j.Verdict, j.Reason = schemas.Different, difference(code, got, synthetic)
		if flags := secretFlags(seen.StandIns); flags != "" {
			j.Hints = []string{"pass " + flags + " to replace the placeholder that the run had for each secret"}
		}
	}
	return j
}

// isMasked reports whether the captured message has masked data. The note alone is not enough, because it may be about a log.
func isMasked(code *trial.Code) bool {
	return code.HasNote(schemas.NoteMaskedData) && (strings.Contains(code.Failure.Message, "zq") || quotes.IsMasked(code.Failure.Message))
}

// usesSyntheticData reports whether synthetic data may have contributed to a run's failure.
func usesSyntheticData(seen *trial.Observation) bool {
	isUnused := func(note schemas.Note) bool { return note.Kind == schemas.NoteUnusedStandIns }
	return len(seen.StandIns) > 0 && (!slices.ContainsFunc(seen.Processes[0].Notes, isUnused) || secretFlags(seen.StandIns) != "")
}

// SameStatement reports whether a run's failure comes from the captured statement.
func SameStatement(code *trial.Code, got *schemas.Failure) bool {
	return got.Cell == code.Failure.Cell && samePlace(&code.Failure, got, code.Source) && sameStatement(&code.Failure, got, code.Source)
}

// difference says how a failure differs from the captured one.
func difference(code *trial.Code, got *schemas.Failure, synthetic bool) string {
	switch captured := &code.Failure; {
	case got.Cell != captured.Cell:
		return fmt.Sprintf("Cell %d fails before the run reaches the captured failure in cell %d. It fails with %s", got.Cell, captured.Cell, describe(got))
	case isStatus(got):
		return "The code fails for a different reason, with " + describe(got)
	case !SameStatement(code, got):
		return "A different statement fails, with " + Headline(got)
	case got.Type == captured.Type && synthetic:
		return "On synthetic data the same statement fails with a different message, so the cause may differ too: " + Headline(got)
	case got.Type == captured.Type:
		return "The same statement fails for a different reason: " + Headline(root(got))
	default:
		return fmt.Sprintf("The same statement fails, not with %s but with %s", captured.Type, Headline(got))
	}
}
