// Package tracker reads and writes issues on GitHub, GitLab, Jira and Gitea or Forgejo.
//
// A token is sent only to the host that it belongs to, even after a redirect, and plain http is used only on loopback.
// Rate limits and transient errors are retried within limits.
// A write that may have taken effect is repeated only after reading the issue shows that it did not.
package tracker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/base/hint"
)

// The kinds of tracker, which are the values of REPROBOX_TRACKER.
const (
	GitHub = "github"
	GitLab = "gitlab"
	Jira   = "jira"
	Gitea  = "gitea"
)

// The markups of a post's text.
const (
	Markdown   = "markdown"
	JiraMarkup = "jira"
)

// recentIssues is how far back Recent looks.
const recentIssues = 100

// Post is an issue's description or one of its comments. All of it is untrusted text.
type Post struct {
	URL, Author, Body string
	// Title is set only for an issue.
	Title   string
	Created time.Time
	// Attachments are the files that the tracker lists. GitHub and GitLab have only links in the text.
	Attachments []Attachment

	// issue is the number or key, in a post that is an issue.
	issue string
	// id identifies a comment, and account identifies its author.
	id, account string
}

// Attachment is a file that the tracker holds.
type Attachment struct {
	Name, URL, Author string
	Size              int64
	Created           time.Time
}

// File is a file to upload.
type File struct {
	Name    string
	Size    int64
	Content io.ReaderAt
}

// UploadSupport says how a file can be attached.
type UploadSupport struct {
	// ByAPI means that Upload is worth trying.
	ByAPI bool
	// ByHand means that the web page may accept the file even if the API does not.
	ByHand bool
}

// assumeUploadWorks assumes that an upload may work if the tracker refused a query about uploads. It returns any other error.
func assumeUploadWorks(err error) (UploadSupport, error) {
	if err == nil || Refused(err) || hasStatus(err, http.StatusUnauthorized) {
		return UploadSupport{ByAPI: true}, nil
	}
	return UploadSupport{}, err
}

// service is what differs between trackers. An issue is its number or key.
type service interface {
	issueURL(issue string) string
	read(ctx context.Context, issue string) ([]Post, error)
	recent(ctx context.Context) ([]Post, error)
	// labelled returns the open issues that have a label.
	labelled(ctx context.Context, label string) ([]Post, error)
	create(ctx context.Context, title, body string, wasApplied writeCheck) (Post, error)
	edit(ctx context.Context, issue, body string) error
	comment(ctx context.Context, issue, body string, wasApplied writeCheck) (Post, error)
	editComment(ctx context.Context, issue, id, body string) error
	// user returns the token's account, or "" if the tracker does not reveal it.
	user(ctx context.Context) (string, error)
	// accepts treats an empty issue as one that the user is about to open.
	accepts(ctx context.Context, issue string, file File) (UploadSupport, error)
	upload(ctx context.Context, issue string, file File, wasApplied writeCheck) (Attachment, error)
	// routes returns the ways to fetch a link to one of the tracker's uploads, or none for any other link.
	routes(issue, link string) []route
}

// Client is a project on a tracker, or one of its issues.
type Client struct {
	// Kind is GitHub, GitLab, Jira or Gitea.
	Kind string
	// Address is the canonical URL of the issue or the project.
	Address string
	// Markup is Markdown or JiraMarkup.
	Markup string
	// Limit is the most characters that a post holds.
	Limit int

	location location
	api      *api
	service  service
	// listed holds the links of the attachments that Read has seen on this issue.
	listed map[string]bool
}

// Open works out which tracker an issue's or a project's URL belongs to, and finds its token.
// If the URL does not show the kind of tracker, Open probes the host, without a token.
func Open(ctx context.Context, address string) (*Client, error) {
	at, err := locate(ctx, address)
	if err != nil {
		return nil, err
	}
	c := &Client{Kind: at.kind, Markup: Markdown, Limit: 65_536, location: at, listed: map[string]bool{}}
	c.api = &api{site: at.site, token: findToken(ctx, at.kind, at.site), header: http.Header{"Accept": {"application/json"}}}
	c.Address = at.site.String() + "/" + at.project
	switch at.kind {
	case GitHub:
		c.api.useGitHub(githubAPI(at.site))
		c.service = &github{forge{api: c.api, project: at.project}}
	case Gitea:
		c.api.base = at.site.String() + "/api/v1"
		c.service = &gitea{forge{api: c.api, project: at.project}}
	case GitLab:
		c.api.base, c.Limit = at.site.String()+"/api/v4", 1_000_000
		c.service = &gitlab{api: c.api, project: at.project}
	case Jira:
		c.api.base, c.Limit, c.Markup = at.site.String()+"/rest/api/2", 32_767, JiraMarkup
		if cloud := os.Getenv("JIRA_CLOUD_ID"); cloud != "" && kindOfHost(at.site.Host) == Jira {
			c.api.base = "https://api.atlassian.com/ex/jira/" + url.PathEscape(cloud) + "/rest/api/2"
		}
		c.service, c.Address = &jira{api: c.api, project: at.project}, at.site.String()+"/browse/"+at.project
	}
	if at.issue != "" {
		c.Address = c.service.issueURL(at.issue)
	}
	return c, nil
}

// IsIssue reports whether the client is at an issue rather than at a project.
func (c *Client) IsIssue() bool { return c.location.issue != "" }

