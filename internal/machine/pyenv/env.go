package pyenv

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
)

// Pin is one package of an environment.
type Pin struct {
	Version string
	// URL is set for a wheel that the user named.
	URL string
}

// Pins maps names to packages. It is a whole environment: nothing else is installed.
type Pins map[string]Pin

// Request is what to resolve.
type Request struct {
	Requirements []string
	// Preferred versions are kept unless a requirement moves them.
	Preferred map[string]string
	// Overrides replace every other requirement on their packages.
	Overrides []string
	// Before, unless it is zero, hides the files uploaded since.
	Before time.Time
	NoDeps bool
	// AllowBuild admits source distributions, whose builds run their code.
	AllowBuild bool
}

// Resolve picks a version of every package that a request needs.
func (m *Manager) Resolve(ctx context.Context, python *Interpreter, request Request) (Pins, error) {
	dir, err := os.MkdirTemp("", "reprobox-resolve-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	unshare, err := share(ctx, filepath.Join(m.cache, "uv"))
	if err != nil {
		return nil, err
	}
	defer unshare()
	preferred := Pins{}
	for name, version := range request.Preferred {
		preferred[name] = Pin{Version: version}
	}
	// uv takes the pins in an existing output file as preferences.
	output, overrides := filepath.Join(dir, "pins.txt"), filepath.Join(dir, "overrides.txt")
	for name, lines := range map[string][]string{output: preferred.lines(), overrides: request.Overrides} {
		if err := os.WriteFile(name, []byte(strings.Join(lines, "\n")), 0o600); err != nil {
			return nil, err
		}
	}
	args := []string{"pip", "compile", "-", "--python", python.Executable, "--output-file", output, "--no-header", "--no-annotate"}
	if len(request.Overrides) > 0 {
		args = append(args, "--overrides", site.FileURL(overrides).String()) // uv splits a plain path at spaces
	}
	if !request.Before.IsZero() {
		args = append(args, "--exclude-newer", request.Before.UTC().Format(time.RFC3339))
	}
	if request.NoDeps {
		args = append(args, "--no-deps")
	}
	if !request.AllowBuild {
		args = append(args, "--only-binary", ":all:")
	}
	out, err := m.uv(ctx, strings.Join(request.Requirements, "\n"), args...)
	if err != nil {
		return nil, err
	}
	return parsePins(out), nil
}

func parsePins(text string) Pins {
	pins := Pins{}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(strings.TrimSpace(line), " ;")
		if name, address, ok := strings.Cut(line, " @ "); ok {
			file, _ := url.PathUnescape(path.Base(address))
			_, version, _ := pyindex.SplitFileName(file)
			pins[name] = Pin{Version: version, URL: address}
		} else if requirement, ok := pep508.Parse(line); ok {
			pins[requirement.Name] = Pin{Version: strings.TrimLeft(requirement.Specifier, "=")}
		}
	}
	return pins
}

func (p Pins) lines() []string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if p[name].URL != "" {
			lines = append(lines, name+" @ "+p[name].URL)
		} else {
			lines = append(lines, name+"=="+p[name].Version)
		}
	}
	return lines
}

// Versions maps the packages' names to their versions.
func (p Pins) Versions() map[string]string {
	versions := map[string]string{}
	for name, pin := range p {
		versions[name] = pin.Version
	}
	return versions
}

// Env is an environment in the cache. Until it is closed, no process prunes it.
type Env struct {
	Dir, Python string
	Pins        Pins
	base        *Interpreter
	release     func()
}

// Close lets the environment be pruned.
func (e *Env) Close() { e.release() }

// Folders returns what a run in the environment reads.
func (e *Env) Folders() []string {
	base := *e.base
	base.Path, base.Prefixes = nil, base.Prefixes[len(base.Prefixes)-1:]
	return append(base.Folders(), e.Dir)
}

// Site returns the folder that holds the environment's packages.
func (e *Env) Site() string {
	if runtime.GOOS == "windows" {
		return filepath.Join(e.Dir, "Lib", "site-packages")
	}
	return filepath.Join(e.Dir, "lib", "python"+Minor(e.base.Version), "site-packages")
}

// pinsFile marks a complete environment. Its time is that of the last use.
const pinsFile = "reprobox-pins.txt"

// Build returns an environment with exactly these packages, from the cache if it is there. It is
// safe beside other processes, and after one that was killed.
func (m *Manager) Build(ctx context.Context, python *Interpreter, pins Pins, allowBuild bool) (*Env, error) {
	// The environment links to its interpreter, and must outlive a virtual environment that only leads there.
	base := *python
	var err error
	if base.Executable, err = filepath.EvalSymlinks(python.Executable); err != nil {
		return nil, err
	}
	key, err := m.key(ctx, &base, pins)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(m.cache, "envs", key)
	env := &Env{Dir: dir, Python: pythonIn(dir), Pins: pins, base: &base}
	if env.release, err = share(ctx, dir); err != nil {
		return nil, err
	}
	if err := m.install(ctx, env, allowBuild); err != nil {
		env.Close()
		return nil, err
	}
	return env, nil
}

func (m *Manager) install(ctx context.Context, env *Env, allowBuild bool) error {
	dir, pins, python := env.Dir, env.Pins, env.base
	unlock, err := lock(ctx, dir+".build")
	if err != nil {
		return err
	}
	defer unlock()
	complete := filepath.Join(dir, pinsFile)
	if os.Chtimes(complete, time.Time{}, time.Now()) == nil {
		return nil
	}
	unshare, err := share(ctx, filepath.Join(m.cache, "uv"))
	if err != nil {
		return err
	}
	defer unshare()
	m.built.Store(true)
	m.progress(fmt.Sprintf("installing %s on Python %s", english.Plural(len(pins), "package", ""), python.Version))
	requirements := strings.Join(pins.lines(), "\n") + "\n"
	if err = os.RemoveAll(dir); err == nil {
		_, err = m.uv(ctx, "", "venv", "--no-project", "--python", python.Executable, dir)
	}
	if err == nil && len(pins) > 0 {
		// Compiling bytecode would start the environment's Python, and with it every wheel's .pth file.
		args := []string{"pip", "install", "--python", pythonIn(dir), "--no-deps", "--no-compile-bytecode", "--requirements", "-"}
		if !allowBuild {
			args = append(args, "--only-binary", ":all:")
		}
		_, err = m.uv(ctx, requirements, args...)
	}
	if err == nil {
		err = atomicfile.WriteBytes(complete, 0o644, []byte(requirements))
	}
	if err != nil {
		_ = os.RemoveAll(dir)
	}
	return err
}

// key names an environment by all that decides its content.
func (m *Manager) key(ctx context.Context, python *Interpreter, pins Pins) (string, error) {
	sources, err := m.Sources(ctx)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	fmt.Fprintln(hash, python.Executable, python.Version, sources.Indexes, sources.FindLinks, pins.lines())
	for _, name := range slices.Sorted(maps.Keys(pins)) {
		// A maintainer rebuilds a wheel under the same name.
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
