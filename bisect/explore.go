package bisect

import (
	"context"
	"errors"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

const (
	// A framework has dozens of dependencies, and each costs a few trials.
	maxNear = 5
	maxFar  = 8
	// The factors by which a walk's steps grow.
	suspectStride    = 2
	dependencyStride = 4
)

// walk is one attempt to find a release of a package that passes.
type walk struct {
	name string
	way  way
}

type way int

const (
	// back goes to older releases.
	back way = iota
	// backAsDependency does so in longer steps, and within what the packages that require it allow.
	backAsDependency
	// backOnOtherPython goes to those older releases that only another Python has wheels of.
	backOnOtherPython
	// forward goes to newer releases, for the fix.
	forward
)

// itinerary is the walks of a search with no bounds. The circumstances are tried after the early ones.
type itinerary struct {
	early, late []walk
	untried     []string
}

func newItinerary(s suspects) itinerary {
	var plan itinerary
	near, far := s.near, s.far
	if len(near) > maxNear {
		near, far = near[:maxNear], slices.Concat(near[maxNear:], far)
	}
	if len(far) > maxFar {
		far, plan.untried = far[:maxFar], far[maxFar:]
	}
	for _, name := range near {
		plan.early = append(plan.early, walk{name, back})
	}
	for _, name := range far {
		plan.late = append(plan.late, walk{name, backAsDependency})
	}
	if len(near) > 0 {
		plan.late = append(plan.late, walk{near[0], backOnOtherPython}, walk{near[0], forward})
	}
	return plan
}

// exploration is a search with no bounds, and what its fruitless walks have shown.
type exploration struct {
	*investigation
	// chosen means that the user's flags have settled which package is meant.
	chosen bool
	// first is the axis of the first walk, and walked the packages that had other releases to try.
	first  *axis.Releases
	walked []string
	// nothingOlderRan means that the first walk tried older releases, and none of them could be run.
	nothingOlderRan bool
}

// explore looks for a release that passes: of each suspect in turn, going back, and then going on.
func (inv *investigation) explore(ctx context.Context) (conclusion, error) {
	e := &exploration{investigation: inv, chosen: inv.options.Package != "" || inv.options.Bad != "" || inv.options.FindFix}
	if !e.chosen {
		if stop, err := inv.establish(ctx, inv.asCaptured()); stop != nil || err != nil {
			return stop, err
		}
		return e.follow(ctx, newItinerary(findSuspects(inv.code)))
	}
	name, err := inv.chosenPackage()
	if err != nil {
		return nil, err
	}
	if !inv.options.FindFix {
		return e.follow(ctx, newItinerary(suspects{near: []string{name}}))
	}
	if found, err := e.walk(ctx, walk{name, forward}); found != nil || err != nil {
		return found, err
	}
	return e.giveUp(ctx, nil)
}

func (e *exploration) follow(ctx context.Context, plan itinerary) (conclusion, error) {
	if found, err := e.walkAll(ctx, plan.early); found != nil || err != nil {
		return found, err
	}
	passing, err := e.tryCircumstances(ctx)
	if err != nil {
		return nil, err
	}
	if passing != nil {
		return e.blameNoVersion(ctx, e.ground(), e.first)
	}
	if found, err := e.walkAll(ctx, plan.late); found != nil || err != nil {
		return found, err
	}
	return e.giveUp(ctx, plan.untried)
}

func (e *exploration) walkAll(ctx context.Context, walks []walk) (conclusion, error) {
	for _, each := range walks {
		// No release brings a GPU, so one walk is enough to show that the versions are not to blame.
		if e.first != nil && e.code.Diagnosed("no-gpu") {
			break
		}
		if found, err := e.walk(ctx, each); found != nil || err != nil {
			return found, err
		}
	}
	return nil, nil
}

// walk returns a conclusion if it ends the search.
func (e *exploration) walk(ctx context.Context, w walk) (conclusion, error) {
	h, remarks, err := e.catalog.history(ctx, w.name)
	e.remark(remarks...)
	if errors.As(err, new(unlisted)) && !e.chosen {
		e.remark(notOnIndex{w.name})
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	releases := e.route(h, w.way)
	if releases == nil {
		return nil, nil
	}
	if e.first == nil {
		e.first, e.focus = releases, h.name
	}
	if len(releases.Usual(axis.None, releases.End())) < 2 && !e.chosen {
		return nil, nil
	}
	e.examiner.planReaching(releases.Axis)
	if !slices.Contains(e.walked, h.name) {
		e.walked = append(e.walked, h.name)
	}

	end := questionAt(releases.Axis, releases.End())
	if e.examiner.badEnd == nil {
		if stop, err := e.establish(ctx, end); stop != nil || err != nil {
			return stop, err
		}
	} else if start, err := e.examiner.ask(ctx, end); err != nil || !start.bad() {
		return nil, err
	}
	within, err := e.stepAway(ctx, releases, w.way)
	if err != nil || within.good == axis.None {
		return nil, err
	}
	if w.way == backOnOtherPython {
		return e.settleOnOtherPython(ctx, h, releases, within)
	}
	if w.way == forward && !e.options.FindFix {
		e.remark(fixInstead{})
	}
	return e.settle(ctx, releases, within)
}

// route lays out the releases of a walk. It returns nil if there is no such way.
func (e *exploration) route(h history, way way) *axis.Releases {
	switch way {
	case forward:
		return e.layOut(h, h.newest(), e.base)
	case backAsDependency:
		return spare(e.layOut(h, 0, e.base), func(release axis.Release) bool {
			return slices.ContainsFunc(e.code.Packages, func(p schemas.Package) bool { return !pep440.Allows(p.Requires[h.name], release.Label) })
		})
	case backOnOtherPython:
		python := e.catalog.pythonReachingBack(h)
		if python == "" {
			return nil
		}
		return spare(e.layOut(h, 0, e.onPython(python)), func(release axis.Release) bool { return release.Supports(e.catalog.python) })
	default:
		return e.layOut(h, 0, e.base)
	}
}

// spare marks more of an axis's points as spare, and returns it.
func spare(releases *axis.Releases, is func(axis.Release) bool) *axis.Releases {
	for at, release := range releases.List {
		if is(release) {
			releases.Points[at].Spare = true
		}
	}
	return releases
}

func (e *exploration) stepAway(ctx context.Context, releases *axis.Releases, way way) (bracket, error) {
	stride := suspectStride
	if way == backAsDependency {
		stride = dependencyStride
	}
	before := len(e.examiner.answers)
	within, err := e.examiner.reach(ctx, releases.Axis, stride)
	if releases == e.first && way != forward {
		tried := e.examiner.answers[before:]
		ran := func(a *answer) bool { return a.run.Verdict != schemas.Inconclusive }
		e.nothingOlderRan = len(tried) > 0 && !slices.ContainsFunc(tried, ran)
	}
	return within, err
}

// settleOnOtherPython finds where the failure starts. The reporter cannot go back that far, so it also looks for where it ends.
func (e *exploration) settleOnOtherPython(ctx context.Context, h history, walked *axis.Releases, within bracket) (conclusion, error) {
	e.remark(otherPython{why: passingReleasesNeedIt, usual: e.catalog.python, other: walked.Base.Environment.Python})
	// The releases that the walk passed over, since the usual Python has them, may hold the boundary.
	found, err := e.settle(ctx, e.layOut(h, 0, walked.Base), within)
	if err != nil || !found.sharp() || found.releases.Name != h.name {
		return found, err
	}
	newer := e.layOut(h, h.newest(), e.base)
	within, err = e.examiner.reach(ctx, newer.Axis, suspectStride)
	if err != nil || within.good == axis.None {
		return found, err
	}
	fix, err := e.examiner.locate(ctx, newer.Axis, within)
	found.fix = &boundary{newer, fix}
	return found, err
}

// giveUp ends a search in which nothing has passed. Versions are cleared only if other releases were seen to fail.
func (e *exploration) giveUp(ctx context.Context, untried []string) (conclusion, error) {
	why := e.ground()
	if why.failing == nil && len(e.walked) > 0 {
		return noAnswers{e.walked}, nil
	}
	if e.nothingOlderRan && len(e.code.Diagnosis) == 0 {
		return nothingOlderRuns{name: e.first.Name, failing: why.failing}, nil
	}
	cleared, err := e.blameNoVersion(ctx, why, e.first)
	cleared.untried = untried
	return cleared, err
}

func (e *exploration) ground() ground {
	var spans []failingSpan
	for _, name := range e.walked {
		if versions := e.examiner.failingVersions(name); len(versions) > 1 {
			spans = append(spans, failingSpan{name: name, oldest: slices.MinFunc(versions, pep440.Compare), newest: slices.MaxFunc(versions, pep440.Compare)})
		}
	}
	if spans == nil {
		return ground{kind: noOtherRelease}
	}
	return ground{kind: allReleasesFail, failing: spans}
}
