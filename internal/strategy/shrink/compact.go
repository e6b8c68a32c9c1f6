package shrink

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// compacted returns the best code with each statement on one line where it fits, and without blank lines, comments or empty cells.
func (s *shrinker) compacted(ctx context.Context) (*trial.Code, error) {
	var joins []*cut
	s.eachCut(pysource.Join, func(t sourceID, c pysource.Cut) { joins = append(joins, newCut(t, s.outlines, c)) })
	code := withCuts(s.best, joins...).code
	o, err := outline(ctx, s.python, code, s.outlines)
	if err != nil {
		return nil, err
	}
	return withoutPackages(compact(code, o), s.unimported(true)), nil
}

// compact removes blank lines, comments and empty cells, and updates all line and cell numbers to match.
func compact(code *trial.Code, o outlines) *trial.Code {
	edited := editable(code)
	var words []string
	for _, t := range allSources(code) {
		var kept strings.Builder
		for i, line := range strings.Split(withoutComments(o[t]), "\n") {
			if o[t].Live[i] {
				kept.WriteString(line + "\n")
			}
		}
		t.set(edited, kept.String())
		words = append(words, pysource.Words(kept.String())...)
	}

	numbers := map[int]int{} // an empty cell maps to the next cell that is kept
	var cells []schemas.Cell
	for i, cell := range edited.Cells {
		cell.Number = len(cells) + 1
		numbers[i+1] = cell.Number
		if cell.Code != "" || i == len(edited.Cells)-1 {
			cells = append(cells, cell)
		}
	}
	edited.Cells = cells

	failure := &edited.Failure
	failure.Cell, failure.Threads = len(cells), nil
	for i := range failure.Wrappers {
		failure.Wrappers[i].Cell = len(cells)
	}
	editFrames(failure, func(frame *schemas.Frame) {
		if t, ok := sourceOf(code, *frame); ok {
			frame.Line, frame.Statement = o.liveUpTo(t, frame.Line), o.liveUpTo(t, frame.Statement)
		}
		if frame.Cell != 0 {
			frame.Cell, frame.File = numbers[frame.Cell], fmt.Sprintf("<cell %d>", numbers[frame.Cell])
		}
	})
	for i, standIn := range edited.StandIns {
		if number, known := numbers[standIn.Cell]; known {
			edited.StandIns[i].Cell, edited.StandIns[i].Line = number, o.liveUpTo(sourceID{cell: standIn.Cell}, standIn.Line)
		} else if standIn.Script != "" {
			edited.StandIns[i].Line = o.liveUpTo(sourceID{module: standIn.Script}, standIn.Line)
		}
	}
	for i, state := range edited.Random {
		edited.Random[i].Cell = numbers[state.Cell]
	}
	edited.Variables = slices.DeleteFunc(edited.Variables, func(v schemas.Variable) bool { return v.Frame == "" && !slices.Contains(words, v.Name) })
	edited.Notes = slices.DeleteFunc(edited.Notes, func(note schemas.Note) bool { return note.Cell != 0 })
	return edited
}

// withoutComments removes comments, which may describe deleted code. Line numbers do not change.
func withoutComments(o pysource.Analysis) string {
	var edits []pysource.Edit
	for _, comment := range o.Comments {
		start := len(strings.TrimRight(o.Code[:comment.Start-len("#")], " \t"))
		edits = append(edits, pysource.Edit{Span: pysource.Span{Start: start, End: comment.End}})
	}
	source, _ := applyEdits(o.Code, edits)
	return source
}
