package tracker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/base/hint"
)

// jira uses version 2 of the API, which takes wiki markup on both Cloud and Data Center.
type jira struct {
	api     *api
	project string
}

type jiraUser struct{ DisplayName, Name, AccountID string }

func (u jiraUser) String() string { return cmp.Or(u.DisplayName, u.Name) }

// account returns the account ID on Cloud, or the user name on Data Center. A display name is not unique, since anyone can choose one.
func (u jiraUser) account() string { return cmp.Or(u.AccountID, u.Name) }

type jiraIssue struct {
	Key    string
	Fields struct {
		Summary, Description, Created string
		Creator                       jiraUser
		Attachment                    []jiraAttachment
	}
}

type jiraComment struct {
	ID, Body, Created string
	Author            jiraUser
}

type jiraAttachment struct {
	Filename, Content, Created string
	Size                       int64
	Author                     jiraUser
}

// attachment rewrites the link to use the API's host, which for a scoped token differs from the site's.
func (j *jira) attachment(a jiraAttachment) Attachment {
	if _, id, found := strings.Cut(a.Content, "/rest/api/2/attachment/content/"); found && !strings.HasPrefix(j.api.base, j.api.site.String()) {
		a.Content = j.api.base + "/attachment/content/" + id
	}
	return Attachment{Name: a.Filename, URL: a.Content, Size: a.Size, Author: a.Author.String(), Created: jiraTime(a.Created)}
}

// jiraTime parses Jira's times, whose offsets have no colon. They are only used to sort posts, so an invalid time sorts first.
func jiraTime(text string) time.Time {
	at, _ := time.Parse("2006-01-02T15:04:05Z0700", text)
	return at
}

func (j *jira) issueURL(issue string) string { return j.api.site.String() + "/browse/" + issue }

func (j *jira) issue(found jiraIssue) Post {
	fields := found.Fields
	post := Post{URL: j.issueURL(found.Key), Title: fields.Summary, Author: fields.Creator.String(), Body: fields.Description, Created: jiraTime(fields.Created), issue: found.Key}
	for _, a := range fields.Attachment {
		post.Attachments = append(post.Attachments, j.attachment(a))
	}
	return post
}

func (j *jira) note(issue string, c jiraComment) Post {
	address := j.issueURL(issue) + "?focusedCommentId=" + url.QueryEscape(c.ID)
	return Post{URL: address, Author: c.Author.String(), Body: c.Body, Created: jiraTime(c.Created), id: c.ID, account: c.Author.account()}
}

func (j *jira) read(ctx context.Context, issue string) ([]Post, error) {
	var top jiraIssue
	if err := j.api.get(ctx, "/issue/"+issue+"?fields=summary,description,created,creator,attachment", &top); err != nil {
		return nil, err
	}
	posts := []Post{j.issue(top)}
	for range maxPages {
		var page struct {
			Total    int
			Comments []jiraComment
		}
		if err := j.api.get(ctx, fmt.Sprintf("/issue/%s/comment?orderBy=created&maxResults=100&startAt=%d", issue, len(posts)-1), &page); err != nil {
			return nil, err
		}
		for _, comment := range page.Comments {
			posts = append(posts, j.note(issue, comment))
		}
		if len(page.Comments) == 0 || len(posts)-1 >= page.Total {
			return posts, nil
		}
	}
	return nil, errTooManyPages
}

func (j *jira) recent(ctx context.Context) ([]Post, error) {
	jql := "project = " + strconv.Quote(j.project)
	if j.api.token.header != "" {
		jql += " AND creator = currentUser()"
	}
	return j.search(ctx, jql, recentIssues)
}

func (j *jira) labelled(ctx context.Context, label string) ([]Post, error) {
	return j.search(ctx, fmt.Sprintf("project = %q AND labels = %q AND statusCategory != Done", j.project, label), 0)
}

