package oracle

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// symptom is the oracle of a bug that raises no exception. A single run cannot judge a value, a time or peak memory. It counts as
// reproduced if it produces a measurement, and package measure then compares the measurements.
type symptom struct{ code *trial.Code }

var startsProcess = regexp.MustCompile(`\b(system|getoutput|subprocess|popen)\b|run_cell_magic\(.(bash|sh|script)`)

// raised returns the failure that kept the code from doing its work. A failed child process counts,
// since it would look fast and print no warning.
func (o symptom) raised(seen *trial.Observation) *schemas.Failure {
	if failure := exception(o).Failure(seen); failure != nil {
		return failure
	}
	if startsProcess.MatchString(o.code.Cells[len(o.code.Cells)-1].Code) {
		return seen.Processes[0].Ignored
	}
	return nil
}

func (o symptom) Failure(seen *trial.Observation) *schemas.Failure {
	if failure := o.raised(seen); failure != nil {
		return failure
	}
	var failure schemas.Failure
	switch kind, reading := o.code.Symptom.Kind, seen.Reading; {
	case !seen.Processes[0].Done:
		return nil
	case kind == schemas.Warning:
		warning, match := o.warning(seen)
		if match == noMatch {
			return nil
		}
		failure = warning
	case reading == nil || reading.Holds:
		return nil
	case reading.Error != "":
		name, message, _ := strings.Cut(reading.Error, ": ")
		failure = schemas.Failure{Kind: schemas.Exception, Type: name, Message: message, Frames: []schemas.Frame{}}
	case kind == schemas.Expectation:
		failure = journal.Expectation(o.code.Symptom.Subject, reading)
	default:
		failure = o.code.Failure
	}
	failure.Cell = len(o.code.Cells)
	return &failure
}

func (symptom) IsExpectedLimit(*trial.Observation) bool { return false }

func (o symptom) Judge(seen *trial.Observation) Judgement {
	got := o.Failure(seen)
	j := Judgement{Verdict: schemas.Reproduced, Match: schemas.Exact, Failure: got, Reason: "The code runs, and produces a measurement."}
	switch {
	case o.raised(seen) != nil:
		return Judgement{Verdict: schemas.Different, Failure: got, Reason: fmt.Sprintf("Cell %d raised no exception for the reporter, but fails here with %s", got.Cell, describe(got))}
	case got.Kind == schemas.Exception:
		return Judgement{Verdict: schemas.Different, Failure: got, Reason: fmt.Sprintf("The code runs, but %s fails with %s", o.code.Symptom.Subject, Headline(got))}
	case got.Kind == schemas.Expectation:
		j.Reason = got.Message + "."
	case got.Kind == schemas.Warning:
		j.Reason = "The same warning is shown: " + Headline(got)
		if _, j.Match = o.warning(seen); j.Match == schemas.Weak {
			j.Reason, j.Reworded = "Weak match: the warning is shown with different wording: "+Headline(got), true
		}
	}
	return j
}

// unmeasured says why a run that raised no exception says nothing about the symptom, or returns nil.
func (o symptom) unmeasured(seen *trial.Observation) *trial.Explanation {
	_, match := o.warning(seen)
	switch {
	case o.raised(seen) != nil || match != noMatch:
		return nil
	case slices.ContainsFunc(seen.Processes[0].Notes, func(note schemas.Note) bool {
		return note.Kind == schemas.NoteUnsupported && note.Cell == len(o.code.Cells)
	}):
		return trial.Explain("The last cell has a magic that reprobox cannot run, so the cell did not do the same work as for the reporter.")
	case seen.Reading == nil:
		return trial.Explain("The code ran to completion without reaching the part that the reporter had marked.").WithHint(showOutputHint)
	case seen.LogTruncated:
		return trial.Explain("The code printed more error output than reprobox keeps, and the warning may have been in the discarded part.")
	}
	return nil
}

// passReason returns the reason for a run that passes.
func (o symptom) passReason(seen *trial.Observation) string {
	if o.code.Symptom.Kind == schemas.Expectation && seen.Reading != nil {
		return journal.Expectation(o.code.Symptom.Subject, seen.Reading).Message + "."
	}
	if len(seen.Warnings) > 0 {
		return "The captured warning is not shown, but a different one is: " + Headline(&seen.Warnings[0])
	}
	return "The code ran to completion without the warning."
}

var (
	quotedName = regexp.MustCompile("['\"`][\\w.]+['\"`]")
	longWord   = regexp.MustCompile(`\pL[\pL_]{3,}`)
)

// warning returns the run's warning that best matches the captured one.
func (o symptom) warning(seen *trial.Observation) (best schemas.Failure, match string) {
	captured := o.code.Failure.Message
	otherData := len(seen.StandIns) > 0 || isMasked(o.code)
	for _, each := range seen.Warnings {
		switch {
		case withoutNumbers(captured) == withoutNumbers(each.Message):
			return each, schemas.Exact
		case otherData && strings.Contains(captured+each.Message, "zq") && sameIgnoringValues(captured, each.Message):
			return each, schemas.Exact
		case quotedName.FindString(captured) != "" && !strings.Contains(each.Message, strings.Trim(quotedName.FindString(captured), "'\"`")) && !otherData:
		case o.code.Symptom.IsSpecific() || sharesWords(captured, each.Message):
			best, match = each, schemas.Weak
		}
	}
	return best, match
}

// sharesWords reports whether the longer message has the opening words of the shorter one, and most of its other
// words. Deprecation warnings often differ only in the names at their start.
func sharesWords(a, b string) bool {
	const (
		most    = 0.7
		opening = 4
	)
	short, long := longWord.FindAllString(strings.ToLower(a), 100), longWord.FindAllString(strings.ToLower(b), 100)
	if len(short) > len(long) {
		short, long = long, short
	}
	shared := 0
	for i, word := range short {
		if slices.Contains(long, word) {
			shared++
		} else if i < opening {
			return false
		}
	}
	return shared > 0 && float64(shared) >= most*float64(len(short))
}
