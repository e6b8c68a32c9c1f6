// Package source opens a bundle by any of its names: a file, a layout folder, an https link, a
// registry reference or an issue's URL.
//
// A name that exists on disk is never looked for elsewhere. Every bundle goes through bundle.Open,
// whose errors stay recognisable, and no download outlives the call.
package source

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/bundle/remote"
	"github.com/reprobox/reprobox/internal/sharing/post"
	"github.com/reprobox/reprobox/internal/sharing/tracker"
	"github.com/reprobox/reprobox/internal/sharing/trust"
	"github.com/reprobox/reprobox/schemas"
)

// The kinds of name.
const (
	File     = "file"
	Link     = "link"
	Registry = "registry"
	Issue    = "issue"
	// Made is a bundle that has been made from a Text, and has no file yet.
	Made = "made"
)

// Source is a checked bundle and where it came from. Close it to free its copy on disk.
type Source struct {
	*bundle.Bundle
	Kind string
	// Address is the name that was given or, for an issue, its canonical URL.
	Address string
	// FileName has no folder and ends in bundle.Suffix, so it is safe to save under.
	FileName string
	// Skipped says what else in an issue looked like a bundle, and why it could not be used.
	Skipped []string
}

// Candidate is one of an issue's bundles. Its text is untrusted.
type Candidate struct {
	Digest, FileName, Author string
	// URL is the post's URL. Given to Open, it selects that post's bundle.
	URL string
}

// minDigestPrefix keeps a short number from being taken for the start of a digest.
const minDigestPrefix = 8

// Pick returns the index of the candidate that an answer names, by its number from 1 or by the start of its digest.
func Pick(candidates []Candidate, answer string) (int, bool) {
	prefix := strings.TrimPrefix(answer, "sha256:")
	for i, each := range candidates {
		byDigest := len(answer) >= minDigestPrefix && strings.HasPrefix(strings.TrimPrefix(each.Digest, "sha256:"), prefix)
		if byDigest || answer == strconv.Itoa(i+1) || answer == "last" && i == len(candidates)-1 {
			return i, true
		}
	}
	return 0, false
}

// Opener is Open with its context and choose function bound, for code that is given a bundle's name.
type Opener func(name string) (*Source, error)

// Open fetches and checks a bundle, and marks those of its signers that the user trusts. If an
// issue has several, choose gets them, oldest first, and returns the index of one. With a nil
// choose that is an error, which lists them.
func Open(ctx context.Context, name string, choose func([]Candidate) (int, error)) (*Source, error) {
	source, err := fetch(ctx, name, choose)
	if err != nil {
		return nil, err
	}
	if _, err := trust.Mark(&source.Inspection); err != nil {
		_ = source.Close()
		return nil, err
	}
	return source, nil
}

func fetch(ctx context.Context, name string, choose func([]Candidate) (int, error)) (*Source, error) {
	source := &Source{Kind: kindOf(name), Address: name}
	var base string
	var err error
	switch source.Kind {
	case Issue:
		return openIssue(ctx, name, choose)
	case File:
		base = filepath.Base(name)
		source.Bundle, err = bundle.Open(name)
	case Registry:
		repository, _ := remote.Repository(name)
		base = path.Base(repository)
		source.Bundle, err = remote.Pull(ctx, name)
	case Link:
		link, parseErr := url.Parse(name)
		if parseErr != nil {
			return nil, fmt.Errorf("reading the link: %w", parseErr)
		}
		base = path.Base(link.Path)
		source.Bundle, err = receive(displayURL(name), func() (io.ReadCloser, error) { return tracker.Download(ctx, name) })
	}
	if err != nil {
		return nil, err
	}
	source.FileName = post.FileName(base)
	return source, nil
}

// LocalName is what the user would call the bundle's file: its path if it has one.
func (s *Source) LocalName() string {
	if s.Kind == File {
		return s.Address
	}
	return s.FileName
}

// Keep saves the bundle in the current folder, under an unused name.
// An existing file is replaced only if it is the same bundle and this copy has all of its receipts.
func (s *Source) Keep() (string, error) { return s.KeepIn(".") }

// KeepIn is Keep for any folder.
func (s *Source) KeepIn(folder string) (string, error) {
	name := filepath.Join(folder, s.FileName)
	for n := 2; !s.supersedes(name); n++ {
		name = filepath.Join(folder, fmt.Sprintf("%s-%d%s", strings.TrimSuffix(s.FileName, bundle.Suffix), n, bundle.Suffix))
	}
	return name, s.Save(name)
}

// supersedes reports whether saving under a name would lose nothing.
func (s *Source) supersedes(name string) bool {
	if _, err := os.Lstat(name); err != nil {
		return true
	}
	other, err := bundle.Open(name)
	if err != nil {
		return false
	}
	defer other.Close()
	return other.Digest == s.Digest && !slices.ContainsFunc(other.Receipts, func(theirs schemas.SignedReceipt) bool {
		return !slices.ContainsFunc(s.Receipts, func(ours schemas.SignedReceipt) bool { return ours.Signer.Signature == theirs.Signer.Signature })
	})
}

func kindOf(name string) string {
	if _, err := os.Lstat(name); err == nil {
		return File
	}
	scheme, _, _ := strings.Cut(strings.ToLower(name), "://")
	web := strings.Contains(name, "://") && (scheme == "https" || scheme == "http")
	switch {
	case web && tracker.IsIssue(name):
		return Issue
	case web:
		return Link
	case strings.HasPrefix(name, "oci://"):
		return Registry
	}
	// Treat anything that could be a mistyped path as a path: a typo must not become a network request.
	folder, _, _ := strings.Cut(name, "/")
	if _, err := os.Lstat(folder); err == nil || post.IsArchive(name) || strings.HasSuffix(name, ".tar") {
		return File
	}
	if _, err := remote.Repository(name); err != nil {
		return File
	}
	return Registry
}
