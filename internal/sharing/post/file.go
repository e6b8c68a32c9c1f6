package post

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/sharing/tracker"
)

// encoded holds the size of the bundle's file and, if it is small, its bytes. So a plan has no temporary file to clean up.
type encoded struct {
	size int64
	// data is the whole file, or nil if that is too large to go inside a post.
	data  []byte
	limit int
}

func (e *encoded) Write(p []byte) (int, error) {
	e.size += int64(len(p))
	if e.size <= int64(e.limit) {
		e.data = append(e.data, p...)
	} else {
		e.data = nil
	}
	return len(p), nil
}

func encode(b *bundle.Bundle, room int) (encoded, error) {
	file := encoded{limit: room}
	if err := b.Encode(&file); err != nil {
		return file, fmt.Errorf("packing the bundle: %w", err)
	}
	return file, nil
}

// upload attaches the bundle to the issue, unless an interrupted run already has.
func (p *Plan) upload(ctx context.Context) (tracker.Attachment, error) {
	file, err := os.CreateTemp("", "reprobox-upload-")
	if err != nil {
		return tracker.Attachment{}, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	hash := sha256.New()
	err = p.request.Bundle.Encode(io.MultiWriter(file, hash))
	size, seekErr := file.Seek(0, io.SeekCurrent)
	if err := errors.Join(err, seekErr); err != nil {
		return tracker.Attachment{}, fmt.Errorf("packing the bundle: %w", err)
	}
	sum, attached := hash.Sum(nil), p.posts[0].Attachments
	// Jira links to an attachment by name, so a copy with more receipts needs a different name.
	name, other := p.FileName, fmt.Sprintf("%s-%x%s", strings.TrimSuffix(p.FileName, bundle.Suffix), sum[:4], bundle.Suffix)
	for _, a := range attached {
		if (a.Name == name || a.Name == other) && a.Size == size && p.hasSameContent(ctx, a, sum) {
			return a, nil
		}
	}
	if slices.ContainsFunc(attached, func(a tracker.Attachment) bool { return a.Name == name }) {
		name = other
	}
	return p.client.Upload(ctx, tracker.File{Name: name, Size: size, Content: file})
}

// hasSameContent downloads an attachment and compares its hash, because anyone can attach a file with the same name and size.
func (p *Plan) hasSameContent(ctx context.Context, a tracker.Attachment, sum []byte) bool {
	content, err := p.client.Download(ctx, a.URL)
	if err != nil {
		return false
	}
	defer content.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, io.LimitReader(content, a.Size+1))
	return err == nil && bytes.Equal(hash.Sum(nil), sum)
}
