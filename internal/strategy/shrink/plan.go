package shrink

import (
	"context"
	"errors"
	"time"
)

// Code of up to shortLines is worth keeping as the reporter wrote it. Beyond longLines, few would read it.
const (
	shortLines = 5
	longLines  = 30
)

// shrink runs the steps, largest reductions first, and reports whether it finished within the time limit.
func (s *shrinker) shrink(ctx context.Context) (complete bool, err error) {
	// Without a passing environment, an extracted call may hide an earlier call that corrupted its data. In that case, shrink the
	// reporter's own lines first.
	isWorthTheCall := func() bool { return s.passing != nil && s.extent().Lines > shortLines }
	isStillLong := func() bool { return s.extent().Lines > longLines || s.hasStandIns() || s.isProject() }
	return s.finish(ctx, runSteps(ctx,
		s.deleteTimers,
		s.extractCallIf(s.isProject),
		s.batched(s.keepFailingPart, s.deleteUnrelated, s.deleteInputs),
		s.extractCallIf(isWorthTheCall),
		s.untilUnchanged(s.batched(s.deleteStatements, s.deleteInputs, s.useLiterals, s.cutExpressions, s.deleteStatements, s.inlineModules, s.deleteInputs)),
		s.extractCallIf(isStillLong),
		s.scrubCallStrings,
	))
}

// simplify runs the steps for an export. It keeps the lines of a notebook or a script, unless its synthetic data cannot be replaced with
// literals and the extracted library call reproduces the failure.
func (s *shrinker) simplify(ctx context.Context) error {
	err := runSteps(ctx, s.extractCallIf(s.isProject), s.batched(s.deleteSettings, s.useLiterals), s.extractCallIf(s.hasStandIns))
	if !s.isCall && errors.Is(err, errTimeLimit) {
		return nil
	} else if !s.isCall {
		return err
	}
	if err == nil {
		err = runSteps(ctx, s.batched(s.deleteStatements), s.scrubCallStrings)
	}
	_, err = s.finish(ctx, err)
	return err
}

func (s *shrinker) untilUnchanged(each step) step {
	return func(ctx context.Context) error {
		for {
			before := s.best
			if err := each(ctx); err != nil || s.best == before {
				return err
			}
		}
	}
}

// finish compacts the code, and drops the packages that it no longer needs. err is the error that the steps returned.
func (s *shrinker) finish(ctx context.Context, err error) (complete bool, _ error) {
	if err != nil && !errors.Is(err, errTimeLimit) {
		return false, err
	}
	complete, s.deadline = err == nil, time.Now().Add(defaultLimit)
	// Even compacting needs a trial, since code that reads its own line numbers, or In and Out, can behave differently.
	compacted, err := s.compacted(ctx)
	if err != nil {
		return false, err
	}
	if unused := s.unimported(false); complete && len(unused) > 0 {
		if ok, err := s.try(ctx, candidate{code: withoutPackages(compacted, unused), without: unused}, nil); ok || err != nil {
			return complete, err
		}
		if err := s.deletePackages(ctx, unused); err != nil {
			return false, err
		}
		if compacted, err = s.compacted(ctx); err != nil {
			return false, err
		}
	}
	if allText(compacted) == allText(s.best) && len(compacted.Cells) == len(s.best.Cells) {
		s.best = compacted
		return complete, nil
	}
	_, err = s.try(ctx, candidate{code: compacted}, nil)
	return complete, err
}
