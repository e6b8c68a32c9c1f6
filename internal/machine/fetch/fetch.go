// Package fetch downloads what a bundle names into the cache. A file there is whole and has been
// checked, and one process downloads no more than its limit.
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
)

// DefaultLimit is how much is downloaded without asking.
const DefaultLimit = 2_000_000_000

// Cache has the folders that downloads go to. pyenv.Manager is the real one.
type Cache interface {
	Shelf(ctx context.Context, name string) (string, error)
	Grew(bytes uint64)
}

// Store is one process's downloads. It is safe for concurrent use.
type Store struct {
	Cache
	spent atomic.Uint64
	// saving maps each file to the *sync.Mutex of whoever is saving it.
	saving sync.Map
}

// Refusal is a download that trying again would not bring. It is a sentence, with the next step.
// Any other error of this package is the network's or the disk's.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Refusef formats a Refusal.
func Refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// IsRefusal reports whether err is a Refusal.
func IsRefusal(err error) bool { return errors.As(err, new(Refusal)) }

// Status is an answer other than 200.
type Status int

func (s Status) Error() string {
	return fmt.Sprintf("it answered %d %s", int(s), http.StatusText(int(s)))
}

// ErrChanged means that a download has another digest than it should.
var ErrChanged = errors.New("its content is not the expected one")

// Transport has the connections of all downloads. It honours the proxy's variables.
var Transport = sync.OnceValue(func() http.RoundTripper {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = 5 * time.Minute // a mirror may fetch a file before it answers
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	return transport
})

// Afford returns a Refusal if some more bytes would pass a limit, which is zero for the default.
func (s *Store) Afford(what string, bytes, limit uint64) error {
	limit = cmp.Or(limit, DefaultLimit)
	if spent := s.spent.Load(); bytes > limit || spent > limit-bytes {
		return Refusef("Fetching %s would take the downloads to %s, and their limit is %s. --max-download allows more.",
			what, humanize.Bytes(spent+bytes), humanize.Bytes(limit))
	}
	return nil
}

// File is something to download.
type File struct {
	// What names it for people.
	What, Address string
	// Digest is in hex, and empty if any content will do. NewHash is nil for SHA-256.
	Digest  string
	NewHash func() hash.Hash
	// Limit is as Afford takes it.
	Limit uint64
}

// Save downloads a file, unless the name exists.
func (s *Store) Save(ctx context.Context, client *http.Client, file File, name string) error {
	mutex, _ := s.saving.LoadOrStore(name, &sync.Mutex{})
	mutex.(*sync.Mutex).Lock()
	defer mutex.(*sync.Mutex).Unlock()
	if _, err := os.Stat(name); err == nil {
		return nil
	}
	return Get(ctx, client, file.Address, func(response *http.Response) error {
		if err := s.Afford(file.What, uint64(max(0, response.ContentLength)), file.Limit); err != nil {
			return err
		}
		counted := &counter{store: s, file: file}
		err := atomicfile.Write(name, 0o400, func(w io.Writer) error { return file.copy(io.MultiWriter(counted, w), response.Body) })
		if refusal, refused := errors.AsType[Refusal](err); refused {
			return refusal
		} else if err != nil {
			s.spent.Add(-counted.bytes) // or the next attempt would count twice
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

// counter holds a download to the limit, whatever length its server has announced.
type counter struct {
	store *Store
	file  File
	bytes uint64
}

func (c *counter) Write(p []byte) (int, error) {
	if err := c.store.Afford(c.file.What, uint64(len(p)), c.file.Limit); err != nil {
		return 0, err
	}
	c.bytes += uint64(len(p))
	c.store.spent.Add(uint64(len(p)))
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
