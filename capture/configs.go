package capture

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/privacy/quotes"
	"github.com/reprobox/reprobox/python"
	"github.com/reprobox/reprobox/schemas"
)

// This file finds the configuration files that the code needs. They count as code, so they are included in the bundle.

// If the code read more than maxReadConfigs files from a folder, the folder counts as a dataset, whatever the file extensions are.
const (
	maxReadConfigs   = 20
	maxFolderConfigs = 500
)

// toolSettings are the files that configure a whole project from its root folder. They name files that a run never needs.
var toolSettings = []string{"pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"}

// addConfigs adds the configuration files that the code read or names.
// If the code names the folder of a file that it read, the other configuration files in that folder are added too.
func (u *userCode) addConfigs() {
	byFolder := map[string][]string{}
	for _, file := range u.reads.opened {
		if python.Lists().IsConfig(file) && (isData(u, file) || u.isToolSettings(file)) {
			byFolder[filepath.Dir(file)] = append(byFolder[filepath.Dir(file)], file)
		}
	}
	for folder, files := range byFolder {
		if len(files) > maxReadConfigs {
			continue
		}
		for _, file := range slices.Concat(files, configsBelow(u.namedAbove(folder))) {
			u.addConfig(file)
		}
	}
	folders := findWorkFolders(u)
	for _, literal := range slices.Concat(u.strings, u.atFailure) {
		for _, file := range folders.resolve(untilde(beforePath.ReplaceAllString(literal, "")), literal) {
			if len(byFolder[filepath.Dir(file)]) <= maxReadConfigs && !folders.hasReadAnother(file) {
				u.addConfig(file)
			}
		}
	}
}

func (u *userCode) isToolSettings(file string) bool {
	return slices.Contains(toolSettings, filepath.Base(file)) && under([]string{filepath.Dir(file)}, u.session.WorkDir)
}

// namedAbove returns the outermost folder whose name appears in a string literal, among a folder and its
// parents inside the working folder. It returns "" if there is none.
func (u *userCode) namedAbove(folder string) (named string) {
	for {
		if rel, inside := dirs.Within(u.session.WorkDir, folder); !inside || rel == "." {
			return named
		}
		if slices.ContainsFunc(u.strings, func(literal string) bool { return filepath.Base(literal) == filepath.Base(folder) }) {
			named = folder
		}
		folder = filepath.Dir(folder)
	}
}

// configsBelow returns a folder's configuration files, or nil if most of what it holds is something else.
func configsBelow(folder string) (files []string) {
	others := 0
	_ = filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
		case python.Lists().IsConfig(name):
			files = append(files, name)
		default:
			others++
		}
		if len(files)+others > maxFolderConfigs {
			return fs.SkipAll
		}
		return nil
	})
	if others > len(files) || len(files)+others > maxFolderConfigs {
		return nil
	}
	return files
}

var namesSettings = regexp.MustCompile(`(?i)conf|cfg|setting|option|param|default|experiment|model|train|recipe|pipeline|task|prompt|template|schema|rule|logging`)

// isRecord reports whether a file in a configuration format is really data, such as one YAML file per person: its name does not appear in
// the code, and nothing in its path suggests settings. Libraries look for their own files directly in the working folder, so a file there
// counts as data only if the code lists folders.
func (u *userCode) isRecord(file string) bool {
	rel, inside := dirs.Within(u.session.WorkDir, file)
	if !inside {
		rel = filepath.Join(filepath.Base(filepath.Dir(file)), filepath.Base(file))
	}
	stem := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	isMentioned := u.words[stem] || slices.ContainsFunc(u.strings, func(literal string) bool { return strings.Contains(literal, stem) })
	return !isMentioned && !namesSettings.MatchString(rel) && !slices.Contains(toolSettings, filepath.Base(file)) && (filepath.Dir(rel) != "." || u.listsFolders())
}

func (u *userCode) addConfig(file string) {
	if _, known := u.project[file]; known || !python.Lists().IsConfig(file) || !u.mayBundle(file, false) || u.reads.createdByCell(file) || u.isRecord(file) {
		return
	}
	source := u.reads.asRead(file)
	if info, err := os.Stat(source); err != nil || !info.Mode().IsRegular() || info.Size() > python.Lists().ConfigBytes {
		return
	}
	text, err := os.ReadFile(source)
	if err != nil {
		return
	}
	u.project[file] = projectFile{role: schemas.ConfigRole, source: source}
	if !slices.Contains(toolSettings, filepath.Base(file)) {
		// The words in prompts are data, so they must not make a column name or a key look public.
		u.noteWords(shellComment.ReplaceAllString(quotes.NewPublic().MaskSettings(file, string(text)), ""))
		u.noteNames(string(text), append(u.folders(), filepath.Dir(file)))
	}
}
