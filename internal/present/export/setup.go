package export

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/privacy/relocate"
	"github.com/reprobox/reprobox/schemas"
)

// This file generates the setup code that precedes the user's code: environment variables, a working folder, and the files in it.

// marker stands for the root until it is known whether one is needed. It cannot occur in Python source.
const marker = "\x00"

var (
	changesFolder  = regexp.MustCompile(`\bchdir\b|['"%]cd\b`)
	goesUp         = regexp.MustCompile(`(^|[^.])\.\./|(join|Path|chdir)\([^)]*['"]\.\.['"]|cd \.\.`)
	readsArguments = regexp.MustCompile(`\b(argv|argparse|click|typer|fire|absl|hydra)\b`)
	// touchesFiles matches code that may write or delete a file. Such code runs in a temporary folder, away from the user's files.
	touchesFiles = regexp.MustCompile(`(?i)\b(open|system|Path|dump|touch|savefig|tofile)\(|\bconnect\([^)]|\b(shutil|subprocess|pathlib|get_ipython)\b|` +
		`\.(save|write|export)\w*\(|\b(os\.(remove|replace)|unlink|rmtree|rmdir|rename\(\s*\w+,|mkdir|makedirs|chdir|listdir)|[ir]?glob\b|checkpoint|_dir\b|` +
		`\.(to|sink)_(csv|parquet|json|pickle|excel|hdf|feather|netcdf|zarr|file|stata|orc|ipc)\([^)]|[\w/]\.[a-z]\w{1,9}['"]`)
)

// chooseRoot sets p.root, but only if the code refers to paths outside its working folder.
func (p *program) chooseRoot() {
	code := p.allCode()
	marked := p.mover.Move(code, marker)
	leaves := changesFolder.MatchString(code)
	needsRoot := strings.Contains(p.fromWorkDir(marked), marker) || leaves && strings.Contains(marked, marker) || goesUp.MatchString(code) ||
		frameworks.HostedOf(p.Description) != nil || slices.ContainsFunc(p.ImportPaths, p.isOutside) ||
		slices.ContainsFunc(p.files, func(file bundle.File) bool { return p.isOutside(file.Path) }) ||
		slices.ContainsFunc(p.StandIns, func(s schemas.StandIn) bool { return s.Kind == schemas.FileStandIn && p.isOutside(s.Name) })
	switch {
	case needsRoot && leaves:
		p.root = fmt.Sprintf("/repro-%d", p.Created.Unix())
	case needsRoot:
		p.root = path.Clean("./" + strings.Repeat("../", strings.Count(strings.TrimSuffix(p.WorkDir, "/"), "/")))
	}
}

func (p *program) isOutside(name string) bool {
	_, inside := p.inWorkDir(name)
	return !inside
}

func (p *program) inWorkDir(name string) (relative string, inside bool) {
	if !path.IsAbs(name) {
		name = path.Join(p.WorkDir, name)
	}
	relative, inside = strings.CutPrefix(path.Clean(name)+"/", strings.TrimSuffix(p.WorkDir, "/")+"/")
	return path.Clean(relative), inside
}

// fromWorkDir makes the marked paths in the working folder relative.
func (p *program) fromWorkDir(marked string) string {
	start := marker + p.WorkDir
	return strings.NewReplacer(start+`/"`, `./"`, start+`/'`, `./'`, start+"/", "", start+`"`, `."`, start+"'", ".'").Replace(marked)
}

// rewritePaths rewrites the reporter's absolute paths in a text so that they point into the run's own folder.
func (p *program) rewritePaths(text string) string {
	if p.root == "" {
		return p.fromWorkDir(p.mover.Move(text, marker))
	}
	return p.mover.Move(text, p.root)
}

// hasPlaceholder reports whether a text with rewritten paths needs the root substituted at run time.
func (p *program) hasPlaceholder(text string) bool {
	return path.IsAbs(p.root) && strings.Contains(text, p.root)
}

