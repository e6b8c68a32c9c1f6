package reproduce

import (
	"strings"
	"testing"
	"time"

	"github.com/reprobox/reprobox/internal/base/dirs/dirstest"
	"github.com/reprobox/reprobox/internal/evidence/issuetext"
	"github.com/reprobox/reprobox/internal/machine/pyreader"
	"github.com/reprobox/reprobox/internal/trial/runner/simulated"
	"github.com/reprobox/reprobox/schemas"
)

func TestMain(m *testing.M) { dirstest.Run(m) }

const (
	toy = "package toy 1.0 1.1 1.2 2.0rc1 2.0 2.1\nimports toy\n" +
		"toy==1.0 dated 2023-01-01\ntoy==1.1 dated 2023-03-01\ntoy==1.2 dated 2023-05-01\n" +
		"toy==2.0rc1 dated 2023-06-15\ntoy==2.0 dated 2023-07-01\ntoy==2.1 dated 2023-09-01\n"
	withSolver = toy + "package solver 1.0 2.0 3.0\ntoy requires solver\n" +
		"solver==1.0 dated 2022-01-01\nsolver==2.0 dated 2023-02-01\nsolver==3.0 dated 2023-08-01\n"
	code  = "\n```python\nimport toy\ntoy.fit()\n```\n"
	fails = code + "Traceback (most recent call last):\n  File \"a.py\", line 2, in <module>\n    toy.fit()\nValueError: cannot fit\n"
)

func TestWhichEnvironmentIsTriedAndWhatItShows(t *testing.T) {
	// The answer is followed by words that its reason or its assumptions must contain. The report is dated 10 May 2023.
	for name, c := range map[string]struct{ world, text, want string }{
		"the stated release":         {toy + "bug toy==1.1", "toy 1.1" + fails, "yes on toy 1.1"},
		"the newest of the day":      {toy + "bug toy", fails, "yes toy 1.2, the newest release on 2023-05-09"},
		"the one that does not work": {toy + "bug toy==1.0", "It works in toy 1.2, and not in toy 1.0" + fails, "yes on toy 1.0"},
		"a number with no name":      {toy + "bug toy==1.0", "It broke in 1.0" + fails, "yes on toy 1.0"},
		"a pin":                      {toy + "bug toy==1.0", "`pip install toy==1.0`" + fails, "yes on toy 1.0"},
		"an older one":               {toy + "bug toy==1.1", fails, "yes did not reproduce on toy 1.2"},
		"a development build":        {toy + "bug toy>=2.0", "toy 2.0.dev3" + fails, "yes toy 2.0, because the reported version 2.0.dev3"},
		"only its release candidate": {toy + "bug toy==2.0rc1", "toy 2.0.dev3" + fails, "yes on toy 2.0rc1"},
		"a dependency of the day":    {withSolver + "bug solver==2.0", fails, "yes solver 2.0"},
		"a stated dependency":        {withSolver + "bug solver==1.0", fails + "```\ntoy==1.2\nsolver==1.0\n```", "yes on toy 1.2"},
		"the stated Python":          {"pythons 3.11 3.9\n" + toy + "bug python<3.10", "Python 3.9" + fails, "yes"},
		"a Python that is not here":  {toy + "bug toy", "Python 3.9" + fails, "yes instead of the reported 3.9"},
		"an old release with only its source": {
			"pythons 3.11 3.8\n" + toy + "toy==1.0 wheel source\ntoy==1.0 dated 2017-01-01\nbug toy==1.0", "toy 1.0" + fails, "yes on toy 1.0",
		},
		"a Python with a wheel": {"pythons 3.11 3.8\n" + toy + "toy==1.0 python <3.9\nbug toy==1.0", "toy 1.0" + fails, "yes Python 3.8"},

		"all is as stated":           {toy, "toy 1.2, Python 3.11, Linux" + fails, "no in 3 runs"},
		"one run in three fails":     {toy + "bug toy runs:0001", "toy 1.2, Python 3.11, Linux" + fails, "yes"},
		"no version":                 {toy, "Python 3.11, Linux" + fails, "unknown a different version of toy"},
		"no version of a dependency": {withSolver, "toy 1.2, Python 3.11, Linux" + fails, "unknown a different version of solver"},
		"no Python":                  {toy, "toy 1.2, Linux" + fails, "unknown does not state the Python version"},
		"another system":             {toy, "toy 1.2, Python 3.11, Windows" + fails, "unknown was on Windows"},
		"a build that is not here":   {toy, "toy 2.0.dev3, Python 3.11, Linux" + fails, "unknown which cannot be installed"},
		"a GPU":                      {toy, "toy 1.2, Python 3.11, Linux\n```\nimport toy\ntoy.fit('cuda')\n```\nValueError: no", "unknown a GPU"},
		"a line left out":            {toy, "toy 1.2, Python 3.11, Linux\n```\nimport toy\n...\ntoy.fit()\n```\nValueError: no", "unknown lines were skipped"},
		"code that only defines":     {toy, "toy 1.2, Python 3.11, Linux\n```\nimport toy\ndef f(): toy.fit()\n```\nValueError: no", "unknown failing call was run"},
		"no traceback":               {toy, "toy 1.2, Python 3.11, Linux" + code + "ValueError: cannot fit", "unknown failing call was run"},
		"only a version that works":  {toy, "It worked with toy 1.2. Python 3.11, Linux" + fails, "unknown a different version of toy"},
		"a package from git":         {toy, "toy 1.2, Python 3.11, Linux\n`pip install git+https://host/toy`" + fails, "unknown sources that were ignored"},
		"a type alone, and an input": {toy + "bug toy", "ValueError\n```\nimport sys, toy\ntoy.fit(sys.argv)\n```", "unknown a different error"},
		"another error":              {toy + "bug toy raises KeyError: 3", fails, "unknown a different error from the reported one: KeyError"},
		"no error is named":          {toy + "bug toy", code, "unknown names no error"},
		"no code":                    {toy, "It fails with ValueError: cannot fit", "unknown no Python code"},
		"no release can be imported": {toy + "toy broken", fails, "unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			world, err := simulated.Parse(c.world)
			if err != nil {
				t.Fatal(err)
			}
			request := Request{Report: issuetext.Read("", c.text), Date: time.Date(2023, time.May, 10, 0, 0, 0, 0, time.UTC)}
			result, err := Run(t.Context(), world, pyreader.New(""), request)
			if err != nil {
				t.Fatal(err)
			}
			text := result.Reproduces.Reason + strings.Join(result.Assumed, " ")
			if answer, words, _ := strings.Cut(c.want, " "); result.Reproduces.Answer != answer || !strings.Contains(text, words) {
				t.Errorf("got %s: %s", result.Reproduces.Answer, text)
			}
			if (result.Contents != nil) != (result.Reproduces.Answer == schemas.Yes) {
				t.Errorf("the bundle is %v", result.Contents)
			}
		})
	}
}

