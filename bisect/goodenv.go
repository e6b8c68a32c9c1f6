package bisect

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/evidence/freeze"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/schemas"
)

// upgrade is the way from a good environment to the reporter's.
type upgrade struct {
	*bisection
	// good holds every package at its version in the good environment.
	good setup
}

// with returns the good environment with some of the changes made.
func (u upgrade) with(changes []schemas.Change) question {
	q := question{setup: u.good}
	q.setup.Pins = maps.Clone(u.good.Pins)
	var names []string
	for _, change := range changes {
		q.setup.Pins[change.Name], names = change.To, append(names, change.Name+" "+change.To)
	}
	if q.Change = "in the good environment"; len(names) > 3 {
		q.Change += fmt.Sprintf(", with %s and %d more", list(names[:2]), len(names)-2)
	} else if names != nil {
		q.Change += ", with " + list(names)
	}
	return q
}

func (u upgrade) breaks(changes []schemas.Change) (bool, error) {
	o, err := u.ask(u.with(changes))
	return err == nil && o.answer == search.Bad, err
}

// fromGoodEnv finds the smallest set of changes that breaks the good environment, then its release, and so on with the rest.
func (s *bisection) fromGoodEnv() error {
	good := *s.options.GoodEnv
	u := upgrade{s, setup{Pins: map[string]string{}}}
	for name, version := range good.Packages {
		if pep508.Pinnable(name, version) {
			u.good.Pins[name] = version
		}
	}
	var changes []schemas.Change
	for _, p := range s.bundle.Packages {
		for _, name := range append([]string{p.Name}, frameworks.Siblings(p.Name)...) {
			if from := good.Packages[name]; pep508.Pinnable(name, from) && owner(s.bundle, p.Name) != "" {
				if u.good.Pins[p.Name] = from; !pep440.Same(pep440.Public(from), pep440.Public(p.Version)) {
					changes = append(changes, schemas.Change{Name: p.Name, From: pep440.Public(from), To: pep440.Public(p.Version)})
				}
				break
			}
		}
	}
	// Fewest drops from the end, so the likeliest stay longest.
	pointed := slices.Concat(pointedAt(s.bundle), Suspects(s.bundle))
	slices.SortStableFunc(changes, func(a, b schemas.Change) int {
		return slices.Index(append(pointed, a.Name), a.Name) - slices.Index(append(pointed, b.Name), b.Name)
	})
	s.Differences = freeze.Surroundings(good, freeze.Of(s.bundle.Description))
	if s.left = 6 + 2*len(changes); s.options.Planned != nil {
		s.options.Planned(fmt.Sprintf("%d of the packages that the code uses have changed, which takes up to about %d trials.", len(changes), s.left))
	}
	if err := s.askBadEnd(question{Trial: schemas.Trial{Change: "as captured"}}, u.good); err != nil {
		return err
	}
	if len(changes) == 0 {
		return s.blameNoVersion("The packages that the code uses are the same in the good environment."+s.elsewhere(), nil)
	}
	base, err := u.ask(u.with(nil))
	if python := pyenv.Minor(good.Fingerprint.Python.Version); err == nil && base.answer == search.Skip && pyenv.IsVersion(python) && python != s.python && s.options.Replay.Python == "" {
		u.good.Python = python
		s.note("The good environment does not run on Python %s, so it was searched on its own, %s.", s.python, python)
		base, err = u.ask(u.with(nil))
	}
	switch {
	case err != nil:
		return err
	case base.answer == search.Bad:
		return s.blameNoVersion("The good environment's packages fail in the same way."+s.elsewhere(), nil)
	case base.answer == search.Skip:
		return conclusion("The good environment gives no answer here. " + base.Reason)
	}
	for {
		if broken, err := u.breaks(changes); err != nil || !broken && s.Outcome != "" {
			return err
		} else if !broken {
			return conclusion("The good environment with all of the reporter's versions does not fail, so the cause is in another package or in Python.")
		}
		needed, err := search.Fewest(changes, u.breaks)
		if err == nil {
			err = u.findRelease(needed)
		}
		if err != nil {
			return err
		}
		changes = slices.DeleteFunc(slices.Clone(changes), func(c schemas.Change) bool { return slices.Contains(needed, c) })
	}
}

// findRelease bisects the first of some changes, with the others made.
func (u upgrade) findRelease(needed []schemas.Change) error {
	change := needed[0]
	all, err := u.candidates(change.Name)
	if err != nil {
		return err
	}
	good, goodErr := pick(all, inFull(change.From), "")
	bad, badErr := pick(all, inFull(change.To), "")
	if goodErr != nil || badErr != nil {
		return conclusion(fmt.Sprintf("%s going from %s to %s breaks it, and the index does not list both.", change.Name, change.From, change.To))
	}
	l := u.newLine(change.Name, all, good, bad, u.with(needed[1:]).setup)
	u.plan(l, true)
	from := 0
	if first, err := u.ask(l.question(0)); err != nil {
		return err
	} else if first.answer != search.Good {
		from = -1
	}
	found, err := u.locate(l, from, l.last())
	if err != nil {
		return err
	}
	sentence, boundary := found.sentence(), found.boundary()
	if boundary.Together = needed[1:]; len(needed) > 1 {
		sentence += " That takes " + strings.TrimPrefix(u.with(needed[1:]).Change, "in the good environment, with ") + " as well."
	}
	if u.Outcome != "" {
		u.Independent, u.Reason = append(u.Independent, boundary), u.Reason+" Independently, "+sentence
		return nil
	}
	u.report(found)
	u.Boundary, u.Reason, u.Culprit = boundary, sentence, change.Name
	return nil
}

func (s *bisection) elsewhere() string {
	var parts []string
	for _, change := range s.Differences {
		parts = append(parts, change.Name)
	}
	if parts == nil {
		return ""
	}
	return " What else differs: " + list(parts) + "."
}
