package pyenv

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
)

// This file builds wheels. A build runs untrusted code, so it runs in the sandbox with no network, and
// its build tools are installed as wheels.

const buildTimeout = 20 * time.Minute

// WheelBuilder builds wheels for one Python.
type WheelBuilder struct {
	*Manager
	Python    *Interpreter
	Mechanism sandbox.Mechanism
}

// conditions is part of a built wheel's cache key. It identifies the Python, and separates sandboxed
// builds from builds that could read the user's files.
func (w WheelBuilder) conditions() string {
	return fmt.Sprintln(w.Python.Version, w.Python.Prefixes[len(w.Python.Prefixes)-1], w.Mechanism.Name == sandbox.None)
}

// project is something to build.
type project struct {
	name, version string
	// identity uniquely identifies the source.
	identity string
	// fetch saves a source archive in a folder, and returns its path. The archive has one top-level
	// folder, and subfolder is the project's path inside it.
	fetch     func(ctx context.Context, folder string) (string, error)
	subfolder string
}

// wheel returns a project's wheel. A build that fails gives an UnsolvableError.
func (w WheelBuilder) wheel(ctx context.Context, p project) (Pin, error) {
	return w.cachedWheel(ctx, fmt.Sprintln(p.name, p.identity, p.subfolder, w.conditions()), func(folder string) error {
		w.progress(fmt.Sprintf("building %s %s", p.name, p.version))
		err := w.build(ctx, p, folder)
		if isFailedBuild(err) {
			cause, _ := hint.Split(err.Error()) // a build tool with no wheel would repeat the same advice
			reason := fmt.Sprintf("%s %s has no compatible wheel, and building one failed: %s", p.name, p.version, cause)
			return hint.Add(&UnsolvableError{Reason: reason, SourceOnly: p.name, Tried: true}, buildAdvice)
		}
		return err
	})
}

// isFailedBuild reports whether an error is the project's fault, rather than a network or disk error.
func isFailedBuild(err error) bool {
	failure, failed := errors.AsType[*launch.ToolError](err)
	return failed && !strings.Contains(failure.Reason+failure.Output, "No space left") || Unsolvable(err)
}

// cachedWheel returns the cached wheel for a key, and calls build first if there is none. This process does not retry a failed build.
func (w WheelBuilder) cachedWheel(ctx context.Context, key string, build func(folder string) error) (Pin, error) {
	cacheDir, err := w.CacheDir(ctx, "built")
	if err != nil {
		return Pin{}, err
	}
	folder := filepath.Join(cacheDir, fmt.Sprintf("%.12x", sha256.Sum256([]byte(key))))
	unlock, err := lock(ctx, folder)
	if err != nil {
		return Pin{}, err
	}
	defer unlock()
	if failure, failed := w.unbuilt.Load(folder); failed {
		return Pin{}, failure.(error)
	}
	if pin, built := wheelIn(folder); built {
		return pin, nil
	}
	err = build(folder)
	if Unsolvable(err) || errors.Is(err, ErrCommitUnavailable) {
		w.unbuilt.Store(folder, err)
	}
	pin, _ := wheelIn(folder)
	return pin, err
}

const buildAdvice = "pass --allow-build to let uv build it with network access, which runs its code outside the sandbox"

func wheelIn(folder string) (Pin, bool) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if _, version, ok := pyindex.SplitFileName(entry.Name()); ok {
			return Pin{Version: version, URL: site.FileURL(filepath.Join(folder, entry.Name())).String(), Built: true}, true
		}
	}
	return Pin{}, false
}

func (w WheelBuilder) build(ctx context.Context, p project, folder string) error {
	scratch, err := os.MkdirTemp("", "reprobox-build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	b, err := w.newBuilder(scratch)
	if err != nil {
		return err
	}
	defer b.root.Close()
	b.version = p.version
	archive, err := p.fetch(ctx, b.scratch)
	if err != nil {
		return err
	}
	top := "source"
	if err := b.tool(ctx, nil, "unpack_source", map[string]string{"archive": archive, "folder": filepath.Join(b.scratch, top)}, new(any)); err != nil {
		return err
	}
	if entries, _ := os.ReadDir(filepath.Join(b.scratch, top)); len(entries) == 1 {
		top = path.Join(top, entries[0].Name())
	}
	job, requires := b.readProject(path.Join(top, p.subfolder))
	name, err := b.buildWithAnySetuptools(ctx, job, requires)
	if err != nil {
		return err
	}
	return b.keep(name, p.name, folder)
}

// builder is one build, in a scratch folder.
type builder struct {
	WheelBuilder
	scratch string
	root    *os.Root
	timeout time.Duration
	// version is passed to projects that would get their version from git. It may be empty.
	version string
	// readable are further folders that the build may read.
	readable []string
	// before, unless it is zero, limits the build tools to releases from before that time.
	before time.Time
}

// newBuilder returns a builder whose root the caller closes.
func (w WheelBuilder) newBuilder(scratch string) (b builder, err error) {
	b = builder{WheelBuilder: w, timeout: buildTimeout}
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return b, err
	}
	if b.scratch, err = filepath.EvalSymlinks(scratch); err != nil {
		return b, err
	}
	if b.root, err = os.OpenRoot(b.scratch); err != nil { // the build may leave links in it
		return b, err
	}
	if err := errors.Join(b.root.Mkdir("tmp", 0o700), b.root.Mkdir("out", 0o700)); err != nil {
		return b, errors.Join(err, b.root.Close())
	}
	return b, nil
}

