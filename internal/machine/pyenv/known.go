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

// This file keeps the answers that take a process to get, since starting those would be most of what a
// replay adds to its code. An answer is named by a hash of all that it depends on, so none goes stale.

func (m *Manager) answerFile(question string) string {
	return filepath.Join(m.stores(), "answers", fmt.Sprintf("%.16x", sha256.Sum256([]byte(question))))
}

func (m *Manager) recall(question string, answer any) bool {
	data, err := os.ReadFile(m.answerFile(question))
	return err == nil && json.Unmarshal(data, answer) == nil
}

func (m *Manager) remember(question string, answer any) {
	file := m.answerFile(question)
	data, _ := json.Marshal(answer)
	if known, _ := os.ReadFile(file); !slices.Equal(known, data) && os.MkdirAll(filepath.Dir(file), 0o755) == nil {
		_ = atomicfile.WriteBytes(file, 0o644, data) // it only saves time
	}
}

// stamp writes what changes when a program is replaced.
func stamp(w io.Writer, program string) {
	target, _ := filepath.EvalSymlinks(program)
	if info, err := os.Stat(target); err == nil {
		fmt.Fprintln(w, program, target, identify(target, info), info.Size(), info.ModTime().UnixNano())
	}
}

// newQuestion starts a question with this program, which decides how it is asked, and with some variables.
func newQuestion(variables *regexp.Regexp) *strings.Builder {
	question := &strings.Builder{}
	self, _ := os.Executable()
	stamp(question, self)
	matching := slices.DeleteFunc(os.Environ(), func(entry string) bool { return !variables.MatchString(entry) })
	slices.Sort(matching)
	fmt.Fprintf(question, "%q\n", matching)
	return question
}

func addFiles(question io.Writer, names ...string) {
	for _, name := range names {
		if data, err := os.ReadFile(name); err == nil {
			fmt.Fprintf(question, "%q %x\n", name, sha256.Sum256(data))
		}
	}
}

var pythonVariables = regexp.MustCompile(`^(PYTHON|(DY)?LD_|__PYVENV)`)

// describeBase is Describe for an interpreter that environments will be made from. It leaves out
// where that finds packages, which any .pth file may change.
func (m *Manager) describeBase(ctx context.Context, program string) (*Interpreter, error) {
	path, err := exec.LookPath(program)
	if err != nil || !filepath.IsAbs(path) {
		return Describe(ctx, program)
	}
	question := newQuestion(pythonVariables)
	stamp(question, path)
	addFiles(question, filepath.Join(path, "..", "pyvenv.cfg"), filepath.Join(path, "..", "..", "pyvenv.cfg"))
	if known := new(Interpreter); m.recall(question.String(), known) {
		return known, nil
	}
	python, err := Describe(ctx, program)
	if err != nil {
		return nil, err
	}
	python = &Interpreter{Executable: python.Executable, Version: python.Version, FreeThreaded: python.FreeThreaded, CacheTag: python.CacheTag, Prefixes: python.Prefixes}
	if python.Executable == path { // a shim may start another one next time
		m.remember(question.String(), python)
	}
	return python, nil
}

// digestSources stands for the sources in an environment's name. Their addresses may hold passwords.
func digestSources(sources pyindex.Sources) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", sources.Indexes, sources.FindLinks)))
}

// sourcesQuestion holds all that Sources reads in order to choose the sources.
func (m *Manager) sourcesQuestion(uv string) string {
	question := newQuestion(uvVariables)
	stamp(question, uv)
	pip, _ := m.pip()
	settings, err := readUVSettings()
	folder, _ := os.Getwd() // a variable's relative paths start there
	fmt.Fprintf(question, "%q %q %q %q %v\n", folder, pip, slices.DeleteFunc(strings.Fields(pip["find-links"]), isMissingFolder), settings.file, err)
	return question.String()
}
