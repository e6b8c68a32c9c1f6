package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial/axis"
)

// This file has the stages that come first.

// largeRelease is the odds of a major release of any package, or of a minor one of a likely package.
const largeRelease = 4

// goodBound tries the release that the user takes to pass, and nearer ones if that cannot be tested.
func (p *planner) goodBound() *ledger.Step {
	chosen := p.q.Chosen
	if chosen == nil || chosen.Good == "" {
		return nil
	}
	w := p.older(chosen.Name)
	if p.q.FindFix {
		w = p.newer(chosen.Name)
	}
	w.floor = w.releases.Position(chosen.Good)
	return cmp.Or(w.expectingAPass(w.floor), w.nearer())
}

func (p *planner) hints() *ledger.Step               { return p.tryHints(false) }
func (p *planner) hintsOnOlderPythons() *ledger.Step { return p.tryHints(true) }

// tryHints tries where the wheels say that a missing name is, and the looser hint of the first suspect.
func (p *planner) tryHints(onAnyPython bool) *ledger.Step {
	for i, name := range p.q.Near() {
		for hint := p.q.Hint(name); hint != nil && (i == 0 || hint.Missing != "") && (hint.Newer || !p.q.FindFix); hint = hint.Otherwise {
			w := p.older(name)
			if hint.Newer {
				w = p.newer(name)
			}
			if step := w.expectingAPass(w.runnable(hint.Version)); step != nil && (onAnyPython || step.Python == "" || hint.Missing != "") {
				return step
			}
		}
	}
	return nil
}

// releaseBefore tries the one before the reporter's. Many report the first release that fails, and a failure may have come back.
func (p *planner) releaseBefore() *ledger.Step {
	w := p.first()
	return w.probe(w.before())
}

func (p *planner) firstStride() *ledger.Step {
	w := p.first().onThisPython()
	return w.look(w.firstLook())
}

// otherSuspects gives each other suspect that the failure points at one look.
func (p *planner) otherSuspects() *ledger.Step {
	near := p.q.Near()
	return firstOf(near[min(1, len(near)):], func(name string) *ledger.Step {
		w := p.older(name).onThisPython()
		if !slices.ContainsFunc(p.q.Suspects.Pointed, func(other string) bool { return frameworks.AreOne(name, other) }) {
			return nil
		}
		at := w.firstLook()
		if hint := p.q.Hint(name); hint != nil && !hint.Newer && w.runnable(hint.Version) >= w.floor {
			at = w.runnable(hint.Version)
		}
		return w.look(at)
	})
}

// callersDay takes all packages back to the day of the library that fails, which its makers had tested it with.
// That moves several unlikely suspects in one trial, if any has had a large release since.
func (p *planner) callersDay() *ledger.Step {
	day := p.q.CallersDay("")
	if day.IsZero() || !slices.ContainsFunc(p.q.Suspects.Packages(), func(name string) bool { return p.hasGrownSince(name, day) }) {
		return nil
	}
	w := p.dates().onThisPython()
	at := slices.IndexFunc(w.Points, func(point axis.Point) bool { return point.Released.After(day) }) - 1
	if at < w.floor || w.Points[at].Series == w.Points[w.End()].Series {
		return nil
	}
	return w.probe(at)
}

// hasGrownSince reports whether a package has had a major release since a day or, if it is one that often breaks others,
// a new series. It is false if a trial has failed with the release of that day.
func (p *planner) hasGrownSince(name string, day time.Time) bool {
	p.q.Catalog.Fetch(p.q.Suspects.Packages()...)
	h, ok := p.q.History(name)
	if !ok {
		return false
	}
	for _, then := range slices.Backward(h.Releases[:h.BadEnd+1]) {
		if catalog.IsUsable(then) && then.Uploaded.Before(day) {
			odds := axis.StepOdds(pep440.Series(then.Label, 2), pep440.Series(h.Captured(), 2))
			return !p.e.FailsBackTo(name, then.Label) && odds*p.q.Suspicion(name) >= largeRelease
		}
	}
	return false
}

func (p *planner) secondStride() *ledger.Step { return p.first().onThisPython().probeSecondLook() }

// fixSinceBirth looks for a fix early, if the first suspect has failed ever since it first had what the code calls.
func (p *planner) fixSinceBirth() *ledger.Step {
	w := p.first()
	if !w.predatesCode() {
		return nil
	}
	return cmp.Or(w.nearer(), p.newestOfFirst())
}

func (p *planner) recentMajor() *ledger.Step {
	w := p.first()
	return w.probe(w.recentMajor())
}

// oldestDateOnThisPython takes all packages back as far as they have wheels.
func (p *planner) oldestDateOnThisPython() *ledger.Step {
	if p.stridesMetAnotherError() {
		return nil
	}
	dates := p.dates().onThisPython()
	return dates.probe(dates.floor)
}

// stridesMetAnotherError reports whether the first suspect's long stride has. The oldest releases on this Python then say little.
func (p *planner) stridesMetAnotherError() bool {
	w := p.first().onThisPython()
	return w.at(w.secondLook()).Reading() == ledger.Broken
}
