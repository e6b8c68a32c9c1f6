package capture

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

// This file describes the failure of code that raised no exception.

// symptomHint is the advice that follows ErrNoFailure.
const symptomHint = "for a bug that raises no exception, pass --expect EXPR, --changed NAME, --warning TEXT, --slow or --memory"

// Symptom returns the symptom that the options describe, or nil.
func (o Options) Symptom() (*schemas.Symptom, error) {
	var named []schemas.Symptom
	for kind, subject := range map[string]string{schemas.Expectation: o.Expect, schemas.Value: o.Changed, schemas.Warning: o.Warning} {
		if subject = strings.TrimSpace(subject); subject != "" {
			named = append(named, schemas.Symptom{Kind: kind, Subject: subject})
		}
	}
	for kind, given := range map[string]bool{schemas.Time: o.Slow, schemas.Memory: o.Memory} {
		if given {
			named = append(named, schemas.Symptom{Kind: kind})
		}
	}
	switch {
	case len(named) > 1:
		return nil, errors.New("a bundle describes one bug, so only one of --expect, --changed, --warning, --slow and --memory can be used")
	case o.Tolerance < 0 || math.IsNaN(o.Tolerance) || math.IsInf(o.Tolerance, 0):
		return nil, errors.New("--tolerance must be a fraction above zero, such as 0.01")
	case o.Tolerance > 0 && (named == nil || !named[0].Compares()):
		return nil, errors.New("--tolerance requires --changed, --slow or --memory")
	case named == nil:
		return nil, nil
	}
	named[0].Tolerance = o.Tolerance
	return &named[0], nil
}

// lastUserCell returns the number of the last cell that does more than load or call reprobox, or 0.
func lastUserCell(session *journal.Session) int {
	for _, cell := range slices.Backward(session.Cells) {
		if !cell.IsReproboxOnly() {
			return cell.Number
		}
	}
	return 0
}

// symptomOr returns the requested symptom as a failure, unless the last cell has a failure of its own.
func (r *request) symptomOr(session *journal.Session, found journal.Innermost) (journal.Innermost, error) {
	cell := lastUserCell(session)
	if r.symptom == nil || found.Failure != nil && (found.Cell >= cell || session.Source.Kind != schemas.SourceKernel) {
		r.symptom = nil
		return found, nil
	}
	if cell == 0 {
		return found, fmt.Errorf("%w, since no cell has run", ErrNoFailure)
	}
	failure, err := r.describeSymptom(session, cell)
	if err != nil {
		return found, err
	}
	if session.Reading != nil {
		r.symptom.Block = session.Reading.Block
	}
	failure.Kind, failure.Cell = r.symptom.Kind, cell
	failure.Frames = append([]schemas.Frame{}, failure.Frames...)
	return journal.Innermost{Failure: &failure}, nil
}

func (r *request) describeSymptom(session *journal.Session, cell int) (schemas.Failure, error) {
	subject, reading := r.symptom.Subject, session.Reading
	if r.symptom.Kind == schemas.Warning {
		warnings, _ := session.Warnings(subject)
		if warnings == nil {
			return schemas.Failure{}, fmt.Errorf("%w: no warning that contains %q was printed to stderr", ErrNoFailure, subject)
		}
		return warnings[len(warnings)-1], nil
	}
	switch {
	case reading == nil:
		return schemas.Failure{}, errors.New("the process exited before the symptom could be measured, for example through os._exit")
	case strings.HasPrefix(reading.Error, "NameError") && session.Source.Kind == schemas.SourceCommand:
		return schemas.Failure{}, hint.Add(fmt.Errorf("%s: %s (the expression can use only the script's globals)", subject, reading.Error),
			"for a function's local variables, use `with reprobox.capture(...)` in that function")
	case reading.Error != "":
		return schemas.Failure{}, fmt.Errorf("%s: %s", subject, reading.Error)
	case reading.Holds:
		return schemas.Failure{}, fmt.Errorf("%w: %s", ErrNoFailure, journal.Expectation(subject, reading).Message)
	}
	switch r.symptom.Kind {
	case schemas.Expectation:
		return journal.Expectation(subject, reading), nil
	case schemas.Value:
		return schemas.Failure{Type: "Changed", Message: subject + " used to have another value"}, nil
	case schemas.Memory:
		return schemas.Failure{Type: "Memory", Message: "the code used to need less memory"}, nil
	}
	message := "the code used to be faster"
	if end := session.Cells[cell-1].End; end != nil && end.Seconds > 0 {
		message = fmt.Sprintf("the code took %.3g s, and used to be faster", end.Seconds)
	}
	return schemas.Failure{Type: "Slow", Message: message}, nil
}
