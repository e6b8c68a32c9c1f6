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

	"github.com/reprobox/reprobox/internal/base/hint"
)

// errForbidden marks a request that reprobox itself refused to make or complete. A retry would not change that.
var errForbidden = errors.New("not followed")

var (
	unrestricted = sync.OnceValue(func() *http.Transport { return newTransport(nil) })
	publicOnly   = sync.OnceValue(func() *http.Transport {
		// Check the IP address when it is dialled, so that a name cannot resolve differently for the check and for the connection.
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

// guardedTransport decides for each request, including each redirect, whether it is allowed and whether it gets the token.
type guardedTransport struct {
	// own is the host that the user named. If untrusted is set, no other host may have a private IP address.
	own       string
	untrusted bool
	// authorization goes to origins, and nowhere else.
	authorization string
	origins       []string
}

func (g guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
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

func (g guardedTransport) transport(request *http.Request) (*http.Transport, error) {
	if err := checkScheme(request.URL); err != nil {
		return nil, err
	}
	host := request.URL.Hostname()
	if !g.untrusted || strings.EqualFold(host, g.own) {
		return unrestricted(), nil
	}
	if proxy, err := unrestricted().Proxy(request); err != nil || proxy == nil {
		return publicOnly(), err
	}
	// A proxy makes the connection, and often has a private address itself. A name that only the proxy can resolve is left to the proxy.
	addresses, _ := net.DefaultResolver.LookupNetIP(request.Context(), "ip", host)
	for _, address := range addresses {
		if err := checkPublic(address); err != nil {
			return nil, err
		}
	}
	return unrestricted(), nil
}

func origin(u *url.URL) string { return u.Scheme + "://" + hostOf(u.Host) }

func checkScheme(u *url.URL) error {
	if u.Scheme == "https" || u.Scheme == "http" && isLoopback(u.Hostname()) {
		return nil
	}
	return hint.Add(fmt.Errorf("%s://%s is %w: plain http is allowed only on loopback", u.Scheme, u.Host, errForbidden), "use https")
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
		err := fmt.Errorf("the link is %w, because it leads to the private address %s", errForbidden, address)
		return hint.Add(err, "if you trust that host, give the bundle's URL there directly")
	}
	return nil
}

// checkRedirect stops a redirect from turning a write into a read, or from sending its body to another host.
func checkRedirect(request *http.Request, via []*http.Request) error {
	first := via[0]
	switch {
	case len(via) >= 10:
		return fmt.Errorf("the link is %w after %d redirects", errForbidden, len(via))
	case first.Method != http.MethodGet && (request.Method != first.Method || origin(request.URL) != origin(first.URL)):
		return hint.Add(fmt.Errorf("the redirect to %s is %w", request.URL.Host, errForbidden), "if the project has moved, use its new URL")
	}
	// A signed link must not reach the next host.
	request.Header.Del("Referer")
	return nil
}
