package ledger

import (
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// Trial is a spec and its role in the search. Only the spec identifies it. The other fields are used to name and classify it.
type Trial struct {
	Kind Kind
	// Name is the name of Point's axis. If it is empty, Point has only a spec, or a date.
	Name string
	axis.Point
	// Changes are the packages or environment variables that this kind of trial changes.
	Changes []schemas.Change
	// AllCells marks a trial that is run again with the cells which the search left out.
	AllCells bool
	// Against is the reference of a trial that looks for a further change in a value, time or memory.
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
	// AtReleaseDate is a failing release with every other package as of that release's date.
	AtReleaseDate
	// CrossTest is one side of a boundary with some packages of the other side.
	CrossTest
	// Upgraded is the good environment with some packages at the reporter's versions.
	Upgraded
	// Installed is the reporter's environment with some releases installed in it.
	Installed
	// Newest is the newest release, tried after a runtime setting has been found to make the code pass.
	Newest
	// FailureRate is the bad end, run many times to measure how often it fails.
	FailureRate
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

// Of returns a trial that is not on any axis.
func Of(kind Kind, spec trial.Spec, changes ...schemas.Change) Trial {
	return Trial{Kind: kind, Point: axis.Point{Spec: spec}, Changes: changes}
}

// ChangesSetting reports whether the trial changes a runtime setting (the device, environment variables or the hash seed) and no package.
func (t Trial) ChangesSetting() bool {
	return t.Kind == OnCPU || t.Kind == VariablesUnset || t.Kind == VariableSet || t.Kind == OtherSeeds
}

// Step is a request for runs.
type Step struct {
	Trial
	// Specs has one spec for each run. They run in order, as long as each has the status While, and for at most MaxSeconds if that is set.
	Specs      []trial.Spec
	While      Status
	MaxSeconds float64
	Margin     int
	// Conditions is the key of Evidence.Base at the time when the step was requested.
	Conditions trial.Key
	// Probe is the axis on which the step looks for a passing release, or nil. A pass there starts the search for a boundary.
	Probe *axis.Releases
	// Confirmation marks runs that repeat a trial to confirm its result.
	Confirmation bool
	// Prefetch holds specs that are likely to be requested next. Remaining estimates how many steps will follow.
	Prefetch  []trial.Spec
	Remaining int
}

// IsReleaseOf reports whether the trial is a point on a package's own axis.
func (t Trial) IsReleaseOf(name string) bool { return t.Kind == OnAxis && t.Name == name }

// Status is what a run means for a search.
type Status int

// The statuses. Any is the status of a missing run. As a step's While, it never stops the runs.
const (
	Any Status = iota
	// Good is a run that got past the failure, and Bad one that reproduced it.
	Good
	Bad
	// Broken is a run that failed at the same point with another error.
	Broken
	// Untestable is any other run.
	Untestable
)

func statusOf(run *schemas.Replay) Status {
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
