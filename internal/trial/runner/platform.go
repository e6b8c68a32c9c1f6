package runner

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// A pass is evidence only on a platform where the failure has been seen: the reporter's, or one on which a run has reproduced it.

// platform has the display names of the system and the kind of Python. A field is empty if the fingerprint does not record it.
type platform struct{ system, arch, python string }

func platformOf(f schemas.Fingerprint) platform {
	system := map[string]string{"linux": "Linux", "darwin": "macOS", "windows": "Windows"}[f.OS.Family]
	return platform{cmp.Or(system, f.OS.Family), f.OS.Arch, host.PythonBuild(f)}
}

// difference says how a platform differs from the reporter's, or returns "".
func (p platform) difference(reporters platform) string {
	var there, here []string
	for _, part := range [][2]string{{reporters.system, p.system}, {reporters.arch, p.arch}, {reporters.python, p.python}} {
		if part[0] != part[1] && part[0] != "" && part[1] != "" {
			there, here = append(there, part[0]), append(here, part[1])
		}
	}
	if there == nil {
		return ""
	}
	return fmt.Sprintf("The reporter's platform was %s, but this run's is %s.", strings.Join(there, ", "), strings.Join(here, ", "))
}

// IsOnOtherPlatform reports whether a run's platform differs from the reporter's.
func IsOnOtherPlatform(run *schemas.Replay, reporter schemas.Fingerprint) bool {
	return run.Fingerprint != nil && platformOf(*run.Fingerprint).difference(platformOf(reporter)) != ""
}

// Run runs a spec, and makes a pass inconclusive unless the failure is known to occur on the run's platform.
func (r *References) Run(ctx context.Context, run Run, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
	noting := func(ctx context.Context, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
		result, err := run(ctx, spec, progress)
		if err == nil && result.Verdict == schemas.Reproduced && result.Fingerprint != nil {
			r.failsOn.Store(platformOf(*result.Fingerprint), true)
		}
		return result, err
	}
	result, err := r.runWithPoint(ctx, noting, spec, progress)
	if err != nil || result.Fingerprint == nil || result.Verdict == schemas.Reproduced {
		return result, err
	}
	here, reporters := platformOf(*result.Fingerprint), platformOf(r.Reporter)
	mismatch := here.difference(reporters)
	hasFailedHere := func() bool { _, seen := r.failsOn.Load(here); return seen }
	if mismatch == "" || hasFailedHere() {
		return result, nil
	}
	// A search has its own failing run on this system, but may change the Python.
	samePython := here.difference(platform{python: reporters.python}) == ""
	if !result.IsGood() || spec.AnyPlatform || spec.Controlled && samePython {
		result.Reason = mismatch + " " + result.Reason
		return result, nil
	}
	if !isOwnReference(spec) && !spec.Environment.AsInstalled {
		if err := r.tryOnce(ctx, noting, referenceOf(spec), progress); err != nil || hasFailedHere() {
			return result, err
		}
	}
	advice := "replay on a machine like the reporter's (--on)"
	if here.difference(platform{system: reporters.system, arch: reporters.arch}) == "" {
		advice = "install the reporter's kind of Python, or pass one with --python"
	}
	return Overrule(result, mismatch+" The failure did not occur, but that says nothing about the reporter's platform.", advice), nil
}

// tryOnce runs a reference, unless it has already run.
func (r *References) tryOnce(ctx context.Context, run Run, reference trial.Spec, progress trial.Progress) error {
	r.trying.Lock()
	defer r.trying.Unlock()
	if _, tried := r.points.Load(reference.Key()); tried {
		return nil
	}
	progress.Report("running the captured packages, to see whether they fail here")
	failing, err := run(ctx, reference, trial.Progress{Step: progress.Step})
	if err == nil {
		r.points.Store(reference.Key(), failing.Point)
	}
	return err
}
