// Package retry repeats an operation that can fail temporarily. The caller decides which failures are temporary and how long to wait.
// A cancellation ends the wait at once.
package retry

import (
	"context"
	"errors"
	"time"
)

// Limits bound one call of Do.
type Limits struct {
	// Attempts counts the first one too.
	Attempts int
	// TotalWait bounds the sum of the waits. Zero is no bound.
	TotalWait time.Duration
}

// Temporary is the error of an attempt that is worth repeating.
type Temporary struct {
	Err error
	// Wait is the time to leave before the next attempt.
	Wait time.Duration
	// Check, if set, runs after the wait, and also when no attempt is left. An error from it ends Do.
	// Use it to find out whether a failed write took effect anyway.
	Check func() error
}

func (t *Temporary) Error() string { return t.Err.Error() }
func (t *Temporary) Unwrap() error { return t.Err }

// Exhausted wraps the last temporary failure when the limits allow no further attempt. It has that failure's message.
type Exhausted struct {
	Err error
	// Attempts is how many were made. They are fewer than the limit if Wait would have been too long.
	Attempts int
	Wait     time.Duration
}

func (e *Exhausted) Error() string { return e.Err.Error() }
func (e *Exhausted) Unwrap() error { return e.Err }

// Do calls try, with the number of the attempt from 1, until it returns anything but a *Temporary.
// At a limit Do returns an *Exhausted, and after a cancellation the context's cause.
func Do(ctx context.Context, limits Limits, try func(attempt int) error) error {
	var waited time.Duration
	for attempt := 1; ; attempt++ {
		err := try(attempt)
		failure, temporary := errors.AsType[*Temporary](err)
		if !temporary {
			return err
		}
		tooLong := limits.TotalWait > 0 && failure.Wait > limits.TotalWait-waited
		last := attempt >= limits.Attempts || tooLong
		if !last {
			if err := sleep(ctx, failure.Wait); err != nil {
				return err
			}
			waited += failure.Wait
		}
		if failure.Check != nil {
			if err := failure.Check(); err != nil {
				return err
			}
		}
		if last {
			return &Exhausted{Err: failure.Err, Attempts: attempt, Wait: failure.Wait}
		}
	}
}

func sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
	return context.Cause(ctx)
}
