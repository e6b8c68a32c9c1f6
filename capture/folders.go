package capture

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

// This file resolves the relative paths in code that changes its working folder.
// A read by native code is not recorded, so a path is resolved against the working folder of the lines that use it.

// workFolders records the working folder in which each line of the code ran.
type workFolders struct {
	// all lists every working folder of any process, and entered lists the folders that a process changed to.
	all, entered []string
	last         string
	opened       []string
	runs         []*codeRun
}

// codeRun is a cell or a module, as one process ran it.
type codeRun struct {
	lines []*codeLine
	// start is the folder in which its first line ran.
	start string
	// changes lists every folder change of the process. is reports whether a line recorded with a change belongs to this code.
	changes []schemas.JournalFolder
	is      func(schemas.JournalLine) bool
}

func findWorkFolders(code *userCode) *workFolders {
	session, cell := code.session, len(code.reads.cells)
	w := &workFolders{all: code.folders(), last: session.FolderAfter(cell), opened: code.reads.opened, entered: code.reads.entered}
	w.all = slices.Compact(slices.Sorted(slices.Values(slices.Concat(w.all, w.entered))))
	if len(w.all) == 1 {
		return w
	}
	add := func(process *journal.Session, source string, time float64, is func(schemas.JournalLine) bool) {
		w.runs = append(w.runs, &codeRun{codeLines(code.outlines.of(source)), process.FolderAt(time), session.FoldersUntil(process, cell), is})
	}
	for _, each := range code.reads.cells {
		add(session, each.Code, each.Time, func(line schemas.JournalLine) bool { return line.Cell == each.Number })
	}
	for _, file := range slices.Sorted(maps.Keys(code.sources)) {
		process, time := firstRunOf(file, session, code.children)
		add(process, code.sources[file], time, func(line schemas.JournalLine) bool { return line.File == file })
	}
	return w
}

// firstRunOf returns the first process that ran a file, and when it did.
func firstRunOf(file string, session *journal.Session, children []*journal.Child) (*journal.Session, float64) {
	processes := []*journal.Session{session}
	for _, child := range children {
		processes = append(processes, child.Session)
	}
	for _, process := range processes {
		if at := slices.IndexFunc(process.Reads, func(read schemas.JournalRead) bool { return read.Ran && read.Path == file }); at >= 0 {
			return process, process.Reads[at].Time
		}
	}
	return session, 0
}

// resolve returns the absolute paths that a name may have referred to. The name is a string literal in the code, or a part of one.
func (w *workFolders) resolve(name, literal string) (paths []string) {
	if filepath.IsAbs(name) {
		return []string{filepath.Clean(name)}
	}
	folders := w.all
	if len(folders) > 1 && (strings.Contains(name, "*") || len(resolveWord(name, folders)) > 0) {
		folders = w.ofLiteral(literal)
	}
	for _, folder := range folders {
		paths = append(paths, filepath.Join(folder, name))
	}
	if entered := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !slices.Contains(w.entered, path) }); len(entered) > 0 {
		return entered
	}
	return paths
}

// hasReadAnother reports whether the code did not read this file, but read a file with the same relative path in another working folder.
func (w *workFolders) hasReadAnother(file string) bool {
	wasRead := func(path string) bool {
		_, found := slices.BinarySearch(w.opened, path)
		return found
	}
	return len(w.all) > 1 && !wasRead(file) && slices.ContainsFunc(w.all, func(folder string) bool {
		rel, err := filepath.Rel(folder, file)
		return err == nil && filepath.IsLocal(rel) && slices.ContainsFunc(w.all, func(other string) bool { return wasRead(filepath.Join(other, rel)) })
	})
}

// ofLiteral returns the folders in which the lines that use a literal ran.
func (w *workFolders) ofLiteral(literal string) (folders []string) {
	seen := map[*codeLine]bool{}
	for _, run := range w.runs {
		for _, line := range run.lines {
			if slices.ContainsFunc(line.literals, func(each string) bool { return each == literal || slices.Contains(strings.Fields(each), literal) }) {
				folders = append(folders, w.ofUse(run, line, seen)...)
			}
		}
	}
	if len(folders) == 0 {
		return []string{w.last}
	}
	return slices.Compact(slices.Sorted(slices.Values(folders)))
}

// ofUse returns the working folders of a line that may read a file.
// For any other line, it returns the working folders of the lines that use its values.
func (w *workFolders) ofUse(run *codeRun, line *codeLine, seen map[*codeLine]bool) []string {
	if seen[line] {
		return nil
	}
	seen[line] = true
	if !line.mayRead() {
		return w.ofMentions(line.binds(), seen)
	}
	folders, changed := run.changedBefore(line)
	switch {
	case changed:
	case line.function != nil:
		folders = w.ofMentions(line.function.binds(), seen)
	default:
		folders = []string{run.start}
	}
	// A line that enters a folder and returns from it did its work in that folder.
	if own := run.changesAt(line); len(own) > 1 && !line.opensBlock() {
		return pathsOf(own[:len(own)-1])
	} else if len(own) > 0 {
		return append(folders, own[0].Path)
	}
	return folders
}

func (w *workFolders) ofMentions(names []string, seen map[*codeLine]bool) (folders []string) {
	for _, run := range w.runs {
		for _, line := range run.lines {
			if slices.ContainsFunc(names, func(name string) bool { return slices.Contains(line.words, name) }) {
				folders = append(folders, w.ofUse(run, line, seen)...)
			}
		}
	}
	return folders
}

// changedBefore finds the nearest earlier line in the same function that changed the working folder,
// and returns the folders that it changed to.
func (r *codeRun) changedBefore(line *codeLine) (folders []string, changed bool) {
	blockIndent := line.indent
	for _, earlier := range slices.Backward(r.lines[:slices.Index(r.lines, line)]) {
		encloses := earlier.indent < blockIndent
		blockIndent = min(blockIndent, earlier.indent)
		changes := r.changesAt(earlier)
		if earlier.function != line.function || len(changes) == 0 {
			continue
		}
		isRepeated := strings.Contains(earlier.code, "chdir") && !earlier.opensBlock() && earlier.indent == blockIndent
		for i, change := range changes {
			// The changes of a `with` statement alternate between entering and leaving.
			if encloses && i%2 == 0 || !encloses && (isRepeated || i == len(changes)-1) {
				folders = append(folders, change.Path)
			}
		}
		return folders, true
	}
	return nil, false
}

// changesAt returns the changes that were made while a line ran.
func (r *codeRun) changesAt(line *codeLine) (changes []schemas.JournalFolder) {
	for _, change := range r.changes {
		if slices.ContainsFunc(change.Lines, func(at schemas.JournalLine) bool { return r.is(at) && line.first <= at.Line && at.Line <= line.last }) {
			changes = append(changes, change)
		}
	}
	return changes
}

func pathsOf(changes []schemas.JournalFolder) (paths []string) {
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	return paths
}
