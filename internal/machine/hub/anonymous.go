package hub

import (
	"errors"
	"maps"
	"net/url"
	"slices"

	"github.com/reprobox/reprobox/internal/machine/fetch"
)

// This file keeps untrusted bundles from reading repositories that only the user has access to.

// Anonymous returns a client with public access only. It has no credentials, and caches its files separately from
// those fetched with the token. It reads the user's own cache only for a commit that the Hub reports as public.
func (c *Client) Anonymous() *Client {
	c.opening.Lock()
	defer c.opening.Unlock()
	if c.public != nil {
		return c.public
	}
	c.public = &Client{Settings: c.Settings, Store: c.Store, anonymous: true, withholdsCredentials: c.Token != ""}
	c.public.Token = ""
	if address, err := url.Parse(c.Endpoint); err == nil && address.User != nil {
		address.User = nil
		c.public.Endpoint, c.public.withholdsCredentials = address.String(), true
	}
	return c.public
}

// Withheld is a refusal of a request that the user's credentials might have allowed.
type Withheld struct{ error }

func (w Withheld) Unwrap() error { return w.error }

// explainAnonymous is the anonymous client's explain, for a denied request or for offline mode.
func (r *Repository) explainAnonymous(err error) error {
	if errors.Is(err, errOffline) {
		return fetch.Refusef("HF_HUB_OFFLINE is set, so it is not known whether %s is public.", r.title()).
			WithHint("pass --allow-private to let this bundle read it from your cache")
	}
	refused := fetch.Refusef("%s denies anonymous access to %s. It may be gated, private or deleted.", r.client.Host(), r.title())
	if r.client.withholdsCredentials {
		return Withheld{refused.WithHint("pass --allow-private to use your token for this untrusted bundle")}
	}
	return refused.WithHint("request access on its page, log in with `hf auth login` or HF_TOKEN, and pass --allow-private").WithHint(publicCaptureHint)
}

// isPublic reports whether the Hub has reported that anyone may read the repository.
func (r *Repository) isPublic() bool {
	listed := r.known()
	return listed != nil && !listed.isPrivate() && !listed.isGated()
}

// readableCopies returns the user's own folders that this client may read the repository's files from.
func (r *Repository) readableCopies() []string {
	if r.client.anonymous && (!r.isPublic() || r.known().Commit != r.Commit) {
		return nil
	}
	return r.copies
}

// MayBePrivate reports whether the run could read a repository that is not known to be public.
func (s *Session) MayBePrivate() bool {
	s.Client.opening.Lock()
	found := slices.Collect(maps.Values(s.Client.found))
	s.Client.opening.Unlock()
	return !s.Client.anonymous && slices.ContainsFunc(slices.Concat(s.Recorded, found), func(r *Repository) bool { return !r.isPublic() })
}
