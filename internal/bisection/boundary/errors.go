package boundary

import (
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/internal/trial/axis"
)

// maxErrors bounds the errors whose first releases are searched for. Any further ones count as the last.
const maxErrors = 5

// Onset is where a stretch of points with one error starts.
type Onset struct {
	Position int
	First    *ledger.Result
	// Before is the nearest result beyond it, which has another error.
	Before *ledger.Result
}

// FindThroughErrors is Find for a bracket whose good end passes. Where the points before the captured error's first fail
// at the same place with another, it goes on, one error at a time, to the last point that works.
func FindThroughErrors(e *ledger.Evidence, a axis.Axis, whole Bracket) (Sides, *ledger.Step) {
	whole = Known(e, a, whole, Captured)
	fromPass := func(failing int) Sides {
		return Sides{Bracket: Bracket{whole.Good, failing}, Passing: e.At(a, whole.Good), Failing: e.At(a, failing)}
	}
	var later []Onset
	isCurrent, within := (*ledger.Result).Reproduces, whole
	for {
		found, step := Find(e, a, within, func(r *ledger.Result) search.Answer { return read(r.Passes() || r.Fails(), isCurrent(r)) })
		if step != nil {
			return fromPass(whole.Bad), step
		}
		before := found.Passing
		if before.Passes() {
			found.Later = later
			return found, nil
		}
		// A release that could not be tested may work, and the older error would then have nothing to do with the captured one.
		if later == nil && !found.Adjacent() {
			return fromPass(found.Bad), nil
		}
		later = slices.Insert(later, 0, Onset{Position: found.Bad, First: found.Failing, Before: before})
		isCurrent = func(r *ledger.Result) bool { return r.FailsLike(before) || len(later) >= maxErrors && r.Fails() }
		within = Bracket{whole.Good, found.Good}
	}
}

// OfCapturedError returns the sides with the first point that has the captured error for the failing one.
func (s Sides) OfCapturedError() Sides {
	if last := len(s.Later) - 1; last >= 0 {
		s.Bad, s.Failing, s.Later = s.Later[last].Position, s.Later[last].First, nil
	}
	return s
}
