package pyindex

import (
	"context"
	"io"
	"io/fs"
	"slices"
	"sync/atomic"
)

// blockSize is the most that a small file's request fetches with its neighbours, which are often read next.
const blockSize = 128 << 10

// blocks turns zip.Reader's many small reads into few requests. All that comes before the tail is
// cut into blocks of whole files, and each block is fetched once.
type blocks struct {
	ctx    context.Context
	source source
	tail   piece
	// edges rise from zero to the tail's start. Block i lies between edges i and i+1.
	edges        []int64
	fetched      memo[int, piece]
	fetchedBytes atomic.Int64
}

// readDirectory extends the tail back to the offset.
// The zip directory is at the end of the archive and is read from its start, so one request fetches all of it that is missing.
func (b *blocks) readDirectory(p []byte, offset int64) (int, error) {
	if offset >= 0 && offset < b.tail.start {
		if size := b.tail.end() - offset; size > maxDirectory {
			return 0, tooLarge("its list of files", size, maxDirectory)
		}
		more, err := b.source.read(b.ctx, offset, b.tail.start)
		if err != nil {
			return 0, err
		}
		b.tail = piece{more.start, slices.Concat(more.data[:b.tail.start-more.start], b.tail.data)}
	}
	return b.ReadAt(p, offset)
}

// divide sets the blocks' edges, given where each file starts.
func (b *blocks) divide(starts []int64) {
	starts = slices.DeleteFunc(starts, func(start int64) bool { return start <= 0 || start >= b.tail.start })
	starts = append(starts, b.tail.start)
	slices.Sort(starts)
	b.edges = []int64{0}
	for i, start := range starts {
		last := i == len(starts)-1
		if last || starts[i+1]-b.edges[len(b.edges)-1] > blockSize {
			b.edges = append(b.edges, start)
		}
	}
}

func (b *blocks) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	for n < len(p) {
		at := offset + int64(n)
		if at >= b.tail.end() {
			return n, io.EOF
		}
		holder, err := b.pieceAt(at)
		if err != nil {
			return n, err
		}
		n += copy(p[n:], holder.data[at-holder.start:])
	}
	return n, nil
}

func (b *blocks) pieceAt(offset int64) (piece, error) {
	if offset >= b.tail.start {
		return b.tail, nil
	}
	next, _ := slices.BinarySearch(b.edges, offset+1)
	start, end := b.edges[next-1], b.edges[next]
	return b.fetched.get(b.ctx, next-1, func() (piece, error) {
		if end-start > maxFile {
			return piece{}, tooLarge("the file", end-start, maxFile)
		}
		if held := b.fetchedBytes.Add(end - start); held > maxFetched {
			b.fetchedBytes.Add(start - end)
			return piece{}, tooLarge("what was read of the wheel", held, maxFetched)
		}
		block, err := b.source.read(b.ctx, start, end)
		if err != nil {
			b.fetchedBytes.Add(start - end)
		}
		return block, err
	})
}
