package bisect

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reprobox/reprobox/internal/bisection/bisector"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner/simulated"
	"github.com/reprobox/reprobox/schemas"
)

// minuteWorld takes a minute for each run, on a synctest bubble's clock.
type minuteWorld struct{ *simulated.World }

func (w minuteWorld) Run(ctx context.Context, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
	select {
	case <-time.After(time.Minute):
		return w.World.Run(ctx, spec, progress)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestASpentBudgetNamesNoPackageThatOnlyMovesTheCulprit(t *testing.T) {
	for culprit, world := range map[string]string{
		// An old dependency holds its user back.
		"lib": "package dep 1.0 1.1 1.2 1.3\npackage lib 1.0 1.1 1.2 1.3\nlib>=1.2 requires dep>=1.2\n" +
			"imports dep==1.3 lib==1.3\nbug lib>=1.2 in dep",
		// An old package holds its dependency back.
		"dep": "package dep 1.0 1.1 1.2 1.3\npackage lib 1.0 1.1 1.2 1.3\nlib<1.2 requires dep<1.2\nlib>=1.2 requires dep\n" +
			"imports lib==1.3\nloads dep==1.3\nbug dep>=1.2 in lib",
	} {
		t.Run(culprit, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				unnamed := 0
				for minutes := range 12 {
					w, options := minuteWorld{parseWorld(t, world)}, Options{Budget: time.Duration(minutes)*time.Minute + time.Second}
					result, err := bisectIn(t.Context(), w.World, w, options)
					if err != nil {
						t.Fatal(err)
					}
					switch {
					case !result.Unfinished || result.Outcome != schemas.Range:
					case result.Package == "" && strings.Contains(result.Reason, "differ in dep, lib"):
						unnamed++
					case result.Package != culprit:
						t.Errorf("with %s: %s", options.Budget, result.Reason)
					}
				}
				if unnamed == 0 {
					t.Error("no budget ended between the first pass and the test of its cause")
				}
			})
		})
	}
}

func TestASpentBudgetBlamesNothingAndTheSearchGoesOn(t *testing.T) {
	const world = "package lib 1.0 1.1 1.2 1.3 1.4 1.5 1.6 1.7\nimports lib==1.7\nbug lib>=1.7"
	synctest.Test(t, func(t *testing.T) {
		folder := t.TempDir()
		for _, step := range []struct {
			budget        time.Duration
			outcome, says string
		}{
			{90 * time.Second, "inconsistent", "ran out before a release could be blamed or cleared"},
			{90 * time.Second, "range", "ran out before that was narrowed and confirmed"},
			{time.Hour, "found", "lib 1.7 is the first release that fails"},
		} {
			w, options, started := minuteWorld{parseWorld(t, world)}, Options{Budget: step.budget}, time.Now()
			result, err := (&bisector.Bisector{Bundle: &w.Bundle, World: w, Records: folder}).Bisect(t.Context(), options.Request())
			if err != nil {
				t.Fatal(err)
			}
			if result.Outcome != step.outcome || !strings.Contains(result.Reason, step.says) || time.Since(started) > step.budget {
				t.Errorf("after %s: %s: %s", time.Since(started), result.Outcome, result.Reason)
			}
		}
	})
}
