package measure

import (
	"context"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

const (
	// ValueRuns is how often each side runs before a difference counts. A value that varies between runs needs noisyRuns.
	ValueRuns = 3
	noisyRuns = 6
	// maxChanges is how many changes a result lists.
	maxChanges = 8
)

// value compares the spec's value with the reference's. first was the spec's first run.
func (t *comparison) value(ctx context.Context, first *schemas.Replay) (finding, error) {
	own := []*schemas.Replay{first}
	found := finding{verdict: schemas.Inconclusive, measure: partsOf(first.Reading).measure()}
	if t.reference == nil {
		found.verdict, found.Explanation = schemas.Reproduced, trial.Explain("%s is %s.", t.runner.symptom.Subject, found.measure.Summary)
		return found, nil
	}
	var d difference
	for _, runs := range []int{1, ValueRuns, noisyRuns} {
		theirs, err := t.referenceRuns(ctx, max(runs, ValueRuns))
		if err != nil {
			return found, err
		}
		for len(own) < runs {
			run, err := t.run(ctx, t.spec)
			if err != nil {
				return found, err
			}
			own = append(own, run)
		}
		for i, run := range slices.Concat(own, theirs) {
			if found.Explanation = t.incomparable(first, run, i >= len(own)); found.Explanation != nil {
				return found, nil
			}
		}
		d = compareValues(valuesOf(own), valuesOf(theirs), t.tolerance)
		found.measure.Reference, found.measure.Runs = partsOf(theirs[0].Reading).measure().Summary, runs
		if isSame := d.changes == nil && d.doubts == nil; isSame || runs > 1 && !d.noisy {
			break
		}
	}
	switch {
	case d.changes != nil:
		found.measure.Changes = d.changes[:min(len(d.changes), maxChanges)]
		found.verdict, found.Explanation = schemas.Passed, trial.Explain("The value differs. From this run to the reference: %s", Changes(d.changes))
	case d.doubts != nil:
		found.Explanation = d.doubts[0]
	default:
		found.verdict = schemas.Reproduced
		found.Explanation = trial.Explain("The value is the same as the reference's, within rounding: %s.", found.measure.Summary)
	}
	return found, nil
}

// Changes formats the first few changes in a value.
func Changes(changes []string) string {
	const shown = 3
	if len(changes) > shown {
		return strings.Join(changes[:shown], "; ") + "; and more."
	}
	return strings.Join(changes, "; ") + "."
}

// referenceRuns returns at least count runs of the reference, which are cached for the whole search.
// It stops early at a run that has no value.
func (t *comparison) referenceRuns(ctx context.Context, count int) ([]*schemas.Replay, error) {
	r := t.runner
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if key := t.reference.Key(); key != r.reference {
		r.reference, r.referenceRuns = key, nil
	}
	for len(r.referenceRuns) < count {
		run, err := t.run(ctx, *t.reference)
		if err != nil || run.Reading == nil {
			return []*schemas.Replay{run}, err
		}
		r.referenceRuns = append(r.referenceRuns, run)
	}
	for _, run := range r.referenceRuns {
		t.privateInputs = schemas.JoinInputs(t.privateInputs, run.PrivateInputs...)
	}
	return r.referenceRuns, nil
}

func valuesOf(runs []*schemas.Replay) (values []value) {
	for _, run := range runs {
		values = append(values, partsOf(run.Reading))
	}
	return values
}
