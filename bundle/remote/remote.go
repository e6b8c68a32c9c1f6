// Package remote moves bundles to and from OCI registries, with their signatures and receipts.
//
// It works with and without the referrers API, takes credentials from Docker's configuration and
// streams every blob. A reference must name its registry: nothing goes to a default one.
package remote

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	oci "github.com/google/go-containerregistry/pkg/v1/remote"
)

// Repository checks a reference, which may start with oci://, and returns its registry and
// repository as they were written, without a tag or a digest. It uses no network.
func Repository(ref string) (string, error) {
	if _, err := parse(ref); err != nil {
		return "", err
	}
	host, rest, _ := strings.Cut(strings.TrimPrefix(ref, "oci://"), "/")
	if end := strings.IndexAny(rest, ":@"); end >= 0 {
		rest = rest[:end]
	}
	return host + "/" + rest, nil
}

func parse(ref string) (name.Reference, error) {
	plain := strings.TrimPrefix(ref, "oci://")
	host, _, found := strings.Cut(plain, "/")
	address, err := url.Parse("//" + host)
	if !found || err != nil || !isHost(address) {
		return nil, fmt.Errorf("%q does not name its registry; a reference looks like HOST/REPOSITORY:TAG", ref)
	}
	var options []name.Option
	if ip, _ := netip.ParseAddr(address.Hostname()); ip.IsLoopback() || address.Hostname() == "localhost" {
		options = append(options, name.Insecure)
	}
	parsed, err := name.ParseReference(plain, options...)
	if err != nil {
		return nil, fmt.Errorf("%q is not a registry reference, such as HOST/REPOSITORY:TAG in lower case", ref)
	}
	return parsed, nil
}

// isHost distinguishes a registry host from the first folder of a path, such as out, .., v1.2 or C:.
func isHost(address *url.URL) bool {
	host := address.Hostname()
	if _, err := netip.ParseAddr(host); err == nil || host == "localhost" || (host != "" && address.Port() != "") {
		return true
	}
	dot := strings.LastIndex(host, ".")
	return dot > 0 && host[0] != '.' && len(host)-dot > 2 && strings.Trim(host[dot+1:], "0123456789") != ""
}

func options(ctx context.Context, transport http.RoundTripper) []oci.Option {
	if transport == nil {
		transport = oci.DefaultTransport
	}
	return []oci.Option{
		oci.WithContext(ctx), oci.WithAuthFromKeychain(authn.DefaultKeychain),
		oci.WithTransport(allPages{transport}), oci.WithUserAgent("reprobox"),
	}
}
