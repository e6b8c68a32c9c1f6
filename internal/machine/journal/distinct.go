package journal

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

// This file groups the tests of a session that fail for the same reason.

var (
	anyNumber = regexp.MustCompile(`\b0x[0-9a-f]+|[-+]?\d[\d.e+-]*`)
	anyString = regexp.MustCompile(`'[^'\n]*'|"[^"\n]*"`)
	// hasFixedMessage matches a source line whose errors can differ only in the values that they quote.
	hasFixedMessage = regexp.MustCompile(`^(assert\b|raise \w[\w.]*\(f?['"][^'"{]*\pL)`)
)

// DistinctFailures groups the ids of the tests that raised in a session's only cell. Groups and ids are in the order in which they failed.
func (s *Session) DistinctFailures() (groups [][]string) {
	if len(s.Cells) == 0 {
		return nil
	}
	groupOf, seen := map[string]int{}, map[string]bool{}
	for _, each := range s.testsBelow(nil, s.cellSpan(1)) {
		if each.Raised == nil || seen[each.ID] {
			continue
		}
		seen[each.ID] = true
		keys, group := s.failureKeys(each.ID, each.Raised.Failure), len(groups)
		if at := slices.IndexFunc(keys, func(key string) bool { _, known := groupOf[key]; return known }); at >= 0 {
			group = groupOf[keys[at]]
		} else {
			groups = append(groups, nil)
		}
		groups[group] = append(groups[group], each.ID)
		for _, key := range keys {
			groupOf[key] = group
		}
	}
	return groups
}

// failureKeys returns the keys of a failure. Two failures that share any key count as the same.
func (s *Session) failureKeys(id string, failure schemas.Failure) []string {
	// An exit status hides the real cause, which may differ in each test.
	if len(failure.Frames) == 0 || isStatus(failure) {
		return []string{id}
	}
	place := func(frame schemas.Frame) string { return fmt.Sprint(frame.File, ":", frame.Line, " ") }
	last := failure.Frames[len(failure.Frames)-1]
	raiser, stack, ownLine := failure.Type+" "+place(last), "", ""
	for _, cause := range failure.Causes {
		raiser += cause.Type + " "
	}
	for _, frame := range failure.Frames {
		stack += place(frame)
		if _, installed := site.Relative(frame.File); !installed && !strings.HasPrefix(frame.File, s.Stdlib) {
			ownLine = place(frame)
		}
	}
	message := anyNumber.ReplaceAllString(failure.Message, "0")
	// The cases of one parametrised test may quote different strings, but the messages of different tests may differ only in numbers.
	ofCases, ofTests := anyString.ReplaceAllString(message, "''"), message
	if hasFixedMessage.MatchString(last.Code) {
		ofCases = ""
	}
	if failure.Type == "AssertionError" { // a library's assertion helper raises from the same line for every test
		ofTests += ownLine
	}
	function, _, _ := strings.Cut(id, "[")
	return []string{function + raiser + stack + ofCases, raiser + ofTests}
}
