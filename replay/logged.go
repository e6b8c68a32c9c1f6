package replay

import (
	"context"
	"time"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

const (
	// A check waits for a logged exception twice as long as the reporter did, and spareSeconds more.
	spareSeconds = 4
	// maxWaitSeconds limits the wait without --check. A server may be waiting for a request that never comes.
	maxWaitSeconds = 15
)

// checkLogged checks the bundle of an exception that a program logged before it carried on. Such a program may never end.
func checkLogged(ctx context.Context, runner trial.Runner, spec trial.Spec, code *trial.Code, always bool) (*schemas.Replay, error) {
	last := code.Cells[len(code.Cells)-1].Seconds
	earlier, wait := code.Seconds()-last, 2*last+spareSeconds
	if !always {
		if earlier >= maxCheckSeconds {
			return &schemas.Replay{Reason: "The cells took over a minute."}, nil
		}
		wait = min(wait, maxWaitSeconds)
	}
	spec.Limits.Timeout = time.Duration(2*earlier+wait) * time.Second
	run, err := runner.Run(ctx, spec, trial.Progress{})
	if err != nil || run.Failure != nil {
		return run, err
	}
	// The advice is part of the reason, because a bundle's check has no field for hints.
	run.Verdict, run.Hints = schemas.Inconclusive, nil
	run.Reason = "The exception was not logged again within " + spec.Limits.Timeout.String() +
		". A replay gets no requests or other outside input. If the failure needs any, make the code send it, and capture again."
	if !always && wait < 2*last+spareSeconds {
		run.Reason += " If it only needs more time, pass --check."
	}
	return run, nil
}
