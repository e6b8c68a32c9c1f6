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
	transport   http.RoundTripper
	index       *url.URL
	credentials *url.Userinfo
}

func (s Sources) clientFor(ctx context.Context, index *url.URL) (client, error) {
	transport, err := transports.get(ctx, s.key(), s.newTransport)
	login := index.User
	if login == nil {
		login = netrcCredentials(index.Hostname())
	}
	return client{transport: transport, index: index, credentials: login}, err
}

// HasCredentials reports whether requests to an index carry credentials.
func (s Sources) HasCredentials(index string) bool {
	address, err := url.Parse(index)
	return s.Credentials[index] != nil || err == nil && (address.User != nil || netrcCredentials(address.Hostname()) != nil)
}

// WithCredentials returns an index's URL with the credentials that are used for it.
func (s Sources) WithCredentials(index string) string {
	address, err := s.locate(index)
	if err != nil {
		return index
	}
	address.User = cmp.Or(address.User, netrcCredentials(address.Hostname()))
	return address.String()
}

func netrcCredentials(host string) *url.Userinfo {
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

// RoundTrip decides at each step of a redirect whether to send the credentials. net/http would forward them to other ports and
// to subdomains.
func (c client) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Del("Referer") // its query may hold a token
	request.Header.Set("User-Agent", python.UserAgent())
	if c.credentials != nil && request.URL.User == nil && sameServer(c.index, request.URL) {
		password, _ := c.credentials.Password()
		request.SetBasicAuth(c.credentials.Username(), password)
	}
	return c.transport.RoundTrip(request)
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// sameServer reports whether other is on the index's server. It allows a redirect from http to https, but not the reverse.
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
		return nil, errors.New("its URL is not valid")
	}
	request.Header = header
	response, err := (&http.Client{Transport: c, Timeout: time.Minute}).Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL, which may hold a token
	}
	return response, nil
}

// withRetries repeats a request after an outage or a rate limit.
func withRetries[T any](ctx context.Context, request func() (T, error)) (answer T, err error) {
	err = retry.Do(ctx, retry.Limits{Attempts: attempts}, func(attempt int) (err error) {
		answer, err = request()
		if err != nil && isTransient(err) {
			return &retry.Temporary{Err: err, Wait: time.Duration(attempt) * 300 * time.Millisecond}
		}
		return err
	})
	return answer, err
}

func isTransient(err error) bool {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.code >= 500 && status.code != http.StatusNotImplemented || status.code == http.StatusTooManyRequests
	}
	return !errors.Is(err, ErrNoRanges) && !errors.Is(err, ErrTooLarge)
}

type statusError struct{ code int }

func (e *statusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", e.code, http.StatusText(e.code))
}

// IsRefusal reports whether err is a demand for credentials from a source or a proxy.
func IsRefusal(err error) bool {
	return hasStatus(err, http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired)
}

// hasStatus reports whether err is a response with one of these statuses.
func hasStatus(err error, codes ...int) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && slices.Contains(codes, status.code)
}
