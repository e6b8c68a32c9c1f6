package pyindex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/site"
)

var (
	// ErrNoWheel means that a release has only its source, or was not listed on an index.
	ErrNoWheel = errors.New("it has no wheel")
	// ErrNoRanges means that a wheel is too large to fetch whole, and its server does not support range requests.
	ErrNoRanges = errors.New("the server does not support range requests")
	// ErrTooLarge means that a wheel, or one of its files, is over a limit.
	ErrTooLarge = errors.New("too large to read")
)

// OpenWheel returns the content of one of a release's wheels, for whatever Python, and fetches only
// what is read. Opening takes one or two requests, and a file at most one. Listing and fs.Stat take
// none, and a file's Sys is its *zip.FileHeader. The result is safe for concurrent use, and is valid
// until ctx is done.
//
// A partial download cannot be checked against the index's hash, so nothing that is read here may be executed.
func (s Sources) OpenWheel(ctx context.Context, release Release) (fs.FS, error) {
	wheels := slices.DeleteFunc(slices.Clone(release.wheels), func(f *File) bool { return f.page == nil || f.URL == "" })
	if len(wheels) == 0 {
		return nil, fmt.Errorf("reading release %s: %w", release.Version, ErrNoWheel)
	}
	wheel := slices.MinFunc(wheels, func(a, b *File) int {
		first, second := tagsOf(a.Filename), tagsOf(b.Filename)
		return cmp.Or(first.platformRank()-second.platformRank(), first.pythonRank()-second.pythonRank())
	})
	from, err := s.sourceOf(ctx, wheel)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", wheel.Filename, err)
	}
	content, err := openArchive(ctx, from)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", wheel.Filename, err)
	}
	return content, nil
}

func (s Sources) sourceOf(ctx context.Context, wheel *File) (source, error) {
	link, err := wheel.link()
	if err != nil {
		return nil, err
	}
	if link.Scheme == "file" {
		return localFile(site.LocalPath(link)), nil
	}
	c, err := s.clientFor(ctx, wheel.page.asked)
	return &remoteFile{client: c, link: link, size: wheel.Size}, err
}
