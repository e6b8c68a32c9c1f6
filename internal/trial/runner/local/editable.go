package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/trial/builder"
	"github.com/reprobox/reprobox/schemas"
)

// The reporter's editable installs are bundled as local modules. If the trial's environment also has
// such a package, the installed one is tested instead.

func (w *workspace) reconcileEditables(in *builder.Installation) error {
	var errs []error
	for _, p := range w.code.Packages {
		_, installed := in.Packages[p.Name]
		switch {
		case p.BundledIn == "" || !pep508.Pinnable(p.Name, p.Version):
		case !installed || in.Spec.Environment.KeepBundled:
			errs = append(errs, w.declarePackage(p))
		default:
			errs = append(errs, os.RemoveAll(w.metadataOf(p)))
			for _, module := range p.Modules {
				errs = append(errs, w.replaceModule(w.place(path.Join(p.BundledIn, module)), installedAt(in, module)))
			}
		}
	}
	return errors.Join(errs...)
}

// installedAt returns the folder of a package in an installation, or "".
func installedAt(in *builder.Installation, module string) string {
	for _, folder := range slices.Concat(in.Path, in.Folders) {
		for _, name := range []string{module, filepath.Join("src", module)} {
			if _, err := os.Stat(filepath.Join(folder, name, "__init__.py")); err == nil && filepath.IsLocal(module) {
				return filepath.Join(folder, name)
			}
		}
	}
	return ""
}

// replaceModule removes a bundled module. If it contains the script or test that the code starts from, that
// file is kept, and a copy of the installed package replaces the rest.
func (w *workspace) replaceModule(bundled, installed string) error {
	if bundled == w.root {
		return nil
	}
	kept := map[string][]byte{}
	for _, file := range w.code.Files {
		if name := w.place(file.Path); strings.HasPrefix(name, bundled+string(filepath.Separator)) && w.startsFrom(file) {
			kept[name], _ = os.ReadFile(name)
		}
	}
	if err := errors.Join(os.RemoveAll(bundled), os.RemoveAll(bundled+".py")); err != nil || len(kept) == 0 || installed == "" {
		return err
	}
	if err := copyPlainFiles(bundled, installed); err != nil {
		return err
	}
	for name, data := range kept {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, data, 0o700)); err != nil {
			return err
		}
	}
	return nil
}

// startsFrom reports whether a file is one that is run by its path, and not imported.
func (w *workspace) startsFrom(file schemas.File) bool {
	test, _, _ := strings.Cut(w.code.Failure.Test, "::")
	if test != "" && (strings.HasSuffix(w.absolute(file.Path), "/"+test) || path.Base(file.Path) == "conftest.py") {
		return true
	}
	inCell := slices.ContainsFunc(w.code.Cells, func(cell schemas.Cell) bool { return strings.Contains(cell.Code, file.Path) })
	return file.Kind == schemas.ModuleFile && (inCell || strings.Contains(w.code.Failure.Process, file.Path))
}

// copyPlainFiles skips symlinks, so that a write to the copy cannot reach the original.
func copyPlainFiles(to, from string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "__pycache__":
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(to, name), 0o700)
		case !entry.Type().IsRegular():
			return nil
		}
		data, err := os.ReadFile(filepath.Join(from, name))
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(to, name), data, 0o700)
	})
}

func (w *workspace) metadataOf(p schemas.Package) string {
	return w.place(path.Join(p.BundledIn, site.MetadataName(p.Name, p.Version)))
}

// declarePackage gives an editable install's bundled modules the metadata of an installed package, unless the bundle has that.
func (w *workspace) declarePackage(p schemas.Package) error {
	metadata := w.metadataOf(p)
	if _, err := os.Stat(filepath.Join(metadata, "METADATA")); err == nil {
		return nil
	}
	if err := os.MkdirAll(metadata, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(metadata, "METADATA"), fmt.Appendf(nil, "Metadata-Version: 2.1\nName: %s\nVersion: %s\n", p.Name, p.Version), 0o644)
}
