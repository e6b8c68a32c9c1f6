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

// copyOf is one place in an issue that may hold a bundle.
type copyOf struct {
	post.Pointer
	author, url string
	created     time.Time
	// digest is what the report says for a delivered copy, and what opening showed for any other.
	digest string
	// reported are the digests that a report in the same post names.
	reported []string
	// opened and err are the outcome of fetching it, which happens once.
	opened *bundle.Bundle
	err    error
}

// promise is a report whose bundle was to follow by hand.
type promise struct {
	digests []string
	url     string
	created time.Time
}

// collect returns an issue's copies, oldest first, and its promises.
func collect(markup string, posts []tracker.Post) (copies []*copyOf, promises []promise) {
	var attachments []tracker.Attachment
	for _, p := range posts {
		attachments = append(attachments, p.Attachments...)
	}
	readings, taken := make([]post.Reading, len(posts)), map[string]bool{}
	for i, p := range posts {
		readings[i] = post.Read(markup, p.Body)
		if reading := readings[i]; reading.Promised {
			promises = append(promises, promise{reading.Digests, p.URL, p.Created})
		} else if reading.Delivered != nil {
			pointer := resolve(*reading.Delivered, attachments)
			taken[pointer.Link] = true
			copies = append(copies, &copyOf{Pointer: pointer, author: p.Author, url: p.URL, created: p.Created, digest: reading.Digests[0]})
		}
	}
	add := func(found copyOf) {
		if key := found.Link + found.Reference; !taken[key] {
			taken[key] = true
			copies = append(copies, &found)
		}
	}
	for i, p := range posts {
		for _, pointer := range readings[i].Others {
			add(copyOf{Pointer: resolve(pointer, attachments), author: p.Author, url: p.URL, created: p.Created, reported: readings[i].Digests})
		}
	}
	// An attachment can be much younger than its post, and someone else's.
	for _, p := range posts {
		for _, a := range p.Attachments {
			if post.IsArchive(a.Name) {
				add(copyOf{Pointer: post.Pointer{FileName: a.Name, Link: a.URL}, author: cmp.Or(a.Author, p.Author), url: p.URL, created: a.Created})
			}
		}
	}
	order := func(c *copyOf) int {
		return slices.IndexFunc(posts, func(p tracker.Post) bool { return p.URL == c.url })
	}
	slices.SortStableFunc(copies, func(x, y *copyOf) int {
		if by := x.created.Compare(y.created); by != 0 {
			return by
		}
		return order(x) - order(y)
	})
	return copies, promises
}

// resolve points at the listed attachment that a post means: by its name in Jira, by the ID that ends the link in Gitea.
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

func (c *copyOf) String() string {
	return fmt.Sprintf("%s in %s", post.FileName(c.FileName), c.url)
}

// open fetches the copy, unless that has been tried, and holds it to its digest if it has one.
func (c *copyOf) open(ctx context.Context, client *tracker.Client) error {
	if c.opened != nil || c.err != nil {
		return c.err
	}
	switch {
	case c.Reference != "":
		c.opened, c.err = remote.Puller{Transport: client.Strangers()}.Pull(ctx, c.Reference)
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

func (c *copyOf) mismatch(reported, report string) {
	c.err = fmt.Errorf("%s is %w: its digest is %s, and the report in %s names %s", c, bundle.ErrDamaged, c.opened.Digest, report, reported)
}
