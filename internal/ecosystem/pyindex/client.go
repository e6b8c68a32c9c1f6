package pyindex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jdx/go-netrc"

	"github.com/reprobox/reprobox/internal/base/retry"
	"github.com/reprobox/reprobox/python"
)

const attempts = 3

// client makes the requests for one index: for its pages, and for the files that they link to.
type client struct {
	transport http.RoundTripper
	index     *url.URL
	login     *url.Userinfo
}

func (s Sources) clientFor(ctx context.Context, index *url.URL) (client, error) {
	transport, err := transports.get(ctx, s.key(), s.newTransport)
	login := index.User
	if login == nil {
		login = netrcLogin(index.Hostname())
	}
	return client{transport: transport, index: index, login: login}, err
}

// HasLogin reports whether an index is asked with a login.
func (s Sources) HasLogin(index string) bool {
	address, err := url.Parse(index)
	return s.Logins[index] != nil || err == nil && (address.User != nil || netrcLogin(address.Hostname()) != nil)
}

// WithLogin returns an index's address with the login that it is asked with.
func (s Sources) WithLogin(index string) string {
	address, err := s.locate(index)
	if err != nil {
		return index
	}
	address.User = cmp.Or(address.User, netrcLogin(address.Hostname()))
	return address.String()
}

func netrcLogin(host string) *url.Userinfo {
	home, _ := os.UserHomeDir()
	logins, err := netrc.Parse(cmp.Or(os.Getenv("NETRC"), filepath.Join(home, ".netrc")))
	if err != nil {
		return nil
	}
	login := logins.Machine(host)
	if login == nil {
		return nil
	}
	return url.UserPassword(login.Get("login"), login.Get("password"))
}

// RoundTrip decides on the login at each step of a redirect, which net/http would pass on to other
// ports and to subdomains.
func (c client) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Del("Referer") // its query may hold a token
	request.Header.Set("User-Agent", python.UserAgent())
	if c.login != nil && request.URL.User == nil && sameServer(c.index, request.URL) {
		password, _ := c.login.Password()
		request.SetBasicAuth(c.login.Username(), password)
	}
	return c.transport.RoundTrip(request)
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// sameServer allows for an index that sends its visitors from http to https, and not for the reverse.
func sameServer(index, other *url.URL) bool {
	service := func(address *url.URL) string {
		return address.Scheme + ":" + cmp.Or(address.Port(), defaultPorts[address.Scheme])
	}
	upgraded := service(index) == "http:80" && service(other) == "https:443"
	return strings.EqualFold(index.Hostname(), other.Hostname()) && (service(index) == service(other) || upgraded)
}

func (c client) get(ctx context.Context, address *url.URL, header http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, errors.New("its address is not a valid URL")
	}
	request.Header = header
	response, err := (&http.Client{Transport: c, Timeout: time.Minute}).Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // without the address, which may hold a token
	}
	return response, nil
}

// persist repeats a request through an outage or a rate limit.
func persist[T any](ctx context.Context, request func() (T, error)) (answer T, err error) {
	err = retry.Do(ctx, retry.Limits{Attempts: attempts}, func(attempt int) (err error) {
		answer, err = request()
		if err != nil && mayPass(err) {
			return &retry.Temporary{Err: err, Wait: time.Duration(attempt) * 300 * time.Millisecond}
		}
		return err
	})
	return answer, err
}

func mayPass(err error) bool {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.code >= 500 && status.code != http.StatusNotImplemented || status.code == http.StatusTooManyRequests
	}
	return !errors.Is(err, ErrNoRanges) && !errors.Is(err, ErrTooLarge)
}

type statusError struct{ code int }

func (e *statusError) Error() string {
	return fmt.Sprintf("it answered %d %s", e.code, http.StatusText(e.code))
}

// IsRefusal reports whether err is a source's or a proxy's demand for a login.
func IsRefusal(err error) bool {
	return answered(err, http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired)
}

// answered reports whether err is an answer with one of these statuses.
func answered(err error, codes ...int) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && slices.Contains(codes, status.code)
}
