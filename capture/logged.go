package capture

import (
	"cmp"
	"fmt"
	"time"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

// This file decides which failure to bundle for a program that had to be stopped: an exception that it logged, or a hang.

// loggedBefore wraps Session.LoggedBefore. It also cuts the cell's recorded time short at the exception, where a replay will stop.
func loggedBefore(session *journal.Session, cell int, stopped float64, stack []schemas.Frame) journal.Innermost {
	found, logged := session.LoggedBefore(cell, stopped, stack)
	if found.Failure != nil {
		own := &session.Cells[cell-1]
		own.End = cmp.Or(own.End, &schemas.JournalEnd{Number: cell, Outcome: schemas.CellInterrupted})
		own.End.Seconds = logged - own.Time
	}
	return found
}

// loggedBeforeInterrupt handles a run that reprobox interrupted. Anything that the program raised after the interrupt is not the bug.
func loggedBeforeInterrupt(session *journal.Session, interrupted time.Time) journal.Innermost {
	cell := len(session.Cells)
	var stack []schemas.Frame
	if hang := session.Hang(cell); hang != nil {
		stack = hang.Frames
	}
	return loggedBefore(session, cell, journal.Timestamp(interrupted), stack)
}

// loggedBeforeEnd handles a run that was stopped by its time limit, SIGTERM or SIGINT. ending may be nil.
func loggedBeforeEnd(session *journal.Session, ending *schemas.Failure) journal.Innermost {
	cell, now := len(session.Cells), time.Now()
	stopped, stack := session.ChildAtTimeLimit()
	switch {
	case ending != nil && ending.Kind == schemas.Hang:
		return loggedBefore(session, cell, cmp.Or(stopped, journal.Timestamp(now)), session.Innermost(ending, nil).Frames)
	case stopped != 0:
		return loggedBefore(session, cell, stopped, stack)
	case session.Hang(cell) != nil || ending != nil && (ending.Type == "SIGTERM" || ending.Type == "SIGINT"):
		return loggedBeforeInterrupt(session, now)
	}
	return journal.Innermost{}
}

// noteStop returns the notes that explain whether a stopped program's failure is an exception or a hang.
func noteStop(session *journal.Session, failure *schemas.Failure) (notes []schemas.Note) {
	add := func(kind, format string, args ...any) {
		notes = append(notes, schemas.Note{Kind: kind, Cell: failure.Cell, Text: fmt.Sprintf(format, args...)})
	}
	end := session.Cells[failure.Cell-1].End
	if failure.Logged {
		add("logged", "The captured failure is the %s that was logged after %.0f s, not a hang. A replay ends when that exception is logged again.",
			failure.Outermost().Type, end.Seconds)
		return notes
	}
	if end != nil && end.Stopped != nil {
		add("stopped", "The cell was stopped after %.0f s. A replay counts as a hang if it is still running at the same place at the time limit.", end.Seconds)
	}
	if logged := session.LastLogged(failure.Cell); logged != nil && failure.Kind == schemas.Hang {
		add("logged", "The captured failure is a hang. The code logged %s earlier, but seems to have recovered. "+
			"If that exception is the bug, re-raise it in its `except` block, and capture again.", logged.Type)
	}
	return notes
}

// errRecovered explains why an interrupted program has no bundle, though it had logged an exception.
func errRecovered(session *journal.Session) error {
	err := fmt.Errorf("%w before the interrupt, so there is no bundle", ErrNoFailure)
	if logged := session.LastLogged(len(session.Cells)); logged != nil {
		err = fmt.Errorf("%w: the code logged %s, but seems to have recovered", err, logged.Type)
		err = hint.Add(err, "if that exception is the bug, re-raise it in its `except` block, and capture again")
	}
	return hint.Add(err, "to capture a hang, pass --timeout")
}
