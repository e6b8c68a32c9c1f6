package bisector

import (
	"context"
	"errors"
	"fmt"

	"github.com/reprobox/reprobox/internal/bisection"
	"github.com/reprobox/reprobox/internal/bisection/conclude"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/measure"
	"github.com/reprobox/reprobox/schemas"
)

// profile returns the times of the functions in a spec's last cell.
// It returns nil if that cell does not run, or the budget runs out. It bypasses the search's record, which stores no profiles.
func profile(ctx context.Context, runner trial.Runner, spec trial.Spec, progress trial.Progress) ([]schemas.Function, error) {
	spec.Profile, spec.Controlled, spec.Margin, spec.Against = true, true, 1, nil
	run, err := runner.Run(ctx, spec, progress)
	switch {
	case errors.Is(context.Cause(ctx), bisection.ErrBudget):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("profiling the code: %w", err)
	case run.Reading == nil:
		return nil, nil
	}
	return run.Reading.Profile, nil
}

// addGrowth adds to each slowdown in a result the functions whose time grew most.
func addGrowth(ctx context.Context, runner trial.Runner, found conclude.Finding, result *schemas.Bisection, progress trial.Progress) error {
	for i := range result.Steps {
		step := found.Steps[i]
		if step.Direct.Run.Measure.Kind != schemas.Time {
			break
		}
		before, err := profile(ctx, runner, step.At.Passing.Spec, progress)
		if err != nil {
			return err
		}
		after, err := profile(ctx, runner, step.At.Failing.Spec, progress)
		if err != nil {
			return err
		}
		if before != nil {
			result.Steps[i].Grown = measure.Grown(before, after)
		}
	}
	return nil
}
