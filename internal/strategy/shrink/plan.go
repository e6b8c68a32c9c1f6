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

// shrink takes the steps, those with the largest cuts first, and reports whether it came to their end in time.
func (s *shrinker) shrink(ctx context.Context) (complete bool, err error) {
	// Without a good side, a call's data may hide an earlier call that has made it wrong. So there the reporter's lines come first.
	isWorthTheCall := func() bool { return s.passing != nil && s.extent().Lines > shortLines }
	isStillLong := func() bool { return s.extent().Lines > longLines || s.hasStandIns() || s.isProject() }
	return s.finish(ctx, inTurn(ctx,
		s.deleteTimers,
		s.callAloneIf(s.isProject),
		s.together(s.keepFailingPart, s.deleteUnrelated, s.deleteInputs),
		s.callAloneIf(isWorthTheCall),
		s.untilUnchanged(s.together(s.deleteStatements, s.deleteInputs, s.spellStandIns, s.cutExpressions, s.deleteStatements, s.inlineModules, s.deleteInputs)),
		s.callAloneIf(isStillLong),
		s.cutCallsTexts,
	))
}

// simplify takes only the steps that leave the lines of a notebook or a script as they are.
func (s *shrinker) simplify(ctx context.Context) error {
	err := inTurn(ctx, s.callAloneIf(s.isProject), s.together(s.deleteSettings, s.spellStandIns), s.callAloneIf(s.hasStandIns))
	if !s.isCall && errors.Is(err, errTime) {
		return nil
	} else if !s.isCall {
		return err
	}
	if err == nil {
		err = inTurn(ctx, s.together(s.deleteStatements), s.cutCallsTexts)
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

// finish takes the steps' error. It closes up the code and drops the packages that this no longer needs.
func (s *shrinker) finish(ctx context.Context, err error) (complete bool, _ error) {
	if err != nil && !errors.Is(err, errTime) {
		return false, err
	}
	complete, s.deadline = err == nil, time.Now().Add(defaultLimit)
	// Even closing up needs a trial: code that reads its own line numbers, or In and Out, can tell the difference.
	closed, err := s.closedUp(ctx)
	if err != nil {
		return false, err
	}
	if spare := s.unimported(false); complete && len(spare) > 0 {
		if ok, err := s.try(ctx, candidate{code: withoutPackages(closed, spare), without: spare}, nil); ok || err != nil {
			return complete, err
		}
		if err := s.deletePackages(ctx, spare); err != nil {
			return false, err
		}
		if closed, err = s.closedUp(ctx); err != nil {
			return false, err
		}
	}
	if allText(closed) == allText(s.best) && len(closed.Cells) == len(s.best.Cells) {
		s.best = closed
		return complete, nil
	}
	_, err = s.try(ctx, candidate{code: closed}, nil)
	return complete, err
}
