package pyenv

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
)

// This file handles releases with an invalid requirement such as torch (>=1.9.*), which old versions of pip accepted
// and uv rejects. uv resolves with a stub wheel that has repaired metadata, and then installs the real wheel.

var (
	refusedMetadata = regexp.MustCompile("Metadata for `([\\w.-]+)` \\(v([^)]+)\\) could not be parsed")
	orderedWildcard = regexp.MustCompile(`([<>]=?|~=)\s*([0-9.]+)\.\*`)
)

// refused returns the names and versions of the releases that uv may have rejected. uv reports a rejection only
// if resolution fails, so this also returns the reporter's releases that uv replaced without being asked to.
func (o *offers) refused(pins Pins, unsolvable *UnsolvableError) (releases [][2]string) {
	if unsolvable != nil {
		for _, parts := range refusedMetadata.FindAllStringSubmatch(unsolvable.Reason, -1) {
			releases = append(releases, [2]string{parts[1], parts[2]})
		}
		return releases
	}
	for name, version := range o.request.Reporters {
		isKept := o.request.Before.IsZero() && pep440.Same(version, o.request.Preferred[name])
		isNamed := slices.ContainsFunc(o.request.Requirements, func(each string) bool { return strings.HasPrefix(each, name+"==") })
		if got := pins[name].Version; isKept && !isNamed && got != "" && !pep440.Same(pep440.Public(got), version) {
			releases = append(releases, [2]string{name, version})
		}
	}
	return releases
}

// offerRepaired adds a stub wheel for each of the releases whose metadata needs repair, and reports whether it added any.
func (o *offers) offerRepaired(ctx context.Context, releases [][2]string) (offered bool, err error) {
	for _, key := range releases {
		if o.read[key] {
			continue
		}
		o.read[key] = true
		release, metadata, err := o.metadataOf(ctx, key[0], key[1])
		if err != nil {
			return false, err
		}
		header, _, _ := bytes.Cut(metadata, []byte("\n\n"))
		repaired := orderedWildcard.ReplaceAll(header, []byte("$1$2"))
		if bytes.Equal(repaired, header) {
			continue
		}
		offered = true
		version := release.Version.String()
		for _, tags := range release.WheelTags() {
			// Among wheels with the same tags, uv takes the one with the highest build number.
			if err := o.add(stubStem(key[0], version)+"-9999-"+tags+".whl", stubWith(key[0], version, repaired)); err != nil {
				return false, err
			}
		}
	}
	return offered, nil
}

// metadataOf returns a release with its METADATA, which is nil if the index has no wheel of it.
func (o *offers) metadataOf(ctx context.Context, name, version string) (release pyindex.Release, metadata []byte, err error) {
	sources, err := o.Sources(ctx)
	if err != nil {
		return release, nil, err
	}
	lists, err := pyindex.ListAll(ctx, []string{name}, sources.Releases)
	at := slices.IndexFunc(lists[name], func(each pyindex.Release) bool { return pep440.Same(each.Version.String(), version) })
	if err != nil || at < 0 {
		return release, nil, err
	}
	release = lists[name][at]
	wheel, err := sources.OpenWheel(ctx, release)
	if errors.Is(err, pyindex.ErrNoWheel) {
		return release, nil, nil
	} else if err != nil {
		return release, nil, err
	}
	files, err := fs.Glob(wheel, "*.dist-info/METADATA")
	if err != nil || files == nil {
		return release, nil, err
	}
	metadata, err = fs.ReadFile(wheel, files[0])
	return release, metadata, err
}
