// Package workcopy gives runs a writable copy of a project, for systems where an overlay cannot be mounted on the real folder.
//
// The copy is made once, and before each run only the previous run's changes are undone. The copy has the project's own
// path below a new root, next to symlinks to the project's neighbours, so that a path such as ../data still works.
package workcopy

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/disk"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/base/hint"
)

// Files and folders beyond these limits are symlinked instead of copied.
const (
	maxFileBytes  = 16 << 20
	maxTotalBytes = 256 << 20
	maxEntries    = 20_000
)

// Options say what to copy.
type Options struct {
	// Project is the real folder, and Root is an empty folder that represents /.
	Project, Root string
	// Sandboxed means that a sandbox prevents runs from writing through a symlink. Without a sandbox, the whole project is copied.
	Sandboxed bool
	// Edit returns the content that a small file should have in the copy.
	Edit func(name string, text []byte) []byte
}

// Copy is for one run at a time.
type Copy struct {
	Options
	// entries maps the real paths to what the copy has for them.
	entries map[string]*entry
}

// entry is a folder, a file or, with a target, a link.
type entry struct {
	real   fs.FileInfo
	target string
	// made is the copied file as it was written.
	made fs.FileInfo
}

// New decides what is copied and what is linked. Reset makes it.
func New(options Options) (*Copy, error) {
	c := &Copy{Options: options, entries: map[string]*entry{}}
	files, err := c.addProject()
	if err != nil {
		return nil, err
	}
	c.addNeighbours(c.Project)
	if c.Sandboxed { // the sandbox makes the real /tmp read-only
		c.addNeighbours("/tmp/any")
	}
	slices.SortFunc(files, func(a, b string) int { return cmp.Compare(c.entries[a].real.Size(), c.entries[b].real.Size()) })
	var total int64
	for _, name := range files {
		size := c.entries[name].real.Size()
		if c.Sandboxed && (size > maxFileBytes || total+size > maxTotalBytes) {
			c.entries[name].target = name
		} else {
			total += size
		}
	}
	if usage, err := disk.Usage(c.Root); err == nil && uint64(total) > usage.Free {
		return nil, hint.Add(fmt.Errorf("a copy of %s needs %s, but %s has only %s free", c.Project, humanize.IBytes(uint64(total)), c.Root, humanize.IBytes(usage.Free)),
			"set TMPDIR to a folder with more disk space")
	}
	return c, nil
}

// addProject scans the project breadth first, so that only deep or very large folders are symlinked. It returns the files.
func (c *Copy) addProject() (files []string, err error) {
	info, err := os.Stat(c.Project)
	if err != nil {
		return nil, err
	}
	c.entries[c.Project] = &entry{real: info}
	for queue := []string{c.Project}; len(queue) > 0; queue = queue[1:] {
		folder := queue[0]
		children, err := os.ReadDir(folder)
		isCrowded := len(c.entries)+len(children) > maxEntries || filepath.Base(folder) == ".git"
		if c.Sandboxed && folder != c.Project && (err != nil || isCrowded) {
			c.entries[folder].target = folder
			continue
		}
		for _, child := range children {
			name := filepath.Join(folder, child.Name())
			info, err := child.Info()
			switch {
			case err != nil || c.isLeftOut(name):
			case info.IsDir():
				c.entries[name], queue = &entry{real: info}, append(queue, name)
			case info.Mode().IsRegular():
				c.entries[name], files = &entry{real: info}, append(files, name)
			case info.Mode()&fs.ModeSymlink != 0:
				c.addLink(name, info)
			}
		}
	}
	return files, nil
}

// isLeftOut is true for an environment, for bytecode, and for a folder that holds the copy itself.
func (c *Copy) isLeftOut(name string) bool {
	_, holdsCopy := dirs.Within(name, c.Root)
	_, venvErr := os.Stat(filepath.Join(name, "pyvenv.cfg"))
	_, condaErr := os.Stat(filepath.Join(name, "conda-meta"))
	return holdsCopy || venvErr == nil || condaErr == nil || filepath.Base(name) == "__pycache__"
}

