package bisect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/internal/trial/measure"
	"github.com/reprobox/reprobox/schemas"
)

// This file searches for a change in a value, time or memory. Each trial is a comparison with the bad end,
// so the usual search finds the change that is nearest to it. The passing side is then the bad end of the next.

const maxSteps = 4

// shift is a boundary whose sides have been compared with each other.
type shift struct {
	// at is nil if the boundary is not among one package's releases.
	at *located
	// direct is the passing side, with the failing one for its reference.
	direct *answer
	grown  []schemas.Growth
}

func (inv *investigation) searchMeasured(ctx context.Context) (conclusion, error) {
	outcome, err := inv.search(ctx)
	if err != nil {
		return nil, err
	}
	sides := inv.restsOn(outcome)
	if len(sides) != 2 || !sides[0].good() || !sides[1].bad() {
		return outcome, nil
	}
	nearest, err := inv.compareSides(ctx, sides[0], sides[1])
	if err != nil {
		return nil, err
	}
	if !nearest.direct.good() {
		return blurred{failing: sides[1], direct: nearest.direct}, nil
	}
	found, isLocated := outcome.(located)
	if !isLocated {
		inv.shifts = []shift{nearest}
		return outcome, nil
	}
	nearest.at = &found
	inv.shifts = []shift{nearest}
	if err := inv.findFurtherShifts(ctx); err != nil {
		if !errors.Is(context.Cause(ctx), errBudget) {
			return nil, err
		}
		inv.remark(furtherUnknown{})
		inv.unfinished = true
	}
	// The report is about the largest slowdown. Values have no ratio, which leaves the nearest.
	main := nearest
	for _, each := range inv.shifts {
		if each.direct.run.Measure.Ratio > main.direct.run.Measure.Ratio {
			main = each
		}
	}
	return *main.at, nil
}

// suspectBusiest gives a symptom the traceback that it lacks, so that the libraries which do the work are searched first.
func (inv *investigation) suspectBusiest(ctx context.Context) error {
	o := inv.options
	if inv.code.Symptom == nil || len(inv.code.Failure.Frames) > 0 || o.Package != "" || o.Versions != nil || o.Images != nil || o.GoodEnv != nil {
		return nil
	}
	profile, err := inv.profile(ctx, inv.base)
	inv.code.Failure.Frames = measure.Busiest(profile)
	return err
}

// profile returns nil for a spec that does not run. It takes no run from a record, which holds no profile.
func (inv *investigation) profile(ctx context.Context, spec trial.Spec) ([]schemas.Function, error) {
	spec.Profile = true
	run, err := inv.catalog.world.Run(ctx, spec, trial.Progress{Step: inv.options.Replay.Progress})
	if err != nil {
		return nil, fmt.Errorf("profiling the code: %w", err)
	}
	if run.Reading == nil {
		return nil, nil
	}
	return run.Reading.Profile, nil
}

// compare sets a boundary's sides against each other, in new runs. Both may lie near the tolerance, with no step between them.
func (e *examiner) compare(ctx context.Context, passing, failing *answer) (*answer, error) {
	q := passing.question
	q.Spec.Against = &failing.Spec
	repeat := 0
	if e.against.Key() == failing.Spec.Key() {
		repeat = 1
	}
	once := func(*answer) bool { return false }
	return e.examine(ctx, &answer{question: q, confirmation: true}, repeat, nil, once)
}

// compareSides is compare, with the functions that grew.
func (inv *investigation) compareSides(ctx context.Context, passing, failing *answer) (found shift, err error) {
	found.direct, err = inv.examiner.compare(ctx, passing, failing)
	if err != nil || !found.direct.good() || inv.code.Symptom.Kind != schemas.Time {
		return found, err
	}
	before, err := inv.profile(ctx, passing.Spec)
	if err != nil {
		return found, err
	}
	after, err := inv.profile(ctx, failing.Spec)
	if before != nil {
		found.grown = measure.Grown(before, after)
	}
	return found, err
}

// findFurtherShifts goes on from the last shift's passing side, as far as the bounds or the Python reach.
func (inv *investigation) findFurtherShifts(ctx context.Context) error {
	for len(inv.shifts) < maxSteps {
		last := inv.shifts[len(inv.shifts)-1].at
		if measure.IsNegligible(*last.passing.run.Measure) {
			return nil
		}
		further := *inv
		further.examiner = inv.examiner.demanding(1)
		further.examiner.against, further.examiner.badEnd = &last.passing.Spec, last.passing
		next, err := further.nextShift(ctx, last.boundary)
		for _, a := range further.examiner.answers {
			a.against = title(last.passing.question)
			inv.furtherAnswers = append(inv.furtherAnswers, a)
		}
		if next == nil || err != nil {
			return err
		}
		if !next.direct.good() {
			inv.remark(furtherUnknown{})
			return nil
		}
		inv.shifts = append(inv.shifts, *next)
	}
	inv.remark(furtherUnknown{})
	return nil
}

// beyond returns the releases up to a boundary's passing side. Its own axis may have only those that a cross-test came upon.
func (inv *investigation) beyond(ctx context.Context, last boundary) (*axis.Releases, error) {
	rest := *last.releases
	rest.Points, rest.List = slices.Clone(rest.Points[:last.good+1]), rest.List[:last.good+1]
	if inv.options.Good == "" && inv.options.Versions == nil && !rest.NewestFirst {
		all, err := inv.catalog.releases(ctx, rest.Name)
		if err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(all, func(r axis.Release) bool { return r.Label == last.passing.Label }); at >= 0 {
			rest = *inv.layOut(history{name: rest.Name, releases: all, badEnd: at}, 0, rest.Base)
		}
	}
	rest.Points[rest.End()] = last.passing.Point
	return &rest, nil
}

func (inv *investigation) nextShift(ctx context.Context, last boundary) (*shift, error) {
	rest, err := inv.beyond(ctx, last)
	if err != nil || rest.End() == 0 {
		return nil, err
	}
	w := newWalk(rest)
	if inv.options.Good != "" || inv.options.Versions != nil {
		w.floor = rest.Usual(axis.None, rest.End())[0]
	} else {
		w.stayOnPython()
	}
	within, err := w.finish(ctx, inv.examiner)
	if within == nil || err != nil {
		return nil, err
	}
	found, err := inv.settle(ctx, rest, *within)
	if found == nil || found.passing == nil || err != nil {
		return nil, err
	}
	next, err := inv.compareSides(ctx, found.passing, found.failing)
	next.at = found
	return &next, err
}
