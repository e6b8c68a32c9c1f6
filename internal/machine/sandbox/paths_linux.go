package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/dirs"
)

// system is what programs need of the machine. Of /etc it has only named parts, since a replay
// by root could read the rest.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/sys", "/nix/store", "/run/opengl-driver", "/run/nvidia/driver",
	"/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/alternatives", "/etc/ssl/certs", "/etc/ssl/openssl.cnf",
	"/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/localtime", "/etc/timezone", "/etc/passwd", "/etc/group", "/etc/nsswitch.conf",
	"/etc/hosts", "/etc/resolv.conf", "/etc/protocols", "/etc/services", "/etc/fonts", "/etc/mime.types", "/etc/os-release",
	"/etc/debian_version", "/etc/lsb-release", "/etc/OpenCL", "/etc/python3*", "/etc/java*",
}

func existing(patterns []string) []string {
	var paths []string
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern)
		paths = append(paths, matches...)
	}
	return paths
}

// holds reports whether a path is a folder or is in it. Both are clean and absolute, and the folder is not the root.
func holds(folder, path string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || rest[0] == '/')
}

// readable returns the paths to show, parents first and none inside another. Where one holds the
// home folder or the keys, as /opt does in some images, its other entries stand in for it.
func (p Policy) readable() []string {
	var private []string
	for _, find := range []func() (string, error){os.UserHomeDir, dirs.Home} {
		if dir, err := find(); err == nil {
			if target, err := filepath.EvalSymlinks(dir); err == nil && target != "/" {
				private = append(private, target)
			}
		}
	}
	var paths []string
	var add func(path string)
	add = func(path string) {
		target, err := filepath.EvalSymlinks(path)
		switch {
		case err != nil || !filepath.IsAbs(path) || target == "/" || slices.Contains(private, target):
		case slices.ContainsFunc(private, func(dir string) bool { return holds(target, dir) }):
			entries, _ := os.ReadDir(path)
			for _, entry := range entries {
				add(filepath.Join(path, entry.Name()))
			}
		default:
			paths = append(paths, filepath.Clean(path), target)
		}
	}
	for _, path := range slices.Concat(existing(system), p.ReadOnly) {
		add(path)
	}
	slices.Sort(paths)
	var tops []string
	for _, path := range paths {
		if !slices.ContainsFunc(tops, func(top string) bool { return holds(top, path) }) {
			tops = append(tops, path)
		}
	}
	return tops
}
