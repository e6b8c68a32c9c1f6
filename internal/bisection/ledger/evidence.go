package ledger

import (
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// Evidence is a ledger as it reads under some conditions. When those change, no run is forgotten: it just counts differently.
// An Evidence is good until the ledger grows.
type Evidence struct {
	*Ledger
	// Base is the spec that the trials are changes to.
	Base trial.Spec
	// Margin is the narrowest with which a run that was stopped early counts.
	Margin int
	// Streak is how many runs must pass in a row for a trial to pass.
	Streak int
	// BadEnd is nil until the failure has shown under these conditions.
	BadEnd *Result

	conditions trial.Key
	all        []*Result
}

// Under returns the ledger as evidence.
func (l *Ledger) Under(base trial.Spec, margin, streak int) *Evidence {
	return &Evidence{Ledger: l, Base: base, Margin: margin, Streak: streak, conditions: base.Key()}
}

// RunsOf returns those of a spec's runs that count.
func (e *Evidence) RunsOf(spec trial.Spec) []Run { return e.counted(spec.Key()) }

func (e *Evidence) counted(key trial.Key) []Run {
	return slices.DeleteFunc(slices.Clone(e.runs[key]), func(run Run) bool { return run.Margin < e.Margin && run.StoppedEarly })
}

// Result returns a trial's, or nil if it needs more runs. One failure outweighs any number of passes.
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
		if reading := readingOf(run.Replay); r.Passes() && reading != Good || !r.Reproduces() && reading == Bad {
			r.Run = run.Replay
		}
	}
	if r.Passes() && r.Runs < e.Streak {
		return nil
	}
	return r
}

// Ask returns a trial's result, or else the step that gives it.
func (e *Evidence) Ask(t Trial) (*Result, *Step) {
	if r := e.Result(t); r != nil {
		return r, nil
	}
	return nil, e.Repeat(t, max(1, e.Streak-len(e.RunsOf(t.Spec))), Good)
}

// Repeat returns the step of some more runs of a trial, which ends at the first that does not read as wanted.
func (e *Evidence) Repeat(t Trial, runs int, while Reading) *Step {
	return &Step{Trial: t, Specs: slices.Repeat([]trial.Spec{t.Spec}, runs), While: while, Margin: e.Margin, Conditions: e.conditions}
}

// At returns the result at an axis's position, or nil. It is the point's own or, if that says nothing, its substitute's.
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
	if !first.IsOpen() || point.Otherwise == nil || first.LacksName() || first.Run.NotReached {
		return first, t
	}
	t.Point = *point.Otherwise
	second := e.result(t, e.keyOf(point.Otherwise))
	switch {
	case second == nil && e.substituteIsFutile(first, t.Python):
		return first, t
	case second != nil && (!second.Ran() || first.Fails() && second.IsOpen()):
		return first, t
	}
	return second, t
}

// substituteIsFutile reports whether an older Python cannot be had, or another trial has had a result's error on a Python of its own time.
func (e *Evidence) substituteIsFutile(r *Result, python string) bool {
	return slices.ContainsFunc(e.entries, func(entry *Entry) bool {
		return entry.Last != nil && (entry.Last.NoPython && entry.Python == python || entry.Otherwise == nil && r.FailsLike(&Result{Run: entry.Last}))
	})
}

// Probe returns the result at a position of an axis on which a pass is wanted, or else the step that is needed.
// Where the trial has passed for another purpose, that step has no run, and only opens the axis.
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

// Probed returns the axes on which a pass has been looked for, in their order.
func (e *Evidence) Probed() (axes []*axis.Releases) {
	for _, entry := range e.entries {
		if entry.Conditions == e.conditions && entry.Probe != nil && !slices.Contains(axes, entry.Probe) {
			axes = append(axes, entry.Probe)
		}
	}
	return axes
}

// Taken returns the entry of a kind of step under these conditions, or nil.
func (e *Evidence) Taken(kind Kind) *Entry {
	for _, entry := range e.entries {
		if entry.Conditions == e.conditions && entry.Kind == kind {
			return entry
		}
	}
	return nil
}

// All returns the results that compare an environment with the bad end, the bad end's first.
func (e *Evidence) All() []*Result {
	if e.all != nil || e.BadEnd == nil {
		return e.all
	}
	e.all = []*Result{e.BadEnd}
	for _, entry := range e.entries {
		aside := entry.Confirmation || entry.AllCells || entry.Against != nil || entry.Name == axis.Commit || entry.Kind == OtherSeeds || entry.Kind == Counted || entry.Kind == Installed
		if entry.Conditions != e.conditions || aside {
			continue
		}
		if r := e.Result(entry.Trial); r != nil {
			e.all = append(e.all, r)
		}
	}
	return e.all
}

// Versions returns the releases of a package that the wanted results had, oldest first.
func (e *Evidence) Versions(name string, wanted func(*Result) bool) (versions []string) {
	for _, r := range e.All() {
		if version := r.Version(name); version != "" && wanted(r) && !slices.Contains(versions, version) {
			versions = append(versions, version)
		}
	}
	slices.SortFunc(versions, pep440.Compare)
	return versions
}

// FailsBackTo reports whether the failure has shown without a package, or with a release no newer than a version.
func (e *Evidence) FailsBackTo(name, version string) bool {
	return slices.ContainsFunc(e.All(), func(r *Result) bool {
		return r.Reproduces() && (r.Version(name) == "" || pep440.Compare(r.Version(name), version) <= 0)
	})
}

// Disagreement returns two runs of one trial that do not read the same, and that trial. It returns nil if there are none.
func (e *Evidence) Disagreement() (t *Trial, first, again *schemas.Replay) {
	for _, entry := range e.entries {
		if !entry.Confirmation && entry.Runs < 2 || entry.Conditions != e.conditions || entry.Kind == OtherSeeds {
			continue
		}
		runs := e.RunsOf(entry.Spec)
		for _, run := range runs {
			if readingOf(run.Replay) != readingOf(runs[0].Replay) {
				return &entry.Trial, runs[0].Replay, run.Replay
			}
		}
	}
	return nil, nil, nil
}
