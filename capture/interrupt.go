package capture

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/machine/launch"
)

// shutdownTime is how long an interrupted program has to shut down, before it is killed.
const shutdownTime = 5 * time.Second

// runUntilInterrupted is like launch.Run. But if mayResume is set and the context is cancelled after the program has logged an
// exception, it asks the program to stop, and returns the result with the time of the interrupt.
func runUntilInterrupted(ctx context.Context, request launch.Request, terminal launch.Terminal, mayResume bool) (*launch.Result, time.Time, error) {
	var pid atomic.Int64
	follow := terminal.Follow
	terminal.Follow = func(started int) {
		pid.Store(int64(started))
		follow(started)
	}
	running, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer kill()
	interrupted := make(chan time.Time, 1)
	forget := context.AfterFunc(ctx, func() {
		defer kill()
		at := time.Now()
		if !mayResume || !hasLogged(request.Journal) {
			close(interrupted)
			return
		}
		interrupted <- at
		askToStop(running, int(pid.Load()))
		wait(running, shutdownTime)
	})
	result, err := launch.Run(running, request, terminal)
	if forget() {
		return result, time.Time{}, err
	}
	at, resumes := <-interrupted
	if !resumes {
		return nil, at, ctx.Err()
	}
	if err != nil { // it had to be killed
		result = &launch.Result{}
		result.Session, err = journal.Read(request.Journal)
	}
	return result, at, err
}

func hasLogged(folder string) bool {
	session, err := journal.Read(folder)
	return err == nil && len(session.Cells) > 0 && session.LastLogged(len(session.Cells)) != nil
}

func wait(ctx context.Context, limit time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(limit):
	}
}
