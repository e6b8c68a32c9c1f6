package oracle

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file has the conditions under which a run that did not fail counts as passed.

// doubtPass says why a run that did not fail is not evidence. It returns nil if it is evidence.
func doubtPass(spec trial.Spec, code *trial.Code, seen *trial.Observation) *trial.Explanation {
	if why := doubtSkipped(spec, seen); why != nil {
		return why
	}
	was, is := code.Fingerprint.Python.Encoding, seen.Fingerprint.Python.Encoding
	if strings.HasPrefix(root(&code.Failure).Type, "Unicode") && was != "" && is != was && len(spec.Variables.Set)+len(spec.Variables.Unset) == 0 {
		return trial.Explain("The failure is an encoding error, and the default encoding is %s here but was %s for the reporter.", is, was).
			WithHint("replay on a machine that has the reporter's locale installed")
	}
	if spec.Controlled {
		return nil
	}
	if code.MayNeedGPU() && !host.UsedGPU(*seen.Fingerprint) && spec.Device != trial.CPU {
		had := "the reporter's code had a GPU"
		if !host.UsedGPU(code.Fingerprint) {
			had = "the reporter's process may have crashed while initializing its GPU"
		}
		return trial.Explain("%s, but %s, and this run had no GPU.", ending(seen), had).
			WithHint("replay on a machine with a GPU (--on), or pass --device cpu if the bug does not involve the GPU")
	}
	return cmp.Or(doubtBundle(code.Check, ending(seen)), doubtLogged(code))
}

// ending says how a run without the captured failure ended.
func ending(seen *trial.Observation) string {
	if process := seen.Processes[0]; !process.Done || process.Outcome != schemas.CellOK {
		return "The failure did not occur"
	}
	return "The code ran to completion"
}

func doubtSkipped(spec trial.Spec, seen *trial.Observation) *trial.Explanation {
	// A different release may legitimately never call one of the user's callbacks.
	env := spec.Environment
	otherRelease := len(env.With)+len(env.Pins) > 0 || !env.AsOf.IsZero() || spec.Controlled && env.Image != "" || env.Python != "" && !env.AsInstalled
	notes := seen.Processes[0].Notes
	at := slices.IndexFunc(notes, func(note schemas.Note) bool {
		return note.Kind == schemas.NoteSkipped || note.Kind == schemas.NoteNotCalled && !otherRelease
	})
	if at < 0 {
		return nil
	}
	return trial.Explain("%s, but %s.", ending(seen), notes[at].Text).WithHint(showOutputHint)
}

// doubtBundle explains a bundle that did not reproduce its failure even on the reporter's machine, or returns nil.
func doubtBundle(check *schemas.Check, ending string) *trial.Explanation {
	switch {
	case check == nil || check.Verdict != schemas.Passed && check.Verdict != schemas.Different:
		return nil
	case len(check.Needs) > 0:
		return AskForData(check)
	}
	return trial.Explain("%s, but the bundle's check did not reproduce the failure on the reporter's machine either. "+
		"The failure needs something that is not in the bundle.", ending).
		WithHint("ask the reporter to restart, run the code from the beginning, and capture again")
}

// AskForData names the real inputs without which a bundle's check did not reproduce the failure.
func AskForData(check *schemas.Check) *trial.Explanation {
	return trial.Explain("Without the real %s, the failure did not occur on the reporter's machine either.", strings.Join(check.Needs, " and ")).
		WithHint("ask the reporter to capture again with %s", strings.Join(check.Real, " "))
}

// doubtTest says why a run in which the captured test did not fail says nothing about it. It returns nil if the test passed.
func doubtTest(test string, seen *trial.Observation, got *schemas.Failure) *trial.Explanation {
	switch outcome := seen.Processes[0].Tests[test]; {
	case outcome == schemas.TestPassed:
		return nil
	case outcome == schemas.TestSkipped:
		return trial.Explain("The test %s was skipped here.", test).WithHint(showOutputHint)
	case got != nil && journal.Precedes(got.Test, test):
		return trial.Explain("The test %s could not be collected or set up here: %s", test, Headline(got))
	case got != nil:
		return trial.Explain("The test %s did not run, because the run ended with %s", test, describe(got))
	}
	return trial.Explain("The test %s did not run here.", test).WithHint(showOutputHint)
}
