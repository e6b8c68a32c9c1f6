package export

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/python"
	"github.com/reprobox/reprobox/schemas"
)

// editedCell is a cell without the magics that a script does not need, and with its synthetic data. Exactly one field is set.
type editedCell struct {
	code string
	// expression is an argument for run_cell. It is used for a cell that could not be edited here, or that refers to the run's own folder,
	// and makes the edits at run time under the cell's own Python.
	expression string
}

func (p *program) edit(cell schemas.Cell, outline pysource.Outline) editedCell {
	var standIns []schemas.StandIn
	for _, standIn := range p.StandIns {
		if standIn.Cell == cell.Number && standIn.Kind != schemas.FileStandIn {
			standIns = append(standIns, standIn)
		}
	}
	body, statements := outline.Untimed(), topLevel(outline)
	hasNoStatement := func(standIn schemas.StandIn) bool {
		return !slices.ContainsFunc(statements, func(s pysource.Statement) bool { return s.Line == standIn.Line })
	}
	if slices.ContainsFunc(standIns, hasNoStatement) || !body.Parsed && mayHaveMagics(body) {
		return editedCell{expression: p.editAtRunTime(outline, standIns)}
	}
	lines := strings.Split(p.rewritePaths(p.withoutMagics(body)), "\n")
	for _, statement := range statements {
		var after, instead string
		for _, standIn := range standIns {
			switch {
			case standIn.Line != statement.Line:
			case standIn.Kind == schemas.KeptValue:
				after += "\n" + p.bindings(standIn, "")
			default:
				instead += "\nexcept Exception:  # the reporter's data is not included, so use synthetic data\n" + p.bindings(standIn, indentation)
			}
		}
		if instead != "" {
			putUnderTry(lines, statement, body.InString)
		}
		lines[statement.Last-1] += instead + after
	}
	if body.Magics != nil { // a skipped magic was replaced with pass
		lines = slices.DeleteFunc(lines, func(line string) bool { return line == "pass" })
	}
	code := strings.TrimSpace(strings.Join(lines, "\n")) + "\n"
	if p.hasPlaceholder(code) {
		return editedCell{expression: p.codeExpression(code)}
	}
	return editedCell{code: code}
}

// topLevel returns the statements that synthetic data can belong to, with the line numbers of the code without %%time. The journal treats a
// %%time cell as one statement, which spans the whole body.
func topLevel(cell pysource.Outline) []pysource.Statement {
	statements := slices.DeleteFunc(slices.Clone(cell.Untimed().Statements), func(s pysource.Statement) bool { return s.Block != 0 })
	if cell.Timed == nil || len(statements) == 0 {
		return statements
	}
	return []pysource.Statement{{First: statements[0].First, Last: statements[len(statements)-1].Last, Line: cell.Statements[0].Line}}
}

func putUnderTry(lines []string, statement pysource.Statement, inString []bool) {
	for at := statement.First - 1; at < statement.Last; at++ {
		if !inString[at] {
			lines[at] = indentation + lines[at]
		}
	}
	lines[statement.First-1] = "try:\n" + lines[statement.First-1]
}

func (p *program) editAtRunTime(cell pysource.Outline, standIns []schemas.StandIn) string {
	expression := p.codeExpression(p.rewritePaths(cell.Code))
	if mayHaveMagics(cell) {
		run := fmt.Sprintf("%q.split()", strings.Join(python.Lists().RunMagics, " "))
		expression = "repro." + p.call("without_magics", expression, run, strconv.Quote(python.Lists().InstallCommand.String()))
	}
	if len(standIns) == 0 {
		return expression
	}
	instead, after := map[int]string{}, map[int]string{}
	for _, standIn := range standIns {
		if standIn.Kind == schemas.KeptValue {
			after[standIn.Line] += p.bindings(standIn, "") + "\n"
		} else {
			instead[standIn.Line] += p.bindings(standIn, "") + "\n"
		}
	}
	return "repro." + p.call("with_synthetic_data", expression, pyTextsByLine(instead), pyTextsByLine(after))
}

var identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

// bindings returns the lines that assign synthetic values to variables.
func (p *program) bindings(standIn schemas.StandIn, indent string) string {
	recipe, _ := decode(standIn.Recipe).(map[string]any)
	values, _ := recipe["values"].(map[string]any)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if identifier.MatchString(name) {
			lines = append(lines, indent+name+" = repro."+p.call("synthetic_value", p.recipe(values[name], indent)))
		}
	}
	if lines == nil {
		return indent + "pass"
	}
	return strings.Join(lines, "\n")
}
