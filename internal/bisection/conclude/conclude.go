// Package conclude turns a bisection's trials into a finding, or lists the trials that are still needed to prove one.
//
// From is a pure function of the ledger and the question. It runs nothing and keeps no state, and only it chooses the outcome: no path
// through the search, no flag and no budget can. Each check here is written as if its trials had been run. If a trial is missing, the check
// adds it to Needs, and whatever depends on that trial stays unproven.
package conclude

import (
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/question"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/evidence/diagnose"
	"github.com/reprobox/reprobox/internal/strategy/slowcells"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
)

// Conclusion is a finding, and the trials that it still needs.
type Conclusion struct {
	Finding
	// Needs are the steps that the finding waits for. The first is certainly needed, and the others are needed if it goes as expected.
	Needs []*ledger.Step
	// Decisive means that no trial that plan might propose could change the finding.
	// Otherwise the finding holds only if plan has nothing left to try, and its Needs can wait until then.
	Decisive bool
	// Evidence is the view of the ledger that the finding is based on.
	Evidence *ledger.Evidence
}

// judge holds the state of one evaluation of the ledger.
type judge struct {
	Conclusion
	q *question.Question
	e *ledger.Evidence
}

// From returns the conclusion that the ledger supports so far.
func From(l *ledger.Ledger, q *question.Question) Conclusion {
	isOpen := q.Chosen == nil && q.GoodEnv == nil && q.Images == nil && !q.FindFix
	if missing := diagnose.NotInstalled(diagnose.Facts{Description: &q.Code.Description}); missing != nil && isOpen {
		return Conclusion{Finding: Finding{Outcome: NotInstalled{*missing}}, Decisive: true, Evidence: l.Under(q.Base, 1, 1)}
	}
	var failed *slowcells.Cut
	for i := range q.Cuts {
		j := evaluate(l, q, &q.Cuts[i])
		if _, needsCells := j.Outcome.(NoFailure); needsCells {
			continue
		}
		if j.pending() || j.holdsWithAllCells() {
			return j.Conclusion
		}
		failed = j.Cut
		break
	}
	j := evaluate(l, q, nil)
	j.CutFailed = failed
	return j.Conclusion
}

// CutShort returns the part of a finding that still holds if no more trials can be run. The lack of a pass so far proves nothing.
func (c Conclusion) CutShort() Finding {
	found := c.Finding
	switch outcome := found.Outcome.(type) {
	case *Boundary:
		// A package is named only if it is known to matter: nothing else changes with it, or a cross-test has identified it.
		if !outcome.Proven && outcome.Culprits == nil && len(outcome.OtherChanges()) > 0 {
			found.Outcome = Unattributed{Passing: outcome.Passing, Failing: outcome.Failing, IsRange: true}
		}
	case Unattributed:
		outcome.IsRange = true
		found.Outcome = outcome
	case InImage:
	default:
		found.Outcome = Unknown{}
	}
	return found
}

// evaluate concludes for the whole code or, if cut is not nil, for the code without its slow cells.
func evaluate(l *ledger.Ledger, q *question.Question, cut *slowcells.Cut) *judge {
	j := &judge{q: q}
	j.Outcome, j.Decisive, j.Cut = Unknown{}, true, cut
	if j.findConditions(l) {
		j.explain()
	}
	j.Evidence = j.e
	// A release that passed only on another Python is no workaround for the reporter.
	j.Workarounds = slices.DeleteFunc(j.Workarounds, func(b *Boundary) bool {
		return b.Releases.Name != frameworks.Python && b.Passing.RanOn() != j.e.BadEnd.RanOn()
	})
	if found, isBoundary := j.Outcome.(*Boundary); isBoundary && found.Proven && !j.pending() && !q.NoPins {
		j.Installable = j.findInstallable(found)
	}
	if found, isBoundary := j.Outcome.(*Boundary); q.Repository != nil && j.Commits == nil {
		j.Commits = &Commits{Ending: NoBoundary}
		if isBoundary && found.Proven {
			j.findCommit(found)
		}
	}
	return j
}

