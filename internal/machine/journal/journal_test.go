package journal

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/reprobox/reprobox/schemas"
)

const (
	start = `{"start":{"version":1}}` + "\n"
	cell1 = `{"cell":{"number":1}}` + "\n"
	end1  = `{"end":{"number":1,"outcome":"ok"}}` + "\n"
)

func write(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func session(t *testing.T, lines ...string) *Session {
	t.Helper()
	s, err := parse(strings.NewReader(start + strings.Join(lines, "\n") + "\n"))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestParse(t *testing.T) {
	for _, c := range []struct {
		name, text string
		ended      []bool
		err        string
	}{
		{name: "whole", text: start + cell1 + end1, ended: []bool{true}},
		{name: "truncated last line", text: start + cell1 + end1[:12], ended: []bool{false}},
		{name: "unknown event", text: start + `{"later":{}}` + "\n" + cell1, ended: []bool{false}},
		{name: "long line", text: start + `{"cell":{"number":1,"code":"` + strings.Repeat("x", 1<<20) + "\"}}\n", ended: []bool{false}},
		{name: "truncated first line", text: start[:9], err: "start event is missing"},
		{name: "damage in the middle", text: start + "{\n" + cell1, err: "line 2"},
		{name: "newer version", text: `{"start":{"version":99}}` + "\n", err: "upgrade"},
		{name: "newer version of another shape", text: `{"start":{"python":"3.20","version":99}}` + "\n", err: "upgrade"},
		{name: "repeated cell", text: start + cell1 + cell1, err: "cell 1 follows cell 1"},
		{name: "end without a cell", text: start + `{"end":{"number":0}}` + "\n", err: "cell 0 ends"},
	} {
		s, err := parse(strings.NewReader(c.text))
		if err != nil || c.err != "" {
			if err == nil || c.err == "" || !strings.Contains(err.Error(), c.err) {
				t.Errorf("%s: got error %v, want %q", c.name, err, c.err)
			}
			continue
		}
		var ended []bool
		for _, cell := range s.Cells {
			ended = append(ended, cell.End != nil)
		}
		if !slices.Equal(ended, c.ended) {
			t.Errorf("%s: cells ended %v, want %v", c.name, ended, c.ended)
		}
	}
}

func TestStateAtACell(t *testing.T) {
	s := session(t,
		`{"cell":{"number":1,"variables":[{"name":"x","type":"list"},{"name":"old"}]}}`,
		`{"process":{"path":["a","b"],"libraries":["one"],"environment":{"TZ":"UTC"}}}`,
		`{"end":{"number":1,"frame_variables":[{"name":"local"}],"failure":{"type":"KeyError"}}}`,
		`{"cell":{"number":2}}`,
		`{"process":{"path":["c","a"],"libraries":["two"]}}`,
		`{"end":{"number":2,"variables":[{"name":"x","type":"dict"}],"gone":["old"],"failure":{"type":"UsageError","module":"IPython.core.error"}}}`)
	for _, c := range []struct{ got, want any }{
		{s.Variables(1), []schemas.Variable{{Name: "old"}, {Name: "x", Type: "list"}, {Name: "local"}}},
		{s.Variables(2), []schemas.Variable{{Name: "x", Type: "dict"}}},
		{s.Process(1).Libraries, []string{"one"}},
		{s.Process(2).Libraries, []string{"one", "two"}},
		{s.Process(2).Path, []string{"c", "a", "b"}},
		{s.Process(1).Path, []string{"a", "b"}},
		{s.Process(2).Environment, map[string]string{"TZ": "UTC"}},
		{s.LastFailure(), &schemas.Failure{Kind: schemas.Exception, Type: "KeyError", Cell: 1}},
	} {
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("got %+v, want %+v", c.got, c.want)
		}
	}
}

func TestPlace(t *testing.T) {
	root := t.TempDir()
	s := &Session{JournalStart: schemas.JournalStart{WorkDir: root, Stdlib: filepath.Join(root, "env", "lib")}}
	failure := &schemas.Failure{
		Frames:  []schemas.Frame{{File: "123.py", Cell: 2, Statement: 1}, {File: filepath.Join(root, "pkg", "mine.py"), Statement: 1}},
		Threads: [][]schemas.Frame{{{File: filepath.Join(s.Stdlib, "threading.py"), Statement: 1}}},
		Causes:  []schemas.Cause{{Frames: []schemas.Frame{{File: filepath.Join(s.Stdlib, "site-packages", "a", "b.py")}}}},
	}
	s.MakePathsPortable(failure, func(file string) bool { return filepath.Base(file) == "mine.py" })
	want := []schemas.Frame{{File: "<cell 2>", Cell: 2, Statement: 1}, {File: "pkg/mine.py", Local: true, Statement: 1}, {File: "threading.py"}, {File: "a/b.py"}}
	if got := slices.Concat(failure.Frames, failure.Threads[0], failure.Causes[0].Frames); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestStderrTail(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"second\n":         {"stderr.log": "first\nsecond\n"},
		"new\n":            {"stderr.log": "new\n"}, // emptied by a child
		"older\nrotated\n": {"stderr.log.1": "rt of a line\nolder\n", "stderr.log": "rotated\n"},
		"":                 {},
	} {
		files["journal.jsonl"] = start + `{"cell":{"number":1,"stderr_offset":6}}` + "\n"
		s, err := Read(write(t, t.TempDir(), files))
		if err != nil {
			t.Fatal(err)
		}
		if s.StderrTail != want {
			t.Errorf("got %q, want %q", s.StderrTail, want)
		}
	}
}

func TestTail(t *testing.T) {
	log := filepath.Join(write(t, t.TempDir(), map[string]string{"log": "one\ntwo\nthree\n"}), "log")
	for limit, want := range map[int64]string{14: "one\ntwo\nthree\n", 8: "three\n", 3: "ee\n"} {
		if got, cut := Tail(log, limit); got != want || cut != (limit < 14) {
			t.Errorf("Tail(%d) = %q, %t; want %q", limit, got, cut, want)
		}
	}
}

func TestLastDead(t *testing.T) {
	home := t.TempDir()
	if got := LastDead(home); got != "" {
		t.Errorf("an empty home has %q", got)
	}
	for i, name := range []string{"died-before", "died-last", "restarted", "running", "no-kernel"} {
		files := map[string]string{"journal.jsonl": start + cell1, "lock": ""}
		switch name {
		case "restarted":
			files["journal.jsonl"] += end1
		case "no-kernel":
			delete(files, "lock")
		}
		dir := write(t, filepath.Join(home, "journals", name), files)
		if err := os.Chtimes(filepath.Join(dir, "journal.jsonl"), time.Time{}, time.Unix(1e9+60*int64(i), 0)); err != nil {
			t.Fatal(err)
		}
	}
	lock := flock.New(filepath.Join(home, "journals", "running", "lock"))
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	if got := LastDead(home); filepath.Base(got) != "died-last" {
		t.Errorf("got %q, want died-last", got)
	}
}
