package pyenv

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
)

// This file memoizes, on disk, results that need a subprocess, since starting those would be most of a replay's
// overhead. Each result is stored under a hash of everything that it depends on, so it never goes stale.

func (m *Manager) memoFile(memoKey string) string {
	return filepath.Join(m.stores(), "answers", fmt.Sprintf("%.16x", sha256.Sum256([]byte(memoKey))))
}

func (m *Manager) loadMemo(memoKey string, result any) bool {
	data, err := os.ReadFile(m.memoFile(memoKey))
	return err == nil && json.Unmarshal(data, result) == nil
}

func (m *Manager) saveMemo(memoKey string, result any) {
	file := m.memoFile(memoKey)
	data, _ := json.Marshal(result)
	if known, _ := os.ReadFile(file); !slices.Equal(known, data) && os.MkdirAll(filepath.Dir(file), 0o755) == nil {
		_ = atomicfile.WriteBytes(file, 0o644, data) // it only saves time
	}
}

// stamp writes the file attributes that change when an executable is replaced.
func stamp(w io.Writer, program string) {
	target, _ := filepath.EvalSymlinks(program)
	if info, err := os.Stat(target); err == nil {
		fmt.Fprintln(w, program, target, identify(target, info), info.Size(), info.ModTime().UnixNano())
	}
}

// newMemoKey starts a memo key with the stamp of this binary, whose code computes the result, and the matching environment variables.
func newMemoKey(variables *regexp.Regexp) *strings.Builder {
	memoKey := &strings.Builder{}
	self, _ := os.Executable()
	stamp(memoKey, self)
	matching := slices.DeleteFunc(os.Environ(), func(entry string) bool { return !variables.MatchString(entry) })
	slices.Sort(matching)
	fmt.Fprintf(memoKey, "%q\n", matching)
	return memoKey
}

func addFiles(memoKey io.Writer, names ...string) {
	for _, name := range names {
		if data, err := os.ReadFile(name); err == nil {
			fmt.Fprintf(memoKey, "%q %x\n", name, sha256.Sum256(data))
		}
	}
}

var pythonVariables = regexp.MustCompile(`^(PYTHON|(DY)?LD_|__PYVENV)`)

// describeBase is a memoized Describe for a base interpreter. It omits the package paths, which any .pth file can change.
func (m *Manager) describeBase(ctx context.Context, program string) (*Interpreter, error) {
	path, err := exec.LookPath(program)
	if err != nil || !filepath.IsAbs(path) {
		return Describe(ctx, program)
	}
	memoKey := newMemoKey(pythonVariables)
	stamp(memoKey, path)
	addFiles(memoKey, filepath.Join(path, "..", "pyvenv.cfg"), filepath.Join(path, "..", "..", "pyvenv.cfg"))
	if known := new(Interpreter); m.loadMemo(memoKey.String(), known) {
		return known, nil
	}
	python, err := Describe(ctx, program)
	if err != nil {
		return nil, err
	}
	python = &Interpreter{Executable: python.Executable, Version: python.Version, FreeThreaded: python.FreeThreaded, CacheTag: python.CacheTag, Prefixes: python.Prefixes}
	if python.Executable == path { // a shim may start a different Python next time
		m.saveMemo(memoKey.String(), python)
	}
	return python, nil
}

// digestSources hashes the package sources for use in an environment's name, since their URLs may contain passwords.
func digestSources(sources pyindex.Sources) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", sources.Indexes, sources.FindLinks)))
}

// sourcesKey returns a memo key that covers every setting that Sources uses to choose the sources.
func (m *Manager) sourcesKey(uv string) string {
	memoKey := newMemoKey(uvVariables)
	stamp(memoKey, uv)
	pip, _ := m.pip()
	settings, err := readUVSettings()
	folder, _ := os.Getwd() // relative paths in environment variables start here
	fmt.Fprintf(memoKey, "%q %q %q %q %v\n", folder, pip, slices.DeleteFunc(strings.Fields(pip["find-links"]), isMissingFolder), settings.file, err)
	return memoKey.String()
}
