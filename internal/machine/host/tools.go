package host

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/reprobox/reprobox/schemas"
)

// packager matches the parenthesis in "gcc (crosstool-NG 1.24.0) 9.3.0", which does not hold the tool's version.
var packager = regexp.MustCompile(`\(.*?\)`)

func tools(ctx context.Context, m machine, f *schemas.Fingerprint) ([]schemas.Device, error) {
	// Without Apple's command line tools, asking for gcc opens a dialog that offers to install them.
	if m.goos == "darwin" {
		if _, err := m.run(ctx, "xcode-select", "-p"); err != nil {
			return nil, errAbsent
		}
	}
	names := []string{"gcc", "clang", "cmake", "nvcc", "hipcc", "bazel"}
	versions, errs := make([]string, len(names)), make([]error, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		if name != "bazel" || !isBazelisk() {
			group.Go(func() { versions[i], errs[i] = m.run(ctx, name, "--version") })
		}
	}
	f.Tools = map[string]string{}
	if version := m.systemCuDNN(); version != "" {
		f.Tools["system cudnn"] = version
	}
	group.Wait()
	for i, name := range names {
		if _, release, ok := strings.Cut(versions[i], "release "); ok && name == "nvcc" {
			versions[i] = release
		}
		if version := dotted.FindString(packager.ReplaceAllString(versions[i], "")); version != "" {
			f.Tools[name] = version
		}
	}
	return nil, errors.Join(slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, errAbsent) })...)
}

// isBazelisk reports whether bazel is the Bazelisk launcher, which would download Bazel just to print its version.
func isBazelisk() bool {
	path, err := exec.LookPath("bazel")
	if err != nil {
		return false
	}
	info, err := os.Stat(path)
	return err != nil || info.Size() < 20<<20 // Bazel itself carries a JDK
}

func (m machine) systemCuDNN() string {
	var versions []string
	for _, folder := range []string{"usr/lib/*-linux-gnu", "usr/lib64", "usr/local/cuda/lib64"} {
		files, _ := fs.Glob(m.files, folder+"/libcudnn.so.*.*")
		for _, file := range files {
			versions = append(versions, dotted.FindString(path.Base(file)))
		}
	}
	slices.Sort(versions)
	return strings.Join(slices.Compact(versions), ", ")
}
