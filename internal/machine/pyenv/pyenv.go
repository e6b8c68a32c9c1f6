// Package pyenv finds Pythons, and has uv resolve and build environments for them in the cache.
package pyenv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
)

// Manager drives uv. It finds uv and the user's index on first need, and is safe for concurrent use.
type Manager struct {
	*shared
	progress func(string)
}

type shared struct {
	cache string
	// Fallback holds the indexes to use if this machine's settings name none.
	Fallback []string
	// pythons and bases map requests to what FindPython and PythonFor found, and anyPython is the last one's path.
	pythons   sync.Map
	bases     sync.Map
	anyPython atomic.Value
	built     atomic.Bool
	// freeBefore is the disk's free room when the cache was last measured, or at the first installation.
	freeBefore atomic.Uint64
	// imported holds the files that runs have imported, by their paths below site-packages.
	imported sync.Map
	// images maps references to what their registries have said, and inImages requests to the Pythons that were found there.
	images, inImages sync.Map
	// torchIndex is unasked, reached or unreached.
	torchIndex atomic.Int32
	// unbuilt maps the folders of wheels to the errors that kept them from being built.
	unbuilt sync.Map
	// repositories maps the stores that have been opened to their Repos.
	repositories sync.Map

	shelving sync.Mutex
	// shelves maps the folders in use to the functions that release them.
	shelves map[string]func()

	choosing sync.Mutex
	uvPath   string
	// env is what uv needs beyond the process's own environment.
	env     []string
	sources pyindex.Sources
}

// New returns a Manager that reports slow steps to progress.
func New(progress func(string)) (*Manager, error) {
	cache, err := dirs.Cache()
	return &Manager{&shared{cache: cache, shelves: map[string]func(){}}, progress}, err
}

// Reporting returns the same Manager with another listener.
func (m *Manager) Reporting(progress func(string)) *Manager { return &Manager{m.shared, progress} }

// UV returns the path of uv.
func (m *Manager) UV(ctx context.Context) (string, error) {
	_, err := m.Sources(ctx)
	return m.uvPath, err
}

// UnsolvableError means that the index answered, and has no set of packages that will do.
// Any other error from a Manager is the network's, the disk's or ours.
type UnsolvableError struct {
	Reason string
	// SourceOnly names a package of which the releases that would do have no wheel, or is empty.
	SourceOnly string
	// Tried means that a build of it has failed.
	Tried bool
}

func (e *UnsolvableError) Error() string { return e.Reason }

// Unsolvable reports whether err is an UnsolvableError.
func Unsolvable(err error) bool {
	var unsolvable *UnsolvableError
	return errors.As(err, &unsolvable)
}

var (
	noSolution = regexp.MustCompile(`No solution found|Failed to build|is incompatible with|` +
		`not compatible with the current|Requirements contain conflicting URLs`)
	// uv reports an index that refuses us, or is switched off, as one without the package.
	unreachable = regexp.MustCompile(`could not be queried|\b40[13] (Unauthorized|Forbidden)|network was disabled|Failed to (fetch|download)`)
	// fileRefused is for one file, which an index may have lost or blocked. Its other releases can still be tried.
	fileRefused = regexp.MustCompile(`\((403 Forbidden|404 Not Found|410 Gone)\) for url \(\S*/([^/\s?#]+\.(?:whl|tar\.gz|zip))`)
	uvLabels    = regexp.MustCompile(`(?m)^\s*(error:|cause:|Caused by:|×|[╰├]─▶|│)|^(warning:|Using |Resolved | ?Download(ing|ed) ).*$`)
)

// uv runs uv with the user's index, and returns what it printed.
func (m *Manager) uv(ctx context.Context, stdin string, args ...string) (string, error) {
	if _, err := m.Sources(ctx); err != nil {
		return "", err
	}
	out, err := m.runNeutral(ctx, append(os.Environ(), m.env...), stdin, args...)
	return out, m.unlessRefused(ctx, err)
}

