package pyenv

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/reprobox/reprobox/internal/base/textfile"
)

// This file finds the files that uv would read.

// uvFile is a uv.toml, or the [tool.uv] of a pyproject.toml.
type uvFile struct {
	folder   string
	settings table
}

// uvFiles returns the project's, the user's and the system's settings, in that order.
func uvFiles() ([]uvFile, error) {
	if name := os.Getenv("UV_CONFIG_FILE"); name != "" {
		if _, err := os.Stat(name); err != nil {
			return nil, fmt.Errorf("reading UV_CONFIG_FILE: %w", err)
		}
		return firstUVFile(name)
	}
	if isOn(os.Getenv("UV_NO_CONFIG")) {
		return nil, nil
	}
	home, _ := os.UserHomeDir()
	user := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	systems := append(filepath.SplitList(cmp.Or(os.Getenv("XDG_CONFIG_DIRS"), "/etc/xdg")), "/etc")
	if runtime.GOOS == "windows" {
		user, systems = os.Getenv("APPDATA"), []string{os.Getenv("SYSTEMDRIVE") + `\ProgramData`}
	}
	if isOn(os.Getenv("UV_NO_SYSTEM_CONFIG")) {
		systems = nil
	}
	var ofSystem []string
	for _, folder := range systems {
		ofSystem = append(ofSystem, filepath.Join(folder, "uv", "uv.toml"))
	}
	var files []uvFile
	for _, names := range [][]string{projectFiles(), {filepath.Join(user, "uv", "uv.toml")}, ofSystem} {
		found, err := firstUVFile(names...)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

// firstUVFile returns the first of some files that has settings, or none.
func firstUVFile(names ...string) ([]uvFile, error) {
	for _, name := range names {
		settings, err := readUVFile(name)
		if err != nil {
			return nil, fmt.Errorf("reading uv's settings in %s: %w", name, err)
		}
		if settings != nil {
			folder, err := filepath.Abs(filepath.Dir(name))
			return []uvFile{{folder, settings}}, err
		}
	}
	return nil, nil
}

func readUVFile(name string) (table, error) {
	if info, err := os.Stat(name); err != nil || info.IsDir() {
		return nil, nil //nolint:nilerr // uv also ignores a file that it cannot find
	}
	text, err := textfile.Read(name)
	if err != nil {
		return nil, err
	}
	if filepath.Base(name) != "pyproject.toml" {
		settings := table{}
		return settings, toml.Unmarshal([]byte(text), &settings)
	}
	var project struct{ Tool struct{ UV table } }
	_ = toml.Unmarshal([]byte(text), &project) // uv also ignores an invalid pyproject.toml
	return project.Tool.UV, nil
}

// projectFiles returns where settings may be, at and above the root of the current folder's project.
func projectFiles() (names []string) {
	start, err := filepath.Abs(os.Getenv("UV_PROJECT"))
	if err != nil {
		return nil
	}
	if resolved, err := filepath.EvalSymlinks(start); err == nil {
		start = resolved
	}
	for _, folder := range upwards(projectRoot(start)) {
		names = append(names, filepath.Join(folder, "uv.toml"), filepath.Join(folder, "pyproject.toml"))
	}
	return names
}

// projectRoot returns the folder of the nearest project, or of the workspace that it is a member of.
func projectRoot(start string) string {
	projects := slices.DeleteFunc(upwards(start), func(folder string) bool {
		_, err := os.Stat(filepath.Join(folder, "pyproject.toml"))
		return err != nil
	})
	switch {
	case len(projects) == 0:
		return start
	case len(projects) > 1 && isMember(projects[0], projects[1]):
		return projects[1]
	}
	return projects[0]
}

func isMember(project, root string) bool {
	settings, _ := readUVFile(filepath.Join(root, "pyproject.toml"))
	workspace, _ := settings["workspace"].(table)
	relative, _ := filepath.Rel(root, project)
	isAmong := func(key string) bool {
		patterns, _ := workspace[key].([]any)
		return slices.ContainsFunc(patterns, func(pattern any) bool {
			matched, _ := filepath.Match(filepath.Clean(fmt.Sprint(pattern)), relative)
			return matched
		})
	}
	return isAmong("members") && !isAmong("exclude")
}

// upwards returns a folder and all those above it.
func upwards(folder string) []string {
	folders := []string{folder}
	for filepath.Dir(folder) != folder {
		folder = filepath.Dir(folder)
		folders = append(folders, folder)
	}
	return folders
}
