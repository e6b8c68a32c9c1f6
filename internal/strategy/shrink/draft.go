package shrink

import (
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/schemas"
)

// text is a cell's or a module's lines. It is never changed in place.
type text []string

func (t text) String() string { return strings.Join(t, "\n") }

// live reports for each line whether it is code, or part of a string.
func (t text) live() []bool {
	live := pysource.InString(t.String())
	for i, line := range t {
		live[i] = live[i] || strings.TrimSpace(line) != "" && !strings.HasPrefix(strings.TrimSpace(line), "#")
	}
	return live
}

func (t text) lines() int {
	return len(slices.DeleteFunc(t.live(), func(live bool) bool { return !live }))
}

// without blanks a span of lines. A block that would be left empty gets a pass.
func (t text) without(first, last int) text {
	indent := t[first-1][:len(t[first-1])-len(strings.TrimLeft(t[first-1], " \t"))]
	t = slices.Concat(t[:first-1], make(text, last-first+1), t[last:])
	before := strings.TrimSpace(pysource.WithoutText(t[:first-1].String()))
	after := strings.TrimLeft(pysource.WithoutText(t[last:].String()), "\n")
	for strings.HasPrefix(strings.TrimLeft(after, " \t"), "\n") {
		_, after, _ = strings.Cut(after, "\n")
	}
	if strings.HasSuffix(before, ":") && (!strings.HasPrefix(after, indent) || strings.TrimSpace(after) == "") {
		t[first-1] = indent + "pass"
	}
	return t
}

// draft is a bundle's contents with its code laid out for editing.
type draft struct {
	bundle.Contents
	// texts are the cells', then the modules'. paths holds "" for each cell, and each module's path.
	texts []text
	paths []string
}

func newDraft(b *bundle.Bundle, dir string) (d draft, err error) {
	if d.Contents, err = b.Unpack(dir); err != nil {
		return d, err
	}
	for _, cell := range d.Cells {
		d.texts, d.paths = append(d.texts, strings.Split(pysource.Untimed(cell.Source, cell.Code), "\n")), append(d.paths, "")
	}
	for _, file := range d.Files {
		if file.Kind == schemas.ModuleFile {
			data, err := os.ReadFile(file.Source)
			if err != nil {
				return d, err
			}
			d.texts, d.paths = append(d.texts, strings.Split(string(data), "\n")), append(d.paths, file.Path)
		}
	}
	return d, nil
}

func (d draft) clone() draft {
	d.texts, d.paths, d.Files, d.Cells = slices.Clone(d.texts), slices.Clone(d.paths), slices.Clone(d.Files), slices.Clone(d.Cells)
	about := &d.Description
	about.StandIns, about.Packages, about.Random = slices.Clone(about.StandIns), slices.Clone(about.Packages), slices.Clone(about.Random)
	about.Failure.Frames, about.Variables, about.Notes = slices.Clone(about.Failure.Frames), slices.Clone(about.Variables), slices.Clone(about.Notes)
	return d
}

func (d draft) contents() bundle.Contents {
	d = d.clone()
	for i := range d.Cells {
		if code := d.texts[i].String(); code != d.Cells[i].Code {
			d.Cells[i].Source, d.Cells[i].Code = code, code
		}
	}
	for i, file := range d.Files {
		if at := slices.Index(d.paths, file.Path); at >= 0 && file.Kind == schemas.ModuleFile {
			d.Files[i].Source, d.Files[i].Data = "", []byte(d.texts[at].String())
		}
	}
	return d.Contents
}

func (d draft) extent() (extent schemas.Extent) {
	for i, text := range d.texts {
		lines := text.lines()
		if extent.Lines += lines; i < len(d.Cells) && lines > 0 {
			extent.Cells++
		}
	}
	for _, p := range d.Description.Packages {
		if p.Use != "" {
			extent.Packages++
		}
	}
	return extent
}

// textOf returns the text that holds a frame, or -1.
func (d draft) textOf(frame schemas.Frame) int {
	if !frame.Local {
		return min(frame.Cell, len(d.Cells)) - 1
	}
	return slices.IndexFunc(d.paths, func(name string) bool { return name != "" && path.Clean(name) == path.Clean(frame.File) })
}

