package journal

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/python"
	"github.com/reprobox/reprobox/schemas"
)

var (
	threadLine   = regexp.MustCompile(`^(Current thread|Thread|Stack) .*most recent call first`)
	frameLine    = regexp.MustCompile(`^  File "(.*)", line (\d+|\?+) in (.*)$`)
	escaped      = regexp.MustCompile(`\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})`)
	promptInName = regexp.MustCompile(`^<ipython-input-\d+-`)
)

// stacks returns the stack of the thread that ran the cell, starting at the cell's frame, and the stacks of the other threads.
func (s *Session) stacks(fault string) (frames []schemas.Frame, others [][]schemas.Frame) {
	frames = []schemas.Frame{}
	for _, thread := range s.threads(fault) {
		isWatcher := slices.ContainsFunc(thread, inWatcher)
		start := slices.IndexFunc(thread, func(f schemas.Frame) bool { return f.Cell != 0 })
		// A worker thread may also run a function from a cell. The cell's own thread is the one that is in the cell's top-level code.
		if start >= 0 && (len(frames) == 0 || thread[start].Function == "<module>") {
			frames, thread = slices.DeleteFunc(thread[start:], isMachinery), frames
		} else {
			// Keep the kernel's frames here, because only they show what one of its threads is for.
			thread = slices.DeleteFunc(thread, func(f schemas.Frame) bool { return isMachinery(f) && !inModule(f.File, "ipykernel.") })
		}
		if len(thread) > 0 && !isWatcher {
			others = append(others, thread)
		}
	}
	if len(frames) == 0 && len(others) > 0 { // no cell, as in a `with` block: the main thread comes last
		return others[len(others)-1], others[:len(others)-1]
	}
	return frames, others
}

// threads parses faulthandler's stacks, and reverses each so that its innermost frame is last.
func (s *Session) threads(fault string) (threads [][]schemas.Frame) {
	cells := map[string]Cell{}
	for _, cell := range s.Cells {
		cells[cell.File] = cell
	}
	for line := range strings.Lines(fault) {
		line = strings.TrimRight(line, "\r\n")
		if threadLine.MatchString(line) {
			threads = append(threads, nil)
		} else if parts := frameLine.FindStringSubmatch(line); parts != nil && len(threads) > 0 {
			thread := &threads[len(threads)-1]
			*thread = slices.Insert(*thread, 0, s.frame(parts, cells))
		}
	}
	return threads
}

// inWatcher reports whether a frame belongs to reprobox's own watcher thread. In release 0.1.0, the module is at the top of the package.
func inWatcher(frame schemas.Frame) bool {
	return inModule(frame.File, "reprobox._watching._watcher.") || inModule(frame.File, "reprobox._watcher.")
}

// isMachinery reports whether a frame only serves to run a cell, or the body of a cell magic.
func isMachinery(frame schemas.Frame) bool {
	return strings.HasPrefix(frame.Code, "get_ipython().run_cell_magic(") ||
		slices.ContainsFunc(python.Lists().Machinery, func(prefix string) bool { return inModule(frame.File, prefix) })
}

// inModule reports whether a file can be a module whose name, with a dot appended, starts with prefix.
// A dead process's stacks give only file names, so the module name is guessed from the end of the path.
func inModule(file, prefix string) bool {
	if name, frozen := strings.CutPrefix(file, "<frozen "); frozen {
		return strings.HasPrefix(strings.TrimSuffix(name, ">")+".", prefix)
	}
	stem, isSource := strings.CutSuffix(file, ".py")
	if !isSource {
		return false
	}
	// An environment's folder may be named after a package, so only the last few path components are considered.
	const maxDepthBelowPrefix = 2
	parts := strings.FieldsFunc(stem, func(r rune) bool { return r == '/' || r == '\\' })
	for length := 1; length <= min(len(parts), strings.Count(prefix, ".")+maxDepthBelowPrefix); length++ {
		if strings.HasPrefix(strings.Join(parts[len(parts)-length:], ".")+".", prefix) {
			return true
		}
	}
	return false
}

func (s *Session) frame(parts []string, cells map[string]Cell) schemas.Frame {
	frame := schemas.Frame{File: unescape(parts[1]), Function: unescape(parts[3])}
	frame.Line, _ = strconv.Atoi(parts[2])
	// Some IPython versions run each top-level statement under its own function name.
	if strings.HasPrefix(frame.Function, "<cell line") {
		frame.Function = "<module>"
	}
	var source string
	if cell, ok := cells[promptInName.ReplaceAllString(frame.File, "<ipython-input-")]; ok {
		frame.Cell, source = cell.Number, cell.Code
	} else if slices.Contains(python.Lists().TimedFiles, frame.File) {
		frame.Cell = len(s.Cells)
	} else if file := s.Absolute(frame.File); strings.HasSuffix(file, ".py") && s.mayQuote(file) {
		data, _ := os.ReadFile(file)
		source = string(data)
	}
	frame.Code, frame.Statement = lineOf(source, frame.Line), frame.Line
	return frame
}

func lineOf(source string, number int) string {
	if lines := strings.Split(source, "\n"); number > 0 && number <= len(lines) {
		return strings.TrimSpace(lines[number-1])
	}
	return ""
}

// mayQuote prevents a forged stack from revealing a line of a file that the run could not read.
func (s *Session) mayQuote(name string) bool {
	target, _ := filepath.EvalSymlinks(name)
	info, err := os.Stat(target)
	if err != nil || !info.Mode().IsRegular() || info.Size() >= 4<<20 {
		return false
	}
	return s.Readable == nil || slices.ContainsFunc(s.Readable, func(dir string) bool {
		_, inside := dirs.Within(dir, target)
		return inside
	})
}

// unescape decodes faulthandler's escapes for non-ASCII characters.
func unescape(text string) string {
	return escaped.ReplaceAllStringFunc(text, func(code string) string {
		value, _ := strconv.ParseInt(code[2:], 16, 32)
		return string(rune(value))
	})
}
