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

// This file has the stages that run once the early ones have found no pass, and the stages that look for a fix.

// maxIndividual limits how many less likely suspects are tried one at a time.
const maxIndividual = 8

// oldestOnThisPython tries the first suspect's oldest release with a wheel for this Python, unless a trial by date has covered it.
func (p *planner) oldestOnThisPython() *ledger.Step {
	if p.stridesMetAnotherError() {
		return nil
	}
	return p.first().onThisPython().oldestUnlessShown()
}

// justBeyondThisPython tries the first suspect's newest release that has no wheel for the reporter's Python.
func (p *planner) justBeyondThisPython() *ledger.Step {
	s := p.first()
	usual := s.Usual(s.floor, s.onThisPython().floor)
	if len(usual) < 2 || s.predatesCode() {
		return nil
	}
	return s.probe(usual[len(usual)-2])
}

func (p *planner) strideOnOlderPythons() *ledger.Step { return p.first().probeSecondTarget() }

func (p *planner) newestOfFirst() *ledger.Step {
	top := p.q.TopSuspects()
	return firstOf(top[:min(1, len(top))], p.newest)
}

func (p *planner) newestOfOthers() *ledger.Step {
	return firstOf(p.involved(p.mayHaveFix()), p.newest)
}

// mayHaveFix returns the chosen package, or else all direct suspects, the likeliest first.
func (p *planner) mayHaveFix() []string {
	if p.q.Chosen != nil {
		return p.q.TopSuspects()
	}
	return slices.Concat(p.q.TopSuspects(), p.q.Suspects.Direct)
}

// involved keeps the suspects that appear in the traceback or the message. If the traceback has no library, it keeps all of them.
func (p *planner) involved(names []string) []string {
	libraries := suspects.InTraceback(p.q.Code)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return libraries != nil && !slices.Contains(libraries, name) && !suspects.InMessage(p.q.Code, name)
	})
}

// newest tries a package's newest release or, if that cannot be tested, nearer ones until one can.
func (p *planner) newest(name string) *ledger.Step {
	s := p.newer(name)
	// One newer release that reproduces the failure is enough, if the newest runs and merely fails in a different way.
	if newest := s.at(s.floor); s.oldestFailure() < s.End() && !p.q.FindFix && (newest == nil || newest.Run.Verdict != schemas.Inconclusive) {
		return nil
	}
	return cmp.Or(s.probe(s.floor), s.nearer())
}

// fixes tries the newer releases of each package that may have a fix.
func (p *planner) fixes() *ledger.Step {
	names := p.mayHaveFix()
	if step := firstOf(names, p.newest); step != nil || len(names) == 0 {
		return step
	}
	s := p.newer(names[0]) // the failure may have been reintroduced in the newest release
	return s.probeAnyway(s.beyond(s.End(), shortStride))
}

func (p *planner) oldestOfFirst() *ledger.Step { return p.first().finish() }
func (p *planner) oldestDate() *ledger.Step    { return p.dates().finish() }

// middleDate tries a date in the middle if only the oldest date was tried, and it fails. An old bug may hide later dates that pass.
func (p *planner) middleDate() *ledger.Step {
	s := p.dates()
	if s.isEmpty() || s.count((*ledger.Result).Reproduces) != 1 || !s.at(s.floor).Reproduces() {
		return nil
	}
	return s.probeAnyway(s.Halfway(s.floor))
}

// reintroducedBug looks for a failure that was fixed and then reintroduced just before the reporter's release, when all older ones fail.
func (p *planner) reintroducedBug() *ledger.Step {
	if s := p.first(); s.releases != nil {
		series := pep440.Series(s.Points[s.End()].Label, 2)
		start := slices.IndexFunc(s.Points, func(point axis.Point) bool { return !point.Spare && pep440.Series(point.Label, 2) == series })
		if step := s.probeAnyway(start); step != nil {
			return step
		}
	}
	return firstOf(p.involved(p.q.Suspects.Pointed), func(name string) *ledger.Step {
		s := p.older(name).onThisPython()
		if name == frameworks.Python || s.before() < s.floor {
			return nil
		}
		return s.probeAnyway(s.before())
	})
}

// remainingSuspects covers what the trials by date missed: the suspects that must be cleared, and others that were not downgraded far.
func (p *planner) remainingSuspects() *ledger.Step {
	scanned := 0
	return firstOf(p.q.Suspects.All(), func(name string) *ledger.Step {
		s := p.older(name)
		if s.isEmpty() || p.e.FailsBackTo(s.Name, s.Points[s.floor].Label) {
			return nil
		}
		if slices.Contains(p.q.Suspects.Pointed, name) || p.q.Chosen != nil {
			return cmp.Or(s.finish(), s.belowUntestable())
		}
		hasMoved := p.e.FailsBackTo(s.Name, s.Points[s.End()-1].Label)
		if dates := p.dates(); hasMoved && (!dates.isEmpty() && dates.at(dates.floor).Reproduces() || p.e.FailsBackTo(s.Name, "0")) {
			return nil
		}
		if scanned++; hasMoved && scanned > maxIndividual {
			return nil
		}
		return cmp.Or(s.probe(s.floor), s.nearer())
	})
}

// oldestPython tries the oldest installed Python. It downloads none, since nothing points at Python.
func (p *planner) oldestPython() *ledger.Step {
	s := p.older(frameworks.Python)
	at := slices.IndexFunc(s.Points, func(point axis.Point) bool { return slices.Contains(p.q.Catalog.Machine.Pythons, point.Label) })
	if at == axis.None || p.e.FailsBackTo(s.Name, s.Points[at].Label) {
		return nil
	}
	return s.probe(at)
}

func (p *planner) pointedOnThisPython() *ledger.Step {
	return firstOf(p.q.Suspects.Pointed, func(name string) *ledger.Step {
		s := p.older(name).onThisPython()
		return cmp.Or(s.oldestUnlessShown(), s.nearer())
	})
}

// libraries tries older and newer releases of cuDNN, for a failure that needs the GPU.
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
		// A framework refuses a cuDNN older than the one that it was built against.
		if from == h.BadEnd || from == 0 && p.e.Base.Environment.CUDA == trial.Built {
			continue
		}
		if step := p.scanOf(p.q.Between(h, from, p.e.Base)).finish(); step != nil {
			return step
		}
	}
	return nil
}
