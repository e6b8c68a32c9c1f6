package pyenv

import (
	"context"
	"maps"
	"net/url"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
)

// Listing describes whether a release is available on the user's indexes.
type Listing int

// The kinds of Listing.
const (
	Listed Listing = iota
	Unlisted
	// NeedsCredentials means that only an index with credentials has the release, although the user also has an index without them.
	NeedsCredentials
)

// HasIndexCredentials reports whether any of the user's indexes uses credentials. It starts uv only if the settings have changed.
func (m *Manager) HasIndexCredentials(ctx context.Context) bool {
	uv, err := m.findUV(ctx)
	if err != nil {
		return false // nothing can be installed
	}
	// A .netrc file can change without a change in the settings, so memoize only the hosts, and look them up each time.
	var known struct {
		HasLogin bool
		Hosts    []string
	}
	if memoKey := m.sourcesKey(uv) + "logins"; !m.loadMemo(memoKey, &known) {
		sources, err := m.Sources(ctx)
		if err != nil {
			return true
		}
		for _, index := range slices.Concat(sources.Indexes, sources.FindLinks) {
			if address, err := url.Parse(index); err == nil && address.Host != "" {
				known.HasLogin = known.HasLogin || address.User != nil || sources.Credentials[index] != nil
				known.Hosts = append(known.Hosts, address.Scheme+"://"+address.Host)
			}
		}
		m.saveMemo(memoKey, known)
	}
	return known.HasLogin || slices.ContainsFunc(known.Hosts, pyindex.Sources{}.HasCredentials)
}

// Listings looks up releases, given by name and version. It omits any that it cannot check or already
// knows to be listed, and never downloads uv.
func (m *Manager) Listings(ctx context.Context, versions map[string]string) map[string]Listing {
	listings := map[string]Listing{}
	uv, found := m.installedUV()
	if !found || len(versions) == 0 {
		return listings
	}
	// A release that is listed stays so.
	memoKey, known := m.sourcesKey(uv)+"listed", map[string]bool{}
	m.loadMemo(memoKey, &known)
	names := slices.DeleteFunc(slices.Collect(maps.Keys(versions)), func(name string) bool { return known[name+" "+versions[name]] })
	if len(names) == 0 {
		return listings
	}
	all, err := m.Sources(ctx)
	if err != nil {
		return listings
	}
	all.Merged = true
	open := all
	open.Indexes = slices.DeleteFunc(slices.Clone(all.Indexes), all.HasCredentials)
	if len(open.Indexes) == 0 { // if every index needs credentials, as with a single mirror, that does not show what is private
		open = all
	}
	has := func(name string, releases []pyindex.Release) bool {
		return slices.ContainsFunc(releases, func(r pyindex.Release) bool { return pep440.Same(r.Version.String(), versions[name]) })
	}
	lists, _ := pyindex.ListAll(ctx, names, open.Releases)
	for name, releases := range lists {
		if has(name, releases) {
			listings[name], known[name+" "+versions[name]] = Listed, true
		} else if releases, err := all.Releases(ctx, name); err == nil && has(name, releases) {
			listings[name] = NeedsCredentials
		} else if err == nil {
			listings[name] = Unlisted
		}
	}
	m.saveMemo(memoKey, known)
	return listings
}
