package lab

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// fakeRunner logs its calls. In a synctest bubble, a run of the spec "slow" takes an hour and any
// other a second. The run of "lost" loses its connection.
type fakeRunner struct {
	mutex         sync.Mutex
	log           []string
	running, most int
}

func named(name string) trial.Spec { return trial.Spec{}.With(change(name)) }

func change(name string) trial.Change { return trial.Change{Name: name, Requirement: name} }

func (b *fakeRunner) note(event string, spec trial.Spec, started int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if event != "" {
		b.log = append(b.log, event+" "+strings.Join(spec.Environment.ChangeLabels(), "+"))
	}
	b.running += started
	b.most = max(b.most, b.running)
}

func (b *fakeRunner) Run(ctx context.Context, spec trial.Spec, _ trial.Progress) (*schemas.Replay, error) {
	b.note("run", spec, 1)
	defer b.note("", spec, -1)
	takes := time.Second
	if spec.Environment.Changes("slow") {
		takes = time.Hour
	}
	select {
	case <-time.After(takes):
		return &schemas.Replay{Verdict: schemas.Passed, Reason: "gone", Hints: []string{"advice"}, Lost: spec.Environment.Changes("lost")}, nil
	case <-ctx.Done():
		b.note("cancel", spec, 0)
		return nil, ctx.Err()
	}
}

func (b *fakeRunner) Prepare(_ context.Context, spec trial.Spec) error {
	b.note("build", spec, 0)
	return nil
}

func (b *fakeRunner) Machine(context.Context, trial.Spec) (trial.Machine, error) {
	return trial.Machine{}, nil
}

// expect compares the log in sorted order, because parallel runs have no fixed order.
func (b *fakeRunner) expect(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(slices.Sorted(slices.Values(b.log)), ", "); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func mustRun(t *testing.T, l *Lab, spec trial.Spec, ahead ...trial.Spec) Result {
	t.Helper()
	result, err := l.Run(t.Context(), spec, ahead...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestASpecRunsOnceUnlessItIsRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &fakeRunner{}
		l := New(b, Options{})
		mustRun(t, l, named("a"))
		mustRun(t, l, named("a"))
		for repeat := range 3 {
			if _, err := l.Await(t.Context(), Wanted{named("a"), repeat}, nil); err != nil {
				t.Fatal(err)
			}
		}
		l.Close()
		b.expect(t, "run a, run a, run a")
	})
}

func TestPrefetching(t *testing.T) {
	onGPU := &schemas.Replay{Fingerprint: &schemas.Fingerprint{Frameworks: []schemas.Framework{{Devices: []string{"GPU:0"}}}}}
	for name, c := range map[string]struct {
		jobs    int
		on      string
		typical *schemas.Replay
		want    string
		most    int
	}{
		"one at a time":          {0, "", &schemas.Replay{}, "build b, build slow, run a, run b", 1},
		"two at once":            {2, "", &schemas.Replay{}, "build b, cancel slow, run a, run b, run slow", 2},
		"three at once":          {3, "ssh://far", &schemas.Replay{}, "cancel slow, run a, run b, run slow", 3},
		"never two on one GPU":   {3, "", onGPU, "build b, build slow, run a, run b", 1},
		"a cluster's own GPUs":   {0, "slurm://", onGPU, "cancel slow, run a, run b, run slow", 3},
		"no job just to install": {1, "slurm://", onGPU, "run a, run b", 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b, base := &fakeRunner{}, trial.Spec{On: c.on}
				l := New(b, Options{Jobs: c.jobs})
				if met := l.Calibrate(base, c.typical); met != (c.most >= c.jobs) {
					t.Errorf("Calibrate gave %t", met)
				}
				mustRun(t, l, base.With(change("a")), base.With(change("slow")), base.With(change("b")))
				mustRun(t, l, base.With(change("b")))
				l.Close()
				b.expect(t, c.want)
				if b.most != c.most {
					t.Errorf("%d ran at once, not %d", b.most, c.most)
				}
			})
		})
	}
}

func TestALostMachineIsAnErrorAndNoResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &fakeRunner{}
		l := New(b, Options{})
		for range 2 {
			if _, err := l.Run(t.Context(), named("lost")); err == nil || err.Error() != "gone\nhint: advice" {
				t.Errorf("a lost run gave the error %v", err)
			}
		}
		l.Close()
		b.expect(t, "run lost, run lost")
	})
}

func TestRunAllIsSequentialOnEachMachine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tasks []Task
		for _, on := range []string{"", "local", "here", "ssh://far", "ssh://far", "slurm://", "slurm://"} {
			tasks = append(tasks, Task{Spec: trial.Spec{On: on}.With(change("lost"))})
		}
		b := &fakeRunner{}
		runs, errs := New(b, Options{}).RunAll(t.Context(), tasks)
		if err := errors.Join(errs...); err != nil || slices.Contains(runs, nil) || len(b.log) != len(tasks) || b.most != 4 {
			t.Errorf("%d of %d ran, %d at once: %v", len(b.log), len(tasks), b.most, err)
		}
	})
}

func TestAFreedSlotGoesToTheNextPrefetch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &fakeRunner{}
		l := New(b, Options{Jobs: 2})
		defer l.Close()
		l.Calibrate(named("a"), &schemas.Replay{})
		_, err := l.Await(t.Context(), Wanted{Spec: named("slow")}, []Wanted{{named("a"), 0}, {named("a"), 1}, {named("a"), 2}})
		if err != nil || b.most != 2 {
			t.Errorf("%d ran at once, with the error %v", b.most, err)
		}
		b.expect(t, "run a, run a, run a, run slow")
	})
}