// At returns the client of an issue that Recent, Labelled or Create gave.
func (c *Client) At(issue Post) *Client {
	at := *c
	at.location.issue, at.Address, at.listed = issue.issue, c.service.issueURL(issue.issue), map[string]bool{}
	return &at
}

// CanWrite returns nil if there is a token, and otherwise an error that says how to provide one.
func (c *Client) CanWrite() error {
	if c.api.token.header == "" {
		return hint.Add(fmt.Errorf("posting to %s needs a token", c.Address), "%s", c.api.token.advice)
	}
	return nil
}

// Read returns the issue and then all its comments, oldest first.
func (c *Client) Read(ctx context.Context) ([]Post, error) {
	posts, err := c.service.read(ctx, c.location.issue)
	for _, post := range posts {
		for _, attachment := range post.Attachments {
			c.listed[attachment.URL] = true
		}
	}
	return posts, c.failed("reading", err)
}

// Recent returns the newest issues that the user opened in the project, without their comments.
// If the user is unknown, it returns anyone's issues.
func (c *Client) Recent(ctx context.Context) ([]Post, error) {
	posts, err := c.service.recent(ctx)
	return posts, c.failed("listing the issues of", err)
}

// Labelled returns the project's open issues that have a label, the oldest first, without their comments.
func (c *Client) Labelled(ctx context.Context, label string) ([]Post, error) {
	if label == "" || strings.Contains(label, ",") && c.Kind != Jira { // the trackers would treat it as a list
		return nil, fmt.Errorf("--label takes the name of one label, with no comma, and not %q", label)
	}
	posts, err := c.service.labelled(ctx, label)
	slices.Reverse(posts)
	slices.SortStableFunc(posts, func(a, b Post) int { return a.Created.Compare(b.Created) })
	return posts, c.failed("listing the issues of", err)
}

// Project returns the project's path or key.
func (c *Client) Project() string { return c.location.project }

// Create opens an issue. If the response is lost, same identifies the new issue among the recent ones.
func (c *Client) Create(ctx context.Context, title, body string, same func(Post) bool) (Post, error) {
	post, err := writeOnce(ctx, c.Recent, same, func(wasApplied writeCheck) (Post, error) { return c.service.create(ctx, title, body, wasApplied) })
	return post, c.failed("opening an issue in", err)
}

// Comment adds a comment. If the response is lost, same identifies the new comment among the issue's posts.
func (c *Client) Comment(ctx context.Context, body string, same func(Post) bool) (Post, error) {
	post, err := writeOnce(ctx, c.Read, same, func(wasApplied writeCheck) (Post, error) {
		return c.service.comment(ctx, c.location.issue, body, wasApplied)
	})
	return post, c.failed("commenting on", err)
}

// Edit replaces the issue's description.
func (c *Client) Edit(ctx context.Context, body string) error {
	return c.failed("editing", c.service.edit(ctx, c.location.issue, body))
}

// EditComment replaces a comment's text.
func (c *Client) EditComment(ctx context.Context, comment Post, body string) error {
	return c.failed("editing a comment on", c.service.editComment(ctx, c.location.issue, comment.id, body))
}

// Own returns a function that reports whether a post is by the token's user. A CI workflow's token has no user, and posts as a bot.
func (c *Client) Own(ctx context.Context) (func(Post) bool, error) {
	user, err := c.service.user(ctx)
	return func(post Post) bool {
		if user == "" {
			return c.Kind == GitHub && strings.HasSuffix(post.account, "[bot]") || c.Kind == Gitea && (post.account == "gitea-actions" || post.account == "forgejo-actions")
		}
		return post.account == user
	}, c.failed("looking up the token's user for", err)
}

// Accepts reports how a file can be attached, judging only by its name and size.
// If the tracker does not publish its limits, an upload is assumed to work.
func (c *Client) Accepts(ctx context.Context, file File) (UploadSupport, error) {
	room, err := c.service.accepts(ctx, c.location.issue, file)
	return room, c.failed("checking the upload limits of", err)
}

// Upload adds a file to the issue. Its name should be one that no attachment of the issue has.
func (c *Client) Upload(ctx context.Context, file File) (Attachment, error) {
	list := func(ctx context.Context) ([]Attachment, error) {
		posts, err := c.Read(ctx)
		if err != nil {
			return nil, err
		}
		return posts[0].Attachments, nil
	}
	same := func(a Attachment) bool { return a.Name == file.Name && a.Size == file.Size }
	attachment, err := writeOnce(ctx, list, same, func(wasApplied writeCheck) (Attachment, error) {
		return c.service.upload(ctx, c.location.issue, file, wasApplied)
	})
	return attachment, c.failed("uploading "+file.Name+" to", err)
}

// writeOnce runs a write. If the response is lost but the write took effect, it takes the result from list.
func writeOnce[T any](ctx context.Context, list func(context.Context) ([]T, error), same func(T) bool, write func(writeCheck) (T, error)) (T, error) {
	var found T
	written, err := write(func() (bool, error) {
		all, err := list(ctx)
		at := slices.IndexFunc(all, same)
		if at >= 0 {
			found = all[at]
		}
		return at >= 0, err
	})
	if errors.Is(err, errAlreadyApplied) {
		return found, nil
	}
	return written, err
}

func (c *Client) failed(action string, err error) error {
	if err != nil {
		return fmt.Errorf("%s %s: %w", action, c.Address, err)
	}
	return nil
}
