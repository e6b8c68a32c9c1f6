package conclude

import (
	"slices"
	"time"

	"github.com/reprobox/reprobox/internal/bisection/boundary"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/suspects"
	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/trial/axis"
)

// This file makes sure that no more recent change explains a failure. An old release of a library may
// well pass because it did not yet use what a dependency has since removed.

// maxRivals bounds the later packages that are taken back one at a time.
const maxRivals = 3

// mostRecent returns the boundary that is the answer, and makes the others workarounds. A regression comes before a fix.
// It returns nil if the latest of them is known not to be the last change that matters.
func (j *judge) mostRecent(found []*Boundary) *Boundary {
	slices.SortStableFunc(found, func(a, b *Boundary) int {
		switch {
		case a.Releases.NewestFirst == b.Releases.NewestFirst:
			return j.dayOf(b).Compare(j.dayOf(a))
		case a.Releases.NewestFirst:
			return 1
		}
		return -1
	})
	best := found[0]
	for _, other := range found[1:] {
		switch {
		case other.Releases.Name != best.Releases.Name:
			j.Workarounds = append(j.Workarounds, other)
		case other.Releases.NewestFirst && !best.Releases.NewestFirst && other.Adjacent():
			best.Fix = other
		}
	}
	day := j.dayOf(best)
	if day.IsZero() || j.q.Chosen != nil || j.q.FindFix || cuda.IsLibrary(best.Releases.Name) {
		return best
	}
	rivals := j.rivalsOf(best, day)
	if len(rivals) > 0 && !best.Releases.NewestFirst {
		then := j.ask(j.inItsDay(best, day, rivals))
		if then == nil {
			return best
		}
		if then.Passes() {
			j.Workarounds = append(j.Workarounds, best)
			return nil
		}
	}
	for i, name := range rivals {
		if i >= maxRivals || !j.takeBack(name, day) {
			best.Unchecked = append(best.Unchecked, name)
		}
	}
	return best
}

// dayOf returns the time by which a boundary's change was out, or zero.
func (j *judge) dayOf(b *Boundary) time.Time {
	changed := b.OfCapturedError().Failing
	if b.Releases.NewestFirst {
		changed = b.Passing
	}
	if changed.Released.IsZero() {
		return time.Time{}
	}
	return changed.Released.UTC().Add(24 * time.Hour)
}

// rivalsOf returns the suspects that the reporter has from after a boundary's day, and that no trial has shown to fail as they were then.
// If the boundary is a fix, or is where a missing name went, only the code that asks for it can be a rival.
func (j *judge) rivalsOf(b *Boundary, day time.Time) []string {
	own, failing, catalog := b.Releases.Name, b.OfCapturedError().Failing, j.q.Catalog
	names := j.q.Suspects.Packages()
	if j.pythonOfItsDay(b, day) != "" {
		names = append(names, frameworks.Python)
	}
	hint := j.q.Hint(own)
	if b.Releases.NewestFirst || hint != nil && hint.Version == b.Passing.Label && (hint.Missing != "" || suspects.LacksAttributeOf(j.q.Code, own)) {
		names = suspects.InTraceback(j.q.Code)
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return frameworks.AreOne(own, name) || frameworks.AreOne(own, j.q.Suspects.Pinners[name]) || j.q.IsHeld(name)
	})
	catalog.Fetch(names...)
	return slices.DeleteFunc(names, func(name string) bool {
		return !catalog.Released(name, failing.Version(name)).After(day) || j.failedAsOf(name, day)
	})
}

// failedAsOf reports whether the failure has shown without a package, or with a release from before a day.
func (j *judge) failedAsOf(name string, day time.Time) bool {
	return slices.ContainsFunc(j.e.All(), func(r *ledger.Result) bool {
		return r.Reproduces() && !j.q.Catalog.Released(name, r.Version(name)).After(day)
	})
}

