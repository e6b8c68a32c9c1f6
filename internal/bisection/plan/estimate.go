package plan

import (
	"github.com/reprobox/reprobox/internal/bisection/boundary"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/question"
)

// Estimate is the expected cost of a search.
type Estimate struct {
	// Name is the first suspect. Trials is how many trials it takes to find a boundary among its Releases.
	Name             string
	Releases, Trials int
	// Bytes is zero if the index gives no sizes.
	Bytes uint64
	// Suspects and Most are for the whole search, if nothing passes until its end.
	Suspects, Most int
}

// Estimated returns the estimate for a search in which only the bad end has run. Its Name is empty if there is nothing to search.
func Estimated(e *ledger.Evidence, q *question.Question) Estimate {
	// always counts the bad end, a pass and the two confirmations.
	// A wheel unpacks to about four times its size, and the environments share all other packages.
	const always, unpacked = 4, 4
	p := &planner{e: e, q: q}
	s := p.first()
	if top := q.TopSuspects(); q.FindFix && len(top) > 0 {
		s = p.newer(top[0])
	}
	if s.releases == nil {
		return Estimate{}
	}
	if q.Chosen != nil && q.Chosen.Good != "" {
		s.floor = s.releases.Position(q.Chosen.Good)
	}
	between := boundary.Halvings(len(s.Edges(s.floor, s.End()))) + 1
	if q.Hint(s.Name) != nil {
		between = 1
	}
	estimate := Estimate{Name: s.Name, Releases: len(s.Usual(s.floor, s.End())), Trials: always + between, Suspects: 1}
	estimate.Bytes = uint64(max(0, unpacked*s.Points[s.End()].Bytes)) * uint64(min(estimate.Releases, 2+between))
	if estimate.Most = estimate.Trials + len(earlyStages); q.Chosen == nil {
		estimate.Suspects = len(q.Suspects.All())
		estimate.Most += len(lateStages) + min(maxIndividual, len(q.Suspects.Indirect))
	}
	return estimate
}
