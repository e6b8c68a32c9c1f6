// Package journal reads the folder that the Python package writes, in a kernel or in the runner.
package journal

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/python"
	"github.com/reprobox/reprobox/schemas"
)

// Session is the content of a journal.
type Session struct {
	schemas.JournalStart
	// Dir is the journal's folder.
	Dir string
	// Notebook is the path of a kernel's notebook, or empty.
	Notebook string
	Cells    []Cell
	// Changes are the changes in the process's state, in order.
	Changes    []Change
	Notes      []schemas.Note
	Statements []Statement
	Random     []schemas.RandomState
	Reads      []schemas.JournalRead
	Folders    []schemas.JournalFolder
	Hub        []schemas.JournalHub
	Downloads  []schemas.JournalDownload
	Tests      []schemas.JournalTest
	Logged     []schemas.JournalLogged
	// Deprecations are the deprecation warnings of this process, without those of its children.
	Deprecations []schemas.Failure
	// Children are the processes that the cells started, in order.
	Children []*Child
	// EnvironmentChild is the child whose Python environment InEnvironmentOf gave to the session, or nil.
	EnvironmentChild *Child
	// Relayed and Exit are set only for a child. Exit is nil if the child was killed or is still running.
	Relayed []schemas.JournalRaised
	Exit    *schemas.JournalExit
	// Reading is the last measurement of a symptom, or nil.
	Reading *schemas.Reading
	// Done is set if the runner finished.
	Done bool
	// Fault is what faulthandler wrote.
	Fault string
	// StderrTail is the end of what the last cell wrote to file descriptor 2.
	StderrTail string
	// Readable lists the folders that a sandboxed run could read. It is nil for an unsandboxed run.
	Readable []string
}

// Cell holds a cell's start and end events. End is nil for the cell that was still running.
type Cell struct {
	schemas.JournalCell
	End *schemas.JournalEnd
}

// Opened returns the files that the cell was seen to read.
func (c Cell) Opened() []string {
	if c.End == nil {
		return nil
	}
	return c.End.Opened
}

// IsReproboxOnly reports whether the cell only loads or calls reprobox. A failure in such a cell is not a failure of the user's code.
func (c Cell) IsReproboxOnly() bool {
	isCode := func(line string) bool { return !python.Lists().OwnLine.MatchString(line) }
	return strings.Contains(c.Source, "reprobox") && !slices.ContainsFunc(strings.Split(c.Source, "\n"), isCode)
}

// Statement is a statement that read external data, and its cell's number.
type Statement struct {
	schemas.JournalStatement
	Cell int
}

// Change is a change in the process, and the number of the last cell that began before it.
type Change struct {
	schemas.JournalProcess
	Cell int
}

// Read reads a journal's folder. It ignores a truncated last line.
func Read(dir string) (*Session, error) {
	file, err := os.Open(filepath.Join(dir, "journal.jsonl"))
	if err != nil {
		return nil, fmt.Errorf("reading the journal: %w", err)
	}
	defer file.Close()
	s, err := parse(file)
	if err != nil {
		return nil, fmt.Errorf("reading the journal in %s: %w", dir, err)
	}
	fault, _ := os.ReadFile(filepath.Join(dir, "fault.log")) // a context manager's journal has none
	s.Dir, s.Fault, s.Children = dir, string(fault), readChildren(dir)
	if s.Reading != nil {
		s.Reading.Numbers, _ = os.ReadFile(filepath.Join(dir, "values.bin")) // only a replayed value has one
	}
	if len(s.Cells) > 0 {
		s.StderrTail = stderrTail(filepath.Join(dir, "stderr.log"), s.Cells[len(s.Cells)-1].StderrOffset)
	}
	return s, nil
}

func parse(r io.Reader) (*Session, error) {
	s := &Session{}
	lines := bufio.NewReader(r)
	for number := 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		}
		var event schemas.JournalEvent
		if err == nil {
			err = json.Unmarshal(line, &event)
		}
		// Check the version before reporting a parse error, because a newer journal's fields may have different types.
		if event.Start != nil && event.Start.Version > schemas.JournalVersion {
			return nil, hint.Add(fmt.Errorf("its format version is %d, but this reprobox binary reads only up to version %d",
				event.Start.Version, schemas.JournalVersion), "upgrade reprobox")
		}
		if err == nil {
			err = s.apply(event)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if s.Version == 0 {
		return nil, errors.New("its start event is missing")
	}
	return s, nil
}

