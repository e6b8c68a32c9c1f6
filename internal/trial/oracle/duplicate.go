package oracle

import (
	"path"
	"regexp"
	"slices"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

var quotedValue = regexp.MustCompile(`"[^"\n]*"|'[^'\n]*'`)

// SameBug reports whether two programs hit the same bug: an error with the same message from the same library function. A
// function that checks arguments may have many callers, so the chain of library calls must match too, unless the messages are
// equal and both failures are known to appear or disappear in the same release.
func SameBug(a, b *schemas.Failure, sameRelease bool) bool {
	if a.Kind != b.Kind || a.Type != b.Type {
		return false
	}
	x, y := innermost(a.Frames), innermost(b.Frames)
	if trial.IsUsers(x) || trial.IsUsers(y) || x.Function == "" { // only the message shows where it came from
		const enough = 5
		return trial.IsUsers(x) == trial.IsUsers(y) && sameMessage(a.Message, b.Message) && len(wordsOf(a.Message)) >= enough && !asserts.MatchString(x.Code)
	}
	if x.Function != y.Function || path.Base(x.File) != path.Base(y.File) {
		return false
	}
	sameCalls := slices.Equal(libraryFunctions(a), libraryFunctions(b))
	if sameMessage(a.Message, b.Message) {
		return sameCalls || sameRelease
	}
	withoutValues := func(message string) string { return quotedValue.ReplaceAllString(withoutNumbers(message), "''") }
	return sameRelease && sameCalls && sameRaiser(a, b) && x.Code == y.Code && withoutValues(a.Message) == withoutValues(b.Message)
}
