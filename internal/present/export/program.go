package export

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/internal/privacy/relocate"
	"github.com/reprobox/reprobox/schemas"
)

const maxFileBytes = 20 << 20

// Style says how close an export stays to a replay.
type Style int

const (
	// Plain is what a person would write. It may lose a failure that depends on a random state, on the script's own file, or on how a symptom is measured.
	Plain Style = iota
	// Subprocess is like Plain, but its test runs the script in a subprocess, for code that cannot be the body of a function.
	Subprocess
	// Exact behaves like a replay, and embeds the helpers needed for that.
	Exact
)

// File is an export.
type File struct {
	Text string
	// Extra lists the requirements that the export needs in addition to the reporter's packages.
	Extra []string
	// Lines is the number of lines in a script, without its PEP 723 header.
	Lines int
}

// program is a bundle as plain Python: the setup code, and the cells.
type program struct {
	schemas.Description
	cells []schemas.Cell
	// files have their content in Data.
	files []bundle.File
	logs  []bundle.File
	style Style
	// inTest means that the setup code uses pytest's fixtures.
	inTest bool
	// inNotebook means that the code runs in a kernel, which must not be ended.
	inNotebook bool
	python     *pyreader.Reader
	mover      relocate.Mover
	// root is the path of the new temporary folder that replaces the reporter's / in each run, relative to the working folder. If the code
	// changes directory, root is a placeholder that is replaced at run time. It is empty if only the working folder is needed.
	root  string
	setup strings.Builder
	// outlines has one entry for each cell.
	outlines []pysource.Outline
	// readsLastResult is set if any cell may read `_`.
	readsLastResult bool
	// helpers names the Python package's functions that the program uses so far.
	helpers []string
	// imports names the standard modules that the generated lines use.
	imports []string
	// setsUpImports means that the setup code provides environment variables or modules that an import may need.
	setsUpImports bool
	// arguments is sys.argv, for a script that has replaced the cell that started it.
	arguments []string
	// isTestFile means that the one cell is the file of the reporter's failing test.
	isTestFile bool
}

func newProgram(ctx context.Context, contents bundle.Contents, style Style, inTest bool) (*program, error) {
	d := contents.Description
	if style == Subprocess {
		style = Plain
	}
	p := &program{Description: d, cells: contents.Cells, style: style, inTest: inTest, mover: relocate.New(d, false), python: pyreader.New(d.Fingerprint.Python.Version)}
	if err := p.readFiles(contents.Files); err != nil {
		return nil, err
	}
	p.unwrapCommand()
	p.chooseRoot()
	if err := p.readCells(ctx); err != nil {
		return nil, err
	}
	p.writeSetup()
	return p, nil
}

func (p *program) readFiles(files []bundle.File) (err error) {
	var total int64
	for _, file := range files {
		if file.Kind != schemas.LogFile {
			total += file.Size
		}
	}
	if total > maxFileBytes {
		err := fmt.Errorf("cannot export the code: the bundle's files total %s, and a script can embed at most %s",
			humanize.IBytes(uint64(total)), humanize.IBytes(maxFileBytes))
		return hint.Add(err, "use `reprobox replay` instead")
	}
	for _, file := range files {
		if file.Source != "" {
			if file.Data, err = os.ReadFile(file.Source); err != nil {
				return err
			}
		}
		if file.Kind == schemas.LogFile {
			p.logs = append(p.logs, file)
		} else {
			p.files = append(p.files, file)
		}
	}
	return nil
}

// allCode joins the cells, and the files that may name paths.
func (p *program) allCode() string {
	var all strings.Builder
	for _, cell := range p.cells {
		all.WriteString(cell.Code + "\n")
	}
	for _, file := range p.files {
		if relocate.MayNamePaths(file.File) {
			all.WriteString(string(file.Data) + "\n")
		}
	}
	return all.String()
}

// readCells parses the cells. If no Python is available, they are treated as cells that do not parse.
func (p *program) readCells(ctx context.Context) error {
	var sources []string
	for _, cell := range p.cells {
		sources = append(sources, cell.Code)
	}
	outlines, err := p.python.Read(ctx, sources...)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		outlines = pysource.Unread(sources...)
	}
	p.outlines = outlines
	p.readsLastResult = len(outlines) > 1 && slices.ContainsFunc(outlines, func(cell pysource.Outline) bool {
		return cell.ReadsLastResult || !cell.Parsed && slices.Contains(pysource.Words(cell.Code), "_")
	})
	return nil
}

// call formats a call of a helper, and records that the program needs the helper.
func (p *program) call(helper string, args ...string) string {
	p.helpers = append(p.helpers, helper)
	return helper + "(" + strings.Join(args, ", ") + ")"
}

// recipe formats a decoded recipe, and records the helpers that implement it.
func (p *program) recipe(recipe any, indent string) string {
	p.helpers = append(p.helpers, recipeHelpers(recipe)...)
	return pyValue(recipe, indent)
}

func (p *program) emit(format string, args ...any) { fmt.Fprintf(&p.setup, format+"\n", args...) }

// addImports records standard modules that the generated lines use.
func (p *program) addImports(modules ...string) { p.imports = append(p.imports, modules...) }

var futureImport = regexp.MustCompile(`(?m)^from __future__ import [\w, ]+\n`)

// assemble returns the whole program as its setup code and the rest, given the code of the cells and the imports taken from their start.
// Generate that code first, since it determines which helpers are needed. The cells call helpers through a module named repro, because they
// may rebind any other name.
func (p *program) assemble(usersImports, cells string) (setup, rest string) {
	functions := helperSource(p.helpers)
	if functions != "" {
		p.addImports("types")
	}
	var imports string
	if p.helpers == nil {
		imports = strings.Join(futureImport.FindAllString(cells, -1), "")
		cells = futureImport.ReplaceAllString(cells, "")
	}
	for _, module := range slices.Compact(slices.Sorted(slices.Values(p.imports))) {
		line := "import " + module + "\n"
		imports, cells = imports+line, strings.TrimPrefix(cells, line)
		usersImports = strings.Replace("\n"+usersImports, "\n"+line, "\n", 1)[1:]
	}
	imports += usersImports
	if functions == "" {
		return imports + p.setup.String(), cells
	}
	return "from __future__ import annotations\n\n\n" + functions + "\n\n" + imports + p.setup.String() + "repro = types.ModuleType(\"repro\")\nvars(repro).update(globals())\n", cells
}
