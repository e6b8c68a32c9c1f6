// Package oldvalue checks whether a changed value is back to what it was before the change.
//
// Package measure passes any value other than the reporter's, which is what a search for the change needs.
// A fix must do more, and restore the old value. The bundle does not contain that value, so it is taken from an older release.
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

// Runner is a measure.Runner for which a value passes only if it is what it was before the change.
// A third value gets the verdict different.
type Runner struct {
	// Runner compares with the captured packages, and withEarlier with an older release. Each caches the runs of its last reference.
	trial.Runner
	withEarlier trial.Runner
	world       World
	bundle      *schemas.Inspection

	mutex sync.Mutex
	// found caches the outcome of each search, by its starting spec and package.
	found map[question]*release
}

// Around is measure.Around, but stricter for a bundle about a value.
func Around(world World, b *schemas.Inspection) trial.Runner {
	measured := measure.Wrap(world, b.Symptom)
	if b.Symptom == nil || b.Symptom.Kind != schemas.Value {
		return measured
	}
	return &Runner{Runner: measured, withEarlier: measure.Wrap(world, b.Symptom), world: world, bundle: b, found: map[question]*release{}}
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
		again, err := r.withEarlier.Run(ctx, spec, progress)
		if err != nil {
			return nil, err
		}
		run.PrivateInputs = schemas.JoinInputs(run.PrivateInputs, again.PrivateInputs...)
		if again.Verdict == schemas.Reproduced {
			run.Reason = fmt.Sprintf("The value is the same as before the change (%s): %s. From this run to the reporter's packages: %s",
				last.label, run.Measure.Summary, measure.Changes(run.Measure.Changes))
			return run, nil
		}
		if before == nil {
			compared, before = again, last
		}
	}
	return notRestored(run, compared, before, slices.Concat(moved, others)), nil
}

// isOlder reports whether a spec only downgrades packages. A different value is then necessarily from before the change.
func (r *Runner) isOlder(spec trial.Spec, run *schemas.Replay) bool {
	for _, each := range spec.Environment.With {
		at := slices.IndexFunc(r.bundle.Packages, func(p schemas.Package) bool { return p.Name == each.Name })
		if at < 0 || !each.FromIndex() || pep440.Compare(run.Packages[each.Name], r.bundle.Packages[at].Version) >= 0 {
			return false
		}
	}
	return len(spec.Environment.With) > 0
}

// notRestored sets the verdict of a run whose value differs from the reporter's, but was not shown to be the old value.
func notRestored(run, compared *schemas.Replay, before *release, searched []string) *schemas.Replay {
	differs := fmt.Sprintf("The value is %s instead of the reporter's %s", run.Measure.Summary, run.Measure.Reference)
	hints := []string{"run `reprobox bisect` to search further for the change", "capture with --expect to check for a value that you know"}
	var reason string
	switch {
	case before == nil && len(searched) == 0:
		reason = differs + ", but the old value is unknown: the code uses no package whose older releases could show it."
	case before == nil:
		reason = fmt.Sprintf("%s, but the old value is unknown: no older release of %s showed it.", differs, strings.Join(searched, " or "))
	case compared.Verdict != schemas.Passed:
		reason = fmt.Sprintf("%s, but it could not be compared with the old value, from %s. %s", differs, before.label, compared.Reason)
		hints = compared.Hints
	case !before.adjacent:
		reason = fmt.Sprintf("%s, and also differs from the value with %s. The releases just before the change could not be tested.", differs, before.label)
	default:
		run.Verdict = schemas.Different
		run.Reason = fmt.Sprintf("%s, but it also differs from the value before the change. From this run to %s: %s",
			differs, before.label, measure.Changes(compared.Measure.Changes))
		return run
	}
	runner.Overrule(run, reason).Hints = hints
	return run
}
