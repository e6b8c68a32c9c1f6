package bundle

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/zstd"

	"github.com/reprobox/reprobox/schemas"
)

// Extract unpacks the modules and the data into a folder that represents the root of the reporter's file system.
// Nothing is written outside it.
func (b *Bundle) Extract(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	write := func(_ schemas.File, header *tar.Header, content io.Reader) error {
		name := strings.TrimPrefix(header.Name, "files/")
		if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644|fs.FileMode(header.Mode&0o111))
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	}
	if err := b.walkFiles(schemas.ModuleFile, write); err != nil {
		return err
	}
	return b.walkFiles(schemas.DataFile, write)
}

// CheckData checks the included data against the description's file list, without writing anything.
// Open has already checked the layer's digest, and Extract makes the same check while it unpacks.
func (b *Bundle) CheckData() error { return b.walkFiles(schemas.DataFile, nil) }

// EachFile visits the modules, the included data and the logs.
func (b *Bundle) EachFile(visit func(file schemas.File, content io.Reader) error) error {
	for _, layer := range layers {
		err := b.walkFiles(layer.kind, func(file schemas.File, _ *tar.Header, content io.Reader) error { return visit(file, content) })
		if err != nil {
			return err
		}
	}
	return nil
}

// Unpack is like Extract, but also returns the bundle's contents, from which another bundle can be written.
func (b *Bundle) Unpack(dir string) (Contents, error) {
	contents := Contents{Description: b.Description, Cells: b.Cells}
	if err := b.Extract(dir); err != nil {
		return contents, err
	}
	for _, log := range b.Logs {
		contents.Files = append(contents.Files, File{File: schemas.File{Path: log.Name, Kind: schemas.LogFile}, Data: []byte(log.Text)})
	}
	for _, file := range b.Files {
		if file.Kind == schemas.ModuleFile || file.Kind == schemas.DataFile {
			source := filepath.Join(dir, strings.TrimPrefix(entryName(b.WorkDir, file), "files"))
			info, err := os.Stat(source)
			if err != nil {
				return contents, err
			}
			contents.Files = append(contents.Files, File{File: file, Source: source, Executable: info.Mode()&0o100 != 0})
		}
	}
	return contents, nil
}

func (b *Bundle) readLogs() error {
	b.Logs = []schemas.Log{}
	var total int64
	return b.walkFiles(schemas.LogFile, func(file schemas.File, _ *tar.Header, content io.Reader) error {
		total += file.Size
		if total > maxDocumentBytes {
			return damaged("its logs hold more than %d bytes", maxDocumentBytes)
		}
		text, err := io.ReadAll(content)
		b.Logs = append(b.Logs, schemas.Log{Name: file.Path, Text: string(text)})
		return err
	})
}

// walkFiles visits a layer's files and checks them against the description, so that only the files that `inspect` lists can be unpacked.
func (b *Bundle) walkFiles(kind string, visit func(schemas.File, *tar.Header, io.Reader) error) error {
	expected := map[string]schemas.File{}
	for _, file := range b.Files {
		if file.Kind == kind {
			expected[entryName(b.WorkDir, file)] = file
		}
	}
	cellsPending := kind == schemas.ModuleFile
	err := b.walkLayer(kind, func(header *tar.Header, content io.Reader) error {
		if cellsPending {
			cellsPending = false
			return nil
		}
		file, ok := expected[header.Name]
		switch {
		case header.Typeflag != tar.TypeReg:
			return damaged("its entry %q is not a plain file", header.Name)
		case !ok || header.Size != file.Size:
			return damaged("its entry %q does not match the description's file list, or appears twice", header.Name)
		}
		delete(expected, header.Name)
		if visit == nil {
			return nil
		}
		return visit(file, header, content)
	})
	if err == nil && len(expected) > 0 {
		return damaged("%d of the files that it lists are missing", len(expected))
	}
	return err
}

func (b *Bundle) walkLayer(kind string, visit func(*tar.Header, io.Reader) error) error {
	at := -1
	for _, layer := range layers {
		if layer.kind == kind {
			at = slices.IndexFunc(b.manifest.Layers, func(d v1.Descriptor) bool { return d.MediaType == layer.mediaType })
		}
	}
	if at < 0 {
		return nil
	}
	file, err := os.Open(b.blobs.path(b.manifest.Layers[at].Digest))
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := zstd.NewReader(file, zstd.WithDecoderMaxWindow(maxWindowBytes), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer content.Close()
	archive := tar.NewReader(content)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return unreadable(err)
		}
		if err := visit(header, untrusted{archive}); errors.Is(err, fs.SkipAll) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
