package bisect

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/schemas"
)

// A framework has dozens of dependencies, and each costs a few trials.
const (
	maxNear = 5
	maxFar  = 8
)

// withoutBounds looks for a release that passes: of each suspect in turn, going back, and then going on.
func (s *bisection) withoutBounds() error {
	near, far := suspects(s.bundle)
	chosen := s.options.Package != "" || s.options.Bad != "" || s.options.FindFix
	if chosen {
		near, far = []string{s.typedPackage()}, nil
	} else if err := s.askBadEnd(question{Trial: schemas.Trial{Change: "as captured"}}); err != nil {
		return err
	}
	if len(near) > maxNear {
		near, far = near[:maxNear], slices.Concat(near[maxNear:], far)
	}
	if len(far) > maxFar {
		defer func(rest []string) {
			if s.Outcome == schemas.NotAVersionBug && s.PassesWith == nil {
				s.note("These were not tried, and --package tries one: %s.", list(rest))
			}
		}(far[maxFar:])
		far = far[:maxFar]
	}
	e := explorer{bisection: s, chosen: chosen}
	if s.options.FindFix {
		e.walk(near[0], true, false, false)
	} else {
		for _, name := range near {
			e.walk(name, false, false, false)
		}
		e.tryCircumstances()
		for _, name := range far {
			e.walk(name, false, true, false)
		}
		for _, name := range near[:min(1, len(near))] {
			e.walk(name, false, false, true)
			e.walk(name, true, false, false)
		}
	}
	if e.err != nil || s.Outcome != "" {
		return e.err
	}
	var tried []string
	for _, name := range e.walked {
		var versions []string
		for _, o := range s.asked {
			if o.Package == name && o.Change == "" && o.answer == search.Bad {
				versions = append(versions, o.Version)
			}
		}
		if versions = slices.Compact(slices.SortedFunc(slices.Values(versions), pep440.Compare)); len(versions) > 1 {
			tried = append(tried, fmt.Sprintf("%s %s to %s", name, versions[0], versions[len(versions)-1]))
		}
	}
	switch {
	case tried == nil && len(e.walked) > 0 && s.PassesWith == nil:
		s.conclude(schemas.Inconsistent, "No other release of %s gave an answer, so a version can be neither blamed nor cleared.", list(e.walked))
		return nil
	case e.unusable != "" && s.PassesWith == nil && len(s.bundle.Diagnosis) == 0:
		s.conclude(schemas.Inconsistent, "No older release of %s could be run, so a version can be neither blamed nor cleared. "+
			"Give what they need with --with or --python. It also fails on: %s.", e.unusable, list(tried))
		return nil
	case tried == nil:
		return s.blameNoVersion("There is no other release to try.", e.first)
	}
	return s.blameNoVersion("It fails on every release tried: "+list(tried)+".", e.first)
}

// explorer takes steps until one of them ends the search or fails.
type explorer struct {
	*bisection
	chosen bool
	err    error
	first  *line
	walked []string
	// unusable names the first suspect, if it has older releases and none of them could be run.
	unusable string
}

func (e *explorer) over() bool { return e.err != nil || e.Outcome != "" || e.PassesWith != nil }

func (e *explorer) tryCircumstances() {
	if !e.over() {
		e.err = e.probe()
	}
}

// walk steps through one package's releases. A dependency takes longer steps, within what its dependents allow.
func (e *explorer) walk(typed string, newer, dependency, otherPython bool) {
	// No release brings a GPU.
	needsGPU := slices.ContainsFunc(e.bundle.Diagnosis, func(d schemas.Diagnosis) bool { return d.ID == "no-gpu" })
	if e.over() || needsGPU && e.first != nil {
		return
	}
	name, all, captured, err := e.releasesOf(typed)
	if e.err = err; errors.As(err, new(unlisted)) && !e.chosen {
		e.err = nil
		e.note("%s was not tried: the index lacks the reporter's release.", typed)
	}
	if err != nil {
		return
	}
	var base setup
	if otherPython {
		if base.Python = e.pythonFor(all[:captured+1], captured, -1); base.Python == "" {
			return
		}
	}
	l := e.newLine(name, all, map[bool]int{true: len(all) - 1}[newer], captured, base)
	for i, release := range l.releases {
		refused := slices.ContainsFunc(e.bundle.Packages, func(p schemas.Package) bool {
			return !pep440.Allows(p.Requires[name], release.label)
		})
		l.releases[i].spare = release.spare || dependency && refused || otherPython && release.Supports(e.python)
	}
	if e.first == nil {
		e.first, e.Package = l, name
	}
	if len(l.usual(-1, l.last())) < 2 && !e.chosen {
		return
	}
	if e.plan(l, false); !slices.Contains(e.walked, name) {
		e.walked = append(e.walked, name)
	}
	if e.endRun == nil || len(e.asked) == 0 {
		e.err = e.askBadEnd(l.question(l.last()))
	} else if end, err := e.ask(l.question(l.last())); err != nil || end.answer != search.Bad {
		e.err = err
		return
	}
	if e.err != nil {
		return
	}
	before := len(e.asked)
	good, bad, err := e.reach(l, map[bool]int{true: 4, false: 2}[dependency])
	ran := func(o *outcome) bool { return o.Verdict != schemas.Inconclusive }
	if tried := e.asked[before:]; l == e.first && !newer && len(tried) > 0 && !slices.ContainsFunc(tried, ran) {
		e.unusable = name
	}
	if e.err = err; err != nil || good < 0 {
		return
	}
	if otherPython {
		e.note("The releases that pass have no wheels for Python %s, so they were searched on %s.", e.python, base.Python)
		l = e.newLine(name, all, 0, slices.IndexFunc(all, func(c candidate) bool { return c.label == l.releases[l.last()].label }), base)
	}
	if newer && !e.options.FindFix {
		e.note("No older release passed, so this is where the failure was fixed.")
	}
	if e.err = e.settle(l, good, bad); e.err == nil && otherPython && e.Outcome == schemas.Found && e.Package == name {
		e.err = e.addFix(e.newLine(name, all, len(all)-1, captured, setup{}))
	}
}

