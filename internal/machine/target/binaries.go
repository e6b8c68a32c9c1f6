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

	"github.com/reprobox/reprobox/internal/base/hint"
)

// hello is the first message from the remote machine.
type hello struct {
	System, Machine, Libc string
	// Installed means that reprobox is already installed there.
	Installed bool
}

type binary struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	Digest string `json:"digest"`
	path   string
}

// binariesFor chooses the binaries to send: this reprobox and its uv or, for another platform, the build for
// that platform in the same folder as this reprobox. If uv is not sent, the remote machine installs it with pip.
func binariesFor(remote hello, uv string) ([]binary, error) {
	arch := cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[remote.Machine], remote.Machine)
	self, err := os.Executable()
	if info, ok := debug.ReadBuildInfo(); !ok || info.Path != "github.com/reprobox/reprobox/cmd/reprobox" {
		self, err = exec.LookPath("reprobox") // this process is another program that uses reprobox as a library
	}
	if err != nil {
		return nil, err
	}
	paths := map[string]string{"reprobox": self}
	if remote.System != runtime.GOOS || arch != runtime.GOARCH {
		if target, err := filepath.EvalSymlinks(self); err == nil { // pipx and uv put a link on PATH
			self = target
		}
		paths["reprobox"] = filepath.Join(filepath.Dir(self), fmt.Sprintf("reprobox-%s-%s", remote.System, arch))
		if _, err := os.Stat(paths["reprobox"]); err != nil && remote.Installed {
			return []binary{}, nil
		} else if err != nil {
			return nil, hint.Add(fmt.Errorf("the remote machine is %s/%s, but this reprobox is built for %s/%s", remote.System, arch, runtime.GOOS, runtime.GOARCH),
				"install reprobox there, or run `GOOS=%s GOARCH=%s CGO_ENABLED=0 go build -o %s ./cmd/reprobox` in reprobox's source", remote.System, arch, paths["reprobox"])
		}
	} else if isNative(uv) && (remote.System != "linux" || remote.Libc == "glibc") {
		paths["uv"] = uv
	}
	var binaries []binary
	for name, path := range paths {
		each, err := describe(name, path)
		if err != nil {
			return nil, err
		}
		binaries = append(binaries, each)
	}
	return binaries, nil
}

// isNative reports whether a file is a real binary, not a script such as a version manager's shim.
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

func describe(name, path string) (binary, error) {
	if known, ok := described.Load(path); ok {
		return known.(binary), nil
	}
	hash := sha256.New()
	size, err := copyFile(hash, path)
	each := binary{Name: name, Size: size, Digest: fmt.Sprintf("%x", hash.Sum(nil)), path: path}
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
