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

// This file finds the shell scripts and Makefiles that the code runs. A shell keeps no journal, so
// they are found by their names, in the code and in each other.

const maxScriptBytes = 1 << 20

var (
	scriptEnding = regexp.MustCompile(`\.(sh|bash|zsh|ksh|mk|sbatch|slurm)$`)
	makefiles    = []string{"GNUmakefile", "makefile", "Makefile"}
	shellComment = regexp.MustCompile(`(?m)(^|\s)#.*$`)
	// unknownStart matches a path up to the end of its last part that only the shell can fill in.
	unknownStart = regexp.MustCompile(`^.*\$[^/]*/`)
	quotedWords  = regexp.MustCompile(`"([^"\n]*)"|'([^'\n]*)'`)
	redirection  = regexp.MustCompile(`(?:>|\btee(?: -a)?) *"?([^\s"';&|]+)/[^\s/]*`)
	substitution = regexp.MustCompile(`\)"?/`)
)

// projectFile is a file that belongs to the code, and is no Python module.
type projectFile struct {
	role       string
	executable bool
	// source is where its content is.
	source string
}

// startsProcesses reports whether any of the code may run a shell command.
func (u *userCode) startsProcesses() bool {
	return slices.ContainsFunc(startingWords, func(word string) bool { return u.words[word] })
}

// shellWords cuts a text into what may be names of files.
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

// addScripts adds the scripts that the code's strings name, and those that these name.
func (u *userCode) addScripts() {
	if u.startsProcesses() {
		u.addScriptsIn(append(shellWords(strings.Join(u.strings, "\n")), u.strings...), u.folders())
	}
}

// folders returns those in which any process started.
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
		word = strings.TrimLeft(word, "@") // as a Makefile's quiet lines start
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

// resolveWord returns the files and folders that a word may name, from any of some folders.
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
	if sourced && !u.mayHold(file, true) {
		u.blank[file] = true
		return
	}
	info, err := os.Stat(file)
	if err != nil || info.Size() > maxScriptBytes || !u.mayHold(file, false) || u.reads.made(file) {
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

// mayHold reports whether a file can be the project's own, rather than the machine's, an
// environment's or one of credentials. What a script sources sets variables, so it must be inside the project.
func (u *userCode) mayHold(file string, insideOnly bool) bool {
	rel, inside := dirs.Within(u.session.WorkDir, file)
	if !inside {
		rel = filepath.ToSlash(file)
	}
	foreign := !inside && (insideOnly || systemPath.MatchString(rel))
	secret := hidden.MatchString(rel) || isCredentials(file)
	return !foreign && !secret && !u.isLibrary(file)
}

// noteNames notes the files and the modules that a script or a configuration file names.
// A bare word is too often a folder's name by chance.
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
