package capture

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/machine/journal"
)

var (
	systemPath = regexp.MustCompile(`^(/(dev|proc|sys|usr|bin|etc|lib\w*)(/.*)?|/tmp/?|[./~\\ ]*)$`)
	// A path may follow an option or a scheme, and end in a pattern or a field to fill in.
	beforePath = regexp.MustCompile(`^(--?[\w-]+=|sqlite:///|file:)`)
	afterPath  = regexp.MustCompile(`[^/\\]*[*?{%].*$`)
	makesDirs  = []string{"mkdir", "makedirs", "mkdtemp", "extractall", "copytree"}
	listsDirs  = []string{"glob", "iglob", "rglob", "iterdir", "listdir", "scandir", "walk"}
)

// namedPaths finds the files and folders that the code names or opened, that it did not make, and that the bundle lacks.
func namedPaths(code *userCode, inside []string) []string {
	code.noteNumbers()
	session, paths := code.session, map[string]bool{}
	for _, literal := range code.strings {
		literal = strings.ReplaceAll(beforePath.ReplaceAllString(literal, ""), `\\`, `\`)
		for _, name := range []string{literal, afterPath.ReplaceAllString(literal, "")} {
			if len(name) < 500 && !systemPath.MatchString(name) {
				paths[session.Absolute(untilde(name))] = true
			}
		}
		if pattern := session.Absolute(literal); strings.Contains(literal, "*.") && filepath.Dir(pattern) == session.WorkDir {
			matches, _ := filepath.Glob(pattern)
			for _, match := range matches {
				paths[match] = true
			}
		}
	}
	byFolder := map[string][]string{}
	for _, file := range code.reads.opened {
		if isData(code, file) {
			byFolder[filepath.Dir(file)] = append(byFolder[filepath.Dir(file)], file)
		}
	}
	for folder, files := range byFolder {
		if (len(files) > 20 || holdsModel(folder)) && !under([]string{folder}, session.WorkDir) {
			files = []string{folder}
		}
		for _, file := range files {
			paths[file] = true
		}
	}
	for _, name := range code.packageData {
		paths[name] = true
	}
	maps.DeleteFunc(paths, func(name string, _ bool) bool { return isDriveRoot(name) })
	// Kaggle's own first cell lists all of the inputs.
	if slices.ContainsFunc(code.reads.opened, func(file string) bool { return under([]string{frameworks.KaggleInput}, file) }) {
		delete(paths, frameworks.KaggleInput)
	}
	var found []string
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		info, err := os.Stat(code.reads.asRead(name))
		if err != nil || code.isLibrary(name) || code.blank[name] || slices.Contains(inside, name) || under([]string{name}, session.WorkDir) || under(found, name) {
			continue
		}
		// A folder's time changes with its entries, so the code's own output folder looks new either way.
		made := code.reads.made(name) && (!info.IsDir() || slices.ContainsFunc(makesDirs, func(word string) bool { return code.words[word] }))
		if !made && (!info.IsDir() || !holdsOnly(name, inside)) {
			found = append(found, name)
		}
	}
	return found
}

// filesAtFailure returns the files that the failing statement names, in any of the user's frames. A death
// or a hang has no variables on record, so there the literals in the frames' lines must do.
func filesAtFailure(session *journal.Session, found journal.Innermost) []string {
	files := slices.Clone(found.NamedFiles)
	if end := session.Cells[found.Cell-1].End; end != nil && end.Failure != nil {
		files = append(files, end.NamedFiles...)
	} else if found.Child == nil || files == nil {
		for _, frame := range found.Frames {
			for _, parts := range quotedWords.FindAllStringSubmatch(frame.Code, -1) {
				files = append(files, session.Absolute(untilde(parts[1]+parts[2])))
			}
		}
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(files))), func(file string) bool {
		return !isFile(file) || systemPath.MatchString(file) && !under([]string{session.WorkDir}, file)
	})
}

// holdsModel finds a folder in Hugging Face's layout, whose weights are read natively and so unseen.
func holdsModel(folder string) bool {
	weights, _ := filepath.Glob(filepath.Join(folder, "*model*.safetensors"))
	return len(weights) > 0 && isFile(filepath.Join(folder, "config.json"))
}

// isData tells a file that the code meant to read from one that a library read for itself. Hidden folders
// hold settings and caches, and away from the working folder the code must spell some of the file's name.
func isData(code *userCode, file string) bool {
	rel, inside := dirs.Within(code.session.WorkDir, file)
	named := slices.ContainsFunc(pysource.Words(filepath.Base(filepath.Dir(file))+" "+strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))),
		func(word string) bool { return code.words[word] })
	return (inside || named) && !hidden.MatchString(rel) && isFile(code.reads.asRead(file))
}

var hidden = regexp.MustCompile(`(^|/)\.[^./]`)

// holdsOnly reports whether a folder has files, and all of them are among the given ones.
func holdsOnly(folder string, files []string) bool {
	if !slices.ContainsFunc(files, func(file string) bool { return under([]string{folder}, file) }) {
		return false
	}
	all, err := includedFiles([]string{folder})
	return err == nil && !slices.ContainsFunc(all, func(file string) bool {
		_, has := slices.BinarySearch(files, file)
		return !has
	})
}
