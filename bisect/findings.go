package bisect

import "github.com/reprobox/reprobox/schemas"

// findings is all that a bisection has learned. It holds no sentence: wording makes those.
type findings struct {
	conclusion conclusion
	// focus is the package that was under search at the end, if any.
	focus string
	// answers are in the order in which they were asked for. badEnd is nil if the failure never showed.
	answers []*answer
	badEnd  *answer
	rate    failureRate
	// confidence is that in a confirmed boundary, where no rate was measured.
	confidence float64
	// seed is the trials' hash seed, unless the reporter or the user chose it.
	seed string
	// surroundings are the differences, packages aside, between a good environment and the reporter's.
	surroundings []schemas.Change
	remarks      []remark
}

// conclusion is how a bisection ends. It is one of the types below.
type conclusion interface{ isConclusion() }

// located is a boundary among one package's releases.
type located struct {
	boundary
	// culprits are the packages whose change across the boundary matters. It is nil if trials could not tell.
	culprits []string
	// rewordedUntil is the release from which the message has the captured words, if at the boundary it has others.
	rewordedUntil string
	// fix is where the failure ends, for a reporter whose Python cannot go back to before its start.
	fix *boundary
}

// brokenUpgrade holds the changes since a good environment of which each breaks the code, the likeliest first.
type brokenUpgrade struct {
	breaks []breakage
	// unlisted is one more such change, whose releases the index does not have.
	unlisted *schemas.Change
}

// breakage is a boundary that breaks a good environment, once the other changes are made too.
type breakage struct {
	boundary
	together []schemas.Change
}

// noVersion means that no older release passes.
type noVersion struct {
	ground ground
	// passing are the circumstances under which the code passes all the same.
	passing []*answer
	// newest is the trial of the package's newest release, if that is newer than the bad end.
	newest *answer
	// untried are the suspects that there was no room for.
	untried []string
}

// ground is why a search has found no release to blame.
type ground struct {
	kind groundKind
	// goodEnd is set for goodEndFails, and failing for allReleasesFail.
	goodEnd *answer
	failing []failingSpan
}

type groundKind int

const (
	goodEndFails groundKind = iota
	allReleasesFail
	noOtherRelease
	goodEnvIsSame
	goodEnvFails
)

// failingSpan is the oldest and the newest release of a package that were seen to fail.
type failingSpan struct{ name, oldest, newest string }

// The conclusions that leave the question open.
type (
	// noFailure means that the bad end does not reproduce the failure.
	noFailure struct{ badEnd *answer }
	// tooUneven means that runs disagree. rate is set if it was too low or too high to work with.
	tooUneven struct {
		wavering
		rate *failureRate
	}
	// noAnswers means that no other release of these packages gave an answer.
	noAnswers struct{ packages []string }
	// nothingOlderRuns means that the first suspect has older releases, and none of them could be run.
	nothingOlderRuns struct {
		name    string
		failing []failingSpan
	}
	// goodEnvUnusable means that the good environment neither passes nor fails.
	goodEnvUnusable struct{ answer *answer }
	// upgradeHarmless means that the good environment passes with all of the reporter's versions.
	upgradeHarmless struct{}
)

func (located) isConclusion()          {}
func (brokenUpgrade) isConclusion()    {}
func (noVersion) isConclusion()        {}
func (noFailure) isConclusion()        {}
func (tooUneven) isConclusion()        {}
func (noAnswers) isConclusion()        {}
func (nothingOlderRuns) isConclusion() {}
func (goodEnvUnusable) isConclusion()  {}
func (upgradeHarmless) isConclusion()  {}

// remark is something that the reader should know of how the search went. It is one of the types below.
type remark interface{ isRemark() }

type (
	// importName means that the user typed a module, which this package provides.
	importName struct{ typed, name string }
	// siblingBisected means that the machine has no wheels of the reporter's distribution.
	siblingBisected struct{ name, sibling string }
	// notOnIndex is a suspect whose captured release the index lacks.
	notOnIndex struct{ name string }
	// otherPython means that the search left the usual Python for another.
	otherPython struct {
		why          pythonReason
		usual, other string
	}
	// otherSeed means that the bad end failed only with this hash seed, which all trials then had.
	otherSeed struct{ seed string }
	// fixInstead means that no older release passed, and a newer one did.
	fixInstead struct{}
	// tookTurns means that trials could not run side by side, since they would have shared a GPU.
	tookTurns struct{}
	// culpritBisected means that the search went on from this boundary to a package that moves with it.
	culpritBisected struct {
		from    boundary
		culprit string
	}
	// crossTestFailed means that the failing release does not run beside the passing one's packages.
	crossTestFailed struct {
		failing *answer
		// open are the packages that no trial of their own has cleared.
		open []string
	}
)

type pythonReason int

const (
	rangeNeedsIt pythonReason = iota
	passingReleasesNeedIt
	goodEnvNeedsIt
)

func (importName) isRemark()      {}
func (siblingBisected) isRemark() {}
func (notOnIndex) isRemark()      {}
func (otherPython) isRemark()     {}
func (otherSeed) isRemark()       {}
func (fixInstead) isRemark()      {}
func (tookTurns) isRemark()       {}
func (culpritBisected) isRemark() {}
func (crossTestFailed) isRemark() {}
