package bisect

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/strategy/search"
)

// typedPackage is --package, or else what the wheels of --versions or the first suspect are called.
func (s *bisection) typedPackage() string {
	name := s.options.Package
	for _, text := range s.options.Versions {
		owner, _, _ := pyindex.SplitFileName(filepath.Base(text))
		name = cmp.Or(name, owner)
	}
	return cmp.Or(append([]string{name}, Suspects(s.bundle)...)...)
}

// releasesOf returns a package's candidates, and the position of the bad end among them.
func (s *bisection) releasesOf(typed string) (name string, all []candidate, bad int, err error) {
	if typed == "" {
		return "", nil, 0, errors.New("the code uses no package that could be bisected; name one with --package")
	}
	name, captured, err := s.subject(typed)
	if err != nil {
		return "", nil, 0, err
	}
	if s.options.Versions == nil {
		all, err = s.candidates(name)
	} else if all, err = s.given(name); err == nil && s.options.Bad == "" {
		return name, all, map[bool]int{true: 0, false: len(all) - 1}[s.options.FindFix], nil
	}
	switch {
	case err != nil:
	case len(all) == 0:
		err = unlisted{fmt.Errorf("the package index has no %s; %s", name, suggest(s.bundle))}
	case captured == "" && s.options.Bad == "":
		err = fmt.Errorf("the reporter had no package %s, so --bad has no default; %s", name, suggest(s.bundle))
	default:
		if bad, err = pick(all, cmp.Or(s.options.Bad, captured), captured); err != nil {
			err = unlisted{fmt.Errorf("--bad: %s %w", name, err)}
		}
	}
	return name, all, bad, err
}

// unlisted means that the index answered, and lacks a package or its bad end.
type unlisted struct{ error }

// betweenBounds searches the releases between two that the user has named.
func (s *bisection) betweenBounds() error {
	name, all, bad, err := s.releasesOf(s.typedPackage())
	if err != nil {
		return err
	}
	good := map[bool]int{true: len(all) - 1, false: 0}[s.options.FindFix]
	if s.options.Good != "" {
		if good, err = pick(all, s.options.Good, all[bad].label); err != nil {
			return fmt.Errorf("--good: %s %w", name, err)
		}
	}
	switch {
	case good == bad:
		return fmt.Errorf("--good and --bad both mean %s %s; give their versions in full", name, all[good].label)
	case good < bad && s.options.FindFix:
		return fmt.Errorf("--find-fix looks above %s %s, and --good is %s", name, all[bad].label, all[good].label)
	}
	base := setup{Python: s.pythonFor(all, bad, good)}
	if base.Python != "" {
		s.note("No wheels span this range on Python %s, so it was searched on %s.", s.python, base.Python)
	}
	l := s.newLine(name, all, good, bad, base)
	s.Package = name
	s.plan(l, true)
	positions := l.usual(0, l.last())
	middle := l.question(positions[(len(positions)-1)/2]).setup
	if err := s.askBadEnd(l.question(l.last()), l.question(0).setup, middle); err != nil {
		return err
	}
	first, err := s.ask(l.question(0), middle)
	switch {
	case err != nil:
		return err
	case first.answer == search.Bad:
		return s.blameNoVersion(fmt.Sprintf("The good end, %s, fails in the same way.", first), l)
	case first.answer == search.Skip:
		return s.settle(l, -1, l.last())
	}
	return s.settle(l, 0, l.last())
}