// codeExpression returns a Python expression for a cell's code, whose paths have been rewritten.
func (p *program) codeExpression(code string) string {
	if p.hasPlaceholder(code) {
		return fmt.Sprintf("%s.replace(%q, repro.repro_root)", pyText(code), p.root)
	}
	return pyText(code)
}

// pathExpression returns a Python expression for a path in the bundle, as seen from the working folder. The path cannot escape the root.
func (p *program) pathExpression(name string) string {
	if relative, inside := p.inWorkDir(name); inside {
		return strconv.Quote(relative)
	}
	if !path.IsAbs(name) {
		name = path.Join(p.WorkDir, name)
	}
	if path.IsAbs(p.root) {
		return "repro_root + " + strconv.Quote(path.Clean(name))
	}
	return strconv.Quote(p.root + path.Clean(name))
}

func (p *program) writeSetup() {
	p.setVariables()
	// A test would otherwise see pytest's own arguments.
	if len(p.arguments) > 1 || p.inTest && !p.isTestFile && readsArguments.MatchString(p.allCode()) {
		p.addImports("sys")
		p.setsUpImports = true
		if arguments := p.arguments; p.inTest {
			if arguments == nil {
				arguments = []string{"script.py"}
			}
			p.emit(`monkeypatch.setattr(sys, "argv", %s)`, pyList(arguments, strconv.Quote))
		} else {
			p.emit("sys.argv = %s", pyList(p.arguments, strconv.Quote))
		}
	}
	if p.inTest && !p.isTestFile && strings.Contains(p.allCode(), "basicConfig(") { // it has no effect while pytest's handlers are installed
		p.addImports("logging")
		p.emit(`monkeypatch.setattr(logging.root, "handlers", [])`)
	}
	isFile := func(s schemas.StandIn) bool { return s.Kind == schemas.FileStandIn }
	if p.root != "" || p.style == Exact || len(p.files) > 0 || slices.ContainsFunc(p.StandIns, isFile) || touchesFiles.MatchString(p.allCode()) {
		p.enterFolder()
		p.writeFiles()
		p.provideHosted()
		p.setImportPaths()
	}
	p.guardScript()
}

func (p *program) setVariables() {
	for _, name := range slices.Sorted(maps.Keys(p.Environment)) {
		if value := p.Environment[name]; envvars.Allowed(name) && !envvars.OfMachine(name, value) && !envvars.UsualLocale(name, value) {
			p.setVariable(name, strconv.Quote(value))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.MaskedEnvironment)) {
		if envvars.Secret(name) && slices.Contains(pysource.Words(p.allCode()), name) {
			p.addImports("os")
			p.setsUpImports = true
			p.emit("os.environ.setdefault(%q, %q)", name, p.MaskedEnvironment[name])
		}
	}
}

func (p *program) setVariable(name, expression string) {
	p.setsUpImports = true
	if p.inTest {
		p.emit("monkeypatch.setenv(%q, %s)", name, expression)
		return
	}
	p.addImports("os")
	p.emit("os.environ[%q] = %s", name, expression)
}

func (p *program) enterFolder() {
	root, enter := "tmp_path", "monkeypatch.chdir"
	if !p.inTest {
		root, enter = "tempfile.mkdtemp()", "os.chdir"
		p.addImports("os", "tempfile")
	}
	if p.root == "" {
		p.emit("%s(%s)", enter, root)
		return
	}
	p.addImports("os")
	if path.IsAbs(p.root) {
		p.emit(`repro_root = os.path.realpath(%s).replace(os.sep, "/")`, root)
		root = "repro_root"
	}
	p.emit("work = os.path.join(%s, %q)\nos.makedirs(work, exist_ok=True)\n%s(work)", root, p.WorkDir[1:], enter)
}

