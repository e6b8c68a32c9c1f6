package triage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/bisect"
	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/strategy/matrix"
	"github.com/reprobox/reprobox/internal/strategy/shrink"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/lab"
	"github.com/reprobox/reprobox/internal/trial/measure"
	"github.com/reprobox/reprobox/schemas"
)

type step struct {
	name, doing string
	applies     func(*triage) bool
	run         func(*triage, context.Context) error
	grace       time.Duration
}

const searchGrace = 5 * time.Second

var steps = []step{
	{"replay", "Replaying", func(*triage) bool { return true }, (*triage).replay, 0},
	{"newest", "Trying the newest release", (*triage).mayFail, (*triage).tryFirstSuspect, 0},
	{"bisect", "Bisecting", (*triage).isWorthBisecting, (*triage).bisect, searchGrace},
	{"fix", "Looking for a fix", (*triage).mayFail, (*triage).findFix, searchGrace},
	{"shrink", "Shrinking", (*triage).mayFail, (*triage).shrink, searchGrace},
}

// mayFail reports whether the bug shows here, or has not been seen not to.
func (t *triage) mayFail() bool {
	return t.Replay == nil || t.Replay.Verdict == schemas.Reproduced || t.Replay.Measure != nil || t.Bisection != nil && hasBoundary(t.Bisection)
}

// isWorthBisecting includes a bundle that passes, since a search looks for a failure that comes and goes, or needs a hash seed.
func (t *triage) isWorthBisecting() bool { return t.mayFail() || t.Replay.Verdict == schemas.Passed }

func isGood(n schemas.Newest) bool { return n.Verdict == schemas.Passed || n.GotPast }

func hasBoundary(b *schemas.Bisection) bool {
	return b.Outcome == schemas.Found || b.Outcome == schemas.Range
}

// blamed returns a boundary's package, and then those that move with it and are the cause.
func blamed(b *schemas.Bisection) []string {
	return slices.Compact(append([]string{b.Package}, strings.Split(cmp.Or(b.Culprit, b.Package), " and ")...))
}

func (t *triage) runOnce(ctx context.Context, spec trial.Spec) (*schemas.Replay, error) {
	return matrix.Run(ctx, &t.bundle.Inspection, t.runner, []lab.Task{{Spec: spec, Progress: t.progress()}})
}

func (t *triage) replay(ctx context.Context) (err error) {
	t.Replay, err = t.runOnce(ctx, t.options.Search.Replay.Spec())
	return err
}

func (t *triage) tryFirstSuspect(ctx context.Context) error {
	if name := t.options.Search.Package; name != "" {
		return t.tryNewest(ctx, pep508.Normalize(name))
	}
	for _, name := range bisect.Suspects(t.bundle) {
		if t.isMovable(name) {
			return t.tryNewest(ctx, name)
		}
	}
	return nil
}

// isMovable reports whether a name is that of a package which the replay had, and which the user has not set.
func (t *triage) isMovable(name string) bool {
	isSet := t.options.Search.Replay.Spec().Environment.Changes(name)
	return !isSet && name != frameworks.Python && !cuda.IsLibrary(name) && t.Replay.Packages[name] != ""
}

// tryNewest runs a package's newest release, on another Python if it must.
func (t *triage) tryNewest(ctx context.Context, name string) error {
	if !t.isMovable(name) || slices.ContainsFunc(t.Newest, func(n schemas.Newest) bool { return n.Package == name && n.Version != "" }) {
		return nil
	}
	version, spec, err := t.newestOf(ctx, name)
	if version == "" || err != nil {
		return err
	}
	if had := pep440.Public(t.Replay.Packages[name]); pep440.Compare(had, version) >= 0 {
		t.Newest = append(t.Newest, schemas.Newest{Package: name, Version: had, Verdict: schemas.Reproduced, Reason: "The reporter has it already."})
		return nil
	}
	return t.try(ctx, schemas.Newest{Package: name, Version: version}, spec.With(trial.Release(name, version)))
}

