package capture

import (
	"maps"
	"math"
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
	// A path may follow an option or a URL scheme, and may end in a glob pattern or a format field.
	beforePath = regexp.MustCompile(`^(--?[\w-]+=|sqlite:///|file:)`)
	afterPath  = regexp.MustCompile(`[^/\\]*[*?{%].*$`)
	// A SQL query names a file in its own quotes, inside the string literal.
	pathInQuery = regexp.MustCompile(`(?i)(?:\b(?:from|join)\s+|\b(?:read_\w+|\w+_scan)\(\s*)\\?['"]([^'"\\]+)`)
	makesDirs   = []string{"mkdir", "makedirs", "mkdtemp", "extractall", "copytree"}
	listsDirs   = []string{"glob", "iglob", "rglob", "iterdir", "listdir", "scandir", "walk"}
)

// If the code reads more than this many files from a folder, the folder as a whole is replaced with synthetic data.
const maxSingleFiles = 20

// namedPaths finds the files and folders that the code names or opened, except those that it created or that are in the bundle.
func namedPaths(code *userCode, inside []string) []string {
	session, folders := code.session, findWorkFolders(code)
	paths := literalPaths(code, folders)
	byFolder := map[string][]string{}
	for _, file := range code.reads.opened {
		if isData(code, file) {
			byFolder[filepath.Dir(file)] = append(byFolder[filepath.Dir(file)], file)
		}
	}
	for folder, files := range byFolder {
		if (len(files) > maxSingleFiles || holdsModel(folder)) && !under([]string{folder}, session.WorkDir) {
			files = []string{folder}
		}
		for _, file := range files {
			paths[file] = true
		}
	}
	addKeys(paths, code.packageData)
	addKeys(paths, slices.DeleteFunc(code.reads.uploaded(), func(file string) bool { return !under(folders.entered, file) }))
	maps.DeleteFunc(paths, func(name string, _ bool) bool { return isDriveRoot(name) })
	// Kaggle's default first cell lists all of the inputs.
	if slices.ContainsFunc(code.reads.opened, func(file string) bool { return under([]string{frameworks.KaggleInput}, file) }) {
		delete(paths, frameworks.KaggleInput)
	}
	var found []string
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		info, err := os.Stat(code.reads.asRead(name))
		if err != nil || code.isLibrary(name) || code.blank[name] || isAmong(inside, name) || under([]string{name}, session.WorkDir) || under(found, name) {
			continue
		}
		if info.IsDir() && !madeFolder(code, name) && !holdsOnly(name, inside) || !info.IsDir() && !code.reads.createdByCell(name) {
			found = append(found, name)
		}
	}
	// The check tries to drop inputs in order. Folders come first, so that it advises including a file rather than its whole folder.
	return append(foldersToEnter(code, found, inside), found...)
}

