package plan

import (
	"github.com/reprobox/reprobox/internal/bisection/boundary"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/question"
)

// Estimate is what a search will take.
type Estimate struct {
	// Name is the first suspect, and Trials is for finding a boundary among its Releases.
	Name             string
	Releases, Trials int
	// Bytes is zero if the index gives no sizes.
	Bytes uint64
	// Suspects and Most are for the whole search, if nothing passes until its end.
	Suspects, Most int
}

// Estimated returns the estimate of a search that has yet to look for a pass. Its name is empty if there is nothing to search.
func Estimated(e *ledger.Evidence, q *question.Question) Estimate {
	// The bad end, a pass and the two confirmations. A wheel unpacks to about four times its size, and environments share all else.
	const always, unpacked = 4, 4
	p := &planner{e: e, q: q}
	w := p.first()
	if near := q.Near(); q.FindFix && len(near) > 0 {
		w = p.newer(near[0])
	}
	if w.releases == nil {
		return Estimate{}
	}
	if q.Chosen != nil && q.Chosen.Good != "" {
		w.floor = w.releases.Position(q.Chosen.Good)
	}
	between := boundary.Halvings(len(w.Edges(w.floor, w.End()))) + 1
	if q.Hint(w.Name) != nil {
		between = 1
	}
	estimate := Estimate{Name: w.Name, Releases: len(w.Usual(w.floor, w.End())), Trials: always + between, Suspects: 1}
	estimate.Bytes = uint64(max(0, unpacked*w.Points[w.End()].Bytes)) * uint64(min(estimate.Releases, 2+between))
	if estimate.Most = estimate.Trials + len(near); q.Chosen == nil {
		estimate.Suspects = len(q.Suspects.All())
		estimate.Most += len(far) + min(maxFar, len(q.Suspects.Far))
	}
	return estimate
}
