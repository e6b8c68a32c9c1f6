package bisect

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/evidence/freeze"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/schemas"
)

// settle finds a line's boundary, and what at that boundary is to blame.
func (s *bisection) settle(l *line, good, bad int) error {
	s.Package = l.name
	found, err := s.locate(l, good, bad)
	if err != nil {
		return err
	}
	var culprits []string
	if found.passing != nil {
		if culprits, err = s.crossTest(found); err != nil {
			return err
		}
	}
	if len(culprits) == 1 && culprits[0] != l.name {
		if own, err := s.alone(found, culprits[0]); err != nil {
			return err
		} else if own.line != nil {
			s.note("%s It moves %s along, which can also move alone, and so was bisected.", found.sentence(), own.name)
			found = own
		}
	}
	s.report(found)
	if s.Culprit = strings.Join(culprits, " and "); s.Culprit != "" && s.Culprit != found.name {
		s.Reason += fmt.Sprintf(" The culprit is %s, which moves with it: %s passes with %s.",
			s.Culprit, found.failing, versionsOf(culprits, found.passing.run))
	}
	return s.findWording(found)
}

// report makes a boundary the answer.
func (s *bisection) report(found span) {
	s.Boundary = found.boundary()
	s.conclude(map[bool]string{true: schemas.Found, false: schemas.Range}[len(s.Untested) == 0], "%s", found.sentence())
	if found.passing == nil {
		return
	}
	older, newer := found.passing, found.failing
	if found.fix {
		older, newer = newer, older
	}
	s.AlsoChanged = slices.DeleteFunc(freeze.Changes("", loaded(older.run), loaded(newer.run)), func(c schemas.Change) bool { return c.Name == found.name })
	for _, note := range slices.Concat(older.run.Notes, newer.run.Notes) {
		s.note("%s", note)
	}
	s.Links = s.links(found.name, older.Version, newer.Version)
	if s.options.Versions == nil && found.base.Pins == nil {
		s.Repeat = []string{"--package", found.name, "--good", inFull(found.passing.Version), "--bad", inFull(found.failing.Version)}
		for _, requirement := range found.base.With {
			s.Repeat = append(s.Repeat, "--with", requirement)
		}
		if found.base.Python != "" {
			s.Repeat = append(s.Repeat, "--python", found.base.Python)
		}
	}
}

// inFull keeps a release such as 3.0 from being read as its series.
func inFull(version string) string {
	if short.MatchString(version) {
		return version + strings.Repeat(".0", 2-strings.Count(version, "."))
	}
	return version
}

var short = regexp.MustCompile(`^\d+(\.\d+)?$`)

func loaded(run *schemas.Replay) map[string]string {
	all := map[string]string{}
	if maps.Copy(all, run.Packages); run.Fingerprint != nil {
		all["CUDA (loaded)"], all["cuDNN (loaded)"] = host.Loaded(*run.Fingerprint, "cuda"), host.Loaded(*run.Fingerprint, "cudnn")
	}
	return all
}

func versionsOf(names []string, run *schemas.Replay) string {
	var parts []string
	for _, name := range names {
		parts = append(parts, name+" "+run.Packages[name])
	}
	return list(parts)
}

// crossTest runs the failing release with other packages as they are beside the passing one,
// whatever it requires. It returns those that matter, or nothing if no such mixture runs.
func (s *bisection) crossTest(found span) ([]string, error) {
	good, bad := found.passing.run, found.failing.run
	var moved []string
	for _, change := range freeze.Changes("", good.Packages, bad.Packages) {
		if change.Name != found.name && change.From != "" && change.To != "" {
			moved = append(moved, change.Name)
		}
	}
	open := slices.Clone(moved) // those that no trial of their own has cleared
	try := func(names []string) (search.Answer, error) {
		if len(names) == 0 {
			return search.Bad, nil
		}
		q := question{found.failing.Trial, found.base.with(found.releases[found.bad].requirement)}
		q.Trial = schemas.Trial{Package: q.Package, Version: q.Version, Change: "with " + versionsOf(names, good)}
		// A pin lifts every requirement on its package, so a package left free would rise past what the pinned ones allow.
		q.setup.Pins = maps.Clone(bad.Packages)
		for _, name := range names {
			q.setup.Pins[name] = good.Packages[name]
		}
		o, err := s.ask(q)
		if err != nil {
			return search.Skip, err
		}
		if len(names) == 1 && o.answer == search.Bad {
			open = slices.DeleteFunc(open, func(name string) bool { return name == names[0] })
		}
		return o.answer, nil
	}
	// Those that the failure points at are worth a trial of their own first.
	pointed := pointedAt(s.bundle)
	single := func(names []string) ([]string, error) {
		for _, name := range names[:min(len(names), maxFar)] {
			if answer, err := try([]string{name}); err != nil || answer == search.Good {
				return []string{name}, err
			}
		}
		return nil, nil
	}
	if names, err := single(slices.DeleteFunc(slices.Clone(moved), func(name string) bool { return !slices.Contains(pointed, name) })); names != nil {
		return names, err
	}
	switch answer, err := try(moved); {
	case err != nil || answer == search.Bad:
		return []string{found.name}, err
	case answer == search.Good:
		return search.Fewest(moved, func(kept []string) (bool, error) {
			answer, err := try(kept)
			return answer == search.Good, err
		})
	}
	names, err := single(moved)
	if names == nil {
		s.note("%s does not run beside the other side's packages, so the culprit may be one that also changed: %s.",
			found.failing, cmp.Or(strings.Join(open, ", "), "several together"))
	}
	return names, err
}

