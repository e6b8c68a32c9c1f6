// Package bisection is the main loop of a search. It runs the trials that conclude still needs, or else those that plan proposes.
// It decides nothing itself. When the trials or the budget run out, the finding is whatever conclude derives from the ledger.
package bisection

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/conclude"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/plan"
	"github.com/reprobox/reprobox/internal/bisection/question"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/lab"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/schemas"
)

// ErrBudget is the cause with which a search's context is cancelled when its budget runs out.
var ErrBudget = errors.New("the time budget ran out")

// Listener receives the progress of a search.
type Listener interface {
	// Concluded is called with each conclusion, including provisional ones that more trials will change.
	Concluded(conclude.Conclusion)
	Started(*ledger.Step)
	Finished(*ledger.Entry)
}

// Search is one bisection.
type Search struct {
	Question *question.Question
	Lab      *lab.Lab
	Listener Listener

	ledger ledger.Ledger
	// pythons are the versions that the search has downloaded. offline is set once a download has failed, and stops further downloads.
	pythons []string
	offline bool
	// calibrated is the bad end's run that the lab compares others with.
	calibrated  *schemas.Replay
	ranSerially bool
}

// Outcome is how a search has ended.
type Outcome struct {
	conclude.Finding
	Evidence *ledger.Evidence
	// Unfinished means that the budget ran out. RanSerially means that trials could not run in parallel as the user asked.
	Unfinished, RanSerially bool
}

// TrialError is an error of the network, the disk or reprobox itself, and the trial during which it happened.
type TrialError struct {
	Trial ledger.Trial
	Err   error
}

func (e *TrialError) Error() string { return e.Err.Error() }
func (e *TrialError) Unwrap() error { return e.Err }

// Run searches until nothing is left to try, or until the context ends with ErrBudget. After any other error there is no finding.
func (s *Search) Run(ctx context.Context) (Outcome, error) {
	last := conclude.Conclusion{Evidence: s.ledger.Under(s.Question.Base, 1, 1)}
	for {
		now := conclude.From(&s.ledger, s.Question)
		err, done := s.Question.Catalog.Err(), false
		if err == nil {
			last = now
			s.Listener.Concluded(now)
			done, err = s.advance(ctx, now)
		}
		switch {
		case err == nil && done:
			return Outcome{Finding: last.Finding, Evidence: last.Evidence, RanSerially: s.ranSerially}, nil
		case err != nil && errors.Is(context.Cause(ctx), ErrBudget):
			return Outcome{Finding: last.CutShort(), Evidence: last.Evidence, Unfinished: true, RanSerially: s.ranSerially}, nil
		case err != nil:
			return Outcome{}, err
		}
	}
}

// advance takes one step, and reports whether there was none to take.
func (s *Search) advance(ctx context.Context, now conclude.Conclusion) (done bool, err error) {
	if end := now.Evidence.BadEnd; end != nil && end.Run != s.calibrated {
		s.calibrated = end.Run
		s.ranSerially = !s.Lab.Calibrate(withMargin(end.Spec, 1), end.Run)
	}
	var steps []*ledger.Step
	if !now.Decisive {
		steps = s.proposals(ctx, now.Evidence, nil)
	}
	if steps == nil {
		steps = now.Needs
	}
	// The first trial does not wait for the suspects' wheels to be read, and the second starts while it runs.
	if steps != nil && len(s.ledger.Entries()) == 0 && s.Question.Images == nil && s.Question.GoodEnv == nil {
		s.begin(ctx, steps[0])
		steps = s.proposals(ctx, now.Evidence, steps[:1:1])
	}
	if err := s.Question.Catalog.Err(); err != nil || steps == nil {
		return true, err
	}
	return false, s.take(ctx, steps)
}

// proposals appends the plan's steps to steps, until there is one to run and one to prefetch, or two to prefetch if the wheel is small.
func (s *Search) proposals(ctx context.Context, e *ledger.Evidence, steps []*ledger.Step) []*ledger.Step {
	for step := range plan.Proposals(e, s.Question) {
		wanted := 2
		if isSmall(step) {
			wanted++
		}
		if steps = append(steps, step); len(steps) >= wanted || step.Prefetch != nil || s.Question.Catalog.Err() != nil {
			break
		}
		if len(steps) == 1 {
			s.begin(ctx, step)
		}
	}
	return steps
}

// isSmall reports whether a step's wheel is small enough to prefetch even if it may not be needed.
func isSmall(step *ledger.Step) bool { return step.Bytes > 0 && step.Bytes < 25<<20 }

// begin starts a step's first run, if its Python is already installed.
func (s *Search) begin(ctx context.Context, step *ledger.Step) {
	if runs := s.runsOf(step); runs != nil && !s.mustFetch(step.Spec) {
		s.Listener.Started(step)
		s.Lab.Begin(ctx, runs[0])
	}
}