// newestOf returns a package's newest release, or "", and the spec with a Python that this can run on.
func (t *triage) newestOf(ctx context.Context, name string) (string, trial.Spec, error) {
	spec := t.options.Search.Replay.Spec()
	machine, err := t.runner.Machine(ctx, spec)
	if err != nil {
		return "", spec, err
	}
	releases, err := t.runner.Releases(ctx, name)
	if files := machine.Channel[name]; files != nil {
		releases, err = pyindex.Group(name, files), nil
	}
	releases = slices.DeleteFunc(slices.Clone(releases), func(r pyindex.Release) bool { return r.Yanked || r.Version.IsPreRelease() && !t.hasPreview(name) })
	if err != nil || len(releases) == 0 {
		return "", spec, err
	}
	newest := releases[len(releases)-1].On(machine.OS, machine.Arch)
	spec.Environment.Python = cmp.Or(spec.Environment.Python, pythonFor(newest, machine, pyenv.Minor(t.bundle.Fingerprint.Python.Version)))
	return newest.Version.String(), spec, nil
}

// hasPreview reports whether the reporter has a package's release candidate or nightly, so that later ones count.
func (t *triage) hasPreview(name string) bool {
	version, err := pep440.Parse(t.Replay.Packages[name])
	return err == nil && version.IsPreRelease()
}

// forgetIfOutdated has the newest code tried again, if there is newer since an earlier call.
func (t *triage) forgetIfOutdated(ctx context.Context) error {
	for _, tried := range t.Newest {
		version, _, err := t.newestOf(ctx, tried.Package)
		if err != nil {
			return err
		}
		if tried.Commit != "" && tried.Commit != t.head || tried.Version != "" && pep440.Compare(version, tried.Version) > 0 {
			t.Newest, t.Done = nil, slices.DeleteFunc(t.Done, func(name string) bool { return name == "newest" || name == "fix" })
			break
		}
	}
	return nil
}

// pythonFor returns the machine's oldest Python after the usual one that a release needs, or "".
func pythonFor(release pyindex.Release, machine trial.Machine, usual string) string {
	for _, python := range slices.SortedFunc(slices.Values(machine.Pythons), pep440.Compare) {
		if !release.Supports(usual) && release.Supports(python) && pep440.Compare(python, usual) > 0 {
			return python
		}
	}
	return ""
}

func (t *triage) try(ctx context.Context, tried schemas.Newest, spec trial.Spec) error {
	spec.Margin = 1 // a search confirms a release that passes
	// compareWithLastGood holds a value to the bisection's last good release.
	run, err := matrix.RunForAnyChange(ctx, &t.bundle.Inspection, t.runner, []lab.Task{{Spec: spec, Progress: t.progress()}})
	if err != nil {
		return err
	}
	tried.Verdict, tried.Reason, tried.GotPast, tried.StillBroken = run.Verdict, run.Reason, run.GotPast, run.StillBroken
	tried.Private, t.PrivateInputs = run.PrivateInputs != nil, schemas.JoinInputs(t.PrivateInputs, run.PrivateInputs...)
	t.Newest = append(t.Newest, tried)
	return nil
}

func (t *triage) bisect(ctx context.Context) error {
	options := t.options.Search
	options.Budget = t.left()
	result, err := bisect.Run(ctx, t.bundle, options)
	if err != nil {
		return err
	}
	t.Bisection = result
	if result.Unfinished {
		return errBudget
	}
	return nil
}

