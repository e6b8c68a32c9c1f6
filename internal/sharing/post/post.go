// Package post posts a report on an issue, with its bundle or a link to it, and reads such posts back.
//
// Prepare sends nothing. Sending the same request again posts nothing new, and completes an interrupted request.
// Text inside a report cannot forge the footer that follows it.
package post

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/bundle/remote"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/sharing/tracker"
)

// The ways to deliver a bundle, in order of preference.
const (
	Upload   = "upload"
	Inline   = "inline"
	Registry = "registry"
	Manual   = "manual"
	None     = "none"
)

// NewAddress is a placeholder for the URL of an issue that has not been opened yet. Send replaces it with the real URL.
const NewAddress = "ISSUE_URL"

// Request is what to post, and where.
type Request struct {
	// Address is an issue's URL or, with New, a project's.
	Address string
	New     bool
	// Title is for a new issue.
	Title string
	// Bundle is nil for a post about an issue's text, which needs SkipBundle.
	Bundle *bundle.Bundle
	// FileName names the bundle's file. Its folder, if it has one, shows only in a Result's Instructions.
	FileName string
	// Registry is a reference to push to if the bundle can be neither uploaded nor inlined.
	Registry string
	// Render returns the report in a markup ("markdown" or "jira"), in at most limit characters, with a command that replays the given URL.
	// It may be called several times.
	Render func(markup string, limit int, address string) string
	// Key distinguishes this post from others about the same bundle.
	Key string
	// Replaces edits the user's own earlier comment with the same Key, if there is one, instead of adding a comment.
	Replaces bool
	// Gist is the post's content without the details that differ from run to run.
	// With OnlyChanges, an earlier comment with the same gist is not edited. With OnlyFirst, an earlier comment is never edited.
	Gist                   string
	OnlyChanges, OnlyFirst bool
	// SkipBundle posts the text alone.
	SkipBundle bool
}

// Plan is what Send would do.
type Plan struct {
	// Tracker is github, gitlab, jira or gitea.
	Tracker string
	// Address is the issue's URL, or the project's if an issue is to be opened.
	Address string
	// Title is the title of the issue to be opened, if any.
	Title string
	// Body is the text. Send fills in an upload's link and a new issue's URL.
	Body string
	// Delivery is how the bundle is delivered. Fallback is used instead if the tracker refuses an upload.
	Delivery, Fallback string
	// FileName and Size describe the bundle's file as it is sent.
	FileName string
	Size     int64
	// Reference is where the bundle will be if it goes through the registry.
	Reference string
	// Posted is the URL of this post, if it has been posted already.
	Posted string
	// Blocked, if it is not nil, is the error that Send will give because there is no token.
	Blocked error

	request Request
	client  *tracker.Client
	file    encoded
	uploads tracker.UploadSupport
	// posts are the issue's description and comments, once the issue exists.
	posts []tracker.Post
	// earlier is the user's own comment that this one is to replace, or nil.
	earlier *tracker.Post
}

// Result is what Send did.
type Result struct {
	// URL is the post's URL, and Issue is the issue's.
	URL, Issue string
	Delivery   string
	// Instructions say what is left to do by hand, if anything.
	Instructions string
	// Already means that the post was there, and nothing was sent.
	Already bool
	// Replaced means that an earlier comment has the new text.
	Replaced bool
}

// Prepare reads the issue and works out the post. It needs no token if the issue is public.
func Prepare(ctx context.Context, request Request) (*Plan, error) {
	p := &Plan{request: request, FileName: FileName(filepath.Base(request.FileName)), Delivery: None}
	if request.New {
		p.Title = truncate(strings.Join(strings.Fields(request.Title), " "), maxTitle)
		if p.Title == "" {
			return nil, errors.New("a new issue needs a title")
		}
	}
	if request.Registry != "" && request.Bundle != nil {
		repository, err := remote.Repository(request.Registry)
		if err != nil {
			return nil, err
		}
		p.Reference = repository + "@" + request.Bundle.Digest
	}
	if err := p.read(ctx); err != nil {
		return nil, err
	}
	p.Tracker, p.Address = p.client.Kind, p.client.Address
	if !request.SkipBundle {
		if err := p.chooseDelivery(ctx); err != nil {
			return nil, err
		}
	}
	if earlier, _, found := p.find(p.Delivery); found {
		p.Posted = earlier.URL
	} else {
		p.Blocked = p.client.CanWrite()
	}
	var err error
	if p.Body, err = p.compose(p.Delivery, tracker.Attachment{Name: p.FileName, URL: p.FileName}); err != nil {
		return nil, err
	}
	return p, nil
}

