package git

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"regexp"
	"strings"
)

// This file finds the pages on which people discuss commits.

var (
	projectPage = regexp.MustCompile(`^https://(github\.com|gitlab\.com|codeberg\.org)/[\w.-]+/[\w.-]+`)
	// PyTorch's bot and Gitea write the whole address.
	linkedRequest   = regexp.MustCompile(`(?m)^(?:Pull Request resolved|Reviewed-on|Pull-Request): (https?://[\w.:/-]+/\d+)\s*$`)
	numberedSubject = regexp.MustCompile(`^Merge pull request #(\d+)|\(#(\d+)\)(?: from \S+ into \S+)?$|^PR #(\d+):`)
	mergeRequest    = regexp.MustCompile(`(?m)^See merge request \S*!(\d+)`)
)

// Home returns the page of the project whose pull requests the commits name, or "". declared is the one in the
// package's metadata, which counts for more than an origin of the same name: that may be a fork or a mirror.
func (r *Repo) Home(ctx context.Context, declared string) string {
	declared, origin := strings.TrimSuffix(projectPage.FindString(declared), ".git"), pageOf(r.Remote(ctx, "origin"))
	if declared != "" && strings.EqualFold(path.Base(declared), path.Base(origin)) {
		origin = declared
	}
	return cmp.Or(pageOf(r.Remote(ctx, "upstream")), origin, declared)
}

func pageOf(remote string) string {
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

// PullRequest returns the address of the one that a commit's message names, or "".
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
	case parts == nil || strings.Contains(home, "gitlab"): // there # is an issue's
		return ""
	case strings.Contains(home, "github"):
		return home + "/pull/" + cmp.Or(parts[1:]...)
	}
	return home + "/pulls/" + cmp.Or(parts[1:]...)
}
