package journal

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/schemas"
)

// Untrusted code may have written the children's journals, so only this much of them is read.
const (
	maxChildBytes    = 256 << 20
	maxChildFault    = maxStderrTail
	childJournalGlob = "process-*.jsonl"
)

// Unwatch removes the environment variables through which a parent kernel watches child processes, so that the Python
// processes that reprobox starts are not recorded as the cells' children.
func Unwatch() {
	folder := os.Getenv("REPROBOX_WATCH")
	if folder == "" {
		return
	}
	entries := slices.DeleteFunc(filepath.SplitList(os.Getenv("PYTHONPATH")), func(entry string) bool { return entry == folder })
	_ = os.Setenv("PYTHONPATH", strings.Join(entries, string(os.PathListSeparator)))
	_ = os.Unsetenv("REPROBOX_WATCH")
	_ = os.Unsetenv("REPROBOX_WATCH_PARENT")
}

// Child is the journal of a process that the cells started, directly or indirectly.
type Child struct {
	*Session
	// Name is the base name of the child's files. parent is nil for a direct child of the process that runs the cells.
	Name   string
	parent *Child
	// faulted is when faulthandler wrote the child's stacks.
	faulted float64
}

// readChildren returns the children in the order in which they started. A child with a corrupt journal is skipped.
func readChildren(dir string) []*Child {
	entries, _ := os.ReadDir(dir)
	var children []*Child
	byName := map[string]*Child{}
	remaining := int64(maxChildBytes)
	for _, entry := range entries {
		if matches, _ := filepath.Match(childJournalGlob, entry.Name()); !matches {
			continue
		}
		child := readChild(dir, strings.TrimSuffix(entry.Name(), ".jsonl"), &remaining)
		if child != nil {
			// The names sort by start time, so a parent has already been read, and no process can be its own ancestor.
			child.parent = byName[child.Child.Parent]
			children, byName[child.Name] = append(children, child), child
		}
	}
	return children
}

func readChild(dir, name string, remaining *int64) *Child {
	file, err := os.Open(filepath.Join(dir, name+".jsonl"))
	if err != nil {
		return nil
	}
	defer file.Close()
	limited := &io.LimitedReader{R: file, N: *remaining}
	session, err := parse(limited)
	*remaining = limited.N
	if err != nil || session.Child == nil {
		return nil
	}
	child := &Child{Session: session, Name: name}
	faults := filepath.Join(dir, name+".fault")
	if info, err := os.Stat(faults); err == nil && info.Size() > 0 {
		child.Fault, child.faulted = readBetween(faults, 0, min(info.Size(), maxChildFault, *remaining)), Timestamp(info.ModTime())
		*remaining -= int64(len(child.Fault))
	}
	return child
}

// Forked reports whether the process is a fork of its parent, rather than a new interpreter.
func (c *Child) Forked() bool { return c.Child.Forked }

// Command returns the command line of a new interpreter, or nil for a fork.
func (c *Child) Command() []string { return c.Child.Command }

// Program names the script or the module that a new interpreter runs, without its folder and arguments.
func (c *Child) Program() string {
	for i, word := range c.Command() {
		if i > 0 && (word == "-c" || !strings.HasPrefix(word, "-")) {
			return filepath.Base(word)
		}
	}
	return ""
}

// ExitedCleanly reports whether the process exited with no error.
func (c *Child) ExitedCleanly() bool { return c.Exit != nil && c.Exit.Raised == nil }

// Interpreter returns the interpreter that this process was forked from, or the process itself if it is not a fork.
// It returns nil for a fork of the process that runs the cells.
func (c *Child) Interpreter() *Child {
	for c != nil && c.Forked() {
		c = c.parent
	}
	return c
}

// below reports whether a process is a descendant of another. A nil ancestor means the process that runs the cells.
func (c *Child) below(ancestor *Child) bool {
	for each := c.parent; each != nil; each = each.parent {
		if each == ancestor {
			return true
		}
	}
	return ancestor == nil
}

