package plan

import (
	"cmp"
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/boundary"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial/axis"
)

// This file goes from a passing environment in which many packages changed, to one package whose older release passes.

// worthATrial is the share of the odds that a package needs to be tried alone before the dates are narrowed further.
const worthATrial = 0.3

// change is a suspect that is older in a passing environment than in a failing one.
type change struct {
	name, from, to string
	odds           float64
}

// followPasses follows up the latest passing trial that changed more than one package.
func (p *planner) followPasses() *ledger.Step {
	var passing *ledger.Result
	for _, r := range p.e.All() {
		if r.Passes() && !r.ChangesSetting() && (r.Kind != ledger.OnAxis || len(p.changesBetween(r, p.e.BadEnd)) > 1) {
			passing = r
		}
	}
	if passing == nil {
		return nil
	}
	failing, narrowing := p.e.BadEnd, (*ledger.Step)(nil)
	if dates := p.dates(); !dates.isEmpty() {
		within := boundary.Known(p.e, dates.Axis, boundary.Whole(dates.Axis), boundary.Captured)
		if day := passing.Spec.Environment.AsOf; within.Good == axis.None && !day.IsZero() {
			within.Good = slices.IndexFunc(dates.Points, func(point axis.Point) bool { return point.Released.After(day) }) - 1
		}
		if within.Good >= 0 && within.Good < within.Bad {
			var sides boundary.Sides
			sides, narrowing = boundary.Find(p.e, dates.Axis, within, boundary.Captured)
			if sides.Passing.Passes() {
				passing = sides.Passing
			}
			failing = cmp.Or(sides.Failing, failing)
		}
	}
	changes := p.changesBetween(passing, failing)
	return cmp.Or(p.likelyAlone(changes), narrowing, p.eachAlone(changes), p.eachOnFailingDate(changes, failing))
}

// changesBetween returns the searchable suspects that have an older release in older than in newer, the likeliest first.
func (p *planner) changesBetween(older, newer *ledger.Result) (changes []change) {
	for _, name := range slices.Compact(append(p.q.Suspects.Packages(), frameworks.Python)) {
		c := change{name: name, from: older.Version(name), to: newer.Version(name)}
		if c.from == "" || c.from == c.to || pep440.Compare(c.from, c.to) >= 0 {
			continue
		}
		if _, searchable := p.q.History(name); searchable {
			c.odds = p.q.Suspicion(name) * axis.StepOdds(pep440.Series(c.from, 2), pep440.Series(c.to, 2))
			changes = append(changes, c)
		}
	}
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(b.odds, a.odds) })
	return changes
}

// likelyAlone tries the likeliest change by itself, if it has enough of the odds among the changes not yet ruled out.
func (p *planner) likelyAlone(changes []change) *ledger.Step {
	var total float64
	var best *ledger.Step
	var odds float64
	for _, c := range changes {
		if p.e.FailsBackTo(c.name, c.from) {
			continue
		}
		if step := p.alone(c, true); step != nil && best == nil {
			best, odds = step, c.odds
		}
		total += c.odds
	}
	if odds < worthATrial*total {
		return nil
	}
	return best
}

func (p *planner) eachAlone(changes []change) *ledger.Step {
	for _, c := range changes[:min(len(changes), maxIndividual)] {
		if step := p.alone(c, false); step != nil && !p.e.FailsBackTo(c.name, c.from) {
			return step
		}
	}
	return nil
}

// alone tries one package at its version in a passing trial, with everything else as the reporter has it.
// With onThisPython, it takes the nearest release that has a wheel for the reporter's Python.
func (p *planner) alone(c change, onThisPython bool) *ledger.Step {
	s := p.older(c.name)
	at := s.runnable(c.from)
	if at == axis.None {
		return nil
	}
	if s.floor = at; onThisPython && s.onThisPython().floor < s.End() {
		at = s.onThisPython().floor
	}
	return s.expectingAPass(at)
}

// eachOnFailingDate tries each change with the other packages as of the failing date.
// The reporter's later packages may not work with the older release, or may break the code in a second way.
func (p *planner) eachOnFailingDate(changes []change, failing *ledger.Result) *ledger.Step {
	if failing.Kind != ledger.ByDate {
		return nil
	}
	for _, c := range changes[:min(len(changes), maxIndividual)] {
		h, _ := p.q.History(c.name)
		good := h.Position(c.from)
		if h.BadEnd = h.Position(c.to); good != axis.None && good < h.BadEnd && c.name != frameworks.Python {
			if step := p.scanOf(p.q.Between(h, good, failing.Spec)).probeAnyway(0); step != nil {
				return step
			}
		}
	}
	return nil
}
