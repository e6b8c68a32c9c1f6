package conclude

import (
	"cmp"

	"github.com/reprobox/reprobox/internal/bisection/boundary"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/question"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/point"
	"github.com/reprobox/reprobox/schemas"
)

// This file finds the conditions under which the failure reproduces, and how many runs a result then needs.

const (
	// The bad end gets this many runs to reproduce a flaky failure, and twice as many to measure its rate.
	rateRuns = 12
	// Whatever the rate of a flaky failure, n passes followed by n failures have a probability of at most 1 in 4ⁿ.
	usualConfirmations = 5
	// A failure that has shown any sign of flakiness needs more.
	flakyConfirmations = 10
)

// findConditions sets j.e to conditions under which the bad end reproduces the failure. It reports false if there are none, or none yet.
func (j *judge) findConditions(l *ledger.Ledger) bool {
	margin := 1
	for ; margin+1 < point.WidestMargin && l.RefutedPass(margin) != nil; margin++ {
		j.RefutedPass = l.RefutedPass(margin)
	}
	base := j.q.Base
	if j.Cut != nil {
		base.Code = j.Cut.Code
	}
	end := j.badEndUnder(l, base, margin)
	if end.Passes() && j.Cut == nil {
		if failing := j.needed(j.q.WithOtherSeeds(j.e, end)); failing != nil {
			j.Reseeded, end = true, j.badEndUnder(l, base.WithVariable(question.SeedVariable, failing.Changes[0].To), margin)
		}
	}
	if !j.pending() && !end.Reproduces() && j.Cut == nil && base.Environment.CUDA != j.q.Spec.Environment.CUDA {
		end = j.withOtherCUDA(l, end)
	}
	switch {
	case j.pending():
		return false
	case !end.Reproduces():
		j.Outcome = NoFailure{end}
		return false
	}
	j.e.BadEnd = end
	check := j.q.Code.Check
	j.Confirmations = usualConfirmations
	if j.Reseeded || j.q.Code.HasNote(schemas.NoteVaries) || check != nil && check.Verdict == schemas.Passed {
		j.Confirmations = flakyConfirmations
	}
	j.Confirmations = cmp.Or(j.q.Confirm, j.Confirmations)
	return j.q.Code.Symptom.Compares() || j.measureFlakiness()
}

// badEndUnder sets j.e to the evidence for a base spec and a margin, and returns the bad end's result.
func (j *judge) badEndUnder(l *ledger.Ledger, base trial.Spec, margin int) *ledger.Result {
	if j.q.Code.Symptom.Compares() {
		base.Against = nil
		base.Against = new(j.q.BadEnd(base).Spec)
	}
	j.e = l.Under(base, margin, 1)
	t := j.q.BadEnd(base)
	switch base.Environment.CUDA {
	case j.q.Base.Environment.CUDA:
	case trial.Host:
		t.Kind = ledger.HostsCUDA
	default:
		t.Kind = ledger.ReportersCUDA
	}
	end, step := j.e.Ask(t)
	// Two cases get a single run: a cut, since the whole code is tried next, and the machine's CUDA, which is a last resort.
	if step != nil && j.Cut == nil && t.Kind != ledger.HostsCUDA {
		step = j.e.Repeat(t, rateRuns, ledger.Good)
		step.MaxSeconds = question.MaxRepeatSeconds
	}
	if step != nil {
		step.Remaining = 1 + boundary.Halvings(j.q.Width())
	}
	return j.needed(end, step)
}

// withOtherCUDA is for a failure that does not reproduce with the CUDA that the release was built against.
// It tries the reporter's CUDA, and then the machine's, which may be a version that has no wheel.
func (j *judge) withOtherCUDA(l *ledger.Ledger, built *ledger.Result) *ledger.Result {
	usual := j.e
	for _, source := range []string{"", trial.Host} {
		base := usual.Base
		base.Environment.CUDA = source
		if end := j.badEndUnder(l, base, usual.Margin); end == nil || end.Reproduces() {
			j.Built = built
			return end
		}
	}
	j.e = usual
	return built
}

// measureFlakiness measures the bad end's failure rate once two runs of a trial have disagreed.
// From then on, a trial passes only after as many passes in a row as that rate requires. It reports whether the search can continue.
func (j *judge) measureFlakiness() bool {
	t, first, again := j.e.Disagreement()
	if t == nil {
		return true
	}
	end := j.e.BadEnd
	runs := j.e.RunsOf(end.Spec)
	if len(runs) < 2*rateRuns {
		j.need(j.e.Repeat(ledger.Of(ledger.FailureRate, end.Spec), 2*rateRuns-len(runs), ledger.Any))
		return false
	}
	for _, run := range runs[:2*rateRuns] {
		if j.Rate.Runs++; run.Verdict == schemas.Reproduced {
			j.Rate.Failed++
		}
	}
	if j.Rate.Failed < 2 || j.Rate.Failed == j.Rate.Runs {
		j.Outcome = TooFlaky{Trial: *t, First: first, Again: again}
		return false
	}
	j.Rate.Streak, j.Rate.Confidence = search.CleanRuns(j.Rate.Failed, j.Rate.Runs)
	j.e = j.e.Under(j.e.Base, j.e.Margin, j.Rate.Streak)
	j.e.BadEnd = end
	return true
}

// confirm requests the runs that rule out flakiness between a passing and a failing result, and reports whether they are all done.
//
// The runs that led to the two results do not count, since a binary search ends at some boundary whatever its runs give. The
// bad end's first run does count as a failure, and so does the reporter's check: had either passed, more runs would be
// required. A number given with --confirm is used unchanged.
func (j *judge) confirm(passing, failing *ledger.Result, times int) bool {
	needs := len(j.Needs)
	j.confirmMargin(passing)
	switch {
	case j.q.Code.Symptom.Compares():
		j.compare(passing, failing)
	case j.e.Streak > 1: // one observed failure is enough, so only the pass is repeated
		j.repeat(passing, 2*j.e.Streak)
	default:
		known := 1
		if check := j.q.Code.Check; check != nil && check.Verdict == schemas.Reproduced {
			known++
		}
		if j.q.Confirm > 0 {
			known = 0
		}
		j.repeat(passing, 1+times)
		j.repeat(failing, 1+max(1, times-known))
	}
	return len(j.Needs) == needs
}

// repeat requests more runs of a trial, until it has total runs.
func (j *judge) repeat(r *ledger.Result, total int) {
	if r.Runs < total {
		step := j.e.Repeat(r.Trial, total-r.Runs, r.Status())
		step.Confirmation = true
		j.need(step)
	}
}

// confirmMargin requests a longer run of a passing trial that was stopped early, since it may only be slower to reach the failure.
func (j *judge) confirmMargin(r *ledger.Result) {
	if r.Passes() && r.Run.StoppedEarly && r.Wider == nil {
		step := j.e.Repeat(r.Trial, 1, ledger.Any)
		step.Margin, step.Confirmation = step.Margin+1, true
		j.need(step)
	}
}
