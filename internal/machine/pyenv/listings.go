package pyenv

import (
	"context"
	"maps"
	"net/url"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
)

// Listing says how the user's indexes have a release.
type Listing int

// The kinds of Listing.
const (
	Listed Listing = iota
	Unlisted
	// BehindLogin means that some index takes no login, and that none of those has the release.
	BehindLogin
)

// HasIndexLogin reports whether any of the user's indexes is asked with a login. It starts uv only for settings that are new.
func (m *Manager) HasIndexLogin(ctx context.Context) bool {
	uv, err := m.findUV(ctx)
	if err != nil {
		return false // nothing can be installed
	}
	// A .netrc may change while the settings do not, so the hosts are kept, and looked up each time.
	var known struct {
		HasLogin bool
		Hosts    []string
	}
	if question := m.sourcesQuestion(uv) + "logins"; !m.recall(question, &known) {
		sources, err := m.Sources(ctx)
		if err != nil {
			return true
		}
		for _, index := range slices.Concat(sources.Indexes, sources.FindLinks) {
			if address, err := url.Parse(index); err == nil && address.Host != "" {
				known.HasLogin = known.HasLogin || address.User != nil || sources.Logins[index] != nil
				known.Hosts = append(known.Hosts, address.Scheme+"://"+address.Host)
			}
		}
		m.remember(question, known)
	}
	return known.HasLogin || slices.ContainsFunc(known.Hosts, pyindex.Sources{}.HasLogin)
}

// Listings looks up releases, given by name and version. It leaves out those of which it cannot tell, and fetches no uv to find out.
func (m *Manager) Listings(ctx context.Context, versions map[string]string) map[string]Listing {
	listings := map[string]Listing{}
	uv, found := m.installedUV()
	if !found || len(versions) == 0 {
		return listings
	}
	// A release that is listed stays so.
	question, known := m.sourcesQuestion(uv)+"listed", map[string]bool{}
	m.recall(question, &known)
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
	open.Indexes = slices.DeleteFunc(slices.Clone(all.Indexes), all.HasLogin)
	if len(open.Indexes) == 0 { // one mirror for everything says nothing of what is private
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
			listings[name] = BehindLogin
		} else if err == nil {
			listings[name] = Unlisted
		}
	}
	m.remember(question, known)
	return listings
}
