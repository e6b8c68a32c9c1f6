package conclude

import (
	"github.com/reprobox/reprobox/internal/bisection/boundary"
	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/internal/trial/measure"
)

// This file handles bugs in a value, time or memory. Each trial is a comparison with the bad end, so the usual search finds the change
// nearest to the bad end. The passing side then becomes the bad end of the search for the next change.

const maxSteps = 4

// comparedWith returns a result's trial, with another result's environment as its reference.
func comparedWith(r, reference *ledger.Result) ledger.Trial {
	t, against := r.Trial, reference.Spec
	against.Against = nil
	t.Spec.Against = &against
	return t
}

// compare requests new runs that compare a boundary's sides directly. Both may lie near the tolerance, with no real step between them.
func (j *judge) compare(passing, failing *ledger.Result) *ledger.Result {
	t := comparedWith(passing, failing)
	wanted := 1
	if t.Spec.Key() == passing.Spec.Key() {
		wanted++
	}
	runs := j.e.RunsOf(t.Spec)
	if len(runs) < wanted {
		step := j.e.Repeat(t, 1, ledger.Any)
		step.Confirmation = true
		j.need(step)
		return nil
	}
	return &ledger.Result{Trial: t, Run: runs[wanted-1].Replay}
}

// differ reports whether the sides of a boundary, which have been compared, clearly differ.
// If so it records their step. Otherwise it sets the outcome.
func (j *judge) differ(at *Boundary, passing, failing *ledger.Result) bool {
	step := Step{At: at, Direct: j.compare(passing, failing), Failing: failing}
	if !step.Direct.Passes() {
		j.Outcome = NoClearStep{step}
		return false
	}
	// An image's Python is part of the image, so its build is a valid reason to blame the image.
	if passing.Name != axis.Image && mayBePythonBuilds(step.Direct, failing) {
		j.Outcome = PythonBuilds{step}
		return false
	}
	j.Steps = []Step{step}
	return true
}

// measureSteps continues from a proven boundary to further steps, within the bounds and on the same Python.
// The outcome is the step with the largest ratio. Values have no ratio, so for them it is the nearest step.
func (j *judge) measureSteps(nearest *Boundary) {
	if !j.q.Code.Symptom.Compares() || !j.differ(nearest, nearest.Passing, nearest.Failing) {
		return
	}
	for last := nearest; last != nil && j.q.GoodEnv == nil && !measure.IsNegligible(*last.Passing.Run.Measure); {
		if len(j.Steps) == maxSteps {
			j.MoreSteps = true
			break
		}
		last = j.nextStep(last)
	}
	largest := j.Steps[0]
	for _, step := range j.Steps {
		if step.Direct.Run.Measure.Ratio > largest.Direct.Run.Measure.Ratio {
			largest = step
		}
	}
	j.Outcome, j.MoreSteps = largest.At, j.MoreSteps || j.pending()
}

// nextStep records the step beyond a boundary's passing side and returns its boundary, or nil if there is none or none yet.
func (j *judge) nextStep(last *Boundary) *Boundary {
	h, ok := j.q.History(last.Releases.Name)
	if !ok { // the flags chose a package whose upgrade also changes this one
		h, _ = j.q.Catalog.HistoryTo(last.Releases.Name, last.Passing.Label)
	}
	if h.BadEnd = h.Position(last.Passing.Label); h.BadEnd == axis.None {
		return nil
	}
	from := 0
	if h.Good != "" {
		from = h.Position(h.Good)
	} else if last.Releases.NewestFirst {
		from = h.Newest()
	}
	if from == h.BadEnd {
		return nil
	}
	base, reference := last.Releases.Base, last.Passing.Spec
	reference.Against = nil
	base.Against = &reference
	rest, needs := j.q.Between(h, from, base), len(j.Needs)
	defer func() {
		for _, step := range j.Needs[needs:] {
			step.Against = &last.Passing.Trial
		}
	}()
	far := catalog.Floor(rest)
	if h.Good != "" {
		far = 0
	}
	for _, at := range rest.Usual(far, rest.End()) {
		if far = at; rest.Points[at].Python == "" {
			break
		}
	}
	if far == rest.End() {
		return nil
	}
	if j.askAt(rest.Axis, far).IsUndecided() && boundary.Known(j.e, rest.Axis, boundary.Whole(rest.Axis), boundary.Captured).Good == axis.None {
		if nearer := boundary.Nearer(j.e, rest.Axis, far); nearer != axis.None {
			j.askAt(rest.Axis, nearer)
		}
	}
	found := j.locate(rest)
	if found != nil && found.Narrowed {
		found = j.attribute(found)
	}
	if found == nil || j.pending() {
		return nil
	}
	direct := j.compare(found.Passing, found.Failing)
	if !direct.Passes() {
		j.MoreSteps = true
		return nil
	}
	if mayBePythonBuilds(direct, found.Failing) {
		return nil
	}
	found.Proven, j.Steps = true, append(j.Steps, Step{At: found, Direct: direct, Failing: found.Failing})
	return found
}
