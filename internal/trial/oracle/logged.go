package oracle

import (
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// doubtLogged says why it proves nothing that the captured exception was not logged, or returns nil.
func doubtLogged(code *trial.Code) *trial.Explanation {
	if !code.Failure.Logged || code.Check == nil || code.Check.Verdict != schemas.Inconclusive {
		return nil
	}
	return trial.Explain("The exception was not logged in this run, but it was not logged in the bundle's check on the reporter's machine either. " +
		"It may need an outside request.").
		WithHint("ask the reporter for a capture in which the code sends the request itself")
}
