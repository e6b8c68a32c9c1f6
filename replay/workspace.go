package replay

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/privacy/relocate"
	"github.com/reprobox/reprobox/schemas"
)

// workspace is one run's scratch folder. Its root stands for the reporter's /, so that the
// bundle's files keep their places, and the absolute paths in the code are moved below it.
type workspace struct {
	bundle *bundle.Bundle
	// dir holds box, which the run may write, and temp, which is its /tmp. box holds root and journal.
	dir, box, temp, root, journal string
	mover                         relocate.Mover
}

func newWorkspace(b *bundle.Bundle, installed map[string]string, moveTemp bool) (*workspace, error) {
	dir, err := os.MkdirTemp("", "reprobox-run-")
	if err != nil {
		return nil, err
	}
	// Python will know its folder by the real path.
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	w := &workspace{bundle: b, dir: dir, box: filepath.Join(dir, "box"), temp: filepath.Join(dir, "tmp")}
	w.root, w.journal = filepath.Join(w.box, "root"), filepath.Join(w.box, "journal")
	w.mover = relocate.New(b.Description, moveTemp)
	if err := w.fill(installed); err != nil {
		_ = os.RemoveAll(dir)
		return nil, fmt.Errorf("unpacking the bundle: %w", err)
	}
	return w, nil
}

// remove deletes the scratch folder, also where the run has taken away its own permissions.
func (w *workspace) remove() {
	if os.RemoveAll(w.dir) == nil {
		return
	}
	_ = filepath.WalkDir(w.dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(w.dir)
}

// absolute returns a path of the bundle's as it was on the reporter's machine. It cannot climb above /.
func (w *workspace) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(w.bundle.WorkDir, name)
}

// place returns where a path of the bundle's is in this run.
func (w *workspace) place(name string) string {
	local, err := filepath.Localize(strings.TrimPrefix(w.absolute(name), "/"))
	if err != nil { // the root itself, or a name that this system cannot have
		return w.root
	}
	return filepath.Join(w.root, local)
}

// relocate moves the reporter's absolute paths in a text below the root.
func (w *workspace) relocate(text string) string { return w.mover.Move(text, filepath.ToSlash(w.root)) }

// restore undoes relocate, in what a run has said.
func (w *workspace) restore(text string) string {
	return strings.NewReplacer(filepath.ToSlash(w.root), "", w.root, "").Replace(text)
}

func (w *workspace) fill(installed map[string]string) error {
	for _, folder := range []string{w.journal, w.temp, w.place("."), w.place(redact.Home), w.place("/tmp")} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
	}
	if err := w.bundle.Extract(w.root); err != nil {
		return err
	}
	for _, file := range w.bundle.Files {
		if relocate.MayNamePaths(file) {
			if err := w.relocateFile(w.place(file.Path)); err != nil {
				return err
			}
		}
	}
	for _, p := range w.bundle.Packages {
		if p.BundledIn != "" && pep508.Pinnable(p.Name, p.Version) {
			if err := w.standInFor(p, installed[p.Name] != ""); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *workspace) relocateFile(name string) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	if moved := w.relocate(string(data)); moved != string(data) {
		return os.WriteFile(name, []byte(moved), 0o644)
	}
	return nil
}

// standInFor makes an editable install's bundled modules pass for the package, or takes them away
// where the environment has its own, which is then the one under test.
func (w *workspace) standInFor(p schemas.Package, installed bool) error {
	if installed {
		var errs []error
		for _, module := range p.Modules {
			name := w.place(path.Join(p.BundledIn, module))
			if name != w.root {
				errs = append(errs, os.RemoveAll(name), os.RemoveAll(name+".py"))
			}
		}
		return errors.Join(errs...)
	}
	metadata := w.place(path.Join(p.BundledIn, strings.ReplaceAll(p.Name, "-", "_")+"-"+p.Version+".dist-info"))
	if err := os.MkdirAll(metadata, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(metadata, "METADATA"), fmt.Appendf(nil, "Metadata-Version: 2.1\nName: %s\nVersion: %s\n", p.Name, p.Version), 0o644)
}

func (w *workspace) isModule(file string) bool {
	return slices.ContainsFunc(w.bundle.Files, func(f schemas.File) bool { return f.Kind == schemas.ModuleFile && w.place(f.Path) == file })
}

func (w *workspace) program() schemas.Program {
	program := schemas.Program{Source: w.bundle.Source}
	for _, folder := range w.bundle.ImportPaths {
		program.ImportPaths = append(program.ImportPaths, w.place(folder))
	}
	for i, cell := range w.bundle.Cells {
		program.Cells = append(program.Cells, schemas.ProgramCell{
			Source: cell.Source, Code: w.relocate(cell.Code), Prompt: cell.Prompt,
			MayFail: cell.Outcome != schemas.CellOK && i < len(w.bundle.Cells)-1, Skip: cell.Outcome == schemas.CellInterrupted,
		})
	}
	// A bundle's numbers are a stranger's.
	for _, standIn := range w.bundle.StandIns {
		if at := standIn.Cell - 1; at >= 0 && at < len(program.Cells) {
			program.Cells[at].StandIns = append(program.Cells[at].StandIns, standIn)
		}
	}
	for _, state := range w.bundle.Random {
		if at := state.Cell - 1; at >= 0 && at < len(program.Cells) {
			program.Cells[at].Random = append(program.Cells[at].Random, state)
		}
	}
	return program
}
