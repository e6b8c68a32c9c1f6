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

// processWords suggest that code starts processes. They include IPython's translations of `!` and `%%bash`.
var processWords = []string{"system", "getoutput", "run_cell_magic", "subprocess", "popen"}

// ignoredIn returns the failure of a process or test that a cell started itself, where the cell carried on afterwards.
// A library's worker processes may fail and be replaced, which is not worth reporting.
func ignoredIn(session *journal.Session, cell int) journal.Innermost {
	words := pysource.Words(session.Cells[cell-1].Code)
	starts := slices.ContainsFunc(processWords, func(word string) bool { return slices.Contains(words, word) })
	runsTests := session.Source.Kind != schemas.SourceCommand && slices.Contains(words, "pytest")
	// unittest.main(exit=False) and a TextTestRunner return normally even if their tests fail.
	if !starts && !runsTests && !session.RanUnittest(cell) {
		return journal.Innermost{}
	}
	return session.Ignored(cell, nil)
}

// lastFailure returns a kernel's newest failure, even if no cell raised it. Users interrupt cells for many reasons, so an interrupted
// cell counts as a hang only if it is the last cell that ran or if nothing else has failed.
func lastFailure(session *journal.Session) journal.Innermost {
	raised, isLast := session.LastFailure(), true
	for cell := len(session.Cells); cell > 0; cell-- {
		if session.Cells[cell-1].IsReproboxOnly() {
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
		// A server handles the interrupt itself and shuts down, so its cell finishes successfully.
		if end := session.Cells[cell-1].End; wasLast && end != nil && (raised == nil || session.LeftUnhandled(cell)) {
			if logged := loggedBefore(session, cell, end.Ended, nil); logged.Failure != nil {
				return logged
			}
		}
	}
	return journal.Innermost{}
}

// firstIgnored returns the first failure of a process or test that was ignored by a cell before the given cell.
func firstIgnored(session *journal.Session, before int) journal.Innermost {
	for cell := 1; cell < before; cell++ {
		if ignored := ignoredIn(session, cell); ignored.Failure != nil {
			return ignored
		}
	}
	return journal.Innermost{}
}

// noteIgnored returns a note about an earlier failure that went unnoticed, which may be the reason that a later cell fails.
func noteIgnored(session *journal.Session, failure *schemas.Failure) []schemas.Note {
	earlier := firstIgnored(session, failure.Cell)
	if earlier.Failure == nil {
		return nil
	}
	text := fmt.Sprintf("Cell %d started a process that failed with %s, but the cell kept running.", earlier.Cell, earlier.Type)
	return []schemas.Note{{Kind: "ignored", Cell: earlier.Cell, Text: text}}
}

// whereItFailed returns the session with the Python environment in which the failure happened.
// A shell command has no Python of its own, so the last Python process that it started is used instead.
func whereItFailed(session *journal.Session, found journal.Innermost) *journal.Session {
	child := found.Child
	if child == nil && len(session.Children) > 0 && isShellCommand(session) {
		child = session.Children[len(session.Children)-1]
	}
	return session.InEnvironmentOf(child)
}

// isShellCommand reports whether a session ran a command other than Python.
func isShellCommand(session *journal.Session) bool {
	return session.Source.Kind == schemas.SourceCommand && len(session.Cells) > 0 && invocation.IsShellCell(session.Cells[0].Code)
}

// needsLastError reports whether the end of stderr is needed to distinguish a failure from other failures.
func needsLastError(failure *schemas.Failure) bool {
	if failure.Caught || frameworks.ReportsStatus(failure.Type, failure.Message) {
		return true
	}
	// If a shell script printed more after its Python process failed, the script may have ended for a different reason.
	underScript := failure.Kind == schemas.Exception && failure.Rank == nil && failure.Test == "" && failure.Outermost().Type == "CalledProcessError"
	return underScript && failure.LastError != nil && *failure.LastError != "" && !journal.EndsIn(*failure.LastError, failure.Message)
}
