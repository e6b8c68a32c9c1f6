package local

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/machine/hub"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/privacy/relocate"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/builder"
	"github.com/reprobox/reprobox/schemas"
)

// workspace is one run's scratch folder. Its root represents the reporter's /, so the bundle's files keep their
// layout, and absolute paths in the code are rewritten to point below it.
type workspace struct {
	code *trial.Code
	// project is set for a run on the user's own files, which has no root and no temp.
	project *Project
	// release is called once the folder is gone. It may be nil.
	release func()
	// home is the folder in which the broker puts what it has fetched.
	home string
	// dir holds box, which the run may write, and temp, which is its /tmp. box holds root and journal.
	dir, box, temp, root, journal string
	mover                         relocate.Mover
	// temporary is the run's TMPDIR. shortcut is the folder that holds a shorter symlink to it, if one was needed.
	temporary, shortcut string
	// endpoint is the URL at which the run reaches the Hugging Face Hub, or empty.
	endpoint string
}

func newWorkspace(b *bundle.Bundle, code *trial.Code, in *builder.Installation, mechanism sandbox.Mechanism) (*workspace, error) {
	dir, err := realTempDir("reprobox-run-")
	if err != nil {
		return nil, err
	}
	w := &workspace{code: code, dir: dir, box: filepath.Join(dir, "box"), temp: filepath.Join(dir, "tmp")}
	w.root, w.journal = filepath.Join(w.box, "root"), filepath.Join(w.box, "journal")
	w.home = w.place(redact.Home)
	// Under bubblewrap the run has its own /tmp and /dev/shm. Landlock can only block the machine's.
	moveTemp := mechanism.Name == sandbox.Landlock
	w.mover = relocate.New(code.Description, moveTemp, relocate.Pythons(code.Description)...)
	if err := w.fill(b, in); err != nil {
		_ = os.RemoveAll(dir)
		return nil, fmt.Errorf("unpacking the bundle: %w", err)
	}
	w.chooseTemporary(mechanism)
	return w, nil
}

// realTempDir makes a folder, and returns the path that Python will know it by.
func realTempDir(prefix string) (string, error) {
	dir, err := os.MkdirTemp("", prefix)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// chooseTemporary uses a symlink to the run's /tmp if its path is too long for the Unix sockets that multiprocessing creates there.
func (w *workspace) chooseTemporary(mechanism sandbox.Mechanism) {
	const longest = 104 - len("/pymp-12345678/listener-12345678") - 1
	if w.temporary = w.place("/tmp"); len(w.temporary) <= longest || runtime.GOOS == "windows" {
		return
	}
	holder := "/tmp"
	if mechanism.Name == sandbox.Bubblewrap {
		holder = w.temp
	}
	// Without the link, only such sockets fail.
	if w.shortcut, _ = os.MkdirTemp(holder, "reprobox-"); w.shortcut != "" && os.Symlink(w.temporary, filepath.Join(w.shortcut, "tmp")) == nil {
		w.temporary = filepath.Join("/tmp", filepath.Base(w.shortcut), "tmp")
	}
}

func (w *workspace) remove() {
	_ = os.RemoveAll(w.shortcut)
	_ = dirs.RemoveAll(w.dir)
	if w.release != nil {
		w.release()
	}
}

// absolute returns a bundled path as it was on the reporter's machine. It cannot go above /.
func (w *workspace) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(w.code.WorkDir, name)
}

// place returns where a bundled path is in this run.
func (w *workspace) place(name string) string {
	if w.project != nil && filepath.IsAbs(name) {
		return name
	} else if w.project != nil {
		return filepath.Join(w.code.WorkDir, name)
	}
	local, err := filepath.Localize(strings.TrimPrefix(w.absolute(name), "/"))
	if err != nil { // the root itself, or a name that this system cannot have
		return w.root
	}
	return filepath.Join(w.root, local)
}

// relocate moves the reporter's absolute paths in a text below the root.
func (w *workspace) relocate(text string) string {
	if w.project != nil {
		return text
	}
	return w.mover.Move(text, filepath.ToSlash(w.root))
}

// restore undoes relocate in a run's output, and restores the Hub's public URL.
func (w *workspace) restore(text string) string {
	if w.endpoint != "" {
		text = strings.ReplaceAll(text, w.endpoint, hub.Public)
	}
	if w.project != nil {
		return strings.ReplaceAll(text, w.temporary, "/tmp")
	}
	return strings.NewReplacer(filepath.ToSlash(w.root), "", w.root, "", w.temporary, "/tmp").Replace(text)
}

