package bisect

import (
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// question is a spec, and what a bisection wants to learn from it.
type question struct {
	role role
	// name is the axis that Point is on. It is empty, and Point has only a Spec, for a question that is on none.
	name string
	axis.Point
	// changes are the packages or the variable that the role speaks of.
	changes []schemas.Change
}

type role int

const (
	// onAxis is a point as it is, such as a release.
	onAxis role = iota
	asCaptured
	onCPU
	variableUnset
	variableSet
	// crossed is a failing point with some packages as they are at a passing one.
	crossed
	// upgraded is the good environment with some packages as the reporter has them.
	upgraded
	// counted is the bad end, run many times.
	counted
)

func questionAt(a axis.Axis, at int) question {
	return question{role: onAxis, name: a.Name, Point: a.Points[at]}
}

// answer is a question with the runs that decided it.
type answer struct {
	question
	key trial.Key
	// run is the last of them.
	run     *schemas.Replay
	runs    int
	seconds float64
	resumed bool
	// confirmation marks a second look at a question. confirmed marks the first, once it has had one.
	confirmation, confirmed bool
}

// reading is what an answer tells a search: only the captured failure is bad, and only a pass is good.
func (a *answer) reading() search.Answer {
	switch a.run.Verdict {
	case schemas.Passed:
		return search.Good
	case schemas.Reproduced:
		return search.Bad
	}
	return search.Skip
}

func (a *answer) good() bool { return a.reading() == search.Good }
func (a *answer) bad() bool  { return a.reading() == search.Bad }

// reworded reports whether the failure came in other words than the captured ones.
func (a *answer) reworded() bool { return a.run.Reworded || a.run.Match == schemas.Weak }
