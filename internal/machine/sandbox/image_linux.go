package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// This file builds bubblewrap's mounts for an image. A read-only folder cannot get new entries, so
// each folder that needs one is created empty, and its original entries are mounted one by one.

const supervisorInImage = "/.reprobox/supervisor"

// imageArguments mounts the image and the policy's folders. From this machine it adds only the
// supervisor, the GPU driver, /sys and the name resolution files.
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

// entries returns the arguments that mount a folder's entries, except those that conflict with the added paths.
func (i *Image) entries(folder string, added []string) (args []string) {
	listed, _ := os.ReadDir(filepath.Join(i.Root, folder)) // the program reports anything that is missing
	for _, entry := range listed {
		path := filepath.Join(folder, entry.Name())
		source := filepath.Join(i.Root, path)
		switch isAbove := slices.ContainsFunc(added, func(other string) bool { return contains(path, other) }); {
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

// hasFolder reports whether a path is a folder in the image, with no symlink in any component.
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
