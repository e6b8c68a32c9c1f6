// Package hub fetches the files of Hugging Face repositories from the user's own cache or endpoint, and
// serves them to a run as the Hugging Face Hub would. The user's token is sent only to that endpoint.
package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/reprobox/reprobox/internal/machine/fetch"
)

// Public is the URL of the public Hub.
const Public = "https://huggingface.co"

// Settings are the user's settings, as huggingface_hub reads them.
type Settings struct {
	// Endpoint is empty for the public Hub.
	Endpoint, Token string
	// Cache is huggingface_hub's folder of repositories.
	Cache   string
	Offline bool
}

// UserSettings reads the settings from this process's environment variables and the saved token.
func UserSettings() Settings {
	user, _ := os.UserHomeDir()
	home := cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(user, ".cache")), "huggingface"))
	saved, _ := os.ReadFile(cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(home, "token"))) // most users have none
	return Settings{
		Endpoint: strings.TrimRight(os.Getenv("HF_ENDPOINT"), "/"),
		Token:    strings.TrimSpace(cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"), string(saved))),
		Cache:    cmp.Or(os.Getenv("HF_HUB_CACHE"), os.Getenv("HUGGINGFACE_HUB_CACHE"), filepath.Join(home, "hub")),
		Offline:  slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(os.Getenv("HF_HUB_OFFLINE"))),
	}
}

// Client knows the repositories that one process has used. It is safe for concurrent use.
type Client struct {
	Settings
	Store *fetch.Store
	// anonymous marks the client that Anonymous returns, which is stored in public. withholdsCredentials
	// means that the user has credentials which this client does not use.
	anonymous, withholdsCredentials bool
	public                          *Client

	// opening is held while repositories are opened and their recorded files fetched.
	opening sync.Mutex
	// recorded holds the repositories that a bundle records, and found holds the others that its code requested.
	recorded, found map[string]*Repository
}

// Address returns the endpoint in use.
func (s Settings) Address() string { return cmp.Or(s.Endpoint, Public) }

// Host returns the endpoint's host. Unlike the URL, it contains no credentials, so it is safe to print.
func (s Settings) Host() string {
	address, err := url.Parse(s.Address())
	if err != nil {
		return "HF_ENDPOINT"
	}
	return address.Host
}

var errOffline = errors.New("HF_HUB_OFFLINE is set")

// RoundTrip adds the token only to requests for the endpoint, because downloads of large files redirect to other hosts.
func (s Settings) RoundTrip(request *http.Request) (*http.Response, error) {
	if s.Token == "" || request.URL.Host != s.Host() || !strings.HasPrefix(s.Address(), request.URL.Scheme+":") {
		return fetch.Transport().RoundTrip(request)
	}
	withToken := request.Clone(request.Context())
	withToken.Header.Set("Authorization", "Bearer "+s.Token)
	response, err := fetch.Transport().RoundTrip(withToken)
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	// A token from a browser login expires unless the library renews it. The Hub then rejects it even for
	// public files, so retry without it.
	_ = response.Body.Close()
	return fetch.Transport().RoundTrip(request)
}

func (s Settings) client() *http.Client { return &http.Client{Transport: s} }

// getJSON decodes one API response, and returns the URL of the next page, or "".
func (s Settings) getJSON(ctx context.Context, address string, answer any) (next string, err error) {
	const maxBytes = 64 << 20
	if s.Offline {
		return "", errOffline
	}
	err = fetch.Get(ctx, s.client(), address, func(response *http.Response) error {
		if link, _, isNext := strings.Cut(response.Header.Get("Link"), `>; rel="next"`); isNext {
			next = link[strings.LastIndexByte(link, '<')+1:]
		}
		return json.NewDecoder(io.LimitReader(response.Body, maxBytes)).Decode(answer)
	})
	return next, err
}

// denied reports whether the Hub has denied access. The Hub also returns 401 for a repository that does not exist.
func denied(err error) bool {
	status, _ := errors.AsType[fetch.Status](err)
	return status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNotFound
}
