package conclude

import (
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/boundary"
	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/question"
	"github.com/reprobox/reprobox/internal/bisection/suspects"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// This file chooses the outcome when no boundary has been found.

func (j *judge) withoutBoundary() {
	j.Passing = j.passingSettings()
	passing, failing := j.unexplainedPass()
	switch {
	case j.Built.Passes():
		j.unattributed(j.Built, j.e.BadEnd)
	case j.Passing != nil && j.q.Versions == nil: // if all of --versions fail, the list was wrong
		j.blameSettings()
	case passing != nil:
		j.unattributed(passing, failing)
	case j.q.FindFix:
		j.Outcome = NoFix{}
	case j.tooOld():
	default:
		j.clearVersions()
	}
}

// passingSettings returns the runtime settings with which the bad end passes.
func (j *judge) passingSettings() (passing []*ledger.Result) {
	for _, r := range j.e.All() {
		if r.ChangesSetting() && r.Passes() && (r.Kind != ledger.VariableSet || r.Changes[0].Name != question.SeedVariable) {
			passing = append(passing, r)
		}
	}
	if slices.ContainsFunc(passing, func(r *ledger.Result) bool { return len(r.Changes) == 1 }) {
		passing = slices.DeleteFunc(passing, func(r *ledger.Result) bool { return len(r.Changes) > 1 })
	}
	if reseeded, _ := j.q.WithOtherSeeds(j.e, j.e.BadEnd); reseeded != nil {
		passing = append(passing, reseeded)
	}
	return passing
}

func (j *judge) blameSettings() {
	cause := OtherCause{Doubts: j.leftOutByFlags()}
	for _, r := range j.Passing {
		j.confirmMargin(r)
		j.repeat(r, max(1+j.Confirmations, 2*j.e.Streak))
	}
	j.confirm(j.Passing[0], j.e.BadEnd, j.Confirmations)
	if top := j.q.TopSuspects(); len(top) > 0 && top[0] != frameworks.Python {
		if newer := j.q.Newer(top[0], j.e.Base); newer != nil && catalog.Floor(newer) < newer.End() {
			t := ledger.At(newer.Axis, catalog.Floor(newer))
			t.Kind = ledger.Newest
			cause.Newest = j.ask(t)
		}
	}
	j.Outcome = cause
}

// unexplainedPass returns the passing and the failing environment that differ least. It returns nil if nothing has passed.
func (j *judge) unexplainedPass() (passing, failing *ledger.Result) {
	fewest := 0
	for _, good := range j.e.All() {
		isWorkaround := slices.ContainsFunc(j.Workarounds, func(b *Boundary) bool { return good.IsReleaseOf(b.Releases.Name) })
		for _, bad := range j.e.All() {
			if !good.Passes() || !bad.Reproduces() || isWorkaround || good.ChangesSetting() {
				continue
			}
			count := len(ledger.Differences(good, bad))
			if good.Kind != ledger.ByDate || bad.Kind != ledger.ByDate && bad != j.e.BadEnd { // prefer a pair of dates, which is the most informative
				count += len(bad.Run.Packages) + 1
			}
			if passing == nil || count < fewest {
				passing, failing, fewest = good, bad, count
			}
		}
	}
	return passing, failing
}

func (j *judge) unattributed(passing, failing *ledger.Result) {
	proven := j.confirm(passing, failing, j.Confirmations)
	j.Outcome = Unattributed{Passing: passing, Failing: failing, Proven: proven, IsRange: passing.Kind == ledger.ByDate}
	if proven && j.q.Code.Symptom.Compares() {
		j.differ(nil, passing, failing)
	}
}

// tooOld reports whether the last release that still has the missing name cannot be tested, and if so sets the outcome.
func (j *judge) tooOld() bool {
	for _, name := range j.q.TopSuspects() {
		hint, older := j.q.Hint(name), j.q.Older(name, j.e.Base)
		if hint == nil || hint.Missing == "" || hint.Newer {
			continue
		}
		for hint.Otherwise != nil {
			hint = hint.Otherwise
		}
		if at := older.Position(hint.Version); at != axis.None && !j.e.At(older.Axis, at).Reproduces() {
			j.Outcome = TooOld{At: j.upToOldestFailure(older, at-1), Hint: *hint}
			return true
		}
	}
	return false
}

// upToOldestFailure returns the range from a position, which is not known to pass, to the first release that fails.
func (j *judge) upToOldestFailure(releases *axis.Releases, from int) *Boundary {
	bad := boundary.Known(j.e, releases.Axis, boundary.Bracket{Good: from, Bad: releases.End()}, boundary.Captured).Bad
	failing := j.e.At(releases.Axis, bad)
	if failing == nil {
		failing = &ledger.Result{Trial: ledger.At(releases.Axis, bad), Run: j.e.BadEnd.Run}
	}
	return &Boundary{Releases: releases, Sides: boundary.Sides{Bracket: boundary.Bracket{Good: from, Bad: bad}, Failing: failing}}
}

// clearVersions decides a search in which nothing passed. Versions are cleared only if every suspect that the failure points at fails as
// far back as it can be tested, and the flags have excluded no suspect.
func (j *judge) clearVersions() {
	var doubts []Doubt
	pointed := slices.Clone(j.q.Suspects.Pointed)
	if chosen := j.q.Chosen; chosen != nil && !slices.ContainsFunc(pointed, func(name string) bool { return frameworks.SamePackage(name, chosen.Name) }) {
		pointed = append(pointed, chosen.Name)
	}
	for _, name := range pointed {
		switch older := j.q.Older(name, j.e.Base); {
		case older == nil:
			doubts = append(doubts, Doubt{Name: name, Why: whyOmitted(j.e, j.q, name)})
		case j.q.Versions != nil:
			doubts = append(doubts, Doubt{Name: name, Why: NotListed})
		case !j.isCleared(older):
			doubts = append(doubts, j.doubtAbout(older))
		case name != frameworks.Python:
			if doubt := j.doubtAboutPythons(older); doubt != nil {
				doubts = append(doubts, *doubt)
			}
		}
	}
	doubts = append(doubts, slices.DeleteFunc(j.leftOutByFlags(), func(d Doubt) bool { return slices.Contains(pointed, d.Name) })...)
	unreached := slices.IndexFunc(doubts, func(d Doubt) bool { return d.Obstacle != nil && d.Obstacle.Run.NotReached })
	switch {
	case unreached >= 0:
		j.Outcome = NotReached{At: j.upToOldestFailure(j.q.Older(doubts[unreached].Name, j.e.Base), axis.None), Nearest: doubts[unreached].Obstacle}
	case doubts != nil:
		j.Outcome = Uncleared{doubts}
	case len(j.e.BadEnd.Run.StandIns) > 0 && !suspects.DoesNotParse(&j.q.Code.Failure):
		j.Outcome = OnlySyntheticData{}
	default:
		j.Outcome = Cleared{}
	}
}

// leftOutByFlags returns the suspects that the user's flags exclude.
func (j *judge) leftOutByFlags() (doubts []Doubt) {
	for _, name := range j.q.Suspects.Packages() {
		if !j.q.IsSelected(name) {
			doubts = append(doubts, Doubt{Name: name, Why: NotSelected})
		}
	}
	return doubts
}

// oldestRequired returns the release at which a package must fail to be cleared:
// the last one before the cutoff, or else the first that runs on a supported Python.
func oldestRequired(releases *axis.Releases) string {
	var found string
	for at, release := range releases.List {
		if at < releases.End() && (release.Spare || releases.Name != frameworks.Python && !catalog.RunsSomewhere(release)) {
			continue
		}
		if found == "" || !release.Uploaded.IsZero() && release.Uploaded.Before(catalog.CutoffOf(releases)) {
			found = release.Label
		}
	}
	return found
}

// isCleared reports whether the failing statement fails as far back as a package's releases can be tested.
func (j *judge) isCleared(releases *axis.Releases) bool {
	e, q := j.e, j.q
	goal, captured, floor := oldestRequired(releases), releases.Points[releases.End()].Label, catalog.Floor(releases)
	predatesCutoff := func(at int) bool {
		return !releases.Points[at].Released.IsZero() && releases.Points[at].Released.Before(catalog.Cutoff)
	}
	// Releases since the cutoff that are yanked, or have no wheel here, may well pass.
	// Releases only for Pythons before 3.8 are out of scope.
	if at := releases.Position(goal); at > 0 && !predatesCutoff(at-1) {
		if before := releases.List[at-1]; goal == captured || !before.HasWheels() || catalog.RunsSomewhere(before) {
			return false
		}
	}
	if goal == captured {
		return true
	}
	// Another release in the goal's series is enough at the cutoff, or once the floor itself has been tried.
	roughly := predatesCutoff(max(0, floor-1)) || e.At(releases.Axis, floor) != nil
	isOldEnough := func(version string) bool {
		series := pep440.Series(version, 2)
		return pep440.Compare(version, goal) <= 0 || roughly && series == pep440.Series(goal, 2) && series != pep440.Series(captured, 2)
	}
	if slices.ContainsFunc(e.Versions(releases.Name, (*ledger.Result).Reproduces), isOldEnough) {
		return true
	}
	// If old releases fail with a different error, a passing release may be hidden among the untestable releases above them.
	fails := func(r *ledger.Result) bool { return statementFails(q, r) }
	for at := floor + 1; at < boundary.OldestFailure(e, releases.Axis); at++ {
		if r := e.At(releases.Axis, at); r != nil && !fails(r) {
			return false
		}
	}
	return slices.ContainsFunc(e.Versions(releases.Name, fails), isOldEnough)
}

// statementFails reports whether a run reached the captured statement and failed there, with any error.
// A run that fails earlier shows nothing about that statement.
func statementFails(q *question.Question, r *ledger.Result) bool {
	return r.Reproduces() || r.Run.Verdict == schemas.Different && !r.Passes() && r.Run.Failure != nil && oracle.SameStatement(q.Code, r.Run.Failure)
}

func (j *judge) doubtAbout(releases *axis.Releases) Doubt {
	d := Doubt{Name: releases.Name, Oldest: releases.Points[releases.End()].Label, Goal: oldestRequired(releases)}
	if versions := j.e.Versions(releases.Name, (*ledger.Result).Reproduces); versions != nil {
		d.Oldest = versions[0]
	}
	if pep440.Same(d.Goal, d.Oldest) {
		d.Why = NoOlderRelease
	}
	for at := range releases.End() {
		r := j.e.At(releases.Axis, at)
		if r != nil && pep440.Compare(r.Label, d.Oldest) < 0 && (d.Obstacle == nil || !statementFails(j.q, r)) {
			d.Obstacle = r
		}
	}
	return d
}
