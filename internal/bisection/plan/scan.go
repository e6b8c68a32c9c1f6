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

// A stride jumps back over this share of an axis's remaining odds.
const (
	shortStride = 0.5
	longStride  = 0.7
)

// scan is the search for a passing point, moving away from the bad end of an axis. The zero scan has no points, and proposes nothing.
type scan struct {
	*planner
	axis.Axis
	// releases is nil for the axis of dates.
	releases *axis.Releases
	// floor is the farthest position that the scan tries.
	floor int
}

func (p *planner) scanOf(releases *axis.Releases) scan {
	if releases == nil {
		return scan{}
	}
	return scan{planner: p, Axis: releases.Axis, releases: releases, floor: catalog.Floor(releases)}
}

// dates returns the scan of the whole environment by date. It is empty if that would change only the first suspect.
func (p *planner) dates() scan {
	dates, moved := p.q.Dates(p.e.Base)
	if top := p.q.TopSuspects(); slices.Equal(moved, top[:min(1, len(top))]) {
		return scan{}
	}
	return scan{planner: p, Axis: dates}
}

func (s scan) isEmpty() bool { return s.floor >= s.End() }

// at returns the result at a position, or nil.
func (s scan) at(position int) *ledger.Result {
	if position < 0 || position >= s.End() {
		return nil
	}
	return s.e.At(s.Axis, position)
}

// count returns how many points have a result that satisfies is.
func (s scan) count(is func(*ledger.Result) bool) (count int) {
	for position := range max(0, s.End()) {
		if is(s.at(position)) {
			count++
		}
	}
	return count
}

// hasPassed reports whether a point has already passed. If plan is still asked for steps, that pass did not lead to the answer.
func (s scan) hasPassed() bool {
	return s.count((*ledger.Result).Passes) > 0 && (s.releases == nil || slices.Contains(s.e.Probed(), s.releases))
}

// predatesCode reports whether some point is so old that it is missing a name that the code uses.
func (s scan) predatesCode() bool { return s.count((*ledger.Result).HasMissingName) > 0 }

func (s scan) oldestFailure() int {
	if s.isEmpty() {
		return s.End()
	}
	return boundary.OldestFailure(s.e, s.Axis)
}

// probe returns the step for a position, unless that has been tried, or an older point is known to fail.
func (s scan) probe(position int) *ledger.Step {
	if position >= s.oldestFailure() {
		return nil
	}
	return s.probeAnyway(position)
}

// probeOrNearer is probe, with one try at a nearer point if the position cannot be tested.
func (s scan) probeOrNearer(position int) *ledger.Step {
	if s.at(position).Status() != ledger.Untestable {
		return s.probe(position)
	}
	return s.probe(s.Halfway(position))
}

// probeAnyway is probe, even if an older point is known to fail.
func (s scan) probeAnyway(position int) (step *ledger.Step) {
	if position < 0 || position >= s.End() || s.hasPassed() {
		return nil
	}
	if s.releases == nil {
		_, step = s.e.AskAt(s.Axis, position)
	} else {
		_, step = s.e.Probe(s.releases, position)
	}
	if step != nil {
		step.Remaining = boundary.Halvings(len(s.Usual(position, s.End())))
	}
	return step
}

// expectingAPass is probeAnyway, and also prefetches the trial that would follow a pass.
func (s scan) expectingAPass(position int) *ledger.Step {
	step := s.probeAnyway(position)
	if step != nil {
		if _, next := boundary.Find(s.e, s.Axis, boundary.Bracket{Good: position, Bad: s.End()}, boundary.Captured); next != nil {
			step.Prefetch = next.Specs[:1]
		}
	}
	return step
}

// onThisPython raises the floor above the points that need another Python.
func (s scan) onThisPython() scan {
	for _, at := range s.Usual(s.floor, s.End()) {
		if s.floor = at; s.Points[at].Python == "" {
			break
		}
	}
	return s
}

// runnable returns the position of a version, or axis.None if it runs on no supported Python.
func (s scan) runnable(version string) int {
	if s.releases == nil {
		return axis.None
	}
	at := s.releases.Position(version)
	if at != axis.None && s.Points[at].Spare && !s.Points[at].Yanked {
		return axis.None
	}
	return at
}

func (s scan) before() int {
	if s.releases == nil {
		return axis.None
	}
	return s.releases.Before()
}

// firstTarget returns the release that was current when the calling library came out, if that is in an older series.
// Otherwise it returns the position a short stride back.
func (s scan) firstTarget() int {
	if s.isEmpty() {
		return axis.None
	}
	if day := s.q.CallerReleaseDate(s.Name); !day.IsZero() {
		if at := s.releases.LastBefore(day); at >= s.floor && s.Points[at].Series != s.Points[s.End()].Series {
			return at
		}
	}
	return s.beyond(s.End(), shortStride)
}

