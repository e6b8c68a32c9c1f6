package image

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/dustin/go-humanize"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// ErrTooLarge means that an image needs more disk space than its limit.
var ErrTooLarge = errors.New("the unpacked image exceeds the size limit")

// Real images grow about threefold when unpacked. An image may use firstAllowance plus maxGrowth times its download size.
const (
	maxGrowth      = 50
	firstAllowance = 1 << 30
	// entryBytes is the disk space that even the smallest file uses.
	entryBytes = 4096
)

// Unpack writes the image's files into the empty folder root, using at most maxBytes, and returns the bytes
// used. Layers are first saved in the folder downloads, where the complete ones remain after a failed pull.
func (r *Remote) Unpack(ctx context.Context, root, downloads string, maxBytes uint64, progress func(string)) (uint64, error) {
	if r.Bytes > maxBytes {
		return 0, ErrTooLarge
	}
	found, err := r.open(ctx, r.pinned)
	if err != nil {
		return 0, err
	}
	layers, err := found.Layers()
	if err != nil {
		return 0, err
	}
	plausible := firstAllowance + maxGrowth*r.Bytes
	u := &unpacker{root: root, maxBytes: min(maxBytes, plausible)}
	for i, layer := range layers {
		progress(fmt.Sprintf("layer %d of %d", i+1, len(layers)))
		saved, err := download(ctx, layer, downloads)
		if err == nil {
			err = u.unpack(saved)
		}
		if errors.Is(err, ErrTooLarge) && plausible < maxBytes {
			err = fmt.Errorf("its %s unpack to over %s, far more than any real image", humanize.Bytes(r.Bytes), humanize.Bytes(plausible))
		}
		if err != nil {
			return 0, fmt.Errorf("layer %d: %w", i+1, err)
		}
	}
	return u.used, confineLinks(root)
}

// unpacker applies layers to a folder. It resolves symlinks as if that folder were the root.
type unpacker struct {
	root           string
	maxBytes, used uint64
	// fresh holds the paths that the current layer has written, and their parents. Whiteouts apply only to lower layers.
	fresh map[string]bool
}

func (u *unpacker) unpack(layer v1.Layer) error {
	stream, err := layer.Uncompressed()
	if err != nil {
		return err
	}
	defer stream.Close()
	return u.apply(stream)
}

func (u *unpacker) spend(bytes int64) error {
	if uint64(bytes) > u.maxBytes-u.used {
		return ErrTooLarge
	}
	u.used += uint64(bytes)
	return nil
}

func (u *unpacker) apply(stream io.Reader) error {
	u.fresh = map[string]bool{}
	// The limit also covers data that the tar reader skips silently, such as an endless series of headers.
	limited := &io.LimitedReader{R: stream, N: int64(min(u.maxBytes-u.used, 1<<62)) + 1}
	archive := tar.NewReader(limited)
	for {
		header, err := archive.Next()
		switch {
		case limited.N == 0:
			return ErrTooLarge
		case errors.Is(err, io.EOF):
			_, err := io.Copy(io.Discard, limited) // the layer's digest is checked at its very end
			if limited.N == 0 {
				return ErrTooLarge
			}
			return err
		case err != nil:
			return err
		}
		if err := u.add(header, archive); err != nil {
			return fmt.Errorf("%.200q: %w", header.Name, err)
		}
	}
}

// locate returns where an entry is on disk. The entry itself may be a link, which is not followed.
func (u *unpacker) locate(name string) (string, error) {
	if slices.Contains(strings.Split(name, "/"), "..") {
		return "", errors.New("the path leads outside the image")
	}
	name = path.Join("/", name)
	folder, err := securejoin.SecureJoin(u.root, path.Dir(name))
	if name == "/" || err != nil {
		return u.root, err
	}
	local, err := filepath.Localize(path.Base(name))
	return filepath.Join(folder, local), err
}

