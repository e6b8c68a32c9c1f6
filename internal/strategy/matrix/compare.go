package matrix

import (
	"cmp"
	"maps"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/schemas"
)

// finding is what a matrix shows.
type finding struct {
	failing, passing []schemas.Replay
	// undecided counts the runs that neither passed nor reproduced the failure.
	undecided int
	// cause is one trait, or a pair, in which every failing run differs from every passing run. It is nil if there is none.
	cause []trait
}

// trait is something that runs can differ in.
type trait struct {
	kind traitKind
	// name is the name of the package or of the host fact.
	name string
	of   func(schemas.Replay) string
}

type traitKind int

const (
	deviceTrait traitKind = iota
	packageTrait
	factTrait
	machineTrait
)

func compare(runs []schemas.Replay, packages []schemas.Package) finding {
	var found finding
	for _, run := range runs {
		switch run.Verdict {
		case schemas.Reproduced:
			found.failing = append(found.failing, run)
		case schemas.Passed:
			found.passing = append(found.passing, run)
		default:
			found.undecided++
		}
	}
	if found.failing != nil && found.passing != nil {
		found.cause = found.findCause(traits(runs, packages))
	}
	return found
}

func (f finding) findCause(all []trait) []trait {
	for _, each := range all {
		if f.separatedBy(each) {
			return []trait{each}
		}
	}
	for i, first := range all {
		for _, second := range all[i+1:] {
			if f.separatedBy(first, second) {
				return []trait{first, second}
			}
		}
	}
	return nil
}

func (f finding) separatedBy(some ...trait) bool {
	for _, bad := range f.failing {
		for _, good := range f.passing {
			if !slices.ContainsFunc(some, func(t trait) bool { return t.of(bad) != t.of(good) }) {
				return false
			}
		}
	}
	return true
}

// traits lists the traits, from the likeliest cause to the least specific.
func traits(runs []schemas.Replay, packages []schemas.Package) []trait {
	list := []trait{{kind: deviceTrait, of: func(run schemas.Replay) string { return run.Device }}}
	for _, name := range packagesByLikelihood(runs, packages) {
		list = append(list, trait{packageTrait, name, func(run schemas.Replay) string { return run.Packages[name] }})
	}
	for _, fact := range host.Facts {
		list = append(list, trait{factTrait, fact.Name, func(run schemas.Replay) string { return fact.Of(*run.Fingerprint) }})
	}
	return append(list, trait{kind: machineTrait, of: func(run schemas.Replay) string { return run.Machine }})
}

func packagesByLikelihood(runs []schemas.Replay, packages []schemas.Package) []string {
	const (
		replaced = iota
		imported
		installed
	)
	rank := map[string]int{}
	for _, run := range runs {
		for name := range run.Packages {
			rank[name] = installed
		}
	}
	for _, p := range packages {
		if p.Use == schemas.Imported {
			rank[p.Name] = imported
		}
	}
	for _, run := range runs {
		for _, requirement := range run.With {
			if parsed, ok := pep508.Parse(requirement); ok {
				rank[parsed.Name] = replaced
			}
		}
	}
	return slices.SortedFunc(maps.Keys(rank), func(a, b string) int { return cmp.Or(rank[a]-rank[b], cmp.Compare(a, b)) })
}
