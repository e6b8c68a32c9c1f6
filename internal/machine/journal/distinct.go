package journal

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

// This file tells which tests of a session fail for one reason.

var (
	anyNumber = regexp.MustCompile(`\b0x[0-9a-f]+|[-+]?\d[\d.e+-]*`)
	anyString = regexp.MustCompile(`'[^'\n]*'|"[^"\n]*"`)
	// hasOwnWords matches a line whose errors can differ only in the values that they quote.
	hasOwnWords = regexp.MustCompile(`^(assert\b|raise \w[\w.]*\(f?['"][^'"{]*\pL)`)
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

// failureKeys returns the keys of a failure. Two that share one are the same.
func (s *Session) failureKeys(id string, failure schemas.Failure) []string {
	// An exit status hides its reason, which may be another in each test.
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
	// The cases of one test quote other values, and different tests must agree in all but numbers.
	ofCases, ofTests := anyString.ReplaceAllString(message, "''"), message
	if hasOwnWords.MatchString(last.Code) {
		ofCases = ""
	}
	if failure.Type == "AssertionError" { // a library's helper raises it for any test's line
		ofTests += ownLine
	}
	function, _, _ := strings.Cut(id, "[")
	return []string{function + raiser + stack + ofCases, raiser + ofTests}
}
