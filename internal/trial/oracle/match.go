package oracle

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// noMatch is the third strength of a match, after schemas.Exact and schemas.Weak.
const noMatch = ""

// matchException compares two exceptions from the same statement.
func matchException(captured, got *schemas.Failure) string {
	same, roots := sameMessage(captured.Message, got.Message), matchRoots(captured, got)
	carries := frameworks.IsWrapper(captured.Type)
	hasRoots := len(captured.Causes) > 0 && len(got.Causes) > 0
	switch {
	case captured.Type != got.Type || roots == noMatch:
		return noMatch
	case carries && hasRoots:
		return roots
	case carries && !same:
		return noMatch
	case same || sameRaiser(captured, got):
		return roots
	}
	return schemas.Weak
}

// matchRoots compares the root causes of two exceptions. Only one may have causes, because a release can add or drop the chain.
func matchRoots(captured, got *schemas.Failure) string {
	if len(captured.Causes) == 0 || len(got.Causes) == 0 {
		return schemas.Exact
	}
	a, b := root(captured), root(got)
	switch {
	case a.Type != b.Type && (inChain(got, captured) || inChain(captured, got)):
		return schemas.Weak
	case a.Type != b.Type:
		return noMatch
	case sameMessage(a.Message, b.Message) || sameRaiser(a, b):
		return schemas.Exact
	}
	return schemas.Weak
}

// inChain reports whether the type of one failure's root cause appears higher up in another's chain. A release
// may wrap the old exception in a new one, and drop the causes below it.
func inChain(failure, other *schemas.Failure) bool {
	kind := root(failure).Type
	wrapped := other.Type == kind && !sameMessage(failure.Message, other.Message)
	return wrapped || slices.ContainsFunc(other.Causes, func(cause schemas.Cause) bool { return cause.Type == kind })
}

// root returns a failure's root cause, which may be the failure itself.
func root(failure *schemas.Failure) *schemas.Failure {
	if len(failure.Causes) == 0 {
		return failure
	}
	cause := failure.Causes[len(failure.Causes)-1]
	return &schemas.Failure{Type: cause.Type, Message: cause.Message, Frames: cause.Frames}
}

// matchDeath compares two deaths in the same statement.
func matchDeath(captured, got *schemas.Failure) string {
	if captured.Type == schemas.Killed {
		// Capture did not see how the kernel exited. This run's exit is known, and any exit that leaves no trace could match.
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

// sameStatement compares the frames in the user's own code. One list may be longer than the other,
// because releases differ in which of the user's callbacks they show.
func sameStatement(captured, got *schemas.Failure, source schemas.Source) bool {
	a, b := usersFrames(captured, source), usersFrames(got, source)
	if captured.Kind == schemas.Exception && reachesUsersCode(a, source) != reachesUsersCode(b, source) {
		return false
	}
	for i := range min(len(a), len(b)) {
		if a[i].Cell != b[i].Cell || path.Base(a[i].File) != path.Base(b[i].File) {
			return false
		}
		// A busy loop can be interrupted on any of its lines, and inside or outside the functions that it calls.
		last := i == len(a)-1 || i == len(b)-1
		looping := captured.Kind == schemas.Hang && last && a[i].Function == b[i].Function
		if a[i].Statement != b[i].Statement && !looping {
			return false
		}
	}
	return true
}

// reachesUsersCode reports whether any frame is in the user's own code. The cell that runs a command belongs to reprobox.
func reachesUsersCode(frames []schemas.Frame, source schemas.Source) bool {
	return slices.ContainsFunc(frames, func(f schemas.Frame) bool { return f.Local || source.Kind != schemas.SourceCommand })
}

func usersFrames(failure *schemas.Failure, source schemas.Source) []schemas.Frame {
	frames := slices.DeleteFunc(slices.Clone(failure.Frames), func(f schemas.Frame) bool { return !trial.IsUsers(f) })
	// A test must match whether it ran in a worker process or below the cell that started pytest.
	if failure.Test != "" && source.Kind == schemas.SourceCommand {
		frames = slices.DeleteFunc(frames, func(f schemas.Frame) bool { return f.Cell != 0 })
	}
	// A `with` block in a script is replayed through a cell that the captured run did not have.
	if source.Kind == schemas.SourceBlock && len(frames) > 1 && frames[0].Cell != 0 && frames[1].Local {
		return frames[1:]
	}
	// Python versions differ in whether a comprehension has a frame.
	return slices.DeleteFunc(frames, func(f schemas.Frame) bool { return strings.HasSuffix(f.Function, "comp>") })
}

var fatalSource = regexp.MustCompile(`([\w.-]+\.(?:cc|cpp|cxx|cu|c|h|mm|rs)):\d+`)

// sameFatalSource reports whether two fatal lines name the same file of native code.
func sameFatalSource(captured, got string) bool {
	a, b := fatalSource.FindStringSubmatch(captured), fatalSource.FindStringSubmatch(got)
	return a != nil && b != nil && a[1] == b[1]
}

// relays are functions that re-raise errors for a whole framework, so two errors from the same one need not be related.
var relays = []string{"quick_execute", "raise_from_not_ok_status", "error_handler", "reraise", "_do_call", "__call__", "<module>"}

// sameRaiser reports whether two exceptions of the same type were raised in the same place, whatever their messages.
func sameRaiser(captured, got *schemas.Failure) bool {
	a, b := innermost(captured.Frames), innermost(got.Frames)
	if trial.IsUsers(a) || trial.IsUsers(b) {
		return a.Code == b.Code && a.Function == b.Function && raisesItself(a.Code, captured.Type)
	}
	return a.Function != "" && a.Function == b.Function && path.Base(a.File) == path.Base(b.File) && !slices.Contains(relays, a.Function)
}

var raisingKeyword = regexp.MustCompile(`^(assert|raise)\b`)

// raisesItself reports whether the user's line raised the exception directly. Native code that the line calls can raise for any reason.
func raisesItself(line, exception string) bool {
	switch raisingKeyword.FindString(line) {
	case "assert":
		return exception == "AssertionError"
	case "raise":
		return exception != "AssertionError"
	}
	return false
}

// SameAnywhere reports whether two failures are the same error, ignoring their position in the user's code and the data that they quote.
func SameAnywhere(captured, got *schemas.Failure) bool {
	if got == nil || captured.Kind != got.Kind {
		return false
	}
	switch captured.Kind {
	case schemas.Death:
		return matchDeath(captured, got) == schemas.Exact
	case schemas.Hang:
		return true
	}
	if isStatus(captured) {
		return isStatus(got) && statusInMessage.FindString(captured.Message) == statusInMessage.FindString(got.Message) && (lastError(captured) == "" || sameLastError(captured, got))
	}
	a, b := innermost(captured.Frames), innermost(got.Frames)
	sameLibrary := trial.IsUsers(a) || a.Function == b.Function
	sameWords := sameMessage(captured.Message, got.Message) || sameTemplate(captured, got) || sameIgnoringValues(captured.Message, got.Message)
	return captured.Type == got.Type && sameLibrary && sameWords && (captured.Type == "KeyError" || sameMissingName(captured, got)) && matchRoots(captured, got) != noMatch
}
