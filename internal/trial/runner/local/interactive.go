package local

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// makeInteractive sets a run up for a debugger or a shell, with no time limit.
func makeInteractive(request *launch.Request, space *workspace, session *trial.InteractiveSession) {
	request.Timeout, request.Program.HangSeconds, request.Program.Symptom = 0, 0, nil
	request.Env = append(request.Env, "TERM="+cmp.Or(os.Getenv("TERM"), "dumb"))
	failure, debug := space.code.Failure, &schemas.Debug{Shell: session.Shell}
	request.Program.Debug = debug
	switch watched := slices.DeleteFunc(request.Program.Watched, func(frame schemas.Frame) bool { return !trial.IsUsers(frame) }); {
	case failure.Kind == schemas.Exception:
		debug.Type, debug.Message = failure.Type, space.relocate(failure.Message)
		if len(failure.Frames) > 0 {
			debug.Function = failure.Frames[len(failure.Frames)-1].Function
		}
	case failure.Kind == schemas.Hang: // Ctrl-C stops it where it hangs
	case len(watched) > 0:
		frame := watched[len(watched)-1]
		debug.Before, debug.File, debug.Line = true, frame.File, cmp.Or(frame.Statement, frame.Line)
		if frame.Cell > 0 {
			debug.File = cellFile(frame.Cell)
		}
	case space.code.Source.Kind == schemas.SourceCommand:
		debug.Before = true
	default:
		debug.Before, debug.File = true, cellFile(len(space.code.Cells))
	}
	request.Program.Watched, request.Program.Counting = nil, nil // Python allows only one tracer
}

// cellFile is the name under which the runner compiles a cell.
func cellFile(number int) string { return fmt.Sprintf("<cell %d>", number) }
