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

// This file goes from a release that passes to a boundary that is proven.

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

// likely makes a boundary the outcome for the time being, unless it is nil.
func (j *judge) likely(b *Boundary) bool {
	if b != nil {
		j.Outcome = b
	}
	return true
}

// explainPass returns the boundary that a pass on an axis leads to, with its culprits. It returns nil if
// nothing there has passed, or if what made it pass is not on this axis.
func (j *judge) explainPass(releases *axis.Releases) *Boundary {
	needs := len(j.Needs)
	if j.tryUsersAlone(releases); len(j.Needs) > needs {
		return j.knownOn(releases)
	}
	b := j.locate(releases)
	if b == nil || !b.Narrowed {
		return b
	}
	// Another Python gives a set another order, with the same seed.
	if releases.Name == frameworks.Python && !guess.LacksName(&j.q.Code.Failure) && j.needed(j.q.WithOtherSeeds(j.e, j.e.BadEnd)) != nil {
		return nil
	}
	return j.attribute(b)
}

// locate narrows an axis from its last pass, and puts both sides on one Python. It returns nil as explainPass does.
func (j *judge) locate(releases *axis.Releases) *Boundary {
	within := boundary.Known(j.e, releases.Axis, boundary.Whole(releases.Axis), boundary.Captured)
	if within.Good == axis.None {
		return nil
	}
	// A release that has failed among other packages most likely fails here too.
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

// onOnePython takes a boundary whose sides ran on two Pythons, and looks for the failure on that of the passing side.
// If the failing release cannot be tested there, it first looks for the pass on the other one.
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
		case bad == b.Bad && failing.IsOpen() && b.Releases.List[b.Good].Supports(b.Failing.RanOn()):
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

// narrowAgain finds a boundary's error among the same releases on another Python.
func (j *judge) narrowAgain(b *Boundary, there *axis.Releases, bad int) *Boundary {
	sides, step := boundary.Find(j.e, there.Axis, boundary.Bracket{Good: b.Good, Bad: bad}, boundary.Like(b.Failing))
	if j.need(step); !sides.Failing.Reproduces() {
		sides.Later = b.Later
	}
	return &Boundary{Releases: there, Sides: sides, Narrowed: step == nil}
}

// prove needs what a boundary with its culprits still lacks: that the failure has not gone and come back since, and that it is no accident.
func (j *judge) prove(b *Boundary) {
	hint := j.q.Hint(b.Releases.Name)
	wheelsAgree := hint != nil && hint.Missing != "" && hint.Version == b.Passing.Label
	// A name that a __getattr__ serves is not in the files to be seen.
	b.ByName = wheelsAgree && hint.Otherwise == nil && b.Adjacent() && b.Failing.Reproduces() && guess.LacksName(b.Failing.Run.Failure)
	if !wheelsAgree { // they would have shown that the name came back
		j.tryReleaseBefore(b)
	}
	j.findCapturedWords(b)
	// No run of a wheel that lacks the name could have found it, so chance is no explanation.
	times := j.Confirmations
	if b.ByName && times == usualConfirmations && j.q.Confirm == 0 {
		times = 1
	}
	j.confirm(b.Passing, b.Failing, times)
	b.Proven = !j.pending()
}

// tryReleaseBefore needs the release before the reporter's, where a failure that went and came back is likeliest to show.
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
	// Where that one cannot be tested, the next two stand in for it.
	for at := releases.Before(); at > releases.Position(b.Failing.Label) && at > releases.Before()-3; at-- {
		tried := slices.IndexFunc(j.e.All(), func(r *ledger.Result) bool {
			return r.IsReleaseOf(name) && r.Label == releases.Points[at].Label && !r.Passes()
		})
		switch {
		case tried >= 0 && j.e.All()[tried].Reading() == ledger.Untestable:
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

// findCapturedWords looks for the release from which the message is the captured one, for a boundary at which it is another.
func (j *judge) findCapturedWords(b *Boundary) {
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
		b.CapturedWords = sides.Failing.Label
	}
}

// addFix looks for the end of a failure that starts on another Python than the reporter's, who cannot go back to before it.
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
