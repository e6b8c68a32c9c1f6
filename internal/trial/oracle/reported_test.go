package oracle

import (
	"slices"
	"testing"

	"github.com/reprobox/reprobox/internal/evidence/issuetext"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// raisedIn returns a failure whose innermost frame is a line in a library's function, or in the cell for "".
func raisedIn(function, line, kind, message string) *schemas.Failure {
	failure := &schemas.Failure{Kind: schemas.Exception, Type: kind, Message: message, Cell: 1, Frames: []schemas.Frame{{Cell: 1, Line: 1, Code: line}}}
	if function != "" {
		failure.Frames = append(failure.Frames, schemas.Frame{File: "toy/core.py", Function: function, Code: line})
	}
	return failure
}

func TestARunMustAgreeWithTheReport(t *testing.T) {
	const inFit = "Traceback (most recent call last):\n  File \"/site-packages/toy/core.py\", line 1, in fit\n    x\n"
	missing := raisedIn("", "import mine", "ModuleNotFoundError", "No module named 'mine'")
	missing.MissingModule = "mine"
	for name, c := range map[string]struct {
		text      string
		got       *schemas.Failure
		asWritten bool
		want      bool
	}{
		"the same message":                         {"KeyError: 'a'", raisedIn("fit", "", "KeyError", "'a'"), false, true},
		"other numbers":                            {"ValueError: got 3 rows of 5", raisedIn("fit", "", "ValueError", "got 10 rows of 12"), false, true},
		"cut short":                                {"ValueError: cannot fit an ...", raisedIn("fit", "", "ValueError", "cannot fit an empty table"), false, true},
		"followed by other text":                   {"I get ValueError: cannot fit when I run it", raisedIn("fit", "", "ValueError", "cannot fit"), false, true},
		"quoted with no type":                      {"It says the table must have two columns.", raisedIn("fit", "", "ValueError", "the table must have two columns"), false, true},
		"another key":                              {"KeyError: 'a'", raisedIn("fit", "", "KeyError", "'b'"), true, false},
		"a longer key":                             {"KeyError: 'a b'", raisedIn("fit", "", "KeyError", "'a'"), true, false},
		"a traceback that is cut":                  {"KeyError  " + inFit, raisedIn("fit", "", "KeyError", "'a'"), true, true},
		"a cut traceback of another call":          {"KeyError  " + inFit, raisedIn("load", "", "KeyError", "'a'"), true, false},
		"the type alone, around a missing package": {"It raises BuildError", raisedIn("fit", "", "BuildError", "ImportError: No module named 'cc'"), true, false},
		"the inner message is quoted": {
			"It says: the output would be negative here", raisedIn("fit", "", "ValueError", "Exception encountered when calling A.\n\nThe output would be negative here"), false, true,
		},
		"an assertion about the machine":     {"The mean is wrong", raisedIn("", "assert torch.cuda.is_available()", "AssertionError", ""), true, false},
		"another type":                       {"TypeError: cannot fit", raisedIn("fit", "", "ValueError", "cannot fit"), true, false},
		"another attribute":                  {"AttributeError: 'A' object has no attribute 'b'", raisedIn("", "", "AttributeError", "'A' object has no attribute 'c'"), true, false},
		"a common message elsewhere":         {inFit + "IndexError: list index out of range", raisedIn("load", "a[0]", "IndexError", "list index out of range"), true, false},
		"a library's own message, elsewhere": {inFit + "ValueError: cannot fit", raisedIn("check", "raise ValueError(", "ValueError", "cannot fit"), false, true},
		"another error inside": {
			"```\n" + inFit + "ValueError: Exception encountered when calling Dense.\nbad rank of input\n```",
			raisedIn("fit", "", "ValueError", "Exception encountered when calling Dense.\n\nunknown data type"), true, false,
		},
		"the type alone":                  {"It raises ValueError", raisedIn("fit", "", "ValueError", "no"), true, true},
		"the type alone, after repairs":   {"It raises ValueError", raisedIn("fit", "", "ValueError", "no"), false, false},
		"the type alone, of a wrong call": {"It raises TypeError", raisedIn("", "fit(new=1)", "TypeError", "unexpected keyword"), true, false},
		"the reporter's assertion":        {"The mean is wrong", raisedIn("", "assert a == 1", "AssertionError", ""), true, true},
		"a library's assertion":           {"The mean is wrong", raisedIn("fit", "fit()", "AssertionError", ""), true, false},
		"no error is named":               {"The mean is wrong", raisedIn("fit", "", "ValueError", "no"), true, false},
		"a crash":                         {"It segfaults", &schemas.Failure{Kind: schemas.Death, Type: "SIGSEGV", Cell: 1}, false, true},
		"another crash":                   {"It segfaults", &schemas.Failure{Kind: schemas.Death, Type: "SIGABRT", Cell: 1}, true, false},
		"an undefined name":               {"NameError: name 'df' is not defined", raisedIn("", "", "NameError", "name 'df' is not defined"), true, false},
		"a library's undefined name":      {"NameError: name 'df' is not defined", raisedIn("fit", "", "NameError", "name 'df' is not defined"), true, true},
		"a missing file":                  {"OSError: my.csv not found", raisedIn("load", "", "OSError", "my.csv not found"), true, false},
		"a library's missing file":        {"FileNotFoundError: font.ttf", raisedIn("load", "", "FileNotFoundError", "font.ttf"), true, true},
		"a missing module":                {"ModuleNotFoundError: No module named 'mine'", missing, true, false},
	} {
		report := issuetext.Read("", c.text)
		code := &trial.Code{Cells: []schemas.Cell{{Number: 1, Source: `load("data/my.csv")`}}}
		code.Reported = &trial.Reported{Errors: report.Errors, Text: report.Observed, AsWritten: c.asWritten}
		seen := &trial.Observation{Fingerprint: &schemas.Fingerprint{}, Processes: []trial.Process{{Cell: 1, Done: true, Exception: c.got}}}
		if j := Judge(trial.Spec{}, code, seen); (j.Verdict == schemas.Reproduced) != c.want {
			t.Errorf("%s: got %s: %s", name, j.Verdict, j.Reason)
		}
	}
}

func TestSameBug(t *testing.T) {
	first := raisedIn("fit", "columns[name]", "KeyError", "'a'")
	for name, c := range map[string]struct {
		a, b *schemas.Failure
		want bool
	}{
		"other data":       {first, raisedIn("fit", "columns[name]", "KeyError", "'b'"), true},
		"another line":     {first, raisedIn("fit", "rows[name]", "KeyError", "'b'"), false},
		"another function": {first, raisedIn("load", "columns[name]", "KeyError", "'a'"), false},
		"another message":  {raisedIn("run", "native()", "Error", "too wide"), raisedIn("run", "native()", "Error", "too long"), false},
		"two assertions":   {raisedIn("", "assert a", "AssertionError", ""), raisedIn("", "assert a", "AssertionError", ""), false},
		"a removed name": {
			raisedIn("", "a.b", "AttributeError", "'A' object has no attribute 'b'"), raisedIn("", "c.b", "AttributeError", "'A' object has no attribute 'b'"), true,
		},
	} {
		if SameBug(c.a, c.b, true) != c.want {
			t.Errorf("%s: got %t", name, !c.want)
		}
	}
}

func TestASharedHelperFunctionDoesNotMakeTwoBugsTheSame(t *testing.T) {
	calledBy := func(caller, message string) *schemas.Failure {
		failure := raisedIn("check", "raise TypeError(text)", "TypeError", message)
		failure.Frames = slices.Insert(failure.Frames, 1, schemas.Frame{File: "toy/core.py", Function: caller})
		return failure
	}
	add := calledBy("add", "got 'str'")
	if SameBug(add, calledBy("scale", "got 'list'"), true) || SameBug(add, calledBy("scale", "got 'str'"), false) || !SameBug(add, calledBy("scale", "got 'str'"), true) {
		t.Error("failures from two callers should match only with the same message and the same release")
	}
}

func TestAnExampleForComparisonIsNotTheBug(t *testing.T) {
	const quoting = "Traceback (most recent call last):\n  File \"a.py\", line 2, in <module>\n    add(c, d)\n"
	for text, want := range map[string]bool{
		"ValueError: cannot add 3 rows to 4": true, "ValueError: cannot add 5 rows to 6": false, quoting + "ValueError: cannot add 3 rows to 4": false,
	} {
		code := &trial.Code{Cells: []schemas.Cell{{Number: 1, Source: "add(a, b)\nadd(c, d)\n"}}}
		code.Reported = &trial.Reported{Errors: issuetext.Read("", text).Errors, LastCell: 1, LastLine: 2}
		if got := (reported{code}).agreement(raisedIn("add", "", "ValueError", "cannot add 3 rows to 4")); (got != "") != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}
