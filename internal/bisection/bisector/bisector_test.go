package bisector

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/dirs/dirstest"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner/simulated"
	"github.com/reprobox/reprobox/schemas"
)

func TestMain(m *testing.M) { dirstest.Run(m) }

func TestOpenReadsTheRepository(t *testing.T) {
	b, err := bundle.Open("../../../tests/format1/exception.reprobox.tar.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	folder := t.TempDir()
	request := Request{Repo: folder, Budget: time.Hour, Progress: trial.Progress{Step: func(string) {}}}
	if _, err := Open(t.Context(), b, &request); err == nil || !strings.Contains(err.Error(), "git") {
		t.Errorf("for a folder that is no repository, the error is %v", err)
	}
	for _, args := range []string{"init", "-c user.name=a -c user.email=a@example.org commit --allow-empty -m first"} {
		if out, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", folder}, strings.Fields(args)...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	opened, err := Open(t.Context(), b, &request)
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	if opened.Git == nil || opened.Source.Address == "" {
		t.Errorf("the source is %+v", opened.Source)
	}
}

var errDiskFull = errors.New("the disk is full")

type fullDisk struct{ *simulated.World }

func (fullDisk) Run(context.Context, trial.Spec, trial.Progress) (*schemas.Replay, error) {
	return nil, errDiskFull
}

func TestAnErrorOfTheMachineIsNoFinding(t *testing.T) {
	for bug, want := range map[string]string{"bug toy>=1.1": "trying the code as captured", "measure time\ntimes 3 toy>=1.1": "profiling the code"} {
		w, err := simulated.Parse("package toy 1.0 1.1\nimports toy==1.1\n" + bug)
		if err != nil {
			t.Fatal(err)
		}
		result, err := (&Bisector{Bundle: &w.Bundle, World: fullDisk{w}}).Bisect(t.Context(), Request{})
		if result != nil || !errors.Is(err, errDiskFull) || !strings.Contains(err.Error(), want) {
			t.Errorf("the result is %+v, and the error %v", result, err)
		}
	}
}
