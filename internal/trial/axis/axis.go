// Package axis defines what a search moves along: an ordered list of changes to a spec.
package axis

import (
	"time"

	"github.com/reprobox/reprobox/internal/trial"
)

// Axis is ordered from the end at which the code may pass to the point at which it is known to fail.
type Axis struct {
	// Name names what changes along the axis, such as a package.
	Name   string
	Points []Point
	// NewestFirst means that the newer end is the one that may pass, so that a boundary is a fix.
	NewestFirst bool
	// Costly means that each point needs a build, so none is prepared speculatively.
	Costly bool
}

// Point is one place on an axis.
type Point struct {
	// Label is the version at this point.
	Label string
	Spec  trial.Spec
	// Spare points are tried only if they lie at the boundary.
	Spare bool
	// Series is the same for neighbours that differ little, as patch releases do.
	Series string
	// Odds is how likely the step from the previous point is to introduce the failure, relative to the axis's other steps.
	Odds float64
	// Python is the minor version that this point uses because the axis's usual Python cannot run it, or "".
	Python string
	// Fallback is tried instead if this point cannot be tested. It may be nil.
	Fallback *Point
	// Released and Bytes are zero where they are not known.
	Released time.Time
	Bytes    int64
	Yanked   bool
}

// None is the position before an axis's first point. It takes the place of a good point when none is known.
const None = -1

// End returns the position of the point that is known to fail.
func (a Axis) End() int { return len(a.Points) - 1 }

// Usual returns the positions in an inclusive range, skipping the spare points inside it.
func (a Axis) Usual(from, to int) []int {
	var positions []int
	for at := max(0, from); at <= to; at++ {
		if at == from || at == to || !a.Points[at].Spare {
			positions = append(positions, at)
		}
	}
	return positions
}

// Edges is Usual, but keeps only the first and last position of each series.
func (a Axis) Edges(from, to int) []int {
	usual := a.Usual(from, to)
	var positions []int
	for i, at := range usual {
		series := a.Points[at].Series
		if i == 0 || i == len(usual)-1 || a.Points[usual[i-1]].Series != series || a.Points[usual[i+1]].Series != series {
			positions = append(positions, at)
		}
	}
	return positions
}

// SeriesEnds returns, in ascending order, the positions strictly inside a range at which a series ends. It skips spare points.
func (a Axis) SeriesEnds(from, to int) (ends []int) {
	usual := a.Usual(from, to)
	for i := 1; i < len(usual)-1; i++ {
		if a.Points[usual[i]].Series != a.Points[usual[i+1]].Series {
			ends = append(ends, usual[i])
		}
	}
	return ends
}

// Halfway returns the series end midway between a position and the axis's end, or the position itself if there is none.
func (a Axis) Halfway(from int) int {
	if between := a.SeriesEnds(from, a.End()); between != nil {
		return between[len(between)/2]
	}
	return from
}

// Odds takes ascending positions, and returns for each the total odds of the steps since the previous one.
func (a Axis) Odds(positions []int) []float64 {
	odds := make([]float64, len(positions))
	for i, at := range positions {
		from := at
		if i > 0 {
			from = positions[i-1] + 1
		}
		for _, point := range a.Points[from : at+1] {
			odds[i] += point.Odds
		}
	}
	return odds
}

// Every returns all positions in an inclusive range.
func Every(from, to int) []int {
	var positions []int
	for at := max(0, from); at <= to; at++ {
		positions = append(positions, at)
	}
	return positions
}
