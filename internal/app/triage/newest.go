package triage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/bisection/question"
	"github.com/reprobox/reprobox/internal/bisection/suspects"
	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/strategy/matrix"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/internal/trial/measure"
	"github.com/reprobox/reprobox/schemas"
)

// This file checks whether the bug is fixed, by running the newest code.

// searchQuestion returns the question that the bisection asks, for its suspects and its catalog.
func (t *triage) searchQuestion(ctx context.Context) (*question.Question, error) {
	return t.bisector.Question(ctx, trial.CodeOf(t.bisector.Bundle), t.options.Search)
}

// isUpgradable reports whether name is a package that the replay installed, and whose version the user has not set.
func (t *triage) isUpgradable(name string) bool {
	return !t.options.Search.Spec.Environment.Changes(name) && name != frameworks.Python && !cuda.IsLibrary(name) && t.Replay.Packages[name] != ""
}

// firstSuspect returns the package that the user chose, or else the likeliest upgradable suspect, or "".
func (t *triage) firstSuspect(q *question.Question) string {
	if q.Chosen != nil {
		return q.Chosen.Name
	}
	all := q.Suspects.Packages()
	if at := slices.IndexFunc(all, t.isUpgradable); at >= 0 {
		return all[at]
	}
	return ""
}

func (t *triage) tryFirstSuspect(ctx context.Context) error {
	q, err := t.searchQuestion(ctx)
	if err != nil {
		return err
	}
	err = t.tryNewest(ctx, q, t.firstSuspect(q))
	// An earlier call may have found that every release fails. If a new release passes, that bisection is repeated.
	if b := t.Bisection; b != nil && b.Outcome == schemas.NotAVersionBug && slices.ContainsFunc(t.Newest, isGood) {
		t.Bisection, t.Done = nil, slices.DeleteFunc(t.Done, func(name string) bool { return name == "bisect" })
	}
	return err
}

