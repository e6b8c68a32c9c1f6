package pinning

import (
	"context"
	"fmt"
	"slices"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/bisection/bisector"
	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/bisection/conclude"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/question"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// This file bisects one failure, and turns the finding into changes to try.

const (
	// If a run takes longer than this, a boundary is confirmed with fewer runs. The runs of the whole code add further evidence.
	slowSeconds        = 10
	fewerConfirmations = 2
)

// search is the result of bisecting one failure.
type search struct {
	*bisector.Found
	failure trial.Failure
	// failedBefore means that the search stopped early, because the good environment has the failure too.
	failedBefore bool
}

// cause is a failure, and the changes that may fix it.
type cause struct {
	schemas.PinCause
	failure trial.Failure
	found   *bisector.Found
	// passing is the trial that got past the failure. It may have had more changes than those in versions and python.
	passing  *ledger.Result
	versions map[string]string
	python   string
	// isSideEffect means that the failure occurs only with the changes for other causes.
	isSideEffect bool
}

func (p *pinner) search(ctx context.Context, in attempt, failure trial.Failure, flags question.Flags) (search, error) {
	notify(p.Learned, "The code, %s, fails in %s with %s", describe(in.Whole), summarize(failure).Where, oracle.Headline(&failure.Failure))
	request := bisector.Request{Flags: flags, Progress: p.Progress}
	request.NoPins = true
	if in.Seconds > slowSeconds && failure.Failure.Test == "" {
		request.Confirm = fewerConfirmations
	}
	request.Started = func(name, version string, _ int) {
		notify(p.Doing, "%s in %s, trying %s %s", failure.Failure.Type, summarize(failure).Where, name, version)
	}
	world := pinnedWorld{World: p.project.World(failure.Inspection), pinned: in.Versions, own: p.first.Packages}
	b := &bisector.Bisector{Bundle: failure.Inspection, World: world}
	request.Spec.TestAlone = failure.Failure.Test != ""
	found, err := b.Find(ctx, request)
	if err != nil {
		return search{}, err
	}
	// A test may fail only after others have run.
	if _, passes := found.Outcome.Outcome.(conclude.NoFailure); passes && request.Spec.TestAlone {
		request.Spec.TestAlone = false
		found, err = b.Find(ctx, request)
	}
	if err != nil {
		return search{}, err
	}
	s := search{found, failure, flags.OnlyGoodEnv && found.GoodEnd.Fails()}
	notify(p.Learned, "%s", s.reason())
	return s, nil
}

// pinnedWorld hides the releases on the failing side of each pin, so that a later search cannot undo an earlier fix.
type pinnedWorld struct {
	catalog.World
	pinned, own map[string]string
}

func (w pinnedWorld) Releases(ctx context.Context, name string) ([]pyindex.Release, error) {
	releases, err := w.World.Releases(ctx, name)
	pinned := w.pinned[name]
	if pinned == "" {
		return releases, err
	}
	towardsFailure := 1
	if own := w.own[name]; own != "" && pep440.Compare(pinned, own) > 0 {
		towardsFailure = -1
	}
	return slices.DeleteFunc(slices.Clone(releases), func(release pyindex.Release) bool {
		return pep440.Compare(release.Version.String(), pinned)*towardsFailure > 0
	}), err
}

// reason describes what a search found, or why it found no remedy.
func (s search) reason() string {
	if s.failedBefore {
		return "It fails in the good environment too, so this upgrade did not introduce it."
	}
	switch outcome := s.Outcome.Outcome.(type) {
	case conclude.NotInstalled:
		return outcome.Summary + " " + outcome.Next
	case conclude.NoFailure:
		if outcome.BadEnd.Passes() {
			return "It did not fail again with the same packages, so the failure is flaky, or depends on the time or the network."
		}
		return outcome.BadEnd.Run.Reason
	}
	if s.Result.Outcome == schemas.Range && s.Result.Unfinished && s.Result.Package != "" {
		return s.Result.Summary + " The budget ran out before that was confirmed."
	}
	if _, is := s.Outcome.Outcome.(conclude.Uncleared); is { // the rest of the reason says which releases could not be tested
		return s.Result.Reason
	}
	return s.Result.Summary
}

// reasonWithHints is reason, followed by a line for each piece of advice. A schemas.Unfixed has no separate field for hints.
func (s search) reasonWithHints() string {
	if s.failedBefore {
		return hint.Join(s.reason(), "pass --good-env with an older environment")
	}
	if outcome, is := s.Outcome.Outcome.(conclude.NoFailure); is && !outcome.BadEnd.Passes() {
		return hint.Join(s.reason(), outcome.BadEnd.Run.Hints...)
	}
	return s.reason()
}

// remedies returns the changes to try, the best first:
// one package on the same Python, one package on another Python, and then all the changes of a passing trial.
func (s search) remedies() (remedies []*cause) {
	var passing *ledger.Result
	switch outcome := s.Outcome.Outcome.(type) {
	case *conclude.Boundary:
		boundaries := []*conclude.Boundary{outcome}
		if outcome.Fix != nil && outcome.Fix.Proven {
			boundaries = append(boundaries, outcome.Fix)
		}
		for _, b := range append(boundaries, s.Workarounds...) {
			remedies = append(remedies, s.remedyAt(outcome, b))
		}
		slices.SortStableFunc(remedies, func(a, b *cause) int { return min(1, len(a.python)) - min(1, len(b.python)) })
		passing = outcome.Passing
	case conclude.Unattributed:
		passing = outcome.Passing
	default:
		return nil
	}
	all := s.newCause(passing)
	if remedies != nil {
		all.PinCause = remedies[0].PinCause
	}
	for name, version := range passing.Run.Packages {
		if !pep440.Same(version, s.Evidence.BadEnd.Run.Packages[name]) {
			all.versions[name] = pep440.Public(version)
		}
	}
	return append(remedies, all)
}

func (s search) newCause(passing *ledger.Result) *cause {
	c := &cause{failure: s.failure, found: s.Found, passing: passing, versions: map[string]string{}}
	c.FailureSummary = summarize(s.failure)
	if python := passing.RanOn(); python != s.Evidence.BadEnd.RanOn() {
		c.python = python
	}
	return c
}

// remedyAt pins the packages of boundary b at its passing side.
// The reported cause is always the search's answer, even if b is a workaround.
func (s search) remedyAt(answer, b *conclude.Boundary) *cause {
	c, result := s.newCause(b.Passing), s.Result
	c.Package, c.LastGood, c.FirstBad, c.FirstFixed = result.Package, result.LastGood, result.FirstBad, result.FirstFixed
	c.Untested, c.Links = result.Untested, result.Links
	if !slices.Equal(result.Culprits, []string{result.Package}) {
		c.Culprits = result.Culprits
	}
	pinned := []*conclude.Boundary{b}
	if b == answer {
		pinned = append(pinned, b.Independent...)
	}
	for _, each := range pinned {
		if name := each.Releases.Name; name != frameworks.Python {
			c.versions[name] = each.Passing.Label
		}
	}
	return c
}

func summarize(f trial.Failure) schemas.FailureSummary {
	summary := schemas.FailureSummary{Error: oracle.Headline(&f.Failure), Where: where(&f.Failure)}
	if statement, _ := split(f.Failure.Frames); statement.Local || f.Source.Kind != schemas.SourceCommand {
		summary.Code = statement.Code
	} else if f.Failure.Test == "" { // the cell is only a wrapper around the command
		summary.Where = f.Source.Name
	}
	return summary
}

// where names a failure's test, or else the last line of the user's own code in its traceback.
func where(failure *schemas.Failure) string {
	if failure.Test != "" {
		return failure.Test
	}
	for _, frame := range slices.Backward(failure.Frames) {
		if frame.Local {
			return fmt.Sprintf("line %d of %s", frame.Line, frame.File)
		}
	}
	return fmt.Sprint("cell ", failure.Cell)
}
