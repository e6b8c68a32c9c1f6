package pyindex

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
)

const (
	// tailSize is enough for the zip directory of all but the largest wheels, and for the whole of most pure Python wheels.
	tailSize = 1 << 20
	// maxWhole is the most that is taken from a server that ignores ranges.
	maxWhole = 4 << 20
)

// piece is some of a file's bytes.
type piece struct {
	start int64
	data  []byte
}

func (p piece) end() int64 { return p.start + int64(len(p.data)) }

// source is a file that can be read in ranges.
type source interface {
	// tail returns a piece that ends where the file does. It is called once, and first.
	tail(ctx context.Context) (piece, error)
	read(ctx context.Context, start, end int64) (piece, error)
}

// localFile is opened for each read, since an fs.FS is never closed.
type localFile string

func (name localFile) tail(ctx context.Context) (piece, error) {
	info, err := os.Stat(string(name))
	if err != nil {
		return piece{}, err
	}
	if !info.Mode().IsRegular() {
		return piece{}, errors.New("it is not a regular file")
	}
	return name.read(ctx, max(0, info.Size()-tailSize), info.Size())
}

func (name localFile) read(_ context.Context, start, end int64) (piece, error) {
	file, err := os.Open(string(name))
	if err != nil {
		return piece{}, err
	}
	defer file.Close()
	data := make([]byte, end-start)
	_, err = file.ReadAt(data, start)
	return piece{start, data}, err
}

type remoteFile struct {
	client client
	// link is the URL on the page, and target is where it redirected to. Requesting target saves a round trip for each redirect.
	link, target *url.URL
	// size is what the page says, or zero, until tail has asked the server.
	size int64
}

// reply is a server's answer to a request for a range.
type reply struct {
	piece
	size int64
	from *url.URL
}

func (f *remoteFile) tail(ctx context.Context) (piece, error) {
	got, err := f.askTail(ctx)
	// Some servers and CDNs refuse a range that counts from the end, and a page's size may be wrong.
	refused := hasStatus(err, http.StatusBadRequest, http.StatusMethodNotAllowed, http.StatusRequestedRangeNotSatisfiable, http.StatusNotImplemented)
	if refused || err == nil && got.end() != got.size {
		// A signed URL is valid only for GET, so get the size by requesting one byte and not with HEAD.
		if got, err = f.ask(ctx, f.link, "0-0", 1); err == nil && got.end() != got.size {
			f.size = got.size
			got, err = f.askTail(ctx)
		}
	}
	if err != nil {
		return piece{}, err
	}
	if got.end() != got.size {
		return piece{}, errWrongRange
	}
	f.size, f.target = got.size, got.from
	return got.piece, nil
}

func (f *remoteFile) askTail(ctx context.Context) (reply, error) {
	if f.size <= 0 {
		return f.ask(ctx, f.link, fmt.Sprintf("-%d", tailSize), tailSize)
	}
	return f.ask(ctx, f.link, fmt.Sprintf("%d-%d", max(0, f.size-tailSize), f.size-1), tailSize)
}

var errWrongRange = errors.New("the server sent a different byte range than was requested")

func (f *remoteFile) read(ctx context.Context, start, end int64) (piece, error) {
	span := fmt.Sprintf("%d-%d", start, end-1)
	got, err := f.ask(ctx, f.target, span, end-start)
	expired := hasStatus(err, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusGone)
	if expired && f.target.String() != f.link.String() {
		got, err = f.ask(ctx, f.link, span, end-start)
	}
	if err == nil && (got.size != f.size || got.start > start || got.end() < end) {
		err = errWrongRange
	}
	return got.piece, err
}

// ask requests a span that has at most limit bytes.
func (f *remoteFile) ask(ctx context.Context, address *url.URL, span string, limit int64) (reply, error) {
	return withRetries(ctx, func() (reply, error) {
		response, err := f.client.get(ctx, address, http.Header{"Range": {"bytes=" + span}, "Accept-Encoding": {"identity"}})
		if err != nil {
			return reply{}, err
		}
		defer response.Body.Close()
		switch response.StatusCode {
		case http.StatusPartialContent:
			return readPart(response, limit)
		case http.StatusOK:
			return readWhole(response)
		}
		return reply{}, &statusError{response.StatusCode}
	})
}

func readPart(response *http.Response, limit int64) (reply, error) {
	var first, last, size int64
	_, err := fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/%d", &first, &last, &size)
	if err != nil || first < 0 || last < first || last >= size || last-first >= limit {
		return reply{}, errWrongRange
	}
	data := make([]byte, last-first+1)
	_, err = io.ReadFull(response.Body, data)
	return reply{piece{first, data}, size, response.Request.URL}, err
}

func readWhole(response *http.Response) (reply, error) {
	if response.ContentLength > maxWhole {
		return reply{}, ErrNoRanges
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxWhole+1))
	if len(data) > maxWhole {
		return reply{}, ErrNoRanges
	}
	return reply{piece{0, data}, int64(len(data)), response.Request.URL}, err
}
