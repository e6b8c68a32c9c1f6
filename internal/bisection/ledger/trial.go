package ledger

import (
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// Trial is a spec, and what it is to the search. Only the spec identifies it: the rest is for its name.
type Trial struct {
	Kind Kind
	// Name is that of the axis which Point is on. If it is empty, Point has only a spec, or a date.
	Name string
	axis.Point
	// Changes are the packages or the variables that the kind speaks of.
	Changes []schemas.Change
	// AllCells marks a trial that is run again with the cells which the search left out.
	AllCells bool
	// Against is the reference, for a trial that looks for a further step in a measure.
	Against *Trial
}

// Kind says what a trial changes.
type Kind int

// The kinds.
const (
	// OnAxis is a release, an image or a commit.
	OnAxis Kind = iota
	AsCaptured
	// ByDate is the whole environment as of a day.
	ByDate
	// OfItsDay is a failing release with every other package as of its own day.
	OfItsDay
	// Crossed is one side of a boundary with some packages of the other side.
	Crossed
	// Upgraded is the good environment with some packages as the reporter has them.
	Upgraded
	// Installed is the reporter's environment with some releases installed in it.
	Installed
	// Newest is the newest release, where something else is known to make the code pass.
	Newest
	// Counted is the bad end, run many times for its rate of failure.
	Counted
	// ReportersCUDA is the bad end with the libraries that the reporter had loaded, and HostsCUDA with the machine's.
	ReportersCUDA
	HostsCUDA
	// OtherSeeds is the bad end, once with each of several hash seeds.
	OtherSeeds
	OnCPU
	VariablesUnset
	VariableSet
)

// At returns the trial of an axis's point.
func At(a axis.Axis, position int) Trial {
	if a.Name == "" {
		return Trial{Kind: ByDate, Point: a.Points[position]}
	}
	return Trial{Kind: OnAxis, Name: a.Name, Point: a.Points[position]}
}

// Of returns a trial that is on no axis.
func Of(kind Kind, spec trial.Spec, changes ...schemas.Change) Trial {
	return Trial{Kind: kind, Point: axis.Point{Spec: spec}, Changes: changes}
}

// IsCircumstance reports whether the trial changes a device or a variable, and no package.
func (t Trial) IsCircumstance() bool {
	return t.Kind == OnCPU || t.Kind == VariablesUnset || t.Kind == VariableSet || t.Kind == OtherSeeds
}

// Step is a request for runs.
type Step struct {
	Trial
	// Specs has one for each run. They are run in order, for as long as each reads as While, and for at most Patience seconds if that is set.
	Specs    []trial.Spec
	While    Reading
	Patience float64
	Margin   int
	// Conditions is the key of the spec that the search's trials were changes to, when the step was asked for.
	Conditions trial.Key
	// Probe is the axis on which the step looks for a pass, or nil. A pass there starts the search for a boundary.
	Probe *axis.Releases
	// Confirmation marks a second look at a trial.
	Confirmation bool
	// Ahead holds specs that may well be asked for next, and Left is about how many steps are to come.
	Ahead []trial.Spec
	Left  int
}

// IsReleaseOf reports whether the trial is a point on a package's own axis.
func (t Trial) IsReleaseOf(name string) bool { return t.Kind == OnAxis && t.Name == name }

// Reading is what a run tells a search.
type Reading int

// The readings. Any is that of no run, and as a step's While it never stops the runs.
const (
	Any Reading = iota
	// Good is a run that got past the failure, and Bad one that reproduced it.
	Good
	Bad
	// Broken is a run that failed at the same point with another error.
	Broken
	// Untestable is any other run.
	Untestable
)

// readingOf returns a run's.
func readingOf(run *schemas.Replay) Reading {
	switch {
	case run.IsGood():
		return Good
	case run.Verdict == schemas.Reproduced:
		return Bad
	case run.StillBroken:
		return Broken
	}
	return Untestable
}
