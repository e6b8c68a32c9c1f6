package runner

import (
	"context"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

func on(family, arch, build string) schemas.Fingerprint {
	return schemas.Fingerprint{OS: schemas.OS{Family: family, Arch: arch}, Python: schemas.Python{Implementation: "cpython", Build: build}}
}

func TestAPassCountsWhereTheFailureHasBeenSeen(t *testing.T) {
	const free = "3.14.0 free-threading build"
	linux := on("linux", "amd64", "")
	fixed := trial.Spec{Environment: trial.Environment{With: []trial.Change{{Name: "toy", Latest: true}}}}
	olderPython := trial.Spec{Controlled: true, Environment: trial.Environment{Python: "3.12"}}
	for name, c := range map[string]struct {
		reporter, reference schemas.Fingerprint
		spec                trial.Spec
		failsHere           bool
		want                schemas.Verdict
		starts              string
	}{
		"the same platform":             {linux, linux, trial.Spec{}, false, schemas.Passed, "ran"},
		"a Mac":                         {on("darwin", "arm64", ""), linux, trial.Spec{}, false, schemas.Inconclusive, "The reporter's platform was macOS, arm64, but this run's is Linux, amd64."},
		"another architecture":          {on("linux", "arm64", ""), linux, trial.Spec{}, false, schemas.Inconclusive, "The reporter's platform was arm64"},
		"a fix of what never failed":    {on("windows", "amd64", ""), linux, fixed, false, schemas.Inconclusive, "The reporter's platform was Windows"},
		"a fix of what fails here":      {on("windows", "amd64", ""), linux, fixed, true, schemas.Passed, "ran"},
		"a search's Python with a GIL":  {on("linux", "amd64", free), on("linux", "amd64", free), olderPython, true, schemas.Inconclusive, "The reporter's platform was free-threaded"},
		"where the GIL makes no change": {on("linux", "amd64", free), linux, olderPython, true, schemas.Passed, "ran"},
	} {
		run := func(_ context.Context, spec trial.Spec, _ trial.Progress) (*schemas.Replay, error) {
			if c.failsHere && spec.Environment.With == nil && spec.Environment.Python == "" {
				return &schemas.Replay{Verdict: schemas.Reproduced, Fingerprint: &c.reference}, nil
			}
			return &schemas.Replay{Verdict: schemas.Passed, Reason: "ran", Fingerprint: &linux}, nil
		}
		got, err := (&References{Reporter: c.reporter}).Run(t.Context(), run, c.spec, trial.Progress{})
		if err != nil || got.Verdict != c.want || !strings.HasPrefix(got.Reason, c.starts) || (got.Hints != nil) != (c.want == schemas.Inconclusive) {
			t.Errorf("%s: got %+v and %v", name, got, err)
		}
	}
}
