package withhold

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// bisection handles the commit search separately, because only its runs can read the user's repository.
func bisection(b *schemas.Bisection) *schemas.Bisection {
	if b == nil {
		return nil
	}
	public := *b
	if b.PrivateInputs != nil {
		public = releases(b)
	}
	if c := b.Commits; c != nil {
		public.Commits = commits(*c, b.Commit, schemas.JoinInputs(b.PrivateInputs, c.PrivateInputs...))
		if c.PrivateInputs != nil { // the commit search has no hints of its own, so these may come from its runs
			public.Hints = nil
		}
	}
	return &public
}

func releases(b *schemas.Bisection) schemas.Bisection {
	public := schemas.Bisection{
		Outcome: b.Outcome, Summary: finding(b), Reason: finding(b) + " " + why(b.PrivateInputs), Boundary: b.Boundary, Commit: b.Commit, Unfinished: b.Unfinished, Image: b.Image,
		AlsoChanged: slices.DeleteFunc(slices.Clone(b.AlsoChanged), func(c schemas.Change) bool { return strings.HasSuffix(c.Name, schemas.LoadedSuffix) }),
		Culprit:     b.Culprit, Culprits: b.Culprits, Pins: b.Pins, ByName: b.ByName, Reworded: b.Reworded, Independent: b.Independent, Workarounds: b.Workarounds, Searched: b.Searched, PassesWith: b.PassesWith,
		FailureRate: b.FailureRate, Confidence: b.Confidence, Trials: each(b.Trials, trial), OtherTrials: each(b.OtherTrials, trial), Links: b.Links, Repeat: b.Repeat,
		Digest: b.Digest, Machine: b.Machine, Fingerprint: fingerprint(b.Fingerprint), Isolation: b.Isolation, PrivateInputs: b.PrivateInputs,
	}
	public.Steps = each(b.Steps, func(s schemas.Step) schemas.Step {
		return schemas.Step{Boundary: s.Boundary, Measure: *measure(&s.Measure)}
	})
	public.Errors = each(b.Errors, func(e schemas.ErrorSince) schemas.ErrorSince {
		return schemas.ErrorSince{Version: e.Version, Error: leftOut, Captured: e.Captured}
	})
	public.NotSearched = each(b.NotSearched, func(n schemas.NotSearched) schemas.NotSearched {
		return schemas.NotSearched{Package: n.Package, Reason: leftOut}
	})
	if b.LaterFailure != "" {
		public.LaterFailure, public.SameErrorLater = "another error.", b.SameErrorLater
	}
	return public
}

// finding writes a new reason, using only the fields that are kept.
func finding(b *schemas.Bisection) string {
	switch b.Outcome {
	case schemas.NotAVersionBug:
		return "No release that was tried explains the failure."
	case schemas.Inconsistent:
		return "The trials do not show which release is to blame."
	}
	boundaries := []schemas.Boundary{b.Boundary}
	for _, step := range b.Steps {
		if step.Package != b.Package || step.LastGood+step.FirstFixed != b.LastGood+b.FirstFixed {
			boundaries = append(boundaries, step.Boundary)
		}
	}
	var sentences []string
	for _, at := range append(boundaries, b.Independent...) {
		if at.FirstBad != "" {
			sentences = append(sentences, fmt.Sprintf("It fails on %s %s, and %s.", at.Package, at.FirstBad, passingSide(at.LastGood)))
		}
		if at.LastBad != "" {
			sentences = append(sentences, fmt.Sprintf("It fails on %s %s, and %s.", at.Package, at.LastBad, passingSide(at.FirstFixed)))
		}
	}
	if b.Culprit != "" && b.Culprit != b.Package {
		sentences = append(sentences, "The change that matters is in "+b.Culprit+".")
	}
	if b.Unfinished {
		sentences = append(sentences, "The budget ran out.")
	}
	return cmp.Or(strings.Join(sentences, " "), "Several packages changed together.")
}

func passingSide(passing string) string {
	if passing == "" {
		return "no passing release was found"
	}
	return "passes on " + passing
}

func commits(c schemas.CommitSearch, found *schemas.Commit, inputs []string) *schemas.CommitSearch {
	if inputs == nil {
		return &c
	}
	reason := "Could not tell which commit is responsible. " + why(inputs)
	if found != nil {
		reason = fmt.Sprintf("The change was introduced in commit %.10s.", found.ID)
	}
	return &schemas.CommitSearch{Package: c.Package, Reason: reason, Candidates: c.Candidates, Trials: each(c.Trials, trial), PrivateInputs: inputs}
}

func trial(t schemas.Trial) schemas.Trial {
	return schemas.Trial{
		Package: t.Package, Version: t.Version, Change: t.Change, Reference: t.Reference, Verdict: t.Verdict, Reason: leftOut, Match: t.Match,
		GotPast: t.GotPast, StoppedEarly: t.StoppedEarly, StillBroken: t.StillBroken, Runs: t.Runs,
		Released: t.Released, Yanked: t.Yanked, Confirmation: t.Confirmation, Resumed: t.Resumed,
	}
}
