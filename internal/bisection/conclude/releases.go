package conclude

import (
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/boundary"
	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/strategy/guess"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/internal/trial/axis"
)

// This file goes from a passing release to a proven boundary.

// amongReleases concludes from the axes on which a release has passed. It reports false if none of them holds the answer.
func (j *judge) amongReleases() bool {
	var found []*Boundary
	for _, releases := range slices.Backward(j.e.Probed()) {
		if older := j.olderThanAny(releases, found); older != nil {
			j.Workarounds = append(j.Workarounds, older)
			continue
		}
		b := j.explainPass(releases)
		if j.pending() && (b == nil || !b.Narrowed) {
			return j.likely(b)
		}
		if b != nil {
			found = append(found, b)
		}
	}
	if found == nil {
		return false
	}
	if at := slices.IndexFunc(found, func(b *Boundary) bool { return b.Build.isToBlame() }); at >= 0 {
		j.blameBuild(found[at])
		return true
	}
	b := j.mostRecent(found)
	if b == nil {
		return j.pending() && j.likely(nil)
	}
	j.Outcome = b
	j.prove(b)
	if b.Proven {
		j.addFix(b)
		j.measureSteps(b)
	}
	return true
}

// likely makes a boundary the provisional outcome, unless it is nil. It always returns true.
func (j *judge) likely(b *Boundary) bool {
	if b != nil {
		j.Outcome = b
	}
	return true
}

// explainPass returns the boundary that a pass on an axis leads to, with its culprits.
// It returns nil if nothing on the axis has passed, or if the cause of the pass is not on this axis.
func (j *judge) explainPass(releases *axis.Releases) *Boundary {
	needs := len(j.Needs)
	if j.tryDependentsAlone(releases); len(j.Needs) > needs {
		return j.knownOn(releases)
	}
	b := j.locate(releases)
	if b == nil || !b.Narrowed {
		return b
	}
	if mayBePythonBuilds(b.Passing, b.Failing) {
		return nil
	}
	// Set iteration order differs between Pythons, even with the same hash seed.
	if releases.Name == frameworks.Python && !guess.IsMissingName(&j.q.Code.Failure) && j.needed(j.q.WithOtherSeeds(j.e, j.e.BadEnd)) != nil {
		return nil
	}
	return j.attribute(b)
}

// locate narrows an axis from its last pass, and runs both sides on the same Python. It returns nil in the same cases as explainPass.
func (j *judge) locate(releases *axis.Releases) *Boundary {
	within := boundary.Known(j.e, releases.Axis, boundary.Whole(releases.Axis), boundary.Captured)
	if within.Good == axis.None {
		return nil
	}
	// A release that has failed in another environment most likely fails here too.
	for _, version := range j.e.Versions(releases.Name, (*ledger.Result).Reproduces) {
		if at := releases.Position(version); at > within.Good && at < within.Bad && j.e.At(releases.Axis, at) == nil {
			within.Bad = at
		}
	}
	sides, step := boundary.FindThroughErrors(j.e, releases.Axis, within)
	if step != nil {
		j.need(step)
		return j.knownOn(releases)
	}
	b := &Boundary{Releases: releases, Sides: sides}
	if !b.OfCapturedError().Failing.Reproduces() {
		return nil
	}
	if releases.Name != frameworks.Python && b.Passing.RanOn() != b.Failing.RanOn() {
		return j.onOnePython(b)
	}
	b.Narrowed = true
	return b
}

// onOnePython takes a boundary whose sides ran on different Pythons, and looks for the failure on the passing side's Python.
// If the failing release cannot be tested there, it first tries the passing release on the failing side's Python.
func (j *judge) onOnePython(b *Boundary) *Boundary {
	python, side := b.Passing.RanOn(), boundary.Like(b.Failing)
	there := j.q.OnPython(b.Releases, python, b.Good, b.Passing.Point)
	last := there.End()
	for last > b.Bad && !there.List[last].Supports(python) {
		last--
	}
	for _, bad := range []int{b.Bad, last} {
		failing := j.askAt(there.Axis, bad)
		switch {
		case failing == nil:
			return b
		case side(failing) == search.Bad:
			return j.narrowAgain(b, there, bad)
		case bad == b.Bad && failing.IsUndecided() && b.Releases.List[b.Good].Supports(b.Failing.RanOn()):
			back := j.q.OnPython(b.Releases, b.Failing.RanOn(), b.Bad, b.Failing.Point)
			if passing := j.askAt(back.Axis, b.Good); passing == nil {
				return b
			} else if passing.Passes() {
				return j.narrowAgain(b, back, b.Bad)
			}
		}
	}
	return nil
}