// explain chooses the outcome, once the failure has been reproduced.
func (j *judge) explain() {
	all := j.e.All()
	// A missing file stops the search only while no trial has got past the failure.
	missing := slices.IndexFunc(all, func(r *ledger.Result) bool { return r.Run.Needs != nil && !r.Reproduces() })
	switch {
	case missing >= 0 && !slices.ContainsFunc(all, (*ledger.Result).Passes):
		j.Outcome = MissingInput{all[missing]}
	case j.q.Images != nil:
		j.amongImages()
	case j.byReportersCUDA():
	case j.q.GoodEnv != nil && j.fromGoodEnv():
	case j.q.OnlyGoodEnv && j.GoodEnd.Fails():
	case j.amongReleases():
	default:
		j.Decisive = false
		j.withoutBoundary()
	}
	if chosen := j.q.Chosen; chosen != nil && chosen.Good != "" {
		releases := j.q.Between(*chosen, chosen.Position(chosen.Good), j.e.Base)
		if end := j.e.At(releases.Axis, 0); end.Reproduces() {
			j.GoodEnd = end
		}
	}
}

func (j *judge) pending() bool { return len(j.Needs) > 0 }

// need adds a step to Needs, unless it is nil.
func (j *judge) need(step *ledger.Step) {
	if step != nil {
		j.Needs = append(j.Needs, step)
	}
}

// needed is need for a call that returns either a result or a step. It returns the result.
func (j *judge) needed(r *ledger.Result, step *ledger.Step) *ledger.Result {
	j.need(step)
	return r
}

func (j *judge) ask(t ledger.Trial) *ledger.Result { return j.needed(j.e.Ask(t)) }

func (j *judge) askAt(a axis.Axis, position int) *ledger.Result {
	return j.needed(j.e.AskAt(a, position))
}

// holdsWithAllCells reports whether the key results stay the same when the removed cells are restored.
// It also returns true while those trials have yet to be run.
func (j *judge) holdsWithAllCells() bool {
	for _, r := range j.keyResults() {
		t := r.Trial
		t.AllCells, t.Spec.Code = true, nil
		if again := j.ask(t); again != nil && again.Status() != r.Status() {
			return false
		}
	}
	if found, isBoundary := j.Outcome.(*Boundary); isBoundary && j.pending() {
		found.Proven = false
	}
	return true
}

// keyResults returns the results that the outcome depends on, at most two.
func (j *judge) keyResults() []*ledger.Result {
	switch outcome := j.Outcome.(type) {
	case *Boundary:
		return []*ledger.Result{outcome.Passing, outcome.Failing}
	case Unattributed:
		return []*ledger.Result{outcome.Passing, outcome.Failing}
	case InImage:
		return []*ledger.Result{j.Image.Passing, j.Image.Failing}
	case OtherCause:
		return []*ledger.Result{j.Passing[0], j.e.BadEnd}
	case Cleared:
		// Without a cell, the code may fail in the same way on a release on which the whole code passes.
		return j.oldestFailures()
	}
	return nil
}

// oldestFailures returns the oldest failing release of the first suspect, and the oldest failing date.
func (j *judge) oldestFailures() []*ledger.Result {
	var oldest [2]*ledger.Result
	for _, r := range j.e.All() {
		at := slices.Index([]ledger.Kind{ledger.OnAxis, ledger.ByDate}, r.Kind)
		isOther := r.Kind == ledger.OnAxis && slices.Index(j.q.TopSuspects(), r.Name) != 0
		if at >= 0 && !isOther && r.Reproduces() && (oldest[at] == nil || r.Released.Before(oldest[at].Released)) {
			oldest[at] = r
		}
	}
	return slices.DeleteFunc(oldest[:], func(r *ledger.Result) bool { return r == nil })
}

// failingSpec returns the spec of a boundary's failing side, with its release requested explicitly.
func failingSpec(b *Boundary) trial.Spec { return b.Releases.WithRelease(b.Bad, b.Failing.Spec) }
