package tracker

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"time"
)

// errForbidden marks a request that was not made, and that no retry would change.
var errForbidden = errors.New("not followed")

var (
	anywhere   = sync.OnceValue(func() *http.Transport { return newTransport(nil) })
	publicOnly = sync.OnceValue(func() *http.Transport {
		// The address is judged as it is dialled, so a name cannot resolve one way for the check and another for use.
		return newTransport(func(_, address string, _ syscall.RawConn) error {
			at, err := netip.ParseAddrPort(address)
			if err != nil {
				return err
			}
			return checkPublic(at.Addr())
		})
	})
)

func newTransport(control func(network, address string, conn syscall.RawConn) error) *http.Transport {
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 30 * time.Second, Control: control}).DialContext,
		ForceAttemptHTTP2:     true,
		IdleConnTimeout:       30 * time.Second,
		TLSHandshakeTimeout:   20 * time.Second,
		ExpectContinueTimeout: time.Second,
		ResponseHeaderTimeout: 2 * time.Minute,
	}
}

// gate decides for each request, and so for each redirect, whether it is made and whether it gets the token.
type gate struct {
	// own is the host that the user named. If stranger is set, no other may be private.
	own      string
	stranger bool
	// authorization goes to origins, and nowhere else.
	authorization string
	origins       []string
}

func (g gate) RoundTrip(request *http.Request) (*http.Response, error) {
	transport, err := g.transport(request)
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	for _, allowed := range g.origins {
		if g.authorization != "" && origin(request.URL) == allowed {
			request = request.Clone(request.Context())
			request.Header.Set("Authorization", g.authorization)
		}
	}
	return transport.RoundTrip(request)
}

func (g gate) transport(request *http.Request) (*http.Transport, error) {
	if err := checkScheme(request.URL); err != nil {
		return nil, err
	}
	host := request.URL.Hostname()
	if !g.stranger || strings.EqualFold(host, g.own) {
		return anywhere(), nil
	}
	if proxy, err := anywhere().Proxy(request); err != nil || proxy == nil {
		return publicOnly(), err
	}
	// A proxy does the dialling, and is often private itself. A name that only it can resolve is its to judge.
	addresses, _ := net.DefaultResolver.LookupNetIP(request.Context(), "ip", host)
	for _, address := range addresses {
		if err := checkPublic(address); err != nil {
			return nil, err
		}
	}
	return anywhere(), nil
}

func origin(u *url.URL) string { return u.Scheme + "://" + hostOf(u.Host) }

func checkScheme(u *url.URL) error {
	if u.Scheme == "https" || u.Scheme == "http" && isLoopback(u.Hostname()) {
		return nil
	}
	return fmt.Errorf("%s://%s is %w: use https, as plain http is only for loopback", u.Scheme, u.Host, errForbidden)
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}

func checkPublic(address netip.Addr) error {
	address = address.Unmap().WithZone("")
	if bytes := address.As16(); netip.MustParsePrefix("64:ff9b::/96").Contains(address) {
		// NAT64 leads to the IPv4 address in the last four bytes.
		address = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	public := address.IsGlobalUnicast() && !address.IsPrivate()
	for _, reserved := range []string{"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "240.0.0.0/4", "64:ff9b:1::/48", "fec0::/10"} {
		public = public && !netip.MustParsePrefix(reserved).Contains(address)
	}
	if !public {
		return fmt.Errorf("%w, as it leads to the private address %s; if you trust it, give it in place of the address that led to it", errForbidden, address)
	}
	return nil
}

// checkRedirect keeps a write from turning into a read, or from taking its text to another host.
func checkRedirect(request *http.Request, via []*http.Request) error {
	first := via[0]
	switch {
	case len(via) >= 10:
		return fmt.Errorf("%w after %d redirects", errForbidden, len(via))
	case first.Method != http.MethodGet && (request.Method != first.Method || origin(request.URL) != origin(first.URL)):
		return fmt.Errorf("the redirect to %s is %w; if the project has moved, use its new address", request.URL.Host, errForbidden)
	}
	// A signed link must not reach the next host.
	request.Header.Del("Referer")
	return nil
}
