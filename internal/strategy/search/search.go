// Package search finds where a sequence turns from good to bad when some of it cannot be tested,
// and the fewest of a set that are enough. It knows only positions and predicates.
package search

import (
	"math"
)

// Answer is what testing one position says.
type Answer int

// The answers.
const (
	Skip Answer = iota
	Good
	Bad
)

// Test answers for a position. next holds those that may be asked right after it.
type Test func(at int, next []int) (Answer, error)

// Narrow closes in on the boundary between a good position and a later bad one. Neither is
// tested again, so good may be -1 where none is known. Every position between the two that it
// returns was tested and skipped.
func Narrow(good, bad int, test Test) (lastGood, firstBad int, err error) {
	skipped := map[int]bool{}
	for {
		at, ok := pick(good, bad, skipped)
		if !ok {
			return good, bad, nil
		}
		var next []int
		for _, bounds := range [][2]int{{at, bad}, {good, at}} {
			if then, ok := pick(bounds[0], bounds[1], skipped); ok {
				next = append(next, then)
			}
		}
		answer, err := test(at, next)
		if err != nil {
			return good, bad, err
		}
		switch answer {
		case Good:
			good = at
		case Bad:
			bad = at
		case Skip:
			skipped[at] = true
		}
	}
}

// pick returns the middle of the longest untested stretch. With no skips that is the midpoint.
// After one it is far from it, since unusable releases come in runs.
func pick(good, bad int, skipped map[int]bool) (int, bool) {
	best, longest, previous := 0, 1, good
	for i := good + 1; i <= bad; i++ {
		if i < bad && !skipped[i] {
			continue
		}
		if i-previous > longest {
			best, longest = previous+(i-previous)/2, i-previous
		}
		previous = i
	}
	return best, longest > 1
}

const maxSkips = 5

// Reach looks for a good position below a bad one, in steps that grow by a factor. It gives up at
// position 0 or after five skips in a row, and then good is -1. bad is the nearest bad one above good.
func Reach(from, factor int, test Test) (good, bad int, err error) {
	bad, skip := from, -1
	for step, skips, at := 1, 0, from; at > 0 && skips < maxSkips; step *= factor {
		at = max(0, from-step)
		var next []int
		if at > 0 {
			next = []int{max(0, from-step*factor)}
		}
		switch answer, err := test(at, next); {
		case err != nil:
			return -1, bad, err
		case answer == Good:
			return at, bad, nil
		case answer == Bad:
			bad, skip, skips = at, -1, 0
		default:
			skip, skips = max(skip, at), skips+1
		}
	}
	// A long step may have gone past the good ones, into those that are too old to use.
	for skip >= 0 && bad-skip > 1 {
		at := (skip + bad) / 2
		switch answer, err := test(at, nil); {
		case err != nil:
			return -1, bad, err
		case answer == Good:
			return at, bad, nil
		case answer == Bad:
			bad = at
		default:
			skip = at
		}
	}
	return -1, bad, nil
}

// CleanRuns returns how many passes in a row it takes to call a position good, for a failure that
// showed in some of its runs at a bad one, and the chance that such a streak is no accident.
// The rate is taken one standard error low, since it is itself an estimate.
func CleanRuns(failed, runs int) (streak int, confidence float64) {
	rate := float64(failed+1) / float64(runs+2)
	rate -= math.Sqrt(rate * (1 - rate) / float64(runs+2))
	streak = min(60, int(math.Ceil(math.Log(0.005)/math.Log(1-rate))))
	return streak, 1 - math.Pow(1-rate, float64(streak))
}
