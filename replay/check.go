package replay

import (
	"context"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/strategy/slowcells"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

const (
	// maxCheckSeconds is the longest that the cells may have taken for the check to run without --check.
	maxCheckSeconds = 60
	// Skipping cells checks less of the bundle, so it must save at least this much time.
	worthSeconds = 10
)

// Check replays a bundle that is being captured, in the reporter's own environment. With `always` bound, it fits
// capture.Options.Check. Unless always is set, it skips slow cells if the failure occurs without them, and it declines to run cells
// that would be slow or could do harm. It then returns a result with a reason and no verdict.
func Check(ctx context.Context, b *bundle.Bundle, python string, always bool) (*schemas.Replay, error) {
	options := Options{Here: true, Python: python, Trusted: true, checking: true}
	if always && !b.Failure.Logged {
		return Run(ctx, b, options)
	}
	code := trial.CodeOf(&b.Inspection)
	mechanism, err := sandbox.Best()
	switch {
	case err != nil:
		return nil, err
	case always:
	case mechanism.Name == sandbox.None:
		return &schemas.Replay{Reason: "This machine has no sandbox, and running the cells again may have side effects."}, nil
	case code.Diagnosed("out-of-memory"):
		return &schemas.Replay{Reason: "The cells may use all of this machine's memory again."}, nil
	case b.Failure.Type == schemas.Killed:
		return &schemas.Replay{Reason: "It is not known what killed the process, so running the cells again may do harm."}, nil
	}
	session, err := NewSession(b)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	if b.Failure.Logged {
		return checkLogged(ctx, session.runner, options.Spec(), code, always)
	}
	return checkQuickly(ctx, session.runner, options.Spec(), code)
}

func checkQuickly(ctx context.Context, runner trial.Runner, spec trial.Spec, code *trial.Code) (*schemas.Replay, error) {
	for _, cut := range slowcells.Cuts(ctx, code) {
		if cut.Seconds < worthSeconds || secondsOf(cut.Code) >= maxCheckSeconds {
			continue
		}
		shorter := limited(spec, cut.Code)
		shorter.Code = cut.Code
		run, err := runner.Run(ctx, shorter, trial.Progress{})
		if err != nil {
			return nil, err
		}
		if run.Verdict == schemas.Reproduced && run.Match == schemas.Exact {
			run.CellsLeftOut = cut.Cells
			return run, nil
		}
	}
	if secondsOf(code) >= maxCheckSeconds {
		return &schemas.Replay{Reason: "The cells took over a minute."}, nil
	}
	return runner.Run(ctx, limited(spec, code), trial.Progress{})
}

func secondsOf(code *trial.Code) float64 { return code.Failure.HangSeconds + code.Seconds() }

// limited sets a check's time limit. It leaves some slack, because a cell that crashed or ran before the journal has no recorded time.
func limited(spec trial.Spec, code *trial.Code) trial.Spec {
	if code.Failure.Kind != schemas.Hang {
		spec.Limits.Timeout = time.Duration(maxCheckSeconds+2*secondsOf(code)) * time.Second
	}
	return spec
}
