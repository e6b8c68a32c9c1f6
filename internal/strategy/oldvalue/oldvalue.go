// Package oldvalue holds a changed value to the one from before the change.
//
// Package measure passes any value but the reporter's, which is what a search for the change needs. A fix must
// do more, and bring the old value back. No bundle holds that, so it is taken from an older release.
package oldvalue

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/measure"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/schemas"
)

// World runs trials, and lists a package's releases.
type World interface {
	trial.Runner
	Releases(ctx context.Context, name string) ([]pyindex.Release, error)
}

// Runner is a measure.Runner for which a value passes only if it is as it was before the change. A third value is different.
type Runner struct {
	// Runner compares with the captured packages, and withEarlier with an older release. Each keeps the runs of its last reference.
	trial.Runner
	withEarlier trial.Runner
	world       World
	bundle      *schemas.Inspection

	mutex sync.Mutex
	// found has the outcome of each search, by the spec that it started from and the package.
	found map[question]*release
}

// Around is measure.Around, and stricter for a bundle about a value.
func Around(world World, b *schemas.Inspection) trial.Runner {
	measured := measure.Around(world, b.Symptom)
	if b.Symptom == nil || b.Symptom.Kind != schemas.Value {
		return measured
	}
	return &Runner{Runner: measured, withEarlier: measure.Around(world, b.Symptom), world: world, bundle: b, found: map[question]*release{}}
}

// Captured returns the spec that has the reporter's packages, and is otherwise like the given one.
func Captured(spec trial.Spec) trial.Spec {
	env := &spec.Environment
	env.With, env.Pins, env.Forced, env.AsOf, spec.Against = nil, nil, nil, time.Time{}, nil
	if env.AsInstalled {
		env.AsInstalled, env.Python = false, ""
	}
	return spec
}

// Run compares a spec with its Against and, if the two differ, with the last release before the change.
func (r *Runner) Run(ctx context.Context, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
	run, err := r.Runner.Run(ctx, spec, progress)
	if err != nil || run.Verdict != schemas.Passed || run.Measure == nil {
		return run, err
	}
	progress.Output = nil
	moved, others := r.suspects(spec, run)
	if r.isOlder(spec, run) && !run.Measure.Undefined { // NaN or None may be that release's own bug
		return run, nil
	}
	var compared *schemas.Replay
	var before *release
	for i, name := range slices.Concat(moved, others) {
		if i >= len(moved) && before != nil {
			break
		}
		last, err := r.lastBeforeChange(ctx, Captured(spec), name, progress)
		if err != nil {
			return nil, err
		}
		if last == nil {
			continue
		}
		spec.Against = &last.spec
		beside, err := r.withEarlier.Run(ctx, spec, progress)
		if err != nil {
			return nil, err
		}
		run.PrivateInputs = schemas.JoinInputs(run.PrivateInputs, beside.PrivateInputs...)
		if beside.Verdict == schemas.Reproduced {
			run.Reason = fmt.Sprintf("The value is as it was before the change, with %s: %s. From here to the reporter's packages: %s",
				last.label, run.Measure.Summary, measure.Changes(run.Measure.Changes))
			return run, nil
		}
		if before == nil {
			compared, before = beside, last
		}
	}
	return notRestored(run, compared, before, slices.Concat(moved, others)), nil
}

// isOlder reports whether a spec only goes back to older releases, whose value is by that alone from before the change.
func (r *Runner) isOlder(spec trial.Spec, run *schemas.Replay) bool {
	for _, each := range spec.Environment.With {
		at := slices.IndexFunc(r.bundle.Packages, func(p schemas.Package) bool { return p.Name == each.Name })
		if at < 0 || !each.FromIndex() || pep440.Compare(run.Packages[each.Name], r.bundle.Packages[at].Version) >= 0 {
			return false
		}
	}
	return len(spec.Environment.With) > 0
}

// notRestored gives its verdict to a run whose value is not the reporter's, and was not shown to be the earlier one.
func notRestored(run, compared *schemas.Replay, before *release, searched []string) *schemas.Replay {
	const next = "`reprobox bisect` searches further for the change. To check for a value that you know, capture with --expect."
	said := fmt.Sprintf("The value is %s, and not the reporter's %s", run.Measure.Summary, run.Measure.Reference)
	switch {
	case before == nil && len(searched) == 0:
		return runner.Overrule(run, said+", but the code uses no package whose older releases could show what it used to be. "+next)
	case before == nil:
		return runner.Overrule(run, fmt.Sprintf("%s, but no older release of %s showed what it used to be. %s", said, strings.Join(searched, " or "), next))
	case compared.Verdict != schemas.Passed:
		return runner.Overrule(run, fmt.Sprintf("%s, but it may not be that of %s, from before the change. %s", said, before.label, compared.Reason))
	case !before.adjacent:
		return runner.Overrule(run, fmt.Sprintf("%s, nor that of %s. The releases right before the change could not be tested. %s", said, before.label, next))
	}
	run.Verdict = schemas.Different
	run.Reason = fmt.Sprintf("%s, but neither is it as it was before the change. From here to %s: %s", said, before.label, measure.Changes(compared.Measure.Changes))
	return run
}
