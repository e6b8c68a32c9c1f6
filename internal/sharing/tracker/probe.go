package tracker

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
)

// probe finds out, without a token, which tracker a host runs and how many of the path's segments are its base path. kind is
// empty, or GitLab if only the base path is unknown.
func probe(ctx context.Context, site *url.URL, segments []string, kind string) (string, int, error) {
	type guess struct {
		kind, path string
		depth      int
	}
	var guesses []guess
	if kind == "" {
		if len(segments) == 2 {
			guesses = append(guesses, guess{GitHub, "/api/v3/meta", 0})
		}
		guesses = append(guesses, guess{Gitea, "/api/v1/version", len(segments) - 2})
	} else if len(segments) == 2 {
		return kind, 0, nil
	}
	for depth := range len(segments) - 1 {
		guesses = append(guesses, guess{GitLab, "/api/v4/version", depth})
	}
	asker := &api{site: site}
	for _, guess := range guesses {
		response, err := asker.send(ctx, request{method: http.MethodGet, url: withPath(site, segments[:guess.depth]).String() + guess.path, probe: true})
		if err != nil {
			return "", 0, fmt.Errorf("asking %s which tracker it is: %w", site.Host, err)
		}
		found := respondsLike(guess.kind, response)
		_ = response.Body.Close()
		if found {
			return guess.kind, guess.depth, nil
		}
	}
	if kind == "" {
		return "", 0, hint.Add(fmt.Errorf("cannot tell which tracker %s is", site.Host), "set REPROBOX_TRACKER to github, gitlab, jira or gitea")
	}
	return kind, 0, nil
}

// respondsLike reports whether a response comes from a tracker of the given kind, even one that refuses anonymous users.
func respondsLike(kind string, response *http.Response) bool {
	var body struct{ Version, Message string }
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&body)
	switch kind {
	case GitHub:
		return response.Header.Get("X-GitHub-Enterprise-Version") != "" || response.Header.Get("X-GitHub-Request-Id") != ""
	case Gitea:
		return body.Version != "" || strings.Contains(body.Message, "signed in user")
	default:
		return body.Version != "" || body.Message == "401 Unauthorized"
	}
}
