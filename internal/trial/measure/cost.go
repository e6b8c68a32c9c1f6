package measure

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

const (
	// costTolerance is the fraction by which a cost must rise to count.
	costTolerance = 0.2
	// Confidence is the confidence level of a ratio's interval.
	Confidence = 0.99
	// soloRuns is how many runs are measured after the warm-up if there is no reference.
	soloRuns = 3
)

// floors are the amounts below which a measurement is mostly the runner's own overhead.
var floors = map[string]float64{schemas.Time: 0.002, schemas.Memory: 8 << 20}

// checkpoint is a number of pairs after which the interval is checked. trim is how many are discarded
// at each end, and t is the quantile of Student's t for the rest.
type checkpoint struct {
	pairs, trim int
	t           float64
}

var checkpoints = []checkpoint{{3, 0, 9.925}, {4, 0, 5.841}, {6, 1, 5.841}, {9, 1, 3.707}, {14, 2, 3.250}, {20, 4, 3.106}, {30, 6, 2.898}}

// interval returns the trimmed mean of some ratios and Yuen's confidence interval, both computed on their logarithms.
func (l checkpoint) interval(ratios []float64) (ratio, low, high float64) {
	sorted := slices.Sorted(slices.Values(ratios))
	kept := sorted[l.trim : len(sorted)-l.trim]
	var centre, clampedMean, squares float64
	for _, each := range kept {
		centre += math.Log(each) / float64(len(kept))
	}
	clamped := func(each float64) float64 { return math.Log(min(max(each, kept[0]), kept[len(kept)-1])) }
	for _, each := range sorted {
		clampedMean += clamped(each) / float64(len(sorted))
	}
	for _, each := range sorted {
		squares += math.Pow(clamped(each)-clampedMean, 2)
	}
	margin := l.t * math.Sqrt(squares/float64(len(kept)*(len(kept)-1)))
	return math.Exp(centre), math.Exp(centre - margin), math.Exp(centre + margin)
}

// cost runs the spec and the reference alternately until the ratio is clear. first was the spec's warm-up.
func (t *comparison) cost(ctx context.Context, first *schemas.Replay) (finding, error) {
	if t.reference == nil {
		return t.costAlone(ctx, first)
	}
	kind := t.runner.symptom.Kind
	found := finding{verdict: schemas.Inconclusive, measure: costOf(kind, []float64{first.Reading.Amount})}
	warmUp, err := t.run(ctx, *t.reference)
	if err != nil {
		return found, err
	}
	if found.Explanation = t.incomparable(first, warmUp, true); found.Explanation != nil {
		return found, nil
	}
	var own, reference, ratios []float64
	for _, l := range checkpoints {
		for pair := len(ratios); pair < l.pairs; pair++ {
			// The sides take turns to go first, so that a drift favours neither.
			for _, isReference := range []bool{pair%2 == 1, pair%2 == 0} {
				spec, amounts := t.spec, &own
				if isReference {
					spec, amounts = *t.reference, &reference
				}
				run, err := t.run(ctx, spec)
				if err != nil {
					return found, err
				}
				if found.Explanation = t.incomparable(first, run, isReference); found.Explanation != nil {
					return found, nil
				}
				*amounts = append(*amounts, run.Reading.Amount)
			}
			ratios = append(ratios, max(reference[pair], floors[kind])/max(own[pair], floors[kind]))
		}
		m := costOf(kind, own)
		m.Reference = costOf(kind, reference).Summary
		m.Ratio, m.Low, m.High = l.interval(ratios)
		if max(m.Amount, median(reference)) < floors[kind] {
			why := trial.Explain("This run and the reference both take under %s, which is too little to compare.", amount(kind, floors[kind]))
			return finding{schemas.Inconclusive, why.WithHint("capture a cell that does more of the work"), m}, nil
		}
		if found = judgeCost(m, cmp.Or(t.tolerance, costTolerance)); found.verdict != schemas.Inconclusive {
			break
		}
	}
	return found, nil
}

// judgeCost lets the ranges of its two verdicts overlap a little, so that a ratio near the tolerance eventually gets one of them.
func judgeCost(m *schemas.Measure, tolerance float64) finding {
	sides := fmt.Sprintf("%s here and %s in the reference, %s", m.Summary, m.Reference, Ratio(*m))
	switch {
	case m.Ratio >= 1+tolerance && m.Low > 1+tolerance/2:
		return finding{schemas.Passed, trial.Explain("The code takes less: %s.", sides), m}
	case m.High < 1+tolerance*1.25:
		return finding{schemas.Reproduced, trial.Explain("The code takes about as much, or more: %s.", sides), m}
	}
	why := trial.Explain("The measurements are too noisy to tell: %s.", sides)
	return finding{schemas.Inconclusive, why.WithHint("use a less busy machine, or capture a longer cell"), m}
}

func (t *comparison) costAlone(ctx context.Context, first *schemas.Replay) (finding, error) {
	var amounts []float64
	for range soloRuns {
		run, err := t.run(ctx, t.spec)
		if err != nil {
			return finding{}, err
		}
		if why := t.incomparable(first, run, false); why != nil {
			return finding{verdict: schemas.Inconclusive, Explanation: why}, nil
		}
		amounts = append(amounts, run.Reading.Amount)
	}
	kind := t.runner.symptom.Kind
	m := costOf(kind, amounts)
	reason := trial.Explain("The code takes %s (%s to %s in %d runs).", m.Summary, amount(kind, slices.Min(amounts)), amount(kind, slices.Max(amounts)), soloRuns)
	return finding{schemas.Reproduced, reason, m}, nil
}

// IsNegligible reports whether a cost is too small for a lower one to be measurable.
func IsNegligible(m schemas.Measure) bool {
	return m.Kind != schemas.Value && m.Amount < floors[m.Kind]
}

// Ratio formats a comparison's ratio, with its interval.
func Ratio(m schemas.Measure) string {
	if IsNegligible(m) {
		return fmt.Sprintf("a ratio of at least %.2f (%d pairs of runs)", m.Low, m.Runs)
	}
	return fmt.Sprintf("a ratio of %.2f (%.0f%% interval %.2f to %.2f, %d pairs of runs)", m.Ratio, 100*Confidence, m.Low, m.High, m.Runs)
}

func costOf(kind string, amounts []float64) *schemas.Measure {
	return &schemas.Measure{Kind: kind, Amount: median(amounts), Summary: amount(kind, median(amounts)), Runs: len(amounts)}
}

func amount(kind string, size float64) string {
	switch {
	case size < floors[kind]:
		return "under " + amount(kind, floors[kind])
	case kind == schemas.Memory:
		return humanize.IBytes(uint64(size))
	case size < 0.999:
		return fmt.Sprintf("%.3g ms", size*1000)
	}
	return fmt.Sprintf("%.2f s", size)
}

func median(numbers []float64) float64 {
	if len(numbers) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(numbers))[len(numbers)/2]
}
