package builder

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// AsInstalled takes the user's own environment as it is.
type AsInstalled struct {
	Code    *trial.Code
	Manager *pyenv.Manager
}

// Build finds the spec's Python, and reads what it has.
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
	// An empty entry of PYTHONPATH, such as Kaggle has, would show a check the very folder that it is to do without.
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

// absolutePythonPath returns the user's PYTHONPATH as a run needs it, which has another working folder.
func absolutePythonPath() string {
	var folders []string
	for _, folder := range filepath.SplitList(os.Getenv("PYTHONPATH")) {
		absolute, _ := filepath.Abs(folder)
		folders = append(folders, absolute)
	}
	return strings.Join(folders, string(os.PathListSeparator))
}

// Repair can only say what the environment lacks.
func (b AsInstalled) Repair(_ context.Context, in *Installation, run *schemas.Replay) (Repair, error) {
	missing := MissingPackages(b.Code, run)
	if missing == nil {
		return Repair{}, nil
	}
	return Repair{Fault: fmt.Sprintf("The environment of %s lacks %s. Install it, or leave out --here.", in.Executable, strings.Join(missing, " and "))}, nil
}
