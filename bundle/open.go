package bundle

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/gzip"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/schemas"
)

// Bundle is an intact, signed bundle. Close it to free its copy on disk.
type Bundle struct {
	schemas.Inspection
	blobs    *store
	index    v1.IndexManifest
	top      v1.Descriptor
	manifest v1.Manifest
}

// Open reads and checks a bundle's file or its unpacked OCI layout folder. It runs none of it.
func Open(name string) (*Bundle, error) {
	blobs, err := newStore()
	if err != nil {
		return nil, err
	}
	in := layoutReader{blobs: blobs, seen: map[string]bool{}, limit: maxBundleBytes}
	var b *Bundle
	if err = in.read(name); err == nil {
		b, err = load(blobs, in.index)
	}
	if err == nil {
		return b, nil
	}
	_ = blobs.remove()
	if errors.Is(err, ErrDamaged) || errors.Is(err, ErrUnsigned) {
		return nil, fmt.Errorf("%s is %w", name, err)
	}
	return nil, err
}

// Close removes the bundle's copy on disk.
func (b *Bundle) Close() error { return b.blobs.remove() }

// layoutReader copies a layout's blobs into a store, and hashes each as it does.
type layoutReader struct {
	blobs *store
	index v1.IndexManifest
	seen  map[string]bool
	// total is the size of the entries so far. limit is the most that an archive of this size may unpack to.
	total, limit int64
}

func (in *layoutReader) read(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = in.readFolder(name)
	default:
		if info.Mode().IsRegular() {
			in.limit = freeArchiveBytes + archiveRatio*info.Size()
		}
		err = in.readArchive(bufio.NewReaderSize(file, 1<<20))
	}
	if err == nil && !in.seen["index.json"] {
		return fmt.Errorf("%w: it has no index.json", ErrNotABundle)
	}
	return err
}

func (in *layoutReader) readFolder(dir string) error {
	// A file manager may unpack the archive into an extra subfolder.
	layout := os.DirFS(dir)
	if inner, _ := fs.Glob(layout, "*/oci-layout"); len(inner) == 1 {
		layout = os.DirFS(filepath.Join(dir, path.Dir(inner[0])))
	}
	names, err := fs.Glob(layout, "blobs/sha256/*")
	if err != nil {
		return err
	}
	for _, name := range append(names, "index.json") {
		info, err := fs.Lstat(layout, name)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		file, err := layout.Open(name)
		if err != nil {
			return err
		}
		if err := errors.Join(in.add(name, info.Size(), file), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (in *layoutReader) readArchive(file *bufio.Reader) error {
	content := file
	// Some browsers decompress a download, and some servers gzip it a second time.
	for range 2 {
		if magic, _ := content.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
			unzipped, err := gzip.NewReader(content)
			if err != nil {
				return unreadable(err)
			}
			content = bufio.NewReaderSize(unzipped, 1<<20)
		}
	}
	archive := tar.NewReader(content)
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			// gzip's checksum comes after the tar's end.
			_, err = io.Copy(io.Discard, untrusted{io.LimitReader(content, maxDocumentBytes)})
			return err
		case err != nil && len(in.seen) == 0:
			return fmt.Errorf("%w: it is not a tar archive (%w)", ErrNotABundle, err)
		case err != nil:
			return unreadable(err)
		case header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeDir:
			return damaged("its entry %q is not a plain file", header.Name)
		case !fs.ValidPath(path.Clean(header.Name)):
			return damaged("its entry %q has a path that leads out of its folder", header.Name)
		}
		if err := in.add(path.Clean(header.Name), header.Size, untrusted{archive}); err != nil {
			return err
		}
	}
}

