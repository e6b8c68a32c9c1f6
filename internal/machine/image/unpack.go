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

// ErrTooLarge means that an image would take more room than it was given.
var ErrTooLarge = errors.New("it unpacks to more than there is room for")

// Real images grow about threefold as they unpack. One may grow by this much, after a first allowance.
const (
	maxGrowth      = 50
	firstAllowance = 1 << 30
	// entryBytes is what a disk spends on a file, however small.
	entryBytes = 4096
)

// Unpack writes the image's files into an empty folder, within room bytes, and returns how many they took.
// Layers are downloaded into another folder first, where the finished ones outlast a failed pull.
func (r *Remote) Unpack(ctx context.Context, root, downloads string, room uint64, say func(string)) (uint64, error) {
	if r.Bytes > room {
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
	u := &unpacker{root: root, room: min(room, plausible)}
	for i, layer := range layers {
		say(fmt.Sprintf("layer %d of %d", i+1, len(layers)))
		saved, err := download(ctx, layer, downloads)
		if err == nil {
			err = u.unpack(saved)
		}
		if errors.Is(err, ErrTooLarge) && plausible < room {
			err = fmt.Errorf("its %s unpack to over %s, which no real image's do", humanize.Bytes(r.Bytes), humanize.Bytes(plausible))
		}
		if err != nil {
			return 0, fmt.Errorf("layer %d: %w", i+1, err)
		}
	}
	return u.used, confineLinks(root)
}

// unpacker applies layers to a folder. It follows a link as a program would for which that folder is the root.
type unpacker struct {
	root       string
	room, used uint64
	// fresh holds what the present layer has written, and the folders above that. Whiteouts are only for the layers below.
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
	if uint64(bytes) > u.room-u.used {
		return ErrTooLarge
	}
	u.used += uint64(bytes)
	return nil
}

func (u *unpacker) apply(stream io.Reader) error {
	u.fresh = map[string]bool{}
	// The limit is for what tar passes over without a word, such as one header after another.
	limited := &io.LimitedReader{R: stream, N: int64(min(u.room-u.used, 1<<62)) + 1}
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
	// The user must be able to read and remove everything, and nothing keeps a right such as setuid.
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

// clear makes way for an entry. A folder stays for another folder.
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
	// Some systems would follow a symbolic link, to wherever it leads.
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
	// Python trusts its bytecode only while a source has the time that it had.
	return errors.Join(err, file.Close(), os.Chtimes(name, header.ModTime, header.ModTime))
}

// whiteOut removes what the layers below have under a name in a folder or, for the opaque mark, all that they have there.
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
		return nil //nolint:nilerr // it has nothing in it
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

// confineLinks rewrites each link that is absolute or climbs, so that it means the same from outside as in
// the image: up through real folders, down through real folders, and then to one name.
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
		if err := os.Remove(link); err != nil || resolveErr != nil { // a loop leads nowhere
			return err
		}
		relative, err := filepath.Rel(filepath.Dir(link), filepath.Join(resolved, last))
		if err != nil {
			return err
		}
		return os.Symlink(relative, link)
	})
}