// describe returns a short command line for display.
func (c *Child) describe() string {
	const maxLength = 200
	command := c.Command()
	if len(command) == 0 {
		return "a forked worker"
	}
	words := []string{filepath.Base(command[0])}
	for _, word := range command[1:] {
		switch {
		case word == "-c" && len(words) == 1:
			return words[0] + " -c …"
		case len(words) == 1 && c.Prefix != "" && strings.HasPrefix(word, c.Prefix+string(filepath.Separator)):
			words = []string{filepath.Base(word)} // a console script
		case word != "-u":
			words = append(words, word)
		}
	}
	line := strings.Join(words, " ")
	return strings.ToValidUTF8(line[:min(len(line), maxLength)], "")
}

// span is a period of time, in seconds since 1970.
type span struct{ from, to float64 }

func (s span) holds(time float64) bool { return s.from <= time && time <= s.to }

const never = 1 << 62

// cellSpan returns the period from a cell's start to the next cell's start. It is empty for a cell that ran before the journal began.
func (s *Session) cellSpan(cell int) span {
	during := span{from: cmp.Or(s.Cells[cell-1].Time, never), to: never}
	if cell < len(s.Cells) {
		during.to = s.Cells[cell].Time
	}
	return during
}

// ChildrenUntil returns the processes that had been started when a cell ended.
func (s *Session) ChildrenUntil(cell int) []*Child {
	if cell == 0 || len(s.Children) == 0 {
		return nil
	}
	end := s.cellSpan(cell).to
	return slices.DeleteFunc(slices.Clone(s.Children), func(c *Child) bool { return c.Time > end })
}

// CellOf returns the number of the cell that started a process.
func (s *Session) CellOf(child *Child) int {
	return len(slices.DeleteFunc(slices.Clone(s.Cells), func(cell Cell) bool { return cell.Time > child.Time }))
}

// InEnvironmentOf returns the session as if all of it had run in a child's Python environment, if that differs from the cells'
// environment. A bundle has only one environment, which must be the one where the failure happened.
func (s *Session) InEnvironmentOf(child *Child) *Session {
	if child = child.Interpreter(); child == nil || child.Prefix == s.Prefix {
		return s
	}
	moved := *s
	moved.Executable, moved.Prefix, moved.Stdlib, moved.Python, moved.Libc = child.Executable, child.Prefix, child.Stdlib, child.Python, child.Libc
	moved.Changes, moved.EnvironmentChild = nil, child
	return &moved
}

// InOtherEnvironments calls InEnvironmentOf once for each other Python environment in which a process exited successfully.
func (s *Session) InOtherEnvironments() (moved []*Session) {
	seen := map[string]bool{s.Prefix: true}
	for _, child := range slices.Backward(s.Children) {
		if !child.Forked() && child.ExitedCleanly() && !seen[child.Prefix] {
			moved, seen[child.Prefix] = append(moved, s.InEnvironmentOf(child)), true
		}
	}
	return moved
}

// PythonOutsideEnvironment returns the Python executable of the process that a Failure.Process describes, if that process ran in a
// different environment from the cells. Otherwise it returns "".
func (s *Session) PythonOutsideEnvironment(process string) string {
	for _, child := range s.Children {
		if own := child.Interpreter(); own != nil && own.Prefix != s.Prefix && child.describe() == process {
			return own.Executable
		}
	}
	return ""
}

// addChildren adds to a process what the children in its environment had loaded.
func (s *Session) addChildren(process *schemas.JournalProcess, cell int) {
	for _, child := range s.ChildrenUntil(cell) {
		if interpreter := child.Interpreter(); interpreter != nil && interpreter.Prefix != s.Prefix {
			continue
		}
		own := child.Process(0)
		for name, file := range own.Modules {
			if _, installed := site.Relative(file); process.Modules[name] == "" && (installed || name != "__main__") {
				process.Modules[name] = file
			}
		}
		for name, version := range own.Versions {
			process.Versions[name] = cmp.Or(process.Versions[name], version)
		}
		process.Path, process.Libraries = appendNew(process.Path, own.Path), appendNew(process.Libraries, own.Libraries)
		process.GPUContext, process.GPUStarted = process.GPUContext || own.GPUContext, process.GPUStarted || own.GPUStarted
		process.Frameworks = mergeFrameworks(process.Frameworks, own.Frameworks)
	}
}

