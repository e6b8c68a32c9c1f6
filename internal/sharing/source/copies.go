package source

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/bundle/remote"
	"github.com/reprobox/reprobox/internal/sharing/post"
	"github.com/reprobox/reprobox/internal/sharing/tracker"
)

// bundleCopy is one place in an issue that may hold a bundle.
type bundleCopy struct {
	post.Pointer
	author, url string
	created     time.Time
	// digest comes from the report for a copy that reprobox posted, and from opening the file for any other.
	digest string
	// reported are the digests that a report in the same post names.
	reported []string
	// opened and err are the outcome of fetching it, which happens once.
	opened *bundle.Bundle
	err    error
}

// pendingUpload is a report whose bundle was to be attached by hand.
type pendingUpload struct {
	digests []string
	url     string
	created time.Time
}

// collect returns an issue's bundle copies, oldest first, and its pending uploads.
func collect(markup string, posts []tracker.Post) (copies []*bundleCopy, promises []pendingUpload) {
	var attachments []tracker.Attachment
	for _, p := range posts {
		attachments = append(attachments, p.Attachments...)
	}
	readings, taken := make([]post.Parsed, len(posts)), map[string]bool{}
	for i, p := range posts {
		readings[i] = post.Read(markup, p.Body)
		if reading := readings[i]; reading.Promised {
			promises = append(promises, pendingUpload{reading.Digests, p.URL, p.Created})
		} else if reading.Delivered != nil {
			pointer := resolve(*reading.Delivered, attachments)
			taken[pointer.Link] = true
			copies = append(copies, &bundleCopy{Pointer: pointer, author: p.Author, url: p.URL, created: p.Created, digest: reading.Digests[0]})
		}
	}
	add := func(found bundleCopy) {
		if key := found.Link + found.Reference; !taken[key] {
			taken[key] = true
			copies = append(copies, &found)
		}
	}
	for i, p := range posts {
		for _, pointer := range readings[i].Others {
			add(bundleCopy{Pointer: resolve(pointer, attachments), author: p.Author, url: p.URL, created: p.Created, reported: readings[i].Digests})
		}
	}
	// An attachment can be much newer than its post, and have a different author.
	for _, p := range posts {
		for _, a := range p.Attachments {
			if post.IsArchive(a.Name) {
				add(bundleCopy{Pointer: post.Pointer{FileName: a.Name, Link: a.URL}, author: cmp.Or(a.Author, p.Author), url: p.URL, created: a.Created})
			}
		}
	}
	order := func(c *bundleCopy) int {
		return slices.IndexFunc(posts, func(p tracker.Post) bool { return p.URL == c.url })
	}
	slices.SortStableFunc(copies, func(x, y *bundleCopy) int {
		if by := x.created.Compare(y.created); by != 0 {
			return by
		}
		return order(x) - order(y)
	})
	return copies, promises
}

// resolve links a pointer to the attachment that it refers to: by name in Jira, and by the ID at the end of the link in Gitea.
func resolve(pointer post.Pointer, attachments []tracker.Attachment) post.Pointer {
	byName := pointer.Link == "" && pointer.Base64 == "" && pointer.Reference == ""
	for _, a := range attachments {
		_, id, _ := strings.Cut(a.URL, "/attachments/")
		if byName && a.Name == pointer.FileName || id != "" && strings.Contains(pointer.Link, "attachments/") && id == path.Base(pointer.Link) {
			pointer.Link = a.URL
		}
	}
	return pointer
}

func (c *bundleCopy) String() string {
	return fmt.Sprintf("%s in %s", post.FileName(c.FileName), c.url)
}

// open fetches the copy, unless that has been tried, and checks it against its expected digest if it has one.
func (c *bundleCopy) open(ctx context.Context, client *tracker.Client) error {
	if c.opened != nil || c.err != nil {
		return c.err
	}
	switch {
	case c.Reference != "":
		c.opened, c.err = remote.Puller{Transport: client.UntrustedTransport()}.Pull(ctx, c.Reference)
	case c.Link != "":
		c.opened, c.err = receive(c.String(), func() (io.ReadCloser, error) { return client.Download(ctx, c.Link) })
	case c.Base64 != "":
		c.opened, c.err = receive(c.String(), func() (io.ReadCloser, error) {
			data, err := base64.StdEncoding.DecodeString(c.Base64)
			if err != nil {
				return nil, fmt.Errorf("it is %w: %w", bundle.ErrDamaged, err)
			}
			return io.NopCloser(bytes.NewReader(data)), nil
		})
	default:
		c.err = fmt.Errorf("%s is no longer attached", c)
	}
	if c.err == nil {
		c.digest = cmp.Or(c.digest, c.opened.Digest)
		if c.digest != c.opened.Digest {
			c.mismatch(c.digest, c.url)
		}
	}
	return c.err
}

func (c *bundleCopy) mismatch(reported, report string) {
	c.err = fmt.Errorf("%s is %w: its digest is %s, but the report in %s names %s", c, bundle.ErrDamaged, c.opened.Digest, report, reported)
}
