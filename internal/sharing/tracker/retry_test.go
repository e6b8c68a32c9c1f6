package tracker

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
)

func TestSend(t *testing.T) {
	wasApplied := func() (bool, error) { return true, nil }
	lost := func() (bool, error) { return false, nil }
	unreadable := func() (bool, error) { return false, &statusError{status: http.StatusNotFound} }
	for _, c := range []struct {
		name       string
		statuses   []int // the status for each expected request
		retryAfter string
		wasApplied writeCheck
		want       string
	}{
		{"a short outage", []int{503, 200}, "0", nil, "<nil>"},
		{"a long outage", []int{500, 502, 503, 504, 502}, "0", nil, "tried 5 times: 502 Bad Gateway"},
		{"a refusal", []int{422}, "0", nil, "422 Unprocessable Entity"},
		{"a long rate limit", []int{429}, "3600", nil, "429 Too Many Requests\nhint: try again in 1h0m0s"},
		{"a rate limit needs no check", []int{429, 201}, "0", wasApplied, "<nil>"},
		{"a write that took effect", []int{502}, "0", wasApplied, errAlreadyApplied.Error()},
		{"a write that was lost", []int{502, 201}, "0", lost, "<nil>"},
		{
			"a write that cannot be checked", []int{502}, "0", unreadable,
			"502 Bad Gateway; the request may have arrived anyway, so it was not repeated: 404 Not Found",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Retry-After", c.retryAfter)
				w.WriteHeader(c.statuses[min(int(requests.Add(1)), len(c.statuses))-1])
			}))
			defer server.Close()
			site, _ := url.Parse(server.URL)
			_, err := (&api{site: site}).call(t.Context(), request{method: http.MethodPost, url: server.URL, wasApplied: c.wasApplied}, nil)
			if fmt.Sprint(err) != c.want || int(requests.Load()) != len(c.statuses) {
				t.Errorf("got %q after %d requests, want %q after %d", err, requests.Load(), c.want, len(c.statuses))
			}
			if _, failedCheck := errors.AsType[opaqueError](err); failedCheck && Refused(err) {
				t.Error("the failed check is treated as a refusal of the write")
			}
		})
	}
}