// secondTarget returns the position a long stride beyond the first target.
func (s scan) secondTarget() int { return s.beyond(s.firstTarget(), longStride) }

// probeSecondTarget tries the second target, unless a release has already been too old for the code.
func (s scan) probeSecondTarget() *ledger.Step {
	if s.predatesCode() {
		return nil
	}
	return s.probe(s.secondTarget())
}

// beyond returns the nearest series end that jumps over at least share of the odds between from and the floor, or else the floor.
func (s scan) beyond(from int, share float64) int {
	if s.isEmpty() || from <= s.floor {
		return axis.None
	}
	behind := func(at int) (sum float64) {
		for _, point := range s.Points[at+1 : from+1] {
			sum += point.Odds
		}
		return sum
	}
	for _, at := range slices.Backward(s.SeriesEnds(s.floor, from)) {
		if behind(at) >= share*behind(s.floor) {
			return at
		}
	}
	return s.floor
}

// endsMajor reports whether the end of a series is also the end of a major version.
func (s scan) endsMajor(at int) bool {
	next := s.Usual(at, s.End())[1]
	return s.releases != nil && pep440.Series(s.Points[at].Label, 1) != pep440.Series(s.Points[next].Label, 1)
}

// recentMajor returns the last release of a major version that ended not long before the bad end, or axis.None.
// The strides do not reach it if a package starts a new series every two weeks.
func (s scan) recentMajor() int {
	const recentYears = 2
	for _, at := range slices.Backward(s.SeriesEnds(s.floor, s.oldestFailure())) {
		if point := s.Points[at]; s.endsMajor(at) && point.Python == "" && point.Released.After(s.Points[s.End()].Released.AddDate(-recentYears, 0, 0)) {
			return at
		}
	}
	return axis.None
}

// oldestUnlessShown tries the floor, unless some other trial has failed with a release of that series or an older one.
func (s scan) oldestUnlessShown() *ledger.Step {
	if s.isEmpty() {
		return nil
	}
	last := s.floor
	if ends := s.SeriesEnds(s.floor, s.End()); ends != nil && s.Points[ends[0]].Series == s.Points[last].Series {
		last = ends[0]
	}
	if s.e.FailsBackTo(s.Name, s.Points[last].Label) {
		return nil
	}
	return s.probe(s.floor)
}

// finish tries the floor. If that cannot be tested, a stride may have jumped over the passing releases into those that are too old to use,
// so it searches for where the unusable ones end.
func (s scan) finish() *ledger.Step {
	return cmp.Or(s.probe(s.floor), s.nearer(), s.betweenErrors())
}

func (s scan) nearer() *ledger.Step {
	if s.isEmpty() {
		return nil
	}
	return s.probe(boundary.Nearer(s.e, s.Axis, s.floor))
}

// maxUntestable limits how many untestable points are tried below the oldest failure of an axis.
const maxUntestable = 9

// betweenErrors bisects each range whose ends fail at the same point with different errors.
// Passing releases may lie between those that are too old for the code and those that have the bug.
func (s scan) betweenErrors() *ledger.Step {
	near := axis.None
	for at := s.oldestFailure() - 1; at >= s.floor && s.count((*ledger.Result).IsUndecided) < 2*maxUntestable; at-- {
		r := s.at(at)
		if r == nil {
			continue
		}
		if r.Fails() && s.at(near).Fails() && !r.FailsLike(s.at(near)) {
			if between := s.SeriesEnds(at, near); between != nil {
				return s.probe(between[len(between)/2])
			}
		}
		near = at
	}
	return nil
}

// belowUntestable tries the untried series below the oldest failure: first the end of a major version, and then the nearest series.
// It continues past an unusable series, but not past one that is missing a name that the code uses.
func (s scan) belowUntestable() *ledger.Step {
	floor := s.floor
	for at := floor; at < s.End(); at++ {
		if s.at(at).HasMissingName() {
			floor = at
		}
	}
	ends := s.SeriesEnds(floor, s.oldestFailure())
	slices.Reverse(ends)
	if at := slices.IndexFunc(ends, s.endsMajor); at >= 0 && s.at(ends[at]) == nil {
		return s.probe(ends[at])
	}
	if at := slices.IndexFunc(ends, func(at int) bool { return s.at(at) == nil }); at >= 0 && s.count((*ledger.Result).IsUndecided) < maxUntestable {
		return s.probe(ends[at])
	}
	return nil
}
