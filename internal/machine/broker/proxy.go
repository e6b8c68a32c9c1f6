package broker

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/reprobox/reprobox/internal/machine/fetch"
)

// proxy serves downloads. It terminates TLS itself, because an opaque tunnel could carry any data to the host and would hide the response.
type proxy struct {
	downloads *downloads
	request   Request
	onError   func(error)
	// direct handles requests that are addressed to the port itself, not sent through the proxy.
	direct    http.Handler
	authority *authority
	tunnels   *tunnels
}

// start makes the server also handle requests inside CONNECT tunnels. It sets the environment
// variables that make programs use the proxy and trust its certificate.
func (p *proxy) start(server *http.Server, address, folder string, variables map[string]string) (err error) {
	if p.authority, err = newAuthority(); err != nil {
		return err
	}
	certificate, wgetrc := filepath.Join(folder, "proxy.pem"), filepath.Join(folder, "wgetrc")
	if err := errors.Join(os.WriteFile(certificate, p.authority.pem(), 0o600), os.WriteFile(wgetrc, []byte("ca_certificate = "+certificate+"\n"), 0o600)); err != nil {
		return err
	}
	for _, name := range []string{"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"} {
		variables[name] = address
	}
	for _, name := range []string{"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"} {
		variables[name] = certificate
	}
	variables["no_proxy"], variables["WGETRC"] = "127.0.0.1,localhost,::1", wgetrc
	p.tunnels = &tunnels{opened: make(chan net.Conn), closed: make(chan struct{})}
	go server.Serve(p.tunnels) //nolint:errcheck // it ends when it is closed
	return nil
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	address := *request.URL
	if request.TLS != nil {
		address.Scheme, address.Host = "https", request.Host
	}
	var err error
	switch {
	case request.Method == http.MethodConnect:
		p.openTunnel(w, request)
	case address.Scheme == "":
		p.direct.ServeHTTP(w, request)
	case request.Method == http.MethodGet || request.Method == http.MethodHead:
		err = p.serveFile(w, request, &address)
	default:
		err = fetch.Refusef("The code sends a %s request to %s, but --allow-download allows only GET and HEAD.", request.Method, address.Host).
			WithHint("pass --allow-network to give the code network access")
	}
	if status, answered := errors.AsType[fetch.Status](err); answered && status < 500 && status != http.StatusTooManyRequests {
		p.onError(fetch.Refusef("The code could not download %s: %v.", &address, status))
		http.Error(w, http.StatusText(int(status)), int(status))
	} else if err != nil {
		// Abort the connection: code that ignores the status would treat an error page as its data.
		p.onError(err)
		panic(http.ErrAbortHandler)
	}
}

func (p *proxy) serveFile(w http.ResponseWriter, request *http.Request, address *url.URL) error {
	name, err := p.downloads.get(request.Context(), p.request, address)
	if err != nil {
		return err
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	http.ServeContent(w, request, address.Path, time.Time{}, file)
	return nil
}

func (p *proxy) openTunnel(w http.ResponseWriter, request *http.Request) {
	address := &url.URL{Scheme: "https", Host: request.Host}
	err := p.request.checkAllowed(address)
	var certificate tls.Certificate
	if err == nil {
		certificate, err = p.authority.issue(address.Hostname())
	}
	if err != nil {
		p.onError(err)
		http.Error(w, "", http.StatusForbidden)
		return
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n") // the server notices if the connection has closed
	select {
	case p.tunnels.opened <- tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{certificate}}):
	case <-p.tunnels.closed:
		_ = conn.Close()
	}
}

// tunnels is a net.Listener of the connections inside tunnels.
type tunnels struct {
	opened  chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

func (t *tunnels) Accept() (net.Conn, error) {
	select {
	case conn := <-t.opened:
		return conn, nil
	case <-t.closed:
		return nil, net.ErrClosed
	}
}

func (t *tunnels) Close() error {
	t.closing.Do(func() { close(t.closed) })
	return nil
}

func (t *tunnels) Addr() net.Addr { return &net.TCPAddr{} }