// runNeutral keeps from uv the overrides and the constraints of the project in which reprobox was started.
func (m *Manager) runNeutral(ctx context.Context, env []string, stdin string, args ...string) (string, error) {
	// uv looks for settings from its project's folder upwards, and stops at the first.
	project := filepath.Join(m.cache, "no-project")
	err := os.MkdirAll(project, 0o755)
	if err == nil {
		err = os.WriteFile(filepath.Join(project, "uv.toml"), nil, 0o644)
	}
	if err != nil {
		return "", fmt.Errorf("using the cache: %w (REPROBOX_CACHE moves its folder)", err)
	}
	env = slices.DeleteFunc(slices.Clone(env), changesVersions.MatchString)
	return m.run(ctx, env, stdin, append(slices.Clone(args), "--project", project)...)
}

var changesVersions = regexp.MustCompile(`^UV_(OVERRIDE|CONSTRAINT|EXCLUDE|RESOLUTION|PROJECT)=`)

func (m *Manager) run(ctx context.Context, env []string, stdin string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, m.uvPath, append([]string{"--color=never", "--no-progress"}, args...)...)
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	cmd.Env, cmd.WaitDelay = slices.Concat(env, []string{"UV_NO_WRAP=1"}), time.Second
	// Environments are hard links into uv's cache, so by default it is not the user's own.
	if os.Getenv("UV_CACHE_DIR") == "" {
		cmd.Env = append(cmd.Env, "UV_CACHE_DIR="+filepath.Join(m.cache, "uv"))
	}
	err := cmd.Run()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err == nil {
		return stdout.String(), nil
	}
	said := strings.Join(strings.Fields(uvLabels.ReplaceAllString(stderr.String(), "")), " ")
	if noSolution.MatchString(said) && !unreachable.MatchString(said) {
		return "", &UnsolvableError{Reason: strings.TrimPrefix(said, "No solution found when resolving dependencies ")}
	}
	if parts := fileRefused.FindStringSubmatch(said); parts != nil {
		return "", &UnsolvableError{Reason: fmt.Sprintf("the index lists %s, and answers %s for it", parts[2], parts[1])}
	}
	return "", fmt.Errorf("uv %s: %w: %s", args[0], err, said)
}

// installedUV looks beside this program, where its wheel puts uv, then on PATH, then in the cache.
func (m *Manager) installedUV() (string, bool) {
	self, _ := os.Executable()
	for _, candidate := range []string{os.Getenv("REPROBOX_UV"), filepath.Join(filepath.Dir(self), "uv"), "uv", filepath.Join(m.cache, "uv-tool", "bin", "uv")} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, true
		}
	}
	return "", false
}

// findUV has pip put a uv in the cache as a last resort, since a program from `go install` comes without one.
func (m *Manager) findUV(ctx context.Context) (string, error) {
	if named := os.Getenv("REPROBOX_UV"); named != "" {
		return exec.LookPath(named)
	}
	if path, found := m.installedUV(); found {
		return path, nil
	}
	tool := filepath.Join(m.cache, "uv-tool")
	fetched := filepath.Join(tool, "bin", "uv")
	const advice = "install it with `pip install uv`, or name it in REPROBOX_UV"
	python, err := DefaultPython()
	if err != nil {
		return "", errors.New("uv was not found; " + advice)
	}
	unlock, err := lock(ctx, tool)
	if err != nil {
		return "", err
	}
	defer unlock()
	if path, err := exec.LookPath(fetched); err == nil {
		return path, nil
	}
	m.progress("fetching uv")
	pip := exec.CommandContext(ctx, python, "-m", "pip", "install", "--quiet", "--upgrade", "--only-binary=:all:", "--target", tool, "uv")
	if said, err := pip.CombinedOutput(); err != nil {
		return "", fmt.Errorf("uv was not found, and pip could not fetch it (%s); %s", lastLine(string(said)), advice)
	}
	return exec.LookPath(fetched)
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// pythonIn returns the interpreter of a virtual environment.
func pythonIn(env string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(env, "Scripts", "python.exe")
	}
	return filepath.Join(env, "bin", "python")
}
