package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	oci "github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/hint"
)

// Push uploads a bundle and any of its referrers that the registry is missing, and returns the bundle's reference by digest.
// A reference with neither tag nor digest means the tag latest.
func Push(ctx context.Context, b *bundle.Bundle, ref string) (digestRef string, err error) {
	target, err := parse(ref)
	if err != nil {
		return "", err
	}
	if _, pinned := target.(name.Digest); pinned && target.Identifier() != b.Digest {
		return "", fmt.Errorf("pushing to %s: the bundle's digest is %s", ref, b.Digest)
	}
	if err := push(ctx, b, target); err != nil {
		return "", fmt.Errorf("pushing to %s: %w", ref, withLoginHint(err, target))
	}
	repository, err := Repository(ref)
	return repository + "@" + b.Digest, err
}

func push(ctx context.Context, b *bundle.Bundle, target name.Reference) error {
	dir, err := os.MkdirTemp("", "reprobox-push-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := b.SaveLayout(dir); err != nil {
		return err
	}
	top, referrers, err := readLayout(dir, b.Digest)
	if err != nil {
		return err
	}
	options, repository := options(ctx, nil), target.Context()
	pusher, err := oci.NewPusher(options...)
	if err != nil {
		return err
	}
	if err := pusher.Push(ctx, repository.Digest(b.Digest), top); err != nil {
		return err
	}
	listed, err := listReferrers(repository.Digest(b.Digest), options)
	if err != nil {
		return err
	}
	// Without the referrers API, each push rewrites the same list, so referrers are pushed one at a time.
	for _, referrer := range referrers {
		if slices.ContainsFunc(listed, func(d v1.Descriptor) bool { return d.Digest == referrer.digest }) {
			continue
		}
		at := repository.Digest(referrer.digest.String())
		// Push skips a manifest that already exists. Put also adds it to the list, which an interrupted push may not have done.
		send := pusher.Push
		if _, err := oci.Head(at, options...); err == nil {
			send = pusher.Put
		}
		if err := send(ctx, at, referrer.Image); err != nil {
			return err
		}
	}
	// The tag is set last, so that it never names a bundle whose signature has not been uploaded.
	return pusher.Push(ctx, target, top)
}

type artifact struct {
	v1.Image
	digest v1.Hash
}

// readLayout returns the bundle's manifest and those that refer to it.
func readLayout(dir, digest string) (top v1.Image, referrers []artifact, err error) {
	index, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return nil, nil, err
	}
	entries, err := index.IndexManifest()
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries.Manifests {
		image, err := index.Image(entry.Digest)
		if err != nil {
			return nil, nil, err
		}
		manifest, err := image.Manifest()
		switch {
		case err != nil:
			return nil, nil, err
		case entry.Digest.String() == digest:
			top = image
		case manifest.Subject != nil && manifest.Subject.Digest.String() == digest:
			referrers = append(referrers, artifact{image, entry.Digest})
		}
	}
	return top, referrers, nil
}

func withLoginHint(err error, ref name.Reference) error {
	if status := statusOf(err); status == http.StatusUnauthorized || status == http.StatusForbidden {
		return hint.Add(err, "run `docker login %s` to store credentials", ref.Context().RegistryStr())
	}
	return err
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return refusal.StatusCode
	}
	return 0
}
