package triage

import (
	"maps"
	"reflect"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

func TestASlowReportDoesNotHoldUpTheOthers(t *testing.T) {
	const budget, never = time.Hour, 100 * time.Hour
	for _, workers := range []int{1, 2} {
		synctest.Test(t, func(t *testing.T) {
			// The fourth job needs more than an equal share, and gets the time that the quick jobs leave.
			needs, started := []time.Duration{never, never, time.Minute, 13 * time.Minute, time.Minute, time.Minute}, time.Now()
			var mutex sync.Mutex
			shareTime(t.Context(), []int{0, 1, 2, 3, 4, 5}, workers, started.Add(budget), func(job int, limit time.Duration) bool {
				mutex.Lock()
				used := min(limit, needs[job])
				needs[job] -= used
				finished := needs[job] == 0
				mutex.Unlock()
				time.Sleep(used)
				return finished
			})
			if slices.Max(needs[2:]) > 0 || never-slices.Max(needs[:2]) < budget/3 || time.Since(started) != budget {
				t.Errorf("with %d workers, %v is left after %s", workers, needs, time.Since(started))
			}
		})
	}
}

func TestAReportStaysOnItsMachine(t *testing.T) {
	earlier := map[string]string{"b": "remote", "c": "remote", "d": "removed"}
	got := assign([]string{"a", "b", "c", "d"}, []string{"local", "remote"}, earlier)
	if want := map[string][]int{"local": {0, 3}, "remote": {1, 2}}; !reflect.DeepEqual(got, want) || earlier["d"] != "local" {
		t.Errorf("got %v, and it remembers %v", got, earlier)
	}
}

func triaged(t *testing.T, world string) (*triage, *schemas.Triage) {
	t.Helper()
	t.Setenv("REPROBOX_HOME", t.TempDir())
	tr := inWorld(t, world, time.Hour, unwrapped)
	result, err := tr.run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return tr, result
}

func TestDuplicatesShareFailureAndCause(t *testing.T) {
	worlds := map[string]string{
		"first": "imports toy==1.3\nbug toy>=1.2", "on another release": "imports toy==1.5\nbug toy>=1.2",
		"since another release": "imports toy\nbug toy>=1.3", "fixed": "imports toy==1.3\nbug toy>=1.2,<1.5",
		"another error": "imports toy\nbug toy>=1.2 raises ValueError: too wide", "passes": "imports toy", "passes too": "imports toy==1.1",
	}
	var jobs []*job
	for _, name := range slices.Sorted(maps.Keys(worlds)) {
		_, result := triaged(t, toy+worlds[name])
		result.Digest = name
		jobs = append(jobs, &job{TriagedReport: schemas.TriagedReport{Source: name, Triage: *result}})
	}
	if got := duplicates(jobs); !reflect.DeepEqual(got, [][]string{{"first", "on another release"}}) {
		t.Errorf("got %q", got)
	}
}

func TestWhatACandidateChanges(t *testing.T) {
	const releases = "package toy 1.0 1.1 1.2 2.0rc1\n"
	for world, want := range map[string]string{
		"imports toy==1.2\nbug toy>=1.1,<=1.2":                                        schemas.Fixes,
		"imports toy==1.2\nbug toy>=1.1":                                              schemas.StillFails,
		"imports toy==1.1\nbug toy==1.1":                                              schemas.StillPasses,
		"imports toy==1.1\nbug toy!=1.0,!=1.2":                                        schemas.Breaks,
		"imports toy==1.2\nbug toy==2.0rc1":                                           schemas.Breaks,
		"imports toy==1.2\nbug toy>=1.1\ntoy==2.0rc1 broken":                          schemas.Unknown,
		"imports toy==1.2\nbug toy==2.0rc1 raises KeyError: 3\nbug toy>=1.1":          schemas.Unknown,
		"imports toy==1.2\nbug toy>=1.1,<=1.2 runs:011":                               schemas.Unknown,
		"pythons 3.9 3.12\nimports toy==1.2\nbug toy==1.2\ntoy==2.0rc1 python >=3.12": schemas.Fixes,
	} {
		tr, before := triaged(t, releases+world)
		got, err := checkCandidate(t.Context(), tr.bisector, trial.Spec{}.With(trial.Release("toy", "2.0rc1")), before)
		if err != nil || got.Change != want {
			t.Errorf("%q: got %+v and %v, want %s", world, got, err, want)
		}
	}
}

func TestAFinishedTriageTriesOnlyWhatIsNew(t *testing.T) {
	t.Setenv("REPROBOX_HOME", t.TempDir())
	for _, c := range []struct {
		releases, bug, fixed string
		steps                int
	}{
		{"1.0 1.1", "toy>=1.1,<1.3", "no", 4},
		{"1.0 1.1", "toy>=1.1,<1.3", "no", 0},
		{"1.0 1.1 1.2", "toy>=1.1,<1.3", "no", 2},
		{"1.0 1.1 1.2 1.3", "toy>=1.1,<1.3", "toy 1.3", 2},
	} {
		tr, steps := inWorld(t, "package toy "+c.releases+"\nimports toy==1.1\nbug "+c.bug, time.Hour, unwrapped), 0
		tr.options.KeepsFinished, tr.options.Shrinking, tr.options.Step = true, nil, func(string) { steps++ }
		result, err := tr.run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if _, since, fixed := report.Brief(result); since != "toy 1.1" || fixed != c.fixed || steps != c.steps {
			t.Errorf("with %s it is since %s and fixed in %s, after %d steps", c.releases, since, fixed, steps)
		}
	}
}

func TestABetterMessageMayFixATextReport(t *testing.T) {
	result := schemas.Triage{
		Replay: &schemas.Replay{Verdict: schemas.Reproduced}, Digest: "a",
		Newest: []schemas.Newest{{Package: "toy", Version: "2.0", Verdict: schemas.Reproduced, Reworded: true}},
	}
	for kind, want := range map[string]string{schemas.NoteFromText: schemas.Unknown, schemas.NoteLate: schemas.No} {
		if Answer(&result, schemas.Description{Notes: []schemas.Note{{Kind: kind}}}); result.Fixed.Answer != want {
			t.Errorf("with the note %s, got %v", kind, result.Fixed)
		}
	}
}

func TestANewReleaseCanDisproveThatAllReleasesFail(t *testing.T) {
	t.Setenv("REPROBOX_HOME", t.TempDir())
	for _, c := range []struct{ releases, since, fixed string }{{"1.0 1.1", "no release", "no"}, {"1.0 1.1 1.2", "could not tell", "toy 1.2"}} {
		tr := inWorld(t, "package toy "+c.releases+"\nimports toy==1.1\nbug toy<1.2", time.Hour, unwrapped)
		tr.options.KeepsFinished = true
		result, err := tr.run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if _, since, fixed := report.Brief(result); since != c.since || fixed != c.fixed {
			t.Errorf("with %s it is since %s and fixed in %s", c.releases, since, fixed)
		}
	}
}
