// Package fetch downloads the files that a bundle refers to into the cache. A cached file is always
// complete, and verified if its digest is known. A process never downloads more than its limit.
package fetch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/base/hint"
)

// DefaultLimit is how much is downloaded without asking.
const DefaultLimit = 2_000_000_000

// Cache provides the folders for downloads. pyenv.Manager implements it.
type Cache interface {
	CacheDir(ctx context.Context, name string) (string, error)
	Grew(bytes uint64)
}

// Store is one process's downloads. It is safe for concurrent use.
type Store struct {
	Cache
	downloaded atomic.Uint64
	// saving maps each file name to the *sync.Mutex that is held while the file is saved.
	saving sync.Map
}

// Refusal is a download failure that a retry would not fix. Its text is a full sentence, followed by
// any hints. Other errors from this package are network or disk errors.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Refusef formats a Refusal.
func Refusef(format string, args ...any) Refusal { return Refusal(fmt.Sprintf(format, args...)) }

// WithHint adds a line of advice to the Refusal's own text, which is what a result reports.
func (r Refusal) WithHint(format string, args ...any) Refusal {
	return Refusal(hint.Add(r, format, args...).Error())
}

// IsRefusal reports whether err is a Refusal.
func IsRefusal(err error) bool { return errors.As(err, new(Refusal)) }

// Status is an HTTP status other than 200.
type Status int

func (s Status) Error() string {
	return fmt.Sprintf("the server returned %d %s", int(s), http.StatusText(int(s)))
}

// ErrChanged means that a download does not match its expected digest.
var ErrChanged = errors.New("the content does not match the expected digest")

// Transport is shared by all downloads. It honours the proxy environment variables.
var Transport = sync.OnceValue(func() http.RoundTripper {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = 5 * time.Minute // a mirror may fetch a file before it answers
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	return transport
})

// CheckLimit returns a Refusal if downloading this many more bytes would exceed the limit. A zero limit means DefaultLimit.
func (s *Store) CheckLimit(what string, bytes, limit uint64) error {
	limit = cmp.Or(limit, DefaultLimit)
	if spent := s.downloaded.Load(); bytes > limit || spent > limit-bytes {
		return Refusef("Fetching %s would bring the total download to %s, over the limit of %s.",
			what, humanize.Bytes(spent+bytes), humanize.Bytes(limit)).WithHint("raise the limit with --max-download")
	}
	return nil
}

// File is something to download.
type File struct {
	// What describes the file in messages, and Address is its URL.
	What, Address string
	// Digest is in hex, and empty if any content will do. NewHash is nil for SHA-256.
	Digest  string
	NewHash func() hash.Hash
	// Limit is the download limit in bytes, or zero for the default.
	Limit uint64
}

// Save downloads a file to the path name, unless that path exists.
func (s *Store) Save(ctx context.Context, client *http.Client, file File, name string) error {
	mutex, _ := s.saving.LoadOrStore(name, &sync.Mutex{})
	mutex.(*sync.Mutex).Lock()
	defer mutex.(*sync.Mutex).Unlock()
	if _, err := os.Stat(name); err == nil {
		return nil
	}
	return Get(ctx, client, file.Address, func(response *http.Response) error {
		if err := s.CheckLimit(file.What, uint64(max(0, response.ContentLength)), file.Limit); err != nil {
			return err
		}
		counted := &counter{store: s, file: file}
		err := atomicfile.Write(name, 0o400, func(w io.Writer) error { return file.copy(io.MultiWriter(counted, w), response.Body) })
		if refusal, refused := errors.AsType[Refusal](err); refused {
			return refusal
		} else if err != nil {
			s.downloaded.Add(-counted.bytes) // so that a retry is not counted twice
			return err
		}
		s.Grew(counted.bytes)
		return nil
	})
}

func (f File) copy(to io.Writer, from io.Reader) error {
	digest := sha256.New()
	if f.NewHash != nil {
		digest = f.NewHash()
	}
	if _, err := io.Copy(io.MultiWriter(to, digest), from); err != nil {
		return err
	}
	if f.Digest != "" && hex.EncodeToString(digest.Sum(nil)) != f.Digest {
		return ErrChanged
	}
	return nil
}

// counter enforces the limit on the bytes actually received, whatever length the server announced.
type counter struct {
	store *Store
	file  File
	bytes uint64
}

func (c *counter) Write(p []byte) (int, error) {
	if err := c.store.CheckLimit(c.file.What, uint64(len(p)), c.file.Limit); err != nil {
		return 0, err
	}
	c.bytes += uint64(len(p))
	c.store.downloaded.Add(uint64(len(p)))
	return len(p), nil
}

// SHA256 returns a file's digest, in hex.
func SHA256(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return hex.EncodeToString(digest.Sum(nil)), err
}
