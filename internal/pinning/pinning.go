// Package pinning makes the user's own code work again.
// It runs the whole code, bisects its first failure, pins the culprit at its last good release, and repeats until nothing fails.
//
// The search only suggests changes. A change is kept if a run of the whole code, with nothing else changed, gets past the failure.
package pinning

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/bisection"
	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/bisection/question"
	"github.com/reprobox/reprobox/internal/bisection/suspects"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// Project is the user's code and environment.
type Project interface {
	// RunWhole returns a trial.UnbuildableError if the changes cannot be installed.
	RunWhole(ctx context.Context, whole trial.Whole, progress trial.Progress) (*trial.WholeRun, error)
	// World returns the runner for the trials of one of the project's failures.
	World(failure *schemas.Inspection) catalog.World
}

// Options are the flags of `reprobox pin`. All are optional.
type Options struct {
	// GoodEnv returns an environment in which the code worked, or nil. It is called once, with the first failure.
	GoodEnv func(context.Context, schemas.Description) (*schemas.LastGood, error)
	// Budget is a time limit, after which Run returns what is known so far. Zero means no limit.
	Budget time.Duration
	// RunFor is how long a job must keep making progress to count as working. The default depends on how long it took to fail.
	RunFor time.Duration
	// CheckConda also tests the pins with conda's builds.
	CheckConda bool

	Progress trial.Progress
	// Doing is called with the purpose of the steps that follow, and Learned with each failure and each cause.
	Doing, Learned func(string)
}

// Result is a schemas.Pinning without its Install field, plus details of the run that it is based on.
type Result struct {
	schemas.Pinning
	// Packages has everything that was installed. WorksWithConda means that conda's builds of the pins worked as well as the wheels.
	Packages       map[string]string
	TopLevel       []string
	WorksWithConda bool
	// PythonExecutable is the Python that the run used, or empty.
	PythonExecutable string
}

const (
	// A job counts as working once it has run for usualRunFor, and for timesFailure times as long as it took to fail.
	usualRunFor  = 2 * time.Minute
	shortRunFor  = 20 * time.Second
	timesFailure = 3
	// maxSideEffects limits the further pins that one cause's pin may need.
	maxSideEffects = 8
)

// attempt is a run of the whole code, and the changes applied to it.
type attempt struct {
	trial.Whole
	*trial.WholeRun
}

type pinner struct {
	Options
	project Project
	good    *schemas.LastGood
	// first is the run with the user's own packages, and now the run with the changes kept so far.
	first, now attempt
	// runs caches the run for each set of changes. kept marks the sets that have at some time been now. Both are keyed by describe.
	runs map[string]*trial.WholeRun
	kept map[string]bool
	// causes are the causes that now's changes fix, and unfixed the failures for which no fix was found.
	causes  []*cause
	unfixed []unfixed
	// unchecked is a cause whose changes have not yet been tested with the whole code, or nil.
	unchecked *cause
	// minimal means that each of now's changes has been shown to be needed.
	minimal, worksWithConda bool
	// cutShort means that a search has used up its share of the budget.
	cutShort bool
}

// Run finds the pins. An error comes from the network, the disk or reprobox itself, and implies nothing about any release.
func Run(ctx context.Context, project Project, options Options) (*Result, error) {
	if options.Budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, options.Budget, bisection.ErrBudget)
		defer cancel()
	}
	p := &pinner{Options: options, project: project, runs: map[string]*trial.WholeRun{}, kept: map[string]bool{}}
	err := p.run(ctx)
	unfinished := err != nil && errors.Is(context.Cause(ctx), bisection.ErrBudget)
	if err != nil && !unfinished {
		return nil, err
	}
	return p.result(unfinished || p.cutShort && p.now.Failures != nil), nil
}

func (p *pinner) run(ctx context.Context) (err error) {
	if p.first, err = p.attempt(ctx, trial.Whole{}); err != nil {
		return err
	}
	p.keep(p.first)
	if p.first.Failures != nil && p.GoodEnv != nil {
		if p.good, err = p.GoodEnv(ctx, p.first.Failures[0].Description); err != nil {
			return err
		}
	}
	// Many suites have tests that also failed before the upgrade.
	// Searching for each is slow, so that is done only if nothing else is found.
	if err := p.fixAll(ctx, true); err != nil {
		return err
	}
	if p.causes == nil {
		p.unfixed = slices.DeleteFunc(p.unfixed, func(each unfixed) bool { return each.failedBefore })
		if err := p.fixAll(ctx, false); err != nil {
			return err
		}
	}
	return p.improve(ctx)
}

