package hub

import (
	"errors"
	"maps"
	"net/url"
	"slices"

	"github.com/reprobox/reprobox/internal/machine/fetch"
)

// This file keeps what only the user may read from a bundle that they do not trust.

// Anonymous returns the client that gets only what the public does. It has no token and no login, keeps its files apart
// from those that the token has fetched, and reads the user's own cache only for a commit that the hub shows to be public.
func (c *Client) Anonymous() *Client {
	c.opening.Lock()
	defer c.opening.Unlock()
	if c.public != nil {
		return c.public
	}
	c.public = &Client{Settings: c.Settings, Store: c.Store, anonymous: true, withholdsLogin: c.Token != ""}
	c.public.Token = ""
	if address, err := url.Parse(c.Endpoint); err == nil && address.User != nil {
		address.User = nil
		c.public.Endpoint, c.public.withholdsLogin = address.String(), true
	}
	return c.public
}

// Withheld is a refusal of something that the user's token or login might have opened.
type Withheld struct{ error }

func (w Withheld) Unwrap() error { return w.error }

// explainAnonymous is explain for a denial, or for the lack of a hub to ask.
func (r *Repository) explainAnonymous(err error) error {
	if errors.Is(err, errOffline) {
		return fetch.Refusef("HF_HUB_OFFLINE is set, so it is not known whether %s is public. --allow-private lets this bundle read it from your cache.", r.title())
	}
	refused := r.client.Host() + " refuses " + r.title() + " to the public. It may be gated, private or gone."
	if r.client.withholdsLogin {
		return Withheld{fetch.Refusef("%s Your token is not used for a bundle that you do not trust, unless you give --allow-private.", refused)}
	}
	return fetch.Refusef("%s Get access on its page and log in with `hf auth login` or HF_TOKEN, then give --allow-private. Or ask for a capture with a public one.", refused)
}

// isPublic reports whether the hub has said that anyone may read the repository.
func (r *Repository) isPublic() bool {
	listed := r.known()
	return listed != nil && !listed.isPrivate() && !listed.isGated()
}

// readableCopies returns those of the user's own folders that the client may take files from.
func (r *Repository) readableCopies() []string {
	if r.client.anonymous && (!r.isPublic() || r.known().Commit != r.Commit) {
		return nil
	}
	return r.copies
}

// MayBePrivate reports whether the run could read a repository that is not known to be public.
func (v *Visit) MayBePrivate() bool {
	v.Client.opening.Lock()
	found := slices.Collect(maps.Values(v.Client.found))
	v.Client.opening.Unlock()
	return !v.Client.anonymous && slices.ContainsFunc(slices.Concat(v.Recorded, found), func(r *Repository) bool { return !r.isPublic() })
}
