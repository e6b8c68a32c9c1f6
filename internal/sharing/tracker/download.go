package tracker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// ErrWebPage means that a link leads to a page, where a file was expected.
var ErrWebPage = errors.New("it is a web page, not a file")

// route is one way to fetch an upload.
type route struct {
	url string
	// token, if set, reports whether to send the token. It is called only when the route is about to be tried.
	token func(context.Context) bool
}

func always(context.Context) bool { return true }

// IsUpload reports whether a link in the issue leads to one of the tracker's own uploads.
func (c *Client) IsUpload(link string) bool {
	return c.listed[link] || len(c.service.routes(c.location.issue, link)) > 0
}

// Download opens a link from the issue, after Read.
// The token is sent only to the tracker's own URLs for this issue's uploads, and only the tracker's host may have a private IP address.
func (c *Client) Download(ctx context.Context, link string) (io.ReadCloser, error) {
	routes := c.service.routes(c.location.issue, link)
	if c.listed[link] {
		routes = []route{{link, always}}
	} else if len(routes) == 0 {
		routes = []route{{url: link}}
	}
	var first error
	for _, route := range routes {
		token := route.token != nil && c.api.token.header != "" && route.token(ctx)
		// A route that is meant for the token is tried without it only if there is no other.
		if route.token != nil && !token && len(routes) > 1 {
			continue
		}
		content, err := c.api.download(ctx, request{url: route.url, anonymous: route.token == nil})
		if err == nil {
			return content, nil
		}
		first = cmp.Or(first, err)
		if !Refused(err) && !hasStatus(err, http.StatusUnauthorized) && !errors.Is(err, ErrWebPage) {
			return nil, err
		}
	}
	return nil, first
}

// UntrustedTransport returns the transport for a URL that someone wrote in the issue.
// It sends no token, and connects to no private IP address except on the tracker's own host.
func (c *Client) UntrustedTransport() http.RoundTripper {
	return guardedTransport{own: c.location.site.Hostname(), untrusted: true}
}

// Download opens a link that the user gave. It sends no token, and follows no redirect to a
// private address on another host.
func Download(ctx context.Context, link string) (io.ReadCloser, error) {
	site, err := url.Parse(link)
	if err != nil {
		return nil, err
	}
	return (&api{site: site}).download(ctx, request{url: link, anonymous: true})
}

func (a *api) download(ctx context.Context, r request) (io.ReadCloser, error) {
	r.method, r.stream = http.MethodGet, true
	response, err := a.send(ctx, r)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		_ = response.Body.Close()
		return nil, ErrWebPage
	}
	return response.Body, nil
}

// pathOn returns the part of a link that follows a site's root, if the link is on that site or relative to it.
func pathOn(site *url.URL, link string) (string, bool) {
	u, err := url.Parse(link)
	if err != nil || strings.Contains(u.Path+"/", "/../") {
		return "", false
	}
	if u.Host == "" && u.Scheme == "" {
		return "/" + strings.TrimPrefix(strings.TrimPrefix(u.EscapedPath(), site.Path+"/"), "/"), true
	}
	path, found := strings.CutPrefix(u.EscapedPath(), site.Path+"/")
	return "/" + path, found && origin(u) == origin(site)
}
