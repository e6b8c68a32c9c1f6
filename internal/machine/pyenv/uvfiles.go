package pyenv

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

type indexOptions struct {
	Index    []namedIndex
	Strategy string `toml:"index-strategy"`
}

// uvTable is a uv.toml, or the [tool.uv] of a pyproject.toml.
type uvTable struct {
	indexOptions
	Pip       indexOptions
	Offline   bool
	Workspace *struct{ Members, Exclude []string }
}

// uvTables returns a project's, the user's and the system's settings. What cannot be read is for uv to report.
func uvTables(project *uvTable) []*uvTable {
	var tables []*uvTable
	if file := os.Getenv("UV_CONFIG_FILE"); file != "" {
		tables = append(tables, readUVFile(file))
	} else if !switchedOn("UV_NO_CONFIG") {
		tables = append(tables, project, userTable(), systemTable())
	}
	return slices.DeleteFunc(tables, func(table *uvTable) bool { return table == nil })
}

// isOffline reports whether uv keeps off the network. It is not shown the project's settings.
func isOffline() bool {
	return switchedOn("UV_OFFLINE") || slices.ContainsFunc(uvTables(nil), func(table *uvTable) bool { return table.Offline })
}

func switchedOn(variable string) bool {
	return slices.Contains([]string{"1", "y", "yes", "t", "true", "on"}, strings.ToLower(os.Getenv(variable)))
}

func userTable() *uvTable {
	home, _ := os.UserHomeDir()
	config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	if runtime.GOOS == "windows" {
		config = os.Getenv("APPDATA")
	}
	return readUVFile(filepath.Join(config, "uv", "uv.toml"))
}

func systemTable() *uvTable {
	if switchedOn("UV_NO_SYSTEM_CONFIG") {
		return nil
	}
	folders := append(filepath.SplitList(cmp.Or(os.Getenv("XDG_CONFIG_DIRS"), "/etc/xdg")), "/etc")
	if runtime.GOOS == "windows" {
		folders = []string{os.Getenv("SYSTEMDRIVE") + `\ProgramData`}
	}
	for _, folder := range folders {
		if table := readUVFile(filepath.Join(folder, "uv", "uv.toml")); table != nil {
			return table
		}
	}
	return nil
}

// projectTable returns the nearest settings, at or above the root of the current folder's project.
func projectTable() *uvTable {
	start, err := filepath.Abs(os.Getenv("UV_PROJECT"))
	if err != nil {
		return nil
	}
	if resolved, err := filepath.EvalSymlinks(start); err == nil {
		start = resolved
	}
	for _, folder := range upwards(projectRoot(start)) {
		if table := cmp.Or(readUVFile(filepath.Join(folder, "uv.toml")), readPyproject(folder)); table != nil {
			return table
		}
	}
	return nil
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
	table := readPyproject(root)
	if table == nil || table.Workspace == nil {
		return false
	}
	relative, _ := filepath.Rel(root, project)
	matches := func(pattern string) bool {
		matched, _ := filepath.Match(filepath.Clean(pattern), relative)
		return matched
	}
	return slices.ContainsFunc(table.Workspace.Members, matches) && !slices.ContainsFunc(table.Workspace.Exclude, matches)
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

func readUVFile(name string) *uvTable {
	var table uvTable
	if text, err := os.ReadFile(name); err != nil || toml.Unmarshal(text, &table) != nil {
		return nil
	}
	return &table
}

func readPyproject(folder string) *uvTable {
	var project struct{ Tool struct{ UV *uvTable } }
	if text, err := os.ReadFile(filepath.Join(folder, "pyproject.toml")); err != nil || toml.Unmarshal(text, &project) != nil {
		return nil
	}
	return project.Tool.UV
}