// narrowAgain repeats the search for a boundary among the same releases on another Python.
func (j *judge) narrowAgain(b *Boundary, there *axis.Releases, bad int) *Boundary {
	sides, step := boundary.Find(j.e, there.Axis, boundary.Bracket{Good: b.Good, Bad: bad}, boundary.Like(b.Failing))
	if j.need(step); !sides.Failing.Reproduces() {
		sides.Later = b.Later
	}
	return &Boundary{Releases: there, Sides: sides, Narrowed: step == nil}
}

// prove requests the remaining checks of a boundary: that the failure was not fixed and reintroduced later, and that it is not flaky.
func (j *judge) prove(b *Boundary) {
	hint := j.q.Hint(b.Releases.Name)
	wheelsAgree := hint != nil && hint.Missing != "" && hint.Version == b.Passing.Label
	// A name provided by a __getattr__ cannot be seen in the files.
	b.ByName = wheelsAgree && hint.Otherwise == nil && b.Adjacent() && b.Failing.Reproduces() && guess.IsMissingName(b.Failing.Run.Failure)
	if !wheelsAgree { // the wheels would have shown if the name had been restored
		j.tryReleaseBefore(b)
	}
	j.findCapturedMessage(b)
	// Flakiness cannot explain this failure, since no run could find a name that is not in the wheel.
	times := j.Confirmations
	if b.ByName && times == usualConfirmations && j.q.Confirm == 0 {
		times = 1
	}
	j.confirm(b.Passing, b.Failing, times)
	b.Proven = !j.pending()
}

// tryReleaseBefore requests the release before the reporter's, the likeliest place to notice a failure that was fixed and reintroduced.
// A pass there moves the boundary.
func (j *judge) tryReleaseBefore(b *Boundary) {
	releases, name := b.Releases, b.Releases.Name
	if releases.NewestFirst || cuda.IsLibrary(name) {
		return
	}
	// A culprit's own axis may end below the reporter's release.
	whole := j.q.Older(name, j.e.Base)
	isOwn := whole == nil || j.q.GoodEnv != nil || whole.Points[whole.End()].Label == releases.Points[releases.End()].Label
	if !isOwn {
		releases = whole
	}
	// If that release cannot be tested, the two before it are tried instead.
	for at := releases.Before(); at > releases.Position(b.Failing.Label) && at > releases.Before()-3; at-- {
		tried := slices.IndexFunc(j.e.All(), func(r *ledger.Result) bool {
			return r.IsReleaseOf(name) && r.Label == releases.Points[at].Label && !r.Passes()
		})
		switch {
		case tried >= 0 && j.e.All()[tried].Status() == ledger.Untestable:
			continue
		case tried >= 0:
		case isOwn:
			j.askAt(releases.Axis, at)
		default:
			j.needed(j.e.Probe(releases, at))
		}
		return
	}
}

// findCapturedMessage looks for the first release with the captured message, if the message at the boundary is different.
func (j *judge) findCapturedMessage(b *Boundary) {
	releases, captured := b.Releases.Axis, &j.q.Code.Failure
	if !b.Failing.IsReworded(captured) || j.e.BadEnd.IsReworded(captured) {
		return
	}
	sides, step := boundary.Find(j.e, releases, boundary.Bracket{Good: b.Bad, Bad: releases.End()}, func(r *ledger.Result) search.Answer {
		if r.IsReworded(captured) {
			return search.Good
		}
		return boundary.Captured(r)
	})
	if j.need(step); step == nil && sides.Failing.Reproduces() && !sides.Failing.IsReworded(captured) {
		b.CapturedMessageSince = sides.Failing.Label
	}
}

// addFix looks for the fix of a failure whose last good release needs another Python, since the reporter cannot simply downgrade to it.
func (j *judge) addFix(b *Boundary) {
	name := b.Releases.Name
	if b.Fix != nil {
		j.confirm(b.Fix.Passing, b.Fix.Failing, j.Confirmations)
		b.Fix.Proven = !j.pending()
		return
	}
	if b.Releases.NewestFirst || name == frameworks.Python || b.Passing.RanOn() == j.e.BadEnd.RanOn() || j.q.Good != "" || j.q.Code.Symptom.Compares() {
		return
	}
	if newer := j.q.Newer(name, j.e.Base); newer != nil && catalog.Floor(newer) < newer.End() {
		j.needed(j.e.Probe(newer, catalog.Floor(newer)))
	}
}
