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
}

// Point is one place on an axis.
type Point struct {
	// Label is the thing's version there.
	Label string
	Spec  trial.Spec
	// Spare points are tried only if they lie at the boundary.
	Spare bool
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

// Every returns all positions from one to another.
func Every(from, to int) []int {
	var positions []int
	for at := max(0, from); at <= to; at++ {
		positions = append(positions, at)
	}
	return positions
}
