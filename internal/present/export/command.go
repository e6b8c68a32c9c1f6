package export

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/textfile"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep723"
	"github.com/reprobox/reprobox/internal/machine/invocation"
	"github.com/reprobox/reprobox/schemas"
)

// This file removes the wrapper cell that capture generates for a command.

var (
	commandWords = regexp.MustCompile(`(?m)^(?:sys\.argv = |subprocess\.run\()(\[.*\])`)
	quotedWord   = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	scriptsHead  = regexp.MustCompile(`^\x{feff}?(#!.*\n)?(#.*coding[:=].*\n)?`)
)

// unwrapCommand replaces the cell that starts a standalone script with the script itself. Any other command runs in the export's own
// environment, without the prefix, such as `uv run`, that selected the reporter's environment.
func (p *program) unwrapCommand() {
	if p.Source.Kind != schemas.SourceCommand || len(p.cells) != 1 {
		return
	}
	cell := p.cells[0]
	found := commandWords.FindStringSubmatch(cell.Code)
	if found == nil {
		return
	}
	var words []string
	for _, quoted := range quotedWord.FindAllString(found[1], -1) {
		word, _ := strconv.Unquote(quoted) // a word that capture did not write is left empty
		words = append(words, word)
	}
	if invocation.IsShellCell(cell.Code) {
		if words = pythonArguments(words); words == nil {
			return
		}
		cell.Code = "import subprocess\nimport sys\nsubprocess.run([sys.executable, " + pyList(words, strconv.Quote)[1:] + ", check=True)\n"
	}
	if at := p.standaloneScript(words); at >= 0 {
		script := textfile.LineEnds.Replace(string(p.files[at].Data))
		cell.Code, p.isTestFile = pep723.Without(scriptsHead.ReplaceAllString(script, "")), RanUnderPytest(p.Description)
		if !p.isTestFile {
			p.arguments = append([]string{path.Base(words[0])}, words[1:]...)
		}
		p.files, p.Source = slices.Delete(p.files, at, at+1), schemas.Source{}
	}
	cell.Source = cell.Code
	p.cells = []schemas.Cell{cell}
}

// RanUnderPytest reports whether the failure comes from a test that pytest ran.
func RanUnderPytest(d schemas.Description) bool {
	return d.Source.Kind == schemas.SourceCommand && strings.Contains(d.Failure.Test, "::") && slices.ContainsFunc(d.Packages, func(p schemas.Package) bool { return p.Name == "pytest" && p.Use != "" })
}

// standaloneScript returns the index in p.files of the failing test's file, or of the script that the Python arguments in words name, if
// that file can stand alone. Otherwise it returns -1.
func (p *program) standaloneScript(words []string) int {
	at := slices.IndexFunc(p.files, func(file bundle.File) bool { return file.IsPython() })
	hasStandIn := slices.ContainsFunc(p.StandIns, func(s schemas.StandIn) bool { return s.Script != "" })
	if p.style == Exact || at < 0 || len(words) == 0 || hasStandIn || !utf8.Valid(p.files[at].Data) {
		return -1
	}
	isTest := RanUnderPytest(p.Description) && len(p.files) == 1
	if isTest || !p.IsProject() && path.Base(p.files[at].Path) == path.Base(words[0]) {
		return at
	}
	return -1
}

// pythonArguments returns the arguments that a command such as `uv run --python PATH train.py` passes to Python, or nil.
func pythonArguments(command []string) []string {
	if len(command) == 0 || !slices.Contains(frameworks.EnvironmentManagers, command[0]) {
		return nil
	}
	for i := slices.Index(command, "run") + 1; i > 0 && i < len(command); i++ {
		switch word := command[i]; {
		case slices.Contains([]string{"--python", "-p", "--with", "-w", "--with-requirements"}, word):
			i++
		case word == "-m" || word == "--module":
			return append([]string{"-m"}, command[i+1:]...)
		case word == "pytest":
			return append([]string{"-m"}, command[i:]...)
		case strings.HasSuffix(word, ".py") && !slices.ContainsFunc(command[1:i], isLauncher):
			return command[i:]
		case invocation.IsPython(word) && i+1 < len(command):
			return command[i+1:]
		}
	}
	return nil
}

func isLauncher(word string) bool {
	return slices.Contains([]string{"torchrun", "accelerate", "deepspeed", "mpirun", "streamlit", "coverage"}, word)
}