func (b builder) buildWithAnySetuptools(ctx context.Context, job backendJob, requires []string) (string, error) {
	name, err := b.buildWith(ctx, job, requires)
	if errors.As(err, new(*launch.ToolError)) && strings.HasPrefix(job.Backend, "setuptools") {
		// Old projects rely on what setuptools has since dropped, such as pkg_resources.
		if older, olderErr := b.buildWith(ctx, job, append(requires, "setuptools<70", "wheel")); olderErr == nil || ctx.Err() != nil {
			return older, olderErr
		}
	}
	return name, err
}

// backendJob is the input of _running/_backend.py.
type backendJob struct {
	Project     string   `json:"project"`
	Backend     string   `json:"backend"`
	BackendPath []string `json:"backend_path"`
	Output      string   `json:"output"`
	// Reuse is a folder for compiled objects, which is copied to the builds of later commits. It may be empty.
	Reuse string `json:"reuse"`
}

// readProject reads a project's build settings. Like pip, it assumes setuptools if the project names no backend.
func (b builder) readProject(folder string) (backendJob, []string) {
	var settings struct {
		System struct {
			Requires    []string
			Backend     string   `toml:"build-backend"`
			BackendPath []string `toml:"backend-path"`
		} `toml:"build-system"`
	}
	if info, err := b.root.Stat(path.Join(folder, "pyproject.toml")); err == nil && info.Mode().IsRegular() {
		text, _ := b.root.ReadFile(path.Join(folder, "pyproject.toml"))
		_ = toml.Unmarshal(text, &settings) // the backend reports any error in the file
	}
	system := settings.System
	if system.Backend == "" {
		system.Backend, system.Requires = "setuptools.build_meta:__legacy__", append(system.Requires, "setuptools")
	}
	return backendJob{Project: filepath.Join(b.scratch, folder), Backend: system.Backend, BackendPath: system.BackendPath}, system.Requires
}

// buildWith returns the name of the wheel.
func (b builder) buildWith(ctx context.Context, job backendJob, requires []string) (name string, err error) {
	var more []string
	if err := b.callBackend(ctx, job, requires, &more); err != nil {
		return "", err
	}
	job.Output = filepath.Join(b.scratch, "out")
	err = b.callBackend(ctx, job, slices.Concat(requires, more), &name)
	return name, err
}

func (b builder) callBackend(ctx context.Context, job backendJob, requires []string, answer any) error {
	for _, text := range requires {
		if parsed, ok := pep508.Parse(text); !ok || !parsed.Valid() || strings.ContainsAny(text, "\r\n") {
			return &UnsolvableError{Reason: fmt.Sprintf("it needs %q, which is not on an index", text)}
		}
	}
	pins, err := b.Manager.Resolve(ctx, b.Python, Request{Requirements: requires, Before: b.before})
	if err != nil {
		return err
	}
	env, err := b.Reporting(func(string) {}).Build(ctx, b.Python, pins, false)
	if err != nil {
		return err
	}
	defer env.Close()
	return b.tool(ctx, env, "call_backend", job, answer)
}

var compilerVariables = regexp.MustCompile(`^(CC|CXX|FC|CFLAGS|CXXFLAGS|CPPFLAGS|LDFLAGS|CMAKE_\w+|MAX_JOBS|SYSTEMROOT)=`)

// tool runs a tool in the sandbox, in env or, if env is nil, on the bare interpreter.
func (b builder) tool(ctx context.Context, env *Env, name string, input, output any) error {
	temp := filepath.Join(b.scratch, "tmp")
	policy := sandbox.Policy{Mechanism: b.Mechanism, ReadOnly: slices.Concat(b.Python.Folders(), b.readable), Writable: b.scratch, Temp: temp}
	place := launch.Place{Python: b.Python.Executable, Base: b.Python.Executable, Sandbox: &policy, Timeout: b.timeout, MaxOutput: 256 << 20}
	if env != nil {
		place.Python, policy.ReadOnly = env.Python, slices.Concat(env.Folders(), b.readable)
	}
	place.Env = append(compilerSettings(),
		"PATH="+filepath.Dir(place.Python)+string(os.PathListSeparator)+os.Getenv("PATH"), "HOME="+temp, "TMPDIR="+temp, "LANG=C.UTF-8",
		"PYTHONDONTWRITEBYTECODE=1", "SETUPTOOLS_SCM_PRETEND_VERSION="+b.version)
	return launch.Tool(ctx, place, name, input, output)
}

// keep copies a package's wheel into a folder of the cache.
func (b builder) keep(name, wanted, folder string) error {
	if owner, _, _ := pyindex.SplitFileName(name); owner != wanted || name != filepath.Base(name) || filepath.Ext(name) != ".whl" {
		return &UnsolvableError{Reason: fmt.Sprintf("it produced %q, which is not a wheel of %s", name, wanted)}
	}
	info, err := b.root.Stat(path.Join("out", name))
	if err != nil || !info.Mode().IsRegular() {
		return &UnsolvableError{Reason: "it produced no wheel"}
	}
	made, err := b.root.Open(path.Join("out", name))
	if err != nil {
		return err
	}
	defer made.Close()
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	b.Grew(uint64(info.Size()))
	return atomicfile.Write(filepath.Join(folder, name), 0o644, func(w io.Writer) error {
		_, err := io.Copy(w, made)
		return err
	})
}
