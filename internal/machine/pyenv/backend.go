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
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
)

// This file builds a wheel. A build is a stranger's code, so it runs isolated and with no network, and its tools come as wheels.

const buildTimeout = 20 * time.Minute

// Workshop is where wheels are built for one Python.
type Workshop struct {
	*Manager
	Python    *Interpreter
	Mechanism sandbox.Mechanism
}

// project is something to build.
type project struct {
	name, version string
	// identity is the same only for the same source.
	identity string
	// fetch puts an archive of it in a folder, and returns its path. The archive has one top folder, and the project is in subfolder of that.
	fetch     func(ctx context.Context, folder string) (string, error)
	subfolder string
}

// wheel returns a project's wheel, from the cache if it is there. A build that fails gives an UnsolvableError, and is not tried again by this process.
func (w Workshop) wheel(ctx context.Context, p project) (Pin, error) {
	shelf, err := w.Shelf(ctx, "built")
	if err != nil {
		return Pin{}, err
	}
	folder := filepath.Join(shelf, fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendln(nil, p.name, p.identity, p.subfolder, w.Python.Version, w.Python.Prefixes[len(w.Python.Prefixes)-1]))))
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
	w.progress(fmt.Sprintf("building %s %s", p.name, p.version))
	err = w.build(ctx, p, folder)
	failure, failed := errors.AsType[*launch.ToolError](err)
	if failed && !strings.Contains(failure.Reason, "No space left") || Unsolvable(err) {
		err = &UnsolvableError{Reason: fmt.Sprintf("%s %s has no wheel that fits, and building one failed: %v. %s", p.name, p.version, err, buildAdvice), SourceOnly: p.name, Tried: true}
	}
	if Unsolvable(err) || errors.Is(err, ErrOutOfReach) {
		w.unbuilt.Store(folder, err)
	}
	pin, _ := wheelIn(folder)
	return pin, err
}

const buildAdvice = "--allow-build lets uv build it with the network, which runs its code with no isolation."

func wheelIn(folder string) (Pin, bool) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if _, version, ok := pyindex.SplitFileName(entry.Name()); ok {
			return Pin{Version: version, URL: site.FileURL(filepath.Join(folder, entry.Name())).String(), Built: true}, true
		}
	}
	return Pin{}, false
}

func (w Workshop) build(ctx context.Context, p project, folder string) error {
	scratch, err := os.MkdirTemp("", "reprobox-build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if scratch, err = filepath.EvalSymlinks(scratch); err != nil {
		return err
	}
	root, err := os.OpenRoot(scratch) // the build may leave links in it
	if err != nil {
		return err
	}
	defer root.Close()
	archive, err := p.fetch(ctx, scratch)
	if err != nil {
		return err
	}
	if err := errors.Join(root.Mkdir("tmp", 0o700), root.Mkdir("out", 0o700)); err != nil {
		return err
	}
	b := builder{Workshop: w, scratch: scratch, root: root, version: p.version}
	if err := b.tool(ctx, nil, "unpack_source", map[string]string{"archive": archive, "folder": filepath.Join(scratch, "source")}, new(any)); err != nil {
		return err
	}
	job, requires := b.readProject(p.subfolder)
	name, err := b.buildWith(ctx, job, requires)
	if errors.As(err, new(*launch.ToolError)) && strings.HasPrefix(job.Backend, "setuptools") {
		// Old projects rely on what setuptools has since dropped, such as pkg_resources.
		if older, olderErr := b.buildWith(ctx, job, append(requires, "setuptools<70", "wheel")); olderErr == nil {
			name, err = older, nil
		}
	}
	if err != nil {
		return err
	}
	if owner, _, _ := pyindex.SplitFileName(name); owner != p.name || name != filepath.Base(name) || filepath.Ext(name) != ".whl" {
		return &UnsolvableError{Reason: fmt.Sprintf("it gave %q, which is not its wheel", name)}
	}
	return b.keep(name, folder)
}

// builder is one build, in a scratch folder.
type builder struct {
	Workshop
	scratch, version string
	root             *os.Root
}

// backendJob is the input of _running/_backend.py.
type backendJob struct {
	Project     string   `json:"project"`
	Backend     string   `json:"backend"`
	BackendPath []string `json:"backend_path"`
	Output      string   `json:"output"`
}

// readProject takes a project that does not say how it is built for one of setuptools', as pip does.
func (b builder) readProject(subfolder string) (backendJob, []string) {
	folder := "source"
	if entries, _ := os.ReadDir(filepath.Join(b.scratch, folder)); len(entries) == 1 {
		folder = path.Join(folder, entries[0].Name())
	}
	folder = path.Join(folder, subfolder)
	var settings struct {
		System struct {
			Requires    []string
			Backend     string   `toml:"build-backend"`
			BackendPath []string `toml:"backend-path"`
		} `toml:"build-system"`
	}
	if info, err := b.root.Stat(path.Join(folder, "pyproject.toml")); err == nil && info.Mode().IsRegular() {
		text, _ := b.root.ReadFile(path.Join(folder, "pyproject.toml"))
		_ = toml.Unmarshal(text, &settings) // the backend says what is wrong with it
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
	pins, err := b.Manager.Resolve(ctx, b.Python, Request{Requirements: requires})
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

var compilerVariables = regexp.MustCompile(`^(CC|CXX|FC|CFLAGS|CXXFLAGS|CPPFLAGS|LDFLAGS|SYSTEMROOT)=`)

// tool runs in an environment or, for nil, on the interpreter alone.
func (b builder) tool(ctx context.Context, env *Env, name string, input, output any) error {
	temp := filepath.Join(b.scratch, "tmp")
	policy := sandbox.Policy{Mechanism: b.Mechanism, ReadOnly: b.Python.Folders(), Writable: b.scratch, Temp: temp}
	place := launch.Place{Python: b.Python.Executable, Base: b.Python.Executable, Sandbox: &policy, Timeout: buildTimeout, MaxOutput: 256 << 20}
	if env != nil {
		place.Python, policy.ReadOnly = env.Python, env.Folders()
	}
	place.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool { return !compilerVariables.MatchString(entry) }),
		"PATH="+filepath.Dir(place.Python)+string(os.PathListSeparator)+os.Getenv("PATH"), "HOME="+temp, "TMPDIR="+temp, "LANG=C.UTF-8",
		"PYTHONDONTWRITEBYTECODE=1", "SETUPTOOLS_SCM_PRETEND_VERSION="+b.version)
	return launch.Tool(ctx, place, name, input, output)
}

// keep copies the wheel into a folder of the cache.
func (b builder) keep(name, folder string) error {
	info, err := b.root.Stat(path.Join("out", name))
	if err != nil || !info.Mode().IsRegular() {
		return &UnsolvableError{Reason: "it left no wheel"}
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
