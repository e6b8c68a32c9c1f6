// Package slowcells proposes slow cells that a failure may not need.
// It relies on the names that cells share, which proves nothing: only a run shows that a cell can be left out.
package slowcells

import (
	"context"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

const (
	slowSeconds = 2
	// A result must be confirmed on the whole code, so a cut is worthwhile only if it saves this many seconds and a third of the total.
	worthSeconds = 5
)

// Cut is a bundle's code without some cells. They are kept as blank cells, so that the failure's cell and line numbers do not change.
type Cut struct {
	Code *trial.Code
	// Cells are the numbers of the removed cells, and Seconds is how long they took for the reporter.
	Cells   []int
	Seconds float64
}

// Cuts returns the cuts to try, the largest first. There are none if no cell is slow, or no Python can parse the cells.
func Cuts(ctx context.Context, code *trial.Code) []Cut {
	if len(code.Cells) < 2 || !slices.ContainsFunc(code.Cells[:len(code.Cells)-1], isSlow) {
		return nil
	}
	var sources []string
	for _, cell := range code.Cells {
		sources = append(sources, cell.Code)
	}
	outlines, err := pyreader.New(code.Fingerprint.Python.Version).Read(ctx, sources...)
	if err != nil {
		return nil
	}
	for i := range outlines {
		outlines[i] = outlines[i].Untimed()
	}
	var cuts []Cut
	for _, flow := range []flow{byAssignment(), byAnyUse(code)} {
		cut := without(code, flow.unneeded(code.Cells, outlines))
		repeated := len(cuts) > 0 && slices.Equal(cuts[0].Cells, cut.Cells)
		if cut.Seconds >= max(worthSeconds, code.Seconds()/3) && !repeated {
			cuts = append(cuts, cut)
		}
	}
	return cuts
}

func isSlow(cell schemas.Cell) bool { return cell.Seconds >= slowSeconds }

// flow is a model of how values pass between cells.
type flow struct {
	// takes returns the names that a cell needs from earlier cells, and gives the names that it may change.
	takes, gives func(pysource.Outline) []string
}

// byAssignment assumes that cells change variables only by assignment, and that a cell needs no earlier value of a name that it assigns.
func byAssignment() flow {
	return flow{
		takes: func(o pysource.Outline) []string { return slices.DeleteFunc(slices.Clone(o.Reads), in(o.Binds)) },
		gives: func(o pysource.Outline) []string { return o.Binds },
	}
}

// byAnyUse assumes that a cell may change any variable that it uses, as model.fit() does.
func byAnyUse(code *trial.Code) flow {
	var variables []string
	for _, variable := range code.Variables {
		variables = append(variables, variable.Name)
	}
	isOther := func(name string) bool { return !slices.Contains(variables, name) }
	return flow{
		takes: func(o pysource.Outline) []string { return o.Reads },
		gives: func(o pysource.Outline) []string {
			return append(slices.DeleteFunc(slices.Clone(o.Reads), isOther), o.Binds...)
		},
	}
}

func in(names []string) func(string) bool {
	return func(name string) bool { return slices.Contains(names, name) }
}

// unneeded returns the positions of the slow cells that the last cell does not depend on, and of the cells that would fail without them.
func (f flow) unneeded(cells []schemas.Cell, outlines []pysource.Outline) (removed []int) {
	needed := make([]bool, len(cells))
	var wanted []string
	for i, outline := range slices.Backward(outlines) {
		if needed[i] = i == len(cells)-1 || slices.ContainsFunc(f.gives(outline), in(wanted)); needed[i] {
			wanted = append(wanted, f.takes(outline)...)
		}
	}
	var lost []string
	for i, outline := range outlines {
		if !needed[i] && (isSlow(cells[i]) || slices.ContainsFunc(outline.Reads, in(lost))) {
			removed, lost = append(removed, i), append(lost, f.gives(outline)...)
		}
	}
	return removed
}

func without(code *trial.Code, positions []int) Cut {
	reduced := *code
	reduced.Cells = slices.Clone(code.Cells)
	cut := Cut{Code: &reduced}
	for _, at := range positions {
		cell := &reduced.Cells[at]
		cut.Cells, cut.Seconds = append(cut.Cells, cell.Number), cut.Seconds+cell.Seconds
		blank := strings.Repeat("\n", strings.Count(cell.Code, "\n"))
		cell.Source, cell.Code, cell.Seconds = blank, blank, 0
	}
	return cut
}
