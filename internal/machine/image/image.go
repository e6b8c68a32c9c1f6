// Package image pulls container images, unpacks them without root, and reads their contents without running anything in them.
//
// Images are untrusted. After unpacking, no symlink in an image points outside its folder, so any code can safely read there.
package image

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/reprobox/reprobox/internal/base/hint"
)

// ErrNotAnImage means that a reference leads to another kind of artifact, such as a bundle.
var ErrNotAnImage = errors.New("it is not a container image")

// ErrNotPublic means that a registry has denied an anonymous request.
var ErrNotPublic = hint.Add(errors.New("the image does not exist or is private"), "pass --allow-private to use your registry credentials for this untrusted bundle")

// Config is an image's own metadata.
type Config struct {
	Digest string
	// Platform has the form linux/amd64.
	Platform string
	// Env holds NAME=value entries.
	Env []string
}

// Remote is an image in a registry.
type Remote struct {
	Config
	// Bytes is the download size of its layers.
	Bytes   uint64
	pinned  name.Digest
	options []remote.Option
}

func parse(ref string) (name.Reference, error) {
	parsed, err := name.ParseReference(strings.TrimPrefix(strings.TrimPrefix(ref, "docker://"), "oci://"))
	if err != nil {
		return nil, fmt.Errorf("%q is not an image reference, such as tensorflow/tensorflow:2.13.0-gpu or HOST/REPOSITORY:TAG in lower case", ref)
	}
	return parsed, nil
}

// Check returns an error if ref is not a valid image reference. It does not use the network.
func Check(ref string) error {
	_, err := parse(ref)
	return err
}

// HasCredentials reports whether Docker's configuration may have credentials for an image's registry.
func HasCredentials(ref string) bool {
	parsed, err := parse(ref)
	if err != nil {
		return false
	}
	login, err := authn.DefaultKeychain.Resolve(parsed.Context())
	return err != nil || login != authn.Anonymous
}

// Find looks an image up in its registry, for this machine's architecture. It uses Docker's credentials unless anonymous is set.
func Find(ctx context.Context, ref string, anonymous bool) (*Remote, error) {
	parsed, err := parse(ref)
	if err != nil {
		return nil, err
	}
	r := &Remote{options: []remote.Option{remote.WithUserAgent("reprobox"), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH})}}
	if !anonymous {
		r.options = append(r.options, remote.WithAuthFromKeychain(authn.DefaultKeychain))
	}
	if err := r.describe(ctx, parsed); err != nil {
		return nil, fmt.Errorf("pulling the image %s: %w", ref, explain(err, anonymous))
	}
	return r, nil
}

func (r *Remote) open(ctx context.Context, ref name.Reference) (v1.Image, error) {
	return remote.Image(ref, append([]remote.Option{remote.WithContext(ctx)}, r.options...)...)
}

func (r *Remote) describe(ctx context.Context, ref name.Reference) error {
	found, err := r.open(ctx, ref)
	if err != nil {
		return err
	}
	manifest, err := found.Manifest()
	if err != nil {
		return err
	}
	const maxConfigBytes = 16 << 20
	if !manifest.Config.MediaType.IsConfig() || manifest.Config.Size > maxConfigBytes || manifest.Config.Size < 0 {
		return ErrNotAnImage
	}
	for _, layer := range manifest.Layers {
		// The library would fetch such a layer from any URL that the manifest gives.
		if layer.URLs != nil || layer.Size < 0 {
			return errors.New("one of its layers is stored outside the registry")
		}
		r.Bytes += uint64(layer.Size)
	}
	config, err := found.ConfigFile()
	if err != nil {
		return err
	}
	digest, err := found.Digest()
	r.Config = Config{Digest: digest.String(), Platform: config.OS + "/" + config.Architecture, Env: config.Config.Env}
	r.pinned = ref.Context().Digest(r.Digest)
	return err
}

func explain(err error, anonymous bool) error {
	answer, _ := errors.AsType[*transport.Error](err)
	switch {
	case answer == nil:
		return err
	case answer.StatusCode == http.StatusNotFound:
		return errors.New("the registry has no such image")
	case answer.StatusCode != http.StatusUnauthorized && answer.StatusCode != http.StatusForbidden:
		return err
	case anonymous:
		return ErrNotPublic
	}
	return hint.Add(errors.New("the image does not exist, or the registry requires credentials"), "if the image is private, run `docker login`")
}
