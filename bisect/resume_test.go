package bisect

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/bisection/bisector"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner/simulated"
	"github.com/reprobox/reprobox/schemas"
)

var errOffline = errors.New("the index does not answer")

// failingWorld runs left trials, and fails on all later ones.
type failingWorld struct {
	*simulated.World
	left, ran int
}

func (w *failingWorld) Run(ctx context.Context, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
	if w.ran == w.left {
		return nil, errOffline
	}
	w.ran++
	return w.World.Run(ctx, spec, progress)
}

// This world exercises most steps of every strategy.
const eventful = `
pythons 3.11 3.10
package wrapper 1.0 2.0 3.0 4.0
package solver 1.0 1.1 1.2 1.3 1.4 1.5
wrapper==1.0 requires solver<1.2
wrapper==1.0 python <3.11
wrapper>1.0 requires solver>=1.3
imports wrapper==3.0
variable TF_FAST=1
bug solver>=1.5
bug solver>=1.3 raises ValueError: no fit
`

func TestAnErrorInAnyTrialIsNoFindingAndNothingRunsTwice(t *testing.T) {
	for _, flags := range []string{`{}`, `{"Good": "1.0"}`, `{"Good": "2.0"}`, `{"GoodEnv": {"packages": {"wrapper": "2.0", "solver": "1.0"}}}`} {
		options, folder := parseOptions(t, flags), t.TempDir()
		bisect := func(left int) (*schemas.Bisection, int, error) {
			w := &failingWorld{World: parseWorld(t, eventful), left: left}
			result, err := (&bisector.Bisector{Bundle: &w.Bundle, World: w, Records: folder}).Bisect(t.Context(), options.Request())
			return result, w.ran, err
		}
		whole, total, err := bisect(-1)
		if err != nil {
			t.Fatal(err)
		}
		for before := range total {
			if result, _, err := bisect(before); result != nil || !errors.Is(err, errOffline) || !strings.Contains(err.Error(), "finished trials are saved") {
				t.Fatalf("%s, offline after %d trials: %v, %v", flags, before, result, err)
			}
			result, after, err := bisect(-1)
			if err != nil || summary(result) != summary(whole) || before+after != total {
				t.Fatalf("%s, resumed after %d of %d trials: %d more gave %v, %v", flags, before, total, after, result, err)
			}
			resumed := slices.ContainsFunc(slices.Concat(result.Trials, result.OtherTrials), func(trial schemas.Trial) bool { return trial.Resumed })
			if resumed != (before > 0) {
				t.Errorf("%s, after %d trials: resumed is %t", flags, before, resumed)
			}
		}
	}
}