func (p *pinner) fixAll(ctx context.Context, onlyGoodEnv bool) error {
	for {
		open := slices.DeleteFunc(slices.Clone(p.now.Failures), func(f trial.Failure) bool { return f.Obstacle != "" || p.whyUnfixed(f) != "" })
		if len(open) == 0 {
			return nil
		}
		found, err := p.searchFirst(ctx, open, onlyGoodEnv)
		if err == nil {
			err = p.fix(ctx, found)
		}
		if err != nil {
			return err
		}
	}
}

// searchFirst searches for the cause of the first open failure.
// If others are waiting it uses only half of the remaining time, so that a hard failure does not keep the easy ones from being fixed.
func (p *pinner) searchFirst(ctx context.Context, open []trial.Failure, onlyGoodEnv bool) (search, error) {
	if deadline, has := ctx.Deadline(); has && len(open) > 1 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, time.Until(deadline)/2, bisection.ErrBudget)
		defer cancel()
	}
	return p.search(ctx, p.now, open[0], question.Flags{GoodEnv: p.good, OnlyGoodEnv: onlyGoodEnv && open[0].Failure.Test != ""})
}

func (p *pinner) keep(a attempt) { p.now, p.kept[describe(a.Whole)] = a, true }

type unfixed struct {
	failure trial.Failure
	reason  string
	// failedBefore is copied from the search.
	failedBefore bool
}

// whyUnfixed returns why no fix was found for a failure, or "" if it is still to be searched.
func (p *pinner) whyUnfixed(f trial.Failure) string {
	for _, each := range p.unfixed {
		if each.failure == f || isSame(each.failure, f) {
			return each.reason
		}
	}
	return ""
}

// isSame reports whether two failures are the same, even if they are worded differently.
func isSame(one, other trial.Failure) bool {
	return one.Failure.Test == other.Failure.Test && oracle.SameStatement(trial.CodeOf(one.Inspection), &other.Failure) && oracle.SameError(&one.Failure, &other.Failure)
}

// attempt runs the whole code, unless that has been done with the same changes. Its run is nil if they cannot be installed.
func (p *pinner) attempt(ctx context.Context, whole trial.Whole) (attempt, error) {
	key := describe(whole)
	if run, known := p.runs[key]; known {
		return attempt{whole, run}, nil
	}
	notify(p.Doing, "running all of the code %s", key)
	whole.StopAfter = p.runLimit()
	run, err := p.project.RunWhole(ctx, whole, p.Progress)
	if err != nil && (!trial.Unbuildable(err) || p.first.WholeRun == nil) {
		return attempt{}, err
	}
	p.runs[key] = run
	return attempt{whole, run}, nil
}

// runLimit returns how long a job must run to count as working.
// By default the first run has no limit, since the user has said that the code fails, and that may take days.
func (p *pinner) runLimit() time.Duration {
	if p.RunFor > 0 || p.first.WholeRun == nil {
		return p.RunFor
	}
	least := usualRunFor
	if p.Budget > 0 {
		least = min(least, max(shortRunFor, p.Budget/10))
	}
	for _, run := range p.runs {
		if run != nil && run.Failures != nil {
			least = max(least, time.Duration(timesFailure*run.Seconds*float64(time.Second)))
		}
	}
	return least
}

// describe describes a set of changes. Equal changes give equal text, so it also serves as a key.
func describe(whole trial.Whole) string {
	var changes []string
	for _, name := range slices.Sorted(maps.Keys(whole.Versions)) {
		changes = append(changes, name+" "+whole.Versions[name])
	}
	if whole.Python != "" {
		changes = append(changes, "Python "+whole.Python)
	}
	if whole.Installer != "" {
		changes = append(changes, whole.Installer+"'s builds")
	}
	if changes == nil {
		return "with no pins"
	}
	return "with " + strings.Join(changes, ", ")
}

func notify(listen func(string), format string, args ...any) {
	if listen != nil {
		listen(fmt.Sprintf(format, args...))
	}
}

