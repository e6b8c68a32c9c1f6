// Package boundary is the binary search along an axis of releases, Pythons, dates, images or commits.
// It only reads the evidence and runs nothing: it returns what is known so far, and the next step to run.
package boundary

import (
	"math/bits"
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/internal/trial/axis"
)

// maxUntestable limits how many untestable points one search tries. Dozens of releases in a row can be unusable.
const maxUntestable = 12

// Bracket is two positions with the boundary between them. Good is axis.None if no point is known to pass.
type Bracket struct{ Good, Bad int }

// Whole is the bracket of a whole axis.
func Whole(a axis.Axis) Bracket { return Bracket{Good: axis.None, Bad: a.End()} }

// Sides is a bracket with the results at its ends. Either is nil if that end has not been run.
type Sides struct {
	Bracket
	Passing, Failing *ledger.Result
	// Later is set if Failing has a different error from the captured one. It lists the errors that follow, ending with the captured one.
	Later []ErrorStart
}

// Adjacent reports whether there is a passing side, and the failing side is its neighbour.
func (s Sides) Adjacent() bool { return s.Passing != nil && s.Bad == s.Good+1 }

// Classifier decides on which side of a boundary a result lies.
type Classifier func(*ledger.Result) search.Answer

// Captured is the Classifier for which only the captured failure is bad.
func Captured(r *ledger.Result) search.Answer { return classify(r.Passes(), r.Reproduces()) }

// Like returns a Classifier for which the error of failing is bad too.
func Like(failing *ledger.Result) Classifier {
	return func(r *ledger.Result) search.Answer {
		return classify(r.Passes(), r.Reproduces() || r.FailsLike(failing))
	}
}

func classify(good, bad bool) search.Answer {
	switch {
	case bad:
		return search.Bad
	case good:
		return search.Good
	}
	return search.Skip
}

// Halvings estimates how many trials a binary search takes among the given number of points, which includes both ends.
func Halvings(points int) int { return bits.Len(uint(max(0, points-2))) }

// Known narrows a bracket with the existing evidence: from the good point nearest to the bad end, to the first bad point after it.
// So if a failure was fixed and then reintroduced, the later boundary is the one searched.
func Known(e *ledger.Evidence, a axis.Axis, within Bracket, side Classifier) Bracket {
	for at := within.Bad - 1; at > within.Good; at-- {
		switch r := e.At(a, at); {
		case r == nil:
		case side(r) == search.Bad:
			within.Bad = at
		case side(r) == search.Good:
			within.Good = at
		}
	}
	return within
}

// Find narrows a bracket, trying the ends of release series first, then the ordinary points, then the spare ones.
// The step is nil if the bracket cannot be narrowed further. Find does not check the good end.
func Find(e *ledger.Evidence, a axis.Axis, within Bracket, side Classifier) (Sides, *ledger.Step) {
	within = Known(e, a, within, side)
	step := next(e, a, within)
	found := Sides{Bracket: within, Failing: e.At(a, within.Bad)}
	if within.Good != axis.None {
		found.Passing = e.At(a, within.Good)
	}
	if step == nil && found.Failing == nil {
		_, step = e.AskAt(a, within.Bad)
	}
	return found, step
}

// next returns the step for a bracket that has no good or bad point inside, or nil.
func next(e *ledger.Evidence, a axis.Axis, within Bracket) *ledger.Step {
	tried := slices.DeleteFunc(axis.Every(within.Good+1, within.Bad-1), func(at int) bool { return e.At(a, at) == nil })
	if len(tried) >= maxUntestable {
		return nil
	}
	for _, between := range []func(from, to int) []int{a.Edges, a.Usual, axis.Every} {
		positions := between(within.Good, within.Bad)
		_, _, untested := search.Odds(a.Odds(positions)).Next(slices.Index(positions, within.Good), len(positions)-1, func(i int) (search.Answer, bool) {
			return search.Skip, slices.Contains(tried, positions[i])
		})
		if untested == nil {
			continue
		}
		for i, at := range untested {
			untested[i] = preferSeriesEnd(a, positions, at, func(at int) bool { return at != within.Good && at != within.Bad && !slices.Contains(tried, at) })
		}
		_, step := e.AskAt(a, positions[untested[0]])
		step.Remaining = Halvings(len(a.Usual(within.Good, within.Bad)))
		for _, i := range untested[1:] {
			if !a.Costly {
				step.Prefetch = append(step.Prefetch, a.Points[positions[i]].Spec)
			}
		}
		return step
	}
	return nil
}

// preferSeriesEnd moves an index away from the first point of a series if the previous series is untried. The last point of a series splits
// the odds about as well, and a pass there is more informative. isOpen reports whether a position is still untried.
func preferSeriesEnd(a axis.Axis, positions []int, i int, isOpen func(at int) bool) int {
	series := func(i int) string { return a.Points[positions[i]].Series }
	switch {
	case i == 0 || series(i-1) == series(i) || !isOpen(positions[i-1]) || series(i+1) != series(i):
		return i
	case isOpen(positions[i+1]):
		return i + 1
	}
	return i - 1
}

// OldestFailure returns the position farthest from the end that reproduces the failure, or the end.
func OldestFailure(e *ledger.Evidence, a axis.Axis) int {
	for at := range a.End() {
		if e.At(a, at).Reproduces() {
			return at
		}
	}
	return a.End()
}

// Nearer returns the position to try after an untestable one: halfway between the nearest untestable point and the oldest failure.
// Passing releases may lie just above those that are too old to run. It returns axis.None if no position is left.
func Nearer(e *ledger.Evidence, a axis.Axis, from int) int {
	bad, open := OldestFailure(e, a), axis.None
	for at := from; at < bad; at++ {
		if e.At(a, at).IsUndecided() {
			open = at
		}
	}
	if open == axis.None {
		return axis.None
	}
	between := a.SeriesEnds(open, bad)
	if between == nil { // a patch release may have introduced the failure
		between = slices.DeleteFunc(a.Usual(open, bad), func(at int) bool { return at == open || at == bad || a.Points[at].Series != a.Points[bad].Series })
		if len(between) > 0 && a.Points[open].Series != a.Points[bad].Series {
			between = between[:1]
		}
	}
	if len(between) == 0 {
		return axis.None
	}
	return between[len(between)/2]
}
