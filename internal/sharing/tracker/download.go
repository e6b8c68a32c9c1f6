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
	// token, if it is set, says whether the token goes along. It is asked only when the route's turn comes.
	token func(context.Context) bool
}

func always(context.Context) bool { return true }

// IsUpload reports whether a link in the issue leads to one of the tracker's own uploads.
func (c *Client) IsUpload(link string) bool {
	return c.listed[link] || len(c.service.routes(c.place.issue, link)) > 0
}

// Download opens a link from the issue, after Read. The token goes only to the tracker's own
// routes for this issue's uploads, and no host but the tracker's may have a private address.
func (c *Client) Download(ctx context.Context, link string) (io.ReadCloser, error) {
	routes := c.service.routes(c.place.issue, link)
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

// Strangers returns the transport for an address that someone wrote in the issue. It adds no
// token, and reaches no private address but on the tracker's own host.
func (c *Client) Strangers() http.RoundTripper {
	return gate{own: c.place.site.Hostname(), stranger: true}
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
