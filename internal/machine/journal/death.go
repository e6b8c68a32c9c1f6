package journal

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/reprobox/reprobox/schemas"
)

type faultSignal struct{ text, signal string }

// faultSignals maps faulthandler's first line to the signal. That line is trusted over the exit
// status, since faulthandler can itself crash while it writes the stacks.
var faultSignals = []faultSignal{
	{"Aborted", "SIGABRT"},
	{"Segmentation fault", "SIGSEGV"},
	{"access violation", "SIGSEGV"},
	{"stack overflow", "SIGSEGV"},
	{"Bus error", "SIGBUS"},
	{"Floating", "SIGFPE"},
	{"Illegal instruction", "SIGILL"},
}

var (
	// fatalLine matches the fatal error messages of glog and abseil, C++, assert(), glibc, Rust, LLVM, OpenMP and Python.
	fatalLine = regexp.MustCompile(`(^|: )F [\w./-]+:\d+\]|^\[?F\d{3,4} |Check failed|what\(\): |^terminate called|^libc\+\+abi|` +
		`Assertion.*failed|failed assertion|^(free|malloc|realloc|munmap_chunk)\(\)|^double free|^corrupted |\*\*\* .* detected \*\*\*|` +
		`panicked at|LLVM ERROR|^OMP: Error`)
	fatalWord = regexp.MustCompile(`(?i)\bfatal\b`)
	// signalDump matches the first line of a faulthandler dump, but not of a Py_FatalError.
	signalDump  = regexp.MustCompile(`^Fatal Python error: (Aborted|Segmentation fault|Bus error|Floating.point exception|Illegal instruction)\s*$`)
	routineLine = regexp.MustCompile(`(^|: )[IW] [\w./-]+:\d+\]|^[IW]\d{4} |Warning|^\s|^INFO|^WARNING|^\*\*\* |\d+%\|`)
	timestamp   = regexp.MustCompile(`^\d{4}-\d\d-\d\d \d\d:\d\d:[\d.]+: `)
)

// Death describes how a process that is no longer running died, or returns nil if it ended normally.
// exit is nil if the exit status is unknown, as it is for a kernel.
func (s *Session) Death(exit *Exit) *schemas.Failure {
	if len(s.Cells) == 0 {
		return nil
	}
	fault, stderrText := s.Fault, s.StderrTail
	last := s.Cells[len(s.Cells)-1]
	// Stderr alone does not prove a death: a forked worker that crashes writes its stacks there too.
	if last.End != nil && fault == "" && (exit == nil || exit.Signal == "") {
		return nil
	}
	if fault == "" && exit == nil && last.IsReproboxOnly() { // the kernel was restarted while it waited for reprobox
		return nil
	}
	if fault == "" && (exit == nil || exit.Signal != "SIGKILL") {
		fault, stderrText = faultInStderr(stderrText)
	}
	failure := &schemas.Failure{Kind: schemas.Death, Cell: last.Number}
	failure.Frames, failure.Threads = s.stacks(fault)
	first, _, _ := strings.Cut(fault, "\n")
	signal := slices.IndexFunc(faultSignals, func(f faultSignal) bool { return strings.Contains(first, f.text) })
	switch {
	case strings.HasPrefix(first, "Timeout ("):
		failure.Kind, failure.Type, failure.Message = schemas.Hang, "Timeout", "still running at the time limit"
	case strings.HasPrefix(first, "os._exit("):
		failure.Type, failure.Message = "Exit", cmp.Or(crashMessage(stderrText), first)
	case signal >= 0:
		failure.Type = faultSignals[signal].signal
		message := crashMessage(stderrText)
		if failure.Type == "SIGABRT" {
			message = exitMessage(stderrText)
		}
		failure.Message = cmp.Or(message, strings.TrimPrefix(first, "Fatal Python error: "))
	case exit == nil:
		failure.Type, failure.Message = schemas.Killed, cmp.Or(crashMessage(stderrText), "killed, leaving no trace of the cause")
	case exit.Signal != "":
		failure.Type, failure.Message = exit.Signal, cmp.Or(crashMessage(stderrText), "killed by "+exit.Signal)
	default:
		failure.Type, failure.Message = "Exit", cmp.Or(exitMessage(stderrText), fmt.Sprintf("exit status %d", exit.Code))
	}
	return failure
}

// faultInStderr separates a stack dump from the message that explains it.
// Py_FatalError dumps the stacks to stderr before it aborts, and so does faulthandler if the user's code has re-enabled it.
func faultInStderr(stderr string) (fault, stderrText string) {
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

// crashMessage picks the line of stderr that explains an unintended crash.
func crashMessage(stderr string) string {
	lines := plainLines(stderr)
	// Harmless lines, such as git's, also contain "fatal", so that word counts only on the last line.
	last := lines[max(0, len(lines)-1):]
	return cmp.Or(lastMatch(lines, fatalLine.MatchString), lastMatch(last, mentionsFatal))
}

// exitMessage picks the line that explains a deliberate exit or abort.
// Such code prints its reason first, so the last line is used if no line has a known format.
func exitMessage(stderr string) string {
	lines := plainLines(stderr)
	if found := cmp.Or(lastMatch(lines, fatalLine.MatchString), lastMatch(lines, mentionsFatal)); found != "" {
		return found
	}
	if len(lines) > 0 && !routineLine.MatchString(lines[len(lines)-1]) {
		return lines[len(lines)-1]
	}
	return ""
}

func plainLines(stderr string) []string {
	return strings.FieldsFunc(ansi.Strip(stderr), func(r rune) bool { return r == '\n' || r == '\r' })
}

func mentionsFatal(line string) bool {
	return fatalWord.MatchString(line) && !routineLine.MatchString(line)
}

// lastMatch returns the last line that matches, without its timestamp, or "".
func lastMatch(lines []string, matches func(string) bool) string {
	for _, line := range slices.Backward(lines) {
		if matches(line) {
			return timestamp.ReplaceAllString(strings.TrimSpace(line), "")
		}
	}
	return ""
}
