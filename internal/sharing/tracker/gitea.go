package tracker

import (
	"context"
	"net/url"
	"path"
	"slices"
	"strings"
)

// gitea serves Forgejo too.
type gitea struct{ forge }

func (g *gitea) recent(ctx context.Context) ([]Post, error) {
	return g.list(ctx, url.Values{"limit": {"50"}, "type": {"issues"}}, "created_by")
}

func (g *gitea) labelled(ctx context.Context, label string) ([]Post, error) {
	return g.listLabelled(ctx, url.Values{"limit": {"50"}, "type": {"issues"}}, label)
}

func (g *gitea) accepts(ctx context.Context, issue string, file File) (UploadSupport, error) {
	var settings struct {
		Enabled bool
		Types   string `json:"allowed_types"`
		MiB     int64  `json:"max_size"`
	}
	if err := g.api.get(ctx, "/settings/attachment", &settings); err != nil {
		return assumeUploadWorks(err)
	}
	allows := func(kind string) bool {
		// The server detects the media type from the content, so only a list of file extensions can rule the file out here.
		return strings.Contains(kind, "/") || strings.TrimSpace(kind) == path.Ext(file.Name)
	}
	types := strings.FieldsFunc(settings.Types, func(r rune) bool { return r == ',' || r == '|' })
	if !settings.Enabled || settings.MiB > 0 && file.Size > settings.MiB<<20 || len(types) > 0 && !slices.ContainsFunc(types, allows) {
		return UploadSupport{}, nil
	}
	try := func(err error) (UploadSupport, error) {
		room, err := assumeUploadWorks(err)
		room.ByHand = true
		return room, err
	}
	if issue == "" || g.api.token.header == "" {
		return try(nil)
	}
	// Without write access, the API accepts a file only on the user's own issue.
	var repository struct{ Permissions struct{ Push bool } }
	if err := g.api.get(ctx, g.repository(), &repository); err != nil || repository.Permissions.Push {
		return try(err)
	}
	user, err := g.user(ctx)
	if err != nil || user == "" {
		return try(err)
	}
	var top forgePost
	err = g.api.get(ctx, g.repository()+"/issues/"+issue, &top)
	return UploadSupport{ByAPI: top.User.Login == user, ByHand: true}, err
}

func (g *gitea) upload(ctx context.Context, issue string, file File, wasApplied writeCheck) (Attachment, error) {
	var created asset
	err := g.api.postFile(ctx, g.repository()+"/issues/"+issue+"/assets", "attachment", file, wasApplied, &created)
	return g.attachment(created), err
}

// routes covers links to attachments that the issue does not list, which get no token.
func (g *gitea) routes(_, link string) []route {
	at, ok := pathOn(g.api.site, link)
	if !ok || path.Base(path.Dir(at)) != "attachments" {
		return nil
	}
	return []route{{url: g.api.site.String() + "/attachments/" + path.Base(at)}}
}