// read fetches the issue and its posts. For a new issue, it looks for one that an earlier run has already opened.
func (p *Plan) read(ctx context.Context) (err error) {
	if p.client, err = tracker.Open(ctx, p.request.Address); err != nil {
		return err
	}
	switch {
	case p.request.New && p.client.IsIssue():
		return hint.Add(fmt.Errorf("%s is an issue, not a project", p.client.Address), "with --new, give the project's URL")
	case !p.request.New && !p.client.IsIssue():
		return hint.Add(fmt.Errorf("%s is a project, not an issue", p.client.Address), "give an issue's URL, or pass --new to open one")
	case p.request.New:
		issues, err := p.client.Recent(ctx)
		at := slices.IndexFunc(issues, p.matchesRequest)
		if err != nil || at < 0 {
			return err
		}
		p.client, p.Title = p.client.At(issues[at]), ""
	}
	if p.posts, err = p.client.Read(ctx); err != nil || !p.request.Replaces {
		return err
	}
	return p.findEarlier(ctx)
}

// findEarlier finds the user's own earlier comment.
// It checks the author, because anyone can copy a marker and a maintainer's token can edit anyone's comment.
func (p *Plan) findEarlier(ctx context.Context) error {
	p.earlier = nil
	if p.client.CanWrite() != nil || !slices.ContainsFunc(p.posts[1:], p.matchesRequest) {
		return nil //nolint:nilerr // with no token, no comment is the user's
	}
	isOwn, err := p.client.Own(ctx)
	for _, post := range p.posts[1:] {
		if p.matchesRequest(post) && isOwn(post) {
			p.earlier = &post
		}
	}
	return err
}

// digest returns the digest of the post's bundle, or noBundle.
func (p *Plan) digest() string {
	if p.request.Bundle == nil {
		return noBundle
	}
	return p.request.Bundle.Digest
}

func (p *Plan) chooseDelivery(ctx context.Context) (err error) {
	if p.file, err = encode(p.request.Bundle, p.client.Limit); err != nil {
		return err
	}
	p.Size = p.file.size
	switch {
	case p.fitsInline():
		p.Delivery = Inline
	case p.Reference != "":
		p.Delivery = Registry
	default:
		p.Delivery = Manual
	}
	p.uploads, err = p.client.Accepts(ctx, tracker.File{Name: p.FileName, Size: p.Size})
	if p.uploads.ByAPI {
		p.Delivery, p.Fallback = Upload, p.Delivery
	}
	return err
}

// markerOf returns a post's marker, and whether it has this request's bundle and key.
// A post about the issue's text matches any bundle, so that a post about a bundle can replace it.
func (p *Plan) markerOf(post tracker.Post) (marker, bool) {
	found, ok := split(p.client.Markup, post.Body)
	return found.marker, ok && (found.digest == p.digest() || found.digest == noBundle) && found.key == keyOf(p.request.Key)
}

func (p *Plan) matchesRequest(post tracker.Post) bool {
	_, ours := p.markerOf(post)
	return ours
}

// find returns a finished post that makes a new post with this delivery unnecessary.
// An earlier post without the bundle does not prevent a new post that includes it.
func (p *Plan) find(delivery string) (tracker.Post, marker, bool) {
	if p.earlier != nil {
		found, _ := p.markerOf(*p.earlier)
		isSame := found.digest == p.digest() && strings.Contains(p.earlier.Body, p.gistLine())
		if p.request.OnlyFirst || p.request.OnlyChanges && isSame {
			return *p.earlier, found, true
		}
	}
	for _, post := range slices.Backward(p.posts) {
		if found, ours := p.markerOf(post); ours && !found.draft && !p.request.Replaces && (includesBundle(found.delivery) || !includesBundle(delivery)) {
			return post, found, true
		}
	}
	return tracker.Post{}, marker{}, false
}

func includesBundle(delivery string) bool { return delivery != Manual && delivery != None }

// FileName turns any name into a bundle's file name, using only characters that are safe in every markup and file system.
func FileName(name string) string {
	for _, ending := range []string{".gz", ".tgz", ".tar", ".reprobox"} {
		name = strings.TrimSuffix(name, ending)
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return !isAlphanumeric(r) && r != '.' && r != '_' })
	if name = strings.Trim(strings.Join(words, "-"), "._-"); name == "" {
		name = "bundle"
	}
	return name[:min(len(name), 100)] + bundle.Suffix
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
