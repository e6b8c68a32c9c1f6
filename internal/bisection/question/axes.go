package question

import (
	"maps"
	"slices"
	"time"

	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/bisection/suspects"
	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
)

// This file builds each axis once and caches it, so that axes can be compared by pointer.

// maxTopSuspects is how many suspects are searched individually before the whole environment is moved back by date.
const maxTopSuspects = 3

type axisID struct {
	name, from, to, python string
	base                   trial.Key
	// of and kept are set by OnPython: the original axis, and the key of the point that is not moved.
	of   *axis.Releases
	kept trial.Key
}

type dates struct {
	axis  axis.Axis
	moved []string
}

// History returns a suspect's releases, or false if it cannot be searched.
func (q *Question) History(name string) (catalog.History, bool) {
	switch {
	case q.Chosen != nil && frameworks.SamePackage(q.Chosen.Name, name):
		return *q.Chosen, true
	case q.IsPinned(name) || !q.IsSelected(name):
		return catalog.History{}, false
	}
	return q.Catalog.History(name)
}

// Older returns the axis of a suspect's releases up to the reporter's, or nil if it cannot be searched.
func (q *Question) Older(name string, base trial.Spec) *axis.Releases {
	h, ok := q.History(name)
	if !ok {
		return nil
	}
	return q.Between(h, 0, base)
}

// Newer returns the axis of a suspect's releases from the newest down to the reporter's, or nil if there is no newer release.
func (q *Question) Newer(name string, base trial.Spec) *axis.Releases {
	h, ok := q.History(name)
	if !ok || h.BadEnd == h.Newest() {
		return nil
	}
	return q.Between(h, h.Newest(), base)
}

// Between returns the axis of a history's releases, from the position from to the bad end.
func (q *Question) Between(h catalog.History, from int, base trial.Spec) *axis.Releases {
	id := axisID{name: h.Name, from: h.Releases[from].Label, to: h.Captured(), base: base.Key()}
	if q.axes[id] != nil {
		return q.axes[id]
	}
	releases := q.Catalog.LayOut(h, from, base)
	q.axes[id] = releases
	if from == h.BadEnd { // the first trial must not wait for the hints, which read wheels
		return releases
	}
	if !releases.NewestFirst {
		discountBefore(releases.Axis, q.CallerReleaseDate(h.Name))
	}
	if hint := q.Hint(h.Name); hint != nil && hint.Newer == releases.NewestFirst {
		hint.Favour(releases)
	}
	return releases
}

// OnPython returns a copy of an axis in which every point runs on python, except that position at holds the point kept.
func (q *Question) OnPython(releases *axis.Releases, python string, at int, kept axis.Point) *axis.Releases {
	id := axisID{of: releases, python: python, kept: kept.Spec.Key()}
	if q.axes[id] == nil {
		q.axes[id] = q.Catalog.AllOn(releases, python)
		q.axes[id].Points[at] = kept
	}
	return q.axes[id]
}

// Dates returns the axis of the whole environment by date, and the packages that change along it. The axis is empty if none changes.
func (q *Question) Dates(base trial.Spec) (axis.Axis, []string) {
	key := base.Key()
	if known, ok := q.dates[key]; ok || q.Chosen != nil {
		return known.axis, known.moved
	}
	names := slices.Concat(q.Suspects.Packages(), slices.Sorted(maps.Keys(q.Suspects.Pinners)))
	q.Catalog.Fetch(names...)
	var packages []catalog.DatedPackage
	for _, name := range names {
		if h, ok := q.History(name); ok {
			packages = append(packages, catalog.DatedPackage{History: h, Weight: q.Suspicion(name), DecidesPython: slices.Contains(q.Suspects.Direct, name)})
		}
	}
	a, moved := q.Catalog.Dates(packages, base)
	discountBefore(a, q.CallerReleaseDate(""))
	q.dates[key] = dates{a, moved}
	return a, moved
}

// Suspicion is a package's relative weight as a suspect. It is higher for a direct suspect, for a package that often breaks others, and for
// a package whose release series is newer than a direct suspect that requires it.
func (q *Question) Suspicion(name string) float64 {
	const likely, untested = 4, 3
	weight := 1.0
	if slices.Contains(q.Suspects.Direct, name) || frameworks.Of(name).Influential {
		weight = likely
	}
	if slices.ContainsFunc(q.Suspects.Direct, func(user string) bool {
		p := q.Code.Package(user)
		if p == nil {
			return false
		}
		_, requires := p.Requires[name]
		return requires && q.isNewerThan(name, q.Catalog.Released(user, pep440.Public(p.Version)))
	}) {
		weight *= untested
	}
	return weight
}

// isNewerThan reports whether the release series that the reporter has of a package began after day.
func (q *Question) isNewerThan(name string, day time.Time) bool {
	h, ok := q.History(name)
	return ok && !day.IsZero() && !slices.ContainsFunc(h.Releases, func(r axis.Release) bool {
		return r.Uploaded.Before(day) && !r.Version.IsPreRelease() && pep440.Series(r.Label, 2) == pep440.Series(h.Captured(), 2)
	})
}

// CallerReleaseDate returns the release date of the innermost library in the traceback that requires suspect, or zero.
// If suspect is "", any library counts.
func (q *Question) CallerReleaseDate(suspect string) time.Time {
	for _, name := range suspects.InTraceback(q.Code) {
		p := q.Code.Package(name)
		if _, requires := p.Requires[suspect]; name != suspect && (requires || suspect == "") {
			return q.Catalog.Released(name, pep440.Public(p.Version))
		}
	}
	return time.Time{}
}

// discountBefore lowers the odds of releases from before day. The authors of a library released on that day could test against them.
func discountBefore(a axis.Axis, day time.Time) {
	const tested = 0.2
	for at, point := range a.Points {
		if point.Released.Before(day) {
			a.Points[at].Odds *= tested
		}
	}
}

// Hint returns what a suspect's wheels suggest, or nil.
func (q *Question) Hint(name string) *suspects.Hint {
	q.TopSuspects()
	return q.hints[name]
}

// TopSuspects returns the suspects that are searched individually, the likeliest first. The first call reads their wheels for hints.
func (q *Question) TopSuspects() []string {
	if q.hints != nil {
		return q.top
	}
	names := q.Suspects.Direct[:min(len(q.Suspects.Direct), 2*maxTopSuspects)]
	if q.Chosen != nil {
		names = []string{q.Chosen.Name}
	}
	q.Catalog.Fetch(names...)
	var histories []catalog.History
	for _, name := range names {
		if h, ok := q.History(name); ok {
			histories, q.top = append(histories, h), append(q.top, h.Name)
		}
	}
	q.hints = suspects.Hints(q.Code, q.Catalog, slices.DeleteFunc(histories, func(h catalog.History) bool { return h.Given || cuda.IsLibrary(h.Name) })...)
	hadName := func(name string) bool { return q.hints[name] != nil && q.hints[name].Missing != "" }
	for _, comesFirst := range []func(string) bool{q.isNamedAndNew, hadName} {
		if at := slices.IndexFunc(q.top, comesFirst); at > 0 {
			q.top = slices.Concat(q.top[at:at+1], q.top[:at], q.top[at+1:])
		}
	}
	q.top = q.top[:min(len(q.top), maxTopSuspects)]
	return q.top
}

// isNamedAndNew reports whether the error message names a dependency whose release series is newer than the library that calls it.
func (q *Question) isNamedAndNew(name string) bool {
	return q.Repository == nil && suspects.InMessage(q.Code, name) && q.isNewerThan(name, q.CallerReleaseDate(name))
}
