package tracker

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// probe asks a host, with no token, which tracker it is and how many of a path's segments are its
// own. kind is empty, or GitLab where only the second question is open.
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
		response, err := asker.send(ctx, request{method: http.MethodGet, url: under(site, segments[:guess.depth]).String() + guess.path, probe: true})
		if err != nil {
			return "", 0, fmt.Errorf("asking %s which tracker it is: %w", site.Host, err)
		}
		found := answersAs(guess.kind, response)
		_ = response.Body.Close()
		if found {
			return guess.kind, guess.depth, nil
		}
	}
	if kind == "" {
		return "", 0, fmt.Errorf("cannot tell which tracker %s is; set REPROBOX_TRACKER to github, gitlab, jira or gitea", site.Host)
	}
	return kind, 0, nil
}

// answersAs knows each tracker by its answer, also where it refuses everyone who has not signed in.
func answersAs(kind string, response *http.Response) bool {
	var said struct{ Version, Message string }
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&said)
	switch kind {
	case GitHub:
		return response.Header.Get("X-GitHub-Enterprise-Version") != "" || response.Header.Get("X-GitHub-Request-Id") != ""
	case Gitea:
		return said.Version != "" || strings.Contains(said.Message, "signed in user")
	default:
		return said.Version != "" || said.Message == "401 Unauthorized"
	}
}
