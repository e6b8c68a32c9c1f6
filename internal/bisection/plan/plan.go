// Package plan says where to look for a trial that passes. It only proposes: a poor plan costs trials, and cannot change
// what they show. Like conclude it keeps no state, and goes through its stages from the top each time.
package plan

import (
	"iter"
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/question"
)

type planner struct {
	e *ledger.Evidence
	q *question.Question
}

// stage returns the step that it wants next, or nil if it has none left.
type stage func(*planner) *ledger.Step

// near are the stages that keep to the reporter's Python, but for a bound, the release before, and one that has a missing name.
var near = []stage{
	(*planner).goodBound, (*planner).followPasses, (*planner).hints,
	(*planner).releaseBefore, (*planner).firstStride, (*planner).otherSuspects, (*planner).callersDay, (*planner).secondStride,
	(*planner).fixSinceBirth, (*planner).likelyCircumstances, (*planner).recentMajor, (*planner).oldestDateOnThisPython,
}

// far are those that follow if nothing has passed. A fix comes early, since the reporter cannot go back to an older Python.
var far = []stage{
	(*planner).hintsOnOlderPythons, (*planner).oldestOnThisPython, (*planner).justBeyondThisPython,
	(*planner).newestOfFirst, (*planner).strideOnOlderPythons, (*planner).oldestOfFirst, (*planner).oldestDate,
	(*planner).otherCircumstances, (*planner).hashSeeds, (*planner).middleDate, (*planner).lateReturns,
	(*planner).remainingSuspects, (*planner).oldestPython, (*planner).newestOfOthers,
}

// besideAnotherCause are those that follow if a variable, a seed or the CPU makes the code pass. That is then the answer, unless
// a release on the reporter's Python passes too. Further back, a release mostly passes because it lacks what the variable turns on.
var besideAnotherCause = []stage{(*planner).eachVariable, (*planner).pointedOnThisPython, (*planner).libraries}

var forAFix = []stage{(*planner).goodBound, (*planner).followPasses, (*planner).hints, (*planner).fixes}

// Proposals yields the steps that are worth taking, the best first. Each after the first assumes that those before it do not pass.
func Proposals(e *ledger.Evidence, q *question.Question) iter.Seq[*ledger.Step] {
	p, stages := &planner{e: e, q: q}, slices.Concat(near, far)
	switch {
	case q.FindFix:
		stages = forAFix
	case e.BadEnd == nil: // only to prepare the trials that follow the bad end's
		stages = []stage{(*planner).goodBound, (*planner).hints, (*planner).releaseBefore, (*planner).firstStride}
	case p.hasOtherCause():
		stages = slices.Concat(near, besideAnotherCause)
	}
	return func(yield func(*ledger.Step) bool) {
		for _, next := range stages {
			if step := next(p); step != nil && !yield(step) {
				return
			}
		}
	}
}

// first returns the walk through the older releases of the likeliest suspect. It is empty if there is none.
func (p *planner) first() walk {
	if near := p.q.Near(); len(near) > 0 {
		return p.older(near[0])
	}
	return walk{}
}

func (p *planner) older(name string) walk { return p.walkOf(p.q.Older(name, p.e.Base)) }
func (p *planner) newer(name string) walk { return p.walkOf(p.q.Newer(name, p.e.Base)) }

// firstOf returns the first step that a function gives for some packages.
func firstOf(names []string, step func(name string) *ledger.Step) *ledger.Step {
	for _, name := range names {
		if found := step(name); found != nil {
			return found
		}
	}
	return nil
}
