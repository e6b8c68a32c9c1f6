package shrink

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// compact closes up the blank lines, the comments and the empty cells, and moves all that points at them.
func compact(code *trial.Code, o outlines) *trial.Code {
	edited := editable(code)
	var words []string
	for _, t := range texts(code) {
		var kept strings.Builder
		for i, line := range strings.Split(t.in(code), "\n") {
			if o[t].Live[i] {
				kept.WriteString(line + "\n")
			}
		}
		t.set(edited, kept.String())
		words = append(words, pysource.Words(kept.String())...)
	}

	m := renumbering{texts: texts(code), outlines: o, cells: map[int]int{}}
	var cells []schemas.Cell
	for i, cell := range edited.Cells {
		cell.Number = len(cells) + 1
		m.cells[i+1] = cell.Number
		if cell.Code != "" || i == len(edited.Cells)-1 {
			cells = append(cells, cell)
		}
	}
	edited.Cells = cells

	failure := &edited.Failure
	failure.Cell, failure.Threads, failure.Frames = len(cells), nil, m.frames(failure.Frames)
	for i, cause := range failure.Causes {
		failure.Causes[i].Frames = m.frames(cause.Frames)
	}
	for i, wrapper := range failure.Wrappers {
		failure.Wrappers[i].Cell, failure.Wrappers[i].Frames = len(cells), m.frames(wrapper.Frames)
	}
	for i, standIn := range edited.StandIns {
		if number, known := m.cells[standIn.Cell]; known {
			edited.StandIns[i].Cell, edited.StandIns[i].Line = number, o.liveUpTo(text{cell: standIn.Cell}, standIn.Line)
		} else if standIn.Script != "" {
			edited.StandIns[i].Line = o.liveUpTo(text{module: standIn.Script}, standIn.Line)
		}
	}
	for i, state := range edited.Random {
		edited.Random[i].Cell = m.cells[state.Cell]
	}
	edited.Variables = slices.DeleteFunc(edited.Variables, func(v schemas.Variable) bool { return v.Frame == "" && !slices.Contains(words, v.Name) })
	edited.Notes = slices.DeleteFunc(edited.Notes, func(note schemas.Note) bool { return note.Cell != 0 })
	return edited
}

// renumbering knows where each line and each cell goes.
type renumbering struct {
	texts    []text
	outlines outlines
	// cells maps old numbers to new ones. An empty cell's goes to the next that stays.
	cells map[int]int
}

func (m renumbering) frames(old []schemas.Frame) []schemas.Frame {
	frames := slices.Clone(old)
	for i, frame := range old {
		if at := slices.IndexFunc(m.texts, func(t text) bool { return t.holds(frame) }); at >= 0 {
			frames[i].Line, frames[i].Statement = m.outlines.liveUpTo(m.texts[at], frame.Line), m.outlines.liveUpTo(m.texts[at], frame.Statement)
		}
		if frame.Cell != 0 {
			frames[i].Cell, frames[i].File = m.cells[frame.Cell], fmt.Sprintf("<cell %d>", m.cells[frame.Cell])
		}
	}
	return frames
}
