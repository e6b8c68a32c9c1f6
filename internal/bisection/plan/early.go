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

// goodBound tries the release that the user gave as good, and nearer ones if that cannot be tested.
func (p *planner) goodBound() *ledger.Step {
	chosen := p.q.Chosen
	if chosen == nil || chosen.Good == "" {
		return nil
	}
	s := p.older(chosen.Name)
	if p.q.FindFix {
		s = p.newer(chosen.Name)
	}
	s.floor = s.releases.Position(chosen.Good)
	return cmp.Or(s.expectingAPass(s.floor), s.nearer())
}

func (p *planner) hints() *ledger.Step               { return p.tryHints(false) }
func (p *planner) hintsOnOlderPythons() *ledger.Step { return p.tryHints(true) }

// tryHints tries the releases whose wheels have the missing name. For the first suspect it also tries weaker hints.
func (p *planner) tryHints(onAnyPython bool) *ledger.Step {
	for i, name := range p.q.TopSuspects() {
		for hint := p.q.Hint(name); hint != nil && (i == 0 || hint.Missing != "") && (hint.Newer || !p.q.FindFix); hint = hint.Otherwise {
			s := p.older(name)
			if hint.Newer {
				s = p.newer(name)
			}
			if step := s.expectingAPass(s.runnable(hint.Version)); step != nil && (onAnyPython || step.Python == "" || hint.Missing != "") {
				return step
			}
		}
	}
	return nil
}

// releaseBefore tries the release before the reporter's.
// Many people report the first release that fails, and a failure may have been fixed and reintroduced.
func (p *planner) releaseBefore() *ledger.Step {
	s := p.first()
	return s.probe(s.before())
}

func (p *planner) firstStride() *ledger.Step {
	s := p.first().onThisPython()
	return s.probeOrNearer(s.firstTarget())
}

// otherSuspects tries one older release of each other top suspect that the failure points at.
func (p *planner) otherSuspects() *ledger.Step {
	top := p.q.TopSuspects()
	return firstOf(top[min(1, len(top)):], func(name string) *ledger.Step {
		s := p.older(name).onThisPython()
		if !slices.ContainsFunc(p.q.Suspects.Pointed, func(other string) bool { return frameworks.SamePackage(name, other) }) {
			return nil
		}
		at := s.firstTarget()
		if hint := p.q.Hint(name); hint != nil && !hint.Newer && s.runnable(hint.Version) >= s.floor {
			at = s.runnable(hint.Version)
		}
		return s.probeOrNearer(at)
	})
}

// callerReleaseDate moves all packages back to the release date of the failing library, whose authors tested it with those versions.
// That downgrades several unlikely suspects in one trial. It is done only if some suspect has had a large release since.
func (p *planner) callerReleaseDate() *ledger.Step {
	day := p.q.CallerReleaseDate("")
	if day.IsZero() || !slices.ContainsFunc(p.q.Suspects.Packages(), func(name string) bool { return p.hasLargeReleaseSince(name, day) }) {
		return nil
	}
	s := p.dates().onThisPython()
	at := slices.IndexFunc(s.Points, func(point axis.Point) bool { return point.Released.After(day) }) - 1
	if at < s.floor || s.Points[at].Series == s.Points[s.End()].Series {
		return nil
	}
	return s.probe(at)
}

// hasLargeReleaseSince reports whether a package has had a major release since day or, for a likely suspect, a new series.
// It is false if a trial has already failed with the release of that day.
func (p *planner) hasLargeReleaseSince(name string, day time.Time) bool {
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

func (p *planner) secondStride() *ledger.Step { return p.first().onThisPython().probeSecondTarget() }

// fixIfAlwaysBroken looks for a fix early, if the first suspect has failed ever since it added the name that the code uses.
func (p *planner) fixIfAlwaysBroken() *ledger.Step {
	s := p.first()
	if !s.predatesCode() {
		return nil
	}
	return cmp.Or(s.nearer(), p.newestOfFirst())
}

func (p *planner) recentMajor() *ledger.Step {
	s := p.first()
	return s.probe(s.recentMajor())
}

// oldestDateOnThisPython moves all packages back to the oldest date on which they have wheels for this Python.
func (p *planner) oldestDateOnThisPython() *ledger.Step {
	if p.stridesMetAnotherError() {
		return nil
	}
	dates := p.dates().onThisPython()
	return dates.probe(dates.floor)
}

// stridesMetAnotherError reports whether the first suspect's second target failed with a different error.
// Even older releases on this Python are then unlikely to help.
func (p *planner) stridesMetAnotherError() bool {
	s := p.first().onThisPython()
	return s.at(s.secondTarget()).Status() == ledger.Broken
}
