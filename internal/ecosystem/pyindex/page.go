package pyindex

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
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
	"time"

	"github.com/jdx/go-netrc"
	"golang.org/x/net/html"

	"github.com/reprobox/reprobox/internal/base/retry"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
)

const attempts = 3

// File is an entry of a project's page, as PEP 691 has it.
type File struct {
	Filename string
	Size     int64
	Python   string `json:"requires-python"`
	Uploaded string `json:"upload-time"`
	// Yanked is false, true or the reason.
	Yanked any
}

func newClient(certFile string) (*http.Client, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment}
	if certFile != "" {
		certs, err := os.ReadFile(certFile)
		if err != nil {
			return nil, fmt.Errorf("reading the index's certificates: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certs)
	}
	return &http.Client{Transport: transport, Timeout: time.Minute}, nil
}

// list returns the files on a page or in a folder, and none if there is no such place.
func list(ctx context.Context, client *http.Client, address *url.URL) ([]File, error) {
	if address.Scheme == "file" {
		return listLocal(site.LocalPath(address))
	}
	var files []File
	err := retry.Do(ctx, retry.Limits{Attempts: attempts}, func(attempt int) (err error) {
		files, err = fetch(ctx, client, address)
		if err != nil && mayPass(err) {
			return &retry.Temporary{Err: err, Wait: time.Duration(attempt) * 300 * time.Millisecond}
		}
		return err
	})
	if err != nil {
		shown := *address
		shown.User, shown.RawQuery = nil, ""
		return nil, fmt.Errorf("listing releases at %s: %w", &shown, err)
	}
	return files, nil
}

// mayPass tells an outage or a rate limit from the index's refusal.
func mayPass(err error) bool {
	status, answered := errors.AsType[*statusError](err)
	return !answered || status.code >= 500 || status.code == http.StatusTooManyRequests
}

func fetch(ctx context.Context, client *http.Client, address *url.URL) ([]File, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/vnd.pypi.simple.v1+json, text/html;q=0.1")
	home, _ := os.UserHomeDir()
	if logins, err := netrc.Parse(cmp.Or(os.Getenv("NETRC"), filepath.Join(home, ".netrc"))); err == nil && address.User == nil {
		if login := logins.Machine(address.Hostname()); login != nil {
			request.SetBasicAuth(login.Get("login"), login.Get("password"))
		}
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // without the address, which may hold a token
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusNotFound:
		return nil, nil
	case response.StatusCode != http.StatusOK:
		return nil, &statusError{response.StatusCode}
	case strings.Contains(response.Header.Get("Content-Type"), "json"):
		var page struct{ Files []File }
		err := json.NewDecoder(response.Body).Decode(&page)
		return page.Files, err
	}
	return parseHTML(response.Body)
}

func listLocal(place string) ([]File, error) {
	for _, name := range []string{filepath.Join(place, "index.html"), place} {
		if page, err := os.ReadFile(name); err == nil {
			return parseHTML(strings.NewReader(string(page)))
		}
	}
	entries, err := os.ReadDir(place)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("listing releases: %w", err)
	}
	var files []File
	for _, entry := range entries {
		files = append(files, File{Filename: entry.Name()})
	}
	return files, nil
}

func parseHTML(page io.Reader) ([]File, error) {
	document, err := html.Parse(page)
	if err != nil {
		return nil, err
	}
	var files []File
	for node := range document.Descendants() {
		var f File
		for _, attribute := range node.Attr {
			switch attribute.Key {
			case "href":
				if link, err := url.Parse(attribute.Val); err == nil {
					f.Filename = path.Base(link.Path)
				}
			case "data-requires-python":
				f.Python = attribute.Val
			case "data-yanked":
				f.Yanked = true
			case "data-upload-time":
				f.Uploaded = attribute.Val
			}
		}
		if node.Data == "a" {
			files = append(files, f)
		}
	}
	return files, nil
}
