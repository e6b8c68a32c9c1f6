package tracker

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/reprobox/reprobox/internal/base/hint"
)

// gitlabUploadBytes is the default limit. Only an administrator can query a server's actual limit.
const gitlabUploadBytes = 100 << 20

var gitlabUpload = regexp.MustCompile(`^(.*)(/uploads/[0-9a-f]{32}/[^/]+)$`)

type gitlab struct {
	api     *api
	project string
	// id is the project's number, once an issue has been read.
	id int64
}

type gitlabPost struct {
	ID, IID                  int64
	ProjectID                int64 `json:"project_id"`
	Title, Description, Body string
	Author                   struct{ Username string }
	Created                  time.Time `json:"created_at"`
	System                   bool
}

func (g *gitlab) path() string { return "/projects/" + url.PathEscape(g.project) }

func (g *gitlab) issueURL(issue string) string {
	return g.api.site.String() + "/" + g.project + "/-/issues/" + issue
}

func (g *gitlab) issue(p gitlabPost) Post {
	issue := strconv.FormatInt(p.IID, 10)
	return Post{URL: g.issueURL(issue), Title: p.Title, Author: p.Author.Username, Body: p.Description, Created: p.Created, issue: issue}
}

func (g *gitlab) note(issue string, p gitlabPost) Post {
	id := strconv.FormatInt(p.ID, 10)
	return Post{URL: g.issueURL(issue) + "#note_" + id, Author: p.Author.Username, Body: p.Body, Created: p.Created, id: id, account: p.Author.Username}
}

func (g *gitlab) read(ctx context.Context, issue string) ([]Post, error) {
	var top gitlabPost
	if err := g.api.get(ctx, g.path()+"/issues/"+issue, &top); err != nil {
		return nil, err
	}
	g.id = top.ProjectID
	var notes []gitlabPost
	var err error
	if g.api.token.header == "" {
		notes, err = g.publicNotes(ctx, issue)
	} else {
		notes, err = pages[gitlabPost](ctx, g.api, g.path()+"/issues/"+issue+"/notes?order_by=created_at&sort=asc&per_page=100", 0)
	}
	if err != nil {
		return nil, err
	}
	posts := []Post{g.issue(top)}
	for _, note := range notes {
		if !note.System {
			posts = append(posts, g.note(issue, note))
		}
	}
	return posts, nil
}

const notesQuery = `query($project: ID!, $issue: String!, $after: String) { project(fullPath: $project) { issue(iid: $issue) {
notes(first: 100, after: $after) { nodes { id body system createdAt author { username } } pageInfo { hasNextPage endCursor } } } } }`

// publicNotes uses GraphQL, because the REST API wants a token even for the notes of a public issue.
func (g *gitlab) publicNotes(ctx context.Context, issue string) ([]gitlabPost, error) {
	var notes []gitlabPost
	variables := map[string]string{"project": g.project, "issue": issue}
	for range maxPages {
		var answer struct {
			Data struct {
				Project struct{ Issue struct{ Notes *notesPage } }
			}
		}
		query := request{method: http.MethodPost, url: g.api.site.String() + "/api/graphql"}
		if err := g.api.write(ctx, query, map[string]any{"query": notesQuery, "variables": variables}, &answer); err != nil {
			return nil, err
		}
		page := answer.Data.Project.Issue.Notes
		if page == nil {
			return nil, hint.Add(errors.New("the issue's comments need a token"), "%s", g.api.token.advice)
		}
		for _, node := range page.Nodes {
			// An ID is like gid://gitlab/Note/7.
			id, _ := strconv.ParseInt(path.Base(node.ID), 10, 64)
			notes = append(notes, gitlabPost{ID: id, Body: node.Body, Author: node.Author, Created: node.CreatedAt, System: node.System})
		}
		if !page.PageInfo.HasNextPage {
			slices.SortStableFunc(notes, func(x, y gitlabPost) int { return x.Created.Compare(y.Created) })
			return notes, nil
		}
		variables["after"] = page.PageInfo.EndCursor
	}
	return nil, errTooManyPages
}

type notesPage struct {
	Nodes []struct {
		ID, Body  string
		System    bool
		CreatedAt time.Time
		Author    struct{ Username string }
	}
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

func (g *gitlab) recent(ctx context.Context) ([]Post, error) {
	scope := "created_by_me"
	if g.api.token.header == "" {
		scope = "all"
	}
	return g.list(ctx, url.Values{"scope": {scope}}, recentIssues)
}

func (g *gitlab) labelled(ctx context.Context, label string) ([]Post, error) {
	return g.list(ctx, url.Values{"scope": {"all"}, "state": {"opened"}, "labels": {label}}, 0)
}

// list returns all issues that a query selects, or enough of them if that is not 0.
func (g *gitlab) list(ctx context.Context, query url.Values, enough int) ([]Post, error) {
	issues, err := pages[gitlabPost](ctx, g.api, g.path()+"/issues?per_page=100&"+query.Encode(), enough)
	var posts []Post
	for _, issue := range issues {
		posts = append(posts, g.issue(issue))
	}
	return posts, err
}

func (g *gitlab) create(ctx context.Context, title, body string, wasApplied writeCheck) (Post, error) {
	var created gitlabPost
	err := g.api.post(ctx, g.path()+"/issues", map[string]string{"title": title, "description": body}, wasApplied, &created)
	return g.issue(created), err
}

func (g *gitlab) edit(ctx context.Context, issue, body string) error {
	return g.api.write(ctx, request{method: http.MethodPut, url: g.api.base + g.path() + "/issues/" + issue}, map[string]string{"description": body}, nil)
}

func (g *gitlab) comment(ctx context.Context, issue, body string, wasApplied writeCheck) (Post, error) {
	var created gitlabPost
	err := g.api.post(ctx, g.path()+"/issues/"+issue+"/notes", map[string]string{"body": body}, wasApplied, &created)
	return g.note(issue, created), err
}

func (g *gitlab) editComment(ctx context.Context, issue, id, body string) error {
	return g.api.write(ctx, request{method: http.MethodPut, url: g.api.base + g.path() + "/issues/" + issue + "/notes/" + id}, map[string]string{"body": body}, nil)
}

func (g *gitlab) user(ctx context.Context) (string, error) {
	var user struct{ Username string }
	err := g.api.get(ctx, "/user", &user)
	return user.Username, err
}

func (*gitlab) accepts(_ context.Context, _ string, file File) (UploadSupport, error) {
	return UploadSupport{ByAPI: file.Size <= gitlabUploadBytes}, nil
}

// upload is safe to repeat: an upload that no text links to is not shown anywhere.
func (g *gitlab) upload(ctx context.Context, _ string, file File, _ writeCheck) (Attachment, error) {
	var created struct{ URL string }
	err := g.api.postFile(ctx, g.path()+"/uploads", "file", file, nil, &created)
	return Attachment{Name: file.Name, Size: file.Size, URL: created.URL}, err
}

// routes tries the API first, because the web links ignore tokens.
// The web links work for public projects, and their form differs between GitLab releases.
func (g *gitlab) routes(_, link string) []route {
	at, ok := pathOn(g.api.site, link)
	match := gitlabUpload.FindStringSubmatch(at)
	byID := fmt.Sprintf("/-/project/%d", g.id)
	if !ok || match == nil || !slices.Contains([]string{"", byID, "/" + g.project}, match[1]) {
		return nil
	}
	site, upload := g.api.site.String(), match[2]
	return []route{{g.api.base + g.path() + upload, always}, {url: site + byID + upload}, {url: site + "/" + g.project + upload}}
}
