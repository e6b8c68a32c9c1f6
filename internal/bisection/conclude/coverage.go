package conclude

import (
	"maps"
	"slices"
	"time"

	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/question"
	"github.com/reprobox/reprobox/internal/bisection/suspects"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
)

// Reach is how far the trials that could be tested took a package.
type Reach struct {
	Name, Oldest, Newest string
	// Released is the date of Oldest, or zero, and Python the one that it ran on.
	Released time.Time
	Python   string
	// Failing are the releases with which the failure showed, oldest first.
	Failing []string
}

// Omitted is a suspect that no trial has moved. Pinner is set for MovesWithAnother.
type Omitted struct {
	Name, Pinner string
	Why          Omission
}

// Omission is why a suspect was not searched.
type Omission int

// The omissions.
const (
	NoOmission Omission = iota
	SearchEnded
	NotAskedFor
	NotListed
	HeldByFlags
	NotOnIndex
	InBundle
	NoOlderRelease
	NotNeeded
	NoOlderPython
	Untestable
	MovesWithAnother
)

// Coverage accounts for every suspect. It fetches nothing. first is a package to begin with, or "".
func Coverage(e *ledger.Evidence, q *question.Question, first string) (searched []Reach, rest []Omitted) {
	s := q.Suspects
	names := slices.Concat([]string{first}, s.All(), slices.Sorted(maps.Keys(s.Pinners)), []string{frameworks.Python})
	for i, name := range names {
		if name == "" || slices.ContainsFunc(names[:i], func(earlier string) bool { return slices.Contains(frameworks.Released(earlier), name) }) {
			continue
		}
		versions := e.Versions(name, (*ledger.Result).Ran)
		if len(versions) < 2 {
			rest = append(rest, Omitted{Name: name, Pinner: s.Pinners[name], Why: whyOmitted(e, q, name)})
			continue
		}
		reach := Reach{Name: name, Oldest: versions[0], Newest: versions[len(versions)-1], Failing: e.Versions(name, (*ledger.Result).Reproduces)}
		if q.Catalog.HasListed(name) {
			reach.Released = q.Catalog.Released(name, reach.Oldest)
		}
		reach.Python = e.All()[slices.IndexFunc(e.All(), func(r *ledger.Result) bool { return r.Ran() && r.Version(name) == reach.Oldest })].RanOn()
		searched = append(searched, reach)
	}
	for _, p := range q.Code.Packages {
		switch {
		case p.Use == "" || p.Name == "reprobox" || suspects.Owner(q.Code, p.Name) != "":
		case p.BundledIn != "":
			rest = append(rest, Omitted{Name: p.Name, Why: InBundle})
		default:
			rest = append(rest, Omitted{Name: p.Name, Why: NotOnIndex})
		}
	}
	return searched, rest
}

func whyOmitted(e *ledger.Evidence, q *question.Question, name string) Omission {
	some := func(is func(*ledger.Result) bool) bool { return slices.ContainsFunc(e.All(), is) }
	isOlder := func(python string) bool { return pep440.Compare(python, q.Catalog.Python) < 0 }
	switch {
	case q.IsHeld(name):
		return HeldByFlags
	case !q.IsAskedAbout(name) || q.Images != nil:
		return NotAskedFor
	case some(func(r *ledger.Result) bool { return r.IsReleaseOf(name) && !r.Ran() }):
		return Untestable
	case some(func(r *ledger.Result) bool { return r.Reproduces() && r.Version(name) == "" }):
		return NotNeeded
	case q.Suspects.Pinners[name] != "":
		return MovesWithAnother
	case name == frameworks.Python && !slices.ContainsFunc(q.Catalog.Machine.Pythons, isOlder):
		return NoOlderPython
	case !q.Catalog.HasListed(name):
		return SearchEnded
	}
	h, ok := q.History(name)
	switch {
	case !ok:
		return NotOnIndex
	case name != frameworks.Python && !slices.ContainsFunc(h.Releases[:h.BadEnd], catalog.IsUsable):
		return NoOlderRelease
	}
	return SearchEnded
}
