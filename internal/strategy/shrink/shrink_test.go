package shrink

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/evidence/results"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// textRunner reproduces the failure for code that has some lines, some files and a package. With a change, the code passes if it has the line "guard()".
type textRunner struct {
	trial.Runner
	bundle *trial.Code
	// failAt is the number of the run that returns an error, counted from one.
	runs, failAt int
	mutex        sync.Mutex
}

var errOffline = errors.New("offline")

func (r *textRunner) Prepare(context.Context, trial.Spec) error { return nil }

func (r *textRunner) Run(_ context.Context, spec trial.Spec, _ trial.Progress) (*schemas.Replay, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if spec.Tracing != nil { // traced runs are never recorded, so they are not counted
		return &schemas.Replay{}, nil
	}
	if r.runs++; r.runs == r.failAt {
		return nil, errOffline
	}
	code := r.bundle
	if spec.Code != nil {
		code = spec.Code
	}
	text := string(code.Modules["helper.py"])
	for _, cell := range code.Cells {
		text += cell.Code
	}
	needed := []string{"import toy", "rows = load()", "toy.fit(rows", "def load", "return [1]"}
	fails := spec.Code == nil || code.Package("toy").Use != "" && slices.ContainsFunc(code.StandIns, func(s schemas.StandIn) bool { return s.Name == "rows.csv" }) &&
		!slices.ContainsFunc(needed, func(line string) bool { return !strings.Contains(text, line) })
	if !fails || spec.Environment.With != nil && strings.Contains(text, "guard()") {
		return &schemas.Replay{Verdict: schemas.Passed}, nil
	}
	seconds := float64(r.runs) // no two runs take the same time
	return &schemas.Replay{Verdict: schemas.Reproduced, Match: schemas.Exact, Failure: &code.Failure, RunSeconds: seconds, Point: &schemas.Point{Seconds: seconds}}, nil
}

// newBundle returns a notebook with a module, two inputs and two packages, a runner for it, and the options to shrink it.
func newBundle(t *testing.T) (*bundle.Bundle, *textRunner, Options) {
	t.Helper()
	return newBundleOf(t, schemas.Exception)
}

func newBundleOf(t *testing.T, kind string) (*bundle.Bundle, *textRunner, Options) {
	t.Helper()
	folder := t.TempDir()
	t.Setenv("REPROBOX_HOME", folder)
	key, keyErr := bundle.LoadKey(folder)
	helper := filepath.Join(folder, "helper.py")
	writeErr := os.WriteFile(helper, []byte("import os\n\ndef unused():\n    return 2\n\ndef load():\n    print('loading')\n    return [1]\n"), 0o600)
	contents := bundle.Contents{
		Files: []bundle.File{{File: schemas.File{Path: "helper.py", Kind: schemas.ModuleFile}, Source: helper}},
		Description: schemas.Description{
			WorkDir:  "/work",
			Packages: []schemas.Package{{Name: "plots", Version: "1.0", Use: schemas.Imported}, {Name: "toy", Version: "2.0", Use: schemas.Imported}},
			StandIns: []schemas.StandIn{{Kind: schemas.FileStandIn, Name: "other.csv"}, {Kind: schemas.FileStandIn, Name: "rows.csv"}},
			Failure: schemas.Failure{
				Kind: kind, Type: "ValueError", Message: "cannot fit", Cell: 4,
				Frames: []schemas.Frame{{File: "<cell 4>", Cell: 4, Line: 5, Statement: 5, Code: "toy.fit(rows, depth=50)"}},
			},
		},
	}
	for i, code := range []string{
		"import plots\nimport toy\nfrom helper import load", "slow = plots.draw()", "guard()",
		"# Fit it.\nif True:\n    size = 3\nrows = load()\ntoy.fit(rows, depth=50)\nprint(size)",
	} {
		contents.Cells = append(contents.Cells, schemas.Cell{Number: i + 1, Source: code, Code: code, Outcome: schemas.CellOK})
	}
	contents.Cells[1].Seconds, contents.Cells[3].Outcome = 60, schemas.CellFailed
	name := filepath.Join(folder, "bug.tgz")
	_, err := bundle.Write(name, contents, key)
	if err := errors.Join(keyErr, writeErr, err); err != nil {
		t.Fatal(err)
	}
	b := open(t, name)
	return b, &textRunner{bundle: trial.CodeOf(&b.Inspection)}, Options{Output: filepath.Join(folder, "small.tgz"), Key: key, Progress: func(schemas.Extent) {}}
}

