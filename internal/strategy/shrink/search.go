package shrink

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/lab"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

var errTime = errors.New("out of time")

// shrinker holds the smallest code so far, and tries smaller ones.
type shrinker struct {
	lab *lab.Lab
	// runner is for the runs whose results a record cannot hold.
	runner *timeLimited
	python *pyreader.Reader
	// failing is the spec in which code must fail, with a match as strong as match. passing, if set, is one in which it must pass.
	failing trial.Spec
	match   string
	passing *trial.Spec
	// mustEnd is set once code has run to its end there. Until then it need only get past the failure.
	mustEnd bool
	// values is the message that an expectation must keep, since code that does nothing leaves it false too.
	values string
	// ratio is the least that a cost must keep, so that the imports' own does not take its place.
	ratio float64
	// isPrivate means that a run can reach more than the bundle holds, so its words must not go into the result.
	isPrivate bool
	// rewording is the bundle's own message as this machine gives it, if that is another.
	rewording string

	deadline time.Time
	progress func(schemas.Extent)

	state
	// postponesGood has a candidate taken on its failure alone, for a caller that tries the good side afterwards.
	postponesGood bool
	// needed has the keys of the parts that could not go. They are not tried again.
	needed    map[string]bool
	triedCall bool
	// ran has the specs that the lab was asked for, and otherRuns counts the rest.
	ran       map[trial.Key]bool
	otherRuns int
}

// state is the smallest code so far.
type state struct {
	best     *trial.Code
	outlines outlines
	// point is where that code fails.
	point *schemas.Point
	// isCall means that it is the library call alone, and no longer the reporter's code.
	isCall bool
}

func (s *shrinker) extent() schemas.Extent { return extent(s.best, s.outlines) }

// candidate is smaller code to try.
type candidate struct {
	code *trial.Code
	// changesData lets the message quote other values.
	changesData bool
	// without names packages that its run must do without. A replay adds one that it turns out to
	// need, so that it ran is not enough.
	without []string
}

// in returns the spec that runs a candidate on one side. All share that side's environment, unless they are to do without a package.
func (c candidate) in(spec trial.Spec) trial.Spec {
	spec.Code, spec.NoRepairs = c.code, c.without == nil
	return spec
}

func (s *shrinker) run(ctx context.Context, spec trial.Spec, ahead ...trial.Spec) (lab.Result, error) {
	s.ran[spec.Key()] = true
	return s.lab.Run(ctx, spec, ahead...)
}

// try runs a candidate, and makes it the best if it fails in the same way and passes on the good side.
// As many of the next candidates start beside it as may run at once.
func (s *shrinker) try(ctx context.Context, c candidate, next iter.Seq[candidate]) (bool, error) {
	if time.Now().After(s.deadline) {
		return false, errTime
	}
	var ahead []trial.Spec
	if room := s.lab.Jobs(s.failing) - 1; room > 0 && next != nil {
		for each := range next {
			if ahead = append(ahead, each.in(s.failing)); len(ahead) == room {
				break
			}
		}
	}
	run, err := s.run(ctx, c.in(s.failing), ahead...)
	if err != nil || !s.failsAlike(c, run.Replay) {
		return false, err
	}
	if c.changesData && !s.isPrivate && run.Failure != nil && !oracle.SameWords(c.code.Failure.Message, run.Failure.Message) {
		c.code = editable(c.code)
		c.code.Failure.Message = run.Failure.Message
	}
	if !s.postponesGood {
		if passes, err := s.passes(ctx, c, run.Point); !passes || err != nil {
			return false, err
		}
	}
	outlines, err := outline(ctx, s.python, c.code, s.outlines)
	if err != nil {
		return false, err
	}
	s.best, s.outlines, s.point = c.code, outlines, run.Point
	s.progress(s.extent())
	return true, nil
}

func (s *shrinker) failsAlike(c candidate, run *schemas.Replay) bool {
	switch {
	case run.Verdict != schemas.Reproduced || slices.ContainsFunc(c.without, func(name string) bool { return run.Packages[name] != "" }):
		return false
	case s.values != "":
		return run.Failure.Message == s.values
	case c.changesData && run.Failure != nil && entryOf(&c.code.Failure) != entryOf(run.Failure):
		return false // another of the library's functions may give the same message
	case !run.Reworded && (run.Match == s.match || run.Match == schemas.Exact):
		return true
	}
	// Native code has no frame by which to tell that it is the same.
	isSameRaiser := run.Match == schemas.Exact || entryOf(run.Failure) == ""
	return (c.changesData || s.isPrivate) && c.code.Symptom == nil && isSameRaiser && oracle.SameAnywhere(&c.code.Failure, run.Failure)
}

