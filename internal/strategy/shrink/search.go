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

var errTimeLimit = errors.New("out of time")

// shrinker holds the smallest code so far, and tries smaller ones.
type shrinker struct {
	lab *lab.Lab
	// runner is used directly for runs whose results the lab's record cannot hold.
	runner *timeLimited
	python *pyreader.Reader
	// failing is the spec in which the code must fail, with a match at least as strong as match. passing, if set, is the spec in which it
	// must pass.
	failing trial.Spec
	match   string
	passing *trial.Spec
	// mustFinish is set once the code has finished successfully in the passing spec. Until then it need only get past the failure.
	mustFinish bool
	// values is the message that a failed expectation must keep, since code that does nothing would fail the expectation too.
	values string
	// ratio is the smallest time or memory ratio that a candidate must keep, so that the cost of the imports is not mistaken for the bug.
	ratio float64
	// isPrivate means that runs can read more than the bundle contains, so their output must not be included in the result.
	isPrivate bool
	// rewording is the failure's message on this machine, if it differs from the message in the bundle.
	rewording string

	deadline time.Time
	progress func(schemas.Extent)

	state
	// defersPassingCheck makes try accept a candidate on its failure alone. The caller checks the passing environment afterwards.
	defersPassingCheck bool
	// needed holds the keys of the parts that could not be deleted. They are not tried again.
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
	// isCall means that the code is the extracted library call, and no longer the reporter's code.
	isCall bool
}

func (s *shrinker) extent() schemas.Extent { return extent(s.best, s.outlines) }

// candidate is smaller code to try.
type candidate struct {
	code *trial.Code
	// changesData lets the message quote other values.
	changesData bool
	// without names packages that the run must not have. A replay installs a package that turns out to be needed, so a reproduced failure
	// alone does not show that it is unnecessary.
	without []string
}

// in returns the spec that runs a candidate in the failing or the passing environment. All candidates share that environment, except those
// that drop a package.
func (c candidate) in(spec trial.Spec) trial.Spec {
	spec.Code, spec.NoRepairs = c.code, c.without == nil
	return spec
}

func (s *shrinker) run(ctx context.Context, spec trial.Spec, ahead ...trial.Spec) (lab.Result, error) {
	s.ran[spec.Key()] = true
	return s.lab.Run(ctx, spec, ahead...)
}

// try runs a candidate, and makes it the best if it fails in the same way and passes in the passing environment. Candidates from next are
// started in parallel, up to the job limit.
func (s *shrinker) try(ctx context.Context, c candidate, next iter.Seq[candidate]) (bool, error) {
	if time.Now().After(s.deadline) {
		return false, errTimeLimit
	}
	var ahead []trial.Spec
	if slots := s.lab.Jobs(s.failing) - 1; slots > 0 && next != nil {
		for each := range next {
			if ahead = append(ahead, each.in(s.failing)); len(ahead) == slots {
				break
			}
		}
	}
	run, err := s.run(ctx, c.in(s.failing), ahead...)
	if err != nil || !s.failsAlike(c, run.Replay) {
		return false, err
	}
	if c.changesData && !s.isPrivate && run.Failure != nil && !oracle.EqualNormalized(c.code.Failure.Message, run.Failure.Message) {
		c.code = editable(c.code)
		c.code.Failure.Message = run.Failure.Message
	}
	if !s.defersPassingCheck {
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
	case c.changesData && run.Failure != nil && libraryEntry(&c.code.Failure) != libraryEntry(run.Failure):
		return false // a different library function may give the same message
	case !run.Reworded && (run.Match == s.match || run.Match == schemas.Exact):
		return true
	}
	// Native code has no Python frame that could show that the same function raised the error.
	isSameRaiser := run.Match == schemas.Exact || libraryEntry(run.Failure) == ""
	return (c.changesData || s.isPrivate) && c.code.Symptom == nil && isSameRaiser && oracle.SameAnywhere(&c.code.Failure, run.Failure)
}

// passes reports whether a candidate passes in the passing environment, if there is one. point is the candidate's failure point.
func (s *shrinker) passes(ctx context.Context, c candidate, point *schemas.Point) (bool, error) {
	if s.passing == nil {
		return true, nil
	}
	passing := c.in(*s.passing)
	passing.Point = point
	run, err := s.run(ctx, passing)
	if err != nil || !run.IsGood() || s.mustFinish && run.Verdict != schemas.Passed || run.Measure != nil && run.Measure.Ratio < s.ratio {
		return false, err
	}
	s.mustFinish = run.Verdict == schemas.Passed
	return true, nil
}

type step func(context.Context) error

func runSteps(ctx context.Context, steps ...step) error {
	for _, each := range steps {
		if err := each(ctx); err != nil {
			return err
		}
	}
	return nil
}

// batched returns a step that runs several steps, and checks the passing environment only once, at the end. If that check fails, the steps
// are repeated with a check for each candidate. The lab reuses their other runs.
func (s *shrinker) batched(steps ...step) step {
	return func(ctx context.Context) error {
		if s.passing == nil || s.isUserCheck() {
			return runSteps(ctx, steps...)
		}
		before, needed := s.state, maps.Clone(s.needed)
		s.defersPassingCheck = true
		err := runSteps(ctx, steps...)
		s.defersPassingCheck = false
		if s.best == before.best || err != nil && !errors.Is(err, errTimeLimit) {
			return err
		}
		if passes, goodErr := s.passes(ctx, candidate{code: s.best}, s.point); passes || goodErr != nil {
			return errors.Join(err, goodErr)
		}
		s.state, s.needed = before, needed
		return runSteps(ctx, steps...)
	}
}

// isUserCheck reports whether the failure is a check in the user's own code, which other data or options would fail too. Only a passing
// environment can then distinguish the bug from a mistake that an edit introduced.
func (s *shrinker) isUserCheck() bool {
	if symptom := s.best.Symptom; symptom != nil {
		return symptom.Kind != schemas.Warning
	}
	failure := s.best.Failure
	return failure.Type == "AssertionError" && !isInLibraryCode(failure) || raisedByUser(failure) && failure.Causes == nil || failure.LastError != nil && failure.Type == "SystemExit"
}

// mayRewrite reports whether trials can confirm that an edit other than a deletion keeps the bug. A hang is often a race, which smaller
// data can make so rare that one run proves nothing.
func (s *shrinker) mayRewrite() bool {
	return s.best.Failure.Kind != schemas.Hang && (s.passing != nil || !s.isUserCheck())
}

// part is something that the code may not need. Its key stays the same when other parts are deleted.
type part interface {
	comparable
	key() string
}

// deleteMost deletes as many of the parts as it can. without returns the code with some of them removed.
func deleteMost[T part](ctx context.Context, s *shrinker, parts []T, without func(removed []T) candidate) error {
	parts = slices.DeleteFunc(slices.Clone(parts), func(each T) bool { return s.needed[each.key()] })
	others := func(kept []T) []T {
		return slices.DeleteFunc(slices.Clone(parts), func(each T) bool { return slices.Contains(kept, each) })
	}
	// If a set of parts cannot be deleted, assume that no superset can.
	var refused [][]T
	isRefused := func(kept []T) bool {
		return slices.ContainsFunc(refused, func(removed []T) bool {
			return !slices.ContainsFunc(removed, func(each T) bool { return slices.Contains(kept, each) })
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
