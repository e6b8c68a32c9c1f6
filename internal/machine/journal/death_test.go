package journal

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/schemas"
)

func TestDeath(t *testing.T) {
	const (
		aborted, segfault = "Fatal Python error: Aborted\n", "Fatal Python error: Segmentation fault\n"
		check             = "F tensor.cc:681] Check failed: IsAligned()"
		overflow          = "Fatal Python error: Cannot recover from stack overflow."
	)
	for _, c := range []struct {
		name, fault, words string
		ended              bool
		exit               *Exit
		want               string
	}{
		{name: "clean restart", ended: true},
		{name: "exit after the last cell", ended: true, exit: &Exit{Code: 1}},
		{name: "abort", fault: aborted, words: check + "\n", want: "death SIGABRT: " + check},
		{name: "crash while dumping", fault: aborted, exit: &Exit{Signal: "SIGSEGV"}, want: "death SIGABRT: Aborted"},
		{name: "segfault", fault: segfault, words: "epoch 3\n", want: "death SIGSEGV: Segmentation fault"},
		{name: "fault between cells", fault: "Fatal Python error: Bus error\n", ended: true, want: "death SIGBUS: Bus error"},
		{name: "division", fault: "Fatal Python error: Floating-point exception\n", want: "death SIGFPE: Floating-point exception"},
		{name: "instruction", fault: "Fatal Python error: Illegal instruction\n", want: "death SIGILL: Illegal instruction"},
		{name: "Windows", fault: "Windows fatal exception: access violation\n", want: "death SIGSEGV: Windows fatal exception: access violation"},
		{name: "hang", fault: "Timeout (0:00:05)!\n", exit: &Exit{Code: 1}, want: "hang Timeout: still running at the time limit"},
		{name: "os._exit", fault: "os._exit(3)\n", want: "death Exit: os._exit(3)"},
		{name: "native exit", words: "bad input\n", exit: &Exit{Code: 2}, want: "death Exit: bad input"},
		{name: "silent native exit", exit: &Exit{Code: 2}, want: "death Exit: exit status 2"},
		{name: "killed kernel", words: "epoch 3\n", want: "death Killed: killed, leaving no trace of the cause"},
		{name: "killed command", exit: &Exit{Signal: "SIGKILL"}, want: "death SIGKILL: killed by SIGKILL"},
		{name: "Py_FatalError", words: overflow + "\nPython runtime state: initialized\n", want: "death SIGABRT: " + overflow},
		{name: "the user's own faulthandler", words: segfault, want: "death SIGSEGV: Segmentation fault"},
		{name: "the user's own faulthandler after a check", words: check + "\n" + aborted, want: "death SIGABRT: " + check},
		{name: "a worker died and the command was killed", words: segfault + "\nepoch 3\n", exit: &Exit{Signal: "SIGKILL"}, want: "death SIGKILL: killed by SIGKILL"},
		{name: "a worker died and the cell ended", words: segfault, ended: true, exit: &Exit{}},
		{name: "a worker died and the kernel was restarted", words: segfault, ended: true},
	} {
		s := &Session{Fault: c.fault, StderrTail: c.words, Cells: []Cell{{JournalCell: schemas.JournalCell{Number: 1}}}}
		if c.ended {
			s.Cells[0].End = &schemas.JournalEnd{}
		}
		var got string
		if f := s.Death(c.exit); f != nil {
			got = f.Kind + " " + f.Type + ": " + f.Message
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
	if f := new(Session).Death(nil); f != nil {
		t.Errorf("a session without cells died: %+v", f)
	}
}

func TestFatalMessages(t *testing.T) {
	for _, c := range []struct {
		stderr    string
		onPurpose bool
		want      string
	}{
		{"2024-01-08 10:00:00.123456: F a/b.cc:7] no\n*** Check failure stack trace: ***\n    @ 0x7f\n", true, "F a/b.cc:7] no"},
		{"terminate called after throwing an instance of 'std::bad_alloc'\n  what():  std::bad_alloc\n", true, "what():  std::bad_alloc"},
		{" 10%|#  | 1/10\r\x1b[31mfree(): invalid pointer\x1b[0m\n", false, "free(): invalid pointer"},
		{"OMP: Error #15: Initializing libiomp5.so\nOMP: Hint This means\n", true, "OMP: Error #15: Initializing libiomp5.so"},
		{"LLVM ERROR: bad type\nA fatal signal was caught\n", true, "LLVM ERROR: bad type"},
		{"FATAL: no licence\nbye\n", true, "FATAL: no licence"},
		{"[LightGBM] [Fatal] bad label\n", false, "[LightGBM] [Fatal] bad label"},
		{"my own last words\n", true, "my own last words"},
		{"my own last words\n", false, ""},
		{"fatal: not a git repository\nepoch 3\n", false, ""},
		{"2024-01-08 10:00:00.123456: W a/b.cc:7] a non-fatal error\n", true, ""},
		{" 10%|#  | 1/10", true, ""},
	} {
		pick := crashMessage
		if c.onPurpose {
			pick = exitMessage
		}
		if got := pick(c.stderr); got != c.want {
			t.Errorf("%q, on purpose %t: got %q, want %q", c.stderr, c.onPurpose, got, c.want)
		}
	}
}

// thread writes a stack as faulthandler does, from calls such as "file line function", innermost first.
func thread(calls ...string) string {
	text := "\nThread 0x00007f0000000001 (most recent call first):\n"
	for _, call := range calls {
		parts := strings.SplitN(call, " ", 3)
		text += fmt.Sprintf("  File \"%s\", line %s in %s\n", parts[0], parts[1], parts[2])
	}
	return text
}

func TestStacks(t *testing.T) {
	s := session(t,
		`{"cell":{"number":1,"file":"/k/1.py","code":"def work():\n    crash()"}}`, `{"end":{"number":1}}`,
		`{"cell":{"number":2,"file":"<ipython-input-ab12>","code":"x = 1\nwork()"}}`)
	s.WorkDir = write(t, t.TempDir(), map[string]string{"é.py": "import os\nos.abort()\n"})
	const top, shell = "<ipython-input-7-ab12> 2 <cell line: 2>", "/env/IPython/core/interactiveshell.py 9 run_code"
	for _, c := range []struct {
		name, fault string
		want        []string // the failure's stack, then the other threads'
	}{
		{"from the cell on", thread(`\xe9.py 2 crash`, "/k/1.py 2 work", top, shell, "/env/tornado.py 1 start"), []string{"2:<module>:work() 1:work:crash() 0:crash:os.abort()"}},
		{"a worker runs a cell's function", thread("/k/1.py 2 work", "/env/t.py 1 run") + thread("/env/t.py 5 join", top), []string{"2:<module>:work() 0:join:", "1:work:crash()"}},
		{
			"only our own thread is left out", thread("/env/t.py 1 wait", "/env/reprobox/_watcher.py 1 watch") + thread("/env/file_watcher.py 1 poll") + thread(top),
			[]string{"2:<module>:work()", "0:poll:"},
		},
		{
			"our subpackages are left out", thread("/env/t.py 1 wait", "/env/reprobox/_watching/_watcher.py 1 watch") + thread("/env/reprobox/_running/_shell.py 1 system", top),
			[]string{"2:<module>:work()"},
		},
		{
			"the machinery of an exception's traceback", thread("/env/ipykernel/comm/comm.py 1 send", "/env/codeop.py 1 compile", "/env/importlib/_bootstrap_external.py 1 load", top),
			[]string{"2:<module>:work()"},
		},
		{
			"names like the machinery's", thread("/envs/ipykernel/lib/python3.11/os.py 1 a", "/tmp/ipykernel_7/1.py 1 b", "/src/reprobox/train.py 1 c", top),
			[]string{"2:<module>:work() 0:c: 0:b: 0:a:"},
		},
		{"the kernel's own thread", thread("/env/ipykernel/heartbeat.py 1 beat") + thread(top), []string{"2:<module>:work()", "0:beat:"}},
		{"no cell", thread("/env/t.py 1 run") + thread("/env/main.py ??? main"), []string{"0:main:", "0:run:"}},
		{"cut short", thread(top) + `  File "/env/t`, []string{"2:<module>:work()"}},
	} {
		frames, others := s.stacks("Fatal Python error: Aborted\n" + c.fault)
		var got []string
		for _, stack := range slices.Insert(others, 0, frames) {
			var calls []string
			for _, f := range stack {
				calls = append(calls, fmt.Sprintf("%d:%s:%s", f.Cell, f.Function, f.Code))
			}
			got = append(got, strings.Join(calls, " "))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
