package render

import (
	"fmt"
	"strings"

	"github.com/reprobox/reprobox/internal/present/export"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// judge decides whether the run of an export reproduced the bundle's failure. name is the kind of export, and text is its source.
func judge(d *schemas.Description, name, text string, run *schemas.Replay) *schemas.Check {
	switch {
	case showsFailure(d, text, run):
		return &schemas.Check{Verdict: schemas.Reproduced, Reason: fmt.Sprintf("The %s was run and reproduces the failure.", name)}
	case run.Failure != nil && run.Verdict != schemas.Inconclusive:
		other := run.Failure.Type
		if run.PrivateInputs == nil {
			other = redact.Here().Text(oracle.Headline(run.Failure))
		}
		return &schemas.Check{Verdict: schemas.Different, Reason: fmt.Sprintf("This %s does NOT reproduce the failure, although `reprobox replay` does. It fails with %s", name, other)}
	case run.Verdict == schemas.Passed:
		return &schemas.Check{Verdict: schemas.Passed, Reason: fmt.Sprintf("This %s does NOT reproduce the failure, although `reprobox replay` does. It finishes without an error.", name)}
	}
	return &schemas.Check{Verdict: schemas.Inconclusive, Reason: fmt.Sprintf("Could not confirm that this %s reproduces the failure. %s", name, publicReason(run))}
}

func showsFailure(d *schemas.Description, text string, run *schemas.Replay) bool {
	captured, got := &d.Failure, run.Failure
	if got == nil {
		printsIt := (captured.Logged || captured.Ignored) && strings.Contains(run.Output, captured.Type)
		return printsIt || d.Symptom.Compares() && run.Verdict == schemas.Passed && strings.Contains(run.Output, "measure: ")
	}
	// A test that runs the script in a subprocess quotes the script's error in its own.
	errorText := got.Type + ": " + got.Message
	isWrapped := export.UsesSubprocess(text) && got.Outermost().Type == "AssertionError"
	switch captured.Kind {
	case schemas.Expectation:
		assertion := len(got.Frames) > 0 && strings.HasPrefix("assert "+strings.TrimSpace(d.Symptom.Subject), strings.TrimSuffix(got.Frames[len(got.Frames)-1].Code, "("))
		return got.Type == "AssertionError" && (assertion || strings.Contains(errorText, d.Symptom.Subject))
	case schemas.Warning:
		return got.Type == captured.Type || strings.Contains(errorText, "the code warns: ") || isWrapped && strings.Contains(errorText, captured.Type+": ")
	case schemas.Death:
		if export.UsesSubprocess(text) { // the test has captured the stderr line with the fatal error, so only the type can be compared
			return got.Type == captured.Type
		}
	case schemas.Hang:
		return strings.Contains(run.Output+errorText, "Timeout (")
	}
	return oracle.SameAnywhere(captured, got) || isWrapped && strings.Contains(got.Message, oracle.Headline(captured))
}
