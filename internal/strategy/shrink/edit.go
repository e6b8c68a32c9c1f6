package shrink

import (
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// Each edit here returns other code, and leaves the given one as it is. Deleted lines and cells
// stay as blank ones, so that the failure keeps its place.

func withoutCells(code *trial.Code, cells []text) *trial.Code {
	edited := editable(code)
	for _, t := range cells {
		t.set(edited, strings.Repeat("\n", strings.Count(t.in(code), "\n")))
	}
	return edited
}

// statement is one in a text.
type statement struct {
	text text
	pysource.Statement
}

// withoutStatements leaves a pass in each block that would be empty.
func withoutStatements(code *trial.Code, o outlines, gone []statement) *trial.Code {
	byText := map[text][]pysource.Statement{}
	for _, each := range gone {
		byText[each.text] = append(byText[each.text], each.Statement)
	}
	edited := editable(code)
	for t, statements := range byText {
		left := map[int]int{}
		for _, each := range o[t].Statements {
			left[each.Block]++
		}
		lines := strings.Split(t.in(code), "\n")
		for _, each := range statements {
			indent := lines[each.First-1][:each.Indent]
			clear(lines[each.First-1 : each.Last])
			left[each.Block]--
			if each.Block != 0 && left[each.Block] == 0 {
				lines[each.First-1] = indent + "pass"
			}
		}
		t.set(edited, strings.Join(lines, "\n"))
	}
	return edited
}

// withoutInputs takes away modules, included files and stand-ins, by their names.
func withoutInputs(code *trial.Code, names []string) *trial.Code {
	edited := editable(code)
	edited.Files = slices.DeleteFunc(edited.Files, func(file schemas.File) bool { return file.Kind != schemas.LogFile && slices.Contains(names, file.Path) })
	edited.StandIns = slices.DeleteFunc(edited.StandIns, func(standIn schemas.StandIn) bool { return slices.Contains(names, standIn.Name) })
	for _, name := range names {
		delete(edited.Modules, name)
	}
	return edited
}

func isRoot(p schemas.Package) bool { return p.Use == schemas.Imported || p.Use == schemas.Loaded }

// withoutPackage takes away a package's use, and that of the dependencies which only it had.
func withoutPackage(code *trial.Code, name string) *trial.Code {
	needed := map[string]bool{}
	var visit func(schemas.Package)
	visit = func(p schemas.Package) {
		needed[p.Name] = true
		for _, other := range code.Packages {
			if _, required := p.Requires[other.Name]; required && !needed[other.Name] {
				visit(other)
			}
		}
	}
	for _, p := range code.Packages {
		if p.Name != name && isRoot(p) {
			visit(p)
		}
	}
	edited := editable(code)
	for i, p := range edited.Packages {
		if !needed[p.Name] {
			edited.Packages[i].Use, edited.Packages[i].Requires = "", nil
		}
	}
	return edited
}