func (p *program) writeFiles() {
	var atHome bool
	made := map[string]bool{p.pathExpression("."): true}
	makeFolder := func(name string) {
		if folder := p.pathExpression(name); !made[folder] {
			made[folder] = true
			p.addImports("os")
			p.emit("os.makedirs(%s, exist_ok=True)", folder)
		}
	}
	for _, file := range p.files {
		makeFolder(path.Dir(file.Path))
		p.writeFile(file)
		atHome = atHome || strings.HasPrefix(file.Path, redact.Home)
	}
	for _, standIn := range p.StandIns {
		if standIn.Kind != schemas.FileStandIn {
			continue
		}
		if recipe, _ := decode(standIn.Recipe).(map[string]any); standIn.Bytes == 0 && recipe["format"] == "folder" && p.style == Plain {
			makeFolder(standIn.Name)
		} else {
			p.emit("%s%s", comment("Synthetic data: "+standIn.Summary), p.call("synthetic_file", p.pathExpression(standIn.Name), p.recipe(recipe, "")))
		}
		atHome = atHome || strings.HasPrefix(standIn.Name, redact.Home)
	}
	if atHome && p.root != "" {
		p.setVariable("HOME", "os.path.abspath("+p.pathExpression(redact.Home)+")")
	}
}

func (p *program) writeFile(file bundle.File) {
	text := string(file.Data)
	if relocate.MayNamePaths(file.File) {
		text = p.rewritePaths(text)
	}
	p.addImports("pathlib")
	if isPlainText(text) && !p.hasPlaceholder(text) && file.Role != schemas.ScriptRole {
		p.emit("pathlib.Path(%s).write_text(%s)", p.pathExpression(file.Path), pyText(text))
	} else {
		content := pyBytes([]byte(text))
		if strings.HasPrefix(content, "base64") {
			p.addImports("base64")
		}
		if p.hasPlaceholder(text) {
			content += fmt.Sprintf(".replace(b%q, os.fsencode(repro_root))", p.root)
		}
		p.emit("pathlib.Path(%s).write_bytes(%s)", p.pathExpression(file.Path), content)
	}
	if file.Executable && file.Kind == schemas.ModuleFile {
		p.emit("pathlib.Path(%s).chmod(0o755)", p.pathExpression(file.Path))
	}
}

// isPlainText reports whether a text reads the same after any system has written it, in any locale.
func isPlainText(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > '~' || r < ' ' && r != '\n' && r != '\t' })
}

func (p *program) setImportPaths() {
	if p.style == Plain && !slices.ContainsFunc(p.files, func(file bundle.File) bool { return file.IsPython() }) {
		return
	}
	p.addImports("os")
	p.setsUpImports = true
	places := []string{p.pathExpression(".")}
	for _, folder := range p.ImportPaths {
		places = append(places, p.pathExpression(folder))
	}
	for _, place := range slices.Backward(slices.Compact(places)) {
		if p.inTest {
			p.emit("monkeypatch.syspath_prepend(os.path.abspath(%s))", place)
		} else {
			p.addImports("sys")
			p.emit("sys.path.insert(0, os.path.abspath(%s))", place)
		}
	}
}

// provideHosted creates the folders and modules that Colab or Kaggle provided.
func (p *program) provideHosted() {
	if p.root == "" {
		return
	}
	for _, folder := range frameworks.HostedFolders(p.WorkDir) {
		p.emit("os.makedirs(%s, exist_ok=True)", p.pathExpression(folder))
	}
	hosted := frameworks.HostedOf(p.Description)
	if hosted == nil {
		return
	}
	var uploads []string
	for _, files := range hosted.Uploads {
		uploads = append(uploads, pyList(files, p.pathExpression))
	}
	p.emit("%s", p.call("provide_hosted", pyList(hosted.Modules, strconv.Quote), "["+strings.Join(uploads, ", ")+"]"))
}

// guardScript provides synthetic data for the statements of the script that the cell starts.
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
	p.emit("# Synthetic data, by line number, for the script's statements that read the reporter's data\nrecipes = {\n%s}", strings.Join(lines, ""))
	values := "{name: " + p.call("synthetic_value", "parts") + " for name, parts in recipes[line].items()}"
	p.emit("%s", p.call("guard_script", "dict(recipes)", "lambda line, error: "+values))
}
