package plan

import (
	"cmp"
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/suspects"
	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// This file has the stages that follow once the near ones have found no pass, and those that look for a fix.

// maxFar of the suspects that the dates have moved only a little get a look of their own.
const maxFar = 8

// oldestOnThisPython takes the first suspect back as far as it has wheels, unless the dates have done so.
func (p *planner) oldestOnThisPython() *ledger.Step {
	if p.stridesMetAnotherError() {
		return nil
	}
	return p.first().onThisPython().oldestUnlessShown()
}

// justBeyondThisPython tries the first suspect's newest release that has no wheel for the reporter's Python.
func (p *planner) justBeyondThisPython() *ledger.Step {
	w := p.first()
	usual := w.Usual(w.floor, w.onThisPython().floor)
	if len(usual) < 2 || w.predatesCode() {
		return nil
	}
	return w.probe(usual[len(usual)-2])
}

func (p *planner) strideOnOlderPythons() *ledger.Step { return p.first().probeSecondLook() }

func (p *planner) newestOfFirst() *ledger.Step {
	near := p.q.Near()
	return firstOf(near[:min(1, len(near))], p.newest)
}

func (p *planner) newestOfOthers() *ledger.Step {
	return firstOf(p.involved(p.mayHaveFix()), p.newest)
}

// mayHaveFix returns the chosen package, or else all that the failure or the code points at, the likeliest first.
func (p *planner) mayHaveFix() []string {
	if p.q.Chosen != nil {
		return p.q.Near()
	}
	return slices.Concat(p.q.Near(), p.q.Suspects.Near)
}

// involved returns those of some suspects that the traceback or the message has. If those have no library, that is all of them.
func (p *planner) involved(names []string) []string {
	libraries := suspects.InTraceback(p.q.Code)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return libraries != nil && !slices.Contains(libraries, name) && !suspects.InMessage(p.q.Code, name)
	})
}

// newest tries a package's newest release or, if that cannot be tested, nearer ones until one can.
func (p *planner) newest(name string) *ledger.Step {
	w := p.newer(name)
	// One that fails is enough if the newest runs, and only fails in another way.
	if newest := w.at(w.floor); w.oldestFailure() < w.End() && !p.q.FindFix && (newest == nil || newest.Run.Verdict != schemas.Inconclusive) {
		return nil
	}
	return cmp.Or(w.probe(w.floor), w.nearer())
}

// fixes tries the newer releases of each package that may have a fix.
func (p *planner) fixes() *ledger.Step {
	names := p.mayHaveFix()
	if step := firstOf(names, p.newest); step != nil || len(names) == 0 {
		return step
	}
	w := p.newer(names[0]) // the failure may have come back in the newest
	return w.retry(w.beyond(w.End(), shortStride))
}

func (p *planner) oldestOfFirst() *ledger.Step { return p.first().finish() }
func (p *planner) oldestDate() *ledger.Step    { return p.dates().finish() }

// middleDate is for an oldest date that fails, and is the only one tried. A bug of that time may hide the dates that pass.
func (p *planner) middleDate() *ledger.Step {
	w := p.dates()
	if w.isEmpty() || w.count((*ledger.Result).Reproduces) != 1 || !w.at(w.floor).Reproduces() {
		return nil
	}
	return w.retry(w.Halfway(w.floor))
}

// lateReturns looks for a failure that was fixed and came back just before the reporter's release, where all older ones fail.
func (p *planner) lateReturns() *ledger.Step {
	if w := p.first(); w.releases != nil {
		series := pep440.Series(w.Points[w.End()].Label, 2)
		start := slices.IndexFunc(w.Points, func(point axis.Point) bool { return !point.Spare && pep440.Series(point.Label, 2) == series })
		if step := w.retry(start); step != nil {
			return step
		}
	}
	return firstOf(p.involved(p.q.Suspects.Pointed), func(name string) *ledger.Step {
		w := p.older(name).onThisPython()
		if name == frameworks.Python || w.before() < w.floor {
			return nil
		}
		return w.retry(w.before())
	})
}

// remainingSuspects takes up what the dates have left: the suspects that must be cleared, and the others that they did not move far.
func (p *planner) remainingSuspects() *ledger.Step {
	walked := 0
	return firstOf(p.q.Suspects.All(), func(name string) *ledger.Step {
		w := p.older(name)
		if w.isEmpty() || p.e.FailsBackTo(w.Name, w.Points[w.floor].Label) {
			return nil
		}
		if slices.Contains(p.q.Suspects.Pointed, name) || p.q.Chosen != nil {
			return cmp.Or(w.finish(), w.belowUntestable())
		}
		hasMoved := p.e.FailsBackTo(w.Name, w.Points[w.End()-1].Label)
		if dates := p.dates(); hasMoved && (!dates.isEmpty() && dates.at(dates.floor).Reproduces() || p.e.FailsBackTo(w.Name, "0")) {
			return nil
		}
		if walked++; hasMoved && walked > maxFar {
			return nil
		}
		return cmp.Or(w.probe(w.floor), w.nearer())
	})
}

// oldestPython takes the oldest one that the machine has. A suspect that nothing points at is not worth fetching one for.
func (p *planner) oldestPython() *ledger.Step {
	w := p.older(frameworks.Python)
	at := slices.IndexFunc(w.Points, func(point axis.Point) bool { return slices.Contains(p.q.Catalog.Machine.Pythons, point.Label) })
	if at == axis.None || p.e.FailsBackTo(w.Name, w.Points[at].Label) {
		return nil
	}
	return w.probe(at)
}

func (p *planner) pointedOnThisPython() *ledger.Step {
	return firstOf(p.q.Suspects.Pointed, func(name string) *ledger.Step {
		w := p.older(name).onThisPython()
		return cmp.Or(w.oldestUnlessShown(), w.nearer())
	})
}

// libraries goes through cuDNN's older releases and its newer ones, for a failure that needs the GPU.
func (p *planner) libraries() *ledger.Step {
	stack := p.e.BadEnd.Stack()
	if !p.e.UsedGPU() || stack.CuDNN == "" || p.q.Chosen != nil {
		return nil
	}
	h, listed := p.q.Catalog.LibraryHistory(cuda.CuDNN, stack.CuDNN, stack)
	if !listed {
		return nil
	}
	for _, from := range []int{0, h.Newest()} {
		// A release refuses a cuDNN from before its own.
		if from == h.BadEnd || from == 0 && p.e.Base.Environment.CUDA == trial.Built {
			continue
		}
		if step := p.walkOf(p.q.Between(h, from, p.e.Base)).finish(); step != nil {
			return step
		}
	}
	return nil
}
