package shrink

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/reprobox/reprobox/internal/strategy/lean"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/lab"
	"github.com/reprobox/reprobox/schemas"
)

var errTime = errors.New("out of time")

// shrinker holds the smallest code so far, and tries smaller ones.
type shrinker struct {
	lab    *lab.Lab
	python reader
	// failing is the spec in which code must fail, with a match as strong as match. passing, if set, is one in which it must pass.
	failing trial.Spec
	match   string
	passing *trial.Spec
	// values is the message that an expectation must keep, since code that does nothing leaves it false too.
	values string
	// ratio is the least that a cost must keep, so that the imports' own does not take its place.
	ratio float64

	deadline time.Time
	progress func(schemas.Extent)

	best     *trial.Code
	outlines outlines
	trials   int
}

func (s *shrinker) extent() schemas.Extent { return extent(s.best, s.outlines) }

// run deletes until nothing more can go, and reports whether it came that far in time.
func (s *shrinker) run(ctx context.Context) (complete bool, err error) {
	err = s.deleteAll(ctx)
	if err != nil && !errors.Is(err, errTime) {
		return false, err
	}
	complete = err == nil
	// Even this needs a trial: code that reads its own line numbers, or In and Out, can tell the difference.
	_, err = s.try(ctx, candidate{code: compact(s.best, s.outlines)}, nil)
	return complete, err
}

func (s *shrinker) deleteAll(ctx context.Context) error {
	if err := s.deleteSlowCells(ctx); err != nil {
		return err
	}
	for {
		before := s.extent()
		for _, step := range []func(context.Context) error{s.deleteCells, s.deleteStatements, s.deleteInputs, s.deletePackages} {
			if err := step(ctx); err != nil {
				return err
			}
		}
		if s.extent() == before {
			return nil
		}
	}
}

// candidate is smaller code to try.
type candidate struct {
	code *trial.Code
	// without names a package that its run must do without. A replay adds one that it turns out to
	// need, so that it ran is not enough.
	without string
}

func withCode(spec trial.Spec, code *trial.Code) trial.Spec {
	spec.Code = code
	return spec
}

// tryInTime is try, with as many of the next candidates started beside it as may run at once.
func (s *shrinker) tryInTime(ctx context.Context, c candidate, next iter.Seq[*trial.Code]) (bool, error) {
	if time.Now().After(s.deadline) {
		return false, errTime
	}
	var ahead []trial.Spec
	if room := s.lab.Jobs(s.failing) - 1; room > 0 {
		for code := range next {
			ahead = append(ahead, withCode(s.failing, code))
			if len(ahead) == room {
				break
			}
		}
	}
	return s.try(ctx, c, ahead)
}

// try runs a candidate, and makes it the best if it fails in the very same way.
func (s *shrinker) try(ctx context.Context, c candidate, ahead []trial.Spec) (bool, error) {
	s.trials++
	run, err := s.lab.Run(ctx, withCode(s.failing, c.code), ahead...)
	if err != nil {
		return false, err
	}
	if run.Verdict != schemas.Reproduced || run.Reworded || run.Match != s.match || run.Packages[c.without] != "" {
		return false, nil
	}
	if s.values != "" && run.Failure.Message != s.values {
		return false, nil
	}
	if s.passing != nil {
		passing := withCode(*s.passing, c.code)
		passing.Point = run.Point
		run, err := s.lab.Run(ctx, passing)
		if err != nil || !run.IsGood() || run.Measure != nil && run.Measure.Ratio < s.ratio {
			return false, err
		}
	}
	outlines, err := outline(ctx, s.python, c.code, s.outlines)
	if err != nil {
		return false, err
	}
	s.best, s.outlines = c.code, outlines
	s.progress(s.extent())
	return true, nil
}

// deleteMost deletes as many of the items as it can. without returns the code less some of them.
func deleteMost[T comparable](ctx context.Context, s *shrinker, items []T, without func(gone []T) *trial.Code) error {
	keeping := func(kept []T) *trial.Code {
		return without(slices.DeleteFunc(slices.Clone(items), func(item T) bool { return slices.Contains(kept, item) }))
	}
	_, err := search.Fewest(items, func(kept []T, next iter.Seq[[]T]) (bool, error) {
		return s.tryInTime(ctx, candidate{code: keeping(kept)}, func(yield func(*trial.Code) bool) {
			next(func(then []T) bool { return yield(keeping(then)) })
		})
	})
	return err
}

// deleteSlowCells comes first, since each trial that keeps such a cell pays for it.
func (s *shrinker) deleteSlowCells(ctx context.Context) error {
	for _, cut := range lean.Cuts(ctx, s.best) {
		var cells []text
		for _, number := range cut.Cells {
			cells = append(cells, text{cell: number})
		}
		if fails, err := s.try(ctx, candidate{code: withoutCells(s.best, cells)}, nil); fails || err != nil {
			return err
		}
	}
	return nil
}

func (s *shrinker) deleteCells(ctx context.Context) error {
	code := s.best
	var cells []text
	for number := 1; number < len(code.Cells); number++ {
		if cell := (text{cell: number}); s.outlines.liveLines(cell) > 0 {
			cells = append(cells, cell)
		}
	}
	return deleteMost(ctx, s, cells, func(gone []text) *trial.Code { return withoutCells(code, gone) })
}

// deleteStatements works inwards, through the cells and the local modules.
func (s *shrinker) deleteStatements(ctx context.Context) error {
	for indent := 0; ; {
		code, outlines := s.best, s.outlines
		var deletable []statement
		var deeper []int
		for _, t := range texts(code) {
			for _, each := range outlines[t].Statements {
				here := statement{t, each}
				if each.Indent > indent {
					deeper = append(deeper, each.Indent)
				} else if each.Indent == indent && !each.Pass && !here.holdsFailure(code) {
					deletable = append(deletable, here)
				}
			}
		}
		err := deleteMost(ctx, s, deletable, func(gone []statement) *trial.Code { return withoutStatements(code, outlines, gone) })
		if err != nil || deeper == nil {
			return err
		}
		indent = slices.Min(deeper)
	}
}

func (s statement) holdsFailure(code *trial.Code) bool {
	return slices.ContainsFunc(slices.Concat(code.Failure.Frames, code.Failure.Outermost().Frames), func(frame schemas.Frame) bool {
		return s.text.holds(frame) && s.First <= frame.Line && frame.Line <= s.Last
	})
}

func (s *shrinker) deleteInputs(ctx context.Context) error {
	code := s.best
	var names []string
	for _, file := range code.Files {
		if file.Kind != schemas.LogFile {
			names = append(names, file.Path)
		}
	}
	for _, standIn := range code.StandIns {
		names = append(names, standIn.Name)
	}
	return deleteMost(ctx, s, names, func(gone []string) *trial.Code { return withoutInputs(code, gone) })
}

func (s *shrinker) deletePackages(ctx context.Context) error {
	if s.failing.Environment.AsInstalled || s.failing.Environment.Image != "" {
		return nil
	}
	roots := slices.DeleteFunc(slices.Clone(s.best.Packages), func(p schemas.Package) bool { return !isRoot(p) })
	for i, p := range roots {
		next := func(yield func(*trial.Code) bool) {
			for _, then := range roots[i+1:] {
				if !yield(withoutPackage(s.best, then.Name)) {
					return
				}
			}
		}
		if _, err := s.tryInTime(ctx, candidate{code: withoutPackage(s.best, p.Name), without: p.Name}, next); err != nil {
			return err
		}
	}
	return nil
}
