// Package bisection runs a search: the trials that conclude still needs, or else those that plan proposes.
// It decides nothing itself. When the trials or the budget end, the finding is whatever conclude makes of the ledger.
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

// ErrBudget is the cause with which a search's context ends when its budget is spent.
var ErrBudget = errors.New("the budget is spent")

// Listener follows a search.
type Listener interface {
	// Concluded is told of each conclusion, also of those that more trials will change.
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
	// pythons are those that the search has fetched. offline is set once a download has failed, and no other is tried after it.
	pythons []string
	offline bool
	// calibrated is the bad end's run that the lab compares others with.
	calibrated *schemas.Replay
	tookTurns  bool
}

// Outcome is how a search has ended.
type Outcome struct {
	conclude.Finding
	Evidence *ledger.Evidence
	// Unfinished means that the budget ran out, and TookTurns that trials could not run side by side as the user asked.
	Unfinished, TookTurns bool
}

// TrialError is an error of the network, the disk or reprobox, and the trial that met it.
type TrialError struct {
	Trial ledger.Trial
	Err   error
}

func (e *TrialError) Error() string { return e.Err.Error() }
func (e *TrialError) Unwrap() error { return e.Err }

// Run searches until nothing is left to try, or until the context ends with ErrBudget. Any other error is no finding.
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
			return Outcome{Finding: last.Finding, Evidence: last.Evidence, TookTurns: s.tookTurns}, nil
		case err != nil && errors.Is(context.Cause(ctx), ErrBudget):
			return Outcome{Finding: last.CutShort(), Evidence: last.Evidence, Unfinished: true, TookTurns: s.tookTurns}, nil
		case err != nil:
			return Outcome{}, err
		}
	}
}

// advance takes one step, and reports whether there was none to take.
func (s *Search) advance(ctx context.Context, now conclude.Conclusion) (done bool, err error) {
	if end := now.Evidence.BadEnd; end != nil && end.Run != s.calibrated {
		s.calibrated = end.Run
		s.tookTurns = !s.Lab.Calibrate(withMargin(end.Spec, 1), end.Run)
	}
	var steps []*ledger.Step
	if !now.Decisive {
		steps = s.proposals(ctx, now.Evidence, nil)
	}
	if steps == nil {
		steps = now.Needs
	}
	// The first trial does not wait for the suspects' wheels to be read, and the second starts beside it.
	if steps != nil && len(s.ledger.Entries()) == 0 && s.Question.Images == nil && s.Question.GoodEnv == nil {
		s.begin(ctx, steps[0])
		steps = s.proposals(ctx, now.Evidence, steps[:1:1])
	}
	if err := s.Question.Catalog.Err(); err != nil || steps == nil {
		return true, err
	}
	return false, s.take(ctx, steps)
}

// proposals adds the plan's to some steps, until there is one to take and one to prepare. Small wheels are cheap enough for two.
func (s *Search) proposals(ctx context.Context, e *ledger.Evidence, steps []*ledger.Step) []*ledger.Step {
	for step := range plan.Proposals(e, s.Question) {
		wanted := 2
		if isSmall(step) {
			wanted++
		}
		if steps = append(steps, step); len(steps) >= wanted || step.Ahead != nil || s.Question.Catalog.Err() != nil {
			break
		}
		if len(steps) == 1 {
			s.begin(ctx, step)
		}
	}
	return steps
}

// isSmall reports whether a step's wheel takes less time to install than to wait for.
func isSmall(step *ledger.Step) bool { return step.Bytes > 0 && step.Bytes < 25<<20 }

// begin starts a step's first run, if its Python is at hand.
func (s *Search) begin(ctx context.Context, step *ledger.Step) {
	if runs := s.runsOf(step); runs != nil && !s.mustFetch(step.Spec) {
		s.Listener.Started(step)
		s.Lab.Begin(ctx, runs[0])
	}
}

// runsOf returns the runs that a step asks for at most.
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

// take runs the first of some steps, and lets the lab work ahead on the others.
func (s *Search) take(ctx context.Context, steps []*ledger.Step) error {
	step, runs, ahead := steps[0], s.runsOf(steps[0]), s.ahead(steps)
	if runs == nil {
		s.ledger.Append(*step)
		return nil
	}
	s.Listener.Started(step)
	lacking, err := s.fetchPython(ctx, step)
	var entry *ledger.Entry
	for i, more := 0, true; more && err == nil; i++ {
		result := lab.Result{Replay: lacking}
		if lacking == nil {
			// A step that waits for a failure most likely ends with its first run.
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

// ahead returns the runs that are likely to follow the first of some steps.
func (s *Search) ahead(steps []*ledger.Step) (runs []lab.Wanted) {
	// The less likely of two guesses takes a core that may be needed, for too long unless its wheel is small.
	const roomForBoth = 3
	guesses := steps[0].Ahead
	if s.Lab.Jobs(steps[0].Spec) < roomForBoth && !isSmall(steps[0]) {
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
		for _, spec := range step.Ahead[:min(1, len(step.Ahead))] {
			runs = append(runs, lab.Wanted{Spec: withMargin(spec, step.Margin)})
		}
	}
	// A move to another Python costs more than any other guess, and is seldom needed.
	return slices.DeleteFunc(runs, func(run lab.Wanted) bool {
		python := run.Spec.Environment.Python
		return python != steps[0].Spec.Environment.Python && python != s.Question.Base.Environment.Python || s.mustFetch(run.Spec)
	})
}

func (s *Search) mustFetch(spec trial.Spec) bool {
	python, c := spec.Environment.Python, s.Question.Catalog
	isAtHand := slices.Contains(slices.Concat(c.Machine.Pythons, s.pythons, []string{c.Python}), pyenv.Minor(python))
	return pyenv.IsVersion(python) && !isAtHand
}

// fetchPython gets a Python that the search has moved to of its own accord. If that cannot be downloaded
// it returns the run to record, since that costs the search some answers and is no reason to end it.
func (s *Search) fetchPython(ctx context.Context, step *ledger.Step) (*schemas.Replay, error) {
	python := step.Spec.Environment.Python
	if step.Python == "" && step.Name != frameworks.Python || !s.mustFetch(step.Spec) {
		return nil, nil
	}
	if !s.offline {
		err := s.Lab.Prepare(ctx, step.Spec) // the trial says what else is wrong
		if s.offline = err != nil && pyenv.DownloadFailed(err); !s.offline {
			s.pythons = append(s.pythons, python)
			return nil, err
		}
	}
	run := runner.Undecided("", step.Spec, fmt.Sprintf("Python %s is not installed, and could not be downloaded.", python))
	run.NoPython = true
	return run, nil
}
