package bundle

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/gzip"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
)

var layoutMarker = []byte(`{"imageLayoutVersion":"1.0.0"}`)

// Save writes the bundle's file atomically: after an error, any existing file is unchanged.
func (b *Bundle) Save(path string) error {
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	return atomicfile.Write(path, mode, b.Encode)
}

// Encode writes the bytes of the bundle's file.
func (b *Bundle) Encode(w io.Writer) error {
	// The layers are compressed already, so gzip has only the description to work on.
	level := gzip.BestCompression
	if slices.Max(slices.Collect(maps.Values(b.blobs.sizes))) > 8<<20 {
		level = gzip.NoCompression
	}
	compressed, err := gzip.NewWriterLevel(w, level)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(compressed)
	if _, err := addFile(archive, "oci-layout", File{Data: layoutMarker}); err != nil {
		return err
	}
	if err := addJSON(archive, "index.json", b.index); err != nil {
		return err
	}
	for _, digest := range slices.SortedFunc(maps.Keys(b.blobs.sizes), func(x, y v1.Hash) int { return strings.Compare(x.Hex, y.Hex) }) {
		if _, err := addFile(archive, blobName(digest.String()), File{Source: b.blobs.path(digest)}); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

// SaveLayout writes the bundle as an OCI layout in a folder.
// The index is written last, so that an existing layout stays valid if this fails.
func (b *Bundle) SaveLayout(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, "blobs", "sha256"), 0o755); err != nil {
		return err
	}
	for digest := range b.blobs.sizes {
		name := filepath.Join(dir, blobName(digest.String()))
		if _, err := os.Stat(name); err == nil {
			continue
		}
		blob, err := os.Open(b.blobs.path(digest))
		if err != nil {
			return err
		}
		err = atomicfile.Write(name, 0o644, func(w io.Writer) error { _, err := io.Copy(w, blob); return err })
		if err := errors.Join(err, blob.Close()); err != nil {
			return err
		}
	}
	index, err := json.Marshal(b.index)
	if err == nil {
		err = atomicfile.WriteBytes(filepath.Join(dir, "oci-layout"), 0o644, layoutMarker)
	}
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(filepath.Join(dir, "index.json"), 0o644, index)
}
