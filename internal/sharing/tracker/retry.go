package tracker

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const (
	maxAttempts = 5
	// maxWait bounds all the waiting for one request.
	maxWait = 3 * time.Minute
)

// errLanded ends a write whose answer was lost, and which reading has found.
var errLanded = errors.New("the write has landed")

// sleep is a variable so that tests see the waits and do not sit through them.
var sleep = func(ctx context.Context, wait time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(wait):
		return nil
	}
}

// statusError is an answer that is not a success.
type statusError struct {
	status       int
	text, advice string
	limited      bool
}

func (e *statusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("%d %s", e.status, http.StatusText(e.status)))
	if e.text != "" {
		text += ": " + e.text
	}
	if e.advice != "" {
		text += "; " + e.advice
	}
	return text
}

// Refused reports whether the tracker turned a request down for good: it is not allowed, too
// large or of the wrong kind. A bad token, a rate limit and an outage are not refusals.
func Refused(err error) bool { return hasStatus(err, 400, 403, 404, 405, 413, 415, 422) }

func hasStatus(err error, statuses ...int) bool {
	answer, ok := errors.AsType[*statusError](err)
	return ok && !answer.limited && slices.Contains(statuses, answer.status)
}

// send makes a request until it succeeds, fails for good or has used up its attempts.
func (a *api) send(ctx context.Context, r request) (*http.Response, error) {
	var waited time.Duration
	for attempt := 1; ; attempt++ {
		wait, unsure := time.Second<<(attempt-1), true
		response, err := a.attempt(ctx, r)
		if err != nil {
			// The address of a download may hold a signature.
			if wrapper, ok := errors.AsType[*url.Error](err); ok {
				err = wrapper.Err
			}
			if ctx.Err() != nil || !mayPass(err) {
				return nil, err
			}
		} else {
			passing := slices.Contains([]int{408, 500, 502, 503, 504}, response.StatusCode)
			if response.StatusCode < 300 || r.probe && !passing && response.StatusCode != http.StatusTooManyRequests {
				return response, nil
			}
			answer := a.explain(r, response)
			if !answer.limited && !passing {
				return nil, answer
			}
			err, unsure, wait = answer, passing, retryAfter(response.Header, answer, wait)
		}
		last := attempt == maxAttempts || wait > maxWait-waited
		if !last {
			if err := sleep(ctx, wait); err != nil {
				return nil, err
			}
			waited += wait
		}
		if unsure && r.landed != nil {
			if landed, checkErr := r.landed(); checkErr != nil {
				return nil, fmt.Errorf("%s; it may have arrived all the same, so it was not repeated (%w)", err.Error(), unclassified{checkErr})
			} else if landed {
				return nil, errLanded
			}
		}
		if last && attempt < maxAttempts {
			return nil, fmt.Errorf("%w; try again in %s", err, wait.Round(time.Second))
		} else if last {
			return nil, fmt.Errorf("%w (tried %d times)", err, attempt)
		}
	}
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

func (a *api) explain(r request, response *http.Response) *statusError {
	defer response.Body.Close()
	answer := &statusError{status: response.StatusCode, text: messageOf(response.Body)}
	answer.limited = answer.status == http.StatusTooManyRequests || answer.status == http.StatusForbidden &&
		(response.Header.Get("Retry-After") != "" || response.Header.Get("X-RateLimit-Remaining") == "0" || strings.Contains(answer.text, "rate limit"))
	denied := slices.Contains([]int{401, 403, 404}, answer.status)
	switch {
	case r.anonymous || a.token.advice == "":
	case a.token.header == "" && answer.limited:
		answer.advice = "a token raises the limit: " + a.token.advice
	case a.token.header == "" && denied:
		answer.advice = "if it is private, " + a.token.advice
	case answer.status == http.StatusUnauthorized:
		answer.advice = "the token from " + a.token.from + " was not accepted: " + a.token.advice
	case denied && !answer.limited:
		answer.advice = "check that the token from " + a.token.from + " has access"
	}
	return answer
}

// messageOf returns what a tracker's error says, as one short and printable line.
func messageOf(body io.Reader) string {
	var document map[string]any
	_ = json.NewDecoder(body).Decode(&document)
	var words []string
	var collect func(key string, value any)
	collect = func(key string, value any) {
		switch value := value.(type) {
		case string:
			words = append(words, strings.TrimPrefix(key+": "+value, ": "))
		case []any:
			for _, item := range value {
				collect(key, item)
			}
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				collect(key, value[key])
			}
		}
	}
	for _, key := range []string{"message", "error", "error_description", "errorMessages", "errors"} {
		collect("", document[key])
	}
	text := []rune(strings.Join(strings.FieldsFunc(strings.Join(words, ", "), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " "))
	return string(text[:min(len(text), 400)])
}
