package runner_test

import (
	"context"
	"testing"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/internal/trial/runner/simulated"
	"github.com/reprobox/reprobox/schemas"
)

func TestTheCapturedPackagesRunOnlyWhereTheVerdictNeedsThem(t *testing.T) {
	const releases = "package toy 1.0 1.1 1.2\nimports toy==1.2\nbug toy>=1.2\n"
	for _, c := range []struct {
		world   string
		verdict schemas.Verdict
		// runs counts those of two replays.
		runs int
	}{
		{"", schemas.Passed, 2},
		{"endless", schemas.Passed, 4},
		{"hang toy<1.2", schemas.Inconclusive, 4},
		{"delay 60 toy<1.2\nbug toy<1.2", schemas.Reproduced, 4},
	} {
		world, err := simulated.Parse(releases + c.world)
		if err != nil {
			t.Fatal(err)
		}
		runs, references := 0, &runner.References{}
		counted := func(ctx context.Context, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
			runs++
			return world.Run(ctx, spec, progress)
		}
		for _, release := range []string{"toy==1.0", "toy==1.1"} {
			run, err := references.Run(t.Context(), counted, trial.Spec{}.With(trial.ParseChanges(release)[0]), trial.Progress{})
			if err != nil || run.Verdict != c.verdict {
				t.Errorf("%q with %s: %+v, %v", c.world, release, run, err)
			}
		}
		if runs != c.runs {
			t.Errorf("%q took %d runs", c.world, runs)
		}
	}
}
