// Package plan chooses where to look for a passing trial. It only proposes: a poor plan costs trials, but cannot change what they show.
// Like conclude it keeps no state, and goes through its stages from the start each time.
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

// stage returns its next step, or nil if it has none left.
type stage func(*planner) *ledger.Step

// earlyStages stay on the reporter's Python, except for the --good release, the previous release, and a release that has the missing name.
var earlyStages = []stage{
	(*planner).goodBound, (*planner).followPasses, (*planner).hints,
	(*planner).releaseBefore, (*planner).firstStride, (*planner).otherSuspects, (*planner).callerReleaseDate, (*planner).secondStride,
	(*planner).fixIfAlwaysBroken, (*planner).likelySettings, (*planner).recentMajor, (*planner).oldestDateOnThisPython,
}

// lateStages follow if nothing has passed. They look for a fix early, since an older Python is of little use to the reporter.
var lateStages = []stage{
	(*planner).hintsOnOlderPythons, (*planner).oldestOnThisPython, (*planner).justBeyondThisPython,
	(*planner).newestOfFirst, (*planner).strideOnOlderPythons, (*planner).oldestOfFirst, (*planner).oldestDate,
	(*planner).otherSettings, (*planner).hashSeeds, (*planner).middleDate, (*planner).reintroducedBug,
	(*planner).remainingSuspects, (*planner).oldestPython, (*planner).newestOfOthers,
}

// otherCauseStages follow if a runtime setting makes the code pass. That setting is then the answer, unless a release on the reporter's
// Python passes too. Even older releases usually pass only because they predate the feature that the setting turns on.
var otherCauseStages = []stage{(*planner).eachVariable, (*planner).pointedOnThisPython, (*planner).libraries}

var fixStages = []stage{(*planner).goodBound, (*planner).followPasses, (*planner).hints, (*planner).fixes}

// Proposals yields the steps that are worth taking, the best first. Each assumes that the steps before it do not pass.
func Proposals(e *ledger.Evidence, q *question.Question) iter.Seq[*ledger.Step] {
	p, stages := &planner{e: e, q: q}, slices.Concat(earlyStages, lateStages)
	switch {
	case q.FindFix:
		stages = fixStages
	case e.BadEnd == nil: // only to prepare the trials that follow the bad end's
		stages = []stage{(*planner).goodBound, (*planner).hints, (*planner).releaseBefore, (*planner).firstStride}
	case p.hasOtherCause():
		stages = slices.Concat(earlyStages, otherCauseStages)
	}
	return func(yield func(*ledger.Step) bool) {
		for _, next := range stages {
			if step := next(p); step != nil && !yield(step) {
				return
			}
		}
	}
}

// first returns the scan of the likeliest suspect's older releases. It is empty if there is no suspect.
func (p *planner) first() scan {
	if top := p.q.TopSuspects(); len(top) > 0 {
		return p.older(top[0])
	}
	return scan{}
}

func (p *planner) older(name string) scan { return p.scanOf(p.q.Older(name, p.e.Base)) }
func (p *planner) newer(name string) scan { return p.scanOf(p.q.Newer(name, p.e.Base)) }

// firstOf returns the first non-nil step for any of the packages.
func firstOf(names []string, step func(name string) *ledger.Step) *ledger.Step {
	for _, name := range names {
		if found := step(name); found != nil {
			return found
		}
	}
	return nil
}