func (in *layoutReader) add(name string, size int64, content io.Reader) error {
	switch {
	case in.seen[name]:
		return damaged("it holds %q twice", name)
	case len(in.seen) == maxEntries:
		return damaged("it has more than %d entries", maxEntries)
	case size > maxBundleBytes-in.total:
		return damaged("it holds more than %d bytes", int64(maxBundleBytes))
	case size > in.limit-in.total:
		return damaged("it would unpack to more than %d bytes, as a compression bomb does", in.limit)
	}
	in.seen[name] = true
	in.total += size
	if name == "index.json" {
		return decode(content, name, size, &in.index)
	}
	if name == "oci-layout" {
		var layout map[string]string
		if err := decode(content, name, size, &layout); err != nil || layout["imageLayoutVersion"] == "1.0.0" {
			return err
		}
		return damaged("its oci-layout version is not 1.0.0")
	}
	// File managers add dot files, such as .DS_Store.
	if path.Dir(name) != "blobs/sha256" || strings.HasPrefix(path.Base(name), ".") {
		return nil
	}
	blob, err := in.blobs.put("", func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
	if err == nil && blobName(blob.Digest.String()) != name {
		return damaged("%q does not have the digest in its name", name)
	}
	return err
}

// untrusted reports read errors as ErrDamaged, to distinguish them from local errors such as a full disk.
type untrusted struct{ io.Reader }

func (u untrusted) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // Only a bare io.EOF ends a stream; a wrapped one means truncation.
		err = unreadable(err)
	}
	return n, err
}

func unreadable(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return damaged("it ends early, as after an incomplete download")
	}
	return damaged("%v", err)
}

// load checks the manifests and the signatures, and only then reads what they describe.
func load(blobs *store, index v1.IndexManifest) (*Bundle, error) {
	b := &Bundle{blobs: blobs, index: index}
	b.Receipts = []schemas.SignedReceipt{}
	var referrers []v1.Manifest
	seen := map[v1.Hash]bool{}
	for _, entry := range index.Manifests {
		if seen[entry.Digest] {
			continue
		}
		seen[entry.Digest] = true
		var manifest v1.Manifest
		if err := blobs.getJSON(entry, &manifest); err != nil {
			return nil, err
		}
		for _, part := range append(manifest.Layers, manifest.Config) {
			if err := blobs.check(part); err != nil {
				return nil, err
			}
		}
		switch {
		case !strings.HasPrefix(manifest.ArtifactType, "application/vnd.reprobox.bundle."):
			referrers = append(referrers, manifest)
		case manifest.ArtifactType != artifactType:
			return nil, hint.Add(fmt.Errorf("the bundle is of a newer type, %q", manifest.ArtifactType), "upgrade reprobox")
		case b.Digest != "" && b.top.Digest != entry.Digest:
			return nil, damaged("it holds more than one bundle")
		default:
			b.top, b.Digest, b.manifest = entry, entry.Digest.String(), manifest
		}
	}
	if b.Digest == "" {
		return nil, damaged("it is an OCI layout, but holds no reprobox bundle")
	}
	for _, referrer := range referrers {
		// Referrers of other types belong to other tools, and are ignored.
		read := map[string]func(v1.Manifest) error{sigstoreType: b.readSignature, sshType: b.readSSHSignature, receiptType: b.readReceipt}
		if read := read[referrer.ArtifactType]; read != nil && len(referrer.Layers) == 1 {
			if err := read(referrer); err != nil {
				return nil, err
			}
		}
	}
	slices.SortStableFunc(b.Receipts, func(x, y schemas.SignedReceipt) int { return x.Created.Compare(y.Created) })
	if len(b.Signers) == 0 {
		return nil, ErrUnsigned
	}
	return b, b.describe()
}

func (b *Bundle) describe() error {
	var version struct{ Format int }
	if err := b.blobs.getJSON(b.manifest.Config, &version); err != nil {
		return err
	}
	if version.Format > schemas.ThirdFormat {
		err := fmt.Errorf("the bundle has format %d and this reprobox reads up to %d", version.Format, schemas.ThirdFormat)
		return hint.Add(err, "upgrade reprobox")
	}
	if err := b.blobs.getJSON(b.manifest.Config, &b.Description); err != nil {
		return err
	}
	data, err := b.checkFiles()
	if err != nil {
		return err
	}
	err = b.walkLayer(schemas.ModuleFile, func(header *tar.Header, content io.Reader) error {
		if header.Name != cellsEntry {
			return damaged("its code layer does not start with %s", cellsEntry)
		}
		if err := decode(content, cellsEntry, header.Size, &b.Cells); err != nil {
			return err
		}
		return fs.SkipAll
	})
	if err != nil {
		return err
	}
	if len(b.Cells) == 0 || b.Failure.Cell != len(b.Cells) {
		return damaged("its failure is in cell %d, but its last cell is %d", b.Failure.Cell, len(b.Cells))
	}
	if err := b.walkFiles(schemas.ModuleFile, nil); err != nil {
		return err
	}
	if data <= quickDataBytes {
		if err := b.CheckData(); err != nil {
			return err
		}
	}
	return b.readLogs()
}
