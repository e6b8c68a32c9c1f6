package tracker

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
)

const (
	maxResponseBytes = 256 << 20
	maxPages         = 1000
)

// api makes one site's requests.
type api struct {
	site *url.URL
	// base is the URL that API paths are appended to.
	base   string
	token  token
	header http.Header
}

// writeCheck reports whether a write whose response was lost has taken effect.
type writeCheck func() (bool, error)

type request struct {
	method, url string
	header      http.Header
	body        func() io.Reader
	size        int64
	// wasApplied is called before the request is repeated. If it is nil, repeating the request must be harmless.
	wasApplied writeCheck
	// anonymous leaves out the token.
	anonymous bool
	// stream leaves the response body unread, and marks the URL as untrusted.
	stream bool
	// probe follows no redirect, and returns an error status as a normal response.
	probe bool
}

// attempt makes a request once. Unless it is a stream, the response body is in memory on return.
func (a *api) attempt(ctx context.Context, r request) (*http.Response, error) {
	out, err := http.NewRequestWithContext(ctx, r.method, r.url, nil)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errForbidden, err)
	}
	if r.body != nil {
		out.Body, out.ContentLength = io.NopCloser(r.body()), r.size
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(r.body()), nil }
	}
	out.Header.Set("User-Agent", "reprobox")
	if !r.stream {
		maps.Copy(out.Header, a.header)
	}
	maps.Copy(out.Header, r.header)
	through := guardedTransport{own: a.site.Hostname(), untrusted: r.stream, origins: []string{origin(a.site)}}
	if base, err := url.Parse(a.base); err == nil && !r.anonymous {
		through.authorization, through.origins = a.token.header, append(through.origins, origin(base))
	}
	client := http.Client{Transport: through, CheckRedirect: checkRedirect}
	if r.probe {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	response, err := client.Do(out)
	if err != nil || r.stream && response.StatusCode == http.StatusOK {
		return response, err
	}
	defer response.Body.Close()
	limit := int64(maxResponseBytes)
	if response.StatusCode >= 300 || r.stream || r.probe {
		limit = 1 << 16
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, limit))
	if len(data) == maxResponseBytes {
		return nil, fmt.Errorf("%w: the response is over %d MiB", errForbidden, maxResponseBytes>>20)
	}
	answer := *response
	answer.Body = io.NopCloser(bytes.NewReader(data))
	return &answer, err
}

// call makes a request, decodes the JSON response unless into is nil, and returns the response's header.
func (a *api) call(ctx context.Context, r request, into any) (http.Header, error) {
	response, err := a.send(ctx, r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if into != nil {
		if err := json.NewDecoder(response.Body).Decode(into); err != nil {
			return nil, hint.Add(fmt.Errorf("the response is not the tracker's JSON, and may be a sign-in page: %w", err), "%s", a.token.advice)
		}
	}
	return response.Header, nil
}

func (a *api) get(ctx context.Context, path string, into any) error {
	_, err := a.call(ctx, request{method: http.MethodGet, url: a.base + path}, into)
	return err
}

// write sends a document as JSON.
func (a *api) write(ctx context.Context, r request, document, into any) error {
	data, err := json.Marshal(document)
	if err != nil {
		return err
	}
	r.header, r.size = http.Header{"Content-Type": {"application/json"}}, int64(len(data))
	r.body = func() io.Reader { return bytes.NewReader(data) }
	_, err = a.call(ctx, r, into)
	return err
}

func (a *api) post(ctx context.Context, path string, document any, wasApplied writeCheck, into any) error {
	return a.write(ctx, request{method: http.MethodPost, url: a.base + path, wasApplied: wasApplied}, document, into)
}

// postFile streams a file as a form's one field.
func (a *api) postFile(ctx context.Context, path, field string, file File, wasApplied writeCheck, into any) error {
	var frame bytes.Buffer
	form := multipart.NewWriter(&frame)
	if _, err := form.CreateFormFile(field, file.Name); err != nil {
		return err
	}
	head := frame.Len()
	if err := form.Close(); err != nil {
		return err
	}
	// Without the second header, Jira rejects the form as a cross-site request. The other trackers ignore it.
	header := http.Header{"Content-Type": {form.FormDataContentType()}, "X-Atlassian-Token": {"no-check"}}
	if file.Size > 1<<20 {
		// A rejection then arrives as a response, and not as a connection that breaks during the upload.
		header.Set("Expect", "100-continue")
	}
	_, err := a.call(ctx, request{
		method: http.MethodPost, url: a.base + path, header: header, wasApplied: wasApplied, size: int64(frame.Len()) + file.Size,
		body: func() io.Reader {
			return io.MultiReader(bytes.NewReader(frame.Bytes()[:head]), io.NewSectionReader(file.Content, 0, file.Size), bytes.NewReader(frame.Bytes()[head:]))
		},
	}, into)
	return err
}

// pages follows Link headers to the end, or until it has enough items if that is not 0.
func pages[T any](ctx context.Context, a *api, path string, enough int) ([]T, error) {
	at, err := url.Parse(a.base + path)
	if err != nil {
		return nil, err
	}
	var all []T
	for range maxPages {
		var page []T
		header, err := a.call(ctx, request{method: http.MethodGet, url: at.String()}, &page)
		if err != nil {
			return nil, err
		}
		all = append(all, page...)
		next := nextPage(at, header)
		if next == nil || enough > 0 && len(all) >= enough {
			return all, nil
		}
		at = next
	}
	return nil, errTooManyPages
}

var errTooManyPages = fmt.Errorf("the list has more than %d pages", maxPages)

func nextPage(at *url.URL, header http.Header) *url.URL {
	for _, link := range strings.Split(strings.Join(header.Values("Link"), ","), "<") {
		target, relation, _ := strings.Cut(link, ">")
		next, err := at.Parse(target)
		if err != nil || !strings.Contains(relation, `rel="next"`) {
			continue
		}
		// Behind a proxy, a tracker may use a different host name in its links.
		if origin(next) != origin(at) {
			here := *at
			here.RawQuery = next.RawQuery
			return &here
		}
		return next
	}
	return nil
}
