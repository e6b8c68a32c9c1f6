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

// SearchedRange is the range of a package's releases that could be tested.
type SearchedRange struct {
	Name, Oldest, Newest string
	// Released is the date of Oldest, or zero. Python is the version that Oldest ran on.
	Released time.Time
	Python   string
	// Failing are the releases that reproduced the failure, oldest first.
	Failing []string
}

// Omitted is a suspect of which no other release was tested. Pinner is set for PinnedByAnother.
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
	NotSelected
	NotListed
	PinnedByFlags
	NotOnIndex
	InBundle
	NoOlderRelease
	NotNeeded
	NoOlderPython
	Untestable
	PinnedByAnother
)

// Coverage lists every suspect as either searched or omitted. It fetches nothing. first is a package to list first, or "".
func Coverage(e *ledger.Evidence, q *question.Question, first string) (searched []SearchedRange, rest []Omitted) {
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
		span := SearchedRange{Name: name, Oldest: versions[0], Newest: versions[len(versions)-1], Failing: e.Versions(name, (*ledger.Result).Reproduces)}
		if q.Catalog.HasListed(name) {
			span.Released = q.Catalog.Released(name, span.Oldest)
		}
		span.Python = e.All()[slices.IndexFunc(e.All(), func(r *ledger.Result) bool { return r.Ran() && r.Version(name) == span.Oldest })].RanOn()
		searched = append(searched, span)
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
	case q.IsPinned(name):
		return PinnedByFlags
	case !q.IsSelected(name) || q.Images != nil:
		return NotSelected
	case some(func(r *ledger.Result) bool { return r.IsReleaseOf(name) && !r.Ran() }):
		return Untestable
	case some(func(r *ledger.Result) bool { return r.Reproduces() && r.Version(name) == "" }):
		return NotNeeded
	case q.Suspects.Pinners[name] != "":
		return PinnedByAnother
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
