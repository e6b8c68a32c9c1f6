package reproduce

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// This file lays out the statements that can run as cells.

// layout is a program that is ready to run.
type layout struct {
	cells []schemas.Cell
	// lines holds, for each line of each cell, the index of its statement, or addedCode for a line that reprobox added.
	lines [][]int
	// undefined are the names that the reporter's code needs and does not set.
	undefined []string
	// unread holds the reporter's lines that are not Python, and skipped counts the statements that are left out for other reasons.
	unread  []string
	skipped int
	// hasLeftOutCall means that an optional statement with a call was left out. It may have been output or prose.
	hasLeftOutCall bool
	// lastCell and lastLine are where the reporter's last statement starts.
	lastCell, lastLine int
	// hidden is nil for code that runs as it was written.
	hidden *hidden
	// hasOwnCode means that some statement does more than import.
	hasOwnCode bool
	// taintsExpectation means that --expect reads something that a skipped statement sets or changes.
	taintsExpectation bool
}

const addedCode = -1

// layOut leaves out each statement that cannot run, and all statements that depend on a variable that it would have set or changed. Those
// could otherwise fail with the reported error for the wrong reason. h may be nil.
func (p *program) layOut(h *hidden) *layout {
	l := &layout{hidden: h}
	h = cmp.Or(h, &hidden{})
	isDefined, isModule, isTainted := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for name := range p.added {
		isDefined[name], isModule[name] = true, true
	}
	lines := p.addedImports()
	if p.showsWarnings {
		lines = append(lines, "import warnings", `warnings.simplefilter("default")`)
	}
	if lines != nil {
		l.add(strings.Join(lines, "\n"), addedCode, true)
	}
	last := 0
	for i, each := range p.statements {
		undefined := slices.DeleteFunc(slices.Clone(each.Needs), func(name string) bool { return isDefined[name] || isTainted[name] })
		usesTainted := slices.ContainsFunc(slices.Concat(each.Needs, each.NeedsLater), func(name string) bool { return isTainted[name] })
		if !each.Unread && !each.hasFailed && len(undefined) == 0 && !usesTainted {
			if h.uncaught[i] {
				each.Code = each.Uncaught
			}
			l.add(each.Code, i, each.cell != last)
			if !each.isOptional {
				l.lastCell, l.lastLine = len(l.cells), 1+slices.Index(l.lines[len(l.cells)-1], i)
			}
			last, l.hasOwnCode = each.cell, l.hasOwnCode || len(each.Imports) == 0
			for _, name := range each.Binds {
				isDefined[name], isModule[name], isTainted[name] = true, len(each.Imports) > 0, false
			}
			if h.shown[i] {
				l.add(showResult, i, true)
			}
			continue
		}
		if each.isOptional {
			l.hasLeftOutCall = l.hasLeftOutCall || !each.IsIdle
			continue
		}
		l.undefined = appendNew(l.undefined, undefined...)
		if each.Unread {
			l.unread = append(l.unread, strings.TrimSpace(each.Code))
		} else {
			l.skipped++
		}
		for _, name := range each.Binds {
			isTainted[name] = true
		}
		for _, name := range each.Changes {
			// A module's state, such as pyplot's, may affect a value, but seldom the exact message of an error.
			isTainted[name] = isTainted[name] || isDefined[name] && (!isModule[name] || p.expectation != nil) || each.Unread && !isDefined[name]
		}
	}
	if h.drawsFigures {
		l.add(drawFigures, addedCode, true)
	}
	if p.expectation != nil {
		l.taintsExpectation = slices.ContainsFunc(p.expectation.Needs, func(name string) bool { return isTainted[name] })
	}
	return l
}

func (l *layout) add(code string, index int, startsCell bool) {
	if startsCell {
		l.cells, l.lines = append(l.cells, schemas.Cell{Number: len(l.cells) + 1, Outcome: schemas.CellOK}), append(l.lines, nil)
	}
	at := len(l.cells) - 1
	l.cells[at].Source += code + "\n"
	l.cells[at].Code = l.cells[at].Source
	l.lines[at] = append(l.lines[at], slices.Repeat([]int{index}, strings.Count(code, "\n")+1)...)
}

// locate returns the index of the statement that a failure came from, or false if the traceback does not show it.
func (l *layout) locate(failure *schemas.Failure) (index int, known bool) {
	frames := failure.Outermost().Frames
	at := slices.IndexFunc(frames, func(f schemas.Frame) bool { return f.Cell == failure.Cell })
	if at < 0 || failure.Cell < 1 || failure.Cell > len(l.lines) {
		return 0, false
	}
	lines, line := l.lines[failure.Cell-1], frames[at].Line
	if line < 1 || line > len(lines) {
		return 0, false
	}
	return lines[line-1], true
}

// upTo returns the cells up to and including the failing one. That cell is kept whole, since another release may fail further down in it.
func (l *layout) upTo(failure *schemas.Failure) []schemas.Cell {
	cells := slices.Clone(l.cells[:min(max(failure.Cell, 1), len(l.cells))])
	cells[len(cells)-1].Outcome = schemas.CellFailed
	return cells
}
