package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/reprobox/reprobox/internal/machine/fetch"
	"github.com/reprobox/reprobox/schemas"
)

// downloads caches files that are fetched by URL. A file with a recorded digest is cached under that
// digest. Any other file is fetched once per process, so that all trials get the same content.
type downloads struct {
	store *fetch.Store
	// names maps URLs to file names in the cache.
	names sync.Map
}

var isSHA256 = regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString

// hostOf returns a URL's host in the form that --allow-download takes: with the port, unless it is the default port.
func hostOf(address *url.URL) string {
	host := strings.ToLower(address.Host)
	if address.Scheme == "https" {
		return strings.TrimSuffix(host, ":443")
	}
	return strings.TrimSuffix(host, ":80")
}

func (r Request) checkAllowed(address *url.URL) error {
	if host := hostOf(address); !slices.Contains(r.Hosts, host) {
		return fetch.Refusef("The code needs a file from %s.", host).WithHint("pass --allow-download %s to fetch it", host)
	}
	return nil
}

// get downloads a URL unless it is cached, and returns the path of the file.
func (d *downloads) get(ctx context.Context, request Request, address *url.URL) (string, error) {
	if err := request.checkAllowed(address); err != nil {
		return "", err
	}
	dir, err := d.store.CacheDir(ctx, "downloads")
	if err != nil {
		return "", err
	}
	address.Host = hostOf(address)
	file := fetch.File{What: address.String(), Address: address.String(), Limit: request.Limit}
	name, _ := d.names.LoadOrStore(file.Address, "unrecorded-"+rand.Text())
	step := "fetching " + file.What
	if at := slices.IndexFunc(request.Downloads, func(each schemas.Download) bool { return each.URL == file.Address && isSHA256(each.SHA256) }); at >= 0 {
		file.Digest, name = request.Downloads[at].SHA256, request.Downloads[at].SHA256
		step += ", " + humanize.Bytes(request.Downloads[at].Size)
	}
	request.Progress(strings.TrimSuffix(step, ", 0 B"))
	client := &http.Client{Transport: fetch.Transport(), CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		const maxRedirects = 10
		if len(earlier) > maxRedirects {
			return fetch.Refusef("%s redirects too many times.", file.What)
		}
		return request.checkAllowed(next.URL)
	}}
	saved := filepath.Join(dir, name.(string))
	err = d.store.Save(ctx, client, file, saved)
	switch {
	case err == nil || fetch.IsRefusal(err):
		return saved, err
	case errors.Is(err, fetch.ErrChanged):
		return "", fetch.Refusef("%s has changed since the reporter downloaded it, so it was not given to the code.", file.What)
	}
	return "", fmt.Errorf("fetching %s: %w", file.What, err)
}
