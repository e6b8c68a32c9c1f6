package oracle

import (
	"strings"
	"testing"
	"time"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// fixture starts as a sandboxed run of two cells that passes, where the reporter had a ValueError.
type fixture struct {
	spec trial.Spec
	code trial.Code
	seen trial.Observation
}

func newFixture() *fixture {
	s := &fixture{}
	s.code.Cells, s.code.Failure = make([]schemas.Cell, 2), *raised("ValueError", "bad value 'Oslo'", call, check)
	s.seen = trial.Observation{
		Processes: []trial.Process{{Cell: 2, Outcome: schemas.CellOK, Done: true}}, Sandboxed: true, Fingerprint: &schemas.Fingerprint{},
		Allowed: trial.AppliedLimits{Time: time.Minute, Memory: 1 << 30, Output: 1 << 20},
	}
	return s
}

type change func(*fixture)

func raises(name, message string) change {
	return func(s *fixture) {
		s.seen.Processes[0].Outcome, s.seen.Processes[0].Exception = schemas.CellFailed, raised(name, message, call, check)
	}
}

func ends(death *schemas.Failure) change {
	return func(s *fixture) { s.seen.Processes[0] = trial.Process{Cell: 2, Death: death} }
}

func captured(f *schemas.Failure) change { return func(s *fixture) { s.code.Failure = *f } }
func limit(name string) change           { return func(s *fixture) { s.seen.Limit = name } }
func on(device string) change            { return func(s *fixture) { s.spec.Device = device } }

var (
	sameFailure = raises("ValueError", "bad value 'Oslo'")
	killed      = ends(died("SIGKILL", "killed by SIGKILL"))
)

func notStarted(s *fixture) { s.seen.Processes, s.seen.Fingerprint = nil, nil }
func synthetic(s *fixture)  { s.seen.StandIns = []string{"rows.csv"} }
func crashAtEnd(s *fixture) { s.seen.Processes[0].Death = died("SIGSEGV", "Segmentation fault") }
func reporterRanOutOfMemory(s *fixture) {
	s.code.Diagnosis = []schemas.Diagnosis{{ID: "out-of-memory"}}
}
func sawGPU(s *fixture) {
	s.seen.Fingerprint.Frameworks = []schemas.Framework{{Name: "torch", Devices: []string{"GPU:0"}}}
}

// explains reports whether a judgement prints a text, and keeps its advice out of its reason.
func explains(j Judgement, text string) bool {
	printed := (&trial.Explanation{Reason: j.Reason, Hints: j.Hints}).Err().Error()
	return strings.Contains(printed, text) && !strings.Contains(j.Reason, "--") && !strings.Contains(j.Reason, "hint:")
}

func TestJudge(t *testing.T) {
	const offline = "[Errno -3] Temporary failure in name resolution"
	untraced := captured(died(schemas.Killed, "killed"))
	for _, c := range []struct {
		name    string
		changes []change
		verdict schemas.Verdict
		says    string
	}{
		{"a pass", nil, schemas.Passed, "ran to completion"},
		{"the captured failure", []change{sameFailure}, schemas.Reproduced, "The same statement fails with ValueError: bad value"},
		{"another type", []change{raises("KeyError", "x")}, schemas.Different, "not with ValueError but with KeyError: x"},
		{"an earlier cell", []change{sameFailure, func(s *fixture) { s.seen.Processes[0].Exception.Cell = 1 }}, schemas.Different, "Cell 1 fails before"},
		{
			"a file that is not in the bundle", []change{raises("OSError", "no rows.csv"), func(s *fixture) { s.code.LeftOut = []string{"rows.csv"} }},
			schemas.Different, "The bundle does not contain rows.csv.\nhint: ask the reporter to capture again",
		},

		{"synthetic values in the message", []change{synthetic, raises("ValueError", "bad value 'zqbza'")}, schemas.Reproduced, "The same statement"},
		{"synthetic data and another message", []change{synthetic, raises("ValueError", "empty input")}, schemas.Different, "the cause may differ too"},

		{"no synthetic data", []change{notStarted, func(s *fixture) { s.seen.NotStarted = trial.Explain("They are too large.") }}, schemas.Inconclusive, "They are too large."},
		{"no Python process", []change{notStarted}, schemas.Inconclusive, "Python did not start running the code: it printed nothing"},
		{"a limit before the first cell", []change{notStarted, limit("output")}, schemas.Inconclusive, "Cell 1 reached the limit of 1.0 MiB"},
		{"the time limit", []change{killed, limit("time")}, schemas.Inconclusive, "Cell 2 was still running after 1m0s.\nhint: pass --timeout"},
		{"too many processes", []change{killed, limit("processes")}, schemas.Inconclusive, "more processes"},
		{"a full disk", []change{killed, limit("disk")}, schemas.Inconclusive, "disk was nearly full"},
		{"a limit after the end", []change{sameFailure, limit("time")}, schemas.Reproduced, ""},
		{"too few cells", []change{func(s *fixture) { s.seen.Processes[0].Cell = 1 }}, schemas.Inconclusive, "stopped after cell 1 of 2"},
		{"an interrupt", []change{func(s *fixture) { s.seen.Processes[0].Outcome = schemas.CellInterrupted }}, schemas.Inconclusive, "was interrupted"},
		{
			"a skipped magic in the failing cell",
			[]change{func(s *fixture) { s.seen.Processes[0].Notes = []schemas.Note{{Kind: schemas.NoteUnsupported, Cell: 2}} }},
			schemas.Inconclusive, "a pass proves nothing",
		},
		{
			"a skipped magic before it",
			[]change{func(s *fixture) { s.seen.Processes[0].Notes = []schemas.Note{{Kind: schemas.NoteUnsupported, Cell: 1}} }},
			schemas.Passed, "",
		},

		{"the blocked network", []change{raises("ValueError", offline)}, schemas.Inconclusive, "hint: pass --allow-network"},
		{
			"a refused download", []change{raises("ValueError", offline), func(s *fixture) { s.seen.Refusals = []string{"Too large.\nhint: allow more"} }},
			schemas.Inconclusive, "Too large.\nhint: allow more",
		},
		{
			"an open network that is down", []change{raises("ValueError", offline), func(s *fixture) { s.spec.Limits.AllowNetwork = true }},
			schemas.Inconclusive, "This machine, not the code",
		},
		{"a read-only folder", []change{raises("ValueError", "Read-only file system")}, schemas.Inconclusive, "The sandbox blocked cell 2"},
		{
			"a read-only folder with no sandbox", []change{raises("OSError", "Read-only file system"), func(s *fixture) { s.seen.Sandboxed = false }},
			schemas.Different, "",
		},
		{"a full disk under the captured raiser", []change{raises("ValueError", "No space left on device")}, schemas.Inconclusive, "This machine, not the code"},
		{
			"a full disk that was captured", []change{captured(raised("OSError", "No space left on device", call)), raises("OSError", "No space left on device")},
			schemas.Reproduced, "",
		},

		{"a crash at shutdown, for an exception", []change{crashAtEnd}, schemas.Passed, ""},
		{"a crash at shutdown, for a crash", []change{crashAtEnd, captured(died("SIGSEGV", "Segmentation fault"))}, schemas.Reproduced, ""},
		{"a kill from outside", []change{killed}, schemas.Inconclusive, "This machine, not the code"},
		{"a kill as captured", []change{killed, untraced}, schemas.Reproduced, ""},
		{"all memory, as captured", []change{killed, untraced, reporterRanOutOfMemory, limit("memory")}, schemas.Reproduced, "used all free memory"},
		{"all memory, unlike the capture", []change{killed, untraced, limit("memory")}, schemas.Inconclusive, "1.0 GiB of memory"},
		{
			"the user's own limit on memory", []change{killed, untraced, reporterRanOutOfMemory, limit("memory"), func(s *fixture) { s.spec.Limits.MaxMemory = 1 << 30 }},
			schemas.Inconclusive, "hint: pass --max-memory",
		},
		{"the captured hang", []change{captured(hung(call, check)), ends(hung(call, check))}, schemas.Reproduced, ""},
		{
			"a hang elsewhere", []change{captured(hung(call, inModule("a.py", "f", 1))), ends(hung(call, inModule("b.py", "g", 1)))},
			schemas.Inconclusive, "not where the captured run hung",
		},

		{"a GPU as asked", []change{on(trial.GPU), sawGPU}, schemas.Passed, ""},
		{"no GPU, and a pass", []change{on(trial.GPU)}, schemas.Inconclusive, "found none"},
		{"no GPU, and the failure", []change{on(trial.GPU), sameFailure}, schemas.Inconclusive, "found none"},
		{"a GPU that could not be hidden", []change{on(trial.CPU), sawGPU}, schemas.Inconclusive, "The CPU was requested"},
	} {
		s := newFixture()
		for _, apply := range c.changes {
			apply(s)
		}
		got := Judge(s.spec, &s.code, &s.seen)
		if got.Verdict != c.verdict || !explains(got, c.says) || (got.Match != "") != (got.Verdict == schemas.Reproduced) {
			t.Errorf("%s: got %+v", c.name, got)
		}
	}
}
