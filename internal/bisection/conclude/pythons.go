package conclude

import (
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// This file handles times that were measured on different Pythons. Builds of Python differ in speed,
// so a fast build can look like a faster release, and a slow build can hide one.

// pythonBuildsRatio is how much faster one build of a Python version can be than another, because of its compiler options.
const pythonBuildsRatio = 2

// mayBePythonBuilds reports whether two results ran on different Pythons, and the passing one is no faster than a better build can be.
func mayBePythonBuilds(passing, failing *ledger.Result) bool {
	m := passing.Run.Measure
	return m != nil && m.Kind == schemas.Time && passing.RanOn() != failing.RanOn() && m.Low < pythonBuildsRatio
}

// doubtAboutPythons returns nil if a package's oldest failing release is shown to be no faster than the reporter's, whatever the builds of Python.
// On each older Python it compares the oldest release with the newest that runs there. That release is then the oldest for the next Python.
func (j *judge) doubtAboutPythons(releases *axis.Releases) *Doubt {
	if symptom := j.q.Code.Symptom; symptom == nil || symptom.Kind != schemas.Time {
		return nil
	}
	name, own := releases.Name, j.e.BadEnd.RanOn()
	older := j.oldestFailureOf(name)
	for older != nil && older.RanOn() != own {
		doubt := &Doubt{Name: name, Oldest: older.Version(name), Python: older.RanOn()}
		there := j.q.Catalog.AllOn(releases, doubt.Python)
		at := there.End()
		if !there.List[at].Supports(doubt.Python) && there.Before() != axis.None {
			at = there.Before()
		}
		newer := j.askAt(there.Axis, at)
		if !newer.Reproduces() {
			return doubt
		}
		if newer.Spec.Key() != older.Spec.Key() {
			direct := j.compareOnce(older, newer)
			if direct.Passes() {
				doubt.Faster = &Step{Direct: direct, Failing: newer}
			}
			if !direct.Reproduces() {
				return doubt
			}
		}
		older = j.askAt(releases.Axis, at)
		if !older.Reproduces() || older.RanOn() != own && pep440.Compare(older.RanOn(), doubt.Python) <= 0 {
			return doubt
		}
	}
	return nil
}

// compareOnce measures one result's environment with another's as its reference.
func (j *judge) compareOnce(r, reference *ledger.Result) *ledger.Result {
	direct, step := j.e.Ask(comparedWith(r, reference))
	if step != nil {
		step.Against = &reference.Trial
	}
	return j.needed(direct, step)
}

// oldestFailureOf returns the failing result with the oldest release of a package, on the bad end's Python if there is a choice.
func (j *judge) oldestFailureOf(name string) (oldest *ledger.Result) {
	versions := j.e.Versions(name, (*ledger.Result).Reproduces)
	for _, r := range j.e.All() {
		if versions != nil && r.Reproduces() && r.Version(name) == versions[0] && (oldest == nil || r.RanOn() == j.e.BadEnd.RanOn()) {
			oldest = r
		}
	}
	return oldest
}