func (u *unpacker) add(header *tar.Header, content io.Reader) error {
	if err := errors.Join(u.spend(entryBytes), u.spend(header.Size)); err != nil {
		return ErrTooLarge
	}
	file, err := u.locate(header.Name)
	if err != nil || file == u.root {
		return err
	}
	if hidden, isWhiteout := strings.CutPrefix(filepath.Base(file), ".wh."); isWhiteout {
		return u.whiteOut(filepath.Dir(file), hidden)
	}
	if err := u.clear(file, header.Typeflag == tar.TypeDir); err != nil {
		return err
	}
	// The user must be able to read and remove everything, and no file keeps a special bit such as setuid.
	switch header.Typeflag {
	case tar.TypeDir:
		return os.MkdirAll(file, 0o755)
	case tar.TypeSymlink:
		return os.Symlink(header.Linkname, file)
	case tar.TypeLink:
		return u.link(header.Linkname, file)
	case tar.TypeReg, tar.TypeGNUSparse:
		return writeFile(file, header, content)
	}
	return nil // a device or a pipe
}

// clear removes whatever is at an entry's path. An existing folder is kept if the entry is also a folder.
func (u *unpacker) clear(file string, isFolder bool) error {
	for each := file; each != u.root && !u.fresh[each]; each = filepath.Dir(each) {
		u.fresh[each] = true
		if _, err := os.Lstat(each); err != nil && each != file {
			if err := u.spend(entryBytes); err != nil {
				return err
			}
		}
	}
	info, err := os.Lstat(file)
	switch {
	case err != nil:
		return os.MkdirAll(filepath.Dir(file), 0o755)
	case info.IsDir() && isFolder:
		return nil
	}
	return os.RemoveAll(file)
}

func (u *unpacker) link(target, file string) error {
	source, err := u.locate(target)
	if err != nil {
		return fmt.Errorf("its link to %.200q: %w", target, err)
	}
	// On some systems, making a hard link to a symlink follows the symlink, which may point outside the image.
	if text, err := os.Readlink(source); err == nil {
		return os.Symlink(text, file)
	}
	if err := os.Link(source, file); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("it links to %.200q, which is not in the image", target)
	} else if err != nil {
		return err
	}
	return nil
}

func writeFile(name string, header *tar.Header, content io.Reader) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644|fs.FileMode(header.Mode)&0o111)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	// Python uses bytecode only if its source file still has the same modification time.
	return errors.Join(err, file.Close(), os.Chtimes(name, header.ModTime, header.ModTime))
}

// whiteOut removes a name that lower layers created in a folder or, for an opaque whiteout, everything that they created there.
func (u *unpacker) whiteOut(folder, name string) error {
	switch name {
	case "", ".", "..":
		return errors.New("the whiteout names no file")
	case ".wh..opq":
		return u.removeOlderIn(folder)
	}
	return u.removeOlder(filepath.Join(folder, name))
}

func (u *unpacker) removeOlder(file string) error {
	if !u.fresh[file] {
		return os.RemoveAll(file)
	}
	if info, err := os.Lstat(file); err != nil || !info.IsDir() {
		return nil //nolint:nilerr // only a folder has entries to remove
	}
	return u.removeOlderIn(file)
}

func (u *unpacker) removeOlderIn(folder string) error {
	entries, _ := os.ReadDir(folder) // the layers below may have no such folder
	for _, entry := range entries {
		if err := u.removeOlder(filepath.Join(folder, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// confineLinks rewrites each symlink that is absolute or contains "..", so that it resolves to the same file from
// outside the image as from inside. The new target passes only through real folders until its last component.
func confineLinks(root string) error {
	return filepath.WalkDir(root, func(link string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		target, err := os.Readlink(link)
		if err != nil || filepath.IsLocal(target) && !strings.Contains(target, "..") {
			return err
		}
		target = filepath.ToSlash(target)
		if !path.IsAbs(target) {
			target = filepath.ToSlash(strings.TrimPrefix(filepath.Dir(link), root)) + "/" + target
		}
		folder, last := path.Split(target)
		if last == ".." || !filepath.IsLocal(last) {
			folder, last = target, ""
		}
		resolved, resolveErr := securejoin.SecureJoin(root, folder)
		if err := os.Remove(link); err != nil || resolveErr != nil { // a symlink loop is only removed
			return err
		}
		relative, err := filepath.Rel(filepath.Dir(link), filepath.Join(resolved, last))
		if err != nil {
			return err
		}
		return os.Symlink(relative, link)
	})
}