// alone bisects a culprit beside the failing release, if that release's requirements allow it. Otherwise the span has no line.
func (s *bisection) alone(found span, name string) (span, error) {
	all, err := s.candidates(name)
	position := func(o *outcome) int {
		return slices.IndexFunc(all, func(c candidate) bool { return pep440.Same(c.label, pep440.Public(o.run.Packages[name])) })
	}
	good, bad := position(found.passing), position(found.failing)
	if err != nil || good < 0 || bad < 0 || s.options.Versions != nil {
		return span{}, err
	}
	l := s.newLine(name, all, good, bad, found.base.with(found.releases[found.bad].requirement))
	if pyenv.Unsolvable(s.lab.session.Prepare(s.ctx, s.lab.options(l.question(0).setup, true))) {
		return span{}, nil
	}
	if first, err := s.ask(l.question(0)); err != nil || first.answer != search.Good {
		return span{}, err
	}
	if last, err := s.ask(l.question(l.last())); err != nil || last.answer != search.Bad {
		return span{}, err
	}
	s.plan(l, true)
	return s.locate(l, 0, l.last())
}

// findWording finds where the message takes the captured words, if it has others at the boundary.
func (s *bisection) findWording(found span) error {
	reworded := func(o *outcome) bool { return o.run.Reworded || o.Match == schemas.Weak }
	if !reworded(found.failing) {
		return nil
	}
	first, _, _ := strings.Cut(strings.TrimSpace(found.failing.run.Failure.Message), "\n")
	note := fmt.Sprintf("At %s the same statement fails in other words: %.200s", found.failing.Version, strings.TrimSuffix(first, "."))
	end, err := s.ask(found.question(found.last()))
	if err != nil || end.answer != search.Bad || reworded(end) {
		s.note("%s.", note)
		return err
	}
	_, at, err := s.narrow(found.line, found.bad, found.last(), func(o *outcome) search.Answer {
		if o.answer == search.Bad && reworded(o) {
			return search.Good
		}
		return o.answer
	})
	s.Reworded = found.releases[at].label
	s.note("%s. The captured words start at %s.", note, s.Reworded)
	return err
}

var (
	repository = regexp.MustCompile(`^https://github\.com/[\w.-]+/[\w-]+`)
	// tagPrefixes are for projects whose tags are known to be a prefix and the version.
	tagPrefixes = map[string]string{
		"tensorflow": "v", "keras": "v", "numpy": "v", "scipy": "v", "pandas": "v", "pytorch": "v", "vision": "v", "transformers": "v",
		"matplotlib": "v", "xgboost": "v", "jax": "jax-v", "networkx": "networkx-", "scikit-learn": "", "h5py": "", "Pillow": "",
	}
)

// links leads to the release notes and to the changes in the source, as far as the package's metadata says where they are.
func (s *bisection) links(name, older, newer string) (links []string) {
	p := findPackage(s.bundle, name)
	if p == nil {
		return nil
	}
	if strings.HasPrefix(p.ReleaseNotes, "https://") && !strings.ContainsAny(p.ReleaseNotes, " \t\r\n") {
		links = append(links, p.ReleaseNotes)
	}
	home := repository.FindString(p.Repository)
	if prefix, known := tagPrefixes[home[strings.LastIndexByte(home, '/')+1:]]; known && pep508.Pinnable(name, older) && pep508.Pinnable(name, newer) {
		return append(links, fmt.Sprintf("%s/compare/%s%s...%[2]s%[4]s", home, prefix, older, newer))
	} else if home != "" {
		return []string{cmp.Or(append(links, home+"/releases")...)}
	}
	return links
}
