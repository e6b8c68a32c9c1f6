package issuetext

import (
	"fmt"
	"strings"
	"testing"
)

// fenced replaces three apostrophes or an acute accent with backticks, which Go's raw strings cannot contain.
func fenced(text string) string {
	return strings.NewReplacer("'''", "```", "´", "`").Replace(text)
}

func TestCodeIsReadAsPeoplePasteIt(t *testing.T) {
	// Snippets are joined by |, and one that may be output starts with ?. Prose is left out, unless the case is about that.
	for name, c := range map[string]struct{ text, want string }{
		"several blocks":          {"First\n'''python\na = 1\n'''\nthen\n~~~\nf(a)\n~~~\n", "a = 1|f(a)"},
		"indented":                {"Run:\n\n    a = 1\n\n    f(a)\n\nSad.", "a = 1\n\nf(a)"},
		"inside a list":           {"1. Run\n   '''py\n   if a:\n       f(a)\n   '''\n", "if a:\n    f(a)"},
		"inside a quotation":      {"> '''\n> a = 1\n> '''\n", "a = 1"},
		"on the fences' lines":    {"See '''a = 1\nf(a)'''\nSad.", "a = 1\nf(a)"},
		"never closed":            {"'''python\na = 1\n'''python\nf(a)\n", "a = 1|f(a)"},
		"single backticks":        {"´a = 1\nf(a)´\n", "a = 1\nf(a)"},
		"Jira":                    {"{code:python}a = 1{code}\n{noformat}\nf(a)\n{noformat}", "a = 1|f(a)"},
		"HTML":                    {"<pre><code>a = 1 &lt; 2</code></pre>", "a = 1 < 2"},
		"Windows and the web":     {"'''\r\nif a:\r\n\u00a0\u00a0f(a)\r\n'''\r\n", "if a:\n  f(a)"},
		"prompts":                 {"'''\n>>> a = [1,\n...      2]\n>>> a\n[1, 2]\n>>> for b in a:\n...     f(b)\n...\nf(1)\n'''", "a = [1,\n     2]|a|for b in a:\n    f(b)"},
		"prompts with no fence":   {"So:\n>>> a = 1\n>>> f(a)\nf(1)\nSad.", "a = 1|f(a)"},
		"prompts with no dots":    {"'''\n>>> a = [1,\n  2]\n>>> def f():\n    return 1\n>>> f()\n1\n'''", "a = [1,\n  2]|def f():\n    return 1|f()"},
		"a prompt on every line":  {"'''\n>>> if a:\n>>>     f(a)\n>>> g()\n'''", "if a:\n    f(a)|g()"},
		"IPython":                 {"'''\nIn [1]: a = f(1,\n   ...:       2)\n\nIn [2]: a\nOut[2]: array([1])\n'''", "a = f(1,\n      2)|a"},
		"a notebook's cells":      {"'''\nIn [1]:\na = 1\nf(a)\nOut[1]:\ng(2)\n'''", "a = 1\nf(a)"},
		"magics and installs":     {"'''\n!pip install toy\n%matplotlib inline\n%timeit -n 1 f(a)\n'''", "f(a)"},
		"a shell's argument":      {"'''sh\n$ python -c \"import toy; toy.fit()\"\n'''", "import toy; toy.fit()"},
		"a traceback after it":    {"'''\nf(a)\nTraceback (most recent call last):\n  File \"a.py\", line 1, in <module>\n    g(a)\nKeyError: 1\n'''", "?f(a)"},
		"output":                  {"'''\nf(a)\n'''\nOutput:\n'''\narray([1])\n'''", "f(a)|?array([1])"},
		"another language":        {"'''diff\na = 1\n'''\n'''python\nf(a)\n'''", "f(a)"},
		"a form's own example":    {"<!-- Like this:\n'''\nexample()\n'''\n-->\n'''\nf(a)\n'''", "f(a)"},
		"a workaround":            {"'''\nf(a)\n'''\n### Workaround\n'''\ng(a)\n'''", "f(a)"},
		"one with no heading":     {"'''\nf(a)\n'''\nMy workaround:\n'''\ng(a)\n'''", "f(a)"},
		"code after expected":     {"I expected no error from:\n'''\nf(a)\n'''\n'''\ng(a)\n'''", "f(a)|g(a)"},
		"the library's source":    {"'''\nf(a)\n'''\nThe line in toy/core/fit.py is:\n'''\na = a / 2\n'''", "f(a)"},
		"only under Expected":     {"### Expected\n'''\nf(a)\n'''", "f(a)"},
		"a call within a line":    {"Calling ´f(1)´ fails, unlike ´g´.", "f(1)"},
		"a comment is no heading": {"import toy\n# Expected to work\ntoy.fit()", ""},
	} {
		var got []string
		for _, snippet := range Read("", fenced(c.text)).Snippets {
			switch {
			case snippet.Kind == MaybeOutput:
				got = append(got, "?"+snippet.Code)
			case snippet.Kind != Unmarked:
				got = append(got, snippet.Code)
			case c.want == "" && snippet.Code != c.text:
				t.Errorf("%s: the unmarked code is %q", name, snippet.Code)
			}
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s: got %q, want %q", name, strings.Join(got, "|"), c.want)
		}
	}
}

