// Package plan says where to look for a trial that passes. It only proposes: a poor plan costs trials, and cannot change
// what they show. Like conclude it keeps no state, and goes through its stages from the top each time.
package plan

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/question"
	"github.com/reprobox/reprobox/internal/bisection/suspects"
	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
)

const (
	// maxFar of the suspects that the dates have moved only a little get a look of their own.
	maxFar = 8
	// largeRelease is the odds of a major release of any package, or of a minor one of a likely package.
	largeRelease = 4
	// maxFixes suspects are tried at their newest release, unless a fix is what was asked for.
	maxFixes = 2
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
	(*planner).fixSinceBirth, (*planner).likelyCircumstances, (*planner).recentMajor, (*planner).oldestOnThisPython,
}

// far are those that follow if nothing has passed. A fix comes early, since the reporter cannot go back to an older Python.
var far = []stage{
	(*planner).justBeyondThisPython, (*planner).newestOfFirst, (*planner).hintsOnOlderPythons, (*planner).strideOnOlderPythons, (*planner).oldestOfFirst, (*planner).oldestDate,
	(*planner).otherCircumstances, (*planner).hashSeeds, (*planner).lateReturns, (*planner).remainingSuspects, (*planner).oldestPython, (*planner).newestOfOthers,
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

func (p *planner) secondStride() *ledger.Step {
	w := p.first().onThisPython()
	if w.predatesCode() {
		return nil
	}
	return w.probe(w.beyond(w.firstLook(), longStride))
}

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

// oldestOnThisPython takes all packages back as far as they have wheels, and then the first suspect if that has not moved it.
// Neither says much once the first suspect's own strides have met another error.
func (p *planner) oldestOnThisPython() *ledger.Step {
	dates, first := p.dates().onThisPython(), p.first().onThisPython()
	if first.at(first.beyond(first.firstLook(), longStride)).Reading() == ledger.Broken {
		return nil
	}
	return cmp.Or(dates.probe(dates.floor), first.oldestUnlessShown())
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

func (p *planner) strideOnOlderPythons() *ledger.Step {
	w := p.first()
	if w.predatesCode() {
		return nil
	}
	return w.probe(w.beyond(w.firstLook(), longStride))
}

func (p *planner) newestOfFirst() *ledger.Step {
	near := p.q.Near()
	return firstOf(near[:min(1, len(near))], p.newest)
}

func (p *planner) newestOfOthers() *ledger.Step {
	near := p.q.Near()
	return firstOf(p.involved(near[:min(maxFixes, len(near))]), p.newest)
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
	if w.oldestFailure() < w.End() && !p.q.FindFix {
		return nil
	}
	return cmp.Or(w.probe(w.floor), w.nearer())
}

// fixes tries the newer releases of the chosen package, or of each that the failure or the code points at.
func (p *planner) fixes() *ledger.Step {
	names := p.q.Near()
	if p.q.Chosen == nil {
		names = slices.Concat(names, p.q.Suspects.Near)
	}
	if step := firstOf(names, p.newest); step != nil || len(names) == 0 {
		return step
	}
	w := p.newer(names[0]) // the failure may have come back in the newest
	return w.retry(w.beyond(w.End(), shortStride))
}

func (p *planner) oldestOfFirst() *ledger.Step { return p.first().finish() }
func (p *planner) oldestDate() *ledger.Step    { return p.dates().finish() }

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
	return firstOf(p.q.Suspects.Pointed, func(name string) *ledger.Step { return p.older(name).onThisPython().oldestUnlessShown() })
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
