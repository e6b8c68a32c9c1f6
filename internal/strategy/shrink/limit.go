package shrink

import (
	"cmp"
	"context"
	"time"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// timeLimited adds a timeout to runs that have none. The timeout comes from a measured time, so it is not part of the specs, whose keys
// must be the same when a search resumes.
type timeLimited struct {
	trial.Runner
	timeout time.Duration
}

func (r *timeLimited) Run(ctx context.Context, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
	spec.Limits.Timeout = cmp.Or(spec.Limits.Timeout, r.timeout)
	return r.Runner.Run(ctx, spec, progress)
}
