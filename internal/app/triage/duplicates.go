package triage

import (
	"cmp"
	"slices"

	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// duplicates groups the sources that have the same failure and the same cause.
func duplicates(jobs []*job) [][]string {
	var groups [][]*job
	for _, j := range jobs {
		if at := slices.IndexFunc(groups, func(group []*job) bool { return areDuplicates(&group[0].Triage, &j.Triage) }); at >= 0 {
			groups[at] = append(groups[at], j)
		} else {
			groups = append(groups, []*job{j})
		}
	}
	lists := [][]string{}
	for _, group := range groups {
		var sources []string
		for _, j := range group {
			sources = append(sources, j.Source)
		}
		if len(sources) > 1 {
			lists = append(lists, sources)
		}
	}
	return lists
}

// cause holds the releases that introduced and fixed a failure, as far as they are known.
type cause struct{ pkg, lastGood, firstBad, commit, fixedIn, firstFixed, fixed string }

// causeOf returns false unless the failure was reproduced and all searches finished with a consistent result.
func causeOf(t *schemas.Triage) (cause, bool) {
	b := t.Bisection
	if t.Reproduces.Answer != schemas.Yes || t.Unfinished != nil || b == nil || b.Outcome == schemas.Inconsistent {
		return cause{}, false
	}
	c := cause{fixed: t.Fixed.Answer}
	if b.FirstBad != "" {
		c.pkg, c.lastGood, c.firstBad = b.Package, b.LastGood, b.FirstBad
	}
	if b.Commit != nil {
		c.commit = b.Commit.ID
	}
	if fix := t.Fix(); fix != nil {
		c.fixedIn, c.firstFixed = fix.Package, fix.FirstFixed
	}
	return c, true
}

func areDuplicates(a, b *schemas.Triage) bool {
	if a.Digest != "" && a.Digest == b.Digest {
		return true
	}
	first, isKnown := causeOf(a)
	if second, isKnownToo := causeOf(b); !isKnown || !isKnownToo || first != second {
		return false
	}
	x, y := cmp.Or(a.Replay.Failure, &schemas.Failure{}), cmp.Or(b.Replay.Failure, &schemas.Failure{})
	if x.Kind == schemas.Exception || x.Kind == schemas.Death || x.Kind == schemas.Warning {
		return oracle.SameBug(x, y, first.firstBad+first.firstFixed != "")
	}
	// Two wrong values cannot be compared with each other, and a release contains many changes, so they must share the culprit commit.
	return first.commit != "" && x.Kind == y.Kind
}