func (s *Session) apply(event schemas.JournalEvent) error {
	switch {
	case event.Start != nil:
		s.JournalStart = *event.Start
	case event.Cell != nil:
		if event.Cell.Number != len(s.Cells)+1 {
			return fmt.Errorf("cell %d follows cell %d", event.Cell.Number, len(s.Cells))
		}
		s.Cells = append(s.Cells, Cell{JournalCell: *event.Cell})
	case event.End != nil:
		if event.End.Number != len(s.Cells) || len(s.Cells) == 0 {
			return fmt.Errorf("cell %d ends while cell %d runs", event.End.Number, len(s.Cells))
		}
		s.Cells[len(s.Cells)-1].End = event.End
	case event.Process != nil:
		s.Changes = append(s.Changes, Change{*event.Process, len(s.Cells)})
	case event.Note != nil:
		s.Notes = append(s.Notes, *event.Note)
	case event.Statement != nil:
		s.addStatement(*event.Statement)
	case event.Notebook != nil && event.Notebook.Path != "":
		s.Notebook, s.Source.Name = event.Notebook.Path, filepath.Base(event.Notebook.Path)
	case event.Random != nil:
		// A state that is recorded between two cells belongs to the later one.
		event.Random.Cell = len(s.Cells)
		if len(s.Cells) == 0 || s.Cells[len(s.Cells)-1].End != nil {
			event.Random.Cell++
		}
		s.Random = append(s.Random, *event.Random)
	case event.Read != nil:
		s.Reads = append(s.Reads, *event.Read)
	case event.Folder != nil:
		s.Folders = append(s.Folders, *event.Folder)
	case event.Hub != nil:
		s.Hub = append(s.Hub, *event.Hub)
	case event.Download != nil:
		s.Downloads = append(s.Downloads, *event.Download)
	case event.Test != nil:
		s.Tests = append(s.Tests, *event.Test)
	case event.Logged != nil:
		s.Logged = append(s.Logged, *event.Logged)
	case event.Deprecation != nil:
		s.Deprecations = append(s.Deprecations, *event.Deprecation)
	case event.Relayed != nil:
		s.Relayed = append(s.Relayed, *event.Relayed)
	case event.Exit != nil:
		s.Exit = event.Exit
	case event.Reading != nil:
		s.Reading = event.Reading
	case event.Done != nil:
		s.Done = true
	}
	return nil
}

func (s *Session) addStatement(statement schemas.JournalStatement) {
	at := slices.IndexFunc(s.Statements, func(other Statement) bool { return statement.ID != 0 && other.ID == statement.ID })
	if at >= 0 {
		s.Statements[at].JournalStatement = statement
		return
	}
	s.Statements = append(s.Statements, Statement{JournalStatement: statement, Cell: len(s.Cells)})
}

// Process returns the process as it was when a cell ended, with what its children had loaded. Path
// has every entry that it ever had.
func (s *Session) Process(cell int) schemas.JournalProcess {
	process := schemas.JournalProcess{Modules: map[string]string{}, Versions: map[string]string{}, Environment: s.Environment}
	for _, change := range s.Changes {
		if change.Cell > cell {
			break
		}
		maps.Copy(process.Modules, change.Modules)
		maps.Copy(process.Versions, change.Versions)
		process.Libraries = append(process.Libraries, change.Libraries...)
		process.GPUContext, process.GPUStarted = process.GPUContext || change.GPUContext, process.GPUStarted || change.GPUStarted
		dropped := slices.DeleteFunc(process.Path, func(entry string) bool { return slices.Contains(change.Path, entry) })
		process.Path = slices.Concat(change.Path, dropped)
		if change.Environment != nil {
			process.Environment = change.Environment
		}
		if change.Frameworks != nil {
			process.Frameworks = change.Frameworks
		}
	}
	s.addChildren(&process, cell)
	return process
}

// Variables returns the variables as they were when a cell ended, then those of its traceback's frames.
func (s *Session) Variables(cell int) []schemas.Variable {
	known := map[string]schemas.Variable{}
	apply := func(shapes schemas.JournalShapes) {
		for _, variable := range shapes.Variables {
			known[variable.Name] = variable
		}
		for _, name := range shapes.Gone {
			delete(known, name)
		}
	}
	var inFrames []schemas.Variable
	for _, each := range s.Cells[:cell] {
		apply(each.JournalShapes)
		inFrames = nil
		if each.End != nil {
			apply(each.End.JournalShapes)
			inFrames = each.End.FrameVariables
		}
	}
	variables := []schemas.Variable{}
	for _, name := range slices.Sorted(maps.Keys(known)) {
		variables = append(variables, known[name])
	}
	return append(variables, inFrames...)
}

// Timestamp converts a time to the journal's format: seconds since 1970.
func Timestamp(t time.Time) float64 { return float64(t.UnixNano()) / 1e9 }
