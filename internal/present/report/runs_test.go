package report

import (
	"regexp"
	"slices"
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

func TestOnlyVerdictsAreColoured(t *testing.T) {
	runs := []schemas.Replay{{Machine: "passed", Verdict: schemas.Reproduced, Match: schemas.Weak}, {Verdict: schemas.Different}}
	receipts := []schemas.SignedReceipt{
		{Receipt: schemas.Receipt{Runs: runs}},
		{Receipt: schemas.Receipt{Bisection: &schemas.Bisection{Outcome: schemas.Found}}},
		{Receipt: schemas.Receipt{Runs: []schemas.Replay{{Verdict: schemas.Passed}}}},
	}
	page, err := Document{Blocks: []Block{receiptGrid(schemas.Inspection{Receipts: receipts})}}.HTML()
	if err != nil {
		t.Fatal(err)
	}
	got := regexp.MustCompile(`<td class="\w+">[^<]*`).FindAllString(page, -1)
	if want := []string{`<td class="reproduced">reproduced (weak match)`, `<td class="passed">passed`}; !slices.Equal(got, want) {
		t.Errorf("the coloured cells are %q", got)
	}
}

func TestAReplayShowsTheUsersLineAndNoOther(t *testing.T) {
	failure := &schemas.Failure{Message: "at least one array is needed"}
	run := &schemas.Replay{Verdict: schemas.Reproduced, Match: schemas.Exact, Reason: "why", Failure: failure}
	if lead := Replay(run, nil).Lead; !slices.Equal(lead, []string{"why"}) {
		t.Errorf("with no frame of the user's, the lead is %q", lead)
	}
	failure.Frames = []schemas.Frame{{Cell: 2, Line: 1, Code: "stack([])"}, {File: "numpy/a.py", Code: "raise"}}
	if lead := Replay(run, nil).Lead; !slices.Equal(lead, []string{"why", "at cell 2, line 1: stack([])"}) {
		t.Errorf("the lead is %q", lead)
	}
}
