package replay

import (
	"fmt"
	"testing"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner/simulated"
)

func TestACheckSkipsASlowCellOnlyIfTheFailureOccursWithoutIt(t *testing.T) {
	for world, want := range map[string]string{
		"slow 90\nbug lib":      `"reproduced" without [1]`,
		"slow 90\nbug lib slow": `"" without []`,
		"slow 30\nbug lib slow": `"reproduced" without []`,
		"slow 6\nbug lib":       `"reproduced" without []`,
	} {
		w, err := simulated.Parse("package lib 1.0\nimports lib\n" + world)
		if err != nil {
			t.Fatal(err)
		}
		run, err := checkQuickly(t.Context(), w, trial.Spec{}, trial.CodeOf(&w.Bundle))
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%q without %v", run.Verdict, run.CellsLeftOut); got != want {
			t.Errorf("%q: got %s, want %s", world, got, want)
		}
	}
}
