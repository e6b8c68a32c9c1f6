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

// Finding is what the evidence shows. It holds no sentence.
type Finding struct {
	Outcome Outcome
	// Image is the boundary among images, or nil.
	Image *ImageBoundary
	// Workarounds are older boundaries that explain the failure too.
	Workarounds []*Boundary
	// Installable is a passing result whose packages install over the reporter's, or nil.
	Installable *ledger.Result
	// Passing are the devices, variables and seeds with which the bad end passes.
	Passing []*ledger.Result
	// Steps are the boundaries of a measure, the nearest to the bad end first. MoreSteps means that there may be others.
	Steps     []Step
	MoreSteps bool
	// Commits is nil without a repository.
	Commits *Commits
	// GoodEnd is the release or the environment that the user took to pass, if it does not lead to the cause.
	GoodEnd *ledger.Result
	Conditions
}

// Conditions are what the trials had to be like for the failure to show.
type Conditions struct {
	// Cut has the cells that were left out, or is nil. CutFailed has those that turned out to matter.
	Cut, CutFailed *slowcells.Cut
	// Reseeded means that the failure needs another hash seed than the bundle's.
	Reseeded bool
	// Built is the bad end with the release's own CUDA, if the failure needs another.
	Built *ledger.Result
	// Outlasted is a trial that made the margin wider, or nil.
	Outlasted *ledger.Entry
	Rate      Rate
	// Confirmations is how many runs of each side rule out chance.
	Confirmations int
}

// Rate is how often the bad end failed. It is zero unless runs have disagreed. Streak is zero if a search cannot work with it.
type Rate struct {
	Failed, Runs int
	Streak       int
	Confidence   float64
}

// Outcome is one of the types below.
type Outcome interface{ isOutcome() }

// Boundary is where among a package's releases the failure comes or goes.
type Boundary struct {
	Releases *axis.Releases
	boundary.Sides
	// Proven means that it has all the trials that it needs. Until then it is only likely.
	Proven bool
	// ByName means that the failure is a missing name, which the passing wheel has and the failing one lacks.
	ByName bool
	// Culprits are the packages whose change across it matters. It is nil if no trial has told that.
	Culprits []string
	// Inseparable are the other packages that move across it, and that no mixture of its sides could clear.
	Inseparable []string
	// Together are the changes to other packages that belong to the answer.
	Together []schemas.Change
	// Via is the boundary that the search came to first, in a package that moves this one along. It may be nil.
	Via *Boundary
	// Build is set if the sides are builds with different labels, and Libraries if CUDA or cuDNN move across it.
	Build     *BuildTest
	Libraries []LibraryTest
	// CapturedWords is the release from which the message is the captured one, if at the boundary it is another.
	CapturedWords string
	// Unchecked are the packages that came out later, and that no trial could take back.
	Unchecked []string
	// Fix is where the failure ends, if that is known too.
	Fix *Boundary
	// Independent are the further changes since a good environment of which each breaks the code.
	Independent []*Boundary

	// Narrowed means that the sides are as near as they get, and on one Python.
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
	return slices.DeleteFunc(ledger.Differences(b.InOrder()), func(c schemas.Change) bool { return frameworks.AreOne(b.Releases.Name, c.Name) })
}

// BuildTest has the versions at a boundary, with their labels.
type BuildTest struct {
	Passing, Failing string
	// Mixture is the failing release in the passing one's build. It is nil if that could not be tested.
	Mixture *ledger.Result
}

// isToBlame reports whether the build decides, and not the release. It is false for nil.
func (t *BuildTest) isToBlame() bool { return t != nil && t.Mixture.Passes() }

// LibraryTest is what the mixtures at a boundary have shown of CUDA or cuDNN.
type LibraryTest struct {
	Name, From, To string
	// Mixture is the trial that blames or clears it, or nil if none could be tested.
	Mixture *ledger.Result
	Blamed  bool
	// TakesBoth means that the library is blamed, though the passing release passes with either version of it.
	TakesBoth bool
}

// ImageBoundary is a boundary among images.
type ImageBoundary struct {
	Images axis.Axis
	boundary.Sides
	Proven bool
	// System has the changes of the system's own packages across it.
	System []schemas.Change
}

// Step is a boundary of a measure, whose sides have been compared with each other.
type Step struct {
	// At is nil if the boundary is not among one package's releases.
	At *Boundary
	// Direct is the passing side, with Failing for its reference.
	Direct, Failing *ledger.Result
}

