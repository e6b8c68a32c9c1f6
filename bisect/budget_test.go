package bisect

import (
	"context"
	"fmt"
	"slices"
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

func TestASpentBudgetNamesNoPackageThatOnlyChangesWithTheCulprit(t *testing.T) {
	for culprit, world := range map[string]string{
		// Downgrading the dependency also downgrades the library that uses it.
		"lib": "package dep 1.0 1.1 1.2 1.3\npackage lib 1.0 1.1 1.2 1.3\nlib>=1.2 requires dep>=1.2\n" +
			"imports dep==1.3 lib==1.3\nbug lib>=1.2 in dep",
		// Downgrading the library also downgrades its dependency.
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

func TestASpentBudgetBlamesNothingAndTheSearchResumes(t *testing.T) {
	const world = "package lib 1.0 1.1 1.2 1.3 1.4 1.5 1.6 1.7\nimports lib==1.7\nbug lib>=1.7"
	synctest.Test(t, func(t *testing.T) {
		folder := t.TempDir()
		for _, step := range []struct {
			budget        time.Duration
			outcome, text string
		}{
			{90 * time.Second, "inconsistent", "ran out before any release could be blamed or ruled out"},
			{90 * time.Second, "range", "ran out before this range was narrowed and confirmed"},
			{time.Hour, "found", "lib 1.7 is the first release that fails"},
		} {
			w, options, started := minuteWorld{parseWorld(t, world)}, Options{Budget: step.budget}, time.Now()
			result, err := (&bisector.Bisector{Bundle: &w.Bundle, World: w, Records: folder}).Bisect(t.Context(), options.Request())
			if err != nil {
				t.Fatal(err)
			}
			if result.Outcome != step.outcome || !strings.Contains(result.Reason, step.text) || time.Since(started) > step.budget {
				t.Errorf("after %s: %s: %s", time.Since(started), result.Outcome, result.Reason)
			}
			if resumes := strings.Contains(strings.Join(result.Hints, "\n"), "resume"); resumes != result.Unfinished {
				t.Errorf("%s has the hints %q", result.Outcome, result.Hints)
			}
		}
	})
}

// underEachBudget bisects with a budget of one run, then of two, and so on until the search finishes.
func underEachBudget(t *testing.T, world string, options Options, check func(*schemas.Bisection)) {
	t.Helper()
	for unfinished := true; unfinished; {
		options.Budget += time.Minute + time.Millisecond
		w := minuteWorld{parseWorld(t, world)}
		result, err := bisectIn(t.Context(), w.World, w, options)
		if err != nil {
			t.Fatal(err)
		}
		check(result)
		unfinished = result.Unfinished
	}
}

func TestASpentBudgetKeepsAnImageThatIsConfirmed(t *testing.T) {
	const world = "package toy 1.0 1.1 1.2 1.3\nimports toy==1.3\nimage a toy==1.0\nimage b\nbug toy>=1.2"
	synctest.Test(t, func(t *testing.T) {
		cutShort := 0
		underEachBudget(t, world, Options{Images: []string{"a", "b"}}, func(result *schemas.Bisection) {
			all := slices.Concat(result.Trials, result.OtherTrials)
			if !result.Unfinished || !slices.ContainsFunc(all, func(trial schemas.Trial) bool { return trial.Package != "image" }) {
				return
			}
			if cutShort++; result.Image == nil || result.Image.FirstBad != "b" {
				t.Errorf("the image is %+v: %s", result.Image, result.Reason)
			}
		})
		if cutShort == 0 {
			t.Error("no budget ended among the image's packages")
		}
	})
}

func TestASpentBudgetBlamesTheCulpritOfManyChangesOrNoPackage(t *testing.T) {
	world := "package frames 2.2 2.3 3.0\npackage arrays 1.0 1.1 1.2 1.3\narrays<1.2 requires frames<3\narrays>=1.2 requires frames\n"
	good, imports := map[string]string{"frames": "2.2", "arrays": "1.0"}, "imports arrays frames"
	for i := range 15 {
		name := fmt.Sprint("other", i)
		world, imports, good[name] = world+"package "+name+" 1.0 2.0\n", imports+" "+name, "1.0"
	}
	world += imports + "\nbug frames>=3 in arrays"
	synctest.Test(t, func(t *testing.T) {
		for _, options := range []Options{{}, {GoodEnv: &schemas.LastGood{Packages: good}}} {
			var last *schemas.Bisection
			underEachBudget(t, world, options, func(result *schemas.Bisection) {
				if last = result; result.Package != "" && result.Package != "frames" && result.Culprit != "frames" {
					t.Errorf("%s: %s", result.Outcome, result.Reason)
				}
			})
			if last.Package != "frames" || last.FirstBad != "3.0" {
				t.Errorf("in the end: %s", last.Reason)
			}
		}
	})
}
