package pyreader

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/base/dirs/dirstest"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
)

func TestMain(m *testing.M) { dirstest.Run(m) }

// pythons returns the installed minor versions.
func pythons(t *testing.T) []string {
	t.Helper()
	minors := pyenv.Installed()
	if len(minors) == 0 && os.Getenv("CI") == "" {
		t.Skip("Python is not installed")
	}
	if len(minors) == 0 {
		t.Fatal("Python is not installed")
	}
	return minors
}

// table reads each source with each Python, and compares one aspect of its outline.
func table(t *testing.T, cases map[string]string, aspect func(pysource.Outline) string) {
	t.Helper()
	var sources []string
	for source := range cases {
		sources = append(sources, source)
	}
	for _, version := range pythons(t) {
		outlines, err := New(version).Read(t.Context(), sources...)
		if err != nil {
			t.Fatal(err)
		}
		for _, outline := range outlines {
			if got, want := aspect(outline), cases[outline.Code]; got != want {
				t.Errorf("Python %s, %q:\n got %q\nwant %q", version, outline.Code, got, want)
			}
		}
	}
}

func TestImports(t *testing.T) {
	table(t, map[string]string{
		"import a.b as c, d\r\nimport e":                                "a.b d e",
		"from a import b as c, d":                                       "a a.b a.d",
		"from a import (\n  b,  # not (this), or\n  c,\n)":              "a a.b a.c",
		"from a import \\\n  b":                                         "a a.b",
		"from a import *":                                               "a",
		"from . import a\nfrom ..b import c":                            ". .a ..b ..b.c",
		"try: import a; import b\nexcept: pass":                         "a b",
		"import données\nfrom 模型 import 层":                              "données 模型 模型.层",
		"\ufeffimport a":                                                "a",
		"# coding: latin-1\nimport caf\xe9":                             "café",
		"# import a\nx = '''\nimport b\n'''\nimportant = 1":             "",
		`get_ipython().run_cell_magic('time', '', 'x\nimport a')`:       "a",
		`get_ipython().run_cell_magic('capture', '', '!ls\nimport a')`:  "a",
		`get_ipython().run_cell_magic('writefile', 'f.py', 'import a')`: "",
		"runpy.run_module('a.b')\nrun_module(mod_name='c')":             "a.b.__main__ c.__main__",

		"def broken(:\n\timport a":                                      "a",
		"x = 'open\nfrom a import (b,\n c); import d e":                 "a a.b a.c d",
		"if x:\n    y\n  import a\nyield from b\nrunpy.run_module('c')": "a c.__main__",
		"1 +\nget_ipython().run_line_magic('time', 'import a')":         "a",
		"\x00\nimport a": "a",
	}, func(o pysource.Outline) string { return strings.Join(o.Imports, " ") })
}

func TestStringsAndComments(t *testing.T) {
	table(t, map[string]string{
		"":                              "",
		`f("a#b", 'c"d')  # 'e'`:        `<a#b><c"d># 'e'`,
		`r"C:\\" + "" + ''''''`:         `<C:\\><><>`,
		`"say \"a\""`:                   `<say \"a\">`,
		"'''a\n'b' c'''":                "<a\n'b' c>",
		`""""a" b"""`:                   `<"a" b>`,
		"é = 'ü', '''層\n層''', 'b'  # ñ": "<ü><層\n層><b># ñ",
		"\ufeff'a'  # b\r\nx = '''c\r\nd'''\r\n'e'": "<a><c\r\nd><e># b",
		"# a\r'b'\r'c'":                            "<b><c># a",
		"\f'a'\n\f\nx = '\f\u2028', 'b'":           "<a><\f\u2028><b>",
		`f"é{a['b']:>{c}} {{", rb'd', Rf'''{e}'''`: `<é{a['b']:>{c}} {{><d><{e}>`,
		"f'''é\n{a}\n''' 'b'":                      "<é\n{a}\n><b>",
		"# coding: latin-1\n'\xe9', 'b'":           "<\xe9><b># coding: latin-1",
		"# coding: shift_jis\n'\x95\\', 'b'":       "<\x95\\><b># coding: shift_jis",

		"'\xff', 'b'":                 "<\xff><b>",
		"x = 'open\ny = 'a'":          "<a>",
		"x = f'{open\ny = 'a'":        "<a>",
		"if x:\n    'a'\n  'b' # c":   "<a><b># c",
		"1abc $ 0_ ? 'a' ) \\ 'b'\n(": "<a><b>",
	}, func(o pysource.Outline) (found string) {
		for _, span := range o.Strings {
			found += "<" + o.Text(span) + ">"
		}
		for _, span := range o.Comments {
			found += "#" + o.Text(span)
		}
		return found
	})
}

func TestNames(t *testing.T) {
	table(t, map[string]string{"größe_2 = a.b(1e5, 'c', f'{e}')  # d": "a b größe_2"},
		func(o pysource.Outline) string { return strings.Join(o.Names, " ") })
}

const layout = `@cached
def f(a,
b):  # )
    text = """
# if x:

"""

    return a \
+ b
# a comment
try:
    if a: b
    else: c
except E:
    pass
done
`

