package oracle

import (
	"testing"
	"time"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

func fails(f *schemas.Failure) change {
	return func(s *fixture) { s.seen.Processes[0].Outcome, s.seen.Processes[0].Exception = schemas.CellFailed, f }
}

func both(there, here *schemas.Failure) []change { return []change{captured(there), fails(here)} }

func status(code, line, lastError string) *schemas.Failure {
	f := raised("SystemExit", code, inCell(3, line))
	f.LastError = &lastError
	return f
}

func causedBy(name, message string, cause *schemas.Failure) *schemas.Failure {
	f := raised(name, message, call, check)
	f.Causes = []schemas.Cause{{Type: cause.Type, Message: cause.Message}}
	return f
}

func inChild(name, message string) *schemas.Failure {
	f := raised(name, message, inModule("train.py", "main", 4))
	f.Process, f.Wrappers = "python train.py", []schemas.Failure{*raised("CalledProcessError", "exit status 1", call)}
	return f
}

func launcher(lastError string) *schemas.Failure {
	f := raised("CalledProcessError", "exit status 1", call)
	f.LastError = &lastError
	return f
}

func caught(lastError string) *schemas.Failure {
	f := raised("ValueError", "x", call, check)
	f.Caught, f.LastError, f.Wrappers = true, &lastError, []schemas.Failure{*raised("SystemExit", "1", inCell(3, "sys.exit(main())"))}
	return f
}

func inTest(id string) *schemas.Failure {
	f := raised("AssertionError", "assert 1 == 2", inModule("test_a.py", "test_x", 2))
	f.Test = id
	return f
}

func outcome(of string) change {
	return func(s *fixture) { s.seen.Processes[0].Tests = map[string]string{"test_a.py::test_x": of} }
}

func noted(kind string) change {
	return func(s *fixture) {
		s.seen.Processes[0].Notes = []schemas.Note{{Kind: kind, Cell: 2, Text: "line 3 did not run"}}
	}
}

func reporterHadGPU(s *fixture) {
	s.code.Fingerprint.Frameworks = []schemas.Framework{{Name: "torch", Devices: []string{"GPU:0"}}}
}
func checkPassed(s *fixture) { s.code.Check = &schemas.Check{Verdict: schemas.Passed} }
func controlled(s *fixture)  { s.spec.Controlled = true }

func TestEveryVerdictNeedsEvidence(t *testing.T) {
	const exit = "sys.exit(main())"
	named := func(kind, there, here string) []change {
		return both(raised(kind, there, call, check), raised(kind, here, call, check))
	}
	test, ssl := captured(inTest("test_a.py::test_x")), raised("SSLError", "wrong version number")
	for _, c := range []struct {
		name    string
		changes []change
		verdict schemas.Verdict
		says    string
	}{
		{"one child's failure", both(inChild("ValueError", "x"), inChild("ValueError", "x")), schemas.Reproduced, "The same statement"},
		{"two failures under one launcher", both(inChild("ValueError", "x"), inChild("OSError", "y")), schemas.Different, "not with ValueError"},
		{"a launcher that quotes the child", both(launcher("ValueError: x"), inChild("ValueError", "x")), schemas.Reproduced, "Weak"},
		{"a launcher that quotes another", both(launcher("OSError: y"), inChild("ValueError", "x")), schemas.Different, ""},
		{"a child that is not seen", both(inChild("ValueError", "x"), launcher("sh: python: not found")), schemas.Different, "not found"},

		{"a status and its last error", both(status("1", exit, "loss 0.51 is high"), status("1", exit, "loss 0.53 is high")), schemas.Reproduced, "Weak"},
		{"another status", both(status("1", exit, "bad row"), status("2", exit, "bad row")), schemas.Different, ""},
		{"another last error", both(status("1", exit, "bad row"), status("1", exit, "no file")), schemas.Different, "after printing: no file"},
		{"a synthetic word for a masked one", both(status("1", exit, "bad name zqtexta"), status("1", exit, "bad name zqbza")), schemas.Reproduced, "Weak"},
		{"a number for a masked one", both(status("1", exit, "bad age zqnuma"), status("1", exit, "bad age 7")), schemas.Reproduced, "Weak"},
		{"a real word for a masked one", both(status("1", exit, "out of zqtexta"), status("1", exit, "out of memory")), schemas.Inconclusive, "nothing shows"},
		{"a silent status", both(status("1", exit, ""), status("1", exit, "")), schemas.Inconclusive, "nothing shows"},
		{"a literal status", both(status("3", "sys.exit(3)", ""), status("3", "sys.exit(3)", "")), schemas.Reproduced, "Weak"},
		{"an exit with another message", both(status("no data", exit, ""), status("no model", exit, "")), schemas.Different, ""},
		{"a handled exception", both(caught("failed: x"), caught("failed: x")), schemas.Reproduced, ""},
		{"an exit for another reason after it", both(caught("failed: x"), caught("no GPU left")), schemas.Different, ""},

		{"one root cause", both(causedBy("URLError", "a", ssl), causedBy("URLError", "b", ssl)), schemas.Reproduced, ""},
		{"another root cause", both(causedBy("RuntimeError", "failed", ssl), causedBy("RuntimeError", "failed", raised("KeyError", "1"))), schemas.Different, "KeyError"},
		{
			"a release that wraps the old exception",
			both(causedBy("TypeError", "agg failed", raised("TypeError", "no number")), causedBy("TypeError", "no number", raised("ValueError", "malformed"))),
			schemas.Reproduced, "Weak",
		},
		{
			"one wrapper around two roots",
			both(causedBy("TypeError", "failed", raised("TypeError", "no number")), causedBy("TypeError", "failed", raised("ValueError", "malformed"))),
			schemas.Different, "",
		},
		{"a wrapping exception alone", named("URLError", "bad certificate", "timed out"), schemas.Different, ""},

		{"another module", named("ModuleNotFoundError", "No module named 'distutils'", "No module named 'six'"), schemas.Different, "'six'"},
		{"another attribute", named("AttributeError", "'A' object has no attribute 'x'", "'A' object has no attribute 'y'"), schemas.Different, ""},
		{"the attribute in another message", named("AttributeError", "`np.bool8` was removed", "module 'np' has no attribute 'bool8'"), schemas.Reproduced, ""},
		{"another key", named("KeyError", "'age'", "'income'"), schemas.Different, ""},
		{"a list of the keys that there are", named("KeyError", "'The task qa is gone'", `"Unknown task qa, available tasks are ['asr', 'ner']"`), schemas.Reproduced, ""},
		{"another key, before such a list", named("KeyError", "'qa'", `"Unknown task 'sum', available tasks are ['qa', 'ner']"`), schemas.Different, ""},
		{"another file", named("OSError", "No such file or directory: '/a/b/x.csv'", "No such file or directory: '/a/b/y.csv'"), schemas.Different, ""},
		{"another file, with words in its path", named("OSError", "No such file or directory: 'all valid data/x.csv'", "No such file or directory: 'all valid data/y.csv'"), schemas.Different, ""},
		{"a temporary file", named("OSError", "No such file or directory: '/a/tmpab12cd34'", "No such file or directory: '/a/tmpzz12cd34'"), schemas.Reproduced, ""},

		{"the test fails", []change{test, fails(inTest("test_a.py::test_x"))}, schemas.Reproduced, ""},
		{"only another test fails", []change{test, outcome(schemas.TestPassed), fails(inTest("test_a.py::test_y"))}, schemas.Passed, "test_x passes"},
		{"a skipped test", []change{test, outcome(schemas.TestSkipped)}, schemas.Inconclusive, "was skipped"},
		{"a test that is not collected", []change{test, fails(inTest("test_a.py"))}, schemas.Inconclusive, "could not be collected"},
		{"a test that is not there", []change{test}, schemas.Inconclusive, "did not run"},

		{"a skipped statement", []change{noted(schemas.NoteSkipped)}, schemas.Inconclusive, "line 3 did not run"},
		{"a function that nothing called", []change{noted(schemas.NoteNotCalled)}, schemas.Inconclusive, "did not run"},
		{"a callback that another release does not call", []change{noted(schemas.NoteNotCalled), func(s *fixture) { s.spec = s.spec.With(trial.Release("a", "1")) }}, schemas.Passed, ""},
		{"or another date", []change{noted(schemas.NoteNotCalled), func(s *fixture) { s.spec.Environment.AsOf = time.Unix(1e9, 0) }}, schemas.Passed, ""},
		{"or another image", []change{noted(schemas.NoteNotCalled), controlled, func(s *fixture) { s.spec.Environment.Image = "older" }}, schemas.Passed, ""},
		{"a missing GPU", []change{reporterHadGPU}, schemas.Inconclusive, "--device cpu"},
		{"the CPU as asked", []change{reporterHadGPU, on(trial.CPU)}, schemas.Passed, ""},
		{"a framework that asks for a GPU", []change{raises("AssertionError", "Torch not compiled with CUDA enabled")}, schemas.Inconclusive, "needs a GPU"},
		{"a bundle whose check passed", []change{checkPassed}, schemas.Inconclusive, "the bundle's check"},
		{"a pass beside a failure seen here", []change{checkPassed, reporterHadGPU, controlled}, schemas.Passed, ""},
		{"a refused connection, as captured", named("OSError", "Connection refused", "Connection refused"), schemas.Inconclusive, "--allow-network"},
		{"no loopback", []change{raises("OSError", "Network is unreachable"), func(s *fixture) { s.seen.NoLoopback = true }}, schemas.Inconclusive, "no loopback"},
		{"another Python", []change{func(s *fixture) { s.seen.Processes[0].OtherPython = "/usr/bin/python3" }}, schemas.Inconclusive, "/usr/bin/python3"},
		{
			"another encoding", []change{captured(raised("UnicodeDecodeError", "x", call)), func(s *fixture) { s.code.Fingerprint.Python.Encoding = "cp1252" }},
			schemas.Inconclusive, "cp1252",
		},
	} {
		s := newFixture()
		for _, apply := range c.changes {
			apply(s)
		}
		got := Judge(s.spec, &s.code, &s.seen)
		if got.Verdict != c.verdict || !explains(got, c.says) {
			t.Errorf("%s: got %+v", c.name, got)
		}
	}
}
