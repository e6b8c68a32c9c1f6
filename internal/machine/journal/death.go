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
	if fault == "" && exit == nil && last.IsOwn() { // the kernel was restarted while it waited for reprobox
		return nil
	}
	if fault == "" && (exit == nil || exit.Signal != "SIGKILL") {
		fault, words = faultInStderr(words)
	}
	failure := &schemas.Failure{Kind: schemas.Death, Cell: last.Number}
	failure.Frames, failure.Threads = s.stacks(fault)
	first, _, _ := strings.Cut(fault, "\n")
	signal := slices.IndexFunc(faultSignals, func(f faultSignal) bool { return strings.Contains(first, f.text) })
	switch {
	case strings.HasPrefix(first, "Timeout ("):
		failure.Kind, failure.Type, failure.Message = schemas.Hang, "Timeout", "still running at the time limit"
	case strings.HasPrefix(first, "os._exit("):
		failure.Type, failure.Message = "Exit", cmp.Or(wordsBeforeCrash(words), first)
	case signal >= 0:
		failure.Type = faultSignals[signal].signal
		said := wordsBeforeCrash(words)
		if failure.Type == "SIGABRT" {
			said = wordsBeforeExit(words)
		}
		failure.Message = cmp.Or(said, strings.TrimPrefix(first, "Fatal Python error: "))
	case exit == nil:
		failure.Type, failure.Message = schemas.Killed, cmp.Or(wordsBeforeCrash(words), "killed, leaving no trace of the cause")
	case exit.Signal != "":
		failure.Type, failure.Message = exit.Signal, cmp.Or(wordsBeforeCrash(words), "killed by "+exit.Signal)
	default:
		failure.Type, failure.Message = "Exit", cmp.Or(wordsBeforeExit(words), fmt.Sprintf("exit status %d", exit.Code))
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

// wordsBeforeCrash picks the line of stderr that explains a death which the code did not intend.
func wordsBeforeCrash(stderr string) string {
	lines := plainLines(stderr)
	// Harmless lines say "fatal" too, as git's do, so only the last line counts for that word.
	last := lines[max(0, len(lines)-1):]
	return cmp.Or(lastMatch(lines, fatalLine.MatchString), lastMatch(last, mentionsFatal))
}

// wordsBeforeExit picks the line that explains a deliberate exit or abort. Such code says why
// first, so the last line will do if none has a known form.
func wordsBeforeExit(stderr string) string {
	lines := plainLines(stderr)
	if found := cmp.Or(lastMatch(lines, fatalLine.MatchString), lastMatch(lines, mentionsFatal)); found != "" {
		return found
	}
	if len(lines) > 0 && !chatter.MatchString(lines[len(lines)-1]) {
		return lines[len(lines)-1]
	}
	return ""
}

func plainLines(stderr string) []string {
	return strings.FieldsFunc(ansi.Strip(stderr), func(r rune) bool { return r == '\n' || r == '\r' })
}

func mentionsFatal(line string) bool {
	return saysFatal.MatchString(line) && !chatter.MatchString(line)
}

// lastMatch returns the last line that matches, without its time, or "".
func lastMatch(lines []string, matches func(string) bool) string {
	for _, line := range slices.Backward(lines) {
		if matches(line) {
			return timestamp.ReplaceAllString(strings.TrimSpace(line), "")
		}
	}
	return ""
}