// candidates returns the packages that may contain a fix: the culprits, the libraries in the traceback, and the first suspect.
func (t *triage) candidates(q *question.Question) (names []string) {
	var all []string
	if b := t.Bisection; hasBoundary(b) {
		all = append(slices.Clone(b.Culprits), b.Package)
	}
	for _, name := range suspects.InTraceback(q.Code) {
		if slices.Contains(q.Suspects.Named, name) { // this excludes the kernel's own packages
			all = append(all, cmp.Or(q.Suspects.Pinners[name], name))
		}
	}
	if t.bisector.Bundle.Symptom != nil && !t.bisector.Bundle.Symptom.Compares() { // no traceback, so any library that ran may be at fault
		for _, p := range q.Code.Packages {
			if p.Use == schemas.Imported || p.Use == schemas.Loaded {
				all = append(all, p.Name)
			}
		}
	}
	for _, name := range append(all, t.firstSuspect(q)) {
		if t.isUpgradable(name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// newestOf returns a package's newest release, or "", and the spec changed to a Python that the release supports. Pre-releases count if the
// reporter has one.
func (t *triage) newestOf(q *question.Question, name string, spec trial.Spec) (string, trial.Spec) {
	version, python := q.Catalog.Newest(name, t.hasPrerelease(name))
	if python != "" && pep440.Compare(python, q.Catalog.PythonOf(spec)) > 0 {
		spec.Environment.Python = python
	}
	return version, spec
}

func (t *triage) hasPrerelease(name string) bool {
	version, err := pep440.Parse(t.Replay.Packages[name])
	return err == nil && version.IsPreRelease()
}

// newest returns the run in which only this package was upgraded to its newest release, or nil.
func (t *triage) newest(name string) *schemas.Newest {
	if at := slices.IndexFunc(t.Newest, func(n schemas.Newest) bool {
		return n.Package == name && n.Version != "" && n.Beside == "" && !n.IsBetween
	}); at >= 0 {
		return &t.Newest[at]
	}
	return nil
}

func (t *triage) tryNewest(ctx context.Context, q *question.Question, name string) error {
	if !t.isUpgradable(name) || t.newest(name) != nil {
		return nil
	}
	version, spec := t.newestOf(q, name, t.options.Search.Spec)
	if err := q.Catalog.Err(); version == "" || err != nil {
		return err
	}
	if had := pep440.Public(t.Replay.Packages[name]); pep440.Compare(had, version) >= 0 {
		t.Newest = append(t.Newest, schemas.Newest{Package: name, Version: had, Verdict: schemas.Reproduced, Reason: "The reporter already has this release."})
		return nil
	}
	return t.try(ctx, schemas.Newest{Package: name, Version: version}, spec.With(trial.Release(name, version)))
}

// tryAllNewest runs the newest releases of several packages together, since a fix may take more than one.
func (t *triage) tryAllNewest(ctx context.Context, q *question.Question, names []string) error {
	var tried schemas.Newest
	var beside []string
	spec := t.options.Search.Spec
	for _, name := range names {
		n := t.newest(name)
		if n == nil || pep440.Same(n.Version, pep440.Public(t.Replay.Packages[name])) {
			continue
		}
		_, spec = t.newestOf(q, name, spec.With(trial.Release(name, n.Version)))
		if tried.Package == "" {
			tried.Package, tried.Version = name, n.Version
		} else {
			beside = append(beside, name+" "+n.Version)
		}
	}
	if beside == nil || slices.ContainsFunc(t.Newest, func(n schemas.Newest) bool { return n.Beside != "" }) {
		return nil
	}
	tried.Beside = strings.Join(beside, " and ")
	return t.try(ctx, tried, spec)
}

func (t *triage) try(ctx context.Context, tried schemas.Newest, spec trial.Spec) error {
	spec.Margin = 1 // a pass is confirmed later by a search
	// Any change in a value counts here. compareWithLastGood later compares it with the last good release.
	run, err := matrix.RunForAnyChange(ctx, t.bisector.Bundle, t.bisector.World, t.tasks(spec))
	if err != nil {
		return err
	}
	tried.Verdict, tried.Reason, tried.GotPast, tried.StillBroken = run.Verdict, run.Reason, run.GotPast, run.StillBroken
	tried.Reworded = run.Reworded
	if isUntested(tried) {
		tried.Reason = hint.Join(run.Reason, run.Hints...)
	}
	tried.Private, t.PrivateInputs = run.PrivateInputs != nil, schemas.JoinInputs(t.PrivateInputs, run.PrivateInputs...)
	t.Newest = append(t.Newest, tried)
	return nil
}

// forgetIfOutdated discards the saved runs of the newest code if there is a newer release or commit, or if one could not be tested.
func (t *triage) forgetIfOutdated(ctx context.Context) error {
	if t.Newest == nil {
		return nil
	}
	q, err := t.searchQuestion(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(t.Newest, func(tried schemas.Newest) bool {
		version, _ := t.newestOf(q, tried.Package, trial.Spec{})
		return isUntested(tried) || tried.Commit != "" && tried.Commit != q.Repository.Head() || tried.Version != "" && !tried.IsBetween && pep440.Compare(version, tried.Version) > 0
	}) {
		t.Newest, t.Done = nil, slices.DeleteFunc(t.Done, func(name string) bool { return name == "newest" || name == "fix" })
	}
	return q.Catalog.Err()
}

func isUntested(n schemas.Newest) bool { return n.Verdict == schemas.Inconclusive && !n.GotPast }

// findFix tries each candidate's newest release until one passes, and then searches for the release and the commit with the fix.
func (t *triage) findFix(ctx context.Context) error {
	isMeasure := t.bisector.Bundle.Symptom.Compares()
	if b := t.Bisection; b != nil && b.FirstFixed != "" && !isMeasure && (b.FirstBad == "" || t.options.Search.Repo == "") {
		return nil
	}
	q, err := t.searchQuestion(ctx)
	if err != nil {
		return err
	}
	names := t.candidates(q)
	for _, name := range names {
		if err := t.tryNewest(ctx, q, name); err != nil {
			return err
		}
		if n := t.newest(name); n != nil && isGood(*n) && !isMeasure {
			return t.searchFix(ctx, n)
		}
	}
	if isMeasure {
		return t.compareWithLastGood(ctx, q)
	}
	if err := t.tryAllNewest(ctx, q, names); err != nil {
		return err
	}
	for _, name := range names {
		if err := t.tryBetween(ctx, q, name); err != nil {
			return err
		}
	}
	return t.tryHead(ctx, q)
}

// tryBetween runs the last release of the reporter's series and of the next series. The code of an old report may fail on the newest
// release for another reason, and a bug may have been fixed and then reintroduced.
func (t *triage) tryBetween(ctx context.Context, q *question.Question, name string) error {
	newest := t.newest(name)
	if newest == nil || slices.ContainsFunc(t.Newest, func(n schemas.Newest) bool { return isGood(n) && !n.IsBetween }) {
		return nil
	}
	comesBack := newest.Verdict == schemas.Reproduced
	for _, release := range lastOfTwoSeries(q.Catalog.Releases(name), pep440.Public(t.Replay.Packages[name]), newest.Version) {
		if !slices.ContainsFunc(t.Newest, isGood) && release.Supports(q.Catalog.Python) {
			if err := t.try(ctx, schemas.Newest{Package: name, Version: release.Label, IsBetween: true}, t.options.Search.Spec.With(release.Change)); err != nil {
				return err
			}
			// A failure on an intermediate release adds nothing to the result on the newest release.
			t.Newest = slices.DeleteFunc(t.Newest, func(n schemas.Newest) bool { return n.IsBetween && !isGood(n) })
		}
	}
	if at := slices.IndexFunc(t.Newest, isGood); at >= 0 && t.Newest[at].Package == name && !comesBack {
		return t.searchFix(ctx, &t.Newest[at])
	}
	return nil
}

// lastOfTwoSeries returns the last release of from's series and of the next series, among the releases strictly between from and to.
func lastOfTwoSeries(releases []axis.Release, from, to string) (last []axis.Release) {
	series := []string{pep440.Series(from, 2)}
	for _, release := range releases {
		if !catalog.IsUsable(release) || pep440.Compare(release.Label, from) <= 0 || pep440.Compare(release.Label, to) >= 0 {
			continue
		}
		own := pep440.Series(release.Label, 2)
		if !slices.Contains(series, own) && len(series) == 2 {
			break
		} else if !slices.Contains(series, own) {
			series = append(series, own)
		}
		last = append(slices.DeleteFunc(last, func(r axis.Release) bool { return pep440.Series(r.Label, 2) == own }), release)
	}
	return last
}

func (t *triage) searchFix(ctx context.Context, newest *schemas.Newest) error {
	request := t.options.Search
	request.Package, request.Good, request.FindFix, request.Pre, request.Budget = newest.Package, "", true, t.hasPrerelease(newest.Package), t.timeLeft()
	if request.Pre || newest.IsBetween { // the search would otherwise skip this release
		request.Good = newest.Version
	}
	fix, err := t.bisector.Bisect(ctx, request)
	if err != nil {
		return err
	}
	if newest.Fix = fix; fix.Unfinished {
		return errBudget
	}
	return nil
}

// compareWithLastGood checks a value, time or memory bug. There a pass only means that the result differs from the reporter's, so a release
// counts as fixed only if it also matches the last good release.
func (t *triage) compareWithLastGood(ctx context.Context, q *question.Question) error {
	b, base := t.Bisection, t.options.Search.Spec
	if b == nil || b.LastGood == "" || !t.isUpgradable(b.Package) {
		return nil
	}
	for i, newest := range slices.Backward(t.Newest) {
		if newest.Verdict != schemas.Passed || newest.Version == "" {
			continue
		}
		_, reference := t.newestOf(q, newest.Package, base.With(trial.Release(newest.Package, newest.Version)))
		good := base.With(trial.Release(b.Package, b.LastGood))
		good.Against = &reference
		run, err := measure.Wrap(t.bisector.World, t.bisector.Bundle.Symptom).Run(ctx, good, t.options.Search.Progress)
		if err != nil {
			return err
		}
		if run.Verdict == schemas.Reproduced {
			t.Newest[i].Like = b.LastGood
			return nil
		}
		if run.Verdict == schemas.Passed && !t.bisector.Bundle.Symptom.IsCost() {
			t.Newest[i].Verdict = schemas.Different
		}
		t.Newest[i].Private, t.PrivateInputs = newest.Private || run.PrivateInputs != nil, schemas.JoinInputs(t.PrivateInputs, run.PrivateInputs...)
		t.Newest[i].Reason = fmt.Sprintf("%s %s, compared with this release: %s", b.Package, b.LastGood, run.Reason)
	}
	return nil
}

// tryHead runs the repository's HEAD, if its history contains the commit that introduced the failure.
func (t *triage) tryHead(ctx context.Context, q *question.Question) error {
	b, repo := t.Bisection, q.Repository
	if b == nil || b.Commit == nil || !t.isUpgradable(b.Commits.Package) || !repo.Contains(repo.Head(), b.Commit.ID) {
		return q.Catalog.Err()
	}
	source := repo.Source
	source.Name, source.Revision = b.Commits.Package, repo.Head()
	_, spec := t.newestOf(q, source.Name, t.options.Search.Spec.With(trial.FromSource(source)))
	return t.try(ctx, schemas.Newest{Package: source.Name, Commit: source.Revision}, spec)
}
