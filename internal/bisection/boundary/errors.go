package boundary

import (
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/internal/trial/axis"
)

// cheap is the most halvings that are spent on where an error starts which is neither the first nor the captured one.
const cheap = 2

// Onset is where a stretch of points with one error starts.
type Onset struct {
	Position int
	First    *ledger.Result
	// Before is the nearest result beyond it, which has another error.
	Before *ledger.Result
}

// FindThroughErrors is Find for a bracket whose good end passes. Where the points before the captured error's first
// fail at the same place with another, it goes on to the last point that works.
func FindThroughErrors(e *ledger.Evidence, a axis.Axis, whole Bracket) (Sides, *ledger.Step) {
	whole = Known(e, a, whole, Captured)
	fromPass := func(failing int) Sides {
		return Sides{Bracket: Bracket{whole.Good, failing}, Passing: e.At(a, whole.Good), Failing: e.At(a, failing)}
	}
	startOf := func(within Bracket, has func(*ledger.Result) bool) (Sides, *ledger.Step) {
		return Find(e, a, within, func(r *ledger.Result) search.Answer { return read(r.Passes() || r.Fails(), has(r)) })
	}
	captured, step := startOf(whole, (*ledger.Result).Reproduces)
	switch {
	case step != nil:
		return fromPass(whole.Bad), step
	// A release that could not be tested may work, and an older error would then have nothing to do with the captured one.
	case captured.Passing.Passes() || !captured.Adjacent():
		return fromPass(captured.Bad), nil
	}
	first, step := startOf(Bracket{whole.Good, captured.Good}, (*ledger.Result).Fails)
	for last := captured; step == nil; {
		first.Later = slices.Insert(first.Later, 0, Onset{Position: last.Bad, First: last.Failing, Before: last.Passing})
		if last.Passing.FailsLike(first.Failing) || last.Good <= first.Bad {
			return first, nil
		}
		if last, step = startOf(Bracket{first.Bad, last.Good}, last.Passing.FailsLike); step != nil && step.Left > cheap {
			return first, nil
		}
	}
	return fromPass(whole.Bad), step
}

// OfCapturedError returns the sides with the first point that has the captured error for the failing one.
func (s Sides) OfCapturedError() Sides {
	if last := len(s.Later) - 1; last >= 0 {
		s.Bad, s.Failing, s.Later = s.Later[last].Position, s.Later[last].First, nil
	}
	return s
}