// literalPaths returns the paths that the code's string literals may refer to. They need not exist.
func literalPaths(code *userCode, folders *workFolders) map[string]bool {
	paths := map[string]bool{}
	for _, literal := range code.strings {
		path := strings.ReplaceAll(beforePath.ReplaceAllString(literal, ""), `\\`, `\`)
		names := []string{path}
		for _, parts := range pathInQuery.FindAllStringSubmatch(literal, -1) {
			names = append(names, parts[1])
		}
		for _, name := range names {
			picked := pickedFiles(folders, name, literal)
			addKeys(paths, picked)
			for _, each := range []string{name, afterPath.ReplaceAllString(name, "")} {
				if picked == nil && len(each) < 500 && !systemPath.MatchString(each) {
					addKeys(paths, folders.resolve(untilde(each), literal))
				}
			}
		}
	}
	// Changing to a folder does not count as reading it.
	readsFolders := code.listsFolders() || slices.Contains(code.strings, ".") || slices.Contains(code.strings, "./")
	maps.DeleteFunc(paths, func(path string, _ bool) bool {
		isEntered := slices.ContainsFunc(folders.entered, func(folder string) bool { return under([]string{path}, folder) })
		return isEntered && !readsFolders || isSharedFolder(path) || folders.hasReadAnother(path)
	})
	return paths
}

var sharedName = regexp.MustCompile(`(?i)^(\.[^/]+|\.local/\w+|Documents|Downloads|Desktop|Pictures|OneDrive|Dropbox|Library(/[\w ]+)?|AppData(/\w+)?)$`)

// isSharedFolder reports whether a path is a folder in which all of a user's programs keep files.
// Code may name such a folder, often in a function that never ran, without using the files in it.
func isSharedFolder(path string) bool {
	home, _ := os.UserHomeDir() // without one, nothing is inside it
	rel, inside := dirs.Within(home, path)
	return home != "" && inside && sharedName.MatchString(rel) && isDir(path)
}

// pickedFiles returns the files that a glob pattern matches in a working folder, or the few that it matches in another folder
// that also has other files. The code does not use the rest of such a folder.
func pickedFiles(folders *workFolders, name, literal string) (files []string) {
	if !strings.Contains(filepath.Base(name), "*") || !strings.Contains(filepath.Base(name), ".") || strings.Contains(filepath.Dir(name), "*") {
		return nil
	}
	for _, pattern := range folders.resolve(untilde(name), literal) {
		matches, _ := filepath.Glob(pattern)
		if slices.Contains(folders.all, filepath.Dir(pattern)) {
			files = append(files, matches...)
		} else if len(matches) > 0 && len(matches) <= maxSingleFiles && !systemPath.MatchString(pattern) {
			if entries, _ := os.ReadDir(filepath.Dir(pattern)); len(entries) > len(matches) {
				files = append(files, matches...)
			}
		}
	}
	return files
}

func (u *userCode) listsFolders() bool {
	return slices.ContainsFunc(listsDirs, func(word string) bool { return u.words[word] })
}

func addKeys(set map[string]bool, keys []string) {
	for _, key := range keys {
		set[key] = true
	}
}

// foldersToEnter returns the folders that the code changed to and that would be missing in a replay.
// Each ends in a separator, which makes the replay create it empty.
func foldersToEnter(code *userCode, described, inside []string) (folders []string) {
	for _, folder := range code.reads.entered {
		isThere := under(described, folder) || slices.ContainsFunc(append([]string{code.session.WorkDir}, inside...), func(file string) bool { return under([]string{folder}, file) })
		if !isThere && isDir(folder) && !code.isLibrary(folder) && !systemPath.MatchString(folder) && !madeFolder(code, folder) && code.mentionsFolder(folder) {
			folders = append(folders, folder+string(filepath.Separator))
		}
	}
	return folders
}

// madeFolder guesses whether the code created a folder.
// The modification time is not enough, because it changes whenever an entry is added, so an existing output folder looks new too.
func madeFolder(code *userCode, folder string) bool {
	return code.reads.createdByCell(folder) && slices.ContainsFunc(makesDirs, func(word string) bool { return code.words[word] })
}

// mentionsFolder reports whether the code contains a word of a folder's name, or the name has no words.
func (u *userCode) mentionsFolder(folder string) bool {
	words := pysource.Words(filepath.Base(folder))
	return len(words) == 0 || slices.ContainsFunc(words, func(word string) bool { return u.words[word] })
}

// filesAtFailure returns the files that the failing statement names, in any of the user's frames.
// No variables are recorded for a death or a hang, so in those cases only the literals in the frames' source lines are used.
func filesAtFailure(session *journal.Session, found journal.Innermost) []string {
	files := slices.Clone(found.NamedFiles)
	if end := session.Cells[found.Cell-1].End; end != nil && end.Failure != nil {
		files = append(files, end.NamedFiles...)
	} else if found.Child == nil || files == nil {
		folder := session.FolderAfter(found.Cell)
		if found.Child != nil {
			folder = found.Child.FolderAt(math.Inf(1))
		}
		for _, frame := range found.Frames {
			for _, parts := range quotedWords.FindAllStringSubmatch(frame.Code, -1) {
				files = append(files, resolveWord(parts[1]+parts[2], []string{folder})...)
			}
		}
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(files))), func(file string) bool {
		return !isFile(file) || systemPath.MatchString(file) && !under([]string{session.WorkDir}, file)
	})
}

// holdsModel reports whether a folder has the layout of a Hugging Face model.
// Native code reads the weights, so those reads are not recorded.
func holdsModel(folder string) bool {
	weights, _ := filepath.Glob(filepath.Join(folder, "*model*.safetensors"))
	return len(weights) > 0 && isFile(filepath.Join(folder, "config.json"))
}

// isData distinguishes a file that the code meant to read from a file that a library read for itself. Hidden folders hold settings and
// caches. Outside the working folders, a word from the name of the file or its folder must appear in the code.
func isData(code *userCode, file string) bool {
	rel, inside := dirs.Within(code.session.WorkDir, file)
	for _, folder := range code.reads.entered {
		if !inside && !systemPath.MatchString(folder) && code.mentionsFolder(folder) {
			if below, ok := dirs.Within(folder, file); ok {
				rel, inside = below, true
			}
		}
	}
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
		return !has && !isAmong(files, file)
	})
}
