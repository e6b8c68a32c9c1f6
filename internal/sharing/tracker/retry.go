package tracker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/base/retry"
)

// limits apply to each request.
var limits = retry.Limits{Attempts: 5, TotalWait: 3 * time.Minute}

// errAlreadyApplied stops the retries of a write whose response was lost, but which has taken effect.
var errAlreadyApplied = errors.New("the write has already taken effect")

// send makes a request until it succeeds, fails for good or has used up its attempts.
func (a *api) send(ctx context.Context, r request) (*http.Response, error) {
	var response *http.Response
	err := retry.Do(ctx, limits, func(attempt int) (err error) {
		backoff := time.Second << (attempt - 1)
		response, err = a.attempt(ctx, r) //nolint:bodyclose // classify closes a failure's body, and the caller a success's
		if err != nil {
			return r.transportError(ctx, err, backoff)
		}
		return a.classify(r, response, backoff)
	})
	if spent, ok := errors.AsType[*retry.Exhausted](err); ok {
		if spent.Attempts < limits.Attempts {
			return nil, hint.Add(spent.Err, "try again in %s", spent.Wait.Round(time.Second))
		}
		return nil, fmt.Errorf("tried %d times: %w", spent.Attempts, spent.Err)
	}
	if err != nil {
		return nil, err
	}
	return response, nil
}

// transportError returns the error for an attempt that got no response.
func (r request) transportError(ctx context.Context, err error, backoff time.Duration) error {
	// Drop the URL from the error, because a download's URL may contain a signature.
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if ctx.Err() != nil || !isTransient(err) {
		return err
	}
	return r.retryUnlessApplied(err, backoff)
}

// classify returns the error for a response, or nil if the response should be returned to the caller.
func (a *api) classify(r request, response *http.Response, backoff time.Duration) error {
	outage := slices.Contains([]int{408, 500, 502, 503, 504}, response.StatusCode)
	if response.StatusCode < 300 || r.probe && !outage && response.StatusCode != http.StatusTooManyRequests {
		return nil
	}
	answer := a.explain(r, response)
	wait := retryAfter(response.Header, answer, backoff)
	switch {
	case outage:
		return r.retryUnlessApplied(answer, wait)
	case answer.limited:
		return &retry.Temporary{Err: answer, Wait: wait}
	}
	return answer
}

// retryUnlessApplied marks a failure as temporary. A write is repeated only after a check shows that it did not take effect.
func (r request) retryUnlessApplied(failure error, wait time.Duration) error {
	temporary := &retry.Temporary{Err: failure, Wait: wait}
	if r.wasApplied == nil {
		return temporary
	}
	temporary.Check = func() error {
		wasApplied, err := r.wasApplied()
		switch {
		case err != nil:
			return fmt.Errorf("%s; the request may have arrived anyway, so it was not repeated: %w", failure.Error(), opaqueError{err})
		case wasApplied:
			return errAlreadyApplied
		}
		return nil
	}
	return temporary
}

// opaqueError hides a failed check's status, so that it is not mistaken for the tracker's refusal of the write.
type opaqueError struct{ error }

// isTransient distinguishes a broken connection from a host that is unreachable or fails the TLS checks.
func isTransient(err error) bool {
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		return false
	}
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, noTLS := errors.AsType[tls.RecordHeaderError](err)
	return !certificate && !noTLS && !errors.Is(err, http.ErrSchemeMismatch) && !errors.Is(err, errForbidden)
}

func retryAfter(header http.Header, answer *statusError, otherwise time.Duration) time.Duration {
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	// Measure the server's timestamps against its own clock, which may differ from this machine's.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(at.Sub(now), 0)
	}
	if reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64); err == nil && header.Get("X-RateLimit-Remaining") == "0" {
		return max(time.Unix(reset, 0).Sub(now), 0) + time.Second
	}
	if answer.limited && strings.Contains(answer.text, "secondary rate limit") {
		// GitHub asks for a minute at least.
		return time.Minute * (otherwise / time.Second)
	}
	return otherwise
}
