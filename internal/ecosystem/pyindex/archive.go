package pyindex

import (
	"archive/zip"
	"context"
	"fmt"
	"io"
	"io/fs"
)

// Limits on the memory that an untrusted wheel can make reprobox use.
const (
	maxWheel     = 4 << 30 // archive/zip preallocates as many entries as would fit
	maxDirectory = 16 << 20
	maxName      = 1 << 10
	maxFile      = 32 << 20
	maxFetched   = 256 << 20
)

func tooLarge(what string, size, limit int64) error {
	return fmt.Errorf("%w: %s has %d bytes, and the limit is %d", ErrTooLarge, what, size, limit)
}

// archive is a zip.Reader that opens nothing too large, and fetches nothing for Stat.
type archive struct {
	reader *zip.Reader
	files  map[string]*zip.File
}

type readerFunc func(p []byte, offset int64) (int, error)

func (read readerFunc) ReadAt(p []byte, offset int64) (int, error) { return read(p, offset) }

func openArchive(ctx context.Context, from source) (*archive, error) {
	tail, err := from.tail(ctx)
	if err != nil {
		return nil, err
	}
	if tail.end() > maxWheel {
		return nil, tooLarge("the wheel", tail.end(), maxWheel)
	}
	content := &blocks{ctx: ctx, source: from, tail: tail}
	// zip.Reader keeps the input that it is given, so this wrapper lets each of the three steps below swap in a different reader.
	input := &struct{ io.ReaderAt }{readerFunc(content.readDirectory)}
	reader, err := zip.NewReader(input, tail.end())
	if err != nil {
		return nil, err
	}

	// zip.Reader reveals the offset of a file's header only by trying to read it.
	var headers []int64
	input.ReaderAt = readerFunc(func(_ []byte, offset int64) (int, error) {
		headers = append(headers, offset)
		return 0, io.EOF
	})
	a := &archive{reader: reader, files: map[string]*zip.File{}}
	for _, file := range reader.File {
		if len(file.Name) > maxName {
			return nil, tooLarge("a file's name", int64(len(file.Name)), maxName)
		}
		_, _ = file.DataOffset()
		a.files[file.Name] = file
	}

	content.divide(headers)
	input.ReaderAt = content
	return a, nil
}

func (a *archive) Open(name string) (fs.File, error) {
	file, err := a.reader.Open(name)
	if err != nil {
		return nil, err
	}
	// fs.ReadFile allocates the size that a file declares, and zip.Reader unpacks no more than that.
	info, err := file.Stat()
	if err == nil && uint64(info.Size()) > maxFile {
		err = tooLarge(name, info.Size(), maxFile)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func (a *archive) Stat(name string) (fs.FileInfo, error) {
	if file := a.files[name]; file != nil && fs.ValidPath(name) {
		return file.FileInfo(), nil
	}
	return fs.Stat(a.reader, name)
}
