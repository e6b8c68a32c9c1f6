package bisect

import (
	"context"
	"math/bits"
	"slices"

	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
)

// bracket is two positions with the boundary between them. good is axis.None if no point is known to pass.
type bracket struct{ good, bad int }

// sides is a bracket that cannot be narrowed, with the answers at its ends. passing is nil if no point passed.
type sides struct {
	bracket
	passing, failing *answer
}

// boundary is where on an axis of releases the failure comes or goes.
type boundary struct {
	releases *axis.Releases
	sides
}

// untested returns the releases between the sides, which gave no answer, oldest first.
func (b boundary) untested() []string {
	labels := []string{}
	for _, point := range b.releases.Points[b.good+1 : b.bad] {
		labels = append(labels, point.Label)
	}
	if b.releases.NewestFirst {
		slices.Reverse(labels)
	}
	return labels
}

// sharp reports whether the two sides are neighbours.
func (b boundary) sharp() bool { return b.passing != nil && b.bad == b.good+1 }

// test asks about some of an axis's positions, and has a function read the answers.
func (e *examiner) test(ctx context.Context, a axis.Axis, positions []int, read func(*answer) search.Answer) search.Test {
	return func(i int, next []int) (search.Answer, error) {
		var ahead []trial.Spec
		for _, then := range next {
			ahead = append(ahead, a.Points[positions[then]].Spec)
		}
		answer, err := e.ask(ctx, questionAt(a, positions[i]), ahead...)
		if err != nil {
			return search.Skip, err
		}
		return read(answer), nil
	}
}

// narrow closes in on the boundary: among the usual points first, then among the spare ones that are left.
func (e *examiner) narrow(ctx context.Context, a axis.Axis, within bracket, read func(*answer) search.Answer) (bracket, error) {
	for _, between := range []func(from, to int) []int{a.Usual, axis.Every} {
		positions := between(within.good, within.bad)
		good, bad, err := search.Narrow(slices.Index(positions, within.good), len(positions)-1, e.test(ctx, a, positions, read))
		if err != nil {
			return within, err
		}
		within = bracketOf(positions, good, bad)
	}
	return within, nil
}

// reach steps away from the axis's end, in steps that grow by a factor, until a point passes.
func (e *examiner) reach(ctx context.Context, a axis.Axis, factor int) (bracket, error) {
	positions := a.Usual(axis.None, a.End())
	good, bad, err := search.Reach(len(positions)-1, factor, e.test(ctx, a, positions, (*answer).reading))
	return bracketOf(positions, good, bad), err
}

// bracketOf turns a search's indexes into an axis's positions.
func bracketOf(positions []int, good, bad int) bracket {
	if good < 0 {
		return bracket{good: axis.None, bad: positions[bad]}
	}
	return bracket{good: positions[good], bad: positions[bad]}
}

// locate narrows a bracket as far as it goes, and runs both of its sides again.
func (e *examiner) locate(ctx context.Context, a axis.Axis, within bracket) (found sides, err error) {
	if found.bracket, err = e.narrow(ctx, a, within, (*answer).reading); err != nil {
		return found, err
	}
	if found.failing, err = e.ask(ctx, questionAt(a, found.bad)); err != nil {
		return found, err
	}
	if found.good != axis.None {
		if found.passing, err = e.ask(ctx, questionAt(a, found.good)); err != nil {
			return found, err
		}
		if err := e.confirm(ctx, found.passing); err != nil {
			return found, err
		}
	}
	return found, e.confirm(ctx, found.failing)
}

// estimate is what the search of an axis will take.
type estimate struct {
	name           string
	points, trials int
	// bytes is zero if the index gives no sizes.
	bytes uint64
}

// planNarrowing announces the search of an axis that has both ends.
func (e *examiner) planNarrowing(a axis.Axis) {
	const endsAndConfirmations = 4
	e.plan(a, halvings(a)+endsAndConfirmations)
}

// planReaching announces the search of an axis with no good end, which takes about as many trials again to find.
func (e *examiner) planReaching(a axis.Axis) {
	const endAndConfirmations = 3
	e.plan(a, 2*halvings(a)+endAndConfirmations)
}

func halvings(a axis.Axis) int {
	between := len(a.Usual(axis.None, a.End())) - 2
	return bits.Len(uint(max(0, between)))
}

func (e *examiner) plan(a axis.Axis, trials int) {
	// A wheel unpacks to about four times its size, and environments share all else.
	const unpacked = 4
	points := len(a.Usual(axis.None, a.End()))
	bytes := uint64(max(0, unpacked*a.Points[a.End()].Bytes)) * uint64(min(points, trials))
	e.left = trials
	e.listener.planned(estimate{name: a.Name, points: points, trials: trials, bytes: bytes})
}
