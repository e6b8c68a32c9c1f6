package pyenv

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// This file caches the object files that a commit's build has compiled. A build can put anything among them, so
// they are reused only for that commit's descendants, which contain its code anyway. Each build gets its own copy.

const (
	// keptBuilds is enough for both ends of a search, its last good commit and the one that was just built.
	keptBuilds = 4
	// reuseFolder is where a build finds the objects, and sourceFolder where it finds the commit's files.
	reuseFolder, sourceFolder = "reuse", "project"
	timesFile                 = "times.json"
)

// objectStore is a folder that no build can access. For each commit it holds the objects and the modification times of the sources.
type objectStore string

// sourceTime is when a file with some content was last changed. ninja compares that with the times of its objects.
type sourceTime struct {
	SHA256 [sha256.Size]byte
	Time   time.Time
}

// commits lists the commits that have objects, most recently used first.
func (s objectStore) commits() (ids []string) {
	entries, _ := os.ReadDir(string(s))
	used := map[string]time.Time{}
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(string(s), entry.Name(), timesFile)); err == nil {
			ids, used[entry.Name()] = append(ids, entry.Name()), info.ModTime()
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return used[b].Compare(used[a]) })
	return ids
}

// nearest returns the latest of a commit's ancestors that has objects, or "".
func (s objectStore) nearest(commit string, contains func(commit, ancestor string) bool) (found string) {
	for _, id := range s.commits() {
		if contains(commit, id) && (found == "" || contains(id, found)) {
			found = id
		}
	}
	return found
}

// restore copies a commit's objects into a fresh scratch folder, and gives unchanged source files their old modification times.
func (s objectStore) restore(commit string, scratch *os.Root) error {
	saved := filepath.Join(string(s), commit)
	var times map[string]sourceTime
	data, err := os.ReadFile(filepath.Join(saved, timesFile))
	if err != nil {
		return err
	}
	if err := errors.Join(json.Unmarshal(data, &times), os.Chtimes(filepath.Join(saved, timesFile), time.Time{}, time.Now())); err != nil {
		return err
	}
	for name, then := range times {
		if now, isFile := readSourceTime(scratch, name); isFile && now.SHA256 == then.SHA256 {
			if err := scratch.Chtimes(name, time.Time{}, then.Time); err != nil {
				return err
			}
		}
	}
	return copyTree(filepath.Join(scratch.Name(), reuseFolder), filepath.Join(saved, reuseFolder))
}

// save moves a finished build's objects into the store, and removes the least recently used ones.
func (s objectStore) save(commit string, scratch *os.Root, sources []string) error {
	made := filepath.Join(scratch.Name(), reuseFolder)
	if info, err := os.Lstat(made); err != nil || !info.IsDir() || sizeOf(made) == 0 {
		return nil //nolint:nilerr // it has compiled nothing
	}
	times := map[string]sourceTime{}
	for _, name := range sources {
		if now, isFile := readSourceTime(scratch, name); isFile {
			times[name] = now
		}
	}
	data, err := json.Marshal(times)
	saved := filepath.Join(string(s), commit)
	if err := errors.Join(err, removeTree(saved), os.MkdirAll(saved, 0o700)); err != nil {
		return err
	}
	if err := os.Rename(made, filepath.Join(saved, reuseFolder)); err != nil {
		return err
	}
	errs := []error{os.WriteFile(filepath.Join(saved, timesFile), data, 0o600)}
	for i, id := range s.commits() {
		if i >= keptBuilds {
			errs = append(errs, removeTree(filepath.Join(string(s), id)))
		}
	}
	return errors.Join(errs...)
}

// listSources names a commit's files in a scratch folder, before a build adds its own.
func listSources(scratch *os.Root) (names []string, err error) {
	err = fs.WalkDir(scratch.FS(), sourceFolder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

func readSourceTime(scratch *os.Root, name string) (source sourceTime, isFile bool) {
	info, err := scratch.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return source, false
	}
	file, err := scratch.Open(name)
	if err != nil {
		return source, false
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return sourceTime{SHA256: [sha256.Size]byte(digest.Sum(nil)), Time: info.ModTime()}, err == nil
}

// copyTree copies folders, links and plain files with their times. It follows no link.
func copyTree(to, from string) error {
	return filepath.WalkDir(from, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		switch copied := to + name[len(from):]; {
		case entry.IsDir():
			return os.Mkdir(copied, 0o700)
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(name)
			return errors.Join(err, os.Symlink(target, copied))
		case entry.Type().IsRegular():
			file, err := os.OpenFile(copied, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
			if err != nil {
				return err
			}
			return errors.Join(copyFile(file, name), file.Close(), os.Chtimes(copied, time.Time{}, info.ModTime()))
		}
		return nil
	})
}

// removeTree also removes the folders that a build has made read-only.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // RemoveAll reports any remaining problem
		}
		return nil
	})
	return os.RemoveAll(dir)
}
