package bisect

import (
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/schemas"
)

// candidate is a release that can be tried.
type candidate struct {
	pyindex.Release
	label, requirement string
	// spare ones are tried only if they lie at the boundary: yanked ones, previews, and those for other Pythons.
	spare bool
}

// line is one package's releases from the good side to the bad end, in a setup that is otherwise fixed.
type line struct {
	name     string
	releases []candidate
	base     setup
	// fix means that the good side is the newer one.
	fix bool
	// captured is the release that base has as it is, if any.
	captured string
}

func (l *line) last() int { return len(l.releases) - 1 }

func (l *line) question(at int) question {
	release := l.releases[at]
	q := question{schemas.Trial{Package: l.name, Version: release.label, Yanked: release.Yanked}, l.base}
	if !release.Uploaded.IsZero() {
		q.Released = release.Uploaded.Format(time.DateOnly)
	}
	// With nothing replaced, a replay takes the reporter's very packages.
	if release.requirement != l.name+"=="+release.label || !pep440.Same(release.label, l.captured) {
		q.setup = l.base.with(release.requirement)
	}
	if l.base.Pins != nil {
		q.setup.Pins = maps.Clone(l.base.Pins)
		delete(q.setup.Pins, l.name)
	}
	return q
}

// usual returns the positions from one to another, less the spare ones between them.
func (l *line) usual(from, to int) (positions []int) {
	for at := max(0, from); at <= to; at++ {
		if at == from || at == to || !l.releases[at].spare {
			positions = append(positions, at)
		}
	}
	return positions
}

// test asks about some of a line's positions, and has the answer read by a function.
func (s *bisection) test(l *line, positions []int, read func(*outcome) search.Answer) search.Test {
	return func(i int, next []int) (search.Answer, error) {
		var setups []setup
		for _, then := range next {
			setups = append(setups, l.question(positions[then]).setup)
		}
		o, err := s.ask(l.question(positions[i]), setups...)
		if err != nil {
			return search.Skip, err
		}
		return read(o), nil
	}
}

func plainly(o *outcome) search.Answer { return o.answer }

// narrow closes in on the boundary between two positions, of which the first is -1 if none is known to be good.
func (s *bisection) narrow(l *line, good, bad int, read func(*outcome) search.Answer) (int, int, error) {
	positions := l.usual(good, bad)
	for range 2 {
		from, to, err := search.Narrow(slices.Index(positions, good), len(positions)-1, s.test(l, positions, read))
		if err != nil {
			return good, bad, err
		}
		if bad = positions[to]; from >= 0 {
			good = positions[from]
		}
		positions = nil
		for at := max(0, good); at <= bad; at++ {
			positions = append(positions, at)
		}
	}
	return good, bad, nil
}

// reach steps away from the bad end until a release passes. good is -1 if none does.
func (s *bisection) reach(l *line, factor int) (good, bad int, err error) {
	positions := l.usual(-1, l.last())
	good, bad, err = search.Reach(len(positions)-1, factor, s.test(l, positions, plainly))
	if good >= 0 {
		good = positions[good]
	}
	return good, positions[bad], err
}

// plan says what searching a line will take. Without a good end, finding one takes about as many trials again.
func (s *bisection) plan(l *line, bounded bool) {
	count := len(l.usual(-1, l.last()))
	steps := bits.Len(uint(max(0, count-2)))
	if s.left = steps + 4; !bounded {
		s.left += steps - 1
	}
	disk := "The index does not say how large they are."
	if size := l.releases[l.last()].Size; size > 0 {
		// A wheel unpacks to about four times its size, and environments share all else.
		disk = fmt.Sprintf("They may take %s of disk.", humanize.Bytes(uint64(4*size)*uint64(min(count, s.left))))
	}
	if s.options.Planned != nil {
		s.options.Planned(fmt.Sprintf("%s has %d releases to search, in about %d trials. %s", l.name, count, s.left, disk))
	}
}

// span is a line's boundary, as positions and outcomes. older and newer are nil for a side that is unknown.
type span struct {
	*line
	good, bad        int
	passing, failing *outcome
}

// locate narrows a line to its boundary and runs both sides of it again.
func (s *bisection) locate(l *line, good, bad int) (found span, err error) {
	found.line = l
	if found.good, found.bad, err = s.narrow(l, good, bad, plainly); err != nil {
		return found, err
	}
	if found.failing, err = s.ask(l.question(found.bad)); err == nil && found.good >= 0 {
		if found.passing, err = s.ask(l.question(found.good)); err == nil {
			err = s.confirm(found.passing)
		}
	}
	if err == nil {
		err = s.confirm(found.failing)
	}
	return found, err
}

func (f span) boundary() schemas.Boundary {
	b := schemas.Boundary{Package: f.name, Untested: []string{}, FirstBad: f.failing.Version}
	for _, release := range f.releases[f.good+1 : f.bad] {
		b.Untested = append(b.Untested, release.label)
	}
	if f.passing != nil {
		b.LastGood = f.passing.Version
	}
	if f.fix {
		slices.Reverse(b.Untested)
		b.LastBad, b.FirstFixed, b.LastGood, b.FirstBad = b.FirstBad, b.LastGood, "", ""
	}
	return b
}

func (f span) sentence() string {
	switch untested := list(f.boundary().Untested); {
	case f.passing == nil:
		return fmt.Sprintf("%s fails, and no release from there to the good end gave an answer: %s.", f.failing, untested)
	case untested != "":
		return fmt.Sprintf("%s passes and %s fails. The releases between them gave no answer: %s.", f.passing, f.failing.Version, untested)
	case f.fix:
		return fmt.Sprintf("%s is the first release that passes again. %s is the last that fails.", f.passing, f.failing.Version)
	}
	return fmt.Sprintf("%s is the first release that fails. %s is the last that passes.", f.failing, f.passing.Version)
}
