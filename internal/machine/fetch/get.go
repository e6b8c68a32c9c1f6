package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/reprobox/reprobox/internal/base/retry"
	"github.com/reprobox/reprobox/python"
)

// maxWait is long enough for the Hugging Face Hub, whose rate limits use five-minute windows.
const maxWait = 6 * time.Minute

type progressKey struct{}

// WithProgress returns a context that makes Get report long waits to progress.
func WithProgress(ctx context.Context, progress func(string)) context.Context {
	return context.WithValue(ctx, progressKey{}, progress)
}

// Get passes a 200 response to read. It retries after network errors, server errors and rate limits.
func Get(ctx context.Context, client *http.Client, address string, read func(*http.Response) error) error {
	limits := retry.Limits{Attempts: 3, TotalWait: maxWait}
	if deadline, isSet := ctx.Deadline(); isSet {
		limits.TotalWait = max(1, min(maxWait, time.Until(deadline)))
	}
	return retry.Do(ctx, limits, func(attempt int) error {
		wait, err := get(ctx, client, address, read)
		status, answered := errors.AsType[Status](err)
		if err == nil || IsRefusal(err) || errors.Is(err, ErrChanged) || answered && status < 500 && status != http.StatusTooManyRequests {
			return err
		}
		if progress, _ := ctx.Value(progressKey{}).(func(string)); progress != nil && wait > 0 && wait <= limits.TotalWait {
			progress(fmt.Sprintf("waiting %s for the server's rate limit", wait))
		}
		return &retry.Temporary{Err: err, Wait: max(wait, time.Duration(attempt)*300*time.Millisecond)}
	})
}

// get also returns how long the server has asked to wait.
func get(ctx context.Context, client *http.Client, address string, read func(*http.Response) error) (time.Duration, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, Refusef("%q is not a valid URL.", address)
	}
	request.Header.Set("User-Agent", python.UserAgent())
	response, err := client.Do(request)
	if err != nil {
		return 0, errors.Unwrap(err) // drop the URL, which may contain a token after a redirect
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return requestedWait(response), Status(response.StatusCode)
	}
	return 0, read(response)
}

// untilReset finds the seconds in a header such as `RateLimit: "api";r=0;t=55`.
var untilReset = regexp.MustCompile(`;\s*t=(\d+)`)

func requestedWait(response *http.Response) time.Duration {
	if response.StatusCode != http.StatusTooManyRequests {
		return 0
	}
	text := response.Header.Get("Retry-After")
	if parts := untilReset.FindStringSubmatch(response.Header.Get("RateLimit")); parts != nil {
		text = parts[1]
	}
	seconds, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0
	}
	return time.Duration(seconds+1) * time.Second
}
