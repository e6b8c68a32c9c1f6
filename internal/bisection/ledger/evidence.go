package ledger

import (
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// Evidence is a view of a ledger under given conditions. When the conditions change, no run is lost:
// the runs are only counted differently. An Evidence is valid until the ledger grows.
type Evidence struct {
	*Ledger
	// Base is the spec from which all trials are derived.
	Base trial.Spec
	// Margin is the smallest margin with which a run that was stopped early still counts.
	Margin int
	// Streak is how many runs must pass in a row for a trial to pass.
	Streak int
	// BadEnd is nil until the failure has been reproduced under these conditions.
	BadEnd *Result

	conditions trial.Key
	all        []*Result
}

// Under returns the view of the ledger under the given conditions.
func (l *Ledger) Under(base trial.Spec, margin, streak int) *Evidence {
	return &Evidence{Ledger: l, Base: base, Margin: margin, Streak: streak, conditions: base.Key()}
}

// RunsOf returns the runs of a spec, except those that were stopped with too small a margin.
func (e *Evidence) RunsOf(spec trial.Spec) []Run { return e.counted(spec.Key()) }

func (e *Evidence) counted(key trial.Key) []Run {
	return slices.DeleteFunc(slices.Clone(e.runs[key]), func(run Run) bool { return run.Margin < e.Margin && run.StoppedEarly })
}

// Result returns a trial's result, or nil if it needs more runs. One failure outweighs any number of passes.
func (e *Evidence) Result(t Trial) *Result { return e.result(t, t.Spec.Key()) }

func (e *Evidence) result(t Trial, key trial.Key) *Result {
	runs := e.counted(key)
	if len(runs) == 0 {
		return nil
	}
	r := &Result{Trial: t, Run: runs[0].Replay}
	for _, run := range runs {
		if run.Margin > e.Margin {
			r.Wider = run.Replay
		} else {
			r.Runs++
		}
		if status := statusOf(run.Replay); r.Passes() && status != Good || !r.Reproduces() && status == Bad {
			r.Run = run.Replay
		}
	}
	if r.Passes() && r.Runs < e.Streak {
		return nil
	}
	return r
}

// Ask returns a trial's result, or else the step that will produce it.
func (e *Evidence) Ask(t Trial) (*Result, *Step) {
	if r := e.Result(t); r != nil {
		return r, nil
	}
	return nil, e.Repeat(t, max(1, e.Streak-len(e.RunsOf(t.Spec))), Good)
}

// Repeat returns a step that runs a trial up to runs more times. It ends at the first run whose status is not while.
func (e *Evidence) Repeat(t Trial, runs int, while Status) *Step {
	return &Step{Trial: t, Specs: slices.Repeat([]trial.Spec{t.Spec}, runs), While: while, Margin: e.Margin, Conditions: e.conditions}
}

// At returns the result at a position of an axis, or nil. If the point itself could not be tested, that is the result of its fallback.
func (e *Evidence) At(a axis.Axis, position int) *Result {
	r, _ := e.resolve(a, position)
	return r
}

// AskAt is Ask for an axis's position.
func (e *Evidence) AskAt(a axis.Axis, position int) (*Result, *Step) {
	r, untried := e.resolve(a, position)
	if r != nil {
		return r, nil
	}
	return e.Ask(untried)
}

// resolve returns a position's result, or else the trial that it still needs.
func (e *Evidence) resolve(a axis.Axis, position int) (*Result, Trial) {
	point, t := &a.Points[position], At(a, position)
	first := e.result(t, e.keyOf(point))
	if !first.IsUndecided() || point.Fallback == nil || first.HasMissingName() || first.Run.NotReached {
		return first, t
	}
	t.Point = *point.Fallback
	second := e.result(t, e.keyOf(point.Fallback))
	switch {
	case second == nil && e.fallbackIsUseless(first, t.Python):
		return first, t
	case second != nil && (!second.Ran() || first.Fails() && second.IsUndecided()):
		return first, t
	}
	return second, t
}

// fallbackIsUseless reports whether retrying r on an older Python cannot help:
// that Python is unavailable, or a trial that needed no fallback has had the same error.
func (e *Evidence) fallbackIsUseless(r *Result, python string) bool {
	return slices.ContainsFunc(e.entries, func(entry *Entry) bool {
		return entry.Last != nil && (entry.Last.NoPython && entry.Python == python || entry.Fallback == nil && r.FailsLike(&Result{Run: entry.Last}))
	})
}

// Probe is AskAt for a caller that is looking for a passing release.
// If the trial has already passed for another purpose, it returns a step with no runs, which only marks the axis as probed.
func (e *Evidence) Probe(releases *axis.Releases, position int) (*Result, *Step) {
	r, step := e.AskAt(releases.Axis, position)
	if r.Passes() && !slices.Contains(e.Probed(), releases) {
		r, step = nil, e.Repeat(r.Trial, 0, Any)
	}
	if step != nil {
		step.Probe = releases
	}
	return r, step
}

// Probed returns the axes that have been probed, in the order of their first probe.
func (e *Evidence) Probed() (axes []*axis.Releases) {
	for _, entry := range e.entries {
		if entry.Conditions == e.conditions && entry.Probe != nil && !slices.Contains(axes, entry.Probe) {
			axes = append(axes, entry.Probe)
		}
	}
	return axes
}

// EntryOf returns the first entry of a kind under these conditions, or nil.
func (e *Evidence) EntryOf(kind Kind) *Entry {
	for _, entry := range e.entries {
		if entry.Conditions == e.conditions && entry.Kind == kind {
			return entry
		}
	}
	return nil
}

// All returns the result of the bad end, followed by the results of the environments that were compared with it.
func (e *Evidence) All() []*Result {
	if e.all != nil || e.BadEnd == nil {
		return e.all
	}
	e.all = []*Result{e.BadEnd}
	for _, entry := range e.entries {
		aside := entry.Confirmation || entry.AllCells || entry.Against != nil || entry.Name == axis.Commit || entry.Kind == OtherSeeds || entry.Kind == FailureRate || entry.Kind == Installed
		if entry.Conditions != e.conditions || aside {
			continue
		}
		if r := e.Result(entry.Trial); r != nil {
			e.all = append(e.all, r)
		}
	}
	return e.all
}

// Versions returns the releases of a package in the results that wanted accepts, oldest first.
func (e *Evidence) Versions(name string, wanted func(*Result) bool) (versions []string) {
	for _, r := range e.All() {
		if version := r.Version(name); version != "" && wanted(r) && !slices.Contains(versions, version) {
			versions = append(versions, version)
		}
	}
	slices.SortFunc(versions, pep440.Compare)
	return versions
}

// FailsBackTo reports whether the failure was reproduced without a package, or with a release no newer than version.
func (e *Evidence) FailsBackTo(name, version string) bool {
	return slices.ContainsFunc(e.All(), func(r *Result) bool {
		return r.Reproduces() && (r.Version(name) == "" || pep440.Compare(r.Version(name), version) <= 0)
	})
}

// Disagreement returns a trial with two runs of different status, and those runs. It returns nil if there is no such trial.
func (e *Evidence) Disagreement() (t *Trial, first, again *schemas.Replay) {
	for _, entry := range e.entries {
		if !entry.Confirmation && entry.Runs < 2 || entry.Conditions != e.conditions || entry.Kind == OtherSeeds {
			continue
		}
		runs := e.RunsOf(entry.Spec)
		for _, run := range runs {
			if statusOf(run.Replay) != statusOf(runs[0].Replay) {
				return &entry.Trial, runs[0].Replay, run.Replay
			}
		}
	}
	return nil, nil, nil
}
