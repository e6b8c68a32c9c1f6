package boundary

import (
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/internal/trial/axis"
)

// maxErrorHalvings limits the search for the start of an error that is neither the first one nor the captured one.
const maxErrorHalvings = 2

// ErrorStart is the first of a range of points that all fail with the same error.
type ErrorStart struct {
	Position int
	First    *ledger.Result
	// Before is the nearest result on the good side of First. It has a different error.
	Before *ledger.Result
}

// FindThroughErrors is Find for a bracket whose good end passes. If the points just before the captured error starts fail at the same place
// with a different error, it continues back to the last point that passes.
func FindThroughErrors(e *ledger.Evidence, a axis.Axis, whole Bracket) (Sides, *ledger.Step) {
	whole = Known(e, a, whole, Captured)
	fromPass := func(failing int) Sides {
		return Sides{Bracket: Bracket{whole.Good, failing}, Passing: e.At(a, whole.Good), Failing: e.At(a, failing)}
	}
	startOf := func(within Bracket, has func(*ledger.Result) bool) (Sides, *ledger.Step) {
		return Find(e, a, within, func(r *ledger.Result) search.Answer { return classify(r.Passes() || r.Fails(), has(r)) })
	}
	captured, step := startOf(whole, (*ledger.Result).Reproduces)
	switch {
	case step != nil:
		return fromPass(whole.Bad), step
	// An untestable release may pass, and an older error would then be unrelated to the captured one.
	case captured.Passing.Passes() || !captured.Adjacent():
		return fromPass(captured.Bad), nil
	}
	first, step := startOf(Bracket{whole.Good, captured.Good}, (*ledger.Result).Fails)
	for last := captured; step == nil; {
		first.Later = slices.Insert(first.Later, 0, ErrorStart{Position: last.Bad, First: last.Failing, Before: last.Passing})
		if last.Passing.FailsLike(first.Failing) || last.Good <= first.Bad {
			return first, nil
		}
		if last, step = startOf(Bracket{first.Bad, last.Good}, last.Passing.FailsLike); step != nil && step.Remaining > maxErrorHalvings {
			return first, nil
		}
	}
	return fromPass(whole.Bad), step
}

// OfCapturedError returns the sides with Failing set to the first point that has the captured error.
func (s Sides) OfCapturedError() Sides {
	if last := len(s.Later) - 1; last >= 0 {
		s.Bad, s.Failing, s.Later = s.Later[last].Position, s.Later[last].First, nil
	}
	return s
}