const traceback = `Traceback (most recent call last):
  File "bug.py", line 3, in <module>
    toy.fit()
  File "/env/site-packages/toy/core.py", line 9, in fit
    raise ValueError("cannot fit")
`

func TestTheErrorIsTheOneThatTheReporterGot(t *testing.T) {
	for name, c := range map[string]struct{ title, text, want string }{
		"a traceback":                      {"", "'''\n" + traceback + "ValueError: cannot fit\n'''", "ValueError: cannot fit [fit]"},
		"one with no fence":                {"", traceback + "toy.errors.FitError: no\n", "FitError: no [fit]"},
		"an unusual class":                 {"", traceback + "toy.Unsupported: no\n", "Unsupported: no [fit]"},
		"IPython's":                        {"", "'''\nKeyError      Traceback (most recent call last)\nFile ~/site-packages/toy/a.py:3, in Model.fit(self)\n----> 3 x[1]\n\nKeyError: 1\n'''", "KeyError: 1 [fit]"},
		"pytest's":                         {"", "'''\nE       TypeError: no good\n'''", "TypeError: no good []"},
		"a chain":                          {"", traceback + "KeyError: 1\n\nDuring handling of the above exception, another exception occurred:\n\n" + traceback + "OSError: 2", "OSError: 2 [fit]"},
		"a bare line":                      {"", "I get ´ValueError: cannot fit´ every time.", "ValueError: cannot fit []"},
		"the title":                        {"BUG: ValueError: cannot fit", "", "ValueError: cannot fit []"},
		"a comment":                        {"", "'''\ntoy.fit()  # raises ValueError: cannot fit\n'''", "ValueError: cannot fit []"},
		"the type alone":                   {"fit raises ValueError", "", "ValueError []"},
		"the more specific":                {"fit raises ValueError", "ValueError: cannot fit", "ValueError: cannot fit []"},
		"the title's of two":               {"KeyError in fit", "ValueError: bad input\n\nKeyError: 1", "KeyError: 1 []"},
		"a crash":                          {"fit segfaults", "", "SIGSEGV []"},
		"not the code's own":               {"", "'''\ntry:\n    raise ValueError('a b c')\nexcept KeyError:\n    pass\n'''", ""},
		"not the expected":                 {"", "### Expected results\n'''\nValueError: k must be whole\n'''\n### Actual results\nTypeError: no", "TypeError: no []"},
		"not a request":                    {"", "It should raise ValueError: k must be whole.", ""},
		"not a comparison":                 {"", "A list correctly raises:\n'''\nValueError: k must be whole\n'''", ""},
		"actual after expected":            {"", "It should give 3, but raises KeyError: 1", "KeyError: 1 []"},
		"instead of":                       {"", "I get a TypeError instead of a ValueError.", "TypeError []"},
		"a regression":                     {"", "This used to work, and now raises:\n'''\nKeyError: 1\n'''", "KeyError: 1 []"},
		"not below a comment that says so": {"", ">>> f()  # this error is fine\nKeyError: 1\n>>> g()\nKeyError: 2", "KeyError: 2 []"},
		"a plain label":                    {"", "## Expected\nIt works.\n\nActual behavior:\n'''\nKeyError: 1\n'''", "KeyError: 1 []"},
		"not one that is fine":             {"", "This error is fine:\n'''\nKeyError: 1\n'''", ""},
		"a class with its module":          {"", "toy.errors.BadURL: no scheme", "BadURL: no scheme []"},
		"a traceback that is cut":          {"", "'''\nKeyError   Traceback (most recent call last)\n...\n'''", "KeyError []"},
		"a missing error":                  {"fit does not raise for an empty table", "'''\n" + traceback + "ValueError: cannot fit\n'''", ""},
		"an unrelated warning":             {"The mean is wrong", "a.py:1: UserWarning: slow", ""},
		"a warning as the bug":             {"Needless warning", "a.py:1: UserWarning: slow", "UserWarning: slow []"},
	} {
		report := Read(c.title, fenced(c.text))
		var got []string
		for _, e := range append(report.Errors, report.Warnings...) {
			got = append(got, fmt.Sprint(e, " ", e.Functions))
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestVersionsInProse(t *testing.T) {
	for text, want := range map[string]string{
		"With toy 2.0.3, it fails.":                         "2.0.3",
		"Toy version: v2.1":                                 "2.1",
		"**toy**==2.0.0rc1":                                 "2.0.0rc1",
		"### Toy Version\n\n3.6.0.dev12+gabc\n":             "3.6.0.dev12+gabc",
		">>> toy.__version__\n'1.2.3'":                      "1.2.3",
		"in 1.4.0 of toy":                                   "1.4.0",
		"It works with toy 1.0.0, but not with toy 2.0.0":   "2.0.0",
		"after going from toy 1.0.0 to toy 2.0.0":           "2.0.0",
		"I tried toy 1.0, it works. With toy 2.0 it fails.": "2.0",
		"toy>=1.0 and my-toy 3.0 and toy(1.5)":              "",
	} {
		if got := strings.Join(Read("", text).Mentions("toy"), " "); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestVersionReports(t *testing.T) {
	for text, want := range map[string]string{
		"<details>\n\nINSTALLED VERSIONS\n------------------\npython : 3.11.4.final.0\nOS : Linux\npandas : 2.0.3\nnumba : None\n</details>": "map[pandas:2.0.3] 3.11 linux",
		"PyTorch version: 2.5.1+cu121\nOS: Microsoft Windows 11\nPython version: 3.12.1 (main)\n[pip3] numpy==2.0.1":                         "map[numpy:2.0.1 torch:2.5.1+cu121] 3.12 windows",
		"- ´transformers´ version: 4.44.0\n- Platform: macOS-14.5-arm64\n- Python version: 3.10.2":                                           "map[transformers:4.44.0] 3.10 darwin",
		"'''\njax:    0.4.30\njaxlib: 0.4.30\npython: 3.9.1 (main)\n'''":                                                                     "map[jax:0.4.30 jaxlib:0.4.30] 3.9 ",
		"'''\nNumPy==1.26.4\nscipy      1.11.0\n'''\nFile /lib/python3.13/os.py":                                                             "map[numpy:1.26.4 scipy:1.11.0] 3.13 ",
	} {
		if r := Read("", fenced(text)); fmt.Sprint(r.Listed, " ", r.Python, " ", r.System) != want {
			t.Errorf("%q: got %v %q %q, want %s", text, r.Listed, r.Python, r.System, want)
		}
	}
}

func TestInstallsHaveOnlyNamesAndVersions(t *testing.T) {
	for text, want := range map[string]string{
		"'''\n!pip install -q toy==2.0 'other[fast]>=1'\n'''":                                              "toy==2.0 other>=1; ",
		"$ python -m pip install -i http://host/simple --no-binary=:all: toy":                              "toy; -i http://host/simple --no-binary=:all:",
		"'''\npip install git+http://host/a.git ./b c.whl -r d.txt 'e @ http://host/e.zip'\n'''":           "; git+http://host/a.git ./b c.whl -r d.txt e @ http://host/e.zip",
		"'''\n# /// script\n# dependencies = ['toy<3']\n# [tool.uv]\n# index-url = 'http://h'\n# ///\n'''": "toy<3; ",
		"'''\n" + traceback + "ImportError: run ´pip install other´\n'''":                                  "; ",
	} {
		report := Read("", fenced(text))
		var names []string
		for _, install := range report.Installs {
			names = append(names, install.Name+install.Specifier)
		}
		if got := strings.Join(names, " ") + "; " + strings.Join(report.Ignored, " "); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAFilesFirstLineIsItsTitleUnlessItIsCode(t *testing.T) {
	for text, want := range map[string]string{"\n# It fails\nf()": "It fails", "import toy\nf()": "", ">>> f()": "", "```\nf()\n```": ""} {
		if got := ReadFile(text).Title; got != want {
			t.Errorf("%q has the title %q", text, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"", "```", "~~~\n``` `", "<!--", ">>>", "In [1]:", "pip install -", "toy 1.0\n", traceback, "\xff ValueError(", "```a```b```"} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, title, text string) {
		report := Read(title, text)
		report.Mentions("toy")
		report.BareVersions()
		for _, install := range report.Installs {
			if install.URL != "" || strings.HasPrefix(install.Name, "-") {
				t.Errorf("it would install %+v", install)
			}
		}
	})
}
