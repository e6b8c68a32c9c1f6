package triage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file derives a triage's three answers. An answer is yes or no only if a verdict or an outcome supports it.

const budgetRanOut = "The time budget ran out before this could be checked."

// Answer sets a triage's three answers from its other fields.
func Answer(t *schemas.Triage, about schemas.Description) {
	t.Reproduces = reproduces(t, about)
	t.Since, t.Fixed = since(t), fixed(t, (&trial.Code{Description: about}).HasNote(schemas.NoteFromText))
	if t.Reproduces.Answer != schemas.Yes && (t.Replay != nil && t.Replay.Measure == nil || t.Text != nil && t.Digest == "") {
		t.Since = unknown("The failure was not reproduced, so there is nothing to search for.")
		t.Fixed = t.Since
	}
	t.Pins = pins(t)
}

// pins returns the pins of the fixed release if there is one, and otherwise those of the bisection. For a value, time or memory bug, a
// release that merely differs from the reporter's is not a fix.
func pins(t *schemas.Triage) []string {
	for _, newest := range t.Newest {
		if newest.Fix != nil && newest.Fix.Pins != nil && t.Replay.Measure == nil {
			return newest.Fix.Pins
		}
	}
	if t.Bisection == nil {
		return nil
	}
	return t.Bisection.Pins
}

func unknown(reason string, hints ...string) schemas.Answer {
	return schemas.Answer{Answer: schemas.Unknown, Reason: hint.Join(reason, hints...)}
}
func yes(reason string) schemas.Answer { return schemas.Answer{Answer: schemas.Yes, Reason: reason} }
func no(reason string) schemas.Answer  { return schemas.Answer{Answer: schemas.No, Reason: reason} }

func isGood(n schemas.Newest) bool { return n.Verdict == schemas.Passed || n.GotPast }

func reproduces(t *schemas.Triage, about schemas.Description) schemas.Answer {
	run, b, title := t.Replay, t.Bisection, report.Title(schemas.Inspection{Description: about})
	switch {
	case t.Text != nil && t.Digest == "":
		return t.Text.Reproduces
	case t.Text != nil && t.Text.IsUnnamed && !hasBoundary(b) && !slices.ContainsFunc(t.Newest, isGood):
		return unknown("The script names no error, and no release was found on which it gets past this failure: "+title,
			"if this failure is the bug, pass it with --error")
	case t.Text != nil && (run == nil || run.Verdict == schemas.Reproduced && run.With == nil):
		return yes(t.Text.Reproduces.Reason + " The failure: " + title)
	case run == nil:
		return unknown(budgetRanOut)
	case run.Verdict == schemas.Reproduced && run.Match == schemas.Weak:
		return yes("The failure is a weak match for " + title)
	case run.Verdict == schemas.Reproduced:
		return yes(title)
	case run.Measure != nil && b != nil && b.LastGood != "":
		return yes(title + ". The result differs from the result on an older release.")
	case run.Measure != nil:
		return unknown("The code runs, but no older release was found that gives a different result.")
	case hasBoundary(b):
		return yes("It fails intermittently: " + title)
	case t.Text != nil && run.With == nil && run.Verdict == schemas.Passed:
		return unknown("One run failed as reported, but the later runs passed.")
	case run.Verdict == schemas.Passed && slices.Contains(t.Unfinished, "bisect"):
		return unknown("One run passed, but the time budget ran out before more runs could confirm it.")
	case run.Verdict == schemas.Passed && b != nil && slices.ContainsFunc(slices.Concat(b.Trials, b.OtherTrials), func(each schemas.Trial) bool { return each.Verdict == schemas.Reproduced }):
		return yes("It fails intermittently: " + title)
	case run.Verdict == schemas.Passed:
		return no(run.Reason)
	}
	return unknown(run.Reason, run.Hints...)
}

func since(t *schemas.Triage) schemas.Answer {
	b := t.Bisection
	switch {
	case b == nil:
		return unknown(budgetRanOut)
	case b.Outcome == schemas.NotAVersionBug:
		return no(b.Summary)
	case b.FirstBad == "" && b.FirstFixed != "":
		return unknown("No older release of " + b.Package + " was found on which the code passes.")
	case b.Outcome == schemas.Range && b.LastGood != "":
		return unknown(fmt.Sprintf("The failure was introduced after %s %s, and no later than %s.", b.Package, b.LastGood, b.FirstBad))
	case b.Outcome != schemas.Found:
		return unknown(b.Summary, b.Hints...)
	}
	text := b.Package + " " + b.FirstBad
	for _, change := range b.Together {
		text += ", with " + change.Name + " " + change.To
	}
	var captured string
	if at := slices.IndexFunc(b.Errors, func(e schemas.ErrorSince) bool { return e.Captured }); at > 0 {
		captured = " That release fails at the same point with a different error. The reported error appears from " + b.Errors[at].Version + "."
	} else if b.Reworded != "" {
		captured = " That release fails with a different message. The reported message appears from " + b.Reworded + "."
	}
	switch {
	case b.Commit != nil && captured == "":
		return yes(text + ", commit " + report.CommitLine(*b.Commit))
	case b.Commit != nil:
		return yes(text + ", commit " + report.CommitLine(*b.Commit) + "." + captured)
	case b.LaterFailure != "":
		return yes(text + "." + captured + " " + b.LastGood + " gets past this failure, but fails later with " + b.LaterFailure)
	}
	return yes(text + "." + captured + " The last good release is " + b.LastGood + ".")
}

