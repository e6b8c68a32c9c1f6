// Package extension installs the embedded Python package into an environment, for a binary that was not installed by pip.
package extension

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/python"
)

// Install makes `import reprobox` work in an interpreter, and returns the package's folder.
// A copy that pip installed is left to pip.
func Install(interpreter *pyenv.Interpreter) (string, error) {
	if dist := site.Read(interpreter.Path)["reprobox"]; dist != nil {
		return filepath.Join(dist.Dir, "reprobox"), nil
	}
	dir, err := copyTo(interpreter.Site)
	if errors.Is(err, fs.ErrPermission) && interpreter.UserSite != "" {
		dir, err = copyTo(interpreter.UserSite)
	}
	if err != nil {
		return "", err
	}
	return dir, writeMetadata(filepath.Dir(dir))
}

// writeMetadata writes the dist-info folder with which pytest finds the plugin and pip can replace the package.
func writeMetadata(parent string) error {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if earlier, _ := filepath.Match("reprobox-*.dist-info", entry.Name()); earlier {
			if err := os.RemoveAll(filepath.Join(parent, entry.Name())); err != nil {
				return err
			}
		}
	}
	folder := "reprobox-" + python.Version() + ".dist-info"
	files := map[string]string{
		"METADATA":         "Metadata-Version: 2.1\nName: reprobox\nVersion: " + python.Version() + "\n",
		"INSTALLER":        site.OwnInstaller,
		"entry_points.txt": "[pytest11]\nreprobox = reprobox\n",
		"RECORD":           "reprobox/binary.txt,,\n",
	}
	for name := range files {
		files["RECORD"] += folder + "/" + name + ",,\n"
	}
	_ = fs.WalkDir(python.Files, ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() && name != "run.py" {
			files["RECORD"] += name + ",,\n"
		}
		return nil
	})
	if err := os.Mkdir(filepath.Join(parent, folder), 0o755); err != nil {
		return err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(parent, folder, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func copyTo(parent string) (string, error) {
	binary, err := os.Executable()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return "", err
	}
	sibling, err := os.MkdirTemp(parent, ".reprobox-")
	if err != nil {
		return "", fmt.Errorf("installing into %s: %w", parent, errors.Unwrap(err))
	}
	defer os.RemoveAll(sibling)
	fresh, dir := filepath.Join(sibling, "reprobox"), filepath.Join(parent, "reprobox")
	if err := os.CopyFS(sibling, python.Files); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(fresh, "binary.txt"), []byte(binary), 0o644); err != nil {
		return "", err
	}
	if err := os.Rename(dir, filepath.Join(sibling, "old")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return dir, errors.Join(os.Rename(fresh, dir), os.Rename(filepath.Join(sibling, python.PathFile), filepath.Join(parent, python.PathFile)))
}

// All of a user's kernels run this file, in any environment, so it falls back to a separate copy of the package.
const startup = `# Starts reprobox's journal in every kernel. "reprobox install-extension --no-autoload" removes this file.
def _load_reprobox(shell, fallback):
    import sys

    if sys.version_info < (3, 8):
        return
    sys.path.append(fallback)
    try:
        shell.extension_manager.load_extension("reprobox")
    except ImportError:
        pass
    finally:
        sys.path.remove(fallback)


_load_reprobox(get_ipython(), %s)
del _load_reprobox
`

func startupFile() (string, error) {
	dir := os.Getenv("IPYTHONDIR")
	if dir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(home, ".ipython")
	}
	return filepath.Join(dir, "profile_default", "startup", "00-reprobox.py"), nil
}

// Autoload makes IPython load the extension in every kernel, and returns the startup file that does it.
func Autoload() (string, error) {
	file, err := startupFile()
	if err != nil {
		return "", err
	}
	home, err := dirs.Home()
	if err != nil {
		return "", err
	}
	if err := errors.Join(os.MkdirAll(home, 0o700), os.MkdirAll(filepath.Dir(file), 0o755)); err != nil {
		return "", err
	}
	fallback := filepath.Join(home, "extension")
	if _, err := copyTo(fallback); err != nil {
		return "", err
	}
	return file, atomicfile.WriteBytes(file, 0o644, fmt.Appendf(nil, startup, strconv.Quote(fallback)))
}

// NoAutoload undoes Autoload.
func NoAutoload() error {
	file, err := startupFile()
	if err == nil {
		err = os.Remove(file)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