// Doubt is a suspect that has not been cleared.
type Doubt struct {
	Name string
	// Why is set if it was not searched. Otherwise Oldest is how far it has been seen to fail, and Goal how far that must be.
	Why          Omission
	Oldest, Goal string
	// Obstacle is the nearest older release that was tried, or nil.
	Obstacle *ledger.Result
}

// The outcomes that say something of the cause.
type (
	// InImage means that the image is the answer, since no package in it is. Reverted is the failing image
	// with the passing one's Python packages, and nil if those are the same.
	InImage struct {
		Reverted *ledger.Result
		// Build is the boundary at which the image's own build of a package is to blame, or nil.
		Build *Boundary
	}
	// InBuild means that one release passes and fails in two builds.
	InBuild struct{ At *Boundary }
	// TooOld is a range with no passing side: the last release that has a missing name cannot be tested.
	TooOld struct {
		At   *Boundary
		Hint suspects.Hint
	}
	// OutOfReach is a range with no passing side: with older releases, such as Nearest, the code does not come to the failure.
	OutOfReach struct {
		At      *Boundary
		Nearest *ledger.Result
	}
	// Unattributed is an environment that passes and one that fails, where no package has been shown to make the difference.
	Unattributed struct {
		Passing, Failing *ledger.Result
		Proven           bool
		// IsRange means that the two bound the cause: they are days, or the budget has kept them from being narrowed.
		IsRange bool
	}
	// NotInstalled means that capture's own facts explain the failure.
	NotInstalled struct{ schemas.Diagnosis }
	// OtherCause means that the finding's Passing explain the failure. Newest is the first suspect's newest release, or nil.
	// Doubts are the suspects that the flags left out.
	OtherCause struct {
		Newest *ledger.Result
		Doubts []Doubt
	}
	// Cleared means that the suspects fail as far back as they can be taken.
	Cleared struct{}
)

// The outcomes that leave the question open.
type (
	// NoFailure means that the bad end does not reproduce the failure.
	NoFailure struct{ BadEnd *ledger.Result }
	// Uneven means that runs of a trial disagree, at a rate that a search cannot work with.
	Uneven struct {
		Trial        ledger.Trial
		First, Again *schemas.Replay
	}
	// Uncleared means that nothing passed, and some suspects were not taken back far enough.
	Uncleared struct{ Doubts []Doubt }
	// OnlyStandIns means that every release fails, on synthetic data that may fail for a reason of its own.
	OnlyStandIns struct{}
	// NoFix means that no newer release passed.
	NoFix struct{}
	// NoImagePasses means that the first image fails too, or that it and all up to a failing one could not be tested.
	NoImagePasses struct{ First *ledger.Result }
	// Blurred means that the sides of a boundary in a measure do not clearly differ from each other.
	Blurred struct{ Step }
	// LacksInput means that a trial failed for want of a file.
	LacksInput struct{ Trial *ledger.Result }
	// Unknown means that the trials so far show nothing.
	Unknown struct{}
)

func (*Boundary) isOutcome()     {}
func (InImage) isOutcome()       {}
func (InBuild) isOutcome()       {}
func (TooOld) isOutcome()        {}
func (OutOfReach) isOutcome()    {}
func (Unattributed) isOutcome()  {}
func (NotInstalled) isOutcome()  {}
func (OtherCause) isOutcome()    {}
func (Cleared) isOutcome()       {}
func (NoFailure) isOutcome()     {}
func (Uneven) isOutcome()        {}
func (Uncleared) isOutcome()     {}
func (OnlyStandIns) isOutcome()  {}
func (NoFix) isOutcome()         {}
func (NoImagePasses) isOutcome() {}
func (Blurred) isOutcome()       {}
func (LacksInput) isOutcome()    {}
func (Unknown) isOutcome()       {}

// Commits is what the trials show of the commits between two releases.
type Commits struct {
	Ending CommitEnding
	Span   Span
	// Home is the page of the project, or empty. Count is how many commits lie between the releases.
	Home  string
	Count int
	// Suspects are the commits of which one is the answer, oldest first. Merges are those that brought them in, outermost first.
	Suspects, Merges []git.Commit
	// Witness is the result that the ending rests on, if it rests on one.
	Witness *ledger.Result
	// Forked means that the older release's verdict is owed to its own branch, and Sampled that the commits since that fork were not all tried.
	Forked, Sampled bool
}

// CommitEnding says how far a search among commits has come.
type CommitEnding int

// The endings.
const (
	Unfinished CommitEnding = iota
	// Narrowed has its suspects.
	Narrowed
	NoBoundary
	OtherProject
	NoTags
	// EndsDisagree means that a release's own commit does not give that release's verdict.
	EndsDisagree
	// OnlyOnBranch means that no commit in the newer release's past gives the older one's verdict.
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