// fix keeps the first of a search's remedies that gets the whole code past the failure, or else records the failure as unfixed.
func (p *pinner) fix(ctx context.Context, found search) error {
	failure, reason := found.failure, found.reasonWithHints()
	if found.Result.Unfinished {
		p.cutShort = true
		p.unfixed = append(p.unfixed, unfixed{failure, reason, found.failedBefore})
		return context.Cause(ctx)
	}
	for _, remedy := range found.remedies() {
		p.unchecked = remedy
		next, causes, err := p.apply(ctx, remedy)
		if err != nil {
			return err
		}
		if p.unchecked = nil; causes == nil {
			reason = found.Result.Summary + " But no pins were found that install together with your other packages and get past the failure."
			continue
		}
		p.keep(next)
		for _, each := range causes {
			each.isSideEffect = each.isSideEffect || p.first.Tests[each.failure.Failure.Test] == schemas.TestPassed
		}
		p.causes = append(p.causes, causes...)
		return nil
	}
	p.unfixed = append(p.unfixed, unfixed{failure, reason, found.failedBefore})
	return nil
}

// apply adds a remedy to the changes so far. An old release often fails with newer packages, so any new failure that comes before the one
// being fixed is bisected in turn. It returns no causes if the code does not get past the failure.
func (p *pinner) apply(ctx context.Context, remedy *cause) (next attempt, causes []*cause, err error) {
	next, causes = p.now, []*cause{remedy}
	for range maxSideEffects {
		whole := p.with(next.Whole, causes[len(causes)-1])
		if p.kept[describe(whole)] || describe(whole) == describe(next.Whole) {
			break
		}
		if next, err = p.attempt(ctx, whole); err != nil || next.WholeRun == nil {
			return next, nil, err
		}
		if past, err := p.getsPast(ctx, next, remedy); err != nil || past {
			return next, causes, err
		}
		if next.Failures == nil {
			break
		}
		test := remedy.failure.Failure.Test
		earlier := next.Failures[max(0, slices.IndexFunc(next.Failures, func(f trial.Failure) bool { return f.Failure.Test == test }))]
		if earlier.Obstacle != "" {
			break
		}
		good := &schemas.LastGood{Packages: remedy.passing.Run.Packages, Fingerprint: *remedy.passing.Run.Fingerprint}
		found, err := p.search(ctx, next, earlier, question.Flags{GoodEnv: good})
		if err != nil || found.Result.Unfinished {
			return next, nil, cmp.Or(err, context.Cause(ctx))
		}
		further := found.remedies()
		if further == nil {
			break
		}
		further[0].isSideEffect = !isSame(earlier, remedy.failure)
		causes = append(causes, further[0])
	}
	return next, nil, nil
}

// with returns whole plus a cause's changes.
func (p *pinner) with(whole trial.Whole, c *cause) trial.Whole {
	versions := map[string]string{}
	maps.Copy(versions, whole.Versions)
	maps.Copy(versions, c.versions)
	python := cmp.Or(c.python, whole.Python)
	if python == p.first.WholeRun.Python {
		python = ""
	}
	return trial.Whole{Versions: versions, Python: python}
}

// getsPast reports whether an attempt got past a cause's failure.
// If the place of the attempt's own failure does not show that, it runs a trial.
func (p *pinner) getsPast(ctx context.Context, a attempt, c *cause) (bool, error) {
	switch failure := &c.failure.Failure; {
	case failure.Test != "":
		return a.Tests[failure.Test] == schemas.TestPassed, nil
	case a.Failures == nil:
		return a.Doubt == "" || a.Doubt == p.now.Doubt || a.LastCell > failure.Cell, nil
	case a.Failures[0].Failure.Cell > failure.Cell || hasPackages(a.Packages, c.passing.Run.Packages):
		return true, nil
	}
	spec := c.found.Evidence.BadEnd.Spec
	spec.Code, spec.Point, spec.Margin = nil, c.found.Evidence.BadEnd.Run.Point, 1
	spec.Environment = a.Spec().Environment
	spec.Environment.Python, spec.Environment.Pins = a.WholeRun.Python, maps.Clone(a.Packages)
	code := trial.CodeOf(c.failure.Inspection)
	maps.DeleteFunc(spec.Environment.Pins, func(name, _ string) bool { return suspects.Owner(code, name) == "" })
	run, err := p.project.World(c.failure.Inspection).Run(ctx, spec, p.Progress)
	return err == nil && run.IsGood() && hasPackages(a.Packages, run.Packages), err
}

// hasPackages reports whether an environment has each of a trial's packages, at the same release.
func hasPackages(installed, wanted map[string]string) bool {
	for name, version := range wanted {
		if !pep440.Same(installed[name], version) {
			return false
		}
	}
	return true
}
