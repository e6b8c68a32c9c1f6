package conclude

import (
	"maps"
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/boundary"
	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/evidence/freeze"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// This file separates a package from the packages that change with it.
// A release is blamed only if it decides the failure while the other packages stay the same.

// maxAlone limits how many packages are cross-tested one by one, when they cannot be tested all together.
const maxAlone = 2

// attribute finds a boundary's culprits. If the culprit is another package that can change independently, it returns the boundary among
// that package's releases. It returns nil if the culprits changed only because the environment's date did.
func (j *judge) attribute(b *Boundary) *Boundary {
	if j.crossBuilds(b); b.Build.isToBlame() {
		return b
	}
	if blamed := j.crossLibraries(b); blamed != nil {
		return j.blameLibrary(b, *blamed)
	}
	needs := len(j.Needs)
	own := b.Releases.Name
	j.crossPackages(b)
	untested := b.Build != nil && b.Build.Mixture == nil || slices.ContainsFunc(b.Libraries, func(test LibraryTest) bool { return test.Mixture == nil })
	if untested && slices.Equal(b.Culprits, []string{own}) {
		b.Culprits = nil
	}
	if own == frameworks.Python && b.Inseparable != nil { // Python requires no packages, so they cannot be tied to it
		return nil
	}
	if len(j.Needs) > needs || b.Culprits == nil || b.Culprits[0] == own {
		return b
	}
	if name := b.Culprits[0]; len(b.Culprits) == 1 && j.q.Versions == nil {
		h, listed := j.q.Catalog.HistoryTo(name, b.Failing.Version(name))
		if found, movesAlone := j.bisectCulprit(h, listed, b.Passing.Version(name), failingSpec(b)); movesAlone {
			return foundVia(found, b)
		}
	}
	if !j.requiresCulprits(b) {
		return nil
	}
	return b
}

// foundVia links a culprit's own boundary to the boundary that was found first. While found is nil, it returns first with no culprits.
func foundVia(found, first *Boundary) *Boundary {
	if found == nil {
		return &Boundary{Releases: first.Releases, Sides: first.Sides}
	}
	found.Via, found.Libraries, found.Culprits = first, first.Libraries, []string{found.Releases.Name}
	return found
}

// bisectCulprit finds a culprit's boundary. base pins the release that the culprit changed with.
// It reports false if the culprit cannot change independently of that release.
func (j *judge) bisectCulprit(h catalog.History, listed bool, passing string, base trial.Spec) (_ *Boundary, movesAlone bool) {
	good := h.Position(passing)
	if !listed || good == axis.None || good == h.BadEnd {
		return nil, false
	}
	h.Good = h.Releases[good].Label
	releases, needs := j.q.Between(h, good, base), len(j.Needs)
	if !j.q.Catalog.Buildable(releases.Points[0].Spec) {
		return nil, false
	}
	if first := j.askAt(releases.Axis, 0); !first.Passes() {
		return nil, first == nil
	}
	found := j.locate(releases)
	return found, found != nil || len(j.Needs) > needs
}

// requiresCulprits reports whether the requirements of a boundary's releases force the culprits to change.
func (j *judge) requiresCulprits(b *Boundary) bool {
	if b.Releases.Name == frameworks.Python || slices.ContainsFunc(b.Culprits, b.Releases.Base.Environment.Changes) {
		return false
	}
	beside := func(position int, side, other *ledger.Result) trial.Spec {
		spec := b.Releases.WithRelease(position, side.Spec)
		for _, name := range b.Culprits {
			if version := other.Version(name); version != "" && !j.q.IsPinned(name) {
				spec = spec.With(trial.Release(name, version))
			}
		}
		return spec
	}
	return !j.q.Catalog.Buildable(beside(b.Good, b.Passing, b.Failing)) || !j.q.Catalog.Buildable(beside(b.Bad, b.Failing, b.Passing))
}

// crossPackages runs a boundary's failing release with other packages at the passing side's versions, overriding its requirements.
// It sets the culprits or, if no cross-test identifies them, the packages that could not be ruled out.
func (j *judge) crossPackages(b *Boundary) {
	own, moved, side := b.Releases.Name, j.movedAcross(b), boundary.Like(b.Failing)
	// The verdict flips if the mixture passes.
	try := func(names []string) (search.Answer, bool) {
		r := j.ask(j.mixture(b, names))
		if r == nil {
			return search.Skip, false
		}
		j.confirmMargin(r)
		return side(r).Reversed(), true
	}
	blame := func(names ...string) {
		b.Culprits, b.Together = names, changesOf(b, names)
	}
	if moved == nil {
		blame(own)
		return
	}
	if j.q.Suspects.Pinners[moved[0]] != "" && slices.Contains(j.q.Suspects.Named, moved[0]) {
		if answer, known := try(moved[:1]); !known {
			return
		} else if answer == search.Bad {
			blame(moved[0])
			return
		}
	}
	switch all, known := try(moved); {
	case !known:
		return
	case all == search.Good:
		blame(own)
		return
	case all == search.Bad:
		if fewest, done := boundary.Fewest(moved, try); done {
			blame(fewest...)
		}
		return
	}
	open := slices.Clone(moved)
	for i, name := range moved[:min(len(moved), maxAlone)] {
		if i > 0 && j.q.Suspects.Pinners[name] != "" && !slices.Contains(j.q.Suspects.Named, name) {
			break // whichever of the two is to blame, the answer is the same release
		}
		switch answer, known := try([]string{name}); {
		case !known:
			return
		case answer == search.Bad:
			blame(name)
			return
		case answer == search.Good && len(open) > 1:
			open = slices.DeleteFunc(open, func(other string) bool { return other == name })
		}
	}
	b.Inseparable = open
	b.Together = changesOf(b, slices.DeleteFunc(slices.Clone(open), func(name string) bool { return len(open) > 1 && !slices.Contains(j.q.Suspects.Named, name) }))
}

// changesOf returns how some other packages change across a boundary, from the older side to the newer.
func changesOf(b *Boundary, names []string) []schemas.Change {
	changes := slices.DeleteFunc(b.OtherChanges(), func(c schemas.Change) bool { return !slices.Contains(names, c.Name) })
	if len(changes) == 0 {
		return nil
	}
	return changes
}

// movedAcross returns the other packages that differ across a boundary, the likeliest culprit first.
func (j *judge) movedAcross(b *Boundary) (moved []string) {
	testedSeparately := append(j.movedLibraries(b), b.Releases.Name)
	for _, change := range freeze.Changes("", b.Passing.Run.Packages, b.Failing.Run.Packages) {
		leftOut := change.From == "" && slices.Contains(j.q.Code.Loaded(), change.Name)
		if !frameworks.SamePackage(b.Releases.Name, change.Name) && !slices.Contains(testedSeparately, libraryOf(change.Name)) && change.To != "" && (change.From != "" || leftOut) {
			moved = append(moved, change.Name)
		}
	}
	slices.SortStableFunc(moved, j.q.Suspects.Compare)
	return moved
}

// mixture is the trial of a boundary's failing side with some packages of the passing one.
func (j *judge) mixture(b *Boundary, names []string) ledger.Trial {
	passing, failing := b.Passing.Run.Packages, b.Failing.Run.Packages
	t := crossed(b, b.Failing)
	// A pin overrides every requirement on its package, so an unpinned package could be upgraded past what the pinned ones allow.
	pins := maps.Clone(failing)
	for _, name := range names {
		pins[name] = passing[name]
		t.Changes = append(t.Changes, schemas.Change{Name: name, From: failing[name], To: passing[name]})
	}
	maps.DeleteFunc(pins, func(_, version string) bool { return version == "" })
	t.Spec = j.q.Pinned(failingSpec(b), pins)
	t.Spec.Environment.Without = slices.DeleteFunc(j.q.Code.Loaded(), func(name string) bool { return pins[name] != "" })
	return t
}

// crossed returns a cross-test of one side of a boundary. The caller fills in its spec and changes.
func crossed(b *Boundary, side *ledger.Result) ledger.Trial {
	return ledger.Trial{Kind: ledger.CrossTest, Name: b.Releases.Name, Point: axis.Point{Label: side.Label, Python: side.Python}}
}

// crossBuilds separates a release from its build.
// Each build label exists for only a few releases, so a search often crosses from +cu126 to +cu128.
func (j *judge) crossBuilds(b *Boundary) {
	name := b.Releases.Name
	test := &BuildTest{Passing: b.Passing.Run.Packages[name], Failing: b.Failing.Run.Packages[name]}
	isNamed := func(position int) bool {
		release := b.Releases.List[position]
		return !release.Listed(name) || pep440.Label(release.Label) != ""
	}
	if pep440.Label(test.Passing) == pep440.Label(test.Failing) || isNamed(b.Good) || isNamed(b.Bad) {
		return
	}
	version, change := b.Failing.Label, trial.Change{Name: name, Requirement: name + "===" + b.Failing.Label}
	if label := pep440.Label(test.Passing); label != "" {
		version += "+" + label
		change = trial.Release(name, version)
	}
	t := crossed(b, b.Failing)
	t.Spec, t.Changes = b.Failing.Spec.With(change), []schemas.Change{{Name: "the build", From: test.Failing, To: version}}
	if mixture := j.ask(t); mixture != nil && boundary.Like(b.Failing)(mixture) != search.Skip {
		test.Mixture = mixture
	}
	b.Build = test
}

func (j *judge) blameBuild(b *Boundary) {
	j.Outcome = InBuild{b}
	j.confirm(b.Build.Mixture, b.Failing, j.Confirmations)
}
