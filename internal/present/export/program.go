package export

import (
	"context"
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
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/privacy/relocate"
	"github.com/reprobox/reprobox/schemas"
)

const maxFileBytes = 20 << 20

// program is a bundle as plain Python: what sets the scene, and the cells.
type program struct {
	*bundle.Bundle
	mover relocate.Mover
	// root stands for the new temporary folder that replaces the reporter's / in each run. It is relative to the
	// working folder. If the code leaves that, it is a placeholder, which the program replaces as it runs.
	root  string
	scene strings.Builder
	// outlines are the cells'.
	outlines []pysource.Outline
	// readsLastResult is set if any cell may read `_`.
	readsLastResult bool
	// helpers names the Python package's functions that the program uses so far.
	helpers []string
}

var changesFolder = regexp.MustCompile(`\bchdir\b|['"%]cd\b`)

func newProgram(ctx context.Context, b *bundle.Bundle) (*program, error) {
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
	if leavesFolder(contents) {
		p.root = fmt.Sprintf("/repro-%.12s", strings.TrimPrefix(b.Digest, "sha256:"))
	}
	if err := p.readCells(ctx); err != nil {
		return nil, err
	}
	p.setVariables()
	return p, p.setFiles(contents.Files)
}

func leavesFolder(contents bundle.Contents) bool {
	inFile := func(file bundle.File) bool {
		if file.Kind != schemas.ModuleFile {
			return false
		}
		data, _ := os.ReadFile(file.Source) // setFiles reports an error
		return changesFolder.Match(data)
	}
	inCell := func(cell schemas.Cell) bool { return changesFolder.MatchString(cell.Code) }
	return slices.ContainsFunc(contents.Cells, inCell) || slices.ContainsFunc(contents.Files, inFile)
}

// hasPlaceholder reports whether a text whose paths have been moved needs the run's own root put in.
func (p *program) hasPlaceholder(text string) bool {
	return path.IsAbs(p.root) && strings.Contains(text, p.root)
}

// spellCode returns an expression for a cell's code whose paths have been moved.
func (p *program) spellCode(code string) string {
	if p.hasPlaceholder(code) {
		return fmt.Sprintf("%s.replace(%q, repro.repro_root)", pyText(code), p.root)
	}
	return pyText(code)
}

// readCells outlines the cells. Without a Python they count as cells that do not parse.
func (p *program) readCells(ctx context.Context) error {
	var sources []string
	for _, cell := range p.Cells {
		sources = append(sources, cell.Code)
	}
	outlines, err := pyreader.New(p.Fingerprint.Python.Version).Read(ctx, sources...)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		outlines = pysource.Unread(sources...)
	}
	p.outlines = outlines
	p.readsLastResult = slices.ContainsFunc(outlines, func(cell pysource.Outline) bool {
		return cell.ReadsLastResult || !cell.Parsed && slices.Contains(pysource.Words(cell.Code), "_")
	})
	return nil
}

// call spells a call of a helper, and notes that the program needs it.
func (p *program) call(helper string, args ...string) string {
	p.helpers = append(p.helpers, helper)
	return helper + "(" + strings.Join(args, ", ") + ")"
}

// recipe spells a decoded recipe, and notes the helpers that follow it.
func (p *program) recipe(recipe any, indent string) string {
	p.helpers = append(p.helpers, recipeHelpers(recipe)...)
	return pyValue(recipe, indent)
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
	if path.IsAbs(p.root) {
		return "repro_root + " + strconv.Quote(path.Clean(name))
	}
	return strconv.Quote(p.root + path.Clean(name))
}

