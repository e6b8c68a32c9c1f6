package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/sharing/post"
	"github.com/reprobox/reprobox/internal/sharing/tracker"
)

// maxUnknown limits the number of files that are fetched only to find out whether they are bundles.
const maxUnknown = 50

// search is the state of a search for a bundle in one issue.
type search struct {
	client  *tracker.Client
	posts   []tracker.Post
	copies  []*bundleCopy
	pending []pendingUpload
}

func openIssue(ctx context.Context, address string, choose func([]Candidate) (int, error)) (source *Source, err error) {
	client, err := tracker.Open(ctx, address)
	if err != nil {
		return nil, err
	}
	posts, err := client.Read(ctx)
	if err != nil {
		return nil, err
	}
	s := search{client: client, posts: posts}
	s.copies, s.pending = collect(client.Markup, posts)
	defer func() {
		for _, c := range s.copies {
			if c.opened != nil && (source == nil || c.opened != source.Bundle) {
				_ = c.opened.Close()
			}
		}
	}()
	if err := s.identify(ctx); err != nil {
		return nil, err
	}
	s.checkAgainstReports()
	digest, err := s.pick(address, choose)
	if err != nil {
		return nil, err
	}
	// The newest copy may have more receipts. If it is gone or damaged, an older one is the same bundle.
	var failures []error
	for _, c := range slices.Backward(s.copies) {
		if c.digest != digest {
			continue
		}
		if err := c.open(ctx, client); err != nil {
			failures = append(failures, err)
			continue
		}
		source = &Source{Bundle: c.opened, Kind: Issue, Address: client.Address, FileName: post.FileName(c.FileName)}
		for _, err := range s.failures() {
			cause, hints := hint.Split(err.Error())
			source.Skipped = append(source.Skipped, strings.Join(append([]string{cause}, hints...), "; "))
		}
		return source, nil
	}
	return nil, errors.Join(failures...)
}

// identify opens the copies whose digest no report gives, since only their content can identify them.
func (s *search) identify(ctx context.Context) error {
	var likely, others []*bundleCopy
	for _, c := range s.copies {
		switch {
		case c.digest != "":
		case c.Reference != "" || isNamedAsBundle(c) || s.client.IsUpload(c.Link):
			likely = append(likely, c)
		default:
			others = append(others, c)
		}
	}
	// A .gz on another site is seldom a bundle, so it is fetched only if the issue has no other.
	for _, group := range [][]*bundleCopy{likely, others} {
		if len(group) > maxUnknown {
			err := fmt.Errorf("%s links to %d archives, and the limit is %d", s.client.Address, len(group), maxUnknown)
			return hint.Add(err, "give the bundle's own link")
		}
		for _, c := range group {
			if c.open(ctx, s.client) != nil && ctx.Err() != nil {
				return c.err
			}
		}
		if len(s.candidates()) > 0 {
			break
		}
	}
	return nil
}

func isNamedAsBundle(c *bundleCopy) bool { return strings.Contains(c.FileName, ".reprobox") }

// checkAgainstReports rejects a bundle that no report names, if it appears where a report's bundle is expected: in the same
// post, or after a report whose bundle is missing.
func (s *search) checkAgainstReports() {
	known := map[string]bool{}
	for _, c := range s.copies {
		known[c.digest] = true
	}
	for _, c := range s.copies {
		if c.opened == nil || slices.ContainsFunc(s.pending, func(p pendingUpload) bool { return slices.Contains(p.digests, c.digest) }) {
			continue
		}
		if len(c.reported) > 0 && !slices.ContainsFunc(c.reported, func(digest string) bool { return known[digest] }) {
			c.mismatch(c.reported[0], c.url)
		}
		vouched := slices.ContainsFunc(s.copies, func(other *bundleCopy) bool { return other.digest == c.digest && other.opened == nil })
		for _, p := range s.pending {
			kept := slices.ContainsFunc(p.digests, func(digest string) bool { return known[digest] })
			if !kept && !vouched && (p.url == c.url || !c.created.Before(p.created)) {
				c.mismatch(p.digests[0], p.url)
			}
		}
	}
}

// candidates returns one candidate for each digest, described by its first copy.
func (s *search) candidates() []Candidate {
	var found []Candidate
	for _, c := range s.copies {
		if c.digest != "" && !slices.ContainsFunc(found, func(other Candidate) bool { return other.Digest == c.digest }) {
			found = append(found, Candidate{Digest: c.digest, FileName: post.FileName(c.FileName), Author: c.author, URL: c.url})
		}
	}
	return found
}

// failures returns the copies' errors, except for archives that are not bundles and were never presented as bundles.
func (s *search) failures() []error {
	var failures []error
	for _, c := range s.copies {
		if c.err != nil && (isNamedAsBundle(c) || c.digest != "" || !errors.Is(c.err, errOtherFile)) {
			failures = append(failures, c.err)
		}
	}
	return failures
}

func (s *search) pick(address string, choose func([]Candidate) (int, error)) (string, error) {
	candidates := s.candidates()
	if address != s.client.Address {
		// A comment's URL selects that comment's bundle, if it has one.
		named := slices.DeleteFunc(slices.Clone(candidates), func(candidate Candidate) bool {
			return !slices.ContainsFunc(s.copies, func(c *bundleCopy) bool {
				return c.digest == candidate.Digest && (c.url == address || c.url+descriptionAnchor == address)
			})
		})
		if len(named) > 0 {
			candidates = named
		}
	}
	for i, candidate := range candidates {
		if candidate.URL == s.client.Address {
			candidates[i].URL += descriptionAnchor
		}
	}
	switch {
	case len(candidates) == 1:
		return candidates[0].Digest, nil
	case len(candidates) == 0:
		return "", s.notFoundError()
	case choose == nil:
		var list strings.Builder
		for _, candidate := range candidates {
			fmt.Fprintf(&list, "\n  %s (%s)", candidate.URL, candidate.FileName)
		}
		return "", hint.Add(fmt.Errorf("%s has %d bundles:%s", s.client.Address, len(candidates), list.String()), "give the URL of one of them")
	}
	at, err := choose(candidates)
	if err != nil {
		return "", err
	}
	if at < 0 || at >= len(candidates) {
		return "", fmt.Errorf("%s has no bundle number %d", s.client.Address, at+1)
	}
	return candidates[at].Digest, nil
}

// descriptionAnchor distinguishes the issue's description from the issue as a whole.
const descriptionAnchor = "#description"

func (s *search) notFoundError() error {
	failure := errors.Join(s.failures()...)
	isMeantAsBundle := func(c *bundleCopy) bool { return isNamedAsBundle(c) || c.digest != "" || c.Reference != "" }
	switch {
	case failure != nil && slices.ContainsFunc(s.copies, isMeantAsBundle):
		return failure
	case failure != nil: // such as a data set's archive
		return noBundleError{failure, textOf(s.client, s.posts)}
	case len(s.pending) > 0:
		return fmt.Errorf("the report in %s has no bundle yet: its author still has to attach it by hand", s.pending[len(s.pending)-1].url)
	}
	err := fmt.Errorf("%s has no bundle in its text, comments or attachments", s.client.Address)
	return noBundleError{hint.Add(err, "run `reprobox triage` to make a bundle from the issue's text"), textOf(s.client, s.posts)}
}