// passes reports whether a candidate passes on the good side, if there is one. point is where it fails.
func (s *shrinker) passes(ctx context.Context, c candidate, point *schemas.Point) (bool, error) {
	if s.passing == nil {
		return true, nil
	}
	passing := c.in(*s.passing)
	passing.Point = point
	run, err := s.run(ctx, passing)
	if err != nil || !run.IsGood() || s.mustEnd && run.Verdict != schemas.Passed || run.Measure != nil && run.Measure.Ratio < s.ratio {
		return false, err
	}
	s.mustEnd = run.Verdict == schemas.Passed
	return true, nil
}

type step func(context.Context) error

func inTurn(ctx context.Context, steps ...step) error {
	for _, each := range steps {
		if err := each(ctx); err != nil {
			return err
		}
	}
	return nil
}

// together returns a step that takes several, and tries the good side only once, at their end. If it fails
// there, they are taken again with a trial of it for each candidate. The lab still has their other runs.
func (s *shrinker) together(steps ...step) step {
	return func(ctx context.Context) error {
		if s.passing == nil || s.failsOnAnything() {
			return inTurn(ctx, steps...)
		}
		before, needed := s.state, maps.Clone(s.needed)
		s.postponesGood = true
		err := inTurn(ctx, steps...)
		s.postponesGood = false
		if s.best == before.best || err != nil && !errors.Is(err, errTime) {
			return err
		}
		if passes, goodErr := s.passes(ctx, candidate{code: s.best}, s.point); passes || goodErr != nil {
			return errors.Join(err, goodErr)
		}
		s.state, s.needed = before, needed
		return inTurn(ctx, steps...)
	}
}

// failsOnAnything reports whether the failure is a check of the user's own, which other data or options would fail too.
// Only a good side then tells the bug from a mistake that an edit has made.
func (s *shrinker) failsOnAnything() bool {
	if symptom := s.best.Symptom; symptom != nil {
		return symptom.Kind != schemas.Warning
	}
	failure := s.best.Failure
	return failure.Type == "AssertionError" && !isInLibrarysOwnCode(failure) || raisesItself(failure) && failure.Causes == nil || failure.LastError != nil && failure.Type == "SystemExit"
}

// mayRewrite reports whether edits other than deletions can be told to keep the bug.
// A hang is often a race, which smaller data may still lose in one run here, and win in the next.
func (s *shrinker) mayRewrite() bool {
	return s.best.Failure.Kind != schemas.Hang && (s.passing != nil || !s.failsOnAnything())
}

// part is something that code may do without. Its key stays the same while other parts go.
type part interface {
	comparable
	key() string
}

// deleteMost deletes as many of the parts as it can. without returns the code less some of them.
func deleteMost[T part](ctx context.Context, s *shrinker, parts []T, without func(gone []T) candidate) error {
	parts = slices.DeleteFunc(slices.Clone(parts), func(each T) bool { return s.needed[each.key()] })
	others := func(kept []T) []T {
		return slices.DeleteFunc(slices.Clone(parts), func(each T) bool { return slices.Contains(kept, each) })
	}
	// If some parts cannot go, then neither can those and more.
	var refused [][]T
	isRefused := func(kept []T) bool {
		return slices.ContainsFunc(refused, func(gone []T) bool {
			return !slices.ContainsFunc(gone, func(each T) bool { return slices.Contains(kept, each) })
		})
	}
	left, err := search.Fewest(parts, func(kept []T, next iter.Seq[[]T]) (bool, error) {
		if isRefused(kept) {
			return false, nil
		}
		c := without(others(kept))
		if sameCode(c.code, s.best) {
			return true, nil
		}
		ok, err := s.try(ctx, c, func(yield func(candidate) bool) {
			next(func(then []T) bool { return isRefused(then) || yield(without(others(then))) })
		})
		if !ok {
			refused = append(refused, others(kept))
		}
		return ok, err
	})
	for _, each := range left {
		s.needed[each.key()] = err == nil
	}
	return err
}

func sameCode(a, b *trial.Code) bool {
	return allText(a) == allText(b) && a.Kernel == b.Kernel && len(a.Files) == len(b.Files) && len(a.StandIns) == len(b.StandIns) && maps.Equal(a.Environment, b.Environment) &&
		slices.EqualFunc(a.Packages, b.Packages, func(p, q schemas.Package) bool { return p.Use == q.Use })
}
