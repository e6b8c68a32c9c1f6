package target

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
)

// hello is the far side's first message.
type hello struct {
	System, Machine, Libc string
	// Installed means that it has a reprobox of its own.
	Installed bool
}

type program struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	Digest string `json:"digest"`
	path   string
}

// programsFor picks what to bring: this reprobox and its uv, or a build for that platform which
// stands beside it. With no uv the far side has pip fetch one.
func programsFor(far hello, uv string) ([]program, error) {
	arch := cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[far.Machine], far.Machine)
	self, err := os.Executable()
	if info, ok := debug.ReadBuildInfo(); !ok || info.Path != "github.com/reprobox/reprobox/cmd/reprobox" {
		self, err = exec.LookPath("reprobox") // this is another program, with reprobox as its library
	}
	if err != nil {
		return nil, err
	}
	paths := map[string]string{"reprobox": self}
	if far.System != runtime.GOOS || arch != runtime.GOARCH {
		if target, err := filepath.EvalSymlinks(self); err == nil { // pipx and uv put a link on PATH
			self = target
		}
		paths["reprobox"] = filepath.Join(filepath.Dir(self), fmt.Sprintf("reprobox-%s-%s", far.System, arch))
		if _, err := os.Stat(paths["reprobox"]); err != nil && far.Installed {
			return []program{}, nil
		} else if err != nil {
			return nil, fmt.Errorf("it is %[1]s/%[2]s, and this reprobox is for %[3]s/%[4]s. Install reprobox there, or in reprobox's source run "+
				"`GOOS=%[1]s GOARCH=%[2]s CGO_ENABLED=0 go build -o %[5]s ./cmd/reprobox`", far.System, arch, runtime.GOOS, runtime.GOARCH, paths["reprobox"])
		}
	} else if isNative(uv) && (far.System != "linux" || far.Libc == "glibc") {
		paths["uv"] = uv
	}
	var programs []program
	for name, path := range paths {
		each, err := describe(name, path)
		if err != nil {
			return nil, err
		}
		programs = append(programs, each)
	}
	return programs, nil
}

// isNative tells a program from a version manager's shim for it.
func isNative(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 2)
	_, err = io.ReadFull(file, start)
	return err == nil && !bytes.Equal(start, []byte("#!"))
}

var described sync.Map

func describe(name, path string) (program, error) {
	if known, ok := described.Load(path); ok {
		return known.(program), nil
	}
	hash := sha256.New()
	size, err := copyFile(hash, path)
	each := program{Name: name, Size: size, Digest: fmt.Sprintf("%x", hash.Sum(nil)), path: path}
	if err == nil {
		described.Store(path, each)
	}
	return each, err
}

func copyFile(w io.Writer, path string) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return io.Copy(w, file)
}
