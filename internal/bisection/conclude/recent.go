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

// This file checks that no more recent change explains a failure.
// An old release of a library may pass only because it did not yet use something that a dependency has since removed.

// maxLaterSuspects limits how many packages released after the boundary are downgraded one at a time.
const maxLaterSuspects = 3

// mostRecent returns the boundary that is the answer, and records the others as workarounds.
// It prefers a regression to a fix. It returns nil if a change after the latest boundary is known to matter.
func (j *judge) mostRecent(found []*Boundary) *Boundary {
	slices.SortStableFunc(found, func(a, b *Boundary) int {
		switch {
		case a.Releases.NewestFirst == b.Releases.NewestFirst:
			return j.dateOf(b).Compare(j.dateOf(a))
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
	day := j.dateOf(best)
	if day.IsZero() || j.q.Chosen != nil || j.q.FindFix || cuda.IsLibrary(best.Releases.Name) {
		return best
	}
	later := j.laterSuspects(best, day)
	if len(later) > 0 && !best.Releases.NewestFirst {
		then := j.ask(j.atReleaseDate(best, day, later))
		if then == nil {
			return best
		}
		if then.Passes() {
			j.Workarounds = append(j.Workarounds, best)
			return nil
		}
	}
	for i, name := range later {
		if i >= maxLaterSuspects || !j.tryDowngrade(name, day) {
			best.Unchecked = append(best.Unchecked, name)
		}
	}
	return best
}

// dateOf returns a time by which a boundary's change had been released, or zero.
func (j *judge) dateOf(b *Boundary) time.Time {
	changed := b.OfCapturedError().Failing
	if b.Releases.NewestFirst {
		changed = b.Passing
	}
	if changed.Released.IsZero() {
		return time.Time{}
	}
	return changed.Released.UTC().Add(24 * time.Hour)
}

// laterSuspects returns the suspects whose captured release is newer than day, and that no trial has shown to fail as of that day.
// If the boundary is a fix, or the removal of a name, only the packages in the traceback count.
func (j *judge) laterSuspects(b *Boundary, day time.Time) []string {
	own, failing, catalog := b.Releases.Name, b.OfCapturedError().Failing, j.q.Catalog
	names := j.q.Suspects.Packages()
	if j.pythonAtRelease(b, day) != "" {
		names = append(names, frameworks.Python)
	}
	hint := j.q.Hint(own)
	if b.Releases.NewestFirst || hint != nil && hint.Version == b.Passing.Label && (hint.Missing != "" || suspects.IsMissingAttributeOf(j.q.Code, own)) {
		names = suspects.InTraceback(j.q.Code)
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return frameworks.SamePackage(own, name) || frameworks.SamePackage(own, j.q.Suspects.Pinners[name]) || j.q.IsPinned(name)
	})
	catalog.Fetch(names...)
	return slices.DeleteFunc(names, func(name string) bool {
		return !catalog.Released(name, failing.Version(name)).After(day) || j.failedAsOf(name, day)
	})
}

// failedAsOf reports whether the failure was reproduced without a package, or with a release no later than day.
func (j *judge) failedAsOf(name string, day time.Time) bool {
	return slices.ContainsFunc(j.e.All(), func(r *ledger.Result) bool {
		return r.Reproduces() && !j.q.Catalog.Released(name, r.Version(name)).After(day)
	})
}

// atReleaseDate returns the trial of a boundary's failing release with all other packages as of day.
// If Python is a later suspect, the trial also uses the Python of that day.
func (j *judge) atReleaseDate(b *Boundary, day time.Time, later []string) ledger.Trial {
	captured := &Boundary{Releases: b.Releases, Sides: b.OfCapturedError()}
	t := ledger.Trial{Kind: ledger.AtReleaseDate, Name: b.Releases.Name, Point: captured.Failing.Point}
	t.Spec = failingSpec(captured)
	t.Spec.Environment.AsOf = day
	// After this trial has cleared Python, Python is no longer a later suspect, but the same trial must still be returned.
	if python := j.pythonAtRelease(b, day); python != "" {
		moved := t
		moved.Python, moved.Spec.Environment.Python = python, python
		if slices.Contains(later, frameworks.Python) || j.e.Result(moved) != nil {
			return moved
		}
	}
	return t
}

// pythonAtRelease returns an older installed Python that supports a boundary's failing release, if the Python that it ran on was released
// after day. Otherwise it returns "".
func (j *judge) pythonAtRelease(b *Boundary, day time.Time) string {
	if b.Releases.Name == frameworks.Python {
		return ""
	}
	captured := b.OfCapturedError()
	return j.q.Catalog.PythonAsOf(captured.Failing.RanOn(), day, func(python string) bool {
		return slices.Contains(j.q.Catalog.Machine.Pythons, python) && b.Releases.List[captured.Bad].Supports(python)
	})
}

// tryDowngrade requests a trial of a package's release as of day or, if that cannot be tested, of a nearer release.
// A pass starts a search of that package. It reports whether the package has been tested, or may still be.
func (j *judge) tryDowngrade(name string, day time.Time) bool {
	older := j.q.Older(name, j.e.Base)
	if older == nil {
		return false
	}
	at := older.LastBefore(day)
	if at == older.End() {
		return false
	}
	if then := j.needed(j.e.Probe(older, at)); !then.IsUndecided() {
		return true
	}
	if nearer := older.Halfway(at); boundary.OldestFailure(j.e, older.Axis) > nearer {
		return j.needed(j.e.Probe(older, nearer)) == nil
	}
	return false
}

// knownOn returns the best boundary that the evidence gives on an axis so far, or nil if either side is missing.
func (j *judge) knownOn(releases *axis.Releases) *Boundary {
	within := boundary.Known(j.e, releases.Axis, boundary.Whole(releases.Axis), boundary.Captured)
	if within.Good == axis.None || j.e.At(releases.Axis, within.Bad) == nil {
		return nil
	}
	return &Boundary{Releases: releases, Sides: boundary.Sides{Bracket: within, Passing: j.e.At(releases.Axis, within.Good), Failing: j.e.At(releases.Axis, within.Bad)}}
}

// olderThanAny returns an axis's boundary if even its failing side is older than another package's boundary.
// Such a boundary cannot be the answer, so it need not be narrowed.
func (j *judge) olderThanAny(releases *axis.Releases, found []*Boundary) *Boundary {
	b := j.knownOn(releases)
	if b == nil || releases.NewestFirst || j.dateOf(b).IsZero() || !slices.ContainsFunc(found, func(other *Boundary) bool {
		return !other.Releases.NewestFirst && other.Releases.Name != releases.Name && j.dateOf(other).After(j.dateOf(b))
	}) {
		return nil
	}
	return b
}

// tryDependentsAlone handles a passing trial that also downgraded a newer library, one that the code imports and that builds on the
// package. That library may be why the trial passed, so it is downgraded alone, by half as far, before the package is bisected.
func (j *judge) tryDependentsAlone(releases *axis.Releases) {
	b, own := j.knownOn(releases), j.q.Code.Package(releases.Name)
	if b == nil || own == nil || releases.NewestFirst || b.Passing.Python != "" {
		return
	}
	for _, name := range j.q.TopSuspects() {
		_, isDependency := own.Requires[name]
		version := b.Passing.Version(name)
		if isDependency || name == own.Name || version == "" || j.e.FailsBackTo(name, version) || !j.q.Catalog.Released(name, j.e.BadEnd.Version(name)).After(j.dateOf(b)) {
			continue
		}
		if older := j.q.Older(name, j.e.Base); older != nil && older.Position(version) != axis.None {
			j.needed(j.e.Probe(older, older.Halfway(older.Position(version))))
		}
	}
}