func appendNew(list, more []string) []string {
	return slices.Concat(list, slices.DeleteFunc(slices.Clone(more), func(item string) bool { return slices.Contains(list, item) }))
}

// mergeFrameworks keeps, for each framework, the entry from the process that saw the most devices.
func mergeFrameworks(known, more []schemas.Framework) []schemas.Framework {
	known = slices.Clone(known)
	for _, each := range more {
		at := slices.IndexFunc(known, func(other schemas.Framework) bool { return other.Name == each.Name })
		if at < 0 {
			known = append(known, each)
		} else if len(each.Devices) > len(known[at].Devices) {
			known[at] = each
		}
	}
	return known
}

// ReadsUntil returns what any process had read or run when a cell ended, in order.
func (s *Session) ReadsUntil(cell int) []schemas.JournalRead {
	reads := slices.Clone(s.Reads)
	for _, child := range s.Children {
		reads = append(reads, child.Reads...)
	}
	end := s.cellSpan(cell).to
	reads = slices.DeleteFunc(reads, func(read schemas.JournalRead) bool { return read.Time > end })
	slices.SortStableFunc(reads, func(a, b schemas.JournalRead) int { return cmp.Compare(a.Time, b.Time) })
	return reads
}

// TestOutcomes maps the id of each test that a cell's processes began to its outcome.
func (s *Session) TestOutcomes(cell int) map[string]string {
	outcomes := map[string]string{}
	for _, test := range s.testsBelow(nil, s.cellSpan(cell)) {
		if outcomes[test.ID] != schemas.TestFailed {
			outcomes[test.ID] = test.Outcome
		}
	}
	return outcomes
}

// CountTests returns how many of a cell's tests passed and failed. A collection or setup step is counted only if it fails.
func (s *Session) CountTests(cell int) (passed, failed int) {
	outcomes := s.TestOutcomes(cell)
	for _, test := range s.testsBelow(nil, s.cellSpan(cell)) {
		if outcome := outcomes[test.ID]; outcome == schemas.TestFailed {
			failed++
		} else if outcome == schemas.TestPassed && !test.Collecting {
			passed++
		}
		delete(outcomes, test.ID)
	}
	return passed, failed
}

// TestSeconds returns how long one test of a pytest session took, plus the time to collect all tests.
func (s *Session) TestSeconds(id string) float64 {
	var collected, started, ended float64
	for _, each := range s.testsBelow(nil, s.cellSpan(1)) {
		if !each.Collecting {
			collected = cmp.Or(collected, each.Time)
		}
		if each.ID == id {
			started, ended = cmp.Or(started, each.Time), each.Time
		}
	}
	return cmp.Or(collected, ended) - s.Cells[0].Time + ended - started
}

// test is a test event in a journal, and the process that wrote it.
type test struct {
	schemas.JournalTest
	process *Child
}

// testsBelow returns the test events of a process and its descendants, in order.
func (s *Session) testsBelow(process *Child, during span) []test {
	var tests []test
	add := func(owner *Child, lines []schemas.JournalTest) {
		for _, line := range lines {
			if during.holds(line.Time) {
				tests = append(tests, test{line, owner})
			}
		}
	}
	if process == nil {
		add(nil, s.Tests)
	}
	for _, child := range s.Children {
		if child == process || child.below(process) {
			add(child, child.Tests)
		}
	}
	slices.SortStableFunc(tests, func(a, b test) int { return cmp.Compare(a.Time, b.Time) })
	return tests
}
