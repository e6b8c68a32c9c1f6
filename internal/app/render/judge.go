package render

import (
	"fmt"
	"strings"

	"github.com/reprobox/reprobox/internal/present/export"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// judge says whether the run of an export has shown a bundle's failure. name is the kind of export, and text its own.
func judge(d *schemas.Description, name, text string, run *schemas.Replay) *schemas.Check {
	switch {
	case shows(d, text, run):
		return &schemas.Check{Verdict: schemas.Reproduced, Reason: fmt.Sprintf("The %s was run, and shows the failure.", name)}
	case run.Failure != nil && run.Verdict != schemas.Inconclusive:
		other := run.Failure.Type
		if run.PrivateInputs == nil {
			other = redact.Here().Text(oracle.Headline(run.Failure))
		}
		return &schemas.Check{Verdict: schemas.Different, Reason: fmt.Sprintf("This %s does NOT show the failure, though `reprobox replay` does. It fails with %s", name, other)}
	case run.Verdict == schemas.Passed:
		return &schemas.Check{Verdict: schemas.Passed, Reason: fmt.Sprintf("This %s does NOT show the failure, though `reprobox replay` does. It ran to its end.", name)}
	}
	return &schemas.Check{Verdict: schemas.Inconclusive, Reason: fmt.Sprintf("This %s was not seen to show the failure. %s", name, reasonOf(run))}
}

func shows(d *schemas.Description, text string, run *schemas.Replay) bool {
	captured, got := &d.Failure, run.Failure
	if got == nil {
		printsIt := (captured.Logged || captured.Ignored) && strings.Contains(run.Output, captured.Type)
		return printsIt || d.Symptom.Compares() && run.Verdict == schemas.Passed && strings.Contains(run.Output, "measure: ")
	}
	// A test that runs the script in another process quotes how that ended.
	said := got.Type + ": " + got.Message
	isWrapped := export.RunsScriptApart(text) && got.Outermost().Type == "AssertionError"
	switch captured.Kind {
	case schemas.Expectation:
		assertion := len(got.Frames) > 0 && strings.HasPrefix("assert "+strings.TrimSpace(d.Symptom.Subject), strings.TrimSuffix(got.Frames[len(got.Frames)-1].Code, "("))
		return got.Type == "AssertionError" && (assertion || strings.Contains(said, d.Symptom.Subject))
	case schemas.Warning:
		return got.Type == captured.Type || strings.Contains(said, "the code warns: ") || isWrapped && strings.Contains(said, captured.Type+": ")
	case schemas.Death:
		if export.RunsScriptApart(text) { // the test has taken the fatal line
			return got.Type == captured.Type
		}
	case schemas.Hang:
		return strings.Contains(run.Output+said, "Timeout (")
	}
	return oracle.SameAnywhere(captured, got) || isWrapped && strings.Contains(got.Message, oracle.Headline(captured))
}
