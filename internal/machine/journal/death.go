package journal

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/schemas"
)

// faultSignals maps faulthandler's first line to the signal. It has crashed while dumping, so that
// line is trusted over the exit status.
var faultSignals = []struct{ text, signal string }{
	{"Aborted", "SIGABRT"},
	{"Segmentation fault", "SIGSEGV"},
	{"access violation", "SIGSEGV"},
	{"stack overflow", "SIGSEGV"},
	{"Bus error", "SIGBUS"},
	{"Floating", "SIGFPE"},
	{"Illegal instruction", "SIGILL"},
}

var (
	threadLine = regexp.MustCompile(`^(Current thread|Thread|Stack) .*most recent call first`)
	frameLine  = regexp.MustCompile(`^  File "(.*)", line (\d+|\?+) in (.*)$`)
	escaped    = regexp.MustCompile(`\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})`)
	machinery  = regexp.MustCompile(`[/\\](reprobox([/\\]_\w+){1,2}|IPython[/\\]core[/\\].*|runpy)\.py$|^<frozen (importlib|runpy)`)

	// fatalLine matches the last words of glog and abseil, C++, assert(), glibc, Rust, LLVM, OpenMP and Python.
	fatalLine = regexp.MustCompile(`(^|: )F [\w./-]+:\d+\]|^\[?F\d{3,4} |Check failed|what\(\): |^terminate called|^libc\+\+abi|` +
		`Assertion.*failed|failed assertion|^(free|malloc|realloc|munmap_chunk)\(\)|^double free|^corrupted |\*\*\* .* detected \*\*\*|` +
		`panicked at|LLVM ERROR|^OMP: Error`)
	saysFatal = regexp.MustCompile(`(?i)\bfatal\b`)
	// signalDump is faulthandler's first line, as against Py_FatalError's.
	signalDump = regexp.MustCompile(`^Fatal Python error: (Aborted|Segmentation fault|Bus error|Floating.point exception|Illegal instruction)\s*$`)
	chatter    = regexp.MustCompile(`(^|: )[IW] [\w./-]+:\d+\]|^[IW]\d{4} |Warning|^\s|^INFO|^WARNING|^\*\*\* |\d+%\|`)
	timestamp  = regexp.MustCompile(`^\d{4}-\d\d-\d\d \d\d:\d\d:[\d.]+: `)
)

// Death describes the end of a process that has gone, or returns nil if it did not die. The exit
// is nil where nobody saw it, as for a kernel.
func (s *Session) Death(exit *Exit) *schemas.Failure {
	if len(s.Cells) == 0 {
		return nil
	}
	fault, words := s.Fault, s.LastWords
	last := s.Cells[len(s.Cells)-1]
	// Stderr alone proves no death: a forked worker that crashes writes its stacks there too.
	if last.End != nil && fault == "" && (exit == nil || exit.Signal == "") {
		return nil
	}
	if fault == "" && (exit == nil || exit.Signal != "SIGKILL") {
		fault, words = faultInStderr(words)
	}
	failure := &schemas.Failure{Kind: schemas.Death, Cell: last.Number}
	failure.Frames, failure.Threads = s.stacks(fault)
	first, _, _ := strings.Cut(fault, "\n")
	signal := slices.IndexFunc(faultSignals, func(f struct{ text, signal string }) bool { return strings.Contains(first, f.text) })
	switch {
	case strings.HasPrefix(first, "Timeout ("):
		failure.Kind, failure.Type, failure.Message = schemas.Hang, "Timeout", "still running at the time limit"
	case strings.HasPrefix(first, "os._exit("):
		failure.Type, failure.Message = "Exit", cmp.Or(fatalWords(words, false), first)
	case signal >= 0:
		failure.Type = faultSignals[signal].signal
		failure.Message = cmp.Or(fatalWords(words, failure.Type == "SIGABRT"), strings.TrimPrefix(first, "Fatal Python error: "))
	case exit == nil:
		failure.Type, failure.Message = schemas.Killed, cmp.Or(fatalWords(words, false), "killed, leaving no trace of the cause")
	case exit.Signal != "":
		failure.Type, failure.Message = exit.Signal, cmp.Or(fatalWords(words, false), "killed by "+exit.Signal)
	default:
		failure.Type, failure.Message = "Exit", cmp.Or(fatalWords(words, true), fmt.Sprintf("exit status %d", exit.Code))
	}
	return failure
}

// faultInStderr parts a dump of stacks from the words that explain it. Py_FatalError writes one to
// stderr before it aborts, and so does a faulthandler that the user's code has enabled again.
func faultInStderr(stderr string) (fault, words string) {
	at := strings.LastIndex(stderr, "Fatal Python error: ")
	if at < 0 {
		return "", stderr
	}
	line, _, _ := strings.Cut(stderr[at:], "\n")
	if signalDump.MatchString(line) {
		return stderr[at:], stderr[:at]
	}
	return "Aborted\n" + stderr[at:], line
}

