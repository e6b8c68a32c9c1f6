package image

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/base/retry"
)

// download saves a layer in a folder, and returns a layer that reads from the saved file. The file is
// complete and verified, so a later pull can reuse it.
func download(ctx context.Context, layer v1.Layer, folder string) (v1.Layer, error) {
	digest, err := layer.Digest()
	if err != nil {
		return nil, err
	}
	file := filepath.Join(folder, digest.Hex)
	if _, err := os.Stat(file); err != nil {
		if err := retry.Do(ctx, retry.Limits{Attempts: 4}, func(attempt int) error { return save(layer, file, attempt) }); err != nil {
			return nil, err
		}
	}
	return partial.CompressedToLayer(savedLayer{layer, file})
}

func save(layer v1.Layer, file string, attempt int) error {
	err := atomicfile.Write(file, 0o600, func(w io.Writer) error {
		stream, err := layer.Compressed()
		if err != nil {
			return err
		}
		defer stream.Close()
		_, err = io.Copy(w, stream) // the digest is checked at its end
		return err
	})
	answer, isAnswer := errors.AsType[*transport.Error](err)
	if _, ofDisk := errors.AsType[*fs.PathError](err); err == nil || ofDisk || isAnswer && !answer.Temporary() {
		return err
	}
	return &retry.Temporary{Err: err, Wait: time.Duration(attempt-1) * time.Second}
}

type savedLayer struct {
	partial.CompressedLayer
	file string
}

func (l savedLayer) Compressed() (io.ReadCloser, error) { return os.Open(l.file) }
