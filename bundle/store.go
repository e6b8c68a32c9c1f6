package bundle

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// store is a private folder of blobs, each named by its computed digest.
// Because it is a copy, changing the bundle's file after the check cannot change what is unpacked.
type store struct {
	dir   string
	sizes map[v1.Hash]int64
}

func newStore() (*store, error) {
	dir, err := os.MkdirTemp("", "reprobox-blobs-")
	return &store{dir: dir, sizes: map[v1.Hash]int64{}}, err
}

func (s *store) remove() error { return os.RemoveAll(s.dir) }

func (s *store) put(mediaType types.MediaType, fill func(io.Writer) error) (v1.Descriptor, error) {
	file, err := os.CreateTemp(s.dir, "")
	if err != nil {
		return v1.Descriptor{}, err
	}
	defer file.Close()
	hash := sha256.New()
	if err := fill(io.MultiWriter(file, hash)); err != nil {
		return v1.Descriptor{}, err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err := errors.Join(err, file.Close()); err != nil {
		return v1.Descriptor{}, err
	}
	digest := v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(hash.Sum(nil))}
	s.sizes[digest] = size
	return v1.Descriptor{MediaType: mediaType, Size: size, Digest: digest}, os.Rename(file.Name(), s.path(digest))
}

func (s *store) putJSON(mediaType types.MediaType, document any) (v1.Descriptor, error) {
	data, err := json.Marshal(document)
	if err != nil {
		return v1.Descriptor{}, err
	}
	return s.put(mediaType, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func (s *store) path(digest v1.Hash) string { return filepath.Join(s.dir, digest.Hex) }

func (s *store) check(d v1.Descriptor) error {
	size, ok := s.sizes[d.Digest]
	if !ok {
		return damaged("blob %s is missing", d.Digest)
	}
	if size != d.Size {
		return damaged("blob %s has %d bytes, not %d", d.Digest, size, d.Size)
	}
	return nil
}

func (s *store) getJSON(d v1.Descriptor, document any) error {
	if err := s.check(d); err != nil {
		return err
	}
	file, err := os.Open(s.path(d.Digest))
	if err != nil {
		return err
	}
	defer file.Close()
	return decode(file, "blob "+d.Digest.String(), d.Size, document)
}

func decode(r io.Reader, name string, size int64, document any) error {
	if size > maxDocumentBytes {
		return damaged("%s has %d bytes, and the limit is %d", name, size, maxDocumentBytes)
	}
	data, err := io.ReadAll(r)
	if err == nil {
		if err := checkJSONLimits(name, data); err != nil {
			return err
		}
		err = json.Unmarshal(data, document)
	}
	if err != nil {
		return damaged("%s cannot be read: %v", name, err)
	}
	return nil
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}