// addFix adds where the failure ends to where it starts, for a reporter whose Python cannot go back that far.
func (e *explorer) addFix(l *line) error {
	good, bad, err := e.reach(l, 2)
	if err != nil || good < 0 {
		return err
	}
	found, err := e.locate(l, good, bad)
	if err != nil {
		return err
	}
	if fix := found.boundary(); len(fix.Untested) == 0 {
		e.LastBad, e.FirstFixed = fix.LastBad, fix.FirstFixed
	}
	e.Reason += " " + found.sentence()
	return nil
}

// probe tries the bad end on the CPU, and with each recorded variable unset or flipped.
func (s *bisection) probe() error {
	var questions []question
	try := func(change string, alter func(*setup)) {
		q := question{schemas.Trial{Change: change}, s.end}
		alter(&q.setup)
		questions = append(questions, q)
	}
	if usedGPU(s.endRun) {
		try("on the CPU", func(s *setup) { s.Device = "cpu" })
	}
	for _, name := range slices.Sorted(maps.Keys(s.bundle.Environment)) {
		value := s.bundle.Environment[name]
		if _, given := envvars.Map(s.options.Replay.Env)[name]; given || !envvars.Allowed(name) || envvars.OfMachine(name, value) {
			continue
		}
		try("with "+name+" unset", func(s *setup) { s.Unset = []string{name} })
		if flipped := map[string]string{"0": "1", "1": "0"}[value]; flipped != "" {
			try("with "+name+"="+flipped, func(s *setup) { s.Env = []string{name + "=" + flipped} })
		}
	}
	s.PassesWith, s.left = nil, len(questions)
	for _, q := range questions {
		o, err := s.ask(q)
		if err == nil && o.answer == search.Good && !slices.ContainsFunc(s.asked, func(c *outcome) bool { return c.Confirmation && c.Change == q.Change }) {
			err = s.confirm(o)
		}
		if err != nil {
			return err
		} else if o.answer == search.Good {
			s.PassesWith = append(s.PassesWith, q.Change)
		}
	}
	return nil
}

// blameNoVersion ends a search in which nothing passed, with what else it can learn.
func (s *bisection) blameNoVersion(finding string, l *line) error {
	if err := s.probe(); err != nil {
		return err
	}
	if l != nil && s.options.Versions == nil {
		all, err := s.candidates(l.name)
		if err != nil {
			return err
		}
		whole := s.newLine(l.name, all, len(all)-1, 0, l.base)
		if newest := whole.question(whole.usual(-1, whole.last())[0]); pep440.Compare(newest.Version, l.releases[l.last()].label) > 0 {
			o, err := s.ask(newest)
			if err != nil {
				return err
			}
			if o.answer == search.Good {
				s.PassesWith = append(s.PassesWith, "with the newest release, "+o.String()+", so --find-fix finds the fix")
			} else {
				s.note("The newest release, %s, is %s.", o, o.Verdict)
			}
		}
	}
	switch {
	case s.PassesWith != nil:
		s.conclude(schemas.NotAVersionBug, "%s It passes %s.", finding, strings.Join(s.PassesWith, ", and "))
	case len(s.endRun.StandIns) > 0:
		for _, standIn := range s.bundle.StandIns {
			if slices.Contains(s.endRun.StandIns, standIn.Name) {
				s.Needs = append(s.Needs, standIn.Real...)
			}
		}
		s.conclude(schemas.Inconsistent, "%s But %s was synthetic, and may fail where the real data would not. Ask the reporter to capture again with %s.",
			finding, list(s.endRun.StandIns), strings.Join(s.Needs, " "))
	default:
		s.conclude(schemas.NotAVersionBug, "%s", finding)
		for _, d := range s.bundle.Diagnosis {
			s.Reason += " " + d.Summary + " [" + d.ID + "]"
		}
	}
	return nil
}