// search returns all issues that a query selects, the newest first, or enough of them if that is not 0.
func (j *jira) search(ctx context.Context, jql string, enough int) (posts []Post, err error) {
	query := url.Values{"jql": {jql + " ORDER BY created DESC"}, "fields": {"description,created,creator"}, "maxResults": {strconv.Itoa(recentIssues)}}
	route := "/search/jql?"
	for range maxPages {
		var found struct {
			Issues        []jiraIssue
			NextPageToken string
			Total         int
		}
		// Cloud has only the first route, and Data Center only the second.
		err := j.api.get(ctx, route+query.Encode(), &found)
		if hasStatus(err, http.StatusNotFound, http.StatusMethodNotAllowed) {
			route = "/search?"
			err = j.api.get(ctx, route+query.Encode(), &found)
		}
		for _, issue := range found.Issues {
			posts = append(posts, j.issue(issue))
		}
		switch {
		case err != nil || len(found.Issues) == 0 || enough > 0 && len(posts) >= enough:
			return posts, err
		case found.NextPageToken != "":
			query.Set("nextPageToken", found.NextPageToken)
		case len(posts) < found.Total:
			query.Set("startAt", strconv.Itoa(len(posts)))
		default:
			return posts, nil
		}
	}
	return nil, errTooManyPages
}

func (j *jira) create(ctx context.Context, title, body string, wasApplied writeCheck) (Post, error) {
	var project struct {
		IssueTypes []struct {
			ID, Name string
			Subtask  bool
		}
	}
	if err := j.api.get(ctx, "/project/"+j.project, &project); err != nil {
		return Post{}, err
	}
	var kind string
	for _, candidate := range project.IssueTypes {
		if !candidate.Subtask && (kind == "" || strings.EqualFold(candidate.Name, "bug")) {
			kind = candidate.ID
		}
	}
	fields := map[string]any{
		"project": map[string]string{"key": j.project}, "issuetype": map[string]string{"id": kind}, "summary": title, "description": body,
	}
	var created jiraIssue
	err := j.api.post(ctx, "/issue", map[string]any{"fields": fields}, func() (bool, error) {
		// The search lags behind, so not finding the issue proves nothing.
		found, err := wasApplied()
		if err == nil && !found {
			err = hint.Add(errors.New("a new issue can take a minute to appear in Jira's search"), "try again in a minute")
		}
		return found, err
	}, &created)
	return j.issue(created), err
}

func (j *jira) edit(ctx context.Context, issue, body string) error {
	document := map[string]any{"fields": map[string]string{"description": body}}
	return j.api.write(ctx, request{method: http.MethodPut, url: j.api.base + "/issue/" + issue}, document, nil)
}

func (j *jira) comment(ctx context.Context, issue, body string, wasApplied writeCheck) (Post, error) {
	var created jiraComment
	err := j.api.post(ctx, "/issue/"+issue+"/comment", map[string]string{"body": body}, wasApplied, &created)
	return j.note(issue, created), err
}

func (j *jira) editComment(ctx context.Context, issue, id, body string) error {
	return j.api.write(ctx, request{method: http.MethodPut, url: j.api.base + "/issue/" + issue + "/comment/" + url.PathEscape(id)}, map[string]string{"body": body}, nil)
}

func (j *jira) user(ctx context.Context) (string, error) {
	var user jiraUser
	err := j.api.get(ctx, "/myself", &user)
	return user.account(), err
}

func (j *jira) accepts(ctx context.Context, _ string, file File) (UploadSupport, error) {
	var settings struct {
		Enabled     bool
		UploadLimit int64
	}
	if err := j.api.get(ctx, "/attachment/meta", &settings); err != nil {
		return assumeUploadWorks(err)
	}
	return UploadSupport{ByAPI: settings.Enabled && file.Size <= settings.UploadLimit}, nil
}

func (j *jira) upload(ctx context.Context, issue string, file File, wasApplied writeCheck) (Attachment, error) {
	var created []jiraAttachment
	if err := j.api.postFile(ctx, "/issue/"+issue+"/attachments", "file", file, wasApplied, &created); err != nil {
		return Attachment{}, err
	}
	if len(created) != 1 {
		return Attachment{}, fmt.Errorf("the response lists %d attachments, not 1", len(created))
	}
	return j.attachment(created[0]), nil
}

// routes returns nil: attachments are numbered sequentially, so a link could name another issue's attachment.
// Only the attachments that this issue lists are fetched with the token.
func (*jira) routes(string, string) []route { return nil }
