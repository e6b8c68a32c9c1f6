package pyenv

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/machine/image"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
)

// This file caches container images. They are stored and pruned together with the environments.

// Image is a cached image. No process prunes it until it is closed.
type Image struct {
	image.Image
	manager *Manager
	release func()
}

// Close lets the image be pruned.
func (i *Image) Close() { i.release() }

const configFile, refFile = "config.json", "reference.txt"

// Image pulls an image, unless it is cached. A tag is resolved once per process, so that all trials get the same image.
func (m *Manager) Image(ctx context.Context, ref string, anonymous bool) (*Image, error) {
	memoKey := fmt.Sprint("image ", ref, anonymous)
	// A digest always refers to the same image, so a cached one needs no request to the registry.
	if digest := ""; strings.Contains(ref, "@") && m.loadMemo(memoKey, &digest) {
		if found, err := m.openImage(ctx, ref, digest, nil); found != nil || err != nil {
			return found, err
		}
	}
	known, asked := m.images.Load(memoKey)
	if !asked {
		remote, err := image.Find(ctx, ref, anonymous)
		if err != nil {
			return nil, err
		}
		known, _ = m.images.LoadOrStore(memoKey, remote)
	}
	remote := known.(*image.Remote)
	m.saveMemo(memoKey, remote.Digest)
	return m.openImage(ctx, ref, remote.Digest, remote)
}

// openImage returns nil for an image that is not in the cache, if there is no remote to pull it from.
func (m *Manager) openImage(ctx context.Context, ref, digest string, remote *image.Remote) (*Image, error) {
	dir := filepath.Join(m.cache, "envs", fmt.Sprintf("image-%.32s", strings.TrimPrefix(digest, "sha256:")))
	release, err := lockShared(ctx, dir)
	if err != nil {
		return nil, err
	}
	opened := &Image{Image: image.Image{Ref: ref, Root: filepath.Join(dir, "root")}, manager: m, release: release}
	if remote != nil {
		err = m.fill(ctx, dir, func() (Pins, error) { return m.unpack(ctx, opened, remote) })
	} else if !touch(dir) {
		release()
		return nil, nil
	}
	if err == nil {
		config, _ := os.ReadFile(filepath.Join(dir, configFile))
		err = json.Unmarshal(config, &opened.Config)
	}
	if err != nil {
		release()
		return nil, fmt.Errorf("pulling the image %s: %w", ref, err)
	}
	return opened, nil
}

// touch updates the time of last use of a folder among the environments, and reports whether the folder is complete.
func touch(dir string) bool {
	return os.Chtimes(filepath.Join(dir, pinsFile), time.Time{}, time.Now()) == nil
}

// fill calls write to create a folder among the environments, unless it is already complete. write returns the packages in the folder.
func (m *Manager) fill(ctx context.Context, dir string, write func() (Pins, error)) error {
	unlock, err := lock(ctx, dir+".build")
	if err != nil {
		return err
	}
	defer unlock()
	if touch(dir) {
		return nil
	}
	return m.retryIfDiskFull(ctx, func() error {
		// An image may be private, and its unpacked files are world-readable, so the folder must not be.
		if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
			return err
		}
		pins, err := write()
		if err == nil {
			err = atomicfile.WriteBytes(filepath.Join(dir, pinsFile), 0o644, []byte(strings.Join(pins.lines(), "\n")+"\n"))
		}
		if err != nil {
			_ = os.RemoveAll(dir)
		}
		return err
	})
}