// inItsDay is the trial of a boundary's failing release among the other packages of its day, and on that day's Python if Python is a rival.
func (j *judge) inItsDay(b *Boundary, day time.Time, rivals []string) ledger.Trial {
	captured := &Boundary{Releases: b.Releases, Sides: b.OfCapturedError()}
	t := ledger.Trial{Kind: ledger.OfItsDay, Name: b.Releases.Name, Point: captured.Failing.Point}
	t.Spec = holding(captured)
	t.Spec.Environment.AsOf = day
	// Once it has cleared Python, the trial must still be the same one.
	if python := j.pythonOfItsDay(b, day); python != "" {
		moved := t
		moved.Python, moved.Spec.Environment.Python = python, python
		if slices.Contains(rivals, frameworks.Python) || j.e.Result(moved) != nil {
			return moved
		}
	}
	return t
}

// pythonOfItsDay returns an installed Python that runs a boundary's failing release, if the one that did came out after a day, or "".
func (j *judge) pythonOfItsDay(b *Boundary, day time.Time) string {
	if b.Releases.Name == frameworks.Python {
		return ""
	}
	captured := b.OfCapturedError()
	return j.q.Catalog.PythonOfTheDay(captured.Failing.RanOn(), day, func(python string) bool {
		return slices.Contains(j.q.Catalog.Machine.Pythons, python) && b.Releases.List[captured.Bad].Supports(python)
	})
}

// takeBack needs a rival's trial at its release of a day or, if that cannot be tested, at a nearer one.
// A pass there opens that rival's axis. It reports whether the rival has been, or may yet be, tested.
func (j *judge) takeBack(name string, day time.Time) bool {
	older := j.q.Older(name, j.e.Base)
	if older == nil {
		return false
	}
	at := older.LastBefore(day)
	if at == older.End() {
		return false
	}
	if then := j.needed(j.e.Probe(older, at)); !then.IsOpen() {
		return true
	}
	if nearer := older.Halfway(at); boundary.OldestFailure(j.e, older.Axis) > nearer {
		return j.needed(j.e.Probe(older, nearer)) == nil
	}
	return false
}

// knownOn returns the sides that an axis has so far, or nil if it lacks one.
func (j *judge) knownOn(releases *axis.Releases) *Boundary {
	within := boundary.Known(j.e, releases.Axis, boundary.Whole(releases.Axis), boundary.Captured)
	if within.Good == axis.None || j.e.At(releases.Axis, within.Bad) == nil {
		return nil
	}
	return &Boundary{Releases: releases, Sides: boundary.Sides{Bracket: within, Passing: j.e.At(releases.Axis, within.Good), Failing: j.e.At(releases.Axis, within.Bad)}}
}

// olderThanAny returns an axis's sides if even its failing one is older than another package's boundary. It need not be narrowed then.
func (j *judge) olderThanAny(releases *axis.Releases, found []*Boundary) *Boundary {
	b := j.knownOn(releases)
	if b == nil || releases.NewestFirst || j.dayOf(b).IsZero() || !slices.ContainsFunc(found, func(other *Boundary) bool {
		return !other.Releases.NewestFirst && other.Releases.Name != releases.Name && j.dayOf(other).After(j.dayOf(b))
	}) {
		return nil
	}
	return b
}

// tryUsersAlone is for a pass that took a later library back too, one that the code imports and that is built on the
// package. That library may well be why it passed, so it is tried alone, halfway back, before the package's releases are narrowed.
func (j *judge) tryUsersAlone(releases *axis.Releases) {
	b, own := j.knownOn(releases), j.q.Code.Package(releases.Name)
	if b == nil || own == nil || releases.NewestFirst || b.Passing.Python != "" {
		return
	}
	for _, name := range j.q.Near() {
		_, isDependency := own.Requires[name]
		version := b.Passing.Version(name)
		if isDependency || name == own.Name || version == "" || j.e.FailsBackTo(name, version) || !j.q.Catalog.Released(name, j.e.BadEnd.Version(name)).After(j.dayOf(b)) {
			continue
		}
		if older := j.q.Older(name, j.e.Base); older != nil && older.Position(version) != axis.None {
			j.needed(j.e.Probe(older, older.Halfway(older.Position(version))))
		}
	}
}
