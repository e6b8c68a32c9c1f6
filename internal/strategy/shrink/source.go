package shrink

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// sourceID identifies a piece of source code: a cell by its number, or a local module by its path.
type sourceID struct {
	cell   int
	module string
}

// allSources lists the cells, then the modules.
func allSources(code *trial.Code) []sourceID {
	var all []sourceID
	for i := range code.Cells {
		all = append(all, sourceID{cell: i + 1})
	}
	for _, file := range code.Files {
		if file.IsPython() {
			all = append(all, sourceID{module: file.Path})
		}
	}
	return all
}

func (t sourceID) in(code *trial.Code) string {
	if t.cell != 0 {
		return code.Cells[t.cell-1].Code
	}
	return string(code.Modules[t.module])
}

// set replaces the source. code must not have been passed to a trial yet.
func (t sourceID) set(code *trial.Code, source string) {
	if t.cell == 0 {
		code.Modules[t.module] = []byte(source)
	} else if cell := &code.Cells[t.cell-1]; cell.Code != source {
		cell.Source, cell.Code = source, source
	}
}

// holds reports whether a frame is in this cell or module.
func (t sourceID) holds(frame schemas.Frame) bool {
	if frame.Local {
		return t.cell == 0 && path.Clean(t.module) == path.Clean(frame.File)
	}
	return t.cell != 0 && t.cell == frame.Cell
}

// sourceOf returns the cell or module that a frame is in.
func sourceOf(code *trial.Code, frame schemas.Frame) (sourceID, bool) {
	all := allSources(code)
	at := slices.IndexFunc(all, func(t sourceID) bool { return t.holds(frame) })
	if at < 0 {
		return sourceID{}, false
	}
	return all[at], true
}

// has reports whether a synthetic value belongs to a statement in this cell or module.
func (t sourceID) has(standIn schemas.StandIn) bool {
	return standIn.Kind != schemas.FileStandIn && (t.module != "" && t.module == standIn.Script || standIn.Script == "" && t.cell == standIn.Cell)
}

// userSources is like allSources, but leaves out a cell that only starts a command.
func userSources(code *trial.Code) []sourceID {
	all := allSources(code)
	if code.Source.Kind == schemas.SourceCommand && slices.ContainsFunc(code.Files, schemas.File.IsPython) && !strings.Contains(code.Source.Name, " -c ") {
		return all[len(code.Cells):]
	}
	return all
}

// allText joins the cells and the modules.
func allText(code *trial.Code) string {
	var all strings.Builder
	for _, t := range allSources(code) {
		all.WriteString(t.in(code) + "\n")
	}
	return all.String()
}

// editable returns a copy of the code that shares none of the slices and maps that edits modify.
func editable(code *trial.Code) *trial.Code {
	c := *code
	c.Cells, c.Modules, c.Files = slices.Clone(c.Cells), maps.Clone(c.Modules), slices.Clone(c.Files)
	c.StandIns, c.Packages, c.Random = slices.Clone(c.StandIns), slices.Clone(c.Packages), slices.Clone(c.Random)
	c.Variables, c.Notes, c.Failure.Causes = slices.Clone(c.Variables), slices.Clone(c.Notes), slices.Clone(c.Failure.Causes)
	c.Failure.Wrappers, c.Environment = slices.Clone(c.Failure.Wrappers), maps.Clone(c.Environment)
	return &c
}

// outlines holds the analysis of each cell and module.
type outlines map[sourceID]pysource.Analysis

var importLine = regexp.MustCompile(`(?m)\bimport (\([^)]*\)|.*)`)

// outline analyses the cells and modules, and reuses the entries of before whose source has not changed.
func outline(ctx context.Context, python *pyreader.Reader, code *trial.Code, before outlines) (outlines, error) {
	now := outlines{}
	var changed []sourceID
	var sources []string
	for _, t := range allSources(code) {
		if known, ok := before[t]; ok && known.Code == t.in(code) {
			now[t] = known
		} else {
			changed, sources = append(changed, t), append(sources, t.in(code))
		}
	}
	var imported []string
	for _, cell := range code.Cells {
		imported = append(imported, pysource.Words(strings.Join(importLine.FindAllString(cell.Code, -1), " "))...)
	}
	read, err := python.Analyse(ctx, imported, sources...)
	if err != nil {
		return nil, err
	}
	for i, t := range changed {
		now[t] = read[i]
	}
	return now, nil
}

// liveLines counts the lines of code in a cell or module.
func (o outlines) liveLines(t sourceID) int { return o.liveUpTo(t, len(o[t].Live)) }

// liveUpTo counts the lines of code in a cell or module, up to and including a line.
func (o outlines) liveUpTo(t sourceID, line int) int {
	count := 0
	for i, live := range o[t].Live {
		if live && i < line {
			count++
		}
	}
	return count
}

// statementAt returns the innermost statement that holds a line.
func (o outlines) statementAt(t sourceID, line int) (pysource.Statement, bool) {
	for _, each := range slices.Backward(o[t].Statements) {
		if each.First <= line && line <= each.Last {
			return each, true
		}
	}
	return pysource.Statement{}, false
}

// span returns the offsets of a statement, from after its indentation to before its last line's end.
func (o outlines) span(t sourceID, s pysource.Statement) pysource.Span {
	lines := strings.SplitAfter(o[t].Code, "\n")
	return pysource.Span{Start: len(strings.Join(lines[:s.First-1], "")) + s.Indent, End: len(strings.TrimRight(strings.Join(lines[:s.Last], ""), "\r\n"))}
}

func extent(code *trial.Code, o outlines) schemas.Extent {
	var e schemas.Extent
	for _, t := range allSources(code) {
		lines := o.liveLines(t)
		e.Lines += lines
		if t.cell != 0 && lines > 0 {
			e.Cells++
		}
	}
	for _, p := range code.Packages {
		if p.Use != "" {
			e.Packages++
		}
	}
	return e
}
