package replay

import (
	"context"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// Check replays a bundle that is being captured, in the environment of its own Python. It suits
// capture.Options.Check once `always` is fixed. Unless always, it declines, with a result that has a
// reason and no verdict, where running the cells again would be slow or could do harm.
func Check(ctx context.Context, b *bundle.Bundle, python string, always bool) (*schemas.Replay, error) {
	options := Options{Here: true, Python: python, Trusted: true, checking: true}
	if always {
		return Run(ctx, b, options)
	}
	code := trial.CodeOf(&b.Inspection)
	seconds := b.Failure.HangSeconds + code.Seconds()
	mechanism, err := sandbox.Best()
	switch {
	case err != nil:
		return nil, err
	case mechanism.Name == sandbox.None:
		return &schemas.Replay{Reason: "The cells cannot be isolated here, and running them again may have side effects."}, nil
	case seconds >= 60:
		return &schemas.Replay{Reason: "The cells took over a minute."}, nil
	case code.Diagnosed("out-of-memory"):
		return &schemas.Replay{Reason: "The cells may take all of this machine's memory again."}, nil
	case b.Failure.Type == schemas.Killed:
		return &schemas.Replay{Reason: "Nothing shows what ended the process, so running the cells again may do harm."}, nil
	}
	// A cell that died, or that ran before the journal, has no time on record.
	if b.Failure.Kind != schemas.Hang {
		options.Timeout = time.Duration(60+2*seconds) * time.Second
	}
	return Run(ctx, b, options)
}
