package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

// where names the cell, block or command that failed.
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
	case schemas.Expectation:
		return "a failed expectation"
	case schemas.Value:
		return "a changed value"
	case schemas.Warning:
		return strings.Replace("a warning ("+failure.Type+")", " ("+journal.LoggedWarning+")", "", 1)
	case schemas.Time:
		return "a slowdown"
	case schemas.Memory:
		return "an increase in memory use"
	case schemas.Death:
		if failure.Type == schemas.Killed {
			return "a process that died or was restarted"
		}
		return "a crashed process (" + failure.Type + ")"
	}
	return failure.Type
}

// brief returns a failure's message and the user's line that led to it.
func brief(failure schemas.Failure) []string {
	lines := messageLines(failure)
	if failure.LastError != nil && *failure.LastError != "" && !failure.Caught {
		lines = append(lines, "after printing: "+shorten(OneLine(*failure.LastError), 240))
	}
	return slices.Concat(lines, userLine(failure), origin(failure))
}

// origin names the test or process that failed, and says how the program handled the error. It returns nothing for a plain error in a cell.
func origin(failure schemas.Failure) []string {
	var rank, handling string
	if failure.Rank != nil {
		rank = fmt.Sprint("rank ", *failure.Rank)
	}
	switch {
	case failure.Logged:
		handling = "the program logged it, and kept running"
	case failure.Ignored:
		handling = "the code ignored it and continued"
	case failure.Caught:
		handling = "the program caught it, and then ended with " + failure.Outermost().Type
	case len(failure.Wrappers) > 0 && failure.Test == "":
		handling = "it was re-raised as " + failure.Outermost().Type
	}
	place := join(" of ", rank, shorten(failure.Process, 100))
	if failure.Test != "" {
		place = "the test " + shorten(failure.Test, 160)
	}
	if line := join("; ", labelled("in", place), handling); line != "" {
		return []string{line}
	}
	return nil
}

// messageLines returns the start of a failure's message.
func messageLines(failure schemas.Failure) []string {
	var lines []string
	for line := range strings.Lines(Clean(failure.Message)) {
		// TensorFlow starts its messages with the whole Python stack, which is left out.
		if text := strings.TrimSpace(line); text != "" && !strings.HasPrefix(text, `File "`) && !strings.HasPrefix(line, "    ") {
			lines = append(lines, shorten(text, 240))
		}
	}
	return first(lines, 6)
}

// userLine returns the innermost line of the user's own code in a failure's traceback, or no line.
func userLine(failure schemas.Failure) []string {
	for _, frame := range slices.Backward(failure.Frames) {
		if (frame.Cell != 0 || frame.Local) && frame.Code != "" {
			return []string{"at " + place(frame) + ": " + shorten(frame.Code, 160)}
		}
	}
	return nil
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
			lines = append(lines, fmt.Sprintf("  (repeated %s)", count(frame.Repeats, "more time")))
		}
	}
	return lines
}

// traceback returns a failure's full traceback, starting with the earliest cause.
func traceback(failure schemas.Failure) []string {
	links := map[string]string{"cause": "which caused:", "context": "during handling of that exception:", "member": "which is part of this exception group:"}
	var lines []string
	for _, cause := range slices.Backward(failure.Causes) {
		lines = append(append(lines, stack(cause.Frames)...), join(": ", cause.Type, cause.Message), links[cause.Relation])
	}
	lines = append(append(lines, stack(failure.Frames)...), join(": ", failure.Type, failure.Message))
	for _, wrapper := range failure.Wrappers {
		frames := slices.DeleteFunc(slices.Clone(wrapper.Frames), func(f schemas.Frame) bool { return f.Cell == 0 && !f.Local })
		first, _, _ := strings.Cut(strings.TrimSpace(wrapper.Message), "\n")
		lines = append(lines, "which was re-raised"+labelled(" by", OneLine(wrapper.Process))+" as:")
		lines = append(append(lines, stack(frames)...), join(": ", wrapper.Type, strings.Trim(first, "=")))
	}
	// After a crash, threads that run none of the user's code belong to the kernel, and are omitted.
	for _, thread := range failure.Threads {
		if failure.Kind == schemas.Hang || slices.ContainsFunc(thread, func(f schemas.Frame) bool { return f.Cell != 0 || f.Local }) {
			lines = append(append(lines, "another thread:"), stack(thread)...)
		}
	}
	return lines
}

// reportersTraceback is the captured traceback, without the cell that reprobox generates to start a command.
func reportersTraceback(in schemas.Inspection) []string {
	if in.Source.Kind == schemas.SourceCommand {
		in.Failure.Frames = slices.DeleteFunc(slices.Clone(in.Failure.Frames), func(frame schemas.Frame) bool { return frame.Cell != 0 })
	}
	return traceback(in.Failure)
}

func addDiagnosis(p *Page, diagnoses []schemas.Diagnosis) {
	for _, d := range diagnoses {
		lines := []string{d.Summary + " [" + d.ID + "]"}
		for _, evidence := range d.Evidence {
			lines = append(lines, "Evidence: "+evidence)
		}
		p.add("Likely cause", append(lines, hint.Prefix+d.Next)...)
	}
}
