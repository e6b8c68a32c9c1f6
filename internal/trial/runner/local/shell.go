package local

import (
	"cmp"
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial/builder"
	"github.com/reprobox/reprobox/schemas"
)

// This file redirects the code's shell commands to the trial's Python, however they found the reporter's.

//go:embed manager.sh
var managerScript string

const (
	doNothing = "#!/bin/sh\n"
	// A folder with more executables than this belongs to the system, not to an environment.
	maxPrograms = 300
)

func (w *workspace) hasShell() bool {
	return (w.code.Shell != nil || w.project != nil) && runtime.GOOS != "windows"
}

// programs is the folder that comes first on the run's PATH.
func (w *workspace) programs() string { return filepath.Join(w.box, "bin") }

// reportersPrograms is the folder that replaces the bin folder of the reporter's Python.
func (w *workspace) reportersPrograms() string {
	if w.project != nil {
		return filepath.Join(w.box, "venv", "bin")
	}
	return w.place(path.Join(w.code.Shell.Prefix, "bin"))
}

func (w *workspace) prepareShell(in *builder.Installation) error {
	if !w.hasShell() {
		return nil
	}
	python, beside := in.Executable, filepath.Dir(in.Executable)
	if in.Container != nil {
		beside = in.Container.OnDisk(beside)
	}
	reporters, shell := w.reportersPrograms(), cmp.Or(w.code.Shell, &schemas.Shell{})
	scripts := map[string]string{filepath.Join(w.programs(), "pip"): doNothing, filepath.Join(w.programs(), "pip3"): doNothing}
	for _, name := range frameworks.EnvironmentManagers {
		scripts[filepath.Join(w.programs(), name)] = managerScript
	}
	if entries, _ := os.ReadDir(beside); len(entries) <= maxPrograms {
		for _, entry := range entries {
			scripts[filepath.Join(reporters, entry.Name())] = launcherScript(filepath.Join(filepath.Dir(python), entry.Name()))
		}
	}
	for _, name := range []string{"python", "python3", "python" + pyenv.Minor(w.code.Fingerprint.Python.Version)} {
		scripts[filepath.Join(w.programs(), filepath.Base(name))] = launcherScript(python)
		scripts[filepath.Join(reporters, filepath.Base(name))] = launcherScript(python)
	}
	for _, name := range []string{"activate", "pip", "pip3"} {
		scripts[filepath.Join(reporters, name)] = doNothing
	}
	for _, name := range shell.Blank {
		scripts[w.place(name)] = ""
	}
	for _, name := range shell.Folders {
		_ = os.MkdirAll(w.place(name), 0o700) // a bundled file may have the same name
	}
	for name, text := range scripts {
		if err := writeNew(name, text); err != nil {
			return err
		}
	}
	return nil
}

// launcherScript returns a script that starts an executable. A symlink would not work, because Python
// finds its environment from its own path.
func launcherScript(program string) string {
	return "#!/bin/sh\nexec '" + strings.ReplaceAll(program, "'", `'\''`) + `' "$@"` + "\n"
}

// writeNew never overwrites a bundled file.
func writeNew(name, text string) error {
	if _, err := os.Stat(name); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return os.WriteFile(name, []byte(text), 0o700)
}
