package triage

import (
	"context"
	"fmt"
	"time"

	"github.com/reprobox/reprobox/internal/evidence/results"
	"github.com/reprobox/reprobox/internal/strategy/matrix"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/lab"
	"github.com/reprobox/reprobox/schemas"
)

type step struct {
	name, label string
	applies     func(*triage) bool
	run         func(*triage, context.Context) error
	grace       time.Duration
}

const searchGrace = 2 * time.Second

var steps = []step{
	{"replay", "Replaying", func(*triage) bool { return true }, (*triage).replay, 0},
	{"newest", "Trying the newest release", (*triage).mayFail, (*triage).tryFirstSuspect, 0},
	{"bisect", "Bisecting", (*triage).isWorthBisecting, (*triage).bisect, searchGrace},
	{"fix", "Looking for a fix", (*triage).mayFail, (*triage).findFix, searchGrace},
	{"shrink", "Shrinking", (*triage).isWorthShrinking, (*triage).shrink, searchGrace},
}

// mayFail reports whether the bug reproduces here, or has not been ruled out yet.
func (t *triage) mayFail() bool {
	return t.Replay == nil || t.Replay.Verdict == schemas.Reproduced || t.Replay.Measure != nil || hasBoundary(t.Bisection)
}

// isWorthBisecting includes a bundle that passes, since the search also looks for failures that are intermittent or need a hash seed.
func (t *triage) isWorthBisecting() bool { return t.mayFail() || t.Replay.Verdict == schemas.Passed }

func (t *triage) isWorthShrinking() bool { return t.mayFail() && t.options.Shrinking != nil }

func hasBoundary(b *schemas.Bisection) bool {
	return b != nil && (b.Outcome == schemas.Found || b.Outcome == schemas.Range)
}

func (t *triage) tasks(spec trial.Spec) []lab.Task {
	return []lab.Task{{Spec: spec, Progress: t.options.Search.Progress}}
}

func (t *triage) replay(ctx context.Context) (err error) {
	t.Replay, err = matrix.Run(ctx, t.bisector.Bundle, t.bisector.World, t.tasks(t.options.Search.Spec))
	return err
}

func (t *triage) bisect(ctx context.Context) error {
	request := t.options.Search
	request.Budget = t.timeLeft()
	result, err := t.bisector.Bisect(ctx, request)
	if err != nil {
		return err
	}
	t.Bisection = result
	if result.Unfinished {
		return errBudget
	}
	return nil
}

func (t *triage) shrink(ctx context.Context) error {
	options := *t.options.Shrinking
	options.Base, options.Limit = t.options.Search.Spec, t.timeLeft()
	options.Known = results.PassingEnvironmentOf(t.Bisection)
	result, err := t.shrinker(ctx, options)
	switch {
	case err != nil && ctx.Err() != nil:
		return err
	case err != nil: // the three answers do not depend on shrinking
		t.Notes = append(t.Notes, fmt.Sprintf("The code could not be shrunk: %v", err))
		return nil
	}
	t.Shrinking = result
	if !result.Complete {
		return errBudget
	}
	return nil
}
