package pyenv

import (
	"cmp"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Programs yields this machine's Pythons: first the preferred minor version, then the others from newest to oldest, and
// last those of unknown version, including the user's default. It does not start or download any, so some may not work.
func Programs(preferred string) iter.Seq[string] {
	var minors []string
	for minor := 20; minor >= 8; minor-- {
		minors = append(minors, fmt.Sprint("3.", minor))
	}
	if at := slices.Index(minors, Minor(preferred)); at >= 0 {
		minors = slices.Insert(slices.Delete(minors, at, at+1), 0, Minor(preferred))
	}
	return func(yield func(string) bool) {
		var unversioned []string
		for _, minor := range minors {
			for _, program := range slices.Concat(installedPythons(minor), fetchedPythons(minor)) {
				// On Windows only a folder's name can give the version.
				if !strings.HasSuffix(program, minor) && !strings.Contains(filepath.Base(filepath.Dir(program)), minor+".") {
					unversioned = append(unversioned, program)
				} else if !yield(program) {
					return
				}
			}
		}
		if program, err := DefaultPython(); err == nil {
			unversioned = append(unversioned, program)
		}
		slices.Sort(unversioned)
		slices.Values(slices.Compact(unversioned))(yield)
	}
}

// fetchedPythons lists the executables of a minor version that uv has downloaded.
func fetchedPythons(minor string) []string {
	home, _ := os.UserHomeDir()
	data, program := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), filepath.Join("bin", "python"+minor)
	if runtime.GOOS == "windows" {
		data, program = os.Getenv("APPDATA"), "python.exe"
	}
	root := cmp.Or(os.Getenv("UV_PYTHON_INSTALL_DIR"), filepath.Join(data, "uv", "python"))
	var programs []string
	for _, folder := range subfolders([]string{root}, ".") {
		found, err := exec.LookPath(filepath.Join(folder, program))
		if err == nil && strings.Contains(filepath.Base(folder), "-"+minor+".") {
			programs = append(programs, found)
		}
	}
	return programs
}
