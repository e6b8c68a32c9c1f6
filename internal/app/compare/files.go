package compare

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/reprobox/reprobox/internal/base/textfile"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/evidence/freeze"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/schemas"
)

// This file reads a package list, and resolves it against the environment that it is compared with.

// maxFreezeBytes stops a large file that is not a bundle from being read as a package list.
const maxFreezeBytes = 16 << 20

// listFile is a list of packages, on disk or at a commit.
type listFile struct {
	source freeze.Source
	path   string
}

func onDisk(name string) *listFile {
	return &listFile{path: name, source: freeze.Source{Read: func(file string) (string, error) {
		if info, err := os.Stat(file); err == nil && info.Size() > maxFreezeBytes {
			return "", fmt.Errorf("%s has %d bytes, and the limit is %d", file, info.Size(), maxFreezeBytes)
		}
		return textfile.Read(file)
	}}}
}

func (f listFile) parse(markers func() pep508.Environment) (*freeze.Listing, error) {
	f.source.Markers = markers
	return f.source.Parse(f.path)
}

func (r Reader) readFile(ctx context.Context, file *listFile, other freeze.Counterpart) (freeze.Resolved, error) {
	markers := r.markers(ctx, other.Fingerprint)
	listing, err := file.parse(markers)
	if err != nil {
		return freeze.Resolved{}, err
	}
	resolved, err := listing.Resolve(other, newest(ctx, markers))
	for _, note := range resolved.Notes {
		r.report(note)
	}
	return resolved, err
}

// markers describes a fingerprint's Python and platform, using this machine's for whatever the fingerprint omits.
func (r Reader) markers(ctx context.Context, f schemas.Fingerprint) func() pep508.Environment {
	return sync.OnceValue(func() pep508.Environment {
		if f.OS.Family == "" && f.Image != nil {
			f.OS.Family = "linux"
		} else if f.OS.Family == "" {
			f.OS = schemas.OS{Family: runtime.GOOS, Arch: runtime.GOARCH}
		}
		if f.Python.Version == "" {
			if python, err := r.findPython(ctx); err == nil { // otherwise the markers that need it are undecided
				f.Python.Version = python.Version
			}
		}
		f.Python.Implementation = cmp.Or(f.Python.Implementation, "cpython")
		f.Python.Machine = cmp.Or(f.Python.Machine, machines[f.OS.Family+"/"+f.OS.Arch])
		return pep508.EnvironmentOf(f.Python, f.OS.Family)
	})
}

// machines maps Go's platform names to Python's platform.machine().
var machines = map[string]string{
	"linux/amd64": "x86_64", "linux/arm64": "aarch64", "darwin/amd64": "x86_64", "darwin/arm64": "arm64", "windows/amd64": "AMD64", "windows/arm64": "ARM64",
}

// newest queries the user's indexes. Like an installer, it prefers a final release that the Python can install, and skips yanked releases.
func newest(ctx context.Context, markers func() pep508.Environment) freeze.Newest {
	open := sync.OnceValues(func() (*pyenv.Manager, error) { return pyenv.New(func(string) {}) })
	return func(name, specifier string) (string, error) {
		manager, err := open()
		if err != nil {
			return "", err
		}
		sources, err := manager.Sources(ctx)
		if err != nil {
			return "", err
		}
		releases, err := sources.Releases(ctx, name)
		var final, pre string
		for _, release := range slices.Backward(releases) {
			switch version := release.Version.String(); {
			case release.Yanked || !pep440.Allows(specifier, version):
			case release.Version.IsPreRelease():
				pre = cmp.Or(pre, version)
			case release.Supports(markers()["python_version"]):
				return version, nil
			default:
				final = cmp.Or(final, version)
			}
		}
		return cmp.Or(final, pre), err
	}
}
