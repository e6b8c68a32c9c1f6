package export

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/schemas"
)

// Pytest returns a test that fails for as long as the bug exists, in the environment that runs it.
// It is a plain function where the code can be the body of one, and otherwise runs the script in a process of its own.
func Pytest(ctx context.Context, contents bundle.Contents, style Style) (File, error) {
	p, err := newProgram(ctx, contents, style, true)
	if err != nil {
		return File{}, err
	}
	if p.isTestFile && style == Plain && p.imports == nil && !p.setsUpImports {
		return File{Text: p.heading() + p.withFixture(p.cells[0].Code)}, nil
	}
	body, extra := p.body()
	isPlain := style == Plain && p.helpers == nil && extra == nil && p.Source.Kind != schemas.SourceCommand && !p.isTestFile
	if !isPlain || p.Symptom.Compares() || p.Failure.Logged || p.Failure.Ignored {
		return p.testOfScript(ctx, contents)
	}
	if p.Failure.Kind == schemas.Hang {
		body += "faulthandler.cancel_dump_traceback_later()\n"
	}
	test, err := p.python.AsTest(ctx, body, p.failingLine())
	if errors.Is(err, pyreader.ErrNoPython) {
		return p.testOfScript(ctx, contents)
	} else if err != nil {
		return File{}, err
	}
	var fixtures []string
	for _, name := range []string{"monkeypatch", "tmp_path"} {
		if strings.Contains(p.setup.String(), name) {
			fixtures = append(fixtures, name)
		}
	}
	if test.Imports != "" {
		test.Imports += "\n\n"
	}
	return File{Text: fmt.Sprintf("%sdef %s(%s):\n%s%s%s", test.Imports, p.testName(), strings.Join(fixtures, ", "), indentation, p.heading(), test.Body)}, nil
}

// withFixture returns the reporter's own test file, with a fixture that runs the setup code.
func (p *program) withFixture(code string) string {
	if p.setup.Len() == 0 {
		return code
	}
	if !slices.Contains(strings.Split(code, "\n"), "import pytest") {
		imports := leadingImports.FindString(code)
		code = imports + "import pytest\n" + code[len(imports):]
	}
	setup := strings.ReplaceAll(strings.TrimSpace(p.setup.String()), "\n", "\n"+indentation)
	return code + "\n\n@pytest.fixture(autouse=True)\ndef in_new_folder(monkeypatch, tmp_path):\n" + indentation + setup + "\n"
}

// failingLine returns the source of the outermost line of user code in the traceback.
func (p *program) failingLine() string {
	if p.Symptom != nil && p.Symptom.Kind == schemas.Expectation {
		return p.assertion()
	}
	for _, frame := range p.Failure.Frames {
		if frame.Local || frame.Cell != 0 && p.arguments == nil {
			return frame.Code
		}
	}
	return ""
}

var (
	calledName = regexp.MustCompile(`"[^"]*"|'[^']*'|(\w+)\(|import (\w+)|\.([a-zA-Z_]\w*)`)
	wordStart  = regexp.MustCompile(`([a-z])([A-Z])`)
)

// testName names the test after the failing line, as in test_one_hot_encoder. It prefers the last name on that line which also occurs in
// the error message or the traceback.
func (p *program) testName() string {
	errorText, name := p.Failure.Message, "regression"
	for _, frame := range p.Failure.Frames {
		errorText += " " + frame.Function
	}
	for _, found := range calledName.FindAllStringSubmatch(p.failingLine(), -1) {
		each := found[1] + found[2] + found[3]
		if !slices.Contains([]string{"", "print", "main"}, each) && (name == "regression" || strings.Contains(errorText, each)) {
			name = strings.ToLower(wordStart.ReplaceAllString(each, "${1}_$2"))
		}
	}
	return "test_" + strings.Trim(name, "_")
}

// UsesSubprocess reports whether an exported test runs the script in a subprocess.
func UsesSubprocess(test string) bool { return strings.Contains(test, "\nSCRIPT = ") }

func (p *program) testOfScript(ctx context.Context, contents bundle.Contents) (File, error) {
	style := p.style
	if p.Symptom.Compares() {
		style = Exact
	}
	script, err := Script(ctx, contents, style)
	if err != nil {
		return File{}, err
	}
	body := `    done = subprocess.run([sys.executable, script], stderr=subprocess.PIPE, errors="replace", check=False)
    assert done.returncode == 0, done.stderr[-4000:]
`
	if p.Symptom.Compares() {
		body = comparingTest(p.Symptom)
	} else if p.Failure.Logged || p.Failure.Ignored && p.Failure.Kind == schemas.Exception {
		if body, err = p.outputTest(); err != nil {
			return File{}, err
		}
	}
	escaped := strings.NewReplacer(`\`, `\\`, `"""`, `""\"`).Replace(script.Text)
	return File{Extra: script.Extra, Text: p.heading() + fmt.Sprintf(`import subprocess
import sys

SCRIPT = """\
%s"""


def test_the_bug_is_gone(tmp_path):
    script = tmp_path / "reproduction.py"
    script.write_text(SCRIPT, encoding="utf-8")
%s`, escaped, body)}, nil
}
