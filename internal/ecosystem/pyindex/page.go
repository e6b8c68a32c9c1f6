package pyindex

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/net/html"

	"github.com/reprobox/reprobox/internal/ecosystem/site"
)

// File is an entry on a project's page, as defined by PEP 691.
type File struct {
	Filename string
	// URL may be relative to the page.
	URL      string
	Size     int64
	Python   string `json:"requires-python"`
	Uploaded string `json:"upload-time"`
	// Yanked is false, true or the reason.
	Yanked any
	Hashes struct{ SHA256 string }

	page *page
}

// link returns the file's URL. Only a local index may link to a local file.
func (f *File) link() (*url.URL, error) {
	link, err := f.page.base.Parse(f.URL)
	if err != nil { // the error would quote the URL, which may hold a token
		return nil, errors.New("its URL is not valid")
	}
	if link.Scheme == "file" && f.page.asked.Scheme != "file" {
		return nil, errors.New("an index on the network links to a local file")
	}
	return link, nil
}

// page is where files were listed.
type page struct {
	// asked is the URL from the user's settings, with its credentials.
	asked *url.URL
	// base is what the links are relative to, after any redirect.
	base *url.URL
}

type pageKey struct{ address, connection string }

// listed caches files and not releases, because goroutines cannot share a Release's Version.
var listed memo[pageKey, []File]

// list returns the files on a page or in a folder, and none if there is no such place. Every caller
// gets the same slice, and must not change it.
func (s Sources) list(ctx context.Context, address *url.URL) ([]File, error) {
	if address.Scheme == "file" {
		return listLocal(address)
	}
	return listed.get(ctx, pageKey{address.String(), s.key()}, func() ([]File, error) {
		c, err := s.clientFor(ctx, address)
		if err != nil {
			return nil, err
		}
		files, err := withRetries(ctx, func() ([]File, error) { return fetchPage(ctx, c, address) })
		if err != nil {
			shown := *address
			shown.User, shown.RawQuery = nil, ""
			return nil, fmt.Errorf("listing releases at %s: %w", &shown, err)
		}
		return files, nil
	})
}

func fetchPage(ctx context.Context, c client, address *url.URL) ([]File, error) {
	response, err := c.get(ctx, address, http.Header{"Accept": {"application/vnd.pypi.simple.v1+json, text/html;q=0.1"}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	from := &page{asked: address, base: response.Request.URL}
	switch {
	case response.StatusCode == http.StatusNotFound:
		return nil, nil
	case response.StatusCode != http.StatusOK:
		return nil, &statusError{response.StatusCode}
	case strings.Contains(response.Header.Get("Content-Type"), "json"):
		return parseJSON(response.Body, from)
	}
	return parseHTML(response.Body, from)
}

func listLocal(address *url.URL) ([]File, error) {
	place := site.LocalPath(address)
	for _, name := range []string{filepath.Join(place, "index.html"), place} {
		if text, err := os.ReadFile(name); err == nil {
			return parseHTML(bytes.NewReader(text), &page{asked: address, base: site.FileURL(name)})
		}
	}
	entries, err := os.ReadDir(place)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("listing releases: %w", err)
	}
	from := &page{asked: address, base: address}
	var files []File
	for _, entry := range entries {
		link := site.FileURL(filepath.Join(place, entry.Name()))
		files = append(files, File{Filename: entry.Name(), URL: link.String(), page: from})
	}
	return files, nil
}

func parseJSON(text io.Reader, from *page) ([]File, error) {
	var document struct{ Files []File }
	if err := json.NewDecoder(text).Decode(&document); err != nil {
		return nil, err
	}
	for i := range document.Files {
		document.Files[i].page = from
	}
	return document.Files, nil
}

func parseHTML(text io.Reader, from *page) ([]File, error) {
	document, err := html.Parse(text)
	if err != nil {
		return nil, err
	}
	var files []File
	for node := range document.Descendants() {
		f := File{page: from}
		for _, attribute := range node.Attr {
			switch attribute.Key {
			case "href":
				f.URL = attribute.Val
			case "data-requires-python":
				f.Python = attribute.Val
			case "data-yanked":
				f.Yanked = true
			case "data-upload-time":
				f.Uploaded = attribute.Val
			}
		}
		if f.URL == "" {
			continue
		}
		link, err := url.Parse(f.URL)
		if err != nil {
			continue
		}
		switch node.Data {
		case "base":
			from.base = from.base.ResolveReference(link)
		case "a":
			f.Filename = path.Base(link.Path)
			if digest, ok := strings.CutPrefix(link.Fragment, "sha256="); ok {
				f.Hashes.SHA256 = digest
			}
			files = append(files, f)
		}
	}
	return files, nil
}