// findFix tries the culprit's newest release and HEAD, and has a search confirm any release that passes.
func (t *triage) findFix(ctx context.Context) error {
	b := t.Bisection
	if b != nil && b.FirstFixed != "" && !t.bundle.Symptom.Compares() {
		return nil
	}
	if b != nil && hasBoundary(b) {
		for _, name := range blamed(b) {
			if err := t.tryNewest(ctx, name); err != nil {
				return err
			}
		}
	}
	if t.bundle.Symptom.Compares() {
		return t.compareWithLastGood(ctx)
	}
	// The culprit's comes last, and says most.
	for i, newest := range slices.Backward(t.Newest) {
		if !isGood(newest) || newest.Version == "" {
			continue
		}
		options := t.options.Search
		options.Package, options.FindFix, options.Repo, options.Budget = newest.Package, true, "", t.left()
		if t.hasPreview(newest.Package) { // a search by itself would pass over the newest
			options.Pre, options.FindFix, options.Good = true, false, newest.Version
		}
		fix, err := bisect.Run(ctx, t.bundle, options)
		if err != nil {
			return err
		}
		if fix.Unfinished {
			return errBudget
		}
		t.Newest[i].Fix = fix
		return nil
	}
	return t.tryHead(ctx)
}

// compareWithLastGood is for a value, time or memory. To pass is then only to differ from the reporter's, which is no fix.
func (t *triage) compareWithLastGood(ctx context.Context) error {
	b := t.Bisection
	if b == nil || b.LastGood == "" || !t.isMovable(b.Package) {
		return nil
	}
	for i, newest := range slices.Backward(t.Newest) {
		if newest.Verdict != schemas.Passed || newest.Version == "" {
			continue
		}
		_, reference, err := t.newestOf(ctx, newest.Package)
		if err != nil {
			return err
		}
		good := t.options.Search.Replay.Spec().With(trial.Release(b.Package, b.LastGood))
		good.Against = new(reference.With(trial.Release(newest.Package, newest.Version)))
		run, err := measure.Around(t.runner, t.bundle.Symptom).Run(ctx, good, t.progress())
		if err != nil {
			return err
		}
		if run.Verdict == schemas.Reproduced {
			t.Newest[i].Like = b.LastGood
			return nil
		}
		if run.Verdict == schemas.Passed && !t.bundle.Symptom.IsCost() {
			t.Newest[i].Verdict = schemas.Different
		}
		t.Newest[i].Private, t.PrivateInputs = newest.Private || run.PrivateInputs != nil, schemas.JoinInputs(t.PrivateInputs, run.PrivateInputs...)
		t.Newest[i].Reason = fmt.Sprintf("%s %s, with this for its reference: %s", b.Package, b.LastGood, run.Reason)
	}
	return nil
}

// tryHead runs the repository's latest commit, if that has the commit which brought the failure.
func (t *triage) tryHead(ctx context.Context) error {
	b := t.Bisection
	if b == nil || b.Commit == nil || !t.isMovable(b.Commits.Package) || !t.repo.Contains(ctx, t.head, b.Commit.ID) {
		return nil
	}
	source := trial.Source{Name: b.Commits.Package, Address: t.repo.Address, Revision: t.head, Subfolder: t.subfolder}
	_, spec, err := t.newestOf(ctx, source.Name)
	if err != nil {
		return err
	}
	return t.try(ctx, schemas.Newest{Package: source.Name, Commit: source.Revision}, spec.With(trial.FromSource(source)))
}

func (t *triage) shrink(ctx context.Context) error {
	options := t.options.Shrinking
	options.Base, options.Limit = t.options.Search.Replay.Spec(), t.left()
	// The shrunk code must stay a regression, where one more requirement is all that makes it pass.
	const packageAndBounds = 6
	if b := t.Bisection; b != nil && b.Outcome == schemas.Found && len(b.Repeat) == packageAndBounds && t.isMovable(b.Package) {
		options.Good = append(slices.Clone(options.Base.Environment.With), trial.Release(b.Package, cmp.Or(b.LastGood, b.FirstFixed)))
	}
	result, err := shrink.Run(ctx, t.bundle, options)
	switch {
	case err != nil && ctx.Err() != nil:
		return err
	case err != nil: // the three answers stand without it
		t.Notes = append(t.Notes, fmt.Sprintf("It was not shrunk: %v", err))
		return nil
	}
	if t.bundle.Source.Kind == schemas.SourceCommand { // its one cell only starts the script
		result.Cells = []schemas.Cell{}
	}
	t.Shrinking = result
	if !result.Complete {
		return errBudget
	}
	return nil
}
