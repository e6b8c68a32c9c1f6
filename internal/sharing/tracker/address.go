package tracker

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
)

// location is the tracker, project and issue that a URL names.
type location struct {
	// kind is empty if the URL alone does not show it.
	kind string
	// site is the tracker's root, with the path that it is served under.
	site *url.URL
	// project is a path or a Jira key. Until the site's base path is known, project includes that path too.
	project, issue string
}

var (
	forgePath = regexp.MustCompile(`^/([\w.+-]+(?:/[\w.+-]+)+?)(?:(/-)?/(?:issues|work_items|pulls?)(?:/(\d+)|/new|/new/choose)?)?$`)
	jiraPath  = regexp.MustCompile(`^(.*?)(?:/jira/[a-z]+(?:/c)?)?/(?:browse|projects)/([A-Z][A-Z0-9_]*)(?:(-\d+)|/.*)?$`)
	jiraKey   = regexp.MustCompile(`^([A-Z][A-Z0-9_]*)-\d+$`)
)

// IsIssue reports whether a URL looks like an issue's. It uses no network.
func IsIssue(address string) bool {
	at, err := parse(address, "")
	return err == nil && at.issue != ""
}

func locate(ctx context.Context, address string) (location, error) {
	kind := strings.ToLower(os.Getenv("REPROBOX_TRACKER"))
	if !slices.Contains([]string{"", GitHub, GitLab, Jira, Gitea}, kind) {
		return location{}, fmt.Errorf("REPROBOX_TRACKER is %q, but must be github, gitlab, jira or gitea", kind)
	}
	at, err := parse(address, kind)
	if err != nil {
		return at, err
	}
	if err := checkScheme(at.site); err != nil {
		return at, err
	}
	// depth is how many of the path's segments belong to the site.
	segments, depth := strings.Split(at.project, "/"), 0
	switch {
	case at.kind == Jira:
		return at, nil
	case at.kind == Gitea:
		depth = len(segments) - 2
	case at.kind == "", at.kind == GitLab && kindOfHost(at.site.Host) == "":
		if at.kind, depth, err = probe(ctx, at.site, segments, at.kind); err != nil {
			return at, err
		}
	case at.kind == GitHub && len(segments) != 2:
		return at, errAddress(address)
	}
	at.site, at.project = withPath(at.site, segments[:depth]), strings.Join(segments[depth:], "/")
	return at, nil
}

// parse reads a URL without any request. kind, if set, overrides the tracker that the URL's form suggests.
func parse(address, kind string) (location, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || (u.Scheme != "https" && u.Scheme != "http") {
		return location{}, errAddress(address)
	}
	host := strings.ToLower(u.Host)
	if host == "www.github.com" || host == "www.gitlab.com" {
		host = strings.TrimPrefix(host, "www.")
	}
	at := location{kind: cmp.Or(kind, kindOfHost(host)), site: &url.URL{Scheme: u.Scheme, Host: host}}
	path := strings.TrimRight(u.Path, "/")
	forge, jira := forgePath.FindStringSubmatch(path), jiraPath.FindStringSubmatch(path)
	numbered := forge != nil && forge[3] != ""
	switch {
	case jira != nil && (at.kind == Jira || at.kind == "" && !numbered):
		at.kind, at.site.Path, at.project = Jira, jira[1], jira[2]
		// Boards and lists name the open issue in the query or in the last segment.
		for _, key := range []string{jira[2] + jira[3], u.Query().Get("selectedIssue"), path[strings.LastIndex(path, "/")+1:]} {
			if match := jiraKey.FindStringSubmatch(key); match != nil {
				at.issue, at.project = key, match[1]
				break
			}
		}
	case forge != nil && at.kind != Jira && !slices.ContainsFunc(strings.Split(forge[1], "/"), isReservedSegment):
		at.project, at.issue = strings.TrimSuffix(forge[1], ".git"), forge[3]
		if forge[2] != "" {
			at.kind = cmp.Or(at.kind, GitLab)
		}
	default:
		return location{}, errAddress(address)
	}
	return at, nil
}

func isReservedSegment(segment string) bool {
	return segment == "-" || segment == "." || segment == ".."
}

func kindOfHost(host string) string {
	switch {
	case host == "github.com", strings.HasSuffix(host, ".ghe.com"):
		return GitHub
	case host == "gitlab.com":
		return GitLab
	case host == "codeberg.org", host == "gitea.com":
		return Gitea
	case strings.HasSuffix(host, ".atlassian.net"):
		return Jira
	}
	return ""
}

func withPath(site *url.URL, segments []string) *url.URL {
	return &url.URL{Scheme: site.Scheme, Host: site.Host, Path: strings.TrimSuffix("/"+strings.Join(segments, "/"), "/")}
}

func errAddress(address string) error {
	return fmt.Errorf("%q is not the URL of an issue or a project, such as https://HOST/OWNER/REPOSITORY/issues/1 or https://HOST/browse/KEY-1", address)
}
