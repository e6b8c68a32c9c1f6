package triage

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reprobox/reprobox/internal/app/apptest"
	"github.com/reprobox/reprobox/internal/app/publish"
	"github.com/reprobox/reprobox/internal/bisection/bisector"
	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/strategy/shrink"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner/simulated"
	"github.com/reprobox/reprobox/schemas"
)

const toy = "package toy 1.0 1.1 1.2 1.3 1.4 1.5\n"

// inWorld returns a triage in a simulated world. Its mock shrinker only returns the passing environment that it was given.
func inWorld(t *testing.T, text string, budget time.Duration, wrap func(*simulated.World) catalog.World) *triage {
	t.Helper()
	w, err := simulated.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	options := Options{Step: func(string) {}, Shrinking: &shrink.Options{}}
	if w.Repository != nil {
		options.Search.Repo = simulated.Address
	}
	return &triage{
		options: options, deadline: time.Now().Add(budget),
		bisector: &bisector.Bisector{Bundle: &w.Bundle, World: wrap(w), Git: w.Repository, Source: trial.Source{Address: simulated.Address}},
		shrinker: func(_ context.Context, options shrink.Options) (*schemas.Shrinking, error) {
			return &schemas.Shrinking{Complete: true, Path: fmt.Sprint(options.Known)}, nil
		},
	}
}

func unwrapped(w *simulated.World) catalog.World { return w }

func TestTheThreeAnswers(t *testing.T) {
	t.Setenv("REPROBOX_HOME", t.TempDir())
	// Each answer is followed by words that its reason must contain.
	for name, c := range map[string]struct{ world, reproduces, since, fixed string }{
		"a regression that is not fixed": {toy + "imports toy==1.3\nbug toy>=1.2", "yes", "yes toy 1.2", "no On the newest toy (1.5) it still fails"},
		"a regression that is fixed":     {toy + "imports toy==1.2\nbug toy>=1.2,<1.4", "yes", "yes toy 1.2", "yes toy 1.4 is the first"},
		"the reporter has the newest":    {toy + "imports toy\nbug toy>=1.2", "yes", "yes toy 1.2", "no toy (1.5)"},
		"a fix with a later failure":     {toy + "imports toy==1.2\nbug toy>=1.2,<1.4\nlater toy>=1.4 raises KeyError: 3", "yes", "yes toy 1.2", "yes without this failure, but the code then fails later"},
		"only a fix":                     {toy + "imports toy==1.2\nbug toy<1.4", "yes", "unknown No older release", "yes toy 1.4"},
		"no release is to blame":         {toy + "imports toy==1.2\nbug toy", "yes", "no It fails on every release", "no"},
		"it does not fail here":          {toy + "imports toy==1.2", "no", "unknown was not reproduced", "unknown was not reproduced"},
		"it fails in some runs":          {toy + "imports toy\nbug toy>=1.2 runs:011", "yes fails intermittently", "yes toy 1.2", "no"},
		"the newest cannot be tested":    {toy + "toy==1.5 broken\nimports toy==1.3\nbug toy>=1.2", "yes", "yes", "unknown could not be tested"},
		"the newest has another error":   {toy + "imports toy==1.3\nbug toy>=1.5 raises KeyError: 3\nbug toy>=1.2", "yes", "yes", "unknown with a different error"},
		"the newest needs another Python": {
			"pythons 3.10 3.12\n" + toy + "toy>=1.4 python >=3.12\nimports toy==1.3\nbug toy>=1.2,<1.5", "yes", "yes", "yes toy 1.5",
		},
		"another library in the traceback has the fix": {
			toy + "package reader 1.0 1.1 1.2\nreader dated 2019-01-01\nimports toy==1.4 reader==1.0\nbug toy>=1.4 reader<1.1 in reader",
			"yes", "yes toy 1.4", "yes reader 1.1 is the first",
		},
		"the fix takes the newest of two": {
			toy + "package reader 1.0 1.1\nreader dated 2019-01-01\nimports toy==1.4 reader==1.0\nbug toy==1.4 in reader\nbug toy==1.5 reader==1.0 in reader",
			"yes", "yes toy 1.4", "unknown On toy 1.5 together with reader 1.1 it passed in one run",
		},
		"two packages that change together": {
			toy + "package layers 1.0 1.1 1.2 1.3 1.4 1.5\ntoy requires layers=={v}\nimports toy==1.3\nbug layers>=1.2 in layers",
			"yes", "yes toy 1.2, with layers 1.2", "no",
		},
		"two bugs of one type": {
			toy + "imports toy\nbug toy>=1.4\nbug toy>=1.1 raises ValueError: too few rows to fit", "yes", "yes appears from 1.4", "no",
		},
		"another error first": {toy + "imports toy\nbug toy>=1.4\nbug toy>=1.1 raises KeyError: 3", "yes", "yes appears from 1.4", "no"},
		"a later failure":     {toy + "imports toy\nbug toy>=1.4\nlater toy raises KeyError: 3", "yes", "yes fails later with KeyError", "no"},
		"a range":             {toy + "toy==1.3 broken\nimports toy\nbug toy>=1.3", "yes", "unknown after toy 1.2, and no later than 1.4", "no"},
		"Python is the cause": {"pythons 3.12 3.11\n" + toy + "imports toy==1.4\nbug python>=3.12", "yes", "yes python 3.12", "unknown"},
		"the commits of both": {
			toy + "repository toy 4\nimports toy==1.2\nbug toy>=1.1.post2,<1.3.post3", "yes", "yes Version 1.1.post2", "yes Version 1.3.post3",
		},
		"commits that cannot be tested hide the fix": {
			toy + "repository toy 4\ntoy>=1.3.post1,<1.4 broken\nimports toy==1.2\nbug toy>=1.1.post2,<1.3.post3", "yes", "yes", "yes One of 5 commits fixed the failure",
		},
		"only HEAD has the fix": {toy + "repository toy 4\nimports toy==1.2\nbug toy>=1.1.post2,<1.5.post2", "yes", "yes commit", "unknown passed in one run"},
		"a value that is restored": {
			toy + "imports toy==1.3\nmeasure value\ntimes 2 toy>=1.2,<1.5", "yes differs from the result on an older", "yes toy 1.2", "yes behaves like toy 1.1",
		},
		"a bug that was reintroduced": {
			"package toy 1.0 1.1.0 1.1.1 1.2 1.3\nimports toy==1.1.0\nbug toy>=1.1,!=1.1.1", "yes", "yes toy 1.1.0", "unknown But on toy 1.1.1 it passed in one run",
		},
		"a fix before the code stops working": {
			toy + "imports toy==1.2\nbug toy>=1.4 raises KeyError: 3\nbug toy==1.2", "yes", "yes toy 1.2", "yes toy 1.3 is the first",
		},
		"the same error one statement later": {
			toy + "imports toy==1.2\nbug toy==1.2\nlater toy>=1.3", "yes", "yes", "unknown a later statement fails with the same error",
		},
		"a third value": {toy + "imports toy==1.3\nmeasure value\ntimes 2 toy>=1.2\ntimes 2 toy==1.5", "yes", "yes toy 1.2", "unknown in a different way"},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := inWorld(t, c.world, time.Hour, unwrapped).run(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			for want, got := range map[*string]schemas.Answer{&c.reproduces: result.Reproduces, &c.since: result.Since, &c.fixed: result.Fixed} {
				if answer, words, _ := strings.Cut(*want, " "); got.Answer != answer || !strings.Contains(got.Reason, words) {
					t.Errorf("got %v, want %s", got, *want)
				}
			}
		})
	}
}

