package measure

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/reprobox/reprobox/schemas"
)

const (
	// costTolerance is the share by which a cost must rise to count.
	costTolerance = 0.2
	// Confidence is that of a ratio's interval.
	Confidence = 0.99
	// soloRuns are measured, after the warm-up, where there is no reference.
	soloRuns = 3
)

// floors are the amounts below which a reading is mostly the runner's own.
var floors = map[string]float64{schemas.Time: 0.002, schemas.Memory: 8 << 20}

// look is a number of pairs after which the interval is looked at. trim is how many are set aside at
// each end, and t is Student's quantile for what that leaves.
type look struct {
	pairs, trim int
	t           float64
}

var looks = []look{{3, 0, 9.925}, {4, 0, 5.841}, {6, 1, 5.841}, {9, 1, 3.707}, {14, 2, 3.250}, {20, 4, 3.106}, {30, 6, 2.898}}

// interval returns the trimmed mean of some ratios, and Yuen's interval around it, both taken of their logarithms.
func (l look) interval(ratios []float64) (ratio, low, high float64) {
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

// cost runs the two sides in turns until the ratio is clear. first was the spec's warm-up.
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
	if found.reason = t.unfit(first, warmUp, true); found.reason != "" {
		return found, nil
	}
	amounts := map[bool][]float64{}
	var ratios []float64
	for _, l := range looks {
		for pair := len(ratios); pair < l.pairs; pair++ {
			// The sides take turns to go first, so that a drift favours neither.
			for _, isReference := range []bool{pair%2 == 1, pair%2 == 0} {
				spec := t.spec
				if isReference {
					spec = *t.reference
				}
				run, err := t.run(ctx, spec)
				if err != nil {
					return found, err
				}
				if found.reason = t.unfit(first, run, isReference); found.reason != "" {
					return found, nil
				}
				amounts[isReference] = append(amounts[isReference], run.Reading.Amount)
			}
			ratios = append(ratios, max(amounts[true][pair], floors[kind])/max(amounts[false][pair], floors[kind]))
		}
		m := costOf(kind, amounts[false])
		m.Reference = costOf(kind, amounts[true]).Summary
		m.Ratio, m.Low, m.High = l.interval(ratios)
		if max(m.Amount, median(amounts[true])) < floors[kind] {
			return finding{schemas.Inconclusive, fmt.Sprintf("Both sides take under %s, which is too little to compare. Capture a cell that does more of the work.", amount(kind, floors[kind])), m}, nil
		}
		if found = judgeCost(m, cmp.Or(t.tolerance, costTolerance)); found.verdict != schemas.Inconclusive {
			break
		}
	}
	return found, nil
}

// judgeCost lets its two verdicts overlap a little, so that a ratio near the tolerance gets one of them in time.
func judgeCost(m *schemas.Measure, tolerance float64) finding {
	sides := fmt.Sprintf("%s here and %s in the reference, %s", m.Summary, m.Reference, Ratio(*m))
	switch {
	case m.Ratio >= 1+tolerance && m.Low > 1+tolerance/2:
		return finding{schemas.Passed, "The code takes less: " + sides + ".", m}
	case m.High < 1+tolerance*1.25:
		return finding{schemas.Reproduced, "The code takes about as much, or more: " + sides + ".", m}
	}
	return finding{schemas.Inconclusive, "Could not tell through the noise: " + sides + ". A quieter machine or a longer cell would help.", m}
}

func (t *comparison) costAlone(ctx context.Context, first *schemas.Replay) (finding, error) {
	var amounts []float64
	for range soloRuns {
		run, err := t.run(ctx, t.spec)
		if err != nil {
			return finding{}, err
		}
		if reason := t.unfit(first, run, false); reason != "" {
			return finding{verdict: schemas.Inconclusive, reason: reason}, nil
		}
		amounts = append(amounts, run.Reading.Amount)
	}
	kind := t.runner.symptom.Kind
	m := costOf(kind, amounts)
	reason := fmt.Sprintf("The code takes %s (%s to %s in %d runs).", m.Summary, amount(kind, slices.Min(amounts)), amount(kind, slices.Max(amounts)), soloRuns)
	return finding{schemas.Reproduced, reason, m}, nil
}

// IsNegligible reports whether a measure is a cost so small that no other could be told to be smaller.
func IsNegligible(m schemas.Measure) bool {
	return m.Kind != schemas.Value && m.Amount < floors[m.Kind]
}

// Ratio spells that of a comparison, with its interval.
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
