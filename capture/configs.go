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

// This file finds the configuration files that the code needs. They are code, and go into the bundle.

// A folder from which more files than maxReadConfigs were read holds a dataset, whatever their endings.
const (
	maxReadConfigs   = 20
	maxFolderConfigs = 500
)

// toolSettings describe a whole project, from its top folder, and name files that a run never needs.
var toolSettings = []string{"pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"}

// addConfigs adds those that were read, those that the code names, and the rest of their folder if the code names that.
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

// namedAbove returns the highest folder, from one up to the working folder, whose name the code spells. It may return "".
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

// isRecord reports whether a file in a configuration's format is data, such as one for each person. The code does not spell its name,
// and nothing in its path says that it holds settings. In the working folder, only a listing leads to data: libraries have their files there.
func (u *userCode) isRecord(file string) bool {
	rel, inside := dirs.Within(u.session.WorkDir, file)
	if !inside {
		rel = filepath.Join(filepath.Base(filepath.Dir(file)), filepath.Base(file))
	}
	stem := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	isSpelled := u.words[stem] || slices.ContainsFunc(u.strings, func(literal string) bool { return strings.Contains(literal, stem) })
	return !isSpelled && !namesSettings.MatchString(rel) && !slices.Contains(toolSettings, filepath.Base(file)) && (filepath.Dir(rel) != "." || u.listsFolders())
}

func (u *userCode) addConfig(file string) {
	if _, known := u.project[file]; known || !python.Lists().IsConfig(file) || !u.mayHold(file, false) || u.reads.made(file) || u.isRecord(file) {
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
		// The words of its prompts are data, so they excuse no column's name and no key.
		u.noteWords(shellComment.ReplaceAllString(quotes.NewPublic().MaskSettings(file, string(text)), ""))
		u.noteNames(string(text), append(u.folders(), filepath.Dir(file)))
	}
}
