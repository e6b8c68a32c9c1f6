package point

import (
	"slices"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

const start = 1000

// The failure is in step(), under fit(), under line 3 of a cell.
var code = &trial.Code{
	Cells: []schemas.Cell{{Seconds: 1}},
	Description: schemas.Description{Failure: schemas.Failure{
		Kind:   schemas.Exception,
		Frames: []schemas.Frame{{Cell: 1, Line: 3, Function: "<module>"}, {File: "lib.py", Function: "fit"}, {File: "lib.py", Function: "step"}},
	}},
}

// row returns a row that first completed at the start, and most recently after `last` seconds.
func row(role, begun, completed, last float64) journal.Row {
	r := journal.Row{Role: role, Line: 3, Calls: 1, Begun: begun, Completed: completed, FirstBegun: start}
	if completed > 0 {
		r.FirstCompleted, r.LastCompleted = start, start+last
	}
	return r
}

// inLibrary returns the counts of a run whose loop advanced for the first `worked` seconds, and in which step() returned `returned` times.
func inLibrary(seconds, worked, returned float64) journal.Counts {
	return journal.Counts{Now: start + seconds, Processes: []journal.ProcessCounts{{
		CountsHeader: journal.CountsHeader{Started: start, Steps: 30 * worked, LastStep: start + worked, LastWork: start + worked},
		Rows:         []journal.Row{row(journal.CountedStatement, 1, 0, 0), row(journal.CountedFunction, 1, 0, 0), row(journal.CountedFunction, returned, returned, worked)},
	}}}
}

// inLoop returns the counts of a run that completed the statement `completed` times, most recently after `worked` seconds.
func inLoop(seconds, worked, completed float64) journal.Counts {
	statement := row(journal.CountedStatement, completed, completed, worked)
	statement.Repeats = 1
	return journal.Counts{Now: start + seconds, Processes: []journal.ProcessCounts{{CountsHeader: journal.CountsHeader{Started: start}, Rows: []journal.Row{statement}}}}
}

func TestSafelyPast(t *testing.T) {
	atStep20 := &schemas.Point{Completed: []int{0, 0, 20}, Steps: 30, Seconds: 1}
	atIteration20 := &schemas.Point{Completed: []int{20, 0, 0}, Seconds: 1}
	for _, c := range []struct {
		name   string
		point  *schemas.Point
		counts journal.Counts
		margin int
		says   string
	}{
		{"three times the calls", atStep20, inLibrary(1.5, 1.5, 63), 1, "step() had returned 63 times, and the failing release fails in call 21"},
		{"too few for the wider margin", atStep20, inLibrary(60, 60, 63), 2, ""},
		{"a release that is a hundred times slower", atStep20, inLibrary(60, 60, 12), 1, ""},
		{"a release that has blocked since", atStep20, inLibrary(60, 10, 500), 1, ""},
		{"a release without that function", atStep20, inLibrary(4, 4, 0), 1, "still advancing after 4.0 s"},
		{"and not yet three times as long", atStep20, inLibrary(2.5, 2.5, 0), 1, ""},
		{"no point", nil, inLibrary(60, 60, 500), 1, ""},
		{"three times the iterations", atIteration20, inLoop(2, 2, 63), 1, "line 3 of cell 1 had completed 63 times"},
		{"just past, and going on", atIteration20, inLoop(60, 60, 21), 1, ""},
		{"just past, and the loop is over", atIteration20, inLoop(60, 2, 21), 1, "had completed 21 times"},
		{"a loop that ended too soon", atIteration20, inLoop(60, 2, 20), 1, ""},
	} {
		got := Locate(trial.Spec{Point: c.point}, code, c.counts).SafelyPast(c.margin)
		if (got == "") != (c.says == "") || !strings.Contains(got, c.says) {
			t.Errorf("%s: got %q", c.name, got)
		}
	}
}

func TestAnotherMachinesTimeTakesTheWiderFactor(t *testing.T) {
	for seconds, passes := range map[float64]bool{5: false, 11: true} {
		if got := Locate(trial.Spec{}, code, inLibrary(seconds, seconds, 0)).PastAtLimit(0); (got != "") != passes {
			t.Errorf("after %v s: got %q", seconds, got)
		}
	}
}

func TestOnlyTheRankThatFailedCounts(t *testing.T) {
	rank := func(program, completed, raised float64) journal.ProcessCounts {
		process := inLoop(1, 1, completed).Processes[0]
		process.Program = program
		process.Rows[0].Begun, process.Rows[0].Raised, process.Rows[0].BeforeRaise = completed+raised, raised, completed
		return process
	}
	run := func(processes ...journal.ProcessCounts) journal.Counts {
		return journal.Counts{Now: start + 1, Processes: processes}
	}
	point := Of(run(rank(0, 9, 0), rank(1, 2, 1)), schemas.Exception)
	if !slices.Equal(point.Completed, []int{2}) || !slices.Equal(point.OtherPrograms, []uint32{0}) || !point.Repeated {
		t.Fatalf("got %+v", point)
	}
	for completed, past := range map[float64]bool{2: false, 3: true} {
		at := Locate(trial.Spec{Point: point}, code, run(rank(0, 90, 0), rank(1, completed, 0)))
		if at.GotPast() != past || (at.Missed().Kind == "") != past {
			t.Errorf("after %v iterations: %+v", completed, at.Missed())
		}
	}
}
