// Package search finds where a sequence turns from good to bad when some positions cannot be tested, and finds a minimal sufficient subset
// of a set. It knows only positions and predicates.
package search

import (
	"math"
	"slices"
)

// Answer is the result of testing one position.
type Answer int

// The answers.
const (
	Skip Answer = iota
	Good
	Bad
)

// Reversed swaps good and bad.
func (a Answer) Reversed() Answer {
	switch a {
	case Good:
		return Bad
	case Bad:
		return Good
	}
	return Skip
}

// Test tests a position. next holds the positions that may be tested right after it, the likelier first.
type Test func(at int, next []int) (Answer, error)

// Odds holds, for each position, how likely it is to be the first bad one. Only their ratios matter.
type Odds []float64

// between returns the odds that the first bad position is above good and at most bad.
func (o Odds) between(good, bad int) (sum float64) {
	for _, each := range o[good+1 : bad+1] {
		sum += each
	}
	return sum
}

// Known returns the answer at a position, or false if that has not been tested.
type Known func(at int) (Answer, bool)

// Next narrows the range between a good position and a later bad one, as far as the known answers allow. Neither end is looked up, so good
// may be -1 if no good position is known. untested is empty if every position between lastGood and firstBad was skipped. Otherwise it has
// the position to test, followed by those that may come next. The odds affect only the order of the tests.
func (o Odds) Next(good, bad int, known Known) (lastGood, firstBad int, untested []int) {
	skipped := map[int]bool{}
	for {
		at, ok := o.pick(good, bad, skipped)
		if !ok {
			return good, bad, nil
		}
		switch answer, isKnown := known(at); {
		case !isKnown:
			return good, bad, append([]int{at}, o.after(good, at, bad, skipped)...)
		case answer == Good:
			good = at
		case answer == Bad:
			bad = at
		default:
			skipped[at] = true
		}
	}
}

// after returns the positions that would be tested after one, the likelier first.
func (o Odds) after(good, at, bad int, skipped map[int]bool) (next []int) {
	halves := [][2]int{{at, bad}, {good, at}}
	if o.between(good, at) > o.between(at, bad) {
		slices.Reverse(halves)
	}
	for _, half := range halves {
		if then, ok := o.pick(half[0], half[1], skipped); ok {
			next = append(next, then)
		}
	}
	return next
}

// Narrow is Next, for a caller that can run each test immediately.
func Narrow(good, bad int, odds Odds, test Test) (lastGood, firstBad int, err error) {
	answers := map[int]Answer{}
	for {
		lastGood, firstBad, untested := odds.Next(good, bad, func(at int) (Answer, bool) {
			answer, isKnown := answers[at]
			return answer, isKnown
		})
		if untested == nil {
			return lastGood, firstBad, nil
		}
		if answers[untested[0]], err = test(untested[0], untested[1:]); err != nil {
			return lastGood, firstBad, err
		}
	}
}

// pick returns a position in the likeliest untested range. It stays away from skipped positions, since unusable releases come in groups.
func (o Odds) pick(good, bad int, skipped map[int]bool) (best int, ok bool) {
	most, previous := -1.0, good
	for i := good + 1; i <= bad; i++ {
		if i < bad && !skipped[i] {
			continue
		}
		if sum := o.between(previous, i); i-previous > 1 && sum > most {
			best, most, ok = o.split(previous, i), sum, true
		}
		previous = i
	}
	return best, ok
}

// split returns the position between two others that halves the odds. A boundary takes two tests
// to prove, so where one is likely enough, those come first.
func (o Odds) split(good, bad int) int {
	const likelyEnough = 0.4
	total := o.between(good, bad)
	for at := good + 1; at <= bad; at++ {
		if o[at] > likelyEnough*total {
			return max(at-1, good+1)
		}
	}
	best, below := good+1, o[good+1]
	for best+1 < bad && math.Abs(below+o[best+1]-total/2) < math.Abs(below-total/2) {
		best++
		below += o[best]
	}
	return best
}

// CleanRuns returns how many passes in a row make a position good, for a flaky failure that occurred in failed of runs runs at
// a bad position. It also returns the confidence that such a streak is not luck. The rate is only an estimate, so it is lowered
// by one standard error.
func CleanRuns(failed, runs int) (streak int, confidence float64) {
	rate := float64(failed+1) / float64(runs+2)
	rate -= math.Sqrt(rate * (1 - rate) / float64(runs+2))
	streak = min(60, int(math.Ceil(math.Log(0.005)/math.Log(1-rate))))
	return streak, 1 - math.Pow(1-rate, float64(streak))
}
