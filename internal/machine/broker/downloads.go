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

// downloads has the files of plain addresses. One with a digest on record is kept under that. Any
// other is fetched once by each process, so that its trials agree.
type downloads struct {
	store *fetch.Store
	// names maps addresses to their files' names.
	names sync.Map
}

var isSHA256 = regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString

// hostOf returns the host of an address as --allow-download takes it, with its port unless that is the usual one.
func hostOf(address *url.URL) string {
	host := strings.ToLower(address.Host)
	if address.Scheme == "https" {
		return strings.TrimSuffix(host, ":443")
	}
	return strings.TrimSuffix(host, ":80")
}

func (r Request) admit(address *url.URL) error {
	if host := hostOf(address); !slices.Contains(r.Hosts, host) {
		return fetch.Refusef("The code needs a file from %[1]s, which --allow-download %[1]s fetches.", host)
	}
	return nil
}

// get returns a file with the content of an address.
func (d *downloads) get(ctx context.Context, request Request, address *url.URL) (string, error) {
	if err := request.admit(address); err != nil {
		return "", err
	}
	shelf, err := d.store.Shelf(ctx, "downloads")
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
	request.Say(strings.TrimSuffix(step, ", 0 B"))
	client := &http.Client{Transport: fetch.Transport(), CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		const maxRedirects = 10
		if len(earlier) > maxRedirects {
			return fetch.Refusef("%s redirects without end.", file.What)
		}
		return request.admit(next.URL)
	}}
	saved := filepath.Join(shelf, name.(string))
	err = d.store.Save(ctx, client, file, saved)
	switch {
	case err == nil || fetch.IsRefusal(err):
		return saved, err
	case errors.Is(err, fetch.ErrChanged):
		return "", fetch.Refusef("%s has changed since the reporter fetched it, so the code was not given it.", file.What)
	}
	return "", fmt.Errorf("fetching %s: %w", file.What, err)
}
