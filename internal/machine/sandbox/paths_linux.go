package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/dirs"
)

// system lists the machine's paths that programs need. It includes only specific parts of /etc, since
// a replay as root could read the secrets in the rest.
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

// contains reports whether a path is a folder or is in it. Both are clean and absolute, and the folder is not the root.
func contains(folder, path string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || rest[0] == '/')
}

// CanRead reports whether a program can read one of this machine's paths.
func (p Policy) CanRead(path string) bool {
	shown := p.ReadOnly
	if p.Image == nil {
		shown = p.readable()
	}
	return p.Mechanism.Name == None || slices.ContainsFunc(append(slices.Clone(shown), p.Writable), func(folder string) bool { return contains(folder, filepath.Clean(path)) })
}

// privateFolders returns the home folder, the key folder and a CI job's folders. A CI runner may be
// installed in /opt, and keeps tokens in files.
func privateFolders() (private []string) {
	home, _ := os.UserHomeDir()
	keys, _ := dirs.Home()
	folders := []string{home, keys, os.Getenv("GITHUB_WORKSPACE"), os.Getenv("CI_BUILDS_DIR")}
	if temp := os.Getenv("RUNNER_TEMP"); filepath.Base(temp) == "_temp" { // it is RUNNER/_work/_temp
		folders = append(folders, filepath.Dir(filepath.Dir(temp)))
	}
	for _, folder := range folders {
		if target, err := filepath.EvalSymlinks(folder); err == nil && filepath.IsAbs(target) && target != "/" {
			private = append(private, target)
		}
	}
	return private
}

// readable returns the paths that the program may read, sorted, with none inside another. A path that
// contains a private folder, as /opt does in some images, is replaced by its other entries.
func (p Policy) readable() []string {
	private, wanted := privateFolders(), slices.Concat(existing(system), p.ReadOnly)
	if p.OwnCode {
		private, wanted = nil, append(wanted, userFolders()...)
	}
	var paths []string
	var add func(path string)
	add = func(path string) {
		target, err := filepath.EvalSymlinks(path)
		switch {
		case err != nil || !filepath.IsAbs(path) || target == "/" || slices.Contains(private, target):
		case slices.ContainsFunc(private, func(dir string) bool { return contains(target, dir) }):
			entries, _ := os.ReadDir(path)
			for _, entry := range entries {
				add(filepath.Join(path, entry.Name()))
			}
		default:
			paths = append(paths, filepath.Clean(path), target)
		}
	}
	for _, path := range wanted {
		add(path)
	}
	slices.Sort(paths)
	var tops []string
	for _, path := range paths {
		if !slices.ContainsFunc(tops, func(top string) bool { return contains(top, path) }) {
			tops = append(tops, path)
		}
	}
	return tops
}
