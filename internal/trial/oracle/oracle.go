// Package oracle turns an observation into a verdict. It reads no file and starts no process.
//
// Whether the run was valid is asked first, and in the same way for every kind of failure. Only a
// valid run reaches the oracle of the captured failure's kind.
package oracle

import (
	"fmt"
	"strings"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// Judgement is a verdict and its grounds.
type Judgement struct {
	Verdict schemas.Verdict
	Reason  string
	// Match is the strength of a reproduction. Reworded means that its message is another.
	Match    string
	Reworded bool
	// Failure is the run's own, or nil.
	Failure *schemas.Failure
}

// Oracle knows one kind of failure.
type Oracle interface {
	// Failure returns what in a run counts as its failure, or nil if the run has none.
	Failure(seen *trial.Observation) *schemas.Failure
	// Awaits reports whether the limit that ended a run is the very failure, and so leaves the run valid.
	Awaits(seen *trial.Observation) bool
	// Judge gives a valid run its verdict.
	Judge(seen *trial.Observation) Judgement
}

// For returns the oracle of a trial's captured failure.
func For(spec trial.Spec, code *trial.Code) Oracle {
	switch code.Failure.Kind {
	case schemas.Death:
		return death{code: code, memoryLimited: spec.Limits.MaxMemory != 0}
	case schemas.Hang:
		return hang{code}
	}
	return exception{code}
}

// Judge gives any run of a spec its verdict.
func Judge(spec trial.Spec, code *trial.Code, seen *trial.Observation) Judgement {
	oracle := For(spec, code)
	if reason := cutShort(oracle, code, seen); reason != "" {
		return Judgement{Verdict: schemas.Inconclusive, Reason: reason}
	}
	failure := oracle.Failure(seen)
	if reason := unfair(spec, code, seen, failure); reason != "" {
		return Judgement{Verdict: schemas.Inconclusive, Reason: reason, Failure: failure}
	}
	return oracle.Judge(seen)
}

// matcher says how well a failure agrees with the captured one, given that both are of one kind and in one statement.
type matcher func(captured, got *schemas.Failure) string

// compare judges a run by its failure, which is nil if it passed.
func compare(code *trial.Code, seen *trial.Observation, got *schemas.Failure, match matcher) Judgement {
	if got == nil {
		return Judgement{Verdict: schemas.Passed, Reason: "The code that failed ran to its end."}
	}
	captured, j := &code.Failure, Judgement{Verdict: schemas.Reproduced, Failure: got}
	if captured.Cell == got.Cell && captured.Kind == got.Kind && sameStatement(captured, got, code.Source) {
		j.Match = match(captured, got)
	}
	j.Reworded = j.Match != noMatch && captured.Type == got.Type && !sameMessage(captured.Message, got.Message)

	// Made-up data puts other values in a message. It can also fail on the same statement for another reason.
	synthetic := len(seen.StandIns) > 0
	if j.Reworded && (synthetic || code.HasNote(schemas.NoteMaskedData)) {
		if agreeValuesAside(captured.Message, got.Message) {
			j.Match, j.Reworded = schemas.Exact, false
		} else if synthetic {
			j.Match, j.Reworded = noMatch, false
		}
	}

	switch {
	case j.Match == schemas.Exact:
		j.Reason = "The same statement fails with " + Headline(got)
	case j.Match == schemas.Weak:
		j.Reason = "Weak match: the same statement fails, but in other words, with " + Headline(got)
	case got.Kind == schemas.Hang:
		j.Verdict = schemas.Inconclusive
		j.Reason = fmt.Sprintf("Cell %d was still running at the time limit, elsewhere than the captured hang. --timeout allows more.", got.Cell)
	default:
		j.Verdict, j.Reason = schemas.Different, difference(code, got)
	}
	return j
}

// difference says how a failure differs from the captured one.
func difference(code *trial.Code, got *schemas.Failure) string {
	var reason string
	switch captured := &code.Failure; {
	case got.Cell != captured.Cell:
		reason = fmt.Sprintf("Cell %d fails, before the captured failure in cell %d, with %s", got.Cell, captured.Cell, Headline(got))
	case !sameStatement(captured, got, code.Source):
		reason = "Another statement fails, with " + Headline(got)
	case got.Type == captured.Type:
		reason = "On stand-in data the same statement fails in other words, and so perhaps for another reason: " + Headline(got)
	default:
		reason = fmt.Sprintf("The same statement fails, not with %s but with %s", captured.Type, Headline(got))
	}
	for _, file := range code.LeftOut {
		if strings.Contains(got.Message, file) {
			return fmt.Sprintf("%s. The bundle lacks %s: ask the reporter to capture again with --include.", reason, file)
		}
	}
	return reason
}