// runsOf returns all the runs that a step may need.
func (s *Search) runsOf(step *ledger.Step) (runs []lab.Wanted) {
	for i, spec := range step.Specs {
		wanted := lab.Wanted{Spec: withMargin(spec, step.Margin)}
		if i > 0 && step.Kind != ledger.OtherSeeds {
			wanted.Repeat = runs[i-1].Repeat + 1
		} else {
			wanted.Repeat = s.ledger.Count(spec, step.Margin)
		}
		runs = append(runs, wanted)
	}
	return runs
}

func withMargin(spec trial.Spec, margin int) trial.Spec {
	if spec.Margin = margin; spec.Against != nil {
		spec.Against = new(withMargin(*spec.Against, margin))
	}
	return spec
}

// take runs the first of steps, and lets the lab prefetch the others.
func (s *Search) take(ctx context.Context, steps []*ledger.Step) error {
	step, runs, ahead := steps[0], s.runsOf(steps[0]), s.ahead(steps)
	if runs == nil {
		s.ledger.Append(*step)
		return nil
	}
	s.Listener.Started(step)
	unavailable, err := s.fetchPython(ctx, step)
	var entry *ledger.Entry
	for i, more := 0, true; more && err == nil; i++ {
		result := lab.Result{Replay: unavailable}
		if unavailable == nil {
			// A step that repeats until a failure usually ends with its first run, so its other runs are not prefetched yet.
			var rest []lab.Wanted
			if step.Confirmation || step.While != ledger.Good || i > 0 {
				rest = runs[i+1:]
			}
			if result, err = s.Lab.Await(ctx, runs[i], slices.Concat(rest, ahead)); err != nil {
				break
			}
		}
		if entry == nil {
			entry = s.ledger.Append(*step)
		}
		more, entry.Resumed = s.ledger.Record(entry, result.Replay), result.Resumed
	}
	if err != nil {
		return &TrialError{Trial: step.Trial, Err: err}
	}
	s.Listener.Finished(entry)
	return nil
}

// ahead returns the runs that are likely to follow the first of steps.
func (s *Search) ahead(steps []*ledger.Step) (runs []lab.Wanted) {
	// Prefetching the less likely of two guesses blocks a core that may be needed, and for too long unless its wheel is small.
	const jobsForBoth = 3
	guesses := steps[0].Prefetch
	if s.Lab.Jobs(steps[0].Spec) < jobsForBoth && !isSmall(steps[0]) {
		guesses = guesses[:min(1, len(guesses))]
	}
	for _, spec := range guesses {
		runs = append(runs, lab.Wanted{Spec: withMargin(spec, steps[0].Margin)})
	}
	for _, step := range steps[1:] {
		more := s.runsOf(step)
		if !step.Confirmation {
			more = more[:min(1, len(more))]
		}
		runs = append(runs, more...)
		for _, spec := range step.Prefetch[:min(1, len(step.Prefetch))] {
			runs = append(runs, lab.Wanted{Spec: withMargin(spec, step.Margin)})
		}
	}
	// Switching to another Python costs more than any other prefetch, and is seldom needed.
	return slices.DeleteFunc(runs, func(run lab.Wanted) bool {
		python := run.Spec.Environment.Python
		return python != steps[0].Spec.Environment.Python && python != s.Question.Base.Environment.Python || s.mustFetch(run.Spec)
	})
}

func (s *Search) mustFetch(spec trial.Spec) bool {
	python, c := spec.Environment.Python, s.Question.Catalog
	isInstalled := slices.Contains(slices.Concat(c.Machine.Pythons, s.pythons, []string{c.Python}), pyenv.Minor(python))
	return pyenv.IsVersion(python) && !isInstalled
}

// fetchPython downloads a Python that the search chose by itself. If the download fails, it returns an inconclusive run to record:
// that leaves some trials untested, but is no reason to end the search.
func (s *Search) fetchPython(ctx context.Context, step *ledger.Step) (*schemas.Replay, error) {
	python := step.Spec.Environment.Python
	if step.Python == "" && step.Name != frameworks.Python || !s.mustFetch(step.Spec) {
		return nil, nil
	}
	if !s.offline {
		err := s.Lab.Prepare(ctx, step.Spec) // the trial itself reports any other error
		if s.offline = err != nil && pyenv.DownloadFailed(err); !s.offline {
			s.pythons = append(s.pythons, python)
			return nil, err
		}
	}
	run := runner.Undecided("", step.Spec, fmt.Sprintf("Python %s is not installed, and could not be downloaded.", python))
	run.NoPython = true
	return run, nil
}
