package lab

import (
	"context"

	"github.com/reprobox/reprobox/schemas"
)

// job is a run or an environment build, which may still be in progress.
type job struct {
	cancel context.CancelFunc
	// done is closed once err and result.Replay are set.
	done   chan struct{}
	result Result
	err    error
	// tentative means that it was started before the point of the failure was known, and may have to be run again.
	tentative bool
}

func (l *Lab) spawn(ctx context.Context, work func(context.Context) (*schemas.Replay, error)) *job {
	ctx, cancel := context.WithCancel(ctx)
	j := &job{cancel: cancel, done: make(chan struct{})}
	l.working.Go(func() {
		j.result.Replay, j.err = work(ctx)
		cancel()
		close(j.done)
		select {
		case l.ended <- struct{}{}:
		default:
		}
	})
	return j
}

func finishedJob(result Result) *job {
	j := &job{cancel: func() {}, done: make(chan struct{}), result: result}
	close(j.done)
	return j
}

func (j *job) finished() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}