func TestOnePassIsNotEnoughForNo(t *testing.T) {
	passed := &schemas.Replay{Verdict: schemas.Passed}
	failedLater := &schemas.Bisection{Trials: []schemas.Trial{{Verdict: schemas.Reproduced}}}
	for name, c := range map[string]struct {
		triage schemas.Triage
		want   string
	}{
		"nothing has run":            {schemas.Triage{}, schemas.Unknown},
		"the search was cut":         {schemas.Triage{Replay: passed, Unfinished: []string{"bisect"}}, schemas.Unknown},
		"a later run failed":         {schemas.Triage{Replay: passed, Bisection: failedLater}, schemas.Yes},
		"no later run failed":        {schemas.Triage{Replay: passed, Bisection: &schemas.Bisection{}}, schemas.No},
		"a value with no comparison": {schemas.Triage{Replay: &schemas.Replay{Verdict: schemas.Passed, Measure: &schemas.Measure{}}}, schemas.Unknown},
		"another failure is seen":    {schemas.Triage{Replay: &schemas.Replay{Verdict: schemas.Different}}, schemas.Unknown},
		"a weak match":               {schemas.Triage{Replay: &schemas.Replay{Verdict: schemas.Reproduced, Match: schemas.Weak}}, schemas.Yes},
	} {
		if Answer(&c.triage, schemas.Description{}); c.triage.Reproduces.Answer != c.want {
			t.Errorf("%s: got %v, want %s", name, c.triage.Reproduces, c.want)
		}
	}
}

