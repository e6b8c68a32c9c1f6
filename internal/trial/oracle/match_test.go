package oracle

import (
	"testing"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

func inCell(statement int, code string) schemas.Frame {
	return schemas.Frame{File: "<cell 2>", Cell: 2, Function: "<module>", Statement: statement, Code: code}
}

func inModule(file, function string, statement int) schemas.Frame {
	return schemas.Frame{File: file, Local: true, Function: function, Statement: statement}
}

func inLibrary(file, function string) schemas.Frame {
	return schemas.Frame{File: file, Function: function}
}

func failure(kind, name, message string, frames ...schemas.Frame) *schemas.Failure {
	return &schemas.Failure{Kind: kind, Type: name, Message: message, Cell: 2, Frames: frames}
}

func raised(name, message string, frames ...schemas.Frame) *schemas.Failure {
	return failure(schemas.Exception, name, message, frames...)
}

func died(name, message string) *schemas.Failure { return failure(schemas.Death, name, message, call) }

func hung(frames ...schemas.Frame) *schemas.Failure {
	return failure(schemas.Hang, "Timeout", "still running at the time limit", frames...)
}

var (
	call  = inCell(3, "model.fit(x)")
	check = inLibrary("lib/checks.py", "check")
)

func TestMatch(t *testing.T) {
	comprehension := schemas.Frame{File: "<cell 2>", Cell: 2, Function: "<listcomp>", Statement: 9}
	relay := inLibrary("lib/execute.py", "quick_execute")
	for name, c := range map[string]struct {
		captured, got *schemas.Failure
		want          string
	}{
		"the same message from elsewhere": {raised("ValueError", "bad", call, check), raised("ValueError", "bad", call), schemas.Exact},
		"the same raiser with another message": {
			raised("ValueError", "bad", call, check), raised("ValueError", "worse", call, inLibrary("moved/checks.py", "check")), schemas.Exact,
		},
		"another raiser and another message": {raised("ValueError", "bad", call, check), raised("ValueError", "worse", call, inLibrary("lib/io.py", "read")), schemas.Weak},
		"a relay is not the raiser":          {raised("ValueError", "bad", call, relay), raised("ValueError", "worse", call, relay), schemas.Weak},
		"another type":                       {raised("ValueError", "bad", call, check), raised("TypeError", "bad", call, check), noMatch},
		"another statement":                  {raised("ValueError", "bad", call), raised("ValueError", "bad", inCell(4, "model.fit(x)")), noMatch},
		"another module": {
			raised("ValueError", "bad", call, inModule("a.py", "f", 1)), raised("ValueError", "bad", call, inModule("b.py", "f", 1)), noMatch,
		},
		"a callback that one release shows": {raised("ValueError", "bad", call), raised("ValueError", "bad", call, inModule("a.py", "f", 1)), schemas.Exact},
		"a comprehension with a frame and without": {
			raised("ValueError", "bad", call, comprehension, inModule("a.py", "f", 1)), raised("ValueError", "bad", call, inModule("a.py", "f", 1)), schemas.Exact,
		},
		"the user's own raise":  {raised("ValueError", "1", inCell(3, "raise ValueError(n)")), raised("ValueError", "2", inCell(3, "raise ValueError(n)")), schemas.Exact},
		"the user's own assert": {raised("AssertionError", "1", inCell(3, "assert ok, n")), raised("AssertionError", "2", inCell(3, "assert ok, n")), schemas.Exact},
		"native code under an assert": {
			raised("ValueError", "1", inCell(3, "assert f(x)")), raised("ValueError", "2", inCell(3, "assert f(x)")), schemas.Weak,
		},
		"native code under a call": {raised("ValueError", "bad", call), raised("ValueError", "worse", call), schemas.Weak},

		"one fatal check":            {died("SIGABRT", "F shape.cc:18] size >= 0"), died("SIGABRT", "F shape.cc:57] Check failed"), schemas.Exact},
		"another fatal check":        {died("SIGABRT", "F shape.cc:18] size >= 0"), died("SIGABRT", "F conv.cc:18] stride"), schemas.Weak},
		"another signal":             {died("SIGABRT", "Aborted"), died("SIGSEGV", "Aborted"), noMatch},
		"no trace, and then a kill":  {died(schemas.Killed, "killed"), died("SIGKILL", "killed by SIGKILL"), schemas.Exact},
		"no trace, and then an exit": {died(schemas.Killed, "killed"), died("Exit", "exit status 1"), schemas.Weak},
		"no trace, then a crash":     {died(schemas.Killed, "killed"), died("SIGSEGV", "Segmentation fault"), noMatch},
		"a death for an exception":   {raised("Exit", "1", call), died("Exit", "1"), noMatch},

		"another line of a busy loop": {hung(call, inModule("a.py", "spin", 4)), hung(call, inModule("a.py", "spin", 6)), schemas.Exact},
		"a hang in another callee":    {hung(call, check), hung(call, inLibrary("lib/io.py", "read")), schemas.Weak},
	} {
		process := trial.Process{Cell: 2, Death: c.got}
		if c.got.Kind == schemas.Exception {
			process = trial.Process{Cell: 2, Outcome: schemas.CellFailed, Done: true, Exception: c.got}
		}
		code := &trial.Code{Description: schemas.Description{Failure: *c.captured}}
		if got := For(trial.Spec{}, code).Judge(&trial.Observation{Processes: []trial.Process{process}}); got.Match != c.want {
			t.Errorf("%s: the match is %q, not %q (%s)", name, got.Match, c.want, got.Reason)
		}
	}
}
