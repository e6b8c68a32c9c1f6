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

// This file lays out each axis once, so that it is the same one whenever it is asked for.

// maxNear suspects get a look of their own before the whole environment goes back.
const maxNear = 3

type axisID struct {
	name, from, to, python string
	base                   trial.Key
	// of is the axis that this one has on another Python, with one of its points.
	of   *axis.Releases
	kept trial.Key
}

type dates struct {
	axis  axis.Axis
	moved []string
}

// History returns a suspect's, or false if it cannot be searched.
func (q *Question) History(name string) (catalog.History, bool) {
	switch {
	case q.Chosen != nil && frameworks.AreOne(q.Chosen.Name, name):
		return *q.Chosen, true
	case q.IsHeld(name) || !q.IsAskedAbout(name):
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

// Newer returns the axis of a suspect's releases down to the reporter's, or nil if there is no newer one.
func (q *Question) Newer(name string, base trial.Spec) *axis.Releases {
	h, ok := q.History(name)
	if !ok || h.BadEnd == h.Newest() {
		return nil
	}
	return q.Between(h, h.Newest(), base)
}

// Between returns the axis of a history from a position to its bad end.
func (q *Question) Between(h catalog.History, from int, base trial.Spec) *axis.Releases {
	id := axisID{name: h.Name, from: h.Releases[from].Label, to: h.Captured(), base: base.Key()}
	if q.axes[id] != nil {
		return q.axes[id]
	}
	releases := q.Catalog.LayOut(h, from, base)
	q.axes[id] = releases
	if from == h.BadEnd { // the bad end's trial does not wait for the wheels to be read
		return releases
	}
	if !releases.NewestFirst {
		discountBefore(releases.Axis, q.CallersDay(h.Name))
	}
	if hint := q.Hint(h.Name); hint != nil && hint.Newer == releases.NewestFirst {
		hint.Favour(releases)
	}
	return releases
}

// OnPython returns an axis with each point on one Python, but for a position that keeps the point which is given.
func (q *Question) OnPython(releases *axis.Releases, python string, at int, kept axis.Point) *axis.Releases {
	id := axisID{of: releases, python: python, kept: kept.Spec.Key()}
	if q.axes[id] == nil {
		q.axes[id] = q.Catalog.AllOn(releases, python)
		q.axes[id].Points[at] = kept
	}
	return q.axes[id]
}

// Dates returns the axis of the whole environment by date, and the packages that move along it. It has no points if none does.
func (q *Question) Dates(base trial.Spec) (axis.Axis, []string) {
	key := base.Key()
	if known, ok := q.dates[key]; ok || q.Chosen != nil {
		return known.axis, known.moved
	}
	names := slices.Concat(q.Suspects.Packages(), slices.Sorted(maps.Keys(q.Suspects.Pinners)))
	q.Catalog.Fetch(names...)
	var movers []catalog.Mover
	for _, name := range names {
		if h, ok := q.History(name); ok {
			movers = append(movers, catalog.Mover{History: h, Weight: q.Suspicion(name), DecidesPython: slices.Contains(q.Suspects.Near, name)})
		}
	}
	a, moved := q.Catalog.Dates(movers, base)
	discountBefore(a, q.CallersDay(""))
	q.dates[key] = dates{a, moved}
	return a, moved
}

// Suspicion weighs a package's releases against those of the others. It is higher for one that the failure is near to or
// that often breaks others, and for one whose series is newer than a package that requires it.
func (q *Question) Suspicion(name string) float64 {
	const near, untested = 4, 3
	weight := 1.0
	if slices.Contains(q.Suspects.Near, name) || frameworks.Of(name).Influential {
		weight = near
	}
	if slices.ContainsFunc(q.Suspects.Near, func(user string) bool {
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

// isNewerThan reports whether the reporter's series of a package began after a day.
func (q *Question) isNewerThan(name string, day time.Time) bool {
	h, ok := q.History(name)
	return ok && !day.IsZero() && !slices.ContainsFunc(h.Releases, func(r axis.Release) bool {
		return r.Uploaded.Before(day) && !r.Version.IsPreRelease() && pep440.Series(r.Label, 2) == pep440.Series(h.Captured(), 2)
	})
}

// CallersDay returns when the innermost library in the traceback that requires a suspect came out, or zero. For "" any library will do.
func (q *Question) CallersDay(suspect string) time.Time {
	for _, name := range suspects.InTraceback(q.Code) {
		p := q.Code.Package(name)
		if _, requires := p.Requires[suspect]; name != suspect && (requires || suspect == "") {
			return q.Catalog.Released(name, pep440.Public(p.Version))
		}
	}
	return time.Time{}
}

// discountBefore lowers the odds of the steps that a library's makers have had the chance to test it with.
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
	q.Near()
	return q.hints[name]
}

// Near returns the suspects that get a look of their own, the likeliest first. The first call reads their wheels.
func (q *Question) Near() []string {
	if q.hints != nil {
		return q.near
	}
	names := q.Suspects.Near[:min(len(q.Suspects.Near), 2*maxNear)]
	if q.Chosen != nil {
		names = []string{q.Chosen.Name}
	}
	q.Catalog.Fetch(names...)
	var histories []catalog.History
	for _, name := range names {
		if h, ok := q.History(name); ok {
			histories, q.near = append(histories, h), append(q.near, h.Name)
		}
	}
	q.hints = suspects.Hints(q.Code, q.Catalog, slices.DeleteFunc(histories, func(h catalog.History) bool { return h.Given || cuda.IsLibrary(h.Name) })...)
	hadName := func(name string) bool { return q.hints[name] != nil && q.hints[name].Missing != "" }
	for _, comesFirst := range []func(string) bool{q.isNamedAndNew, hadName} {
		if at := slices.IndexFunc(q.near, comesFirst); at > 0 {
			q.near = slices.Concat(q.near[at:at+1], q.near[:at], q.near[at+1:])
		}
	}
	q.near = q.near[:min(len(q.near), maxNear)]
	return q.near
}

// isNamedAndNew reports whether the message names a dependency of which the reporter has a later series than its caller knew.
func (q *Question) isNamedAndNew(name string) bool {
	return q.Repository == nil && suspects.InMessage(q.Code, name) && q.isNewerThan(name, q.CallersDay(name))
}
