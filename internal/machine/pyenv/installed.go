package pyenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Installed lists the minor versions that are on this machine, newest first, without starting any.
func Installed() []string {
	var minors []string
	for minor := 20; minor >= 8; minor-- {
		name := fmt.Sprint("3.", minor)
		if slices.ContainsFunc(installedPythons(name), func(program string) bool { return strings.HasSuffix(program, name) }) {
			minors = append(minors, name)
		}
	}
	return minors
}

// installedPythons lists the executables that may be a given minor version, most likely first.
func installedPythons(minor string) []string {
	home, _ := os.UserHomeDir()
	pyenvRoots := []string{os.Getenv("PYENV_ROOT"), filepath.Join(home, ".pyenv"), filepath.Join(home, ".pyenv", "pyenv-win")}
	var programs []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		// A shim exists for every version, but fails for the inactive ones. Search the version manager's own folders instead.
		if filepath.Base(dir) == "shims" {
			pyenvRoots = append(pyenvRoots, filepath.Dir(dir))
		} else if filepath.IsAbs(dir) {
			programs = append(programs, filepath.Join(dir, "python"+minor))
		}
	}
	prefixes := slices.Concat(subfolders(pyenvRoots, "versions"), subfolders(pyenvRoots, "installs/python"))
	slices.SortStableFunc(prefixes, func(a, b string) int { return compareVersions(filepath.Base(b), filepath.Base(a)) })

	condaRoots := []string{os.Getenv("CONDA_PREFIX"), os.Getenv("MAMBA_ROOT_PREFIX"), "/opt/conda"}
	if conda := os.Getenv("CONDA_EXE"); conda != "" {
		condaRoots = append(condaRoots, filepath.Dir(filepath.Dir(conda)))
	}
	for _, name := range []string{".conda", "miniconda3", "anaconda3", "miniforge3", "mambaforge", "micromamba", ".local/share/mamba"} {
		condaRoots = append(condaRoots, filepath.Join(home, name))
	}
	listed, _ := os.ReadFile(filepath.Join(home, ".conda", "environments.txt")) // conda may never have run
	prefixes = slices.Concat(prefixes, condaRoots, subfolders(condaRoots, "envs"), strings.Split(string(listed), "\n"))
	for _, prefix := range prefixes {
		if prefix = strings.TrimSpace(prefix); prefix != "" {
			programs = append(programs, filepath.Join(prefix, "bin", "python"+minor), filepath.Join(prefix, "python.exe"))
		}
	}
	return slices.DeleteFunc(programs, func(program string) bool {
		_, err := exec.LookPath(program)
		return err != nil
	})
}

func subfolders(roots []string, name string) []string {
	var found []string
	for _, root := range roots {
		entries, err := os.ReadDir(filepath.Join(root, name))
		if root == "" || err != nil {
			continue
		}
		for _, entry := range entries {
			found = append(found, filepath.Join(root, name, entry.Name()))
		}
	}
	return found
}
