package tracker

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// forge is the part of the API that GitHub and Gitea share.
type forge struct {
	api     *api
	project string
}

type forgePost struct {
	ID          int64
	Number      int64
	URL         string `json:"html_url"`
	Title, Body string
	Labels      []struct{ Name string }
	PullRequest *struct{} `json:"pull_request"`
	User        struct{ Login string }
	Created     time.Time `json:"created_at"`
	// Only Gitea has Assets.
	Assets []asset
}

type asset struct {
	Name, UUID string
	Size       int64
	Created    time.Time `json:"created_at"`
}

func (f *forge) repository() string { return "/repos/" + f.project }

func (f *forge) issueURL(issue string) string {
	return f.api.site.String() + "/" + f.project + "/issues/" + issue
}

func (f *forge) posts(found ...forgePost) []Post {
	var posts []Post
	for _, p := range found {
		post := Post{URL: p.URL, Title: p.Title, Author: p.User.Login, Body: p.Body, Created: p.Created, issue: strconv.FormatInt(p.Number, 10)}
		post.id, post.account = strconv.FormatInt(p.ID, 10), p.User.Login
		for _, a := range p.Assets {
			post.Attachments = append(post.Attachments, f.attachment(a))
		}
		posts = append(posts, post)
	}
	return posts
}

// attachment builds the link itself, because the link in the response uses the server's internal host name.
func (f *forge) attachment(a asset) Attachment {
	return Attachment{Name: a.Name, Size: a.Size, Created: a.Created, URL: f.api.site.String() + "/attachments/" + url.PathEscape(a.UUID)}
}

func (f *forge) read(ctx context.Context, issue string) ([]Post, error) {
	var top forgePost
	if err := f.api.get(ctx, f.repository()+"/issues/"+issue, &top); err != nil {
		return nil, err
	}
	// Gitea gives all comments at once.
	comments, err := pages[forgePost](ctx, f.api, f.repository()+"/issues/"+issue+"/comments?per_page=100", 0)
	if err != nil {
		return nil, err
	}
	return f.posts(append([]forgePost{top}, comments...)...), nil
}

// user returns the token's owner, or "" if there is no token or it may not query its owner.
func (f *forge) user(ctx context.Context) (string, error) {
	var user struct{ Login string }
	if f.api.token.header != "" {
		if err := f.api.get(ctx, "/user", &user); err != nil && !Refused(err) {
			return "", err
		}
	}
	return user.Login, nil
}

// list returns the newest issues. byUser is the name of the parameter that selects an author.
func (f *forge) list(ctx context.Context, query url.Values, byUser string) ([]Post, error) {
	user, err := f.user(ctx)
	if err != nil {
		return nil, err
	}
	query.Set("state", "all")
	if user != "" {
		query.Set(byUser, user)
	}
	issues, err := pages[forgePost](ctx, f.api, f.repository()+"/issues?"+query.Encode(), recentIssues)
	return f.posts(issues...), err
}

// listLabelled looks at each issue's labels itself. Gitea lists every issue for a label that does not exist, and GitHub lists pull requests too.
func (f *forge) listLabelled(ctx context.Context, query url.Values, label string) ([]Post, error) {
	query.Set("state", "open")
	query.Set("labels", label)
	issues, err := pages[forgePost](ctx, f.api, f.repository()+"/issues?"+query.Encode(), 0)
	return f.posts(slices.DeleteFunc(issues, func(p forgePost) bool {
		return p.PullRequest != nil || !slices.ContainsFunc(p.Labels, func(l struct{ Name string }) bool { return strings.EqualFold(l.Name, label) })
	})...), err
}

func (f *forge) create(ctx context.Context, title, body string, wasApplied writeCheck) (Post, error) {
	var created forgePost
	err := f.api.post(ctx, f.repository()+"/issues", map[string]string{"title": title, "body": body}, wasApplied, &created)
	return f.posts(created)[0], err
}

func (f *forge) edit(ctx context.Context, issue, body string) error {
	return f.api.write(ctx, request{method: http.MethodPatch, url: f.api.base + f.repository() + "/issues/" + issue}, map[string]string{"body": body}, nil)
}

func (f *forge) editComment(ctx context.Context, _, id, body string) error {
	return f.api.write(ctx, request{method: http.MethodPatch, url: f.api.base + f.repository() + "/issues/comments/" + id}, map[string]string{"body": body}, nil)
}

func (f *forge) comment(ctx context.Context, issue, body string, wasApplied writeCheck) (Post, error) {
	var created forgePost
	err := f.api.post(ctx, f.repository()+"/issues/"+issue+"/comments", map[string]string{"body": body}, wasApplied, &created)
	return f.posts(created)[0], err
}
