package report

import (
	"strings"
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

func TestAChartIsDrawnOnlyIfItShowsTheChange(t *testing.T) {
	const change = "weights differs in 3 of 4 values"
	for mean, hasChart := range map[float64]bool{1: false, 2: true} {
		boundary := schemas.Boundary{Package: "toy", LastGood: "1.1", FirstBad: "1.2"}
		page := Bisection(&schemas.Bisection{
			Outcome: schemas.Found, Boundary: boundary, Reason: "toy 1.2 changes the value.",
			Series: []schemas.Measured{{Version: "1.0", Amount: 1}, {Version: "1.1", Amount: 1}, {Version: "1.2", Amount: mean}},
			Steps:  []schemas.Step{{Boundary: boundary, Measure: schemas.Measure{Kind: schemas.Value, Changes: []string{change}}}},
		}, "").Text()
		if strings.Contains(page, "█") != hasChart || !strings.Contains(page, change) {
			t.Errorf("with a mean of %g:\n%s", mean, page)
		}
	}
}

func TestProgressSaysWhatAMeasureWasComparedWith(t *testing.T) {
	for want, trial := range map[string]schemas.Trial{
		"measured":                               {Verdict: schemas.Reproduced, Measure: &schemas.Measure{Kind: schemas.Time}},
		"the same value as toy 1.5":              {Verdict: schemas.Reproduced, Reference: "toy 1.5", Measure: &schemas.Measure{Kind: schemas.Value, Reference: "1"}},
		"a different value from the bad version": {Verdict: schemas.Passed, Measure: &schemas.Measure{Kind: schemas.Value, Reference: "1"}},
		"faster than the bad version":            {Verdict: schemas.Passed, Measure: &schemas.Measure{Kind: schemas.Time, Reference: "2 s"}},
	} {
		if got := Trial(trial); !strings.Contains(got, want) || strings.Contains(got, string(trial.Verdict)) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
