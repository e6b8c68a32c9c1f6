package pyenv

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/launch"
	reprobox "github.com/reprobox/reprobox/python"
)

// Env is an environment in the cache. Until it is closed, no process prunes it.
type Env struct {
	Dir, Python string
	Pins        Pins
	base        *Interpreter
	manager     *Manager
	release     func()
	// isConda means that its packages' own records need not agree with their files, or with the pins' names.
	isConda bool
}

// Close lets the environment be pruned.
func (e *Env) Close() { e.release() }

// Folders returns what a run in the environment reads.
func (e *Env) Folders() []string { return append(e.base.ownFolders(), e.Dir) }

// Site returns the folder that holds the environment's packages.
func (e *Env) Site() string {
	if runtime.GOOS == "windows" {
		return filepath.Join(e.Dir, "Lib", "site-packages")
	}
	return filepath.Join(e.Dir, "lib", "python"+e.base.Series(), "site-packages")
}

// layout is a version number. It changes whenever the files that reprobox itself adds to an environment change.
const layout = 3

// pinsFile marks a complete environment. Its modification time is the time of last use.
const pinsFile = "reprobox-pins.txt"

// Build returns an environment with exactly these packages, from the cache if possible. It is safe to
// call while other processes use the cache, and after a process was killed while building.
func (m *Manager) Build(ctx context.Context, python *Interpreter, pins Pins, allowBuild bool) (*Env, error) {
	// The environment links to its interpreter. Use the real path, so that it keeps working if the user's virtual environment is removed.
	base := *python
	var err error
	if base.Executable, err = filepath.EvalSymlinks(python.Executable); err != nil {
		return nil, err
	}
	uv, err := m.findUV(ctx)
	if err != nil {
		return nil, err
	}
	memoKey, digest := m.sourcesKey(uv), ""
	if m.loadMemo(memoKey, &digest) {
		env, err := m.open(ctx, &base, pins, digest)
		if err != nil || env.use() {
			return env, err
		}
		env.Close()
	}
	// A new environment is cached under the package sources that uv reports now.
	sources, err := m.Sources(ctx)
	if err != nil {
		return nil, err
	}
	digest = digestSources(sources)
	if m.Skipped() == nil { // otherwise the next process may reach more sources
		m.saveMemo(memoKey, digest)
	}
	env, err := m.open(ctx, &base, pins, digest)
	if err != nil {
		return nil, err
	}
	if err := m.retryIfDiskFull(ctx, func() error { return m.install(ctx, env, allowBuild) }); err != nil {
		env.Close()
		return nil, err
	}
	return env, nil
}

// open returns the Env for these pins, which may not have been built yet.
func (m *Manager) open(ctx context.Context, base *Interpreter, pins Pins, sources string) (*Env, error) {
	name, err := key(base, pins, sources)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(m.cache, "envs", name)
	if _, err := os.Stat(filepath.Dir(dir)); errors.Is(err, os.ErrNotExist) {
		m.startTally(0)
	}
	release, err := lockShared(ctx, dir)
	if err != nil {
		return nil, err
	}
	return &Env{Dir: dir, Python: pythonIn(dir), Pins: pins, base: base, manager: m, release: release}, nil
}

// use updates the time of last use, and reports whether the environment is complete.
func (e *Env) use() bool {
	return os.Chtimes(filepath.Join(e.Dir, pinsFile), time.Time{}, time.Now()) == nil && e.compareInstalled() == nil
}

func (m *Manager) install(ctx context.Context, env *Env, allowBuild bool) error {
	dir, pins, base := env.Dir, env.Pins, env.base
	unlock, err := lock(ctx, dir+".build")
	if err != nil {
		return err
	}
	defer unlock()
	if env.use() {
		return nil
	}
	unshare, err := lockShared(ctx, filepath.Join(m.cache, "uv"))
	if err != nil {
		return err
	}
	defer unshare()
	var meanwhile sync.WaitGroup // uv mostly waits for the network
	meanwhile.Go(func() { launch.Prepare(ctx, base.Executable) })
	defer meanwhile.Wait()
	m.built.Store(true)
	m.progress(fmt.Sprintf("installing %s on Python %s", english.Plural(len(pins), "package", ""), base.Version))
	requirements := strings.Join(pins.lines(), "\n") + "\n"
	err = os.RemoveAll(dir)
	if err == nil {
		_, err = m.uv(ctx, "", "venv", "--no-project", "--python", base.Executable, dir)
	}
	if err == nil && len(pins) > 0 {
		err = m.installPins(ctx, pins, installing(pythonIn(dir), allowBuild))
	}
	if err == nil {
		err = env.checkInstalled()
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(env.Site(), reprobox.PathFile), reprobox.PathFileText(), 0o644)
	}
	if err == nil {
		m.Grew(2 * env.recordedBytes()) // uv's cache has them too, and not always as links
		err = atomicfile.WriteBytes(filepath.Join(dir, pinsFile), 0o644, []byte(requirements))
	}
	if err != nil {
		_ = os.RemoveAll(dir)
	}
	return err
}

// installing returns the arguments with which uv installs the requirements on its input.
func installing(python string, allowBuild bool) []string {
	// Compiling bytecode would start the environment's Python, and with it every wheel's .pth file.
	args := []string{"pip", "install", "--python", python, "--no-deps", "--no-compile-bytecode", "--requirements", "-"}
	if !allowBuild {
		args = append(args, "--only-binary", ":all:")
	}
	return args
}

func (e *Env) checkInstalled() error {
	if err := e.compareInstalled(); err != nil {
		return fmt.Errorf("the environment that uv built differs from the plan: %w", err)
	}
	return nil
}

// key returns an environment's name: a hash of everything that determines its content.
func key(python *Interpreter, pins Pins, sources string) (string, error) {
	hash := sha256.New()
	fmt.Fprintln(hash, python.Executable, python.Version, sources, pins.lines(), layout)
	for _, name := range slices.Sorted(maps.Keys(pins)) {
		// A maintainer may rebuild a wheel under the same name.
		fmt.Fprint(hash, pins[name].Files)
		if address, err := url.Parse(pins[name].URL); err == nil && address.Scheme == "file" {
			if err := copyFile(hash, site.LocalPath(address)); err != nil {
				return "", err
			}
		}
	}
	return fmt.Sprintf("%.10x", hash.Sum(nil)), nil
}

func copyFile(w io.Writer, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}
