package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// where says in which cell or file a failure was, as its reporter would.
func where(in schemas.Inspection) string {
	cell := in.Cells[len(in.Cells)-1]
	switch {
	case in.Source.Kind == schemas.SourceCommand:
		return "in `" + shorten(in.Source.Name, 80) + "`"
	case in.Source.Kind == schemas.SourceBlock:
		return "in a `with` block" + labelled(" of", in.Source.Name)
	case cell.Prompt != 0 && cell.Prompt != cell.Number:
		return fmt.Sprintf("in cell %d (In [%d])", cell.Number, cell.Prompt) + labelled(" of", in.Source.Name)
	}
	return fmt.Sprintf("in cell %d", cell.Number) + labelled(" of", in.Source.Name)
}

func what(failure schemas.Failure) string {
	switch failure.Kind {
	case schemas.Hang:
		return fmt.Sprintf("a hang (over %g s)", failure.HangSeconds)
	case schemas.Death:
		return "a dead process (" + failure.Type + ")"
	}
	return failure.Type
}

// brief returns a failure's message and the user's line that led to it.
func brief(failure schemas.Failure) []string {
	var lines []string
	for line := range strings.Lines(Clean(failure.Message)) {
		// TensorFlow puts the kernel's whole stack before the point.
		if text := strings.TrimSpace(line); text != "" && !strings.HasPrefix(text, `File "`) && !strings.HasPrefix(line, "    ") {
			lines = append(lines, shorten(text, 240))
		}
	}
	lines = first(lines, 6)
	for _, frame := range slices.Backward(failure.Frames) {
		if (frame.Cell != 0 || frame.Local) && frame.Code != "" {
			return append(lines, "at "+place(frame)+": "+shorten(frame.Code, 160))
		}
	}
	return lines
}

func place(frame schemas.Frame) string {
	if frame.Cell != 0 {
		return fmt.Sprintf("cell %d, line %d", frame.Cell, frame.Line)
	}
	return fmt.Sprintf("%s, line %d", frame.File, frame.Line)
}

func stack(frames []schemas.Frame) []string {
	var lines []string
	for _, frame := range frames {
		lines = append(lines, "  "+OneLine(place(frame)+", in "+frame.Function))
		if frame.Code != "" {
			lines = append(lines, "    "+OneLine(frame.Code))
		}
		if frame.Repeats > 0 {
			lines = append(lines, fmt.Sprintf("  (%s more of that frame)", count(frame.Repeats, "repeat")))
		}
	}
	return lines
}

// traceback returns all of a failure, the earliest cause first.
func traceback(failure schemas.Failure) []string {
	links := map[string]string{"cause": "which was the cause of:", "context": "while that was being handled:", "member": "which is one of the group:"}
	var lines []string
	for _, cause := range slices.Backward(failure.Causes) {
		lines = append(append(lines, stack(cause.Frames)...), join(": ", cause.Type, cause.Message), links[cause.Relation])
	}
	lines = append(append(lines, stack(failure.Frames)...), join(": ", failure.Type, failure.Message))
	// In a kernel's death, the other threads are the kernel's own.
	for _, thread := range failure.Threads {
		if failure.Kind == schemas.Hang || slices.ContainsFunc(thread, func(f schemas.Frame) bool { return f.Cell != 0 || f.Local }) {
			lines = append(append(lines, "another thread:"), stack(thread)...)
		}
	}
	return lines
}

func addDiagnosis(p *Page, diagnoses []schemas.Diagnosis) {
	for _, d := range diagnoses {
		lines := []string{d.Summary + " [" + d.ID + "]"}
		for _, evidence := range d.Evidence {
			lines = append(lines, "Evidence: "+evidence)
		}
		p.add("Likely cause", append(lines, "Next: "+d.Next)...)
	}
}

func describeVariable(v schemas.Variable) string {
	var dims, items []string
	for _, dim := range v.Shape {
		if dim == nil {
			dims = append(dims, "?")
		} else {
			dims = append(dims, fmt.Sprint(*dim))
		}
	}
	for _, item := range v.Items {
		items = append(items, describeVariable(item))
	}
	text := v.Type
	if v.Shape != nil {
		text += " (" + strings.Join(dims, ", ") + ")"
	}
	return join(" ", text, v.Dtype, labelled("on", v.Device), labelled("of", strings.Join(slices.Compact(items), "; ")))
}

func variables(list []schemas.Variable) []string {
	list = slices.Clone(list)
	// Arrays first: they are what a maintainer looks for.
	rank := func(v schemas.Variable) int {
		if v.Dtype != "" || v.Items != nil {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(list, func(a, b schemas.Variable) int { return cmp.Compare(rank(a), rank(b)) })
	var rows [][]string
	for _, v := range list {
		rows = append(rows, []string{shorten(v.Name+labelled(" in", v.Frame), 48), shorten(describeVariable(v), 140)})
	}
	return first(table(rows), 30)
}
