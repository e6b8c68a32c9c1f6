// Package axis lays out what a search moves along: an ordered list of changes to a spec.
package axis

import (
	"time"

	"github.com/reprobox/reprobox/internal/trial"
)

// Axis runs from the side on which the code may pass to the point at which it is known to fail.
type Axis struct {
	// Name is that of the thing which changes, such as a package.
	Name   string
	Points []Point
	// NewestFirst means that the side which may pass is the newer one, so that a boundary is a fix.
	NewestFirst bool
	// Costly means that a point takes a build, so that none is prepared on a guess.
	Costly bool
}

// Point is one place on an axis.
type Point struct {
	// Label is the thing's version there.
	Label string
	Spec  trial.Spec
	// Spare points are tried only if they lie at the boundary.
	Spare bool
	// Series is the same for neighbours that differ little, as patch releases do.
	Series string
	// Odds is how likely the step from the point before is to bring the failure, beside the axis's other steps.
	Odds float64
	// Python is the minor version that the point has moved to, since the axis's own cannot run it, or "".
	Python string
	// Otherwise is tried in the point's place if that gives no answer. It may be nil.
	Otherwise *Point
	// Released and Bytes are zero where they are not known.
	Released time.Time
	Bytes    int64
	Yanked   bool
}

// None is the position before an axis's first. It stands for a good point where none is known.
const None = -1

// End returns the position of the point that is known to fail.
func (a Axis) End() int { return len(a.Points) - 1 }

// Usual returns the positions from one to another, less the spare ones between them.
func (a Axis) Usual(from, to int) []int {
	var positions []int
	for at := max(0, from); at <= to; at++ {
		if at == from || at == to || !a.Points[at].Spare {
			positions = append(positions, at)
		}
	}
	return positions
}

// Edges is Usual, less the positions that are inside their series.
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

// SeriesEnds returns the usual positions between two at which a series ends, rising.
func (a Axis) SeriesEnds(from, to int) (ends []int) {
	usual := a.Usual(from, to)
	for i := 1; i < len(usual)-1; i++ {
		if a.Points[usual[i]].Series != a.Points[usual[i+1]].Series {
			ends = append(ends, usual[i])
		}
	}
	return ends
}

// Halfway returns the end of the series that lies midway from a position to the axis's end, or that position if there is none.
func (a Axis) Halfway(from int) int {
	if between := a.SeriesEnds(from, a.End()); between != nil {
		return between[len(between)/2]
	}
	return from
}

// Odds returns, for each of some rising positions, the odds of the steps that lead to it from the one before.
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

// Every returns all positions from one to another.
func Every(from, to int) []int {
	var positions []int
	for at := max(0, from); at <= to; at++ {
		positions = append(positions, at)
	}
	return positions
}