func TestCouldNotTellKeepsTheHints(t *testing.T) {
	replayed := schemas.Triage{Replay: &schemas.Replay{Verdict: schemas.Inconclusive, Reason: "No GPU.", Hints: []string{"pass --on", "try again"}}}
	if Answer(&replayed, schemas.Description{}); replayed.Reproduces.Reason != "No GPU.\nhint: pass --on\nhint: try again" {
		t.Errorf("got %v", replayed.Reproduces)
	}
	bisected := schemas.Triage{Bisection: &schemas.Bisection{Outcome: schemas.Inconsistent, Summary: "Results vary.", Hints: []string{"pass --repeat"}}}
	if got := since(&bisected); got.Reason != "Results vary.\nhint: pass --repeat" {
		t.Errorf("got %v", got)
	}
}

func TestTheShrunkCodeMustStayARegression(t *testing.T) {
	t.Setenv("REPROBOX_HOME", t.TempDir())
	for world, want := range map[string]string{
		toy + "imports toy\nbug toy>=1.2":                                             "&{map[toy:1.1] }",
		"pythons 3.11 3.8\n" + toy + "toy<1.2 python <3.9\nimports toy\nbug toy>=1.2": "&{map[toy:1.1] 3.8}",
	} {
		if result, err := inWorld(t, world, time.Hour, unwrapped).run(t.Context()); err != nil || result.Since.Answer != schemas.Yes || result.Shrinking.Path != want {
			t.Errorf("got %+v and %v, want %q", result.Shrinking, err, want)
		}
	}
}

func TestAShrinkErrorKeepsTheAnswers(t *testing.T) {
	t.Setenv("REPROBOX_HOME", t.TempDir())
	tr := inWorld(t, toy+"imports toy\nbug toy>=1.2", time.Hour, unwrapped)
	tr.shrinker = func(context.Context, shrink.Options) (*schemas.Shrinking, error) { return nil, errors.New("no Python") }
	if result, err := tr.run(t.Context()); err != nil || result.Since.Answer != schemas.Yes || len(result.Notes) != 1 {
		t.Errorf("got %+v, %v", result, err)
	}
}

// slowWorld takes a minute for each run, on a synctest bubble's clock.
type slowWorld struct{ *simulated.World }

func (w slowWorld) Run(ctx context.Context, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
	select {
	case <-time.After(time.Minute):
		return w.World.Run(ctx, spec, progress)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestAShortBudgetResumesAndNeverGivesAWrongAnswer(t *testing.T) {
	const budget = 150 * time.Second
	t.Setenv("REPROBOX_HOME", t.TempDir())
	records := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		for calls := range 40 {
			started := time.Now()
			tr := inWorld(t, toy+"repository toy 2\nimports toy==1.2\nbug toy>=1.1.post2,<1.4", budget, func(w *simulated.World) catalog.World { return slowWorld{w} })
			tr.bisector.Records = records
			result, err := tr.run(t.Context())
			if err != nil || time.Since(started) > budget {
				t.Fatalf("after %s: %v", time.Since(started), err)
			}
			if result.Since.Answer == schemas.No || result.Fixed.Answer == schemas.No {
				t.Fatalf("call %d: %v, %v", calls, result.Since, result.Fixed)
			}
			if result.Unfinished == nil {
				if calls == 0 || result.Since.Answer != schemas.Yes || result.Fixed.Answer != schemas.Yes {
					t.Errorf("call %d: %v, %v", calls, result.Since, result.Fixed)
				}
				return
			}
		}
		t.Error("it never ends")
	})
}

func TestARecordedTriageHasAReceiptForTheReplayAndTheSearch(t *testing.T) {
	apptest.NewUser(t)
	b := apptest.Open(t, apptest.Bug)
	tr := inWorld(t, toy+"imports toy\nbug toy>=1.2", time.Hour, unwrapped)
	tr.bisector.Bundle.Digest = b.Digest
	result, err := tr.run(t.Context())
	if err == nil {
		_, err = (&Report{Bundle: b}).Publish(t.Context(), result, publish.ResultOptions{Record: true})
	}
	if err != nil {
		t.Fatal(err)
	}
	if receipts := apptest.Open(t, apptest.Bug).Receipts; len(receipts) != 2 {
		t.Errorf("there are %d receipts", len(receipts))
	} else if got := receipts[1].Answers; got == nil || got.Fixed != result.Fixed {
		t.Errorf("the recorded answers are %+v", got)
	}
}