func (p *program) setVariables() {
	vars := maps.Clone(p.MaskedEnvironment)
	maps.DeleteFunc(vars, func(name, _ string) bool { return !envvars.Secret(name) })
	for _, name := range slices.Sorted(maps.Keys(p.Environment)) {
		if value := p.Environment[name]; envvars.Allowed(name) && !envvars.OfMachine(name, value) && !envvars.UsualLocale(name, value) {
			p.say("os.environ[%q] = %q", name, value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		p.say("os.environ.setdefault(%q, %q)", name, vars[name])
	}
}

func (p *program) setFiles(files []bundle.File) error {
	root := "tempfile.mkdtemp()"
	if path.IsAbs(p.root) {
		p.say(`repro_root = os.path.realpath(%s).replace(os.sep, "/")`, root)
		root = "repro_root"
	}
	p.say("work = os.path.join(%s, %q)\nos.makedirs(work, exist_ok=True)\nos.chdir(work)", root, p.WorkDir[1:])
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
		content := pyBytes(data)
		if p.hasPlaceholder(string(data)) {
			content += fmt.Sprintf(".replace(b%q, os.fsencode(repro_root))", p.root)
		}
		p.say("%s", p.call("write_file", p.place(file.Path), content))
		if file.Executable && file.Kind == schemas.ModuleFile {
			p.say("os.chmod(%s, 0o755)", p.place(file.Path))
		}
		atHome = atHome || strings.HasPrefix(file.Path, redact.Home)
	}
	for _, standIn := range p.StandIns {
		if standIn.Kind == schemas.FileStandIn {
			p.say("%s%s", comment("Synthetic data: "+standIn.Summary), p.call("stand_in_file", p.place(standIn.Name), p.recipe(decode(standIn.Recipe), "")))
			atHome = atHome || strings.HasPrefix(standIn.Name, redact.Home)
		}
	}
	p.guardScript()
	p.provideHosted()
	if atHome {
		p.say(`os.environ["HOME"] = os.path.abspath(%s)`, p.place(redact.Home))
	}
	for _, folder := range slices.Backward(append([]string{"."}, p.ImportPaths...)) {
		p.say("sys.path.insert(0, os.path.abspath(%s))", p.place(folder))
	}
	return nil
}

// provideHosted makes the folders and the modules that Colab or Kaggle had.
func (p *program) provideHosted() {
	for _, folder := range frameworks.HostedFolders(p.WorkDir) {
		p.say("os.makedirs(%s, exist_ok=True)", p.place(folder))
	}
	hosted := frameworks.HostedOf(p.Description)
	if hosted == nil {
		return
	}
	list := func(items []string, spell func(string) string) string {
		spelled := slices.Clone(items)
		redact.Strings(&spelled, spell)
		return "[" + strings.Join(spelled, ", ") + "]"
	}
	var uploads []string
	for _, files := range hosted.Uploads {
		uploads = append(uploads, list(files, p.place))
	}
	p.say("%s", p.call("provide_hosted", list(hosted.Modules, strconv.Quote), "["+strings.Join(uploads, ", ")+"]"))
}

// guardScript gives the statements of the script that the cell starts their stand-ins.
func (p *program) guardScript() {
	var lines []string
	for _, standIn := range p.StandIns {
		if recipe, _ := decode(standIn.Recipe).(map[string]any); standIn.Script != "" {
			lines = append(lines, fmt.Sprintf("%s%d: %s,\n", indentation, standIn.Line, p.recipe(recipe["values"], indentation)))
		}
	}
	if lines == nil {
		return
	}
	p.say("# Synthetic data for the script's lines whose data stayed with the reporter\nrecipes = {\n%s}", strings.Join(lines, ""))
	values := "{name: " + p.call("stand_in", "parts") + " for name, parts in recipes[line].items()}"
	p.say("%s", p.call("guard_script", "dict(recipes)", "lambda line, error: "+values))
}

var drawsAtAll = regexp.MustCompile(`(?i)rand|shuffle|sample|split|choice|rng|normal|uniform|dropout|permut`)

// seeds sets the generators as a cell found them.
func (p *program) seeds(cell schemas.Cell) (code string) {
	for _, state := range p.Random {
		if state.Cell != cell.Number || !p.mayDrawFrom(state.Generator) {
			continue
		}
		seed, _ := strconv.ParseUint(state.Seed, 10, 64)
		args := []string{strconv.Quote(state.Generator), strconv.FormatUint(seed, 10)}
		if state.State != "" {
			args = append(args, strconv.Quote(state.State))
		}
		code += "repro." + p.call("restore_random", args...) + "\n"
	}
	return code
}

// mayDrawFrom guesses from the cells' words whether they use a generator. A whole state is long, so the others are left out.
func (p *program) mayDrawFrom(generator string) bool {
	return slices.ContainsFunc(p.Cells, func(cell schemas.Cell) bool {
		namesModule := strings.Contains(strings.ReplaceAll(cell.Code, ".random", ""), "random")
		return drawsAtAll.MatchString(cell.Code) && (generator != "random" || namesModule)
	})
}

// setting returns the helpers and the scene. Call it after the cells, which decide the helpers.
// The cells reach those through a module, repro, since the cells may rebind any other name.
func (p *program) setting() string {
	functions := helperSource(p.helpers)
	if functions == "" {
		return "import base64, os, sys, tempfile\n" + p.scene.String()
	}
	return "from __future__ import annotations\n\n\n" + functions + "\n\nimport base64, os, sys, tempfile, types\n" + p.scene.String() +
		"repro = types.ModuleType(\"repro\")\nvars(repro).update(globals())\n"
}
