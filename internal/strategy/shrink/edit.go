package shrink

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// Each edit here returns a new copy of the code. Deleted lines and cells become blank, so that the failure keeps its position.

func withoutCells(code *trial.Code, cells []sourceID) *trial.Code {
	edited := editable(code)
	for _, t := range cells {
		t.set(edited, strings.Repeat("\n", strings.Count(t.in(code), "\n")))
	}
	return edited
}

// withoutStatements leaves a pass in each block that would be empty.
func withoutStatements(code *trial.Code, o outlines, removed []*statement) *trial.Code {
	byText := map[sourceID][]pysource.Statement{}
	for _, each := range removed {
		byText[each.source] = append(byText[each.source], each.Statement)
	}
	edited := editable(code)
	for t, statements := range byText {
		left := map[int]int{}
		for _, each := range o[t].Statements {
			left[each.Block]++
		}
		lines := strings.Split(t.in(code), "\n")
		for _, each := range statements {
			indent := lines[each.First-1][:each.Indent]
			edited.StandIns = slices.DeleteFunc(edited.StandIns, func(s schemas.StandIn) bool { return t.has(s) && each.First <= s.Line && s.Line <= each.Last })
			clear(lines[each.First-1 : each.Last])
			left[each.Block]--
			if each.Block != 0 && left[each.Block] == 0 {
				lines[each.First-1] = indent + "pass"
			}
		}
		t.set(edited, strings.Join(lines, "\n"))
	}
	return edited
}

// withoutInputs removes modules, included files and synthetic files by name.
func withoutInputs(code *trial.Code, names []string) *trial.Code {
	edited := editable(code)
	edited.Files = slices.DeleteFunc(edited.Files, func(file schemas.File) bool { return file.Kind != schemas.LogFile && slices.Contains(names, file.Path) })
	edited.StandIns = slices.DeleteFunc(edited.StandIns, func(s schemas.StandIn) bool {
		return s.Kind == schemas.FileStandIn && slices.Contains(names, s.Name) || slices.Contains(names, s.Script)
	})
	for _, name := range names {
		delete(edited.Modules, name)
	}
	return edited
}

// withEdits applies edits, which must not overlap, and updates the line numbers of the frames and of the synthetic data.
func withEdits(code *trial.Code, edits map[sourceID][]pysource.Edit) *trial.Code {
	edited := editable(code)
	for t, each := range edits {
		source, lines := applyEdits(t.in(code), each)
		t.set(edited, source)
		moved := func(line int) int { return lines[min(max(line, 0), len(lines)-1)] }
		sourceLines := strings.Split(source, "\n")
		editFrames(&edited.Failure, func(frame *schemas.Frame) {
			if t.holds(*frame) && frame.Line > 0 {
				frame.Line, frame.Statement = moved(frame.Line), moved(frame.Statement)
				frame.Code = strings.TrimSpace(sourceLines[frame.Line-1])
			}
		})
		for i, standIn := range edited.StandIns {
			if t.has(standIn) {
				edited.StandIns[i].Line = moved(standIn.Line)
			}
		}
	}
	return edited
}

// editFrames copies the frames of a failure, and calls edit on each copy. The failure must belong to code from editable.
func editFrames(failure *schemas.Failure, edit func(*schemas.Frame)) {
	stacks := []*[]schemas.Frame{&failure.Frames}
	for i := range failure.Causes {
		stacks = append(stacks, &failure.Causes[i].Frames)
	}
	for i := range failure.Wrappers {
		stacks = append(stacks, &failure.Wrappers[i].Frames)
	}
	for _, stack := range stacks {
		*stack = slices.Clone(*stack)
		for i := range *stack {
			edit(&(*stack)[i])
		}
	}
}

// applyEdits returns the edited source, and each line's new number, indexed by its old number. A removed line gets the number of the line
// on which the edit starts.
func applyEdits(source string, edits []pysource.Edit) (string, []int) {
	edits = slices.Clone(edits)
	slices.SortStableFunc(edits, func(a, b pysource.Edit) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	var out []byte
	lines, line, done := []int{0, 1}, 1, 0
	keep := func(part string) {
		out = append(out, part...)
		for range strings.Count(part, "\n") {
			line++
			lines = append(lines, line)
		}
	}
	for _, edit := range edits {
		keep(source[done:edit.Start])
		for range strings.Count(source[edit.Start:edit.End], "\n") {
			lines = append(lines, line)
		}
		out, line, done = append(out, edit.Text...), line+strings.Count(edit.Text, "\n"), edit.End
		if edit.Start == edit.End { // lines that are inserted go before the one that is there
			lines[len(lines)-1] = line
		}
		if edit.IsItem && endsList.MatchString(source[done:]) {
			out = bytes.TrimSuffix(out, []byte(", "))
		}
	}
	keep(source[done:])
	return string(out), lines
}

var endsList = regexp.MustCompile(`^ *([)\]}\r\n#;]|$)`)

func overlaps(edits []pysource.Edit, other pysource.Edit) bool {
	return slices.ContainsFunc(edits, func(each pysource.Edit) bool { return each.Start < other.End && other.Start < each.End })
}