func open(t *testing.T, name string) *bundle.Bundle {
	t.Helper()
	b, err := bundle.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func codeOf(cells []schemas.Cell) string {
	var texts []string
	for _, cell := range cells {
		texts = append(texts, strings.TrimSpace(cell.Code))
	}
	return strings.Join(texts, " | ")
}

func TestOnlyWhatTheFailureNeedsIsKept(t *testing.T) {
	b, runner, options := newBundle(t)
	result, err := RunOn(t.Context(), runner, b, options)
	if err != nil || !result.Complete {
		t.Fatal(result, err)
	}
	small := open(t, options.Output)
	if got := codeOf(small.Cells); got != "import toy\ndef load():\n    return [1] | rows = load()\ntoy.fit(rows)" {
		t.Errorf("the cells are %q", got)
	}
	if frame := small.Failure.Frames[0]; frame.Cell != 2 || frame.Line != 2 {
		t.Errorf("the failure is now at line %d of cell %d", frame.Line, frame.Cell)
	}
	if plots := trial.CodeOf(&small.Inspection).Package("plots"); len(small.StandIns) != 1 || plots != nil && plots.Use != "" {
		t.Errorf("it keeps %v and %v", small.StandIns, plots)
	}
}

func TestAHangKeepsItsArguments(t *testing.T) {
	b, runner, options := newBundleOf(t, schemas.Hang)
	result, err := RunOn(t.Context(), runner, b, options)
	if err != nil || !strings.HasSuffix(result.Code, "rows = load()\ntoy.fit(rows, depth=50)") {
		t.Error(result, err)
	}
}

func TestJobsGiveTheSameResult(t *testing.T) {
	b, runner, options := newBundle(t)
	alone, err := RunOn(t.Context(), runner, b, options)
	if err != nil {
		t.Fatal(err)
	}
	options.Jobs = 3
	if together, err := RunOn(t.Context(), runner, b, options); err != nil || codeOf(together.Cells) != codeOf(alone.Cells) {
		t.Error(together, err)
	}
}

func TestTheCodeMustStillPassOnTheGoodRelease(t *testing.T) {
	b, runner, options := newBundle(t)
	options.Good = []trial.Change{trial.Release("toy", "1.0")}
	if result, err := RunOn(t.Context(), runner, b, options); err != nil || !strings.Contains(codeOf(result.Cells), "guard()") {
		t.Error(result, err)
	}
}

func TestWhatDoesNotFailHereIsNotShrunk(t *testing.T) {
	b, runner, options := newBundle(t)
	options.Base = options.Base.With(trial.Release("toy", "1.0"))
	if _, err := RunOn(t.Context(), runner, b, options); err == nil || !strings.Contains(err.Error(), "does not reproduce") {
		t.Error(err)
	}
}

func TestTheLimitLeavesTheBestSoFar(t *testing.T) {
	b, runner, options := newBundle(t)
	options.Limit = time.Nanosecond
	if result, err := RunOn(t.Context(), runner, b, options); err != nil || result.Complete || !strings.Contains(codeOf(open(t, options.Output).Cells), "size = 3") {
		t.Error(result, err)
	}
}

func TestAfterAnErrorNoTrialRunsTwice(t *testing.T) {
	b, whole, options := newBundle(t)
	options.Good = []trial.Change{trial.Release("toy", "1.0")}
	if _, err := RunOn(t.Context(), whole, b, options); err != nil {
		t.Fatal(err)
	}
	interrupted := &textRunner{bundle: whole.bundle, failAt: whole.runs - 1}
	if _, err := RunOn(t.Context(), interrupted, b, options); !errors.Is(err, errOffline) {
		t.Fatal(err)
	}
	// Four runs are repeated: the one that returned the error, the two baseline runs, and the run without the slow cell.
	if _, err := RunOn(t.Context(), interrupted, b, options); err != nil || interrupted.runs != whole.runs+4 {
		t.Errorf("%d runs in place of %d, and the error %v", interrupted.runs, whole.runs+4, err)
	}
}

func TestAKnownBoundaryIsKeptWithNoFlag(t *testing.T) {
	b, runner, options := newBundle(t)
	options.Known = &results.PassingEnvironment{Releases: map[string]string{"toy": "1.0"}}
	result, err := RunOn(t.Context(), runner, b, options)
	if err != nil || !strings.Contains(result.Code, "guard()") || !slices.Equal(result.Good, []string{"toy==1.0"}) {
		t.Error(result, err)
	}
}

// neverGood fails with any release.
type neverGood struct{ *textRunner }

func (r neverGood) Run(ctx context.Context, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
	spec.Environment.With = nil
	return r.textRunner.Run(ctx, spec, progress)
}

func TestAKnownBoundaryThatDoesNotHoldHereIsNotClaimed(t *testing.T) {
	b, runner, options := newBundle(t)
	options.Known = &results.PassingEnvironment{Releases: map[string]string{"toy": "1.0"}}
	if result, err := RunOn(t.Context(), neverGood{runner}, b, options); err != nil || result.Good != nil {
		t.Error(result, err)
	}
}

func TestEditsMoveTheLinesAfterThem(t *testing.T) {
	source := "a = f(1,\n      k=2)\nb = 3\n"
	got, lines := applyEdits(source, []pysource.Edit{
		{Text: "import f\n"},
		{Span: pysource.Span{Start: strings.Index(source, ","), End: strings.Index(source, ")")}},
	})
	if got != "import f\na = f(1)\nb = 3\n" || !slices.Equal(lines[1:4], []int{2, 2, 3}) {
		t.Errorf("got %q and %v", got, lines)
	}
}
