package measure

import (
	"fmt"
	"math"
	"slices"
)

const (
	// A difference counts if it is so many times the spread of either side's own runs.
	noiseMargin = 3
	// Noise of up to this share of a number hides no change that matters.
	smallNoise = 0.01
)

// difference is how the runs of one side differ from those of another.
type difference struct {
	// changes are beyond rounding and noise, and doubts say where those may hide one.
	changes, doubts []string
	// noisy means that a side's own runs differ by more than rounding.
	noisy bool
}

func (d *difference) change(format string, args ...any) {
	d.changes = append(d.changes, fmt.Sprintf(format, args...))
}

func (d *difference) doubt(format string, args ...any) {
	d.doubts = append(d.doubts, fmt.Sprintf(format, args...))
}

// compareValues says how a value goes from one side's runs to the other's. A tolerance of zero goes by the dtype.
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
			d.change("%s goes", p.Path)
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
			d.change("%s has items of another type", a.Path)
		}
		return
	}
	t := tallyOf(from, to, tolerance)
	d.noisy = d.noisy || t.noisy
	switch x, y := t.worstFrom, t.worstTo; {
	case t.changed > 0 && a.Labels:
		d.change("%s changes in %d of %d items", a.Path, t.changed, len(a.numbers))
	case t.changed > 0 && len(a.numbers) == 1:
		d.change("%s goes from %.9g to %.9g%s", a.Path, x, y, share(x, y))
	case t.changed > 0:
		d.change("%s changes in %d of %d numbers, at most from %.7g to %.7g%s", a.Path, t.changed, len(a.numbers), x, y, share(x, y))
	case t.hidden:
		d.doubt("%s varies from run to run, even with fixed seeds, by enough to hide a change; --tolerance says how much is none", a.Path)
	case t.tiny:
		d.doubt("%s differs only so near zero that it may be rounding; --tolerance makes that count", a.Path)
	}
}

func share(from, to float64) string {
	if from == 0 || !isFinite(from) || !isFinite(to) {
		return ""
	}
	return fmt.Sprintf(" (%+.3g%%)", 100*(to-from)/math.Abs(from))
}

// tally sums up the numbers of two parts of one shape.
type tally struct {
	changed            int
	worstFrom, worstTo float64
	// noisy is as a difference has it. hidden means that the noise is not small, and tiny that numbers near zero differ.
	noisy, hidden, tiny bool
}

// rounding says which differences between two parts are none.
type rounding struct {
	// relative is a share of each number, and tiny a size below which any difference may be rounding.
	relative, tiny float64
	// carried is what a number near zero may have taken over from the others, of which scale is the typical size.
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
	// Rounding that is large for a small number shows in the large ones too.
	r.carried = max(min(carriedMargin*rounded, r.relative*r.scale), min(r.tiny, r.relative*largest))
	return r
}

func tallyOf(from, to []part, tolerance float64) (t tally) {
	r := roundingOf(from[0], to[0], tolerance)
	// A few runs say little of one number's spread, so the largest in the part stands for all.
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
