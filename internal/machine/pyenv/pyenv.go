// Package pyenv finds Pythons, and uses uv to resolve and build cached environments for them.
package pyenv

import (
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
)

// Manager drives uv. It finds uv and the user's index on first need, and is safe for concurrent use.
type Manager struct {
	*shared
	progress func(string)
}

type shared struct {
	cache    string
	Fallback Fallback
	// pythons and bases map requests to what FindPython and PythonFor found, and anyPython is the last one's path.
	pythons   sync.Map
	bases     sync.Map
	anyPython atomic.Value
	built     atomic.Bool
	// freeBefore is the free disk space when the cache was last measured, or at the first installation.
	freeBefore atomic.Uint64
	// imported holds the files that runs have imported, by their paths below site-packages.
	imported sync.Map
	// images maps references to their registry lookups, and inImages maps requests to the Pythons found in images.
	images, inImages sync.Map
	// torchIndex is unasked, reached or unreached.
	torchIndex atomic.Int32
	// unbuilt maps the folders of wheels to the errors that kept them from being built.
	unbuilt sync.Map
	// repositories maps the stores that have been opened to their Repos.
	repositories sync.Map

	cacheDirsMutex sync.Mutex
	// cacheDirs maps the cache directories in use to the functions that release their locks.
	cacheDirs map[string]func()

	choosing sync.Mutex
	uvPath   string
	settings uvSettings
	skipped  []string
	sources  pyindex.Sources
}

// New returns a Manager that reports slow steps to progress.
func New(progress func(string)) (*Manager, error) {
	cache, err := dirs.Cache()
	return &Manager{&shared{cache: cache, cacheDirs: map[string]func(){}}, progress}, err
}

// Reporting returns the same Manager with another progress function.
func (m *Manager) Reporting(progress func(string)) *Manager { return &Manager{m.shared, progress} }

// UV returns the path of uv.
func (m *Manager) UV(ctx context.Context) (string, error) {
	_, err := m.Sources(ctx)
	return m.uvPath, err
}

// UnsolvableError means that the index is reachable, but no set of packages satisfies the request. Any
// other error from a Manager is a network, disk or internal error.
type UnsolvableError struct {
	Reason string
	// SourceOnly names a package whose suitable releases have no wheel, or is empty.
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
