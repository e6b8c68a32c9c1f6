package oracle

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// The strength of a match that is none. The others are schemas.Exact and schemas.Weak.
const noMatch = ""

// matchException compares two exceptions from the same statement.
func matchException(captured, got *schemas.Failure) string {
	switch {
	case captured.Type != got.Type:
		return noMatch
	case sameMessage(captured.Message, got.Message) || sameRaiser(captured, got):
		return schemas.Exact
	}
	return schemas.Weak
}

// matchDeath compares two deaths in the same statement.
func matchDeath(captured, got *schemas.Failure) string {
	if captured.Type == schemas.Killed {
		// Nothing saw how the kernel went. Here the exit is seen, and it may be any that leaves no trace.
		switch got.Type {
		case "SIGKILL":
			return schemas.Exact
		case "SIGTERM", "Exit":
			return schemas.Weak
		}
	}
	switch {
	case captured.Type != got.Type:
		return noMatch
	case sameMessage(captured.Message, got.Message) || sameFatalSource(captured.Message, got.Message):
		return schemas.Exact
	}
	return schemas.Weak
}

// matchHang compares two hangs in the same statement.
func matchHang(captured, got *schemas.Failure) string {
	if innermost(captured.Frames).Function != innermost(got.Frames).Function {
		return schemas.Weak
	}
	return schemas.Exact
}

func innermost(frames []schemas.Frame) schemas.Frame {
	if len(frames) == 0 {
		return schemas.Frame{}
	}
	return frames[len(frames)-1]
}

// sameStatement compares the frames in the user's own code. One list may run on past the other,
// because releases differ in which of the user's callbacks they show.
func sameStatement(captured, got *schemas.Failure, source schemas.Source) bool {
	a, b := usersFrames(captured, source), usersFrames(got, source)
	for i := range min(len(a), len(b)) {
		if a[i].Cell != b[i].Cell || path.Base(a[i].File) != path.Base(b[i].File) {
			return false
		}
		// A busy loop is caught at any of its lines, and with its callees or without.
		last := i == len(a)-1 || i == len(b)-1
		looping := captured.Kind == schemas.Hang && last && a[i].Function == b[i].Function
		if a[i].Statement != b[i].Statement && !looping {
			return false
		}
	}
	return true
}

func usersFrames(failure *schemas.Failure, source schemas.Source) []schemas.Frame {
	frames := slices.DeleteFunc(slices.Clone(failure.Frames), func(f schemas.Frame) bool { return !trial.IsUsers(f) })
	// A `with` block in a script is replayed through a cell that the captured run did not have.
	if source.Kind == schemas.SourceBlock && len(frames) > 1 && frames[0].Cell != 0 && frames[1].Local {
		return frames[1:]
	}
	// Python's releases differ in whether a comprehension has a frame.
	return slices.DeleteFunc(frames, func(f schemas.Frame) bool { return strings.HasSuffix(f.Function, "comp>") })
}

var fatalSource = regexp.MustCompile(`([\w.-]+\.(?:cc|cpp|cxx|cu|c|h|mm|rs)):\d+`)

// sameFatalSource reports whether two fatal lines name the same file of native code.
func sameFatalSource(captured, got string) bool {
	a, b := fatalSource.FindStringSubmatch(captured), fatalSource.FindStringSubmatch(got)
	return a != nil && b != nil && a[1] == b[1]
}

// relays raise on behalf of all of a framework, so two errors from one have nothing in common.
var relays = []string{"quick_execute", "raise_from_not_ok_status", "error_handler", "reraise", "_do_call", "__call__", "<module>"}

// sameRaiser reports whether two exceptions of one type come from one place, whatever their words.
func sameRaiser(captured, got *schemas.Failure) bool {
	a, b := innermost(captured.Frames), innermost(got.Frames)
	if trial.IsUsers(a) || trial.IsUsers(b) {
		return a.Code == b.Code && a.Function == b.Function && raisesItself(a.Code, captured.Type)
	}
	return a.Function != "" && a.Function == b.Function && path.Base(a.File) == path.Base(b.File) && !slices.Contains(relays, a.Function)
}

var raisingKeyword = regexp.MustCompile(`^(assert|raise)\b`)

// raisesItself tells a user's line that raised from one under which native code did, for any reason at all.
func raisesItself(line, exception string) bool {
	switch raisingKeyword.FindString(line) {
	case "assert":
		return exception == "AssertionError"
	case "raise":
		return exception != "AssertionError"
	}
	return false
}
