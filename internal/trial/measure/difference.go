package measure

import (
	"fmt"
	"math"
	"slices"

	"github.com/reprobox/reprobox/internal/trial"
)

const (
	// A difference counts if it is this many times the spread within either side's runs.
	noiseMargin = 3
	// Noise up to this fraction of a number cannot hide a change that matters.
	smallNoise = 0.01
)

// difference is how the runs of one side differ from those of another.
type difference struct {
	// changes exceed rounding and noise. doubts say where rounding or noise may hide a change.
	changes []string
	doubts  []*trial.Explanation
	// noisy means that a side's own runs differ by more than rounding.
	noisy bool
}

func (d *difference) change(format string, args ...any) {
	d.changes = append(d.changes, fmt.Sprintf(format, args...))
}

func (d *difference) doubt(reason string, hints ...string) {
	d.doubts = append(d.doubts, &trial.Explanation{Reason: "Could not tell: " + reason + ".", Hints: hints})
}

// compareValues says how a value changes from one side's runs to the other's. With a tolerance of zero, the dtype sets the tolerance.
func compareValues(from, to []value, tolerance float64) (d difference) {
	for _, side := range [][]value{from, to} {
		if slices.ContainsFunc(side, func(v value) bool { return !slices.EqualFunc(v, side[0], part.isLike) }) {
			d.doubt("the value's shape or dtype varies from run to run")
			return d
		}
	}
	positions := map[string][]int{} // a frame's columns may share a name
	for at, p := range to[0] {
		positions[p.Path] = append(positions[p.Path], at)
	}
	for at, p := range from[0] {
		if len(positions[p.Path]) == 0 {
			d.change("%s disappears", p.Path)
			continue
		}
		d.compareParts(runsOf(from, at), runsOf(to, positions[p.Path][0]), tolerance)
		positions[p.Path] = positions[p.Path][1:]
	}
	for at, p := range to[0] {
		if slices.Contains(positions[p.Path], at) {
			d.change("%s appears", p.Path)
		}
	}
	return d
}

func runsOf(side []value, at int) (runs []part) {
	for _, v := range side {
		runs = append(runs, v[at])
	}
	return runs
}

func (d *difference) compareParts(from, to []part, tolerance float64) {
	a, b := from[0], to[0]
	if a.form() != b.form() {
		d.change("%s goes from %s to %s", a.Path, a.form(), b.form())
	}
	if !slices.Equal(a.Shape, b.Shape) || len(a.numbers) != len(b.numbers) || a.Labels != b.Labels {
		if a.form() == b.form() {
			d.change("%s has items of a different type", a.Path)
		}
		return
	}
	t := tallyOf(from, to, tolerance)
	d.noisy = d.noisy || t.noisy
	switch x, y := t.worstFrom, t.worstTo; {
	case t.changed > 0 && a.Labels:
		d.change("%s changes in %d of %d items", a.Path, t.changed, len(a.numbers))
	case t.changed > 0 && len(a.numbers) == 1:
		d.change("%s goes from %.9g to %.9g%s", a.Path, x, y, percentChange(x, y))
	case t.changed > 0:
		d.change("%s changes in %d of %d numbers, at most from %.7g to %.7g%s", a.Path, t.changed, len(a.numbers), x, y, percentChange(x, y))
	case t.hidden:
		d.doubt(a.Path+" varies from run to run, even with fixed seeds, by enough to hide a change",
			"pass --tolerance to set how large a relative difference is ignored")
	case t.tiny:
		d.doubt(a.Path+" differs only near zero, where the difference may be rounding", "pass --tolerance to make such differences count")
	}
}

func percentChange(from, to float64) string {
	if from == 0 || !isFinite(from) || !isFinite(to) {
		return ""
	}
	return fmt.Sprintf(" (%+.3g%%)", 100*(to-from)/math.Abs(from))
}

// tally summarizes the comparison of two parts with the same shape.
type tally struct {
	changed            int
	worstFrom, worstTo float64
	// noisy is as in difference. hidden means that the noise could hide a change, and tiny that only numbers near zero differ.
	noisy, hidden, tiny bool
}

// rounding says which differences between two parts are ignored.
type rounding struct {
	// relative is a fraction of each number. Below tiny, any difference may be rounding.
	relative, tiny float64
	// carried is the rounding error that a number near zero may have inherited from the other numbers, whose typical size is scale.
	carried, scale float64
}

func roundingOf(a, b part, tolerance float64) rounding {
	const carriedMargin = 10
	relative, tiny := a.precision()
	otherRelative, otherTiny := b.precision()
	r := rounding{relative: max(relative, otherRelative), tiny: max(tiny, otherTiny)}
	if tolerance > 0 && !a.Labels {
		r.relative, r.tiny = tolerance, 0
	}
	if len(a.numbers) == 1 {
		return r
	}
	r.scale = min(a.scale(), b.scale())
	var largest, rounded float64
	for i, x := range a.numbers {
		largest = max(largest, size(x, b.numbers[i]))
		if gap := distance(x, b.numbers[i]); gap <= r.relative*size(x, b.numbers[i]) {
			rounded = max(rounded, gap)
		}
	}
	// A rounding error that is large for a small number is also visible in the large numbers.
	r.carried = max(min(carriedMargin*rounded, r.relative*r.scale), min(r.tiny, r.relative*largest))
	return r
}

func tallyOf(from, to []part, tolerance float64) (t tally) {
	r := roundingOf(from[0], to[0], tolerance)
	// A few runs say little about one number's spread, so the part's largest spread is used for all.
	noise := max(spread(from), spread(to))
	var worst float64
	for i, x := range from[0].numbers {
		y := to[0].numbers[i]
		gap, none := distance(x, y), max(r.relative*size(x, y), r.carried)
		t.noisy = t.noisy || noise > none+r.tiny
		switch {
		case from[0].Labels && noise > 0 || math.IsInf(noise, 0):
			t.hidden = true
		case gap > none+noiseMargin*noise && gap <= r.tiny*max(1, r.scale):
			t.tiny = true
		case gap > none+noiseMargin*noise:
			if t.changed++; gap > worst {
				worst, t.worstFrom, t.worstTo = gap, x, y
			}
		case noise > max(r.relative, smallNoise)*max(size(x, y), r.scale)+r.tiny:
			t.hidden = true
		}
	}
	return t
}

func size(x, y float64) float64 {
	if !isFinite(x) || !isFinite(y) {
		return 0
	}
	return max(math.Abs(x), math.Abs(y))
}

// distance is infinite between a NaN or an infinity and anything else.
func distance(x, y float64) float64 {
	switch {
	case x == y || math.IsNaN(x) && math.IsNaN(y):
		return 0
	case !isFinite(x) || !isFinite(y):
		return math.Inf(1)
	}
	return math.Abs(x - y)
}

// spread returns the most that any number differs between two runs.
func spread(runs []part) (most float64) {
	for at, run := range runs {
		for _, other := range runs[:at] {
			for i, number := range run.numbers {
				most = max(most, distance(number, other.numbers[i]))
			}
		}
	}
	return most
}
