package tracker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
)

const githubUploadBytes = 25 << 20

type github struct{ forge }

func githubAPI(site *url.URL) string {
	if kindOfHost(site.Host) == GitHub {
		return "https://api." + site.Host
	}
	return site.String() + "/api/v3"
}

func (a *api) useGitHub(base string) {
	a.base, a.header = base, http.Header{"Accept": {"application/vnd.github+json"}, "X-Github-Api-Version": {"2022-11-28"}}
}

func (g *github) recent(ctx context.Context) ([]Post, error) {
	return g.list(ctx, url.Values{"per_page": {"100"}}, "creator")
}

func (g *github) labelled(ctx context.Context, label string) ([]Post, error) {
	return g.listLabelled(ctx, url.Values{"per_page": {"100"}}, label)
}

func (*github) accepts(_ context.Context, _ string, file File) (UploadSupport, error) {
	return UploadSupport{ByHand: file.Size <= githubUploadBytes}, nil
}

func (*github) upload(context.Context, string, File, writeCheck) (Attachment, error) {
	return Attachment{}, errors.New("GitHub has no API that attaches a file")
}

func (g *github) routes(issue, link string) []route {
	path, ok := pathOn(g.api.site, link)
	if !ok || !strings.HasPrefix(path, "/user-attachments/files/") && !strings.HasPrefix(strings.ToLower(path), strings.ToLower("/"+g.project+"/files/")) {
		return nil
	}
	// Send the token only if the issue is private. Anyone can write in a public issue, and could link to a private repository's file.
	private := func(ctx context.Context) bool {
		_, err := g.api.call(ctx, request{method: http.MethodGet, url: g.api.base + g.repository() + "/issues/" + issue, anonymous: true}, nil)
		return hasStatus(err, http.StatusUnauthorized, http.StatusNotFound)
	}
	return []route{{url: g.api.site.String() + path}, {g.api.site.String() + path, private}}
}

// GitHubKeys returns a user's published SSH authentication keys and signing keys. GITHUB_API_URL selects a server other than github.com.
func GitHubKeys(ctx context.Context, user string) ([]string, error) {
	base := strings.TrimRight(cmp.Or(os.Getenv("GITHUB_API_URL"), "https://api.github.com"), "/")
	server, err := url.Parse(base)
	if err != nil || server.Host == "" {
		return nil, fmt.Errorf("GITHUB_API_URL is %q, which is not a URL", base)
	}
	site := &url.URL{Scheme: server.Scheme, Host: server.Host}
	if host := strings.TrimPrefix(site.Host, "api."); kindOfHost(host) == GitHub {
		site.Host = host
	}
	a := &api{site: site, token: findToken(ctx, GitHub, site)}
	a.useGitHub(base)
	var keys []string
	for _, list := range []string{"keys", "ssh_signing_keys"} {
		found, err := pages[struct{ Key string }](ctx, a, "/users/"+url.PathEscape(user)+"/"+list+"?per_page=100", 0)
		if hasStatus(err, http.StatusNotFound) {
			if list == "keys" {
				return nil, fmt.Errorf("%s has no user %s", site.Host, user)
			}
			// Older servers have no list of signing keys.
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("getting the keys of %s from %s: %w", user, site.Host, err)
		}
		for _, entry := range found {
			if !slices.Contains(keys, entry.Key) {
				keys = append(keys, entry.Key)
			}
		}
	}
	return keys, nil
}
