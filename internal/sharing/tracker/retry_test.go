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
	landed := func() (bool, error) { return true, nil }
	lost := func() (bool, error) { return false, nil }
	unreadable := func() (bool, error) { return false, &statusError{status: http.StatusNotFound} }
	for _, c := range []struct {
		name       string
		statuses   []int // those of the requests that are expected
		retryAfter string
		landed     check
		want       string
	}{
		{"an outage passes", []int{503, 200}, "0", nil, "<nil>"},
		{"an outage lasts", []int{500, 502, 503, 504, 502}, "0", nil, "502 Bad Gateway (tried 5 times)"},
		{"a refusal", []int{422}, "0", nil, "422 Unprocessable Entity"},
		{"a long rate limit", []int{429}, "3600", nil, "429 Too Many Requests; try again in 1h0m0s"},
		{"a rate limit needs no check", []int{429, 201}, "0", landed, "<nil>"},
		{"a write that landed", []int{502}, "0", landed, errLanded.Error()},
		{"a write that was lost", []int{502, 201}, "0", lost, "<nil>"},
		{
			"a write that cannot be checked", []int{502}, "0", unreadable,
			"502 Bad Gateway; it may have arrived all the same, so it was not repeated (404 Not Found)",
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
			_, err := (&api{site: site}).call(t.Context(), request{method: http.MethodPost, url: server.URL, landed: c.landed}, nil)
			if fmt.Sprint(err) != c.want || int(requests.Load()) != len(c.statuses) {
				t.Errorf("got %q after %d requests, want %q after %d", err, requests.Load(), c.want, len(c.statuses))
			}
			if _, failedCheck := errors.AsType[unclassified](err); failedCheck && Refused(err) {
				t.Error("the failed check passes for a refusal of the write")
			}
		})
	}
}