func (w *workspace) fill(b *bundle.Bundle, in *builder.Installation) error {
	if err := w.extract(b); err != nil {
		return err
	}
	for _, folder := range []string{w.journal, w.temp, w.place("."), w.place(redact.Home), w.place("/tmp"), w.place("/dev/shm")} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
	}
	for _, folder := range frameworks.HostedFolders(w.code.WorkDir) {
		_ = os.MkdirAll(w.place(folder), 0o700) // a bundled file may have the same name
	}
	for _, file := range w.code.Files {
		if relocate.MayNamePaths(file) {
			if err := w.relocateFile(w.place(file.Path)); err != nil {
				return err
			}
		}
	}
	return w.reconcileEditables(in)
}

// extract writes the code's files: it unpacks the bundle, removes the files that the code leaves out, and adds the code's own modules.
func (w *workspace) extract(b *bundle.Bundle) error {
	if err := os.MkdirAll(w.root, 0o700); err != nil {
		return err
	}
	if err := b.Extract(w.root); err != nil {
		return err
	}
	kept := map[string]bool{}
	for _, file := range w.code.Files {
		kept[file.Path] = kept[file.Path] || file.Kind != schemas.LogFile
	}
	for _, file := range b.Files {
		if file.Kind != schemas.LogFile && !kept[file.Path] {
			name := file.Path
			if !path.IsAbs(name) { // the code may have another working folder than the bundle
				name = path.Join(b.WorkDir, name)
			}
			if err := w.removeFile(w.place(name)); err != nil {
				return err
			}
		}
	}
	for name, content := range w.code.Modules {
		if !kept[name] {
			continue
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(w.place(name)), 0o700), os.WriteFile(w.place(name), content, 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// removeFile also removes the folders that become empty. A bundle without the file would not have
// them, and Python can import an empty folder.
func (w *workspace) removeFile(name string) error {
	if err := os.Remove(name); err != nil {
		return err
	}
	for folder := filepath.Dir(name); folder != w.root && os.Remove(folder) == nil; {
		folder = filepath.Dir(folder)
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

func (w *workspace) isModule(file string) bool {
	return slices.ContainsFunc(w.code.Files, func(f schemas.File) bool { return f.Kind == schemas.ModuleFile && w.place(f.Path) == file })
}

// sources returns the text of the cells and of the bundle's modules.
func (w *workspace) sources() []string {
	var texts []string
	for _, cell := range w.code.Cells {
		texts = append(texts, cell.Source)
	}
	for _, file := range w.code.Files {
		if file.Kind == schemas.ModuleFile {
			text, _ := os.ReadFile(w.place(file.Path)) // an installed release may have replaced it
			texts = append(texts, string(text))
		}
	}
	return texts
}

func (w *workspace) program(spec trial.Spec) schemas.Program {
	changed := spec.Variables
	program := schemas.Program{
		Source: w.code.Source, Test: w.code.Failure.Test, Kernel: w.code.Kernel, System: w.system(),
		TestAlone: spec.TestAlone && w.code.Failure.Test != "", Deprecations: spec.Deprecations,
		Logged: awaited(w.code), WatchGPU: w.code.Fingerprint.GPUUse == schemas.GPUByLibrary,
		QuickExit: w.code.Failure.Kind != schemas.Death && w.code.Failure.Kind != schemas.Hang,
		Changed:   slices.AppendSeq(slices.Clone(changed.Unset), maps.Keys(envvars.Map(changed.Set))),
	}
	w.addCounting(&program)
	if spec.Tracing != nil {
		program.Tracing = w.tracing(*spec.Tracing)
	}
	if hosted := frameworks.HostedOf(w.code.Description); hosted != nil {
		program.Hosted = &schemas.Hosted{Modules: hosted.Modules}
		for _, files := range hosted.Uploads {
			files = slices.Clone(files)
			redact.Strings(&files, w.place)
			program.Hosted.Uploads = append(program.Hosted.Uploads, append([]string{}, files...))
		}
	}
	for _, folder := range w.code.ImportPaths {
		program.ImportPaths = append(program.ImportPaths, w.place(folder))
	}
	for i, cell := range w.code.Cells {
		program.Cells = append(program.Cells, schemas.ProgramCell{
			Source: cell.Source, Code: w.relocate(cell.Code), Prompt: cell.Prompt,
			MayFail: cell.Outcome != schemas.CellOK && i < len(w.code.Cells)-1, Skip: cell.Outcome == schemas.CellInterrupted,
		})
	}
	// These cell numbers are untrusted, so they may be out of range.
	for _, standIn := range w.code.StandIns {
		if standIn.Kind == schemas.FileStandIn {
			program.StandInFiles = append(program.StandInFiles, standIn.Name)
		} else if standIn.Script != "" {
			program.Script = append(program.Script, standIn)
		} else if at := standIn.Cell - 1; at >= 0 && at < len(program.Cells) {
			program.Cells[at].StandIns = append(program.Cells[at].StandIns, standIn)
		}
	}
	for _, state := range w.code.Random {
		if at := state.Cell - 1; at >= 0 && at < len(program.Cells) {
			program.Cells[at].Random = append(program.Cells[at].Random, state)
		}
	}
	return program
}
