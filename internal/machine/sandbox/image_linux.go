package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// This file lays an image out for bubblewrap. A read-only folder can get no new entry, so each
// that needs one is made afresh, and its own entries are put back one by one.

const supervisorInImage = "/.reprobox/supervisor"

// imageArguments show the image with the policy's own folders in it, and of this machine only its driver and its names for hosts.
func (p Policy) imageArguments(self string) []string {
	shown := map[string]string{supervisorInImage: self}
	for _, path := range slices.Concat(p.ReadOnly, existing([]string{"/sys", "/etc/hosts", "/etc/resolv.conf"})) {
		shown[path] = path
	}
	maps.Copy(shown, p.Image.Over)
	if p.GPUs {
		maps.Copy(shown, driverFiles())
	}
	paths := slices.Sorted(maps.Keys(shown))
	added := []string{"/proc", "/dev", "/tmp", p.Writable}
	for _, path := range paths {
		if !p.Image.hasFolder(path) || !isFolder(shown[path]) {
			added = append(added, path)
		}
	}
	args := append([]string{"--dir", "/tmp"}, p.Image.entries("/", added)...)
	for _, path := range paths {
		args = append(args, "--ro-bind", shown[path], path)
	}
	return args
}

// entries returns the arguments that show a folder's entries, less those that are in the way of the added paths.
func (i *Image) entries(folder string, added []string) (args []string) {
	listed, _ := os.ReadDir(filepath.Join(i.Root, folder)) // the program will say what it lacks
	for _, entry := range listed {
		path := filepath.Join(folder, entry.Name())
		source := filepath.Join(i.Root, path)
		switch isAbove := slices.ContainsFunc(added, func(other string) bool { return holds(path, other) }); {
		case slices.Contains(added, path), isAbove && !entry.IsDir():
		case isAbove:
			args = append(args, i.entries(path, added)...)
		case entry.Type()&os.ModeSymlink != 0:
			if target, err := os.Readlink(source); err == nil {
				args = append(args, "--symlink", target, path)
			}
		default:
			args = append(args, "--ro-bind", source, path)
		}
	}
	return args
}

// hasFolder reports whether a path is a folder of the image's, with no link on the way.
func (i *Image) hasFolder(path string) bool {
	for ; path != "/"; path = filepath.Dir(path) {
		if info, err := os.Lstat(filepath.Join(i.Root, path)); err != nil || !info.IsDir() {
			return false
		}
	}
	return true
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
