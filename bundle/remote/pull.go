package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	oci "github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/reprobox/reprobox/bundle"
)

const (
	maxBundleBytes = 64 << 30
	// maxReferrerBytes is for all signatures and receipts together.
	maxReferrerBytes = 256 << 20

	ownTypes      = "application/vnd.reprobox."
	bundleTypes   = "application/vnd.reprobox.bundle."
	sigstoreTypes = "application/vnd.dev.sigstore.bundle."
)

// Pull fetches a bundle with its signatures and receipts, and checks it as bundle.Open does.
// Other tools' referrers stay in the registry. After an error nothing is left on disk.
func Pull(ctx context.Context, ref string) (*bundle.Bundle, error) { return Puller{}.Pull(ctx, ref) }

// Puller is Pull with options.
type Puller struct {
	// Transport, if set, carries every request, including redirects and authentication.
	Transport http.RoundTripper
}

// Pull is like the function Pull, with p's options.
func (p Puller) Pull(ctx context.Context, ref string) (*bundle.Bundle, error) {
	source, err := parse(ref)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "reprobox-pull-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	var b *bundle.Bundle
	if err = download(source, dir, options(ctx, p.Transport)); err == nil {
		// Open's error names the temporary folder, which means nothing to the caller.
		if b, err = bundle.Open(dir); isInvalidBundle(err) {
			err = errors.Unwrap(err)
		}
	}
	switch {
	case isInvalidBundle(err):
		return nil, fmt.Errorf("%s is %w", ref, err)
	case err != nil:
		return nil, fmt.Errorf("pulling %s: %w", ref, withLoginHint(err, source))
	}
	return b, nil
}

func isInvalidBundle(err error) bool {
	return errors.Is(err, bundle.ErrDamaged) || errors.Is(err, bundle.ErrUnsigned)
}

// download writes an OCI layout for bundle.Open to check.
func download(source name.Reference, dir string, options []oci.Option) error {
	session, err := oci.NewPuller(options...)
	if err != nil {
		return err
	}
	c := copier{
		repository: source.Context(), options: append(options, oci.Reuse(session)),
		blobs: filepath.Join(dir, "blobs", "sha256"), remaining: maxBundleBytes, have: map[v1.Hash]bool{},
	}
	if err := os.MkdirAll(c.blobs, 0o700); err != nil {
		return err
	}
	top, manifest, err := c.manifest(source)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(manifest.ArtifactType, bundleTypes) {
		return fmt.Errorf("%w: it is of type %q, not a reprobox bundle", bundle.ErrDamaged, top.MediaType)
	}
	if err := c.keep(top, manifest, map[string]string{"org.opencontainers.image.ref.name": "bundle"}); err != nil {
		return err
	}
	if err := c.keepReferrers(top.Digest); err != nil {
		return err
	}
	index, err := json.Marshal(v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: c.entries})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "index.json"), index, 0o600)
}

// copier downloads into a layout's blobs folder. remaining is the number of bytes that it may still download.
type copier struct {
	repository name.Repository
	options    []oci.Option
	blobs      string
	remaining  int64
	have       map[v1.Hash]bool
	entries    []v1.Descriptor
}

func (c *copier) keepReferrers(subject v1.Hash) error {
	listed, err := listReferrers(c.repository.Digest(subject.String()), c.options)
	if err != nil {
		return err
	}
	c.remaining = maxReferrerBytes
	for _, entry := range listed {
		// Some registries list a referrer under its config's type, so only the manifest can say what it is.
		found, manifest, err := c.manifest(c.repository.Digest(entry.Digest.String()))
		if statusOf(err) == http.StatusNotFound {
			// A referrers list that is stored under a tag may still name a deleted referrer.
			continue
		}
		if err != nil {
			return err
		}
		known := strings.HasPrefix(manifest.ArtifactType, ownTypes) || strings.HasPrefix(manifest.ArtifactType, sigstoreTypes)
		if known && !c.have[found.Digest] && manifest.Subject != nil && manifest.Subject.Digest == subject {
			if err := c.keep(found, manifest, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *copier) manifest(ref name.Reference) (*oci.Descriptor, *v1.Manifest, error) {
	found, err := oci.Get(ref, c.options...)
	if err != nil {
		return nil, nil, err
	}
	if found.Size > maxManifestBytes {
		return nil, nil, fmt.Errorf("manifest %s has %d bytes, and the limit is %d", found.Digest, found.Size, maxManifestBytes)
	}
	var manifest v1.Manifest
	if err := json.Unmarshal(found.Manifest, &manifest); err != nil {
		return nil, nil, fmt.Errorf("%w: manifest %s cannot be read: %w", bundle.ErrDamaged, found.Digest, err)
	}
	return found, &manifest, nil
}

func (c *copier) keep(found *oci.Descriptor, manifest *v1.Manifest, annotations map[string]string) error {
	// Add up the sizes first, so that nothing is downloaded for a bundle over the limit.
	var missing []v1.Descriptor
	c.remaining -= found.Size
	for _, part := range append(manifest.Layers, manifest.Config) {
		switch {
		case c.have[part.Digest]:
			continue
		case part.Digest.Algorithm != "sha256" || part.Size < 0:
			return fmt.Errorf("%w: manifest %s has a part with no SHA-256 digest or no size", bundle.ErrDamaged, found.Digest)
		case part.Size > c.remaining:
			return fmt.Errorf("the bundle is over the limit of %d GiB, or of %d MiB for signatures and receipts", maxBundleBytes>>30, maxReferrerBytes>>20)
		}
		c.remaining, c.have[part.Digest], missing = c.remaining-part.Size, true, append(missing, part)
	}
	for _, part := range missing {
		if err := c.blob(part); err != nil {
			return fmt.Errorf("blob %s: %w", part.Digest, err)
		}
	}
	c.have[found.Digest] = true
	c.entries = append(c.entries, v1.Descriptor{
		MediaType: types.OCIManifestSchema1, Size: found.Size, Digest: found.Digest,
		ArtifactType: manifest.ArtifactType, Annotations: annotations,
	})
	return os.WriteFile(filepath.Join(c.blobs, found.Digest.Hex), found.Manifest, 0o600)
}

func (c *copier) blob(part v1.Descriptor) error {
	layer, err := oci.Layer(c.repository.Digest(part.Digest.String()), c.options...)
	if err != nil {
		return err
	}
	content, err := layer.Compressed()
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := os.Create(filepath.Join(c.blobs, part.Digest.Hex))
	if err != nil {
		return err
	}
	// Copy no more than the size in the manifest. bundle.Open checks the digest.
	_, err = io.CopyN(file, content, part.Size)
	return errors.Join(err, file.Close())
}
