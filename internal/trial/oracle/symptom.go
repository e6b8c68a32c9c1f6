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

// symptom is the oracle of a bug that raises nothing. One run cannot judge a value, a time or a peak of
// memory: it counts as reproduced if it gives a reading, and package measure compares those.
type symptom struct{ code *trial.Code }

var startsProcess = regexp.MustCompile(`\b(system|getoutput|subprocess|popen)\b|run_cell_magic\(.(bash|sh|script)`)

// raised returns what kept the code from doing its work. A command that fails is quick, and warns of nothing.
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

func (symptom) Awaits(*trial.Observation) bool { return false }

func (o symptom) Judge(seen *trial.Observation) Judgement {
	got := o.Failure(seen)
	j := Judgement{Verdict: schemas.Reproduced, Match: schemas.Exact, Failure: got, Reason: "The code runs, and gives a reading."}
	switch {
	case o.raised(seen) != nil:
		return Judgement{Verdict: schemas.Different, Failure: got, Reason: fmt.Sprintf("Cell %d raised nothing for the reporter, and fails here with %s", got.Cell, describe(got))}
	case got.Kind == schemas.Exception:
		return Judgement{Verdict: schemas.Different, Failure: got, Reason: fmt.Sprintf("The code runs, but %s fails with %s", o.code.Symptom.Subject, Headline(got))}
	case got.Kind == schemas.Expectation:
		j.Reason = got.Message + "."
	case got.Kind == schemas.Warning:
		j.Reason = "The same warning is shown: " + Headline(got)
		if _, j.Match = o.warning(seen); j.Match == schemas.Weak {
			j.Reason, j.Reworded = "Weak match: the warning is shown in other words: "+Headline(got), true
		}
	}
	return j
}

// unread says why a run that raised nothing says nothing about the symptom, or returns "".
func (o symptom) unread(seen *trial.Observation) string {
	_, match := o.warning(seen)
	switch {
	case o.raised(seen) != nil || match != noMatch:
		return ""
	case slices.ContainsFunc(seen.Processes[0].Notes, func(note schemas.Note) bool {
		return note.Kind == schemas.NoteUnsupported && note.Cell == len(o.code.Cells)
	}):
		return "The last cell has a magic that reprobox cannot run, so it did not do what it did for the reporter."
	case seen.Reading == nil:
		return "The code ran to its end without coming to the part that the reporter had marked. --verbose shows which way it took."
	case seen.LogCut:
		return "The code printed more errors than a run keeps, and the warning may have been among them."
	}
	return ""
}

// absence is the reason of a run that passes.
func (o symptom) absence(seen *trial.Observation) string {
	if o.code.Symptom.Kind == schemas.Expectation && seen.Reading != nil {
		return journal.Expectation(o.code.Symptom.Subject, seen.Reading).Message + "."
	}
	if len(seen.Warnings) > 0 {
		return "The captured warning is not shown. Another is: " + Headline(&seen.Warnings[0])
	}
	return "The code ran to its end without the warning."
}

var (
	quotedName = regexp.MustCompile("['\"`][\\w.]+['\"`]")
	longWord   = regexp.MustCompile(`\pL[\pL_]{3,}`)
)

// warning returns the run's that is most like the captured one.
func (o symptom) warning(seen *trial.Observation) (best schemas.Failure, match string) {
	captured := o.code.Failure.Message
	otherData := len(seen.StandIns) > 0 || isMasked(o.code)
	for _, each := range seen.Warnings {
		switch {
		case withoutNumbers(captured) == withoutNumbers(each.Message):
			return each, schemas.Exact
		case otherData && strings.Contains(captured+each.Message, "zq") && agreeValuesAside(captured, each.Message):
			return each, schemas.Exact
		case quotedName.FindString(captured) != "" && !strings.Contains(each.Message, strings.Trim(quotedName.FindString(captured), "'\"`")) && !otherData:
		case o.code.Symptom.IsSpecific() || sharesWords(captured, each.Message):
			best, match = each, schemas.Weak
		}
	}
	return best, match
}

// sharesWords reports whether one message has what the other is about, and most of its words.
// Deprecations differ in little but the names that they start with.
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
