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

	"github.com/reprobox/reprobox/internal/base/retry"
)

// limits hold for each request.
var limits = retry.Limits{Attempts: 5, TotalWait: 3 * time.Minute}

// errLanded ends a write whose answer was lost, and which reading has found.
var errLanded = errors.New("the write has landed")

// send makes a request until it succeeds, fails for good or has used up its attempts.
func (a *api) send(ctx context.Context, r request) (*http.Response, error) {
	var response *http.Response
	err := retry.Do(ctx, limits, func(attempt int) (err error) {
		backoff := time.Second << (attempt - 1)
		response, err = a.attempt(ctx, r) //nolint:bodyclose // judge closes a failure's body, and the caller a success's
		if err != nil {
			return r.unanswered(ctx, err, backoff)
		}
		return a.judge(r, response, backoff)
	})
	if spent, ok := errors.AsType[*retry.Exhausted](err); ok {
		if spent.Attempts < limits.Attempts {
			return nil, fmt.Errorf("%w; try again in %s", spent.Err, spent.Wait.Round(time.Second))
		}
		return nil, fmt.Errorf("%w (tried %d times)", spent.Err, spent.Attempts)
	}
	if err != nil {
		return nil, err
	}
	return response, nil
}

// unanswered returns the error of an attempt that got no answer.
func (r request) unanswered(ctx context.Context, err error, backoff time.Duration) error {
	// The address of a download may hold a signature.
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if ctx.Err() != nil || !mayPass(err) {
		return err
	}
	return r.mayHaveLanded(err, backoff)
}

// judge returns the error of an attempt that got an answer, or nil if the caller is to have that answer.
func (a *api) judge(r request, response *http.Response, backoff time.Duration) error {
	outage := slices.Contains([]int{408, 500, 502, 503, 504}, response.StatusCode)
	if response.StatusCode < 300 || r.probe && !outage && response.StatusCode != http.StatusTooManyRequests {
		return nil
	}
	answer := a.explain(r, response)
	wait := retryAfter(response.Header, answer, backoff)
	switch {
	case outage:
		return r.mayHaveLanded(answer, wait)
	case answer.limited:
		return &retry.Temporary{Err: answer, Wait: wait}
	}
	return answer
}

// mayHaveLanded marks a failure as temporary, and has a write repeated only once reading shows that it took no effect.
func (r request) mayHaveLanded(failure error, wait time.Duration) error {
	temporary := &retry.Temporary{Err: failure, Wait: wait}
	if r.landed == nil {
		return temporary
	}
	temporary.Check = func() error {
		landed, err := r.landed()
		switch {
		case err != nil:
			return fmt.Errorf("%s; it may have arrived all the same, so it was not repeated (%w)", failure.Error(), unclassified{err})
		case landed:
			return errLanded
		}
		return nil
	}
	return temporary
}

// unclassified keeps a failed check from passing for the tracker's refusal of the write.
type unclassified struct{ error }

// mayPass tells a broken connection from a host that is not there or not to be trusted.
func mayPass(err error) bool {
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
	// The server's own clock says how far off its times are.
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
