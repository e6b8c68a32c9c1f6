package journal

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

const (
	maxWarningLog   = 16 << 20
	maxWarningLines = 30
	maxWarnings     = 200
)

// LoggedWarning is the Type of a warning that is just a line on stderr, not a Python warning.
const LoggedWarning = "Logged"

var pythonWarning = regexp.MustCompile(`^\s*(\S.*?):(\d+): ([A-Z]\w*): (.*)`)

// Warnings returns the distinct warnings in the logs whose category or message contains a text, ignoring case.
// whole is false if the start of the logs has been rotated away.
func (s *Session) Warnings(text string) (found []schemas.Failure, whole bool) {
	seen, whole := map[string]bool{}, true
	// pytest prints the warnings of its tests to stdout.
	for _, name := range []string{"stdout.log", "stderr.log", "python-stderr.log"} {
		log, _ := Tail(filepath.Join(s.Dir, name), maxWarningLog)
		if _, err := os.Stat(filepath.Join(s.Dir, name+".1")); err == nil && name != "stdout.log" {
			whole = false
		}
		for _, warning := range readWarnings(insideBlock(ansi.Strip(log))) {
			headline := warning.Type + ": " + warning.Message
			if warning.Type == LoggedWarning {
				headline = warning.Message
			}
			isOutput := name == "stdout.log" && warning.Type == LoggedWarning
			if !isOutput && !seen[headline] && len(found) < maxWarnings && hasWords(headline, text) && !strings.HasPrefix(headline, "reprobox: ") {
				seen[headline], found = true, append(found, warning)
			}
		}
	}
	return found, whole
}

// insideBlock returns the parts of a log that were written inside a replayed `with` block, or the whole log if it has no block markers.
func insideBlock(log string) string {
	parts := strings.Split(log, "\nreprobox: the block begins\n")
	if len(parts) == 1 {
		return log
	}
	for i := range parts {
		parts[i], _, _ = strings.Cut(parts[i], "\nreprobox: the block ends\n")
	}
	return strings.Join(parts[1:], "\n")
}

// hasWords reports whether a text contains a sequence of words, ignoring case and differences in white space.
func hasWords(text, words string) bool {
	plain := func(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), " ")) }
	return strings.Contains(plain(text), plain(words))
}

// readWarnings treats each line as a warning. A Python warning may span several lines, and ends with a line of source code.
func readWarnings(log string) (warnings []schemas.Failure) {
	lines := strings.FieldsFunc(log, func(r rune) bool { return r == '\n' || r == '\r' })
	for i := 0; i < len(lines); i++ {
		warning := schemas.Failure{Kind: schemas.Warning, Type: LoggedWarning, Message: lines[i], Frames: []schemas.Frame{}}
		if parts := pythonWarning.FindStringSubmatch(lines[i]); parts != nil {
			rest := restOfWarning(lines[i+1:])
			i += len(rest)
			warning.Type, warning.Message = parts[3], strings.Join(append(parts[4:], rest[:max(0, len(rest)-1)]...), "\n")
			if file, inLibrary := site.Relative(parts[1]); inLibrary {
				line, _ := strconv.Atoi(parts[2])
				warning.Frames = []schemas.Frame{{File: file, Line: line}}
			}
		}
		warnings = append(warnings, warning)
	}
	return warnings
}

var sourceLine = regexp.MustCompile(`^  \S`)

// restOfWarning returns the lines up to and including a warning's line of source code, or nil if it has no such line.
func restOfWarning(lines []string) []string {
	for i, line := range lines[:min(len(lines), maxWarningLines)] {
		if pythonWarning.MatchString(line) {
			break
		}
		if sourceLine.MatchString(line) {
			return lines[:i+1]
		}
	}
	return nil
}

// AllDeprecations returns the deprecation warnings of every process, with portable paths in their frames.
func (s *Session) AllDeprecations(isLocal func(file string) bool) []schemas.Failure {
	all := s.Deprecations
	for _, child := range s.Children {
		all = slices.Concat(all, child.Deprecations)
	}
	for i := range all {
		s.MakePathsPortable(&all[i], isLocal)
	}
	return all
}
