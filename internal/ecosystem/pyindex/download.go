package pyindex

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
)

const maxSourceBytes = 512 << 20

// Download returns the content of a listed file, checked against the index's hash.
func (s Sources) Download(ctx context.Context, file *File) ([]byte, error) {
	from, err := s.sourceOf(ctx, file)
	var data []byte
	switch from := from.(type) {
	case localFile:
		data, err = os.ReadFile(string(from))
	case *remoteFile:
		if err == nil {
			data, err = withRetries(ctx, func() ([]byte, error) { return from.whole(ctx) })
		}
	}
	digest := sha256.Sum256(data)
	if err == nil && file.Hashes.SHA256 != "" && !strings.EqualFold(hex.EncodeToString(digest[:]), file.Hashes.SHA256) {
		err = errors.New("its hash does not match the hash on the index")
	}
	if err != nil {
		return nil, fmt.Errorf("fetching %s: %w", file.Filename, err)
	}
	return data, nil
}

func (f *remoteFile) whole(ctx context.Context) ([]byte, error) {
	// Some servers label a .tar.gz as gzip-encoded, and it must not be decompressed in transit.
	response, err := f.client.get(ctx, f.link, http.Header{"Accept-Encoding": {"identity"}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, &statusError{response.StatusCode}
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxSourceBytes+1))
	if len(data) > maxSourceBytes {
		return nil, ErrTooLarge
	}
	return data, err
}
