package local

import (
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// awaited returns the exception that ends a run as soon as it is logged, or nil.
func awaited(code *trial.Code) *schemas.Awaited {
	if !code.Failure.Logged || len(code.Cells) == 0 {
		return nil
	}
	logged := code.Failure.Outermost()
	return &schemas.Awaited{Type: logged.Type, Frames: append([]schemas.Frame{}, logged.Frames...), Seconds: code.Cells[len(code.Cells)-1].Seconds}
}
