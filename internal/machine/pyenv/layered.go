package pyenv

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
)

// This file builds a view of the user's environment with some packages replaced. The view consists of
// links, so the user's environment is not modified.

// Layers is a cached environment on top of the user's own environment.
type Layers struct {
	Top *Env
	// Own is the user's Python, and Dists are its packages. If Top has another minor version of Python,
	// only the editable packages are used.
	Own   *Interpreter
	Dists map[string]*site.Dist
	// Relocate rewrites the paths in the files that point to editable installs.
	Relocate func(text string) string
}

// Layered is the virtual environment that layers make.
type Layered struct{ Python, Site string }

// Make writes the environment into a new folder.
func (l Layers) Make(dir string) (Layered, error) {
	siteDir, _ := filepath.Rel(l.Top.Dir, l.Top.Site()) // it is inside
	made := Layered{Python: pythonIn(dir), Site: filepath.Join(dir, siteDir)}
	m := l.merger()
	err := errors.Join(os.MkdirAll(filepath.Dir(made.Python), 0o755), m.merge(made.Site, "", append([]string{l.Top.Site()}, l.ownSites()...)))
	if err == nil {
		err = l.addPrograms(dir, made)
	}
	if err != nil {
		return made, fmt.Errorf("linking the packages of %s: %w", l.Own.Executable, err)
	}
	return made, nil
}

func (l Layers) ownSites() []string {
	return slices.DeleteFunc(slices.Clone(l.Own.Path), func(folder string) bool {
		rest, isSite := site.Relative(folder)
		return !isSite || rest != ""
	})
}

func (l Layers) isOwnPython() bool { return l.Top.base.Series() == l.Own.Series() }

// merger merges site-packages folders. Its paths are relative to those folders.
type merger struct {
	Layers
	// dropped and kept hold the files of the user's packages that are replaced and that are kept, and their parent folders.
	dropped, kept map[string]bool
}

func (l Layers) merger() merger {
	m := merger{Layers: l, dropped: map[string]bool{}, kept: map[string]bool{}}
	for name, dist := range l.Dists {
		isReplaced := slices.ContainsFunc(append(frameworks.Siblings(name), name), func(each string) bool { return l.Top.Pins[each].Version != "" })
		paths := m.kept
		if isReplaced || !l.isOwnPython() && dist.SourceDir() == "" {
			paths = m.dropped
		}
		for _, file := range dist.Paths() {
			for ; filepath.IsLocal(file) && file != "." && !paths[file]; file = path.Dir(file) {
				paths[file] = true
			}
		}
	}
	return m
}

// merge combines the same folder of each layer that has it. An entry in an earlier layer wins.
func (m merger) merge(to, folder string, layers []string) error {
	if err := os.MkdirAll(to, 0o755); err != nil {
		return err
	}
	holders := map[string][]string{}
	for _, layer := range layers {
		entries, _ := os.ReadDir(filepath.Join(layer, folder))
		for _, entry := range entries {
			if name := path.Join(folder, entry.Name()); layer == m.Top.Site() || m.keeps(name) {
				holders[name] = append(holders[name], layer)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(holders)) {
		source, linked := filepath.Join(holders[name][0], name), filepath.Join(to, path.Base(name))
		info, err := os.Stat(source)
		switch {
		case err != nil: // a dangling symlink of the user's
			continue
		case info.IsDir() && (m.kept[name] && m.dropped[name] || len(holders[name]) > 1 && isNamespace(source)):
			err = m.merge(linked, name, holders[name])
		case folder == "" && !info.IsDir() && (path.Ext(name) == ".pth" || strings.HasPrefix(name, "__editable__")):
			err = m.copyRelocated(source, linked)
		default:
			err = link(source, linked, info.IsDir())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keeps reports whether a path in the user's environment is linked into the view. A path that no
// package lists is linked only if the Python version is the same.
func (m merger) keeps(name string) bool { return m.kept[name] || !m.dropped[name] && m.isOwnPython() }

func isNamespace(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, "__init__.py"))
	return err != nil
}

func (m merger) copyRelocated(from, to string) error {
	text, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, []byte(m.Relocate(string(text))), 0o644)
}

// link makes a symlink. On Windows it makes hard links, because few users there may create symlinks.
func link(from, to string, isFolder bool) error {
	switch {
	case runtime.GOOS != "windows":
		return os.Symlink(from, to)
	case isFolder:
		return linkTree(from, to)
	}
	return os.Link(from, to)
}

// addPrograms gives the environment its Python, and a script for each of its packages' commands.
func (l Layers) addPrograms(dir string, made Layered) error {
	programs := filepath.Dir(made.Python)
	errs := []error{link(filepath.Join(l.Top.Dir, "pyvenv.cfg"), filepath.Join(dir, "pyvenv.cfg"), false)}
	if runtime.GOOS == "windows" {
		return errors.Join(append(errs, link(l.Top.Python, made.Python, false))...)
	}
	// Python finds its environment from the location of the link that started it.
	interpreter, err := filepath.EvalSymlinks(l.Top.Python)
	for _, name := range []string{"python", "python3", "python" + Minor(l.Top.base.Version)} {
		errs = append(errs, err, os.Symlink(interpreter, filepath.Join(programs, name)))
	}
	for _, name := range []string{"share", "etc"} {
		errs = append(errs, os.Symlink(filepath.Join(l.Own.Prefixes[0], name), filepath.Join(dir, name)))
	}
	for _, dist := range site.Read([]string{made.Site}) {
		for name, target := range dist.Scripts() {
			module, function, _ := strings.Cut(target, ":")
			first, _, _ := strings.Cut(function, ".")
			script := fmt.Sprintf("#!/bin/sh\n'''exec' \"$(dirname -- \"$0\")/python\" \"$0\" \"$@\"\n' '''\nimport sys\nfrom %s import %s\nif __name__ == '__main__':\n    sys.exit(%s())\n", module, first, function)
			if filepath.Base(name) == name && !strings.HasPrefix(name, "python") {
				errs = append(errs, os.WriteFile(filepath.Join(programs, name), []byte(script), 0o755))
			}
		}
	}
	for _, dist := range site.Read([]string{l.Top.Site()}) {
		errs = append(errs, addInstalledPrograms(dist, made))
	}
	for name, dist := range l.Dists {
		if l.isOwnPython() && l.Top.Pins[name].Version == "" {
			errs = append(errs, addInstalledPrograms(dist, made))
		}
	}
	return errors.Join(errs...)
}

// addInstalledPrograms adds the executables that a package ships as files, such as ruff. A Python
// script is rewritten to use the environment's Python.
func addInstalledPrograms(dist *site.Dist, made Layered) error {
	for _, file := range dist.Paths() {
		if filepath.IsLocal(file) || path.Base(path.Dir(file)) != "bin" {
			continue
		}
		from, to := filepath.Join(dist.Dir, file), filepath.Join(filepath.Dir(made.Python), path.Base(file))
		if _, err := os.Lstat(to); err == nil {
			continue
		}
		content, err := os.ReadFile(from)
		if err != nil { // the user's own run could not start it either
			continue
		}
		// A symlink would not work, because the sandbox mounts this folder over the user's.
		if shebang := pythonShebang.Find(content); shebang != nil {
			content = append([]byte("#!"+made.Python), content[len(shebang):]...)
		} else if os.Link(from, to) == nil {
			continue
		}
		if err := os.WriteFile(to, content, 0o755); err != nil {
			return err
		}
	}
	return nil
}

var pythonShebang = regexp.MustCompile(`^#!\S*/python[\d.]*`)
