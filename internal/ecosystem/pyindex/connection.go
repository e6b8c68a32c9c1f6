package pyindex

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	// A small container may have no CA certificates. pip and uv bundle theirs too.
	_ "golang.org/x/crypto/x509roots/fallback"
	"golang.org/x/net/http/httpproxy"
)

// Connection is how to reach the sources.
type Connection struct {
	// CertFile holds CA certificates to trust in addition to the system's. ClientCert holds a certificate and its key.
	CertFile, ClientCert string
	// These override the proxy environment variables, unless they are empty.
	HTTPProxy, HTTPSProxy, NoProxy string
	// TrustedHosts are HOST or HOST:PORT, whose certificates are not checked. Each may have a scheme.
	TrustedHosts []string
}

func (c Connection) key() string { return fmt.Sprintf("%q", c) }

// keptConnections lets a search ask about all its packages at once on an index without HTTP/2.
const keptConnections = 64

// transports has one pool of connections for each Connection.
var transports memo[string, http.RoundTripper]

func (c Connection) newTransport() (http.RoundTripper, error) {
	config, err := c.tlsConfig()
	if err != nil {
		return nil, err
	}
	proxies := httpproxy.FromEnvironment()
	proxies.HTTPProxy, proxies.HTTPSProxy = cmp.Or(c.HTTPProxy, proxies.HTTPProxy), cmp.Or(c.HTTPSProxy, proxies.HTTPSProxy)
	proxies.NoProxy = cmp.Or(c.NoProxy, proxies.NoProxy)
	proxyFor := proxies.ProxyFunc()
	checking := &http.Transport{
		Proxy:               func(request *http.Request) (*url.URL, error) { return proxyFor(request.URL) },
		TLSClientConfig:     config,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: keptConnections,
		IdleConnTimeout:     time.Minute,
		// Every request shares one connection, so a dead one must be noticed.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
	}
	trusting := checking.Clone()
	trusting.TLSClientConfig.InsecureSkipVerify = true
	return byHost{c.TrustedHosts, checking, trusting}, nil
}

func (c Connection) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{}
	if c.CertFile != "" {
		certs, readErr := os.ReadFile(c.CertFile)
		roots, err := x509.SystemCertPool()
		if err := errors.Join(readErr, err); err != nil {
			return nil, fmt.Errorf("reading the index's certificates: %w", err)
		}
		roots.AppendCertsFromPEM(certs)
		config.RootCAs = roots
	}
	if c.ClientCert != "" {
		certificate, err := tls.LoadX509KeyPair(c.ClientCert, c.ClientCert)
		if err != nil {
			return nil, fmt.Errorf("reading the client certificate %s: %w", c.ClientCert, err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

type byHost struct {
	trusted            []string
	checking, trusting http.RoundTripper
}

func (t byHost) RoundTrip(request *http.Request) (*http.Response, error) {
	name := request.URL.Hostname()
	withPort := name + ":" + cmp.Or(request.URL.Port(), defaultPorts[request.URL.Scheme])
	if slices.ContainsFunc(t.trusted, func(host string) bool {
		host = strings.TrimSuffix(strings.TrimPrefix(host, "https://"), "/")
		return host == "*" || strings.EqualFold(host, name) || strings.EqualFold(host, withPort)
	}) {
		return t.trusting.RoundTrip(request)
	}
	return t.checking.RoundTrip(request)
}
