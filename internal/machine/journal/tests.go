package journal

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/privacy/quotes"
	"github.com/reprobox/reprobox/schemas"
)

// This file interprets the test ids of pytest and unittest.

var runnerFile = regexp.MustCompile(`[/\\]unittest[/\\](case|async_case|suite|loader|main|runner)\.py$`)

var sharedFixture = regexp.MustCompile(`^setUp(?:Class|Module) \((.*)\)$`)

// Precedes reports whether step is the id of a step that must pass before a test can run: loading its file, its
// module or a conftest.py, or setting up its class or module.
func Precedes(step, test string) bool {
	if parts := sharedFixture.FindStringSubmatch(step); parts != nil {
		step = parts[1]
	}
	return step == "conftest.py" || slices.ContainsFunc([]string{"::", "/", "."}, func(separator string) bool {
		return step != "" && strings.HasPrefix(test, step+separator)
	})
}

// MergeTests assigns a masked id to every test that matches it.
// Such tests are cases of one test whose ids are derived from the data, so a run on synthetic data has different ids.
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

// callsTest reports whether a frame is part of unittest's runner, as opposed to its assertions.
func callsTest(frame schemas.Frame) bool {
	return runnerFile.MatchString(frame.File) &&
		!strings.Contains(strings.ToLower(frame.Function), "assert") && frame.Function != "fail"
}

// RanUnittest reports whether a cell ran any of unittest's tests in its own process.
func (s *Session) RanUnittest(cell int) bool {
	during := s.cellSpan(cell)
	return slices.ContainsFunc(s.Tests, func(t schemas.JournalTest) bool { return t.Runner == schemas.Unittest && during.holds(t.Time) })
}
