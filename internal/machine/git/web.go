package git

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"regexp"
	"strings"
)

// This file finds the web pages of projects and pull requests.

var (
	projectPage = regexp.MustCompile(`^https://(github\.com|gitlab\.com|codeberg\.org)/[\w.-]+/[\w.-]+`)
	// PyTorch's bot and Gitea write the whole URL.
	linkedRequest   = regexp.MustCompile(`(?m)^(?:Pull Request resolved|Reviewed-on|Pull-Request): (https?://[\w.:/-]+/\d+)\s*$`)
	numberedSubject = regexp.MustCompile(`^Merge pull request #(\d+)|\(#(\d+)\)(?: from \S+ into \S+)?$|^PR #(\d+):`)
	mergeRequest    = regexp.MustCompile(`(?m)^See merge request \S*!(\d+)`)
)

// Home returns the web URL of the project whose pull requests the commits name, or "". declared is the URL in the package's metadata.
// It takes precedence over an origin with the same name, which may be a fork or a mirror.
func (r *Repo) Home(ctx context.Context, declared string) string {
	declared, origin := strings.TrimSuffix(projectPage.FindString(declared), ".git"), webURL(r.Remote(ctx, "origin"))
	if declared != "" && strings.EqualFold(path.Base(declared), path.Base(origin)) {
		origin = declared
	}
	return cmp.Or(webURL(r.Remote(ctx, "upstream")), origin, declared)
}

func webURL(remote string) string {
	address, err := url.Parse(remote)
	if err != nil || address.Host == "" {
		return ""
	}
	page := url.URL{Scheme: address.Scheme, Host: address.Host, Path: strings.TrimSuffix(strings.TrimSuffix(address.Path, "/"), ".git")}
	if !strings.HasPrefix(page.Scheme, "http") {
		page.Scheme, page.Host = "https", address.Hostname()
	}
	return page.String()
}

// PullRequest returns the URL of the pull request that a commit's message names, or "".
func (c Commit) PullRequest(home string) string {
	if parts := linkedRequest.FindStringSubmatch(c.Body); parts != nil {
		return parts[1]
	}
	if home == "" {
		return ""
	}
	if parts := mergeRequest.FindStringSubmatch(c.Body); parts != nil {
		return home + "/-/merge_requests/" + parts[1]
	}
	parts := numberedSubject.FindStringSubmatch(c.Subject)
	switch {
	case parts == nil || strings.Contains(home, "gitlab"): // on GitLab, #N is an issue
		return ""
	case strings.Contains(home, "github"):
		return home + "/pull/" + cmp.Or(parts[1:]...)
	}
	return home + "/pulls/" + cmp.Or(parts[1:]...)
}
