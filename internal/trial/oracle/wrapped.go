package oracle

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/privacy/quotes"
	"github.com/reprobox/reprobox/schemas"
)

// This file compares exit statuses, and failures that another process or a handler has passed on.

// isStatus reports whether a failure says only that some process has failed.
func isStatus(failure *schemas.Failure) bool {
	return failure.Kind == schemas.Exception && frameworks.ReportsStatus(failure.Type, failure.Message) && !exitsWithMessage(failure)
}

var number = regexp.MustCompile(`^(-?\d+|True|(Exit|<Exit).*)$`)

// exitsWithMessage reports whether a failure is sys.exit("why"), whose message is as informative as an exception's.
func exitsWithMessage(failure *schemas.Failure) bool {
	return failure.Type == "SystemExit" && failure.Message != "" && !number.MatchString(failure.Message)
}

// samePlace reports whether two failures came out of the same test, or the same statement of the same cell.
func samePlace(captured, got *schemas.Failure, source schemas.Source) bool {
	switch {
	case captured.Cell != got.Cell:
		return false
	case captured.Test != "":
		return captured.Test == got.Test
	case captured.Ignored || got.Ignored || len(captured.Wrappers) == 0 || len(got.Wrappers) == 0:
		return true
	}
	return sameStatement(captured.Outermost(), got.Outermost(), source)
}

// matchInnermost compares two failures from the same place.
func matchInnermost(captured, got *schemas.Failure, source schemas.Source, match matcher) string {
	switch {
	case isStatus(captured) && isStatus(got):
		return matchStatus(captured, got, source)
	case exitsWithMessage(captured) && !sameMessage(captured.Message, got.Message):
		return noMatch
	case endsDifferently(captured, got):
		return noMatch
	case captured.Kind == got.Kind && sameStatement(captured, got, source):
		if strength := match(captured, got); strength != noMatch {
			return strength
		}
	}
	if passesOn(captured, got, source) || passesOn(got, captured, source) {
		return schemas.Weak
	}
	return noMatch
}

// passesOn reports whether outer, whose own cause was not recorded, matches one of inner's wrappers and quotes inner's error.
func passesOn(outer, inner *schemas.Failure, source schemas.Source) bool {
	wraps := slices.ContainsFunc(inner.Wrappers, func(wrapper schemas.Failure) bool {
		return wrapper.Type == outer.Type && sameStatement(&wrapper, outer, source)
	})
	first, _, _ := strings.Cut(inner.Message, "\n")
	return wraps && strings.Contains(normalize(withCauses(outer)+"\n"+lastError(outer)), normalize(inner.Type+": "+first))
}

var statusInMessage = regexp.MustCompile(`^-?\d+$|exit ?(?:status|code) *:? *-?\d+|SIG[A-Z]+`)

// matchStatus compares two exit statuses whose causes were not recorded.
func matchStatus(captured, got *schemas.Failure, source schemas.Source) string {
	same := captured.Type == got.Type && statusInMessage.FindString(captured.Message) == statusInMessage.FindString(got.Message)
	if !same || !sameStatement(captured, got, source) {
		return noMatch
	}
	// A kernel's sys.stderr does not reach its recorded error output, but a replay's does.
	if lastError(captured) == "" && hasLiteralStatus(captured) || lastError(captured) != "" && sameLastError(captured, got) && !hidesDifference(captured, got) {
		return schemas.Weak
	}
	return noMatch
}

var literalExit = regexp.MustCompile(`([eE]xit|quit)\(-?\d+\)`)

// hasLiteralStatus reports whether the user's statement has the exit status as a literal, so that it identifies one way to fail.
func hasLiteralStatus(failure *schemas.Failure) bool {
	last := innermost(failure.Frames)
	return (last.Cell != 0 || last.Local) && literalExit.MatchString(last.Code)
}

func lastError(failure *schemas.Failure) string {
	if failure.LastError == nil {
		return ""
	}
	return *failure.LastError
}

// measured matches the times, dates and fractions that a program prints.
var measured = regexp.MustCompile(`\d+([.:,-]\d+)+`)

func sameLastError(captured, got *schemas.Failure) bool {
	a, b := lastError(captured), lastError(got)
	return sameMessage(measured.ReplaceAllString(a, "0"), measured.ReplaceAllString(b, "0")) && namesAgree(a, b)
}

// hidesDifference reports whether the captured error output is masked and the run printed no synthetic
// words. What it printed instead may be a different error.
func hidesDifference(captured, got *schemas.Failure) bool {
	masked, printed := quotes.ZeroMaskedNumbers(lastError(captured)), lastError(got)
	return quotes.HasPlaceholder(masked) && !syntheticWords.MatchString(printed)
}

// endsDifferently reports whether two programs that handled an exception then exited with different
// messages, and so perhaps for different reasons.
func endsDifferently(captured, got *schemas.Failure) bool {
	if captured.LastError == nil || got.LastError == nil || isStatus(captured) || isStatus(got) || sameLastError(captured, got) {
		return false
	}
	return !journal.EndsIn(*captured.LastError, captured.Message) || !journal.EndsIn(*got.LastError, got.Message)
}

// isAmbiguousStatus reports whether a run's failure is only an exit status, which neither matches nor contradicts the captured failure.
func isAmbiguousStatus(captured, got *schemas.Failure, source schemas.Source) bool {
	if !isStatus(got) || !samePlace(captured, got, source) {
		return false
	}
	if isStatus(captured) && (isMostlyMasked(lastError(captured)) || sameLastError(captured, got) && hidesDifference(captured, got)) {
		return captured.Type == got.Type
	}
	if isStatus(captured) {
		return captured.Type == got.Type && sameMessage(captured.Message, got.Message) && lastError(captured) == "" && lastError(got) == ""
	}
	return captured.Caught && sameLastError(captured, got)
}