func (d draft) holdsFailure(text int, statement pysource.Statement) bool {
	return slices.ContainsFunc(d.Description.Failure.Frames, func(frame schemas.Frame) bool {
		return d.textOf(frame) == text && statement.First <= frame.Line && frame.Line <= statement.Last
	})
}

func (d *draft) dropInput(name string) {
	d.Files = slices.DeleteFunc(d.Files, func(file bundle.File) bool { return file.Path == name && file.Kind != schemas.LogFile })
	d.Description.StandIns = slices.DeleteFunc(d.Description.StandIns, func(standIn schemas.StandIn) bool { return standIn.Name == name })
	if at := slices.Index(d.paths, name); at >= len(d.Cells) {
		d.texts, d.paths = slices.Delete(d.texts, at, at+1), slices.Delete(d.paths, at, at+1)
	}
}

// dropPackage takes away a package's use, and that of the dependencies which only it had.
func (d *draft) dropPackage(name string) {
	packages, needed := d.Description.Packages, map[string]bool{}
	var visit func(schemas.Package)
	visit = func(p schemas.Package) {
		needed[p.Name] = true
		for _, other := range packages {
			if _, required := p.Requires[other.Name]; required && !needed[other.Name] {
				visit(other)
			}
		}
	}
	for _, p := range packages {
		if p.Name != name && (p.Use == schemas.Imported || p.Use == schemas.Loaded) {
			visit(p)
		}
	}
	for i, p := range packages {
		if !needed[p.Name] {
			packages[i].Use, packages[i].Requires = "", nil
		}
	}
}

// compact closes up the blank lines, the comments and the empty cells, and moves all that points at them.
func (d draft) compact() draft {
	old, about := d, &d.Description
	d = d.clone()
	line := func(text, number int) int {
		live := old.texts[text].live()
		return len(slices.DeleteFunc(live[:max(0, min(number, len(live)))], func(live bool) bool { return !live }))
	}
	for i, lines := range old.texts {
		d.texts[i] = nil
		for at, live := range lines.live() {
			if live {
				d.texts[i] = append(d.texts[i], lines[at])
			}
		}
		d.texts[i] = append(d.texts[i], "")
	}
	// A deleted cell's number goes to the next that stays.
	cell := map[int]int{}
	d.Cells = nil
	for i, each := range old.Cells {
		cell[i+1] = len(d.Cells) + 1
		if each.Number = cell[i+1]; old.texts[i].lines() > 0 || i == len(old.Cells)-1 {
			d.Cells = append(d.Cells, each)
		} else {
			d.texts, d.paths = slices.Delete(d.texts, len(d.Cells), len(d.Cells)+1), d.paths[1:]
		}
	}
	about.Failure.Cell, about.Failure.Threads = len(d.Cells), nil
	move := func(frames []schemas.Frame) []schemas.Frame {
		frames = slices.Clone(frames)
		for i, frame := range frames {
			if text := old.textOf(frame); text >= 0 {
				frames[i].Line, frames[i].Statement, frames[i].Cell = line(text, frame.Line), line(text, frame.Statement), cell[frame.Cell]
			}
			if frame.Cell != 0 {
				frames[i].File = "<cell " + strconv.Itoa(frames[i].Cell) + ">"
			}
		}
		return frames
	}
	about.Failure.Frames, about.Failure.Causes = move(about.Failure.Frames), slices.Clone(about.Failure.Causes)
	for i, cause := range about.Failure.Causes {
		about.Failure.Causes[i].Frames = move(cause.Frames)
	}
	for i, standIn := range about.StandIns {
		if standIn.Cell > 0 && standIn.Cell <= len(old.Cells) {
			about.StandIns[i].Cell, about.StandIns[i].Line = cell[standIn.Cell], line(standIn.Cell-1, standIn.Line)
		}
	}
	for i, state := range about.Random {
		about.Random[i].Cell = cell[state.Cell]
	}
	var code string
	for _, text := range d.texts {
		code += text.String()
	}
	words := pysource.Words(code)
	about.Variables = slices.DeleteFunc(about.Variables, func(v schemas.Variable) bool { return v.Frame == "" && !slices.Contains(words, v.Name) })
	about.Notes = slices.DeleteFunc(about.Notes, func(note schemas.Note) bool { return note.Cell != 0 })
	return d
}
