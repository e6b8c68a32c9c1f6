package post

import (
	"context"
	"fmt"
	"strings"

	"github.com/reprobox/reprobox/bundle/remote"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/sharing/tracker"
)

// Send carries out the plan. After an error, preparing and sending the same request again is safe.
func (p *Plan) Send(ctx context.Context) (*Result, error) {
	if p.Blocked != nil {
		return nil, p.Blocked
	}
	// The user may have taken a while to agree, and another run may have posted meanwhile.
	if p.Posted == "" {
		if err := p.read(ctx); err != nil {
			return nil, err
		}
	}
	if earlier, found, ok := p.find(p.Delivery); ok {
		return p.already(earlier, found), nil
	}
	if p.Delivery == Registry {
		if err := p.push(ctx); err != nil {
			return nil, err
		}
	}
	if !p.client.IsIssue() {
		if err := p.open(ctx); err != nil {
			return nil, err
		}
	}
	result, err := p.finish(ctx)
	if err != nil && p.request.New {
		return nil, hint.Add(err, "run the same command again to finish the issue, which has already been opened")
	}
	return result, err
}

// open creates the issue with a draft text, because its URL is not known yet and an upload needs an existing issue.
func (p *Plan) open(ctx context.Context) error {
	delivery := p.Delivery
	if delivery == Upload {
		delivery = None
	}
	body, err := p.compose(delivery, tracker.Attachment{})
	if err != nil {
		return err
	}
	issue, err := p.client.Create(ctx, p.Title, body, p.matchesRequest)
	if err != nil {
		return err
	}
	issue.Body = body
	p.client, p.posts = p.client.At(issue), []tracker.Post{issue}
	return nil
}

func (p *Plan) finish(ctx context.Context) (*Result, error) {
	delivery, attachment := p.Delivery, tracker.Attachment{}
	if delivery == Upload {
		var err error
		attachment, err = p.upload(ctx)
		if tracker.Refused(err) {
			delivery, err = p.Fallback, nil
			if earlier, found, ok := p.find(delivery); ok {
				return p.already(earlier, found), nil
			}
			if delivery == Registry {
				err = p.push(ctx)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	body, err := p.compose(delivery, attachment)
	if err != nil {
		return nil, err
	}
	if found, ours := p.markerOf(p.posts[0]); ours && found.draft && p.request.New {
		// If reporters may not edit their issues, as is common in Jira, the final text is posted as a comment.
		if err := p.client.Edit(ctx, body); err == nil {
			return p.result(p.client.Address, delivery), nil
		} else if !tracker.Refused(err) {
			return nil, err
		}
	}
	if p.earlier != nil {
		return p.replace(ctx, body, delivery)
	}
	comment, err := p.client.Comment(ctx, body, func(post tracker.Post) bool {
		found, ours := p.markerOf(post)
		return ours && !found.draft && found.delivery == delivery
	})
	if err != nil {
		return nil, err
	}
	return p.result(comment.URL, delivery), nil
}

// replace rewrites the earlier comment.
func (p *Plan) replace(ctx context.Context, body, delivery string) (*Result, error) {
	result := p.result(p.earlier.URL, delivery)
	if result.Already = normalize(p.earlier.Body) == normalize(body); result.Already {
		return result, nil
	}
	result.Replaced = true
	return result, p.client.EditComment(ctx, *p.earlier, body)
}

func (p *Plan) push(ctx context.Context) error {
	ref := p.request.Registry
	// With the tag latest, the next bundle would take this one's only tag, and registries delete untagged manifests.
	if repository, _, _ := strings.Cut(p.Reference, "@"); repository == strings.TrimPrefix(ref, "oci://") {
		ref += ":bundle-" + strings.TrimPrefix(p.request.Bundle.Digest, "sha256:")[:12]
	}
	_, err := remote.Push(ctx, p.request.Bundle, ref)
	return err
}

// already returns the result for a request that an earlier post has made unnecessary.
func (p *Plan) already(earlier tracker.Post, its marker) *Result {
	result := p.result(earlier.URL, its.delivery)
	result.Already = true
	return result
}

func (p *Plan) result(url, delivery string) *Result {
	result := &Result{URL: url, Issue: p.client.Address, Delivery: delivery}
	if delivery != Manual {
		return result
	}
	const registry = "run this again with --registry HOST/REPOSITORY"
	if file := p.request.FileName; p.uploads.ByHand {
		result.Instructions = fmt.Sprintf("The bundle is not attached yet. Open %s, drag %s into a new comment and post it. Or %s.", url, file, registry)
	} else {
		result.Instructions = fmt.Sprintf("The bundle is not attached yet, because the tracker does not accept it. Upload %s elsewhere "+
			"under the same name, and post a direct https link to it in a comment on %s. Or %s.", file, url, registry)
	}
	return result
}
