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

// A stranger's code may have written the children's journals, so only this much of them is read.
const (
	maxChildBytes    = 256 << 20
	maxChildFault    = maxLastWords
	childJournalGlob = "process-*.jsonl"
)

// Unwatch takes this process out of the care of a kernel that started it, so that the Pythons which
// reprobox runs are not taken for the cells' children.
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

// Child is the journal of a process that the cells started, however far below them.
type Child struct {
	*Session
	// Name is that of its files, and parent is nil right below the process of the cells.
	Name   string
	parent *Child
	// faulted is when its stacks were written.
	faulted float64
}

// readChildren returns the children in the order in which they started. One whose journal is spoiled is left out.
func readChildren(dir string) []*Child {
	entries, _ := os.ReadDir(dir)
	var children []*Child
	byName := map[string]*Child{}
	room := int64(maxChildBytes)
	for _, entry := range entries {
		if matches, _ := filepath.Match(childJournalGlob, entry.Name()); !matches {
			continue
		}
		child := readChild(dir, strings.TrimSuffix(entry.Name(), ".jsonl"), &room)
		if child != nil {
			// The names sort by time, so a parent is known by now, and no process is its own ancestor.
			child.parent = byName[child.Child.Parent]
			children, byName[child.Name] = append(children, child), child
		}
	}
	return children
}

func readChild(dir, name string, room *int64) *Child {
	file, err := os.Open(filepath.Join(dir, name+".jsonl"))
	if err != nil {
		return nil
	}
	defer file.Close()
	limited := &io.LimitedReader{R: file, N: *room}
	session, err := parse(limited)
	*room = limited.N
	if err != nil || session.Child == nil {
		return nil
	}
	child := &Child{Session: session, Name: name}
	faults := filepath.Join(dir, name+".fault")
	if info, err := os.Stat(faults); err == nil && info.Size() > 0 {
		child.Fault, child.faulted = readBetween(faults, 0, min(info.Size(), maxChildFault, *room)), Timestamp(info.ModTime())
		*room -= int64(len(child.Fault))
	}
	return child
}

// Forked reports whether the process is a copy of its parent, rather than a new interpreter.
func (c *Child) Forked() bool { return c.Child.Forked }

// Command returns the command line of a new interpreter, and nil for a copy.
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

// EndedWell reports whether the process exited with no error.
func (c *Child) EndedWell() bool { return c.Exit != nil && c.Exit.Raised == nil }

// Interpreter returns the process that this one is a copy of, or itself. It is nil for a copy of the process of the cells.
func (c *Child) Interpreter() *Child {
	for c != nil && c.Forked() {
		c = c.parent
	}
	return c
}

// below reports whether a process was started by another, or by one below that. Nil is the process of the cells.
func (c *Child) below(ancestor *Child) bool {
	for each := c.parent; each != nil; each = each.parent {
		if each == ancestor {
			return true
		}
	}
	return ancestor == nil
}

// describe names the process for people.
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

// span is a stretch of time, in seconds since 1970.
type span struct{ from, to float64 }

func (s span) holds(time float64) bool { return s.from <= time && time <= s.to }

const never = 1 << 62

// cellSpan runs from a cell's start to the next one's. Cells from before the journal have none.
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

// In returns the session as if all of it had run in a child's environment, where that is another
// than the cells' own. A bundle has one environment, and it must be the one that failed.
func (s *Session) In(child *Child) *Session {
	if child = child.Interpreter(); child == nil || child.Prefix == s.Prefix {
		return s
	}
	moved := *s
	moved.Executable, moved.Prefix, moved.Stdlib, moved.Python, moved.Libc = child.Executable, child.Prefix, child.Stdlib, child.Python, child.Libc
	moved.Changes, moved.MovedTo = nil, child
	return &moved
}

// InOtherEnvironments returns the session as In does, once for each other environment in which a process ended well.
func (s *Session) InOtherEnvironments() (moved []*Session) {
	seen := map[string]bool{s.Prefix: true}
	for _, child := range slices.Backward(s.Children) {
		if !child.Forked() && child.EndedWell() && !seen[child.Prefix] {
			moved, seen[child.Prefix] = append(moved, s.In(child)), true
		}
	}
	return moved
}

// Stray returns the Python of a process that has a given Failure.Process, if it ran in another environment than the cells.
func (s *Session) Stray(process string) string {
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

// mergeFrameworks keeps, of each framework, the view of the process that saw the most devices.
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

// CountTests returns how many of a cell's have passed and failed. What is only collected or set up counts if it fails.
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

// TestSeconds returns how long one test of a pytest session took, with the time to gather them all.
func (s *Session) TestSeconds(id string) float64 {
	var gathered, started, ended float64
	for _, each := range s.testsBelow(nil, s.cellSpan(1)) {
		if !each.Collecting {
			gathered = cmp.Or(gathered, each.Time)
		}
		if each.ID == id {
			started, ended = cmp.Or(started, each.Time), each.Time
		}
	}
	return cmp.Or(gathered, ended) - s.Cells[0].Time + ended - started
}

// test is a line of a journal, and whose it is.
type test struct {
	schemas.JournalTest
	process *Child
}

// testsBelow returns the tests of a process and of those below it, in order.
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
