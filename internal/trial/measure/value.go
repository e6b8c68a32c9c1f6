package measure

import (
	"context"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

const (
	// ValueRuns is how often each side runs before a difference counts. A value that varies by itself takes noisyRuns.
	ValueRuns = 3
	noisyRuns = 6
	// maxChanges are listed.
	maxChanges = 8
)

// value compares the spec's value with the reference's. first was the spec's first run.
func (t *comparison) value(ctx context.Context, first *schemas.Replay) (finding, error) {
	own := []*schemas.Replay{first}
	found := finding{verdict: schemas.Inconclusive, measure: partsOf(first.Reading).measure()}
	if t.reference == nil {
		found.verdict, found.reason = schemas.Reproduced, t.runner.symptom.Subject+" is "+found.measure.Summary+"."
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
			if found.reason = t.unfit(first, run, i >= len(own)); found.reason != "" {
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
		found.verdict, found.reason = schemas.Passed, "The value is another. From here to the reference: "+Changes(d.changes)
	case d.doubts != nil:
		found.reason = "Could not tell: " + d.doubts[0] + "."
	default:
		found.verdict, found.reason = schemas.Reproduced, "The value is the reference's, but for any rounding: "+found.measure.Summary+"."
	}
	return found, nil
}

// Changes spells the first few of a value's.
func Changes(changes []string) string {
	const shown = 3
	if len(changes) > shown {
		return strings.Join(changes[:shown], "; ") + "; and more."
	}
	return strings.Join(changes, "; ") + "."
}

// referenceRuns returns so many runs of the reference, which a search makes only once. It ends early at one without a value.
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
