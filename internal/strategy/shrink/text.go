package shrink

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// text names a piece of source: a cell by its number, or a local module by its path.
type text struct {
	cell   int
	module string
}

// texts lists the cells, then the modules.
func texts(code *trial.Code) []text {
	var all []text
	for i := range code.Cells {
		all = append(all, text{cell: i + 1})
	}
	for _, file := range code.Files {
		if file.IsPython() {
			all = append(all, text{module: file.Path})
		}
	}
	return all
}

func (t text) in(code *trial.Code) string {
	if t.cell != 0 {
		return code.Cells[t.cell-1].Code
	}
	return string(code.Modules[t.module])
}

// set changes a text in code that no trial has been given yet.
func (t text) set(code *trial.Code, source string) {
	if t.cell == 0 {
		code.Modules[t.module] = []byte(source)
	} else if cell := &code.Cells[t.cell-1]; cell.Code != source {
		cell.Source, cell.Code = source, source
	}
}

// holds reports whether a frame is in a text.
func (t text) holds(frame schemas.Frame) bool {
	if frame.Local {
		return t.cell == 0 && path.Clean(t.module) == path.Clean(frame.File)
	}
	return t.cell != 0 && t.cell == frame.Cell
}

// editable returns a copy of some code in which every list that an edit touches is its own.
func editable(code *trial.Code) *trial.Code {
	c := *code
	c.Cells, c.Modules, c.Files = slices.Clone(c.Cells), maps.Clone(c.Modules), slices.Clone(c.Files)
	c.StandIns, c.Packages, c.Random = slices.Clone(c.StandIns), slices.Clone(c.Packages), slices.Clone(c.Random)
	c.Variables, c.Notes, c.Failure.Causes = slices.Clone(c.Variables), slices.Clone(c.Notes), slices.Clone(c.Failure.Causes)
	c.Failure.Wrappers = slices.Clone(c.Failure.Wrappers)
	return &c
}

// outlines holds the outline of each of some code's texts.
type outlines map[text]pysource.Outline

// reader has Python outline sources. pyreader.Reader is the real one.
type reader interface {
	Read(ctx context.Context, sources ...string) ([]pysource.Outline, error)
}

// outline reads those of the code's texts that differ from what was read before.
func outline(ctx context.Context, python reader, code *trial.Code, before outlines) (outlines, error) {
	now := outlines{}
	var changed []text
	var sources []string
	for _, t := range texts(code) {
		if known, ok := before[t]; ok && known.Code == t.in(code) {
			now[t] = known
		} else {
			changed, sources = append(changed, t), append(sources, t.in(code))
		}
	}
	read, err := python.Read(ctx, sources...)
	if err != nil {
		return nil, err
	}
	for i, t := range changed {
		now[t] = read[i]
	}
	return now, nil
}

// liveLines counts the lines of code in a text.
func (o outlines) liveLines(t text) int { return o.liveUpTo(t, len(o[t].Live)) }

// liveUpTo counts the lines of code in a text, up to a line and with it.
func (o outlines) liveUpTo(t text, line int) int {
	count := 0
	for i, live := range o[t].Live {
		if live && i < line {
			count++
		}
	}
	return count
}

func extent(code *trial.Code, o outlines) schemas.Extent {
	var e schemas.Extent
	for _, t := range texts(code) {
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
