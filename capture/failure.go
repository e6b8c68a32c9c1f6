package capture

import (
	"fmt"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/machine/invocation"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

// This file picks the failure to bundle.

// startingWords are those of code that starts processes, in IPython's translation of `!` and `%%bash` too.
var startingWords = []string{"system", "getoutput", "run_cell_magic", "subprocess", "popen"}

// ignoredIn returns the failure of a process or a test that a cell started itself and went past.
// The workers of a library may fail and be replaced, which is nothing to report.
func ignoredIn(session *journal.Session, cell int) journal.Innermost {
	words := pysource.Words(session.Cells[cell-1].Code)
	starts := slices.ContainsFunc(startingWords, func(word string) bool { return slices.Contains(words, word) })
	runsTests := session.Source.Kind != schemas.SourceCommand && slices.Contains(words, "pytest")
	// unittest.main(exit=False) and a TextTestRunner end well whatever their tests do.
	if !starts && !runsTests && !session.RanUnittest(cell) {
		return journal.Innermost{}
	}
	return session.Ignored(cell, nil)
}

// lastFailure returns a kernel's newest failure, be that one that no cell raised. A stopped cell is
// a hang if it is the last that ran, or if nothing else has failed: users stop cells for other reasons too.
func lastFailure(session *journal.Session) journal.Innermost {
	raised, isLast := session.LastFailure(), true
	for cell := len(session.Cells); cell > 0; cell-- {
		if session.Cells[cell-1].IsOwn() {
			continue
		}
		if hang := session.Hang(cell); hang != nil && (isLast || raised == nil) {
			if logged := loggedBefore(session, cell, session.Cells[cell-1].End.Ended, hang.Frames); logged.Failure != nil {
				return logged
			}
			return journal.Innermost{Failure: hang}
		}
		wasLast := isLast
		isLast = false
		if raised != nil && raised.Cell == cell {
			return session.Innermost(raised, nil)
		}
		if ignored := ignoredIn(session, cell); ignored.Failure != nil {
			return ignored
		}
		// A server takes the interrupt for itself and shuts down, so that its cell ends well.
		if end := session.Cells[cell-1].End; wasLast && end != nil && (raised == nil || session.LeftUnhandled(cell)) {
			if logged := loggedBefore(session, cell, end.Ended, nil); logged.Failure != nil {
				return logged
			}
		}
	}
	return journal.Innermost{}
}

// firstIgnored returns the first failure that the cells before one went past.
func firstIgnored(session *journal.Session, before int) journal.Innermost {
	for cell := 1; cell < before; cell++ {
		if ignored := ignoredIn(session, cell); ignored.Failure != nil {
			return ignored
		}
	}
	return journal.Innermost{}
}

// noteIgnored points to an earlier failure that went unnoticed, which may be why a later cell fails.
func noteIgnored(session *journal.Session, failure *schemas.Failure) []schemas.Note {
	earlier := firstIgnored(session, failure.Cell)
	if earlier.Failure == nil {
		return nil
	}
	text := fmt.Sprintf("A process that cell %d started failed with %s, and that cell went on.", earlier.Cell, earlier.Type)
	return []schemas.Note{{Kind: "ignored", Cell: earlier.Cell, Text: text}}
}

// whereItFailed returns the session as the environment of the failure saw it. A shell command has
// no Python of its own, so there the last one that it started stands for it.
func whereItFailed(session *journal.Session, found journal.Innermost) *journal.Session {
	child := found.Child
	if child == nil && len(session.Children) > 0 && isShellCommand(session) {
		child = session.Children[len(session.Children)-1]
	}
	return session.In(child)
}

// isShellCommand reports whether a session is that of a command that is no Python itself.
func isShellCommand(session *journal.Session) bool {
	return session.Source.Kind == schemas.SourceCommand && len(session.Cells) > 0 && invocation.IsShellCell(session.Cells[0].Code)
}

// needsLastError reports whether a failure cannot be told from others without the end of the error output.
func needsLastError(failure *schemas.Failure) bool {
	if failure.Caught || frameworks.ReportsStatus(failure.Type, failure.Message) {
		return true
	}
	// A script that printed more after its Python had failed may have ended for that other reason.
	underScript := failure.Kind == schemas.Exception && failure.Rank == nil && failure.Test == "" && failure.Outermost().Type == "CalledProcessError"
	return underScript && failure.LastError != nil && *failure.LastError != "" && !journal.EndsIn(*failure.LastError, failure.Message)
}
