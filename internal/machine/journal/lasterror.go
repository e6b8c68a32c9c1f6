package journal

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
)

// errorOutput returns the end of what a cell's processes wrote to file descriptor 2.
func (s *Session) errorOutput(cell int) string {
	text := s.StderrTail
	if cell < len(s.Cells) {
		from, to := s.Cells[cell-1].StderrOffset, s.Cells[cell].StderrOffset
		text = readBetween(filepath.Join(s.Dir, "stderr.log"), from, to)
	}
	// A kernel's %%bash passes its script's error output through sys.stderr.
	if text == "" && strings.Contains(s.Cells[cell-1].Code, "run_cell_magic(") {
		text, _ = Tail(filepath.Join(s.Dir, "python-stderr.log"), maxStderrTail)
	}
	return text
}

var exceptionLine = regexp.MustCompile(`^(?:\[\w+\]:? *)?(?:\w+\.)*(\w*(?:Error|Exception|Exit))(?::|$)`)

// LastError picks the part of stderr that identifies a failure: the last line that was not printed by a launcher.
// If that line is not an exception, the result also includes an exception printed shortly before it.
func LastError(stderr string) string {
	const (
		linesBack = 25
		width     = 500
	)
	lines := plainLines(stderr)
	// A launcher's own traceback follows its child's traceback, and adds nothing.
	for at := len(lines) - 1; at >= 0; at-- {
		if parts := exceptionLine.FindStringSubmatch(lines[at]); parts != nil {
			if !frameworks.ReportsStatus(parts[1], "") {
				break
			}
			lines = lines[:at]
		}
	}
	lines = slices.DeleteFunc(lines, func(line string) bool {
		noise := !strings.ContainsFunc(line, unicode.IsLetter) || strings.HasPrefix(line, "Traceback (") || strings.HasPrefix(line, "  ")
		return noise || frameworks.LauncherLine.MatchString(line)
	})
	if len(lines) == 0 {
		return ""
	}
	last := ansi.Truncate(strings.TrimSpace(lines[len(lines)-1]), width, "")
	exception := ansi.Truncate(lastMatch(lines[max(0, len(lines)-linesBack):], exceptionLine.MatchString), width, "")
	if exception == "" || exception == last {
		return last
	}
	return exception + "\n" + last
}

// EndsIn reports whether the very last line of a LastError is an exception's own message.
func EndsIn(lastError, message string) bool {
	first, _, _ := strings.Cut(message, "\n")
	last := lastError[strings.LastIndexByte(lastError, '\n')+1:]
	return first != "" && strings.Contains(last, first) || last != "" && strings.Contains(message, last) || exceptionLine.MatchString(last)
}

// DeadThread returns the name of a thread that died of an exception according to stderr, or "".
func (s *Session) DeadThread() string {
	for cell := range s.Cells {
		if found := threadException.FindStringSubmatch(s.errorOutput(cell + 1)); found != nil {
			return found[1]
		}
	}
	return ""
}

var threadException = regexp.MustCompile(`(?m)^Exception in thread (.+):\r?\nTraceback `)
