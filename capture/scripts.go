package capture

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/machine/invocation"
	"github.com/reprobox/reprobox/schemas"
)

// This file finds the shell scripts and Makefiles that the code runs.
// A shell writes no journal, so they are found by searching for their names in the code and in other scripts.

const maxScriptBytes = 1 << 20

var (
	scriptEnding = regexp.MustCompile(`\.(sh|bash|zsh|ksh|mk|sbatch|slurm)$`)
	makefiles    = []string{"GNUmakefile", "makefile", "Makefile"}
	shellComment = regexp.MustCompile(`(?m)(^|\s)#.*$`)
	// unknownStart matches the start of a path, up to the end of the last component that contains a shell expansion.
	unknownStart = regexp.MustCompile(`^.*\$[^/]*/`)
	quotedWords  = regexp.MustCompile(`"([^"\n]*)"|'([^'\n]*)'`)
	redirection  = regexp.MustCompile(`(?:>|\btee(?: -a)?) *"?([^\s"';&|]+)/[^\s/]*`)
	substitution = regexp.MustCompile(`\)"?/`)
)

// projectFile is a file that counts as code, but is not a Python module.
type projectFile struct {
	role       string
	executable bool
	// source is the path to read its content from.
	source string
}

// startsProcesses reports whether any of the code may run a shell command.
func (u *userCode) startsProcesses() bool {
	return slices.ContainsFunc(processWords, func(word string) bool { return u.words[word] })
}

// shellWords splits a text into words that may be file names.
func shellWords(text string) []string {
	text = substitution.ReplaceAllString(shellComment.ReplaceAllString(text, ""), ") $$_/")
	var quoted []string
	for _, parts := range quotedWords.FindAllStringSubmatch(text, -1) {
		if word := parts[1] + parts[2]; strings.Contains(word, " ") {
			quoted = append(quoted, word)
		}
	}
	words := strings.FieldsFunc(strings.NewReplacer(`"`, "", `'`, "", `\n`, " ").Replace(text), func(r rune) bool {
		return strings.ContainsRune(" \t\r\n;&|<>()`=,:[]", r)
	})
	return append(words, quoted...)
}

// addScripts adds the scripts that the code's strings name and, recursively, the scripts that those scripts name.
func (u *userCode) addScripts() {
	if u.startsProcesses() {
		u.addScriptsIn(append(shellWords(strings.Join(u.strings, "\n")), u.strings...), u.folders())
	}
}

// folders returns the folders in which the processes started.
func (u *userCode) folders() []string {
	folders := map[string]bool{u.session.WorkDir: true}
	for _, child := range u.children {
		folders[child.WorkDir] = true
	}
	return slices.Sorted(maps.Keys(folders))
}

func (u *userCode) addScriptsIn(words, folders []string) {
	previous := ""
	for _, word := range words {
		word = strings.TrimLeft(word, "@") // the prefix of a Makefile's silent commands
		names := []string{word}
		if word == "make" || word == "MAKE" || previous == "-C" {
			names = makefiles
		}
		if previous == "cd" || previous == "-C" || previous == "pushd" {
			folders = slices.Compact(slices.Sorted(slices.Values(append(resolveWord(word, folders), folders...))))
		}
		sourced := previous == "source" || previous == "." || previous == "include"
		for _, name := range names {
			for _, file := range resolveWord(name, folders) {
				u.addShellScript(file, sourced, folders)
			}
		}
		previous = word
	}
}

// resolveWord returns the existing files and folders that a word may name, relative to any of the given folders.
func resolveWord(word string, folders []string) (found []string) {
	for _, home := range []string{"$HOME/", "${HOME}/"} {
		if rest, ok := strings.CutPrefix(word, home); ok {
			word = "~/" + rest
		}
	}
	word = untilde(unknownStart.ReplaceAllString(word, ""))
	for _, folder := range folders {
		name := filepath.Join(folder, word)
		if filepath.IsAbs(word) {
			name = filepath.Clean(word)
		}
		if _, err := os.Stat(name); err == nil && !slices.Contains(found, name) {
			found = append(found, name)
		}
	}
	return found
}

func (u *userCode) addShellScript(file string, sourced bool, folders []string) {
	if _, known := u.project[file]; known || !isFile(file) {
		return
	}
	if sourced && !u.mayBundle(file, true) {
		u.blank[file] = true
		return
	}
	info, err := os.Stat(file)
	if err != nil || info.Size() > maxScriptBytes || !u.mayBundle(file, false) || u.reads.createdByCell(file) {
		return
	}
	isMakefile := slices.Contains(makefiles, filepath.Base(file)) || filepath.Ext(file) == ".mk"
	_, isPython := invocation.Shebang(file)
	if isPython || !sourced && !isMakefile && !scriptEnding.MatchString(file) && !strings.HasPrefix(invocation.FirstLine(file), "#!") {
		return
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return
	}
	u.project[file] = projectFile{role: schemas.ScriptRole, executable: info.Mode()&0o100 != 0, source: file}
	words, folders := shellWords(string(text)), append(slices.Clone(folders), filepath.Dir(file))
	u.addScriptsIn(words, folders)
	u.noteWords(shellComment.ReplaceAllString(string(text), ""))
	u.noteNames(string(text), folders)
	for _, parts := range redirection.FindAllStringSubmatch(string(text), -1) {
		for _, folder := range resolveWord(parts[1], folders) {
			if u.inProject(folder) && folder != u.session.WorkDir {
				u.outputFolders = append(u.outputFolders, folder)
			}
		}
	}
}

// mayBundle reports whether a file can belong to the project: it is not a system file, part of an environment, hidden or a credential file.
// A sourced script sets environment variables, so callers pass insideOnly to require that it is inside the project.
func (u *userCode) mayBundle(file string, insideOnly bool) bool {
	rel, inside := dirs.Within(u.session.WorkDir, file)
	if !inside {
		rel = filepath.ToSlash(file)
	}
	foreign := !inside && (insideOnly || systemPath.MatchString(rel))
	secret := hidden.MatchString(rel) || isCredentials(file)
	return !foreign && !secret && !u.isLibrary(file)
}

// noteNames records the files and modules that a script or a configuration file names.
// A word without a slash does not count as a folder, because it too often matches one by coincidence.
func (u *userCode) noteNames(text string, folders []string) {
	previous := ""
	for _, word := range shellWords(text) {
		for _, name := range resolveWord(word, folders) {
			if isFile(name) || strings.Contains(word, "/") {
				u.strings = append(u.strings, name)
			}
		}
		if previous == "-m" || previous == "_target_" || previous == "class_path" {
			u.imports[word+".__main__"] = true
		}
		previous = word
	}
}
