package plan

import (
	"cmp"
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/boundary"
	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial/axis"
)

// The shares of an axis's remaining odds that its strides leave behind them.
const (
	shortStride = 0.5
	longStride  = 0.7
)

// walk is the look for a point that passes, away from the end of an axis. The zero walk has no points, and proposes nothing.
type walk struct {
	*planner
	axis.Axis
	// releases is nil for the dates.
	releases *axis.Releases
	// floor is the farthest position that it goes to.
	floor int
}

func (p *planner) walkOf(releases *axis.Releases) walk {
	if releases == nil {
		return walk{}
	}
	return walk{planner: p, Axis: releases.Axis, releases: releases, floor: catalog.Floor(releases)}
}

// dates returns the walk of the whole environment. It is empty if that would move only the first suspect.
func (p *planner) dates() walk {
	dates, moved := p.q.Dates(p.e.Base)
	if near := p.q.Near(); slices.Equal(moved, near[:min(1, len(near))]) {
		return walk{}
	}
	return walk{planner: p, Axis: dates}
}

func (w walk) isEmpty() bool { return w.floor >= w.End() }

// at returns the result at a position, or nil.
func (w walk) at(position int) *ledger.Result {
	if position < 0 || position >= w.End() {
		return nil
	}
	return w.e.At(w.Axis, position)
}

// count returns how many of the points have a result of some kind.
func (w walk) count(is func(*ledger.Result) bool) (count int) {
	for position := range max(0, w.End()) {
		if is(w.at(position)) {
			count++
		}
	}
	return count
}

// isSpent reports whether a point has passed. The search then goes on elsewhere, since that did not lead to the answer.
func (w walk) isSpent() bool {
	return w.count((*ledger.Result).Passes) > 0 && (w.releases == nil || slices.Contains(w.e.Probed(), w.releases))
}

// predatesCode reports whether a point has lacked a name that the code asks for.
func (w walk) predatesCode() bool { return w.count((*ledger.Result).LacksName) > 0 }

func (w walk) oldestFailure() int {
	if w.isEmpty() {
		return w.End()
	}
	return boundary.OldestFailure(w.e, w.Axis)
}

// probe returns the step for a position, unless that has been tried, or an older point is known to fail.
func (w walk) probe(position int) *ledger.Step {
	if position >= w.oldestFailure() {
		return nil
	}
	return w.retry(position)
}

// look is probe, with one try at a nearer point if that one cannot be tested.
func (w walk) look(position int) *ledger.Step {
	if w.at(position).Reading() != ledger.Untestable {
		return w.probe(position)
	}
	return w.probe(w.Halfway(position))
}

// retry is probe, whatever the older points have done.
func (w walk) retry(position int) (step *ledger.Step) {
	if position < 0 || position >= w.End() || w.isSpent() {
		return nil
	}
	if w.releases == nil {
		_, step = w.e.AskAt(w.Axis, position)
	} else {
		_, step = w.e.Probe(w.releases, position)
	}
	if step != nil {
		step.Left = boundary.Halvings(len(w.Usual(position, w.End())))
	}
	return step
}

// expectingAPass is retry, with the trial that would follow a pass for the next.
func (w walk) expectingAPass(position int) *ledger.Step {
	step := w.retry(position)
	if step != nil {
		if _, next := boundary.Find(w.e, w.Axis, boundary.Bracket{Good: position, Bad: w.End()}, boundary.Captured); next != nil {
			step.Ahead = next.Specs[:1]
		}
	}
	return step
}

// onThisPython raises the floor above the points that need another Python.
func (w walk) onThisPython() walk {
	for _, at := range w.Usual(w.floor, w.End()) {
		if w.floor = at; w.Points[at].Python == "" {
			break
		}
	}
	return w
}

// runnable returns the position of a version, or axis.None if no Python runs it.
func (w walk) runnable(version string) int {
	if w.releases == nil {
		return axis.None
	}
	at := w.releases.Position(version)
	if at != axis.None && w.Points[at].Spare && !w.Points[at].Yanked {
		return axis.None
	}
	return at
}

func (w walk) before() int {
	if w.releases == nil {
		return axis.None
	}
	return w.releases.Before()
}

// firstLook returns the release that a library in the traceback was made with, if that is of an older series, and else a short stride.
func (w walk) firstLook() int {
	if w.isEmpty() {
		return axis.None
	}
	if day := w.q.CallersDay(w.Name); !day.IsZero() {
		if at := w.releases.LastBefore(day); at >= w.floor && w.Points[at].Series != w.Points[w.End()].Series {
			return at
		}
	}
	return w.beyond(w.End(), shortStride)
}

