package matrix

import (
	"context"
	"slices"
	"testing"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/lab"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/internal/trial/runner/simulated"
	"github.com/reprobox/reprobox/schemas"
)

const packages = `
gpu
package toy 0.9 1.0 2.0 3.0
toy==0.9 broken
imports toy==2.0
`

func TestWhatSeparatesTheRuns(t *testing.T) {
	both := []string{"cpu", " GPU"}
	for _, c := range []struct {
		bug           string
		each, devices []string
		want          string
	}{
		{"toy>=2", []string{"toy==1.0", "toy==2.0", "latest"}, nil, "reproduced: It fails with toy 2.0 or toy 3.0, and passes with toy 1.0."},
		{"toy==2", []string{"", "latest"}, nil, "reproduced: It fails with toy 2.0, and passes with toy 3.0."},
		{"gpu", []string{"toy==1.0", "toy==2.0"}, both, "reproduced: It fails with the GPU, and passes with the CPU."},
		{"gpu toy>=2", []string{"toy==1.0", "toy==2.0"}, both, "reproduced: It fails only with the GPU together with toy 2.0."},
		{"toy", nil, both, "reproduced: It fails in every conclusive run, so nothing tried here makes a difference."},
		{"toy>=2", []string{"toy==0.9", "toy==1.0"}, nil, "inconclusive: It passes in every conclusive run; 1 of the 2 runs neither passed nor reproduced the failure."},
		{"toy>=2", []string{"toy==0.9"}, both, "inconclusive: No run either passed or reproduced the failure."},
		{
			"runs:10", []string{"toy==2.0", "toy==2.0"}, nil,
			"reproduced: Nothing that reprobox records separates the failing runs from the passing ones, so the failure may be flaky.",
		},
		{"toy>=2", nil, nil, "reproduced: The same statement fails with ValueError: cannot fit"},
	} {
		w, err := simulated.Parse(packages + "bug " + c.bug)
		if err != nil {
			t.Fatal(err)
		}
		tasks, err := Combine(lab.Task{}, Choices{Each: c.each, Devices: c.devices, Suspects: func() []string { return []string{"toy"} }})
		if err != nil {
			t.Fatal(err)
		}
		result, err := Run(t.Context(), &w.Bundle, w, tasks)
		if err != nil {
			t.Fatal(err)
		}
		if got := string(result.Verdict) + ": " + result.Reason; got != c.want {
			t.Errorf("bug %s with %q:\ngot  %s\nwant %s", c.bug, c.each, got, c.want)
		}
	}
}

func TestTheResultHasEachHintOfItsRunsOnce(t *testing.T) {
	runs := []schemas.Replay{{Verdict: schemas.Passed, Hints: []string{"a"}}, {Verdict: schemas.Inconclusive, Hints: []string{"a", "b"}}}
	if got := result(runs, finding{}).Hints; !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("got %q", got)
	}
}

// armOnly fails only on the machine named arm. Like a real runner, it distrusts a pass on another platform than the reporter's.
type armOnly struct {
	trial.Runner
	references *runner.References
}

func (p armOnly) Run(ctx context.Context, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
	return p.references.Run(ctx, func(_ context.Context, spec trial.Spec, _ trial.Progress) (*schemas.Replay, error) {
		run := &schemas.Replay{Verdict: schemas.Passed, Machine: spec.On, Fingerprint: &schemas.Fingerprint{OS: schemas.OS{Arch: "amd64"}}}
		if spec.On == "ssh://arm" {
			run.Verdict, run.Fingerprint = schemas.Reproduced, &p.references.Reporter
		}
		return run, nil
	}, spec, progress)
}

func TestAPassOnAnotherPlatformCountsIfAnotherRunFails(t *testing.T) {
	w, err := simulated.Parse(packages + "bug toy")
	if err != nil {
		t.Fatal(err)
	}
	w.Bundle.Fingerprint.OS.Arch = "arm64"
	for first, want := range map[string]schemas.Verdict{"arm": schemas.Passed, "amd": schemas.Inconclusive} {
		tasks, _ := Combine(lab.Task{}, Choices{On: []string{"ssh://" + first, "ssh://intel"}})
		result, err := RunForAnyChange(t.Context(), &w.Bundle, armOnly{w, &runner.References{Reporter: w.Bundle.Fingerprint}}, tasks)
		if err != nil || result.Runs[1].Verdict != want {
			t.Errorf("with %s, got %+v and %v", first, result, err)
		}
	}
}
