package retry

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var errBusy, errRefused, errLanded = errors.New("busy"), errors.New("refused"), errors.New("landed")

func TestDo(t *testing.T) {
	for _, c := range []struct {
		name    string
		limits  Limits
		answers []error // each attempt's error; errBusy is temporary
		check   error
		want    string // what happened, by the test's own clock
	}{
		{"success", Limits{Attempts: 3}, []error{nil}, nil, "try at 0s, <nil>"},
		{"a permanent failure", Limits{Attempts: 3}, []error{errRefused}, nil, "try at 0s, refused"},
		{"a temporary failure", Limits{Attempts: 3}, []error{errBusy, nil}, nil, "try at 0s, check at 1s, try at 1s, <nil>"},
		{
			"no attempt left", Limits{Attempts: 2}, []error{errBusy, errBusy}, nil,
			"try at 0s, check at 1s, try at 1s, check at 1s, busy after 2 attempts, before a wait of 2s",
		},
		{
			"the waits add up", Limits{Attempts: 9, TotalWait: 2 * time.Second}, []error{errBusy, errBusy}, nil,
			"try at 0s, check at 1s, try at 1s, check at 1s, busy after 2 attempts, before a wait of 2s",
		},
		{"the check ends it", Limits{Attempts: 3}, []error{errBusy}, errLanded, "try at 0s, check at 1s, landed"},
		{"the check outranks the limit", Limits{Attempts: 1}, []error{errBusy}, errLanded, "try at 0s, check at 0s, landed"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var events []string
			start := time.Now()
			check := func() error {
				events = append(events, fmt.Sprint("check at ", time.Since(start)))
				return c.check
			}
			err := Do(t.Context(), c.limits, func(attempt int) error {
				events = append(events, fmt.Sprint("try at ", time.Since(start)))
				answer := c.answers[attempt-1]
				if errors.Is(answer, errBusy) {
					return &Temporary{Err: answer, Wait: time.Duration(attempt) * time.Second, Check: check}
				}
				return answer
			})
			end := fmt.Sprint(err)
			if spent, ok := errors.AsType[*Exhausted](err); ok && errors.Is(err, errBusy) {
				end += fmt.Sprintf(" after %d attempts, before a wait of %s", spent.Attempts, spent.Wait)
			}
			if got := strings.Join(append(events, end), ", "); got != c.want {
				t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
			}
		})
	}
}

func TestCancellationEndsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		attempts, done := 0, make(chan error, 1)
		go func() {
			done <- Do(ctx, Limits{Attempts: 3}, func(int) error {
				attempts++
				return &Temporary{Err: errBusy, Wait: time.Hour}
			})
		}()
		synctest.Wait()
		interrupted := errors.New("interrupted")
		cancel(interrupted)
		synctest.Wait()
		if len(done) == 0 {
			t.Fatal("Do is still waiting")
		}
		if err := <-done; !errors.Is(err, interrupted) || attempts != 1 {
			t.Errorf("Do returned %v after %d attempts", err, attempts)
		}
	})
}
