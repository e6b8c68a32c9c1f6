package conclude

import (
	"maps"
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/boundary"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/suspects"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/evidence/freeze"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// This file goes from an environment or an image that works to the packages that break it.

// upgrade is the set of changes from a good environment to the reporter's.
type upgrade struct {
	*judge
	base trial.Spec
	// pins holds every package at its version in the good environment.
	pins map[string]string
	// changes covers only the packages that the code uses, with the likeliest cause first.
	changes []schemas.Change
}

func (j *judge) upgradeOf(base trial.Spec) *upgrade {
	u, good := &upgrade{judge: j, base: base, pins: map[string]string{}}, j.q.GoodEnv.Packages
	for name, version := range good {
		if pep508.Pinnable(name, version) {
			u.pins[name] = version
		}
	}
	for _, p := range j.q.Code.Packages {
		names := append([]string{p.Name}, frameworks.Siblings(p.Name)...)
		at := slices.IndexFunc(names, func(name string) bool { return pep508.Pinnable(name, good[name]) })
		if at < 0 || suspects.Owner(j.q.Code, p.Name) == "" {
			continue
		}
		u.pins[p.Name] = good[names[at]]
		if from, to := pep440.Public(u.pins[p.Name]), pep440.Public(p.Version); !pep440.Same(from, to) && !j.q.IsPinned(p.Name) {
			u.changes = append(u.changes, schemas.Change{Name: p.Name, From: from, To: to})
		}
	}
	slices.SortStableFunc(u.changes, func(a, b schemas.Change) int { return j.q.Suspects.Compare(a.Name, b.Name) })
	return u
}

// with returns the trial of the good environment with some of the changes applied.
func (u *upgrade) with(changes []schemas.Change) ledger.Trial {
	pins := maps.Clone(u.pins)
	for _, change := range changes {
		pins[change.Name] = change.To
	}
	t := ledger.Of(ledger.Upgraded, u.q.Pinned(u.base, pins), changes...)
	if u.base.Environment.Python != u.e.Base.Environment.Python {
		t.Python = u.base.Environment.Python
	}
	return t
}

func (u *upgrade) try(changes []schemas.Change) (search.Answer, bool) {
	r := u.ask(u.with(changes))
	if r == nil {
		return search.Skip, false
	}
	return boundary.Captured(r), true
}

// fromGoodEnv concludes from the user's good environment. It reports false if that does not lead to the cause:
// the environment is then treated as a wrong bound, and the search continues without it.
func (j *judge) fromGoodEnv() bool {
	u := j.upgradeOf(j.e.Base)
	if len(u.changes) == 0 {
		j.GoodEnd = j.e.BadEnd
		return false
	}
	start := j.ask(u.with(nil))
	if own := pyenv.Minor(j.q.GoodEnv.Fingerprint.Python.Version); start.IsUndecided() && pyenv.IsVersion(own) && own != j.q.Catalog.Python && !j.q.IsPinned(frameworks.Python) {
		u.base.Environment.Python = own
		start = j.ask(u.with(nil))
	}
	if start == nil || start.Passes() && u.findBreaks(start) {
		return true
	}
	j.GoodEnd = start
	return false
}

// findBreaks finds the fewest changes that break the good environment, bisects them, and repeats with the remaining changes.
// It reports false if no change was shown to break it.
func (u *upgrade) findBreaks(start *ledger.Result) bool {
	var first *Boundary
	for rest := u.changes; len(rest) > 0; {
		b, needed := u.nextBreak(rest, first == nil)
		if first == nil {
			if u.pending() {
				u.Outcome = Unattributed{Passing: start, Failing: u.e.BadEnd}
			}
			u.likely(b)
		}
		if b == nil || !b.Narrowed {
			break
		}
		if b.Build.isToBlame() && first == nil {
			u.blameBuild(b)
			return true
		}
		if u.prove(b); !b.Proven || b.Build.isToBlame() {
			break
		}
		if first == nil {
			first = b
		} else {
			first.Independent = append(first.Independent, b)
		}
		rest = slices.DeleteFunc(slices.Clone(rest), func(change schemas.Change) bool { return slices.Contains(needed, change) })
	}
	if first != nil && u.q.Code.Symptom.Compares() {
		u.measureSteps(first)
	}
	return first != nil || u.pending()
}

// nextBreak returns the boundary at which some of the changes break the good environment, or nil, and the changes needed for that.
func (u *upgrade) nextBreak(changes []schemas.Change, likeliestFirst bool) (*Boundary, []schemas.Change) {
	needed := changes[:1]
	answer, known := search.Good, true
	if likeliestFirst {
		answer, known = u.try(needed)
	}
	if known && answer != search.Bad {
		if answer, known = u.try(changes); answer == search.Bad {
			needed, known = boundary.Fewest(changes, u.try)
		}
	}
	if !known || answer != search.Bad {
		return nil, nil
	}
	return u.findRelease(needed[0], needed[1:]), needed
}

// findRelease bisects one change, with the others applied.
// If the others do not work without it, they are unpinned and follow its requirements.
func (u *upgrade) findRelease(change schemas.Change, others []schemas.Change) *Boundary {
	h, listed := u.q.Catalog.HistoryTo(change.Name, change.To)
	pinned := u.with(others).Spec
	needs := len(u.Needs)
	if found, movesAlone := u.bisectCulprit(h, listed, change.From, pinned); movesAlone {
		if found != nil && len(u.Needs) == needs {
			if u.crossBuilds(found); found.Build == nil || found.Build.Mixture.Fails() {
				found.Culprits = []string{change.Name}
			}
			found.Together = append(found.Together, others...)
		}
		return found
	}
	pins := maps.Clone(u.pins)
	maps.DeleteFunc(pins, func(name, _ string) bool {
		return slices.ContainsFunc(others, func(c schemas.Change) bool { return c.Name == name })
	})
	found, _ := u.bisectCulprit(h, listed && len(others) > 0, change.From, u.q.Pinned(u.base, pins))
	if found == nil || !found.Narrowed {
		return found
	}
	return u.attribute(found)
}

// amongImages finds the first image that fails, and then what in it is to blame.
func (j *judge) amongImages() {
	images := axis.OfImages(j.q.Images, j.e.Base)
	first := j.askAt(images, 0)
	if first == nil {
		return
	}
	sides, step := boundary.Find(j.e, images, boundary.Whole(images), boundary.Captured)
	if j.need(step); sides.Passing == nil {
		j.Outcome = NoImagePasses{first}
		return
	}
	if before := images.End() - 1; step == nil && sides.Bad < before { // the failure may have been fixed and reintroduced
		j.askAt(images, before)
	}
	j.Image, j.Outcome = &ImageBoundary{Images: images, Sides: sides}, InImage{}
	if j.pending() || !j.confirm(sides.Passing, sides.Failing, j.Confirmations) {
		return
	}
	if j.q.Code.Symptom.Compares() && !j.differ(nil, sides.Passing, sides.Failing) {
		j.Image = nil
		return
	}
	outer := j.q
	j.q = outer.InImage(sides.Passing, sides.Failing)
	defer func() { j.q = outer }()
	j.Image.Proven, j.Image.System = true, freeze.Changes("system", outer.InImage(sides.Passing, sides.Passing).Catalog.Machine.System, j.q.Catalog.Machine.System)
	u := j.upgradeOf(sides.Failing.Spec)
	if len(u.changes) == 0 {
		return
	}
	reverted := j.ask(u.with(nil))
	if reverted.Passes() {
		u.findBreaks(reverted)
	}
	if build, isBuild := j.Outcome.(InBuild); isBuild {
		j.Outcome = InImage{Reverted: reverted, Build: build.At}
	} else if found, isBoundary := j.Outcome.(*Boundary); !isBoundary || !found.Proven {
		j.Outcome = InImage{Reverted: reverted}
	}
}
