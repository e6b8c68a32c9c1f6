package journal

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/privacy/quotes"
	"github.com/reprobox/reprobox/schemas"
)

// This file knows the ids of pytest's and unittest's tests.

var runnerFile = regexp.MustCompile(`[/\\]unittest[/\\](case|async_case|suite|loader|main|runner)\.py$`)

var sharedFixture = regexp.MustCompile(`^setUp(?:Class|Module) \((.*)\)$`)

// Precedes reports whether an id is that of a step which must pass before a test can run: the
// loading of its file, its module or a conftest.py, or the set-up of its class or module.
func Precedes(step, test string) bool {
	if parts := sharedFixture.FindStringSubmatch(step); parts != nil {
		step = parts[1]
	}
	return step == "conftest.py" || slices.ContainsFunc([]string{"::", "/", "."}, func(separator string) bool {
		return step != "" && strings.HasPrefix(test, step+separator)
	})
}

// MergeTests gives a masked id to every test that it can stand for. They are cases of one
// test that are named after the data, so a run on stand-ins has other ones.
func (s *Session) MergeTests(masked string) {
	if !quotes.HasPlaceholder(masked) {
		return
	}
	fits := quotes.Pattern(masked)
	lists := [][]schemas.JournalTest{s.Tests}
	for _, child := range s.Children {
		lists = append(lists, child.Tests)
	}
	for _, tests := range lists {
		for i := range tests {
			if fits(tests[i].ID) {
				tests[i].ID = masked
			}
		}
	}
}

// runnerOf returns the TestRunner of a test that a cell began.
func (s *Session) runnerOf(id string, cell int) string {
	for _, each := range s.testsBelow(nil, s.cellSpan(cell)) {
		if each.ID == id {
			return each.Runner
		}
	}
	return ""
}

// callsTest reports whether a frame is one of unittest's that only lead to a test, as against its assertions.
func callsTest(frame schemas.Frame) bool {
	return runnerFile.MatchString(frame.File) &&
		!strings.Contains(strings.ToLower(frame.Function), "assert") && frame.Function != "fail"
}

// RanUnittest reports whether a cell ran any of unittest's tests in its own process.
func (s *Session) RanUnittest(cell int) bool {
	during := s.cellSpan(cell)
	return slices.ContainsFunc(s.Tests, func(t schemas.JournalTest) bool { return t.Runner == schemas.Unittest && during.holds(t.Time) })
}