// fixed answers whether the bug is fixed. isFromText means that the bundle was made from an issue's text. Such an issue may only ask for a
// better error message, so a changed message does not prove that the bug is still there.
func fixed(t *schemas.Triage, isFromText bool) schemas.Answer {
	isMeasure := t.Replay != nil && t.Replay.Measure != nil
	var searches []*schemas.Bisection
	for _, newest := range t.Newest {
		if newest.Like != "" {
			return yes(fmt.Sprintf("%s %s, the newest release, behaves like %s %s, the last good release.", newest.Package, newest.Version, t.Bisection.Package, newest.Like))
		}
		searches = append(searches, newest.Fix)
	}
	for _, b := range append(searches, t.Bisection) {
		switch {
		case b == nil || b.FirstFixed == "" || isMeasure:
		case b.SameErrorLater && b.FirstBad == "":
			return unknown(fmt.Sprintf("%s %s gets past the failing statement, but a later statement fails with the same error.", b.Package, b.FirstFixed))
		case b.Outcome == schemas.Found && b.Commit != nil && b.FirstBad == "":
			return yes(firstFixed(b) + " The fix is commit " + report.CommitLine(*b.Commit))
		case b.Outcome == schemas.Found && b.Commits != nil && b.FirstBad == "":
			return yes(firstFixed(b) + " " + b.Commits.Reason)
		case b.Outcome == schemas.Found:
			return yes(firstFixed(b))
		case b.Outcome == schemas.Range && !b.Unfinished:
			return yes(fmt.Sprintf("It passes on %s %s, but not on %s.", b.Package, b.FirstFixed, b.LastBad))
		}
	}
	var sentences []string
	for _, newest := range t.Newest {
		sentences = append(sentences, newestSentence(newest, isMeasure))
	}
	text := strings.Join(sentences, " ")
	mayPass := slices.ContainsFunc(t.Newest, func(n schemas.Newest) bool {
		return isGood(n) || n.Version != "" && (n.Verdict != schemas.Reproduced || n.Reworded && isFromText)
	})
	switch {
	case slices.Contains(t.Unfinished, "fix"):
		return unknown(strings.TrimSpace(text + " " + budgetRanOut))
	case t.Newest == nil:
		return unknown("No package has a newer release that could be tried.")
	case !mayPass && isCulpritTried(t) && t.Reproduces.Answer == schemas.Yes:
		return no(text)
	}
	return unknown(text)
}

// firstFixed names the release with the fix. It says "passes" only if the code had no later failure there.
func firstFixed(b *schemas.Bisection) string {
	failsLater := slices.ContainsFunc(b.Trials, func(t schemas.Trial) bool {
		return t.Version == b.FirstFixed && t.GotPast && t.Verdict == schemas.Different
	})
	if failsLater {
		return fmt.Sprintf("%s %s is the first release without this failure, but the code then fails later.", b.Package, b.FirstFixed)
	}
	return fmt.Sprintf("%s %s is the first release that passes.", b.Package, b.FirstFixed)
}

// isCulpritTried reports whether the newest release of every culprit has been run. Triage never tries a newer Python, CUDA or image as a
// fix.
func isCulpritTried(t *schemas.Triage) bool {
	b := t.Bisection
	return !hasBoundary(b) || !slices.ContainsFunc(append(slices.Clone(b.Culprits), b.Package), func(name string) bool {
		return name != "" && !slices.ContainsFunc(t.Newest, func(n schemas.Newest) bool { return n.Package == name && n.Version != "" })
	})
}

func newestSentence(n schemas.Newest, isMeasure bool) string {
	on := fmt.Sprintf("On the newest %s (%s) it", n.Package, n.Version)
	switch {
	case n.Version == "":
		on = fmt.Sprintf("On HEAD (%.10s) it", n.Commit)
	case n.IsBetween:
		on = fmt.Sprintf("But on %s %s it", n.Package, n.Version)
	case n.Beside != "":
		on = fmt.Sprintf("On %s %s together with %s it", n.Package, n.Version, n.Beside)
	}
	switch {
	case n.Verdict == schemas.Reproduced && n.Reworded:
		return on + " still fails, with a different message."
	case n.Verdict == schemas.Reproduced:
		return on + " still fails."
	case n.Verdict == schemas.Passed:
		if isMeasure {
			return on + " differs from the reporter's result, but could not be shown to match the last good release."
		}
		return on + " passed in one run."
	case n.GotPast:
		return on + " got past the failure in one run, but did not finish successfully."
	case n.StillBroken:
		return on + " still fails at the same point, with a different error."
	case n.Verdict == schemas.Different:
		return on + " fails in a different way."
	}
	return on + " could not be tested."
}
