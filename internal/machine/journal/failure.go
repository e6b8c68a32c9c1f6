package journal

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

// Exit is how a process ended, as its parent saw it.
type Exit struct {
	Code   int    `json:"code"`
	Signal string `json:"signal,omitempty"`
}

// LastFailure returns the last exception that can be the bug, or nil.
func (s *Session) LastFailure() *schemas.Failure {
	for _, cell := range slices.Backward(s.Cells) {
		// IPython raises UsageError for a mistyped magic.
		if failure := cell.Failure(); failure != nil && !cell.IsReproboxOnly() && failure.Module+"."+failure.Type != "IPython.core.error.UsageError" {
			return failure
		}
	}
	return nil
}

// Failure returns the exception that ended the cell, or nil.
func (c Cell) Failure() *schemas.Failure {
	if c.End == nil || c.End.Failure == nil {
		return nil
	}
	failure := *c.End.Failure
	failure.Kind, failure.Cell = schemas.Exception, c.Number
	return &failure
}

// Hang returns the hang of a cell that the user interrupted, or nil.
// Its time limit is the time that the user waited, plus enough for the earlier cells to run from a cold start.
func (s *Session) Hang(cell int) *schemas.Failure {
	const startSeconds = 3
	end := s.Cells[cell-1].End
	if end == nil || end.Stopped == nil {
		return nil
	}
	seconds := end.Seconds + startSeconds
	for _, earlier := range s.Cells[:cell-1] {
		if earlier.End != nil && earlier.End.Outcome != schemas.CellInterrupted {
			seconds += 2 * earlier.End.Seconds
		}
	}
	return &schemas.Failure{
		Kind: schemas.Hang, Type: "Timeout", Message: "still running at the time limit", Cell: cell, Frames: end.Stopped.Frames, HangSeconds: math.Ceil(seconds),
	}
}

// MakePathsPortable rewrites a failure's file names so that they mean the same on any machine, and marks the
// frames that are in the user's own files.
func (s *Session) MakePathsPortable(failure *schemas.Failure, isLocal func(file string) bool) {
	for _, frames := range failure.Stacks() {
		for i := range frames {
			s.placeFrame(&frames[i], isLocal)
		}
	}
}

func (s *Session) placeFrame(frame *schemas.Frame, isLocal func(string) bool) {
	if frame.Cell != 0 {
		frame.File = fmt.Sprintf("<cell %d>", frame.Cell)
		return
	}
	file := s.Absolute(frame.File)
	frame.Local = isLocal(file)
	if !frame.Local {
		frame.Statement = 0
	}
	if rel, ok := site.Relative(file); ok {
		frame.File = rel
	} else if rel, ok := dirs.Within(s.Stdlib, file); ok {
		frame.File = rel
	} else if rel, ok := dirs.Within(s.WorkDir, file); ok {
		frame.File = rel
	}
}

// Absolute resolves a path that is relative to the session's working folder.
func (s *Session) Absolute(file string) string {
	if filepath.IsAbs(file) {
		return filepath.Clean(file)
	}
	return filepath.Join(s.WorkDir, file)
}

// Expectation describes the result of evaluating an --expect expression.
func Expectation(expression string, reading *schemas.Reading) schemas.Failure {
	message := expression + " is false"
	if reading.Holds {
		message = expression + " is true"
	}
	if len(reading.Values) > 0 {
		message += ", with " + strings.Join(reading.Values, "; ")
	}
	return schemas.Failure{Kind: schemas.Expectation, Type: "Expectation", Message: message, Frames: []schemas.Frame{}}
}
