package reproduce

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// This file answers whether a report reproduces. If it cannot tell, it says what to ask the reporter for.

const (
	askForCode     = "a complete, self-contained example"
	askForError    = "the full traceback, or the actual and expected results"
	askForVersions = "a bundle made with `reprobox capture`, or the exact code and the output of `pip freeze`"
	hintError      = "if this error is the bug, pass it with --error"
	hintExpect     = "if the bug raises no exception, pass --expect with an expression that should be true"
)

func (s *search) withoutCode() *Result {
	r := &Result{Text: s.summarize(nil), IsFinal: true}
	r.Reproduces, r.Ask = schemas.Answer{Answer: schemas.Unknown, Reason: "The report has no Python code."}, []string{askForCode}
	return r
}

func (s *search) result(ctx context.Context, attempts []*attempt) (*Result, error) {
	a := attempts[len(attempts)-1]
	if !a.isReproduced() {
		a = attempts[max(slices.IndexFunc(attempts, (*attempt).hasRun), 0)]
	}
	r := &Result{Text: s.summarize(a), IsFinal: a.hasRun() && (a.run == nil || a.run.Verdict != schemas.Inconclusive)}
	var others []string
	for _, other := range attempts {
		if other != a && other.hasRun() {
			others = append(others, other.env.release.Label)
		}
	}
	if others != nil {
		r.Assumed = append(r.Assumed, fmt.Sprintf("The failure did not reproduce on %s %s.", s.subject, strings.Join(others, " or ")))
	}
	r.Reproduces.Answer = schemas.Unknown
	if a.isReproduced() {
		a.confirm(r)
	} else if !a.explainFailure(r) {
		if err := a.explainPass(ctx, r); err != nil {
			return nil, err
		}
	}
	r.PrivateInputs = s.private
	return r, nil
}

// confirm fills in the result for an attempt that has reproduced the failure.
func (a *attempt) confirm(r *Result) {
	grounds := a.run.Reason
	if a.symptom != nil {
		grounds = "The bug reproduces"
	}
	r.Reproduces = schemas.Answer{Answer: schemas.Yes, Reason: grounds + withPrefix(", on ", a.release()) + "."}
	r.IsUnnamed = a.Report.IsScript && a.Report.Errors == nil && a.symptom == nil && !oracle.IsOwnAssertion(a.run.Failure)
	r.Contents = a.contents(r.Text)
}

func withPrefix(label, value string) string {
	if value == "" {
		return ""
	}
	return label + value
}

// explainFailure explains why the code did not finish. It returns false if the code did finish.
func (a *attempt) explainFailure(r *Result) bool {
	if a.isBroken {
		r.Reproduces.Reason = hint.Join(a.run.Reason, a.run.Hints...)
		return true
	}
	names, modules, files := slices.Clone(a.layout.undefined), []string{}, []string{}
	for _, each := range a.missing {
		names, modules, files = appendNew(names, each.Name), appendNew(modules, each.Module), appendNew(files, each.File)
	}
	var reasons []string
	if len(names) > 0 {
		reasons = append(reasons, "The code uses "+shortList(names)+", which it does not define.")
		r.Ask = append(r.Ask, "the code that defines "+shortList(names))
		if a.Package == "" && (a.subject == "" || slices.Contains(ubiquitous, a.subject)) {
			r.Hint = "if these names come from a library, pass its name with --package"
		}
	}
	if len(modules) > 0 {
		reasons = append(reasons, "The code imports "+shortList(modules)+", which the package index does not have.")
		r.Ask = append(r.Ask, "the source code of "+shortList(modules)+", or an example that imports only published packages")
	}
	if len(files) > 0 {
		reasons = append(reasons, "The code reads "+shortList(files)+", which the report does not include.")
		r.Ask = append(r.Ask, "a few lines of code that generate data similar to "+shortList(files))
	}
	if len(a.otherFailures) > 0 {
		reasons = append(reasons, a.explainOther(a.otherFailures[0], r))
	} else if a.run != nil && a.run.Verdict != schemas.Passed {
		reasons = append(reasons, hint.Join(a.run.Reason, a.run.Hints...))
	}
	if reasons == nil && a.run == nil {
		reasons, r.Ask = []string{"The report has no code that can run."}, []string{askForCode}
	}
	r.Reproduces.Reason = strings.Join(reasons, " ")
	return reasons != nil
}

func (a *attempt) explainOther(run *schemas.Replay, r *Result) string {
	got := oracle.Headline(run.Failure)
	switch {
	case run.Verdict == schemas.Inconclusive:
		r.Ask = append(r.Ask, "if possible, an example that needs no downloads and no special hardware")
		return hint.Join(run.Reason, run.Hints...)
	case a.symptom != nil && len(run.Failure.Frames) == 0:
		return hint.Join(run.Reason, run.Hints...)
	case a.symptom != nil:
		return fmt.Sprintf("%sfails before its result can be checked: %s", a.theCode(), got)
	case a.Report.Errors == nil:
		r.Ask, r.Hint = append(r.Ask, askForError), hintError
		return fmt.Sprintf("The report names no error. %sfails with %s", a.theCode(), got)
	}
	r.Ask, r.Hint = append(r.Ask, askForVersions), "if this is the same bug, pass this error with --error"
	return fmt.Sprintf("%sfails with a different error from the reported one: %s", a.theCode(), got)
}

// release returns the subject's name and its version in the last run, or "".
func (a *attempt) release() string { return withPrefix(a.subject+" ", a.packages[a.subject]) }

// theCode starts a sentence about a run.
func (a *attempt) theCode() string {
	if a.release() == "" {
		return "The code "
	}
	return "On " + a.release() + " the code "
}
