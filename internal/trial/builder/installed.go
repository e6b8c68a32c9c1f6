package builder

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// AsInstalled uses the user's own environment as it is.
type AsInstalled struct {
	Code    *trial.Code
	Manager *pyenv.Manager
}

// Build finds the spec's Python, and lists its packages.
func (b AsInstalled) Build(ctx context.Context, spec trial.Spec) (*Installation, error) {
	notes := unpinnableNotes(b.Code)
	python, err := b.Manager.FindPython(ctx, spec.Environment.Python)
	if err != nil {
		return nil, classify(err, notes)
	}
	in := &Installation{
		Spec: spec, Notes: notes, Python: python, Executable: python.Executable, Packages: pyenv.Pins{},
		Path: python.Path, Folders: python.Folders(),
		Variables: map[string]string{"PYTHONUSERBASE": python.UserBase, "PYTHONPATH": absolutePythonPath()},
	}
	// An empty entry in PYTHONPATH, as on Kaggle, would give capture's check the working folder, which it must not read.
	if here, err := os.Getwd(); err == nil && spec.Environment.KeepBundled {
		isHere := func(folder string) bool { return folder == here }
		in.Folders = slices.DeleteFunc(in.Folders, isHere)
		in.Variables["PYTHONPATH"] = strings.Join(slices.DeleteFunc(filepath.SplitList(in.Variables["PYTHONPATH"]), isHere), string(os.PathListSeparator))
	}
	if python.UserSite == "" {
		in.Variables["PYTHONNOUSERSITE"] = "1"
	}
	for name, dist := range site.Read(python.Path) {
		in.Packages[name] = pyenv.Pin{Version: dist.Version}
		if dir := dist.SourceDir(); dir != "" {
			in.Folders = append(in.Folders, dir)
		}
	}
	return in, nil
}

// absolutePythonPath returns the user's PYTHONPATH with absolute paths, because a run has a different working folder.
func absolutePythonPath() string {
	var folders []string
	for _, folder := range filepath.SplitList(os.Getenv("PYTHONPATH")) {
		absolute, _ := filepath.Abs(folder)
		folders = append(folders, absolute)
	}
	return strings.Join(folders, string(os.PathListSeparator))
}

// Repair only reports what is missing, because nothing may be installed.
func (b AsInstalled) Repair(_ context.Context, in *Installation, run *schemas.Replay) (Repair, error) {
	missing := MissingPackages(b.Code, run)
	if missing == nil {
		return Repair{}, nil
	}
	fault := trial.Explain("The environment of %s is missing %s.", in.Executable, strings.Join(missing, " and "))
	return Repair{Fault: fault.WithHint("install what is missing, or leave out --here")}, nil
}
