// Package slowcells proposes slow cells that a failure may not need. It goes by the names that cells share, which
// proves nothing: only a run shows that a cell can be left out.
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
	// A cut must be confirmed on the whole code, so it is worth it only if it saves this much, and a third of all.
	worthSeconds = 5
)

// Cut is a bundle's code less some cells, which stay as blank ones so that the failure keeps its place.
type Cut struct {
	Code *trial.Code
	// Cells are the numbers of those that are left out, and Seconds is how long they took the reporter.
	Cells   []int
	Seconds float64
}

// Cuts returns the cuts to try, the boldest first. There are none if no cell is slow, or no Python can read them.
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

// flow is a view of how values pass between cells.
type flow struct {
	// takes are the names that a cell needs of those before it, and gives the ones that it may change.
	takes, gives func(pysource.Outline) []string
}

// byAssignment takes a name that a cell sets for that cell's own.
func byAssignment() flow {
	return flow{
		takes: func(o pysource.Outline) []string { return slices.DeleteFunc(slices.Clone(o.Reads), in(o.Binds)) },
		gives: func(o pysource.Outline) []string { return o.Binds },
	}
}

// byAnyUse allows for a cell that changes a variable by using it, as model.fit() does.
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

// unneeded returns the positions of the slow cells that the last does not lean on, and of the cells that would fail without those.
func (f flow) unneeded(cells []schemas.Cell, outlines []pysource.Outline) (gone []int) {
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
			gone, lost = append(gone, i), append(lost, f.gives(outline)...)
		}
	}
	return gone
}

func without(code *trial.Code, positions []int) Cut {
	lesser := *code
	lesser.Cells = slices.Clone(code.Cells)
	cut := Cut{Code: &lesser}
	for _, at := range positions {
		cell := &lesser.Cells[at]
		cut.Cells, cut.Seconds = append(cut.Cells, cell.Number), cut.Seconds+cell.Seconds
		blank := strings.Repeat("\n", strings.Count(cell.Code, "\n"))
		cell.Source, cell.Code, cell.Seconds = blank, blank, 0
	}
	return cut
}
