// Package export turns a bundle into files that need no reprobox: a script, a notebook, a test and a freeze.
package export

import (
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/privacy/relocate"
	"github.com/reprobox/reprobox/schemas"
)

const maxFileBytes = 20 << 20

// program is a bundle as plain Python: what sets the scene, and the cells.
type program struct {
	*bundle.Bundle
	mover relocate.Mover
	// root leads from the working folder to the one that stands for the reporter's /.
	root  string
	scene strings.Builder
	// calls are the uses of helpers that stand among the cells.
	calls string
}

func newProgram(b *bundle.Bundle) (*program, error) {
	p := &program{Bundle: b, mover: relocate.New(b.Description, false)}
	p.root = path.Clean("./" + strings.Repeat("../", strings.Count(strings.TrimSuffix(b.WorkDir, "/"), "/")))
	var total int64
	for _, file := range b.Files {
		total += file.Size
	}
	if total > maxFileBytes {
		return nil, fmt.Errorf("the bundle's files hold %s, and one script takes up to %s; use `reprobox replay`", humanize.IBytes(uint64(total)), humanize.IBytes(maxFileBytes))
	}
	dir, err := os.MkdirTemp("", "reprobox-export-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	contents, err := b.Unpack(dir)
	if err != nil {
		return nil, err
	}
	p.setVariables()
	return p, p.setFiles(contents.Files)
}

func (p *program) say(format string, args ...any) { fmt.Fprintf(&p.scene, format+"\n", args...) }

// place spells a path of the bundle's, from the working folder. It cannot climb above the root.
func (p *program) place(name string) string {
	if !path.IsAbs(name) {
		name = path.Join(p.WorkDir, name)
	}
	if inside, ok := strings.CutPrefix(path.Clean(name)+"/", strings.TrimSuffix(p.WorkDir, "/")+"/"); ok {
		return strconv.Quote(path.Clean(inside))
	}
	return strconv.Quote(p.root + path.Clean(name))
}

func (p *program) setVariables() {
	vars := maps.Clone(p.MaskedEnvironment)
	maps.DeleteFunc(vars, func(name, _ string) bool { return !envvars.Secret(name) })
	for _, name := range slices.Sorted(maps.Keys(p.Environment)) {
		if value := p.Environment[name]; envvars.Allowed(name) && !envvars.OfMachine(name, value) {
			p.say("os.environ[%q] = %q", name, value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		p.say("os.environ.setdefault(%q, %q)", name, vars[name])
	}
}

func (p *program) setFiles(files []bundle.File) error {
	p.say("work = os.path.join(tempfile.mkdtemp(), %q)\nos.makedirs(work, exist_ok=True)\nos.chdir(work)", p.WorkDir[1:])
	var atHome bool
	for _, file := range files {
		if file.Kind == schemas.LogFile {
			continue
		}
		data, err := os.ReadFile(file.Source)
		if err != nil {
			return err
		}
		if relocate.MayNamePaths(file.File) {
			data = []byte(p.mover.Move(string(data), p.root))
		}
		p.say("write_file(%s, %s)", p.place(file.Path), pyBytes(data))
		atHome = atHome || strings.HasPrefix(file.Path, redact.Home)
	}
	for _, standIn := range p.StandIns {
		if standIn.Kind == schemas.FileStandIn {
			p.say("%sstand_in_file(%s, %s)", comment("Synthetic data: "+standIn.Summary), p.place(standIn.Name), pyValue(decode(standIn.Recipe), ""))
			atHome = atHome || strings.HasPrefix(standIn.Name, redact.Home)
		}
	}
	if atHome {
		p.say(`os.environ["HOME"] = os.path.abspath(%s)`, p.place(redact.Home))
	}
	for _, folder := range slices.Backward(append([]string{"."}, p.ImportPaths...)) {
		p.say("sys.path.insert(0, os.path.abspath(%s))", p.place(folder))
	}
	return nil
}

var (
	setsVariable = regexp.MustCompile(`get_ipython\(\)\.run_line_magic\('(?:set_)?env', '(\w+) ?[= ] ?([^'\\${}]*)'\)`)
	doesNothing  = regexp.MustCompile(`(?m)^([ \t]*)get_ipython\(\)\.(run_line_magic\('((re|un)?load_ext|reprobox|matplotlib|autoreload|config|pip|conda|uv)'|` +
		`system\(['"](pip\d?|apt|apt-get|conda|uv|reprobox) ).*`)
	awaits     = regexp.MustCompile(`\b(await|async (for|with))\b|__future__`)
	lastResult = regexp.MustCompile(`(?m)(?:^|[^\w.])_(?:[.\[)+*/<>-]| (?:[+*/<>!%-]|==|is\b)|$)`)
	drawsAtAll = regexp.MustCompile(`(?i)rand|shuffle|sample|split|choice|rng|normal|uniform|dropout|permut`)
	identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
)

// code returns a cell's code, less the magics that a script has no use for, and with its stand-ins.
func (p *program) code(cell schemas.Cell) string {
	code := pysource.Untimed(cell.Source, cell.Code)
	code = doesNothing.ReplaceAllString(setsVariable.ReplaceAllString(code, `os.environ["$1"] = '$2'`), "${1}pass")
	lines, inString := strings.Split(p.mover.Move(code, p.root), "\n"), pysource.InString(code)
	for _, statement := range pysource.Statements(code) {
		var after, instead string
		for _, standIn := range p.StandIns {
			if standIn.Cell != cell.Number || standIn.Line != statement.Line || statement.Indent > 0 {
				continue
			}
			if standIn.Kind == schemas.KeptValue {
				after += p.bindings(standIn, "")
			} else {
				instead += "\nexcept Exception:  # its data stayed with the reporter" + p.bindings(standIn, "    ")
			}
		}
		for at := statement.First - 1; at < statement.Last && instead != ""; at++ {
			if !inString[at] {
				lines[at] = "    " + lines[at]
			}
		}
		if instead != "" {
			lines[statement.First-1] = "try:\n" + lines[statement.First-1]
		}
		lines[statement.Last-1] += instead + after
	}
	return strings.TrimSpace(strings.Join(lines, "\n")) + "\n"
}

func (p *program) bindings(standIn schemas.StandIn, indent string) (code string) {
	recipe, _ := decode(standIn.Recipe).(map[string]any)
	values, _ := recipe["values"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if identifier.MatchString(name) {
			code += fmt.Sprintf("\n%s%s = repro.stand_in(%s)", indent, name, pyValue(values[name], indent))
		}
	}
	if p.calls += code; code == "" {
		return "\n" + indent + "pass"
	}
	return code
}

// seeds sets the generators as a cell found them. A whole state is long, so it is for code that may draw on it.
func (p *program) seeds(cell schemas.Cell) (code string) {
	for _, state := range p.Random {
		seed, _ := strconv.ParseUint(state.Seed, 10, 64)
		if state.Cell == cell.Number && slices.ContainsFunc(p.Cells, func(c schemas.Cell) bool {
			return drawsAtAll.MatchString(c.Code) && (state.Generator != "random" || strings.Contains(strings.ReplaceAll(c.Code, ".random", ""), "random"))
		}) {
			code += fmt.Sprintf("repro.restore_random(%q, %d%s)\n", state.Generator, seed, map[bool]string{true: fmt.Sprintf(", %q", state.State)}[state.State != ""])
		}
	}
	p.calls += code
	return code
}

// setting returns the helpers and the scene. Call it after the cells. They live in a module of their
// own, since the cells may use any name.
func (p *program) setting() string {
	scene := p.scene.String()
	body := "import base64, os, sys, tempfile\n" + scene
	if functions := helpers(scene + strings.ReplaceAll(p.calls, "repro.", " ")); functions != "" {
		body = "from __future__ import annotations\n\n\n" + functions + "\n\n" + body +
			"repro = types.ModuleType(\"repro\")\nvars(repro).update(globals())\n"
		body = strings.Replace(body, "import base64, os, sys, tempfile\n", "import base64, os, sys, tempfile, types\n", 1)
	}
	return body
}

// Script returns one file, with PEP 723 dependencies, that `uv run` runs to the failure.
func Script(b *bundle.Bundle) (string, error) {
	p, err := newProgram(b)
	if err != nil {
		return "", err
	}
	var cells string
	usesLast := slices.ContainsFunc(b.Cells, func(c schemas.Cell) bool { return lastResult.MatchString(pysource.WithoutText(c.Code)) })
	for _, cell := range b.Cells {
		code, last := p.code(cell), cell.Number == len(b.Cells)
		mayFail := cell.Outcome != schemas.CellOK && !last
		if cell.Outcome == schemas.CellInterrupted || code == "pass\n" || code == "\n" {
			code = ""
		} else if mayFail || usesLast || awaits.MatchString(pysource.WithoutText(code)) || last && strings.Contains(b.Failure.Type, "Syntax") {
			code = fmt.Sprintf("repro.run_cell(%s, globals()%s)\n", pyText(code), map[bool]string{true: ", may_fail=True"}[mayFail])
			p.calls += " run_cell()"
		}
		if code = p.seeds(cell) + code; code != "" {
			cells += fmt.Sprintf("\n# %%%% cell %d\n%s", cell.Number, code)
		}
	}
	var extra []string
	if strings.Contains(cells, "get_ipython()") {
		// Later releases need a typing_extensions that some frameworks hold back.
		extra = []string{"ipython<8.22"}
		cells = "from IPython.core.interactiveshell import InteractiveShell\n\nInteractiveShell.instance(user_module=sys.modules[__name__])\n" + cells
	} else if strings.Contains(cells, "display(") {
		cells = "display = print\n" + cells
	}
	if b.Source.Kind == schemas.SourceCells && strings.Contains(cells, "__file__") {
		cells = fmt.Sprintf("__file__ = os.path.abspath(%q)\n", b.Source.Name) + cells
	}
	return metadata(b.Description, extra) + heading(b) + p.setting() + cells, nil
}

func heading(b *bundle.Bundle) string {
	message, _, _ := strings.Cut(strings.TrimSpace(b.Failure.Message), "\n")
	return comment(fmt.Sprintf("Fails in cell %d with %s: %.200s", b.Failure.Cell, b.Failure.Type, message)) +
		comment("Exported by reprobox from "+b.Digest+". It runs with no isolation, so read it first.")
}