// addLink adds a symlink. One that points into the project is redirected into the copy.
func (c *Copy) addLink(name string, info fs.FileInfo) {
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		return
	}
	if _, inside := dirs.Within(c.Project, target); inside {
		target = c.Path(target)
	}
	c.entries[name] = &entry{real: info, target: target}
}

// addNeighbours adds the folders above a path, with links to all else that they hold.
func (c *Copy) addNeighbours(name string) {
	for folder := filepath.Dir(name); folder != name; name, folder = folder, filepath.Dir(folder) {
		if folder == c.Project {
			continue
		}
		c.entries[folder] = &entry{}
		children, _ := os.ReadDir(folder)
		for _, child := range children {
			if other := filepath.Join(folder, child.Name()); c.entries[other] == nil {
				c.entries[other] = &entry{target: other}
			}
		}
	}
}

// Path returns where a real path is in the copy.
func (c *Copy) Path(name string) string {
	return filepath.Join(c.Root, strings.TrimPrefix(name, filepath.VolumeName(name)))
}

// Unlink switches the symlinked files that an error message names to real copies, and reports whether there were any.
func (c *Copy) Unlink(message string) (found bool) {
	for name, e := range c.entries {
		if e.target == name && e.real != nil && e.real.Mode().IsRegular() && strings.Contains(message, e.real.Name()) {
			e.target, found = "", true
		}
	}
	return found
}

// Reset undoes what a run has done.
func (c *Copy) Reset() error {
	byPath := map[string]*entry{}
	for name, e := range c.entries {
		byPath[c.Path(name)] = e
	}
	err := filepath.WalkDir(c.Root, func(path string, found fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if found.IsDir() {
			_ = os.Chmod(path, 0o700) // a run may have removed its permissions
		}
		if byPath[path].matches(path, found) {
			delete(byPath, path)
			return nil
		}
		if err := dirs.RemoveAll(path); err != nil || !found.IsDir() {
			return err
		}
		return fs.SkipDir
	})
	for _, name := range slices.Sorted(maps.Keys(c.entries)) {
		if err == nil && byPath[c.Path(name)] != nil {
			err = c.restore(name, c.entries[name])
		}
	}
	if err != nil {
		return fmt.Errorf("copying %s: %w", c.Project, err)
	}
	return nil
}

// matches reports whether what is at a path is still as it was made. It is false for nil.
func (e *entry) matches(path string, found fs.DirEntry) bool {
	switch {
	case e == nil:
		return false
	case e.target != "":
		target, _ := os.Readlink(path)
		return target == e.target
	case e.real == nil || e.real.IsDir():
		return found.IsDir()
	}
	info, err := found.Info()
	return err == nil && e.made != nil && info.Mode() == e.made.Mode() && info.Size() == e.made.Size() && info.ModTime().Equal(e.made.ModTime())
}

func (c *Copy) restore(name string, e *entry) error {
	path := c.Path(name)
	switch {
	case e.target != "" && e.real == nil:
		_ = os.Symlink(e.target, path) // few Windows users may create symlinks, and most code does not need the neighbours
		return nil
	case e.target != "":
		return os.Symlink(e.target, path)
	case e.real == nil || e.real.IsDir():
		return os.MkdirAll(path, 0o700)
	}
	err := c.copyFile(name, path, e.real)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) { // the user's own run could not read it either
		return nil
	} else if err != nil {
		return err
	}
	// Keep the original modification time: make compares these times, and Reset detects a write by a changed time.
	if err := os.Chtimes(path, e.real.ModTime(), e.real.ModTime()); err != nil {
		return err
	}
	e.made, err = os.Lstat(path)
	return err
}

func (c *Copy) copyFile(name, path string, info fs.FileInfo) error {
	if info.Size() <= maxFileBytes {
		data, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		return os.WriteFile(path, c.Edit(name, data), info.Mode().Perm())
	}
	source, err := os.Open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}
