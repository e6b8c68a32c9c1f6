package lab

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reprobox/reprobox/internal/trial"
)

// search is a lab with a record.
type search struct {
	*Lab
	*Record
}

func open(t *testing.T, folder string, of Search) search {
	t.Helper()
	record, err := OpenRecord(folder, of)
	if err != nil {
		t.Fatal(err)
	}
	return search{New(&fakeRunner{}, Options{Record: record}), record}
}

func (s search) resumes(t *testing.T, spec trial.Spec) bool {
	t.Helper()
	return mustRun(t, s.Lab, spec).Resumed
}

func files(folder string) []string {
	names, _ := filepath.Glob(filepath.Join(folder, "*"))
	return names
}

func inFolder(t *testing.T, test func(t *testing.T, folder string)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, t.TempDir()) })
}

func TestEndingOneSearchLeavesAnothersRecord(t *testing.T) {
	inFolder(t, func(t *testing.T, folder string) {
		first, second := Search{Question: "first"}, Search{Question: "second"}
		interrupted := open(t, folder, first)
		interrupted.resumes(t, named("a"))
		interrupted.resumes(t, named("b"))

		other := open(t, folder, second)
		if !other.resumes(t, named("a")) {
			t.Error("a run under the same conditions was not shared")
		}
		other.Finish()
		again := open(t, folder, first)
		if !again.resumes(t, named("a")) || !again.resumes(t, named("b")) {
			t.Error("the first search has lost a run")
		}
		again.Finish()
		if left := files(folder); left != nil {
			t.Errorf("%v is left", left)
		}
	})
}

func TestABorrowedRunOutlivesItsOwner(t *testing.T) {
	inFolder(t, func(t *testing.T, folder string) {
		owner := open(t, folder, Search{Question: "owner"})
		owner.resumes(t, named("a"))
		open(t, folder, Search{Question: "borrower"}).resumes(t, named("a"))
		owner.Finish()
		if !open(t, folder, Search{Question: "borrower"}).resumes(t, named("a")) {
			t.Error("the borrowed run has gone")
		}
	})
}

func TestAResumedRunKeepsItsHints(t *testing.T) {
	inFolder(t, func(t *testing.T, folder string) {
		open(t, folder, Search{}).resumes(t, named("a"))
		if run := mustRun(t, open(t, folder, Search{}).Lab, named("a")); !run.Resumed || !slices.Equal(run.Hints, []string{"advice"}) {
			t.Errorf("got %+v", run.Replay)
		}
	})
}

func TestTheSameSearchInTwoProcesses(t *testing.T) {
	inFolder(t, func(t *testing.T, folder string) {
		quick, slow := open(t, folder, Search{}), open(t, folder, Search{})
		slow.resumes(t, named("a"))
		quick.Finish()
		slow.Keep()
		if !open(t, folder, Search{}).resumes(t, named("a")) {
			t.Error("the slower one has lost its run")
		}
	})
}

func TestARunIsResumedOnlyForTheSameTrial(t *testing.T) {
	base := named("x==1")
	spec := base.With(change("y==1"))
	onCPU, otherPython, pinned, otherCode, lessWith := spec, spec, spec, spec, named("y==1")
	onCPU.Device, otherPython.Environment.Python = trial.CPU, "3.9"
	pinned.Environment.Pins, otherCode.Code = map[string]string{"z": "1"}, &trial.Code{}
	inFolder(t, func(t *testing.T, folder string) {
		open(t, folder, Search{Base: base}).resumes(t, spec)
		for _, other := range []trial.Spec{base, onCPU, otherPython, pinned, otherCode, lessWith, spec.WithVariable("A", "1"), spec.WithoutVariable("A")} {
			if open(t, folder, Search{Base: base}).resumes(t, other) {
				t.Errorf("%+v was mistaken for another trial", other)
			}
		}
		far, private, trusted := base, base, base
		far.On, private.Limits.AllowPrivate, trusted.Limits.Trusted = "ssh://far", true, true
		for _, other := range []Search{{Base: base, Digest: "other"}, {Base: far}, {Base: private}, {Base: trusted}, {Base: base, Installed: map[string]string{"x": "2"}}} {
			if open(t, folder, other).resumes(t, other.Base.With(change("y==1"))) {
				t.Errorf("%+v took a run from other conditions", other)
			}
		}
	})
}

func TestATruncatedLineCostsOneRun(t *testing.T) {
	inFolder(t, func(t *testing.T, folder string) {
		crashed := open(t, folder, Search{})
		crashed.resumes(t, named("a"))
		crashed.resumes(t, named("b"))
		if err := os.Truncate(crashed.name, int64(len(crashed.lines)-9)); err != nil {
			t.Fatal(err)
		}
		again := open(t, folder, Search{})
		if !again.resumes(t, named("a")) || again.resumes(t, named("b")) || !open(t, folder, Search{}).resumes(t, named("b")) {
			t.Error("more than the truncated run was lost, or it was not written again")
		}
	})
}

func TestAnOldRecordIsRemoved(t *testing.T) {
	inFolder(t, func(t *testing.T, folder string) {
		old := open(t, folder, Search{})
		old.resumes(t, named("a"))
		if err := os.Chtimes(old.name, time.Time{}, time.Now().Add(-recordLife-time.Hour)); err != nil {
			t.Fatal(err)
		}
		open(t, folder, Search{Digest: "other"})
		if left := files(folder); left != nil {
			t.Errorf("%v is left", left)
		}
	})
}
