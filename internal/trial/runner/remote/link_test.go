package remote

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// fakeConn is a connection to a server in this process.
type fakeConn struct {
	t       *testing.T
	server  *server
	dir     string
	answers chan []byte
	closed  chan struct{}
	close   func()

	mutex sync.Mutex
	files []string
}

func connect(t *testing.T, far trial.Runner) (*link, *fakeConn) {
	w := &fakeConn{t: t, dir: t.TempDir(), answers: make(chan []byte, 16), closed: make(chan struct{})}
	w.close = sync.OnceFunc(func() { close(w.closed) })
	w.server = &server{start: func(string, sources) (trial.Runner, error) { return far, nil }}
	t.Cleanup(w.close)
	return newLink(w, "ssh://far", writeFile(t, "bundle", "")), w
}

func writeFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (w *fakeConn) Send(message any, files map[string]string) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for name, path := range files {
		w.files = append(w.files, name)
		there := filepath.Join(w.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(there), 0o700), os.Link(path, there)); err != nil {
			return err
		}
	}
	encoded, _ := json.Marshal(message)
	if work := w.server.handle(w.t.Context(), encoded, w.dir); work != nil {
		go work(func(reply any) {
			line, _ := json.Marshal(reply)
			w.answers <- line
		})
	}
	return nil
}

func (w *fakeConn) Receive(message any) error {
	select {
	case line := <-w.answers:
		return json.Unmarshal(line, message)
	case <-w.closed:
		return io.EOF
	}
}

func (w *fakeConn) Close() error {
	w.close()
	return nil
}

// fakeRemote answers a run with its wheel's content. Its Prepare finds a conflict or, for "slow", waits to be cancelled.
type fakeRemote struct{ waiting, cancelled chan struct{} }

func newFakeRemote() fakeRemote { return fakeRemote{make(chan struct{}), make(chan struct{})} }

func (fakeRemote) Run(_ context.Context, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
	progress.Report("running the code")
	content, err := os.ReadFile(spec.Environment.With[0].Wheel)
	return &schemas.Replay{Reason: string(content), Hints: []string{"use " + string(content)}}, err
}

func (f fakeRemote) Prepare(ctx context.Context, spec trial.Spec) error {
	if spec.Environment.With[0].Name != "slow" {
		return &trial.UnbuildableError{Explanation: *trial.Explain("conflict").WithHint("pin less")}
	}
	close(f.waiting)
	<-ctx.Done()
	close(f.cancelled)
	return ctx.Err()
}

func (fakeRemote) Machine(context.Context, trial.Spec) (trial.Machine, error) {
	return trial.Machine{Platform: trial.Platform{OS: "linux", Arch: "arm64"}}, nil
}

func ask(ctx context.Context, l *link, what, with string) (answer, error) {
	return l.exchange(ctx, request{Version: version, Ask: what, Spec: trial.Spec{}.With(trial.ParseChanges(with)[0])}, trial.Progress{})
}

func TestCancellingOneRequestLeavesTheOthers(t *testing.T) {
	far := newFakeRemote()
	l, _ := connect(t, far)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = ask(ctx, l, askPrepare, "slow") }()
	<-far.waiting
	if last, err := ask(t.Context(), l, askMachine, "x"); err != nil || last.Machine.Arch != "arm64" {
		t.Errorf("beside a slow request: %+v, %v", last, err)
	}
	cancel()
	<-far.cancelled
	if last, err := ask(t.Context(), l, askPrepare, "x"); err != nil || last.Unbuildable == nil || last.Unbuildable.Error() != "conflict\nhint: pin less" {
		t.Errorf("after its cancellation: %+v, %v", last, err)
	}
}

func TestEachFileIsSentOnceAndWheelsWithTheSameNameAreKeptSeparate(t *testing.T) {
	l, w := connect(t, newFakeRemote())
	const name = "toy-1.0-py3-none-any.whl"
	wheels := map[string]string{"before": writeFile(t, name, "before"), "after": writeFile(t, name, "after")}
	for _, want := range []string{"before", "after", "before"} {
		var steps []string
		sent := request{Version: version, Ask: askRun, Spec: trial.Spec{}.With(trial.Change{Wheel: wheels[want]})}
		last, err := l.exchange(t.Context(), sent, trial.Progress{Step: func(step string) { steps = append(steps, step) }})
		if err != nil || last.Result.Reason != want || strings.Join(steps, "") != "running the code on ssh://far" {
			t.Errorf("%s: %+v after %q, %v", want, last.Result, steps, err)
		}
	}
	if len(w.files) != 3 {
		t.Errorf("sent %v", w.files)
	}
}

func TestHintsAreMaskedLikeTheReason(t *testing.T) {
	home := filepath.Join(t.TempDir(), "someone")
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	l, _ := connect(t, newFakeRemote())
	wheel := writeFile(t, "toy-1.0-py3-none-any.whl", filepath.Join(home, "python"))
	last, err := l.exchange(t.Context(), request{Version: version, Ask: askRun, Spec: trial.Spec{}.With(trial.Change{Wheel: wheel})}, trial.Progress{})
	if err != nil {
		t.Fatal(err)
	}
	if run := last.Result; strings.Contains(run.Reason, home) || !slices.Equal(run.Hints, []string{"use " + run.Reason}) {
		t.Errorf("got %q and %q", run.Reason, run.Hints)
	}
}

func TestALostConnectionEndsPendingRequests(t *testing.T) {
	far := newFakeRemote()
	l, w := connect(t, far)
	go func() {
		<-far.waiting
		w.close()
	}()
	if _, err := ask(t.Context(), l, askPrepare, "slow"); !errors.Is(err, io.EOF) || !l.hasEnded() {
		t.Errorf("got %v", err)
	}
}

func TestTwoVersionsRefuseEachOther(t *testing.T) {
	far := newFakeRemote()
	l, w := connect(t, far)
	if last, _ := l.exchange(t.Context(), request{Version: "0.1.0"}, trial.Progress{}); !strings.Contains(last.Error, "hint: install the same version") {
		t.Errorf("an older request got %+v", last)
	}
	go func() {
		<-far.waiting
		w.answers <- []byte(`{"Progress": "", "Error": "its reprobox is 0.1.0", "Result": null}`)
	}()
	if last, _ := ask(t.Context(), l, askPrepare, "slow"); last.Error != "its reprobox is 0.1.0" {
		t.Errorf("an older refusal gave %+v", last)
	}
}
