// Package publish posts a bundle's report or a result on an issue, and records a result in its bundle.
// Nothing is sent before the caller has confirmed the exact text.
package publish

import (
	"context"
	"fmt"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/sharing/outgoing"
	"github.com/reprobox/reprobox/internal/sharing/post"
	"github.com/reprobox/reprobox/schemas"
)

// Sending holds the options that are common to all posts.
type Sending struct {
	// Registry is a reference to push the bundle to if the tracker cannot take it.
	Registry string
	// DryRun only plans the post.
	DryRun bool
	// Confirm is shown the planned post, and stops it with an error. Only a dry run may leave it nil.
	Confirm func(planned schemas.Post) error
}

// AttachOptions say where a bundle's report goes, and how it looks.
type AttachOptions struct {
	Sending
	// Address is an issue's URL or, with New, a project's.
	Address string
	New     bool
	// Title is a new issue's title. If it is nil, the title describes the failure.
	Title *string
	// Form names the project whose bug form the report follows, if any.
	Form string
	// FileName is where the user has the bundle.
	FileName string
}

// Attach posts a bundle with its report.
func Attach(ctx context.Context, b *bundle.Bundle, about report.Subject, options AttachOptions) (schemas.Post, error) {
	if _, err := report.Whole(about, options.Form); err != nil {
		return schemas.Post{}, err
	}
	if err := outgoing.CheckBundle(b); err != nil {
		return schemas.Post{}, hint.Add(fmt.Errorf("nothing was posted: %w", err), "capture the failure again")
	}
	request := post.Request{Address: options.Address, New: options.New, Title: report.Title(b.Inspection), Bundle: b, FileName: options.FileName}
	if options.Title != nil {
		request.Title = *options.Title
	}
	request.Render = func(markup string, limit int, address string) string {
		about.Address = address
		document, _ := report.Whole(about, options.Form) // only an unknown form fails, and that was checked above
		return document.Markup(markup, limit)
	}
	result, err := options.send(ctx, request)
	if err != nil {
		return result, hint.Add(err, "run `reprobox export` to write the report; the bundle is still in %s", options.FileName)
	}
	return result, nil
}

func (s Sending) send(ctx context.Context, request post.Request) (schemas.Post, error) {
	request.Registry = s.Registry
	plan, err := post.Prepare(ctx, request)
	if err != nil {
		return schemas.Post{}, err
	}
	if err := outgoing.MaskerFor(request.Bundle).Check("the post", plan.Title+"\n"+plan.Body); err != nil {
		return schemas.Post{}, fmt.Errorf("nothing was posted: %w", err)
	}
	planned := schemas.Post{Status: report.Planned, Tracker: plan.Tracker, Issue: plan.Address, Delivery: plan.Delivery, Title: plan.Title, Body: plan.Body}
	switch {
	case plan.Posted != "": // nothing to confirm: Send will only return the existing post
	case s.DryRun:
		return planned, nil
	case plan.Blocked != nil:
		return planned, plan.Blocked
	default:
		if err := s.Confirm(planned); err != nil {
			return planned, err
		}
	}
	sent, err := plan.Send(ctx)
	if err != nil {
		return planned, err
	}
	result := schemas.Post{Status: report.Posted, Tracker: plan.Tracker, Issue: sent.Issue, URL: sent.URL, Delivery: sent.Delivery, Instructions: sent.Instructions}
	if result.NoBundle = request.Bundle == nil; sent.Already {
		result.Status = report.AlreadyPosted
	} else if sent.Replaced {
		result.Status = report.Updated
	}
	return result, nil
}