// secondLook returns the position that is a long stride beyond the first look.
func (w walk) secondLook() int { return w.beyond(w.firstLook(), longStride) }

// probeSecondLook tries that position, unless a release has already been too old for the code.
func (w walk) probeSecondLook() *ledger.Step {
	if w.predatesCode() {
		return nil
	}
	return w.probe(w.secondLook())
}

// beyond returns the nearest end of a series that has behind it a share of the odds from a position to the floor, or else the floor.
func (w walk) beyond(from int, share float64) int {
	if w.isEmpty() || from <= w.floor {
		return axis.None
	}
	behind := func(at int) (sum float64) {
		for _, point := range w.Points[at+1 : from+1] {
			sum += point.Odds
		}
		return sum
	}
	for _, at := range slices.Backward(w.SeriesEnds(w.floor, from)) {
		if behind(at) >= share*behind(w.floor) {
			return at
		}
	}
	return w.floor
}

// endsMajor reports whether the end of a series is also that of a package's major version.
func (w walk) endsMajor(at int) bool {
	next := w.Usual(at, w.End())[1]
	return w.releases != nil && pep440.Series(w.Points[at].Label, 1) != pep440.Series(w.Points[next].Label, 1)
}

// recentMajor returns the last release of a major version that ended not long before the bad end, or axis.None.
// Where a package has a series every fortnight, the strides fall short of it.
func (w walk) recentMajor() int {
	const recentYears = 2
	for _, at := range slices.Backward(w.SeriesEnds(w.floor, w.oldestFailure())) {
		if point := w.Points[at]; w.endsMajor(at) && point.Python == "" && point.Released.After(w.Points[w.End()].Released.AddDate(-recentYears, 0, 0)) {
			return at
		}
	}
	return axis.None
}

// oldestUnlessShown tries the floor, unless some other trial has failed with a release of that series or an older one.
func (w walk) oldestUnlessShown() *ledger.Step {
	if w.isEmpty() {
		return nil
	}
	last := w.floor
	if ends := w.SeriesEnds(w.floor, w.End()); ends != nil && w.Points[ends[0]].Series == w.Points[last].Series {
		last = ends[0]
	}
	if w.e.FailsBackTo(w.Name, w.Points[last].Label) {
		return nil
	}
	return w.probe(w.floor)
}

// finish goes to the floor. If that cannot be tested, a stride may have gone past the good points into
// those that are too old to use, so it finds where those end.
func (w walk) finish() *ledger.Step {
	return cmp.Or(w.probe(w.floor), w.nearer(), w.betweenErrors())
}

func (w walk) nearer() *ledger.Step {
	if w.isEmpty() {
		return nil
	}
	return w.probe(boundary.Nearer(w.e, w.Axis, w.floor))
}

// maxUntestable bounds the points of one axis that are tried below a failure, where none can be tested.
const maxUntestable = 9

// betweenErrors halves each stretch whose ends fail at the same point with different errors. Releases that
// work may lie between those that are too old for the code and those that have a bug.
func (w walk) betweenErrors() *ledger.Step {
	near := axis.None
	for at := w.oldestFailure() - 1; at >= w.floor && w.count((*ledger.Result).IsOpen) < 2*maxUntestable; at-- {
		r := w.at(at)
		if r == nil {
			continue
		}
		if r.Fails() && w.at(near).Fails() && !r.FailsLike(w.at(near)) {
			if between := w.SeriesEnds(at, near); between != nil {
				return w.probe(between[len(between)/2])
			}
		}
		near = at
	}
	return nil
}

// belowUntestable tries the series that lie untried below the oldest failure: the end of a major version, and then
// the nearest. One unusable series need not be the end, but one that lacks a name which the code asks for is.
func (w walk) belowUntestable() *ledger.Step {
	floor := w.floor
	for at := floor; at < w.End(); at++ {
		if w.at(at).LacksName() {
			floor = at
		}
	}
	ends := w.SeriesEnds(floor, w.oldestFailure())
	slices.Reverse(ends)
	if at := slices.IndexFunc(ends, w.endsMajor); at >= 0 && w.at(ends[at]) == nil {
		return w.probe(ends[at])
	}
	if at := slices.IndexFunc(ends, func(at int) bool { return w.at(at) == nil }); at >= 0 && w.count((*ledger.Result).IsOpen) < maxUntestable {
		return w.probe(ends[at])
	}
	return nil
}
