package pyenv

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/reprobox/reprobox/internal/base/dirs/dirstest"
)

func TestMain(m *testing.M) { dirstest.Run(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFiles(t *testing.T, folder string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		name = filepath.Join(folder, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, []byte(text), 0o644))
	}
}

func newManager(t *testing.T) *Manager {
	return &Manager{&shared{cache: t.TempDir()}, func(string) {}}
}

// somePython returns one of this machine's base interpreters.
func somePython(t *testing.T) *Interpreter {
	t.Helper()
	for program := range Programs("") {
		if python, err := Describe(t.Context(), program); err == nil {
			python.Executable, err = filepath.EvalSymlinks(python.Executable)
			must(t, err)
			return python
		}
	}
	t.Skip("there is no Python")
	return nil
}

// newEnv lays out an environment whose site-packages has these files.
func newEnv(t *testing.T, m *Manager, python *Interpreter, name string, files map[string]string) *Env {
	t.Helper()
	env := &Env{Dir: filepath.Join(m.cache, "envs", name), base: python, manager: m}
	writeFiles(t, env.Site(), files)
	writeFiles(t, env.Dir, map[string]string{pinsFile: ""})
	return env
}