func TestStatements(t *testing.T) {
	// Each is first-last@line, its indentation and its block.
	const ofLayout = "1-10@2 0 0, 4-7@4 4 1, 9-10@9 4 1, 12-16@12 0 0, 13-14@13 4 2, 16-16@16 4 3 pass, 17-17@17 0 0"
	table(t, map[string]string{
		layout: ofLayout,
		"\ufeff" + strings.ReplaceAll(layout, "\n", "\r\n"): ofLayout,
		"a; b = (\n1); c\npass; d":                          "1-2@1 0 0, 3-3@3 0 0",
		"if é: \\\n  b\nelse:\n\t(c\n)":                     "1-5@1 0 0, 4-5@4 1 1",
		"if a:\n b\nelif c:\n d\nelse:\n if e:\n  f":        "1-7@1 0 0, 2-2@2 1 1, 4-4@4 1 2, 6-7@6 1 3, 7-7@7 2 4",
		"class A:\n @b(\n )\n @c\n async def d(): e":        "1-5@1 0 0, 2-5@5 1 1",
		"for a in b:\n c\nelse:\n d\n\fawait e":             "1-4@1 0 0, 2-2@2 1 1, 4-4@4 1 2, 5-5@5 0 0",
		"# only a comment":                                  "",
		"a\nb = (":                                          "not parsed",
	}, func(o pysource.Outline) string {
		if !o.Parsed {
			return "not parsed"
		}
		var all []string
		for _, s := range o.Statements {
			text := fmt.Sprintf("%d-%d@%d %d %d", s.First, s.Last, s.Line, s.Indent, s.Block)
			if s.Pass {
				text += " pass"
			}
			all = append(all, text)
		}
		return strings.Join(all, ", ")
	})
}

func TestLines(t *testing.T) {
	// A line is code, starts inside a string, or is neither.
	table(t, map[string]string{layout: "ccccsss.cc.cccccc.", "\ufeff# a\r\n\f\r\nb = (": "..c", "": "."}, func(o pysource.Outline) (lines string) {
		for i, live := range o.Live {
			switch {
			case !live:
				lines += "."
			case o.InString[i]:
				lines += "s"
			default:
				lines += "c"
			}
		}
		return lines
	})
}

func TestMagics(t *testing.T) {
	table(t, map[string]string{
		"if é: get_ipython().system('ls \\'é\\'')":                               `get_ipython().system('ls \'é\'') system ["ls 'é'"] true`,
		"é = get_ipython().run_line_magic('a', 'b')":                             `get_ipython().run_line_magic('a', 'b') run_line_magic ["a" "b"] false`,
		"'get_ipython().system(\"a\")'; get_ipython().system(b); os.system('c')": "",
	}, func(o pysource.Outline) (found string) {
		for _, magic := range o.Magics {
			found += fmt.Sprintf("%s %s %q %t", o.Text(magic.Span), magic.Method, magic.Args, magic.Alone)
		}
		return found
	})
}

func TestTimedBody(t *testing.T) {
	table(t, map[string]string{
		`get_ipython().run_cell_magic('time', '', '\na = 1 % 2\nb\n')`:    "a = 1 % 2\nb\n has 2",
		`get_ipython().run_cell_magic('time', '', 'a = (\n')`:             "a = (\n has 0",
		`get_ipython().run_cell_magic('time', '', 'a = !ls\n')`:           "",
		`get_ipython().run_cell_magic('time', '--no-raise-error', 'a\n')`: "",
		`get_ipython().run_cell_magic('timeit', '', 'a\n')`:               "",
	}, func(o pysource.Outline) string {
		if o.Timed == nil {
			return ""
		}
		return fmt.Sprintf("%s has %d", o.Untimed().Code, len(o.Untimed().Statements))
	})
}

func TestAwaitAndTheLastResult(t *testing.T) {
	table(t, map[string]string{
		"await a":                    "true false",
		"[a async for a in b]":       "true false",
		"async def f(): await a":     "false false",
		"f(_, 1)":                    "false true",
		"for _ in a._: _('await _')": "false false",
	}, func(o pysource.Outline) string { return fmt.Sprint(o.Awaits, o.ReadsLastResult) })
}

func TestNewerSyntaxParsesWithItsOwnPython(t *testing.T) {
	const code = "match a:\n case 1:\n  f\"{b[\"c\"]  # d\n}\"\n"
	for _, version := range pythons(t) {
		outlines, err := New(version+".1").Read(t.Context(), code)
		if err != nil {
			t.Fatal(err)
		}
		got, older := outlines[0], slices.Contains([]string{"3.8", "3.9", "3.10", "3.11"}, version)
		if got.Parsed == older {
			t.Errorf("Python %s: parsed is %t", version, got.Parsed)
		}
		if got.Parsed && (len(got.Statements) != 2 || len(got.Strings) != 1 || got.Text(got.Strings[0]) != "{b[\"c\"]  # d\n}") {
			t.Errorf("Python %s: got %+v", version, got)
		}
	}
}

func TestReadWorksWithAMissingPythonABadVersionAndNoCache(t *testing.T) {
	pythons(t)
	folder := t.TempDir()
	file := filepath.Join(folder, "sitecustomize.py")
	if err := os.WriteFile(file, []byte("import os; os._exit(1)"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PYTHONPATH", folder)
	t.Setenv("REPROBOX_CACHE", filepath.Join(file, "cache"))
	outlines, err := Preferring(filepath.Join(folder, "gone"), "/bin/false").Read(t.Context(), "a")
	if err != nil || !outlines[0].Parsed {
		t.Errorf("got %+v, %v", outlines, err)
	}
}

func TestNoPython(t *testing.T) {
	for _, name := range []string{"PATH", "HOME", "PYENV_ROOT", "CONDA_PREFIX", "CONDA_EXE", "MAMBA_ROOT_PREFIX", "UV_PYTHON_INSTALL_DIR"} {
		t.Setenv(name, t.TempDir())
	}
	if len(pyenv.Installed()) > 0 {
		t.Skip("a Python is installed in a location that environment variables cannot hide")
	}
	if _, err := New("3.11").Read(t.Context(), "a"); !errors.Is(err, ErrNoPython) {
		t.Errorf("got %v", err)
	}
}