// fatalWords picks the line that explains a death. Code that aborts on purpose says why first, so
// then the last line will do if none has a known form.
func fatalWords(stderr string, onPurpose bool) string {
	lines := strings.FieldsFunc(ansi.Strip(stderr), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range slices.Backward(lines) {
		if fatalLine.MatchString(line) {
			return timestamp.ReplaceAllString(strings.TrimSpace(line), "")
		}
	}
	// Harmless lines say "fatal" too, as git's do, so before a crash only the last one counts.
	for i, line := range slices.Backward(lines) {
		if saysFatal.MatchString(line) && !chatter.MatchString(line) && (onPurpose || i == len(lines)-1) {
			return timestamp.ReplaceAllString(strings.TrimSpace(line), "")
		}
	}
	if len(lines) > 0 && onPurpose && !chatter.MatchString(lines[len(lines)-1]) {
		return lines[len(lines)-1]
	}
	return ""
}

// stacks returns the stack of the thread that ran the cell, from the cell on, and the others.
func (s *Session) stacks(fault string) (frames []schemas.Frame, others [][]schemas.Frame) {
	cells := map[string]Cell{}
	for _, cell := range s.Cells {
		cells[cell.File] = cell
	}
	var threads [][]schemas.Frame
	for line := range strings.Lines(fault) {
		line = strings.TrimRight(line, "\r\n")
		if threadLine.MatchString(line) {
			threads = append(threads, nil)
		} else if parts := frameLine.FindStringSubmatch(line); parts != nil && len(threads) > 0 {
			thread := &threads[len(threads)-1]
			*thread = slices.Insert(*thread, 0, s.frame(parts, cells))
		}
	}
	frames = []schemas.Frame{}
	for _, thread := range threads {
		ours := slices.ContainsFunc(thread, func(f schemas.Frame) bool {
			return strings.HasSuffix(f.File, "_watcher.py") && machinery.MatchString(f.File)
		})
		start := slices.IndexFunc(thread, func(f schemas.Frame) bool { return f.Cell != 0 })
		main := start >= 0 && (len(frames) == 0 || thread[start].Function == "<module>")
		if main {
			thread = thread[start:]
		}
		thread = slices.DeleteFunc(thread, func(f schemas.Frame) bool {
			return machinery.MatchString(f.File) || strings.HasPrefix(f.Code, "get_ipython().run_cell_magic(")
		})
		if main {
			frames, thread = thread, frames
		}
		if len(thread) > 0 && !ours {
			others = append(others, thread)
		}
	}
	if len(frames) == 0 && len(others) > 0 { // no cell, as in a `with` block: the main thread comes last
		return others[len(others)-1], others[:len(others)-1]
	}
	return frames, others
}

var promptInName = regexp.MustCompile(`^<ipython-input-\d+-`)

func (s *Session) frame(parts []string, cells map[string]Cell) schemas.Frame {
	frame := schemas.Frame{File: unescape(parts[1]), Function: unescape(parts[3])}
	frame.Line, _ = strconv.Atoi(parts[2])
	// Some IPythons run each top-level statement under a name of its own.
	if strings.HasPrefix(frame.Function, "<cell line") {
		frame.Function = "<module>"
	}
	var source string
	if cell, ok := cells[promptInName.ReplaceAllString(frame.File, "<ipython-input-")]; ok {
		frame.Cell, source = cell.Number, cell.Code
	} else if strings.HasPrefix(frame.File, "<timed ") {
		frame.Cell = len(s.Cells)
	} else if file := s.Absolute(frame.File); strings.HasSuffix(file, ".py") && s.mayQuote(file) {
		data, _ := os.ReadFile(file)
		source = string(data)
	}
	if lines := strings.Split(source, "\n"); frame.Line > 0 && frame.Line <= len(lines) {
		frame.Code = strings.TrimSpace(lines[frame.Line-1])
	}
	frame.Statement = frame.Line
	return frame
}

// mayQuote keeps a forged stack from showing a line of a file that the run could not read.
func (s *Session) mayQuote(name string) bool {
	target, _ := filepath.EvalSymlinks(name)
	info, err := os.Stat(target)
	return err == nil && info.Mode().IsRegular() && info.Size() < 4<<20 &&
		(s.Readable == nil || slices.ContainsFunc(s.Readable, func(dir string) bool { _, inside := dirs.Within(dir, target); return inside }))
}

// unescape undoes faulthandler's spelling of characters beyond ASCII.
func unescape(text string) string {
	return escaped.ReplaceAllStringFunc(text, func(code string) string {
		value, _ := strconv.ParseInt(code[2:], 16, 32)
		return string(rune(value))
	})
}