func (m *Manager) unpack(ctx context.Context, into *Image, remote *image.Remote) (Pins, error) {
	if err := os.Mkdir(into.Root, 0o755); err != nil {
		return nil, err
	}
	progress := func(part string) {
		m.progress(fmt.Sprintf("pulling %s (%s), %s", into.Ref, humanize.Bytes(remote.Bytes), part))
	}
	downloads, err := m.CacheDir(ctx, "layers-"+filepath.Base(filepath.Dir(into.Root)))
	if err == nil {
		err = os.MkdirAll(downloads, 0o700) // an earlier pull by this process may have removed it
	}
	if err != nil {
		return nil, err
	}
	size, err := remote.Unpack(ctx, into.Root, downloads, m.limit(), progress)
	if err == nil || errors.Is(err, image.ErrTooLarge) {
		_ = os.RemoveAll(downloads)
	}
	m.Grew(sizeOf(downloads))
	if errors.Is(err, image.ErrTooLarge) {
		return nil, hint.Add(fmt.Errorf("it unpacks to more than the cache's limit of %s", humanize.Bytes(m.limit())), "raise the limit with `reprobox cache limit SIZE`")
	} else if err != nil {
		return nil, err
	}
	m.Grew(size)
	into.Config = remote.Config
	pins := Pins{}
	for name, version := range into.Environment().Packages {
		pins[name] = Pin{Version: version}
	}
	config, _ := json.Marshal(remote.Config) // plain data always encodes
	dir := filepath.Dir(into.Root)
	return pins, errors.Join(os.WriteFile(filepath.Join(dir, configFile), config, 0o644), os.WriteFile(filepath.Join(dir, refFile), []byte(into.Ref), 0o644))
}

// FindPython starts one of the image's Pythons in the sandbox, and returns its description. request is a version, an executable or "".
func (i *Image) FindPython(ctx context.Context, request string, mechanism sandbox.Mechanism) (*Interpreter, error) {
	if here := "linux/" + runtime.GOARCH; i.Platform != here {
		return nil, hint.Add(fmt.Errorf("the image %s is for %.40s, but this machine is %s", i.Ref, i.Platform, here), "replay on another machine with --on")
	}
	program := i.Python()
	if IsVersion(request) {
		program = i.Program("python" + Minor(request))
	} else if request != "" {
		program = i.Program(request)
	}
	if program == "" {
		return nil, hint.Add(fmt.Errorf("%w: the image %s has no %s on its PATH", ErrNoPython, i.Ref, strings.TrimSpace("Python "+request)),
			"pass --python with the path of a Python in the image")
	}
	key := i.Digest + program
	if known, found := i.manager.inImages.Load(key); found {
		return known.(*Interpreter), nil
	}
	python, err := i.describe(ctx, program, mechanism)
	if err != nil {
		return nil, err
	}
	python.Executable, python.Platform = program, platformOf(python.Libc)
	i.manager.inImages.Store(key, python)
	return python, nil
}

func (i *Image) describe(ctx context.Context, program string, mechanism sandbox.Mechanism) (*Interpreter, error) {
	scratch, err := os.MkdirTemp("", "reprobox-describe-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	limited, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var stdout, stderr boundedBuffer
	policy := sandbox.Policy{Mechanism: mechanism, Image: &sandbox.Image{Root: i.Root}, Writable: scratch, MaxMemory: 1 << 30}
	command := sandbox.Command{Args: []string{program, "-c", describeScript}, Dir: "/", Env: envvars.List(i.Variables()), Stdout: &stdout, Stderr: &stderr}
	if _, err := sandbox.Run(limited, policy, command); err != nil || ctx.Err() != nil {
		return nil, fmt.Errorf("starting %s in the image %s: %w %s", program, i.Ref, cmp.Or(ctx.Err(), err), lastLine(stderr.String()))
	}
	python, err := readDescription(program, stdout.String())
	if err == nil && !IsVersion(python.Version) {
		err = fmt.Errorf("%s is not a Python interpreter", program)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: in the image %s, %w. %s", ErrNoPython, i.Ref, err, lastLine(stderr.String()))
	}
	return python, nil
}

// boundedBuffer drops what comes after the first mebibyte.
type boundedBuffer struct{ kept bytes.Buffer }

func (b *boundedBuffer) Write(data []byte) (int, error) {
	b.kept.Write(data[:min(len(data), 1<<20-b.kept.Len())])
	return len(data), nil
}

func (b *boundedBuffer) String() string { return b.kept.String() }

// platformOf returns the newest uv platform whose wheels work with a C library version.
func platformOf(libc string) string {
	arch := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	minor, err := strconv.Atoi(strings.TrimPrefix(libc, "glibc 2."))
	switch {
	case err != nil:
		return arch + "-unknown-linux-musl"
	case minor < 28:
		minor = 17
	case minor < 31:
		minor = 28
	}
	return fmt.Sprintf("%s-manylinux_2_%d", arch, min(minor, 40))
}