func TestTheCodeThatRuns(t *testing.T) {
	// Cells are joined by |, and undefined names follow a ?.
	for name, c := range map[string]struct{ text, want string }{
		"conventional imports":      {"```\nnp.sum(pd.NA, datetime(1), os.sep)\n```", "import numpy as np\nimport os\nimport pandas as pd\nfrom datetime import datetime|np.sum(pd.NA, datetime(1), os.sep)"},
		"a variable is no module":   {"```\nprint(pd, time)\n```", "?pd time"},
		"the data comes last":       {"```\nprint(a)\n```\nwith\n```\na = 1\n```", "a = 1|print(a)"},
		"a test is called":          {"```\ndef test_it(): pass\n```", "def test_it(): pass|test_it()"},
		"prose and output":          {"Version(s)\n```\na = 1\n```\n```\n[1, 2]\n0  1\n```", "a = 1"},
		"unmarked code":             {"I run\n\nimport toy\ntoy.fit()\n\nand it fails.", "import toy\ntoy.fit()"},
		"what depends on a gap":     {"```\na = load(path)\nprint(a)\nb = 1\n```", "b = 1?load path"},
		"what a gap would change":   {"```\nm = dict()\nm.update(rows)\nm['a']\nprint(m)\n```", "m = dict()?rows"},
		"a placeholder":             {"```\na = [...]\nprint(a)\nb = []\n# ... fill b ...\nprint(b)\n```", "b = []"},
		"a name that is set again":  {"```\na = <data>\nprint(a)\na = 1\nprint(a)\n```", "a = 1\nprint(a)"},
		"a module survives the gap": {"```\nimport toy\ntoy.plot(rows)\ntoy.fit()\n```", "import toy\ntoy.fit()?rows"},
	} {
		p, err := readProgram(t.Context(), pyreader.New(""), issuetext.Read("", c.text), "")
		if err != nil {
			t.Fatal(err)
		}
		l := p.layOut(nil)
		var cells []string
		for _, cell := range l.cells {
			cells = append(cells, strings.TrimSpace(cell.Source))
		}
		if got := strings.TrimSuffix(strings.Join(cells, "|")+"?"+strings.Join(l.undefined, " "), "?"); got != c.want {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
		}
	}
}

func TestAnExpectationIsNotCheckedOnPartOfTheCode(t *testing.T) {
	for text, taints := range map[string]bool{"toy.plot(rows)": true, "print(rows)": false} {
		p, err := readProgram(t.Context(), pyreader.New(""), issuetext.Read("", "```\nimport toy\n"+text+"\n```"), "toy.lines == 1")
		if err != nil || p.layOut(nil).taintsExpectation != taints {
			t.Errorf("%s: %v", text, err)
		}
	}
	if _, err := readProgram(t.Context(), pyreader.New(""), issuetext.Read("", ""), "a = 1"); err == nil {
		t.Error("a statement was accepted as an expression")
	}
}
