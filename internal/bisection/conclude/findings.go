package conclude

import (
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/boundary"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/suspects"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/machine/git"
	"github.com/reprobox/reprobox/internal/strategy/slowcells"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// Finding is what the evidence shows, as data. Package finding puts it into words.
type Finding struct {
	Outcome Outcome
	// Image is the boundary among images, or nil.
	Image *ImageBoundary
	// Workarounds are older boundaries that explain the failure too.
	Workarounds []*Boundary
	// Installable is a passing result whose packages can be installed over the reporter's, or nil.
	Installable *ledger.Result
	// Passing are the runtime settings (device, environment variables, hash seed) with which the bad end passes.
	Passing []*ledger.Result
	// Steps are the boundaries at which a value, time or memory changes, the nearest to the bad end first.
	// MoreSteps means that there may be others.
	Steps     []Step
	MoreSteps bool
	// Commits is nil without a repository.
	Commits *Commits
	// GoodEnd is the release or environment that the user gave as good, if it did not lead to the cause.
	GoodEnd *ledger.Result
	Conditions
}

// Conditions are what the trials needed in order to reproduce the failure.
type Conditions struct {
	// Cut has the cells that were left out, or is nil. CutFailed has cells that were left out at first, but turned out to matter.
	Cut, CutFailed *slowcells.Cut
	// Reseeded means that the failure needs a different hash seed from the bundle's.
	Reseeded bool
	// Built is the bad end with the CUDA that the release was built against, if the failure needs a different CUDA.
	Built *ledger.Result
	// RefutedPass is a trial that caused the margin to be widened, or nil.
	RefutedPass *ledger.Entry
	Rate        Rate
	// Confirmations is how many runs of each side rule out flakiness.
	Confirmations int
}

// Rate is how often the bad end failed. It is zero unless runs have disagreed. Streak is zero if the rate is unusable for a search.
type Rate struct {
	Failed, Runs int
	Streak       int
	Confidence   float64
}

// Outcome is one of the types below.
type Outcome interface{ isOutcome() }

// Boundary is the place among a package's releases where the failure appears or disappears.
type Boundary struct {
	Releases *axis.Releases
	boundary.Sides
	// Proven means that all the trials that it needs have been run. Until then it is only likely.
	Proven bool
	// ByName means that the failure is a missing name, which is in the passing wheel and not in the failing one.
	ByName bool
	// Culprits are the packages whose change across the boundary matters. It is nil if no trial has identified them.
	Culprits []string
	// Inseparable are the other packages that change across the boundary, and that no cross-test could rule out.
	Inseparable []string
	// Together are the changes to other packages that belong to the answer.
	Together []schemas.Change
	// Via is the boundary that the search found first, in a package whose upgrade also changes this one. It may be nil.
	Via *Boundary
	// Build is set if the sides are builds with different labels, and Libraries if CUDA or cuDNN changes across the boundary.
	Build     *BuildTest
	Libraries []LibraryTest
	// CapturedMessageSince is the first release with the captured message, if the message at the boundary is different.
	CapturedMessageSince string
	// Unchecked are the packages that were released after the boundary, and that could not be tested at an older version.
	Unchecked []string
	// Fix is where the failure was fixed, if that is known too.
	Fix *Boundary
	// Independent are further changes since a good environment, each of which breaks the code by itself.
	Independent []*Boundary

	// Narrowed means that the sides are as close as they can get, and ran on the same Python.
	Narrowed bool
}

// InOrder returns the sides by the age of their releases.
func (b *Boundary) InOrder() (older, newer *ledger.Result) {
	if b.Releases.NewestFirst {
		return b.Failing, b.Passing
	}
	return b.Passing, b.Failing
}

// OtherChanges returns what else differs from the older side to the newer one.
func (b *Boundary) OtherChanges() []schemas.Change {
	return slices.DeleteFunc(ledger.Differences(b.InOrder()), func(c schemas.Change) bool { return frameworks.SamePackage(b.Releases.Name, c.Name) })
}

// BuildTest has the versions at a boundary, with their build labels.
type BuildTest struct {
	Passing, Failing string
	// Mixture is the failing release with the passing side's build label. It is nil if that could not be tested.
	Mixture *ledger.Result
}

// isToBlame reports whether the build causes the failure, rather than the release. It is false for nil.
func (t *BuildTest) isToBlame() bool { return t != nil && t.Mixture.Passes() }

// LibraryTest is what the cross-tests at a boundary have shown about CUDA or cuDNN.
type LibraryTest struct {
	Name, From, To string
	// Mixture is the trial that blames or clears it, or nil if none could be tested.
	Mixture *ledger.Result
	Blamed  bool
	// TakesBoth means that the failure needs both the failing release and its version of the library:
	// the passing release passes with either version.
	TakesBoth bool
}

// ImageBoundary is a boundary among images.
type ImageBoundary struct {
	Images axis.Axis
	boundary.Sides
	Proven bool
	// System lists the system packages that differ across the boundary.
	System []schemas.Change
}

// Step is a boundary in a value, time or memory, whose sides have been compared directly with each other.
type Step struct {
	// At is nil if the boundary is not among one package's releases.
	At *Boundary
	// Direct is the passing side, measured with Failing as its reference.
	Direct, Failing *ledger.Result
}

// Doubt is a suspect that has not been cleared.
type Doubt struct {
	Name string
	// Why is set if it was not searched.
	// Otherwise Oldest is the oldest release seen to fail, and Goal is the release that must fail to clear it.
	Why          Omission
	Oldest, Goal string
	// Obstacle is the nearest older release that was tried, or nil.
	Obstacle *ledger.Result
	// Python is set if Oldest was timed on this other Python, whose build may hide that the release is faster.
	// Faster is then the comparison there that shows it to be faster, or nil.
	Python string
	Faster *Step
}

// The outcomes that identify or narrow down the cause.
type (
	// InImage means that the image is the answer, since no package in it could be blamed.
	// Reverted is the failing image with the passing image's Python packages, or nil if the packages are the same.
	InImage struct {
		Reverted *ledger.Result
		// Build is the boundary at which the image's own build of a package is to blame, or nil.
		Build *Boundary
	}
	// InBuild means that one release passes in one build and fails in another.
	InBuild struct{ At *Boundary }
	// TooOld is a range with no passing side: the last release that still has the missing name cannot be tested.
	TooOld struct {
		At   *Boundary
		Hint suspects.Hint
	}
	// NotReached is a range with no passing side: with older releases, such as Nearest, the code does not reach the failure point.
	NotReached struct {
		At      *Boundary
		Nearest *ledger.Result
	}
	// Unattributed is an environment that passes and one that fails, where no package has been shown to make the difference.
	Unattributed struct {
		Passing, Failing *ledger.Result
		Proven           bool
		// IsRange means that the two bound the cause: they are dates, or the budget ran out before they were narrowed.
		IsRange bool
	}
	// NotInstalled means that the capture already shows the cause: a module that was never installed.
	NotInstalled struct{ schemas.Diagnosis }
	// OtherCause means that the runtime settings in Finding.Passing explain the failure.
	// Newest is the first suspect's newest release, or nil. Doubts are the suspects that the flags excluded.
	OtherCause struct {
		Newest *ledger.Result
		Doubts []Doubt
	}
	// Cleared means that the suspects fail as far back as they can be tested.
	Cleared struct{}
)

// The outcomes that leave the question open.
type (
	// NoFailure means that the bad end does not reproduce the failure.
	NoFailure struct{ BadEnd *ledger.Result }
	// TooFlaky means that runs of a trial disagree, at a rate that a search cannot work with.
	TooFlaky struct {
		Trial        ledger.Trial
		First, Again *schemas.Replay
	}
	// Uncleared means that nothing passed, and some suspects were not tested far enough back.
	Uncleared struct{ Doubts []Doubt }
	// OnlySyntheticData means that every release fails, but on synthetic data, which may itself be the cause.
	OnlySyntheticData struct{}
	// NoFix means that no newer release passed.
	NoFix struct{}
	// NoImagePasses means that the first image fails too, or that no image before the first failing one could be tested.
	NoImagePasses struct{ First *ledger.Result }
	// NoClearStep means that the measurements on the two sides of a boundary do not clearly differ from each other.
	NoClearStep struct{ Step }
	// PythonBuilds means that the code is faster on another Python, but by so little that the way each was compiled may be the cause.
	PythonBuilds struct{ Step }
	// MissingInput means that a trial failed because an input file is missing.
	MissingInput struct{ Trial *ledger.Result }
	// Unknown means that the trials so far show nothing.
	Unknown struct{}
)

func (*Boundary) isOutcome()         {}
func (InImage) isOutcome()           {}
func (InBuild) isOutcome()           {}
func (TooOld) isOutcome()            {}
func (NotReached) isOutcome()        {}
func (Unattributed) isOutcome()      {}
func (NotInstalled) isOutcome()      {}
func (OtherCause) isOutcome()        {}
func (Cleared) isOutcome()           {}
func (NoFailure) isOutcome()         {}
func (TooFlaky) isOutcome()          {}
func (Uncleared) isOutcome()         {}
func (OnlySyntheticData) isOutcome() {}
func (NoFix) isOutcome()             {}
func (NoImagePasses) isOutcome()     {}
func (NoClearStep) isOutcome()       {}
func (PythonBuilds) isOutcome()      {}
func (MissingInput) isOutcome()      {}
func (Unknown) isOutcome()           {}

// Commits is what the trials show about the commits between two releases.
type Commits struct {
	Ending CommitEnding
	Span   Span
	// Home is the URL of the project, or empty. Count is how many commits lie between the releases.
	Home  string
	Count int
	// Suspects are the commits of which one is the answer, oldest first. Merges are the merges that brought them in, outermost first.
	Suspects, Merges []git.Commit
	// Witness is the result that is the evidence for Ending, if there is one.
	Witness *ledger.Result
	// Forked means that the older release owes its verdict to its own branch.
	// Sampled means that only some commits since the fork were tried.
	Forked, Sampled bool
}

// CommitEnding is how a search among commits ended.
type CommitEnding int

// The endings.
const (
	Unfinished CommitEnding = iota
	// Narrowed means that Commits.Suspects is set.
	Narrowed
	NoBoundary
	OtherProject
	NoTags
	// EndsDisagree means that a build of a release's commit gives a different verdict from that release's wheel.
	EndsDisagree
	// OnlyOnBranch means that no tested ancestor of the newer release gives the older release's verdict.
	OnlyOnBranch
	RunsDisagree
)

// Span is one package's change across a boundary.
type Span struct {
	Name         string
	Older, Newer End
	// Fix means that the older end is the one that fails.
	Fix      bool
	Compiled bool
}

// End is one side of a span. Commit is empty if the repository has none for the release.
type End struct {
	Version, Commit string
	Result          *ledger.Result
}

// Failing returns the end that has the failure.
func (s Span) Failing() End {
	if s.Fix {
		return s.Older
	}
	return s.Newer
}

// Spans returns the changes that a boundary blames, the culprits' first.
func (b *Boundary) Spans() (spans []Span) {
	older, newer := b.InOrder()
	for _, name := range slices.Compact(append(slices.Clone(b.Culprits), b.Releases.Name)) {
		s := Span{Name: name, Older: End{Version: older.Version(name), Result: older}, Newer: End{Version: newer.Version(name), Result: newer}, Fix: b.Releases.NewestFirst}
		if name == b.Releases.Name {
			s.Older.Version, s.Newer.Version = older.Label, newer.Label
		}
		if s.Older.Version != "" && s.Newer.Version != "" {
			spans = append(spans, s)
		}
	}
	return spans
}
