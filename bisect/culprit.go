package bisect

import (
	"context"
	"maps"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/evidence/freeze"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// settle finds the boundary within a bracket, and what at that boundary is to blame. It returns nil as locate does.
func (inv *investigation) settle(ctx context.Context, releases *axis.Releases, within bracket, next ...sequel) (*located, error) {
	at, err := inv.locate(ctx, releases, within, append(next, inv.firstCrossTest)...)
	if at == nil || err != nil {
		return nil, err
	}
	found := &located{boundary: *at}
	if found.passing != nil && !found.build.isToBlame() {
		if stands, err := inv.blame(ctx, found); err != nil || !stands {
			return nil, err
		}
	}
	inv.focus = found.releases.Name
	if found.failing.reworded(&inv.code.Failure) {
		found.rewordedUntil, err = inv.findCapturedWords(ctx, found.boundary)
	}
	return found, err
}

// blame gives a boundary its culprits, and moves it to a culprit's own releases where it can. It reports whether the boundary stands.
func (inv *investigation) blame(ctx context.Context, found *located) (stands bool, err error) {
	if found.libraries, err = inv.crossLibraries(ctx, found.boundary); err != nil {
		return false, err
	}
	if at := slices.IndexFunc(found.libraries, func(test libraryTest) bool { return test.blamed }); at >= 0 {
		return true, inv.blameLibrary(ctx, found, found.libraries[at])
	}
	if found.culprits, err = inv.findCulprits(ctx, found.boundary); err != nil {
		return false, err
	}
	untested := slices.ContainsFunc(found.libraries, func(test libraryTest) bool { return test.mixture == nil })
	if (untested || found.build.isOpen()) && slices.Equal(found.culprits, []string{found.releases.Name}) {
		found.culprits = nil
	}
	if len(found.culprits) == 1 && found.culprits[0] != found.releases.Name {
		culprit := found.culprits[0]
		own, err := inv.bisectBetween(ctx, culprit, found.passing.run.Packages[culprit], found.failing.run.Packages[culprit], found.holding())
		if err != nil {
			return false, err
		}
		if own != nil {
			inv.remark(culpritBisected{from: found.boundary, culprit: own.releases.Name})
			found.boundary = *own
		}
	}
	if found.culprits != nil && !slices.Contains(found.culprits, found.releases.Name) {
		return inv.movesThem(ctx, *found)
	}
	return true, nil
}

// movesThem reports whether a boundary's releases require their culprits to move. If only their dates did that, the boundary is not theirs.
func (inv *investigation) movesThem(ctx context.Context, found located) (bool, error) {
	if found.releases.Name == frameworks.Python {
		return false, nil
	}
	for _, mixture := range []struct {
		release    int
		side, with *answer
	}{{found.good, found.passing, found.failing}, {found.bad, found.failing, found.passing}} {
		spec := found.releases.Naming(mixture.release, mixture.side.Spec)
		for _, name := range found.culprits {
			if version := mixture.with.version(name); version != "" && !inv.isHeld(name) {
				spec = spec.With(trial.Release(name, version))
			}
		}
		if slices.ContainsFunc(found.culprits, found.releases.Base.Environment.Changes) {
			continue
		}
		if buildable, err := inv.examiner.lab.Buildable(ctx, spec); err != nil || !buildable {
			return true, err
		}
	}
	return false, nil
}

// crossTest runs a boundary's failing release with other packages as they are beside the passing one, whatever it requires.
type crossTest struct {
	*investigation
	at boundary
	// moved are the other packages that differ across the boundary, and cleared those that fail on their own all the same.
	moved, cleared []string
	// likely are those of the moved ones that the failure points at, which get a trial of their own first.
	likely []string
}

func (inv *investigation) crossTestAt(at boundary) *crossTest {
	t := &crossTest{investigation: inv, at: at}
	pointed, crossedApart := pointedAt(inv.code), append(inv.movedLibraries(at), at.releases.Name)
	for _, change := range freeze.Changes("", at.passing.run.Packages, at.failing.run.Packages) {
		leftOut := change.From == "" && slices.Contains(inv.code.Loaded(), change.Name)
		if change.Name != at.releases.Name && !slices.Contains(crossedApart, libraryOf(change.Name)) && change.To != "" && (change.From != "" || leftOut) {
			t.moved = append(t.moved, change.Name)
			if slices.Contains(pointed, change.Name) {
				t.likely = append(t.likely, change.Name)
			}
		}
	}
	return t
}

// firstCrossTest is the sequel of findCulprits.
func (inv *investigation) firstCrossTest(_ context.Context, at boundary) []trial.Spec {
	switch t := inv.crossTestAt(at); {
	case t.likely != nil:
		return []trial.Spec{t.mixture(t.likely[:1]).Spec}
	case t.moved != nil:
		return []trial.Spec{t.mixture(t.moved).Spec}
	}
	return nil
}

// findCulprits returns the packages whose change across a boundary matters, or nil if no mixture of its sides runs.
func (inv *investigation) findCulprits(ctx context.Context, at boundary) ([]string, error) {
	t := inv.crossTestAt(at)
	if culprits, err := t.oneByOne(ctx, t.likely); culprits != nil || err != nil {
		return culprits, err
	}

	together, err := t.try(ctx, t.moved)
	switch {
	case err != nil:
		return nil, err
	case together == search.Bad:
		return []string{at.releases.Name}, nil
	case together == search.Good:
		return search.Fewest(t.moved, func(kept []string) (bool, error) {
			reading, err := t.try(ctx, kept)
			return reading == search.Good, err
		})
	}

	culprits, err := t.oneByOne(ctx, t.moved)
	if culprits == nil {
		open := slices.DeleteFunc(slices.Clone(t.moved), func(name string) bool { return slices.Contains(t.cleared, name) })
		inv.remark(crossTestFailed{failing: at.failing, open: open})
	}
	return culprits, err
}

// oneByOne returns the first of some packages that makes the code pass by itself, or nil.
func (t *crossTest) oneByOne(ctx context.Context, names []string) ([]string, error) {
	for _, name := range names[:min(len(names), maxFar)] {
		reading, err := t.try(ctx, []string{name})
		switch {
		case err != nil:
			return nil, err
		case reading == search.Good:
			return []string{name}, nil
		case reading == search.Bad:
			t.cleared = append(t.cleared, name)
		}
	}
	return nil, nil
}

// try takes some packages from the passing side.
func (t *crossTest) try(ctx context.Context, names []string) (search.Answer, error) {
	if len(names) == 0 {
		return search.Bad, nil
	}
	a, err := t.examiner.ask(ctx, t.mixture(names))
	if err == nil {
		err = t.examiner.confirmMargin(ctx, a)
	}
	if err != nil {
		return search.Skip, err
	}
	return t.at.failing.compare(a), nil
}

func (t *crossTest) mixture(names []string) question {
	passing, failing := t.at.passing.run.Packages, t.at.failing.run.Packages
	q := question{role: crossed, name: t.at.releases.Name, Point: axis.Point{Label: t.at.failing.Label}}
	// A pin lifts every requirement on its package, so a package left free would rise past what the pinned ones allow.
	pins := maps.Clone(failing)
	for _, name := range names {
		pins[name] = passing[name]
		q.changes = append(q.changes, schemas.Change{Name: name, From: failing[name], To: passing[name]})
	}
	maps.DeleteFunc(pins, func(_, version string) bool { return version == "" })
	q.Spec, q.Python = t.pinned(t.at.holding(), pins), t.at.failing.Python
	q.Spec.Environment.Without = slices.DeleteFunc(t.code.Loaded(), func(name string) bool { return pins[name] != "" })
	return q
}

// bisectBetween bisects a culprit in a spec that holds the release which it moved with. It returns nil if that release does not let it move.
func (inv *investigation) bisectBetween(ctx context.Context, culprit, passing, failing string, base trial.Spec) (*boundary, error) {
	if inv.options.Versions != nil {
		return nil, nil
	}
	all, err := inv.catalog.releases(ctx, culprit)
	if err != nil {
		return nil, err
	}
	position := func(version string) int {
		return slices.IndexFunc(all, func(r axis.Release) bool { return pep440.Same(r.Label, pep440.Public(version)) })
	}
	good, bad := position(passing), position(failing)
	if good < 0 || bad < 0 {
		return nil, nil
	}
	releases := inv.layOut(history{name: culprit, releases: all, badEnd: bad}, good, base)
	if buildable, err := inv.examiner.lab.Buildable(ctx, releases.Points[0].Spec); err != nil || !buildable {
		return nil, err
	}
	if first, err := inv.examiner.ask(ctx, questionAt(releases.Axis, 0)); err != nil || !first.good() {
		return nil, err
	}
	if end, err := inv.examiner.ask(ctx, questionAt(releases.Axis, releases.End())); err != nil || !end.bad() {
		return nil, err
	}
	inv.examiner.planNarrowing(releases.Axis)
	return inv.locate(ctx, releases, bracket{good: 0, bad: releases.End()})
}

// findCapturedWords returns the release from which the message is the captured one, for a boundary
// at which it is another. It returns "" if the bad end has other words too.
func (inv *investigation) findCapturedWords(ctx context.Context, at boundary) (string, error) {
	releases, captured := at.releases.Axis, &inv.code.Failure
	end, err := inv.examiner.ask(ctx, questionAt(releases, releases.End()))
	if err != nil || !end.bad() || end.reworded(captured) {
		return "", err
	}
	within := bracket{good: at.bad, bad: releases.End()}
	for position, a := range inv.examiner.answersOn(releases) {
		if a.bad() && a.reworded(captured) && position > within.good && position < within.bad {
			within.good = position
		}
	}
	words, err := inv.examiner.narrow(ctx, releases, within, func(a *answer) search.Answer {
		if a.bad() && a.reworded(captured) {
			return search.Good
		}
		return a.reading()
	})
	return releases.Points[words.bad].Label, err
}
