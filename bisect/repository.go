package bisect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/pep508"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/machine/git"
	"github.com/reprobox/reprobox/internal/trial"
)

// This file goes from a boundary among releases to its two ends in a repository. commits.go searches between them.

// repository is the one that the user has named. subfolder is empty unless they named a folder in it.
type repository struct {
	*git.Repo
	subfolder string
}

// commitFindings is what a search among commits has learned.
type commitFindings struct {
	ending commitEnding
	span   span
	// home is the page of the project, or empty.
	home string
	// suspects are the commits of which one is the answer, oldest first. merges are those that brought them in, outermost first.
	suspects, merges []git.Commit
	// witness is the answer that the ending rests on, if it rests on one.
	witness *answer
	// forked means that the older release's verdict is owed to its own branch.
	forked bool
	// sampled means that the commits since that fork were not all tried.
	sampled bool
	answers []*answer
}

type commitEnding int

const (
	// narrowed has its suspects.
	narrowed commitEnding = iota
	noBoundary
	otherProject
	noTags
	// endsDisagree means that a release's own commit does not give that release's verdict.
	endsDisagree
	// onlyOnBranch means that no commit in the newer release's past gives the older one's verdict.
	onlyOnBranch
	commitsWaver
	commitsOutOfTime
)

// span is one package's change across a boundary.
type span struct {
	name         string
	older, newer end
	// fix means that the older end is the one that fails.
	fix      bool
	compiled bool
}

// end is one side of a span.
type end struct {
	version string
	answer  *answer
	// commit is empty if the repository has none for the release.
	commit string
}

// spansOf returns the changes that a conclusion blames, the culprit's first.
func spansOf(outcome conclusion) (spans []span) {
	var at boundary
	var names []string
	switch c := outcome.(type) {
	case located:
		at, names = c.boundary, slices.Clone(c.culprits)
	case brokenImage:
		return spansOf(c.upgrade)
	case brokenUpgrade:
		if len(c.breaks) > 0 {
			at = c.breaks[0].boundary
		}
	}
	if at.passing == nil || at.build.isToBlame() {
		return nil
	}
	older, newer := at.inOrder()
	for _, name := range slices.Compact(append(names, at.releases.Name)) {
		s := span{name: name, older: end{version: older.version(name), answer: older}, newer: end{version: newer.version(name), answer: newer}, fix: at.releases.NewestFirst}
		if name == at.releases.Name {
			s.older.version, s.newer.version = older.Label, newer.Label
		}
		if s.older.version != "" && s.newer.version != "" {
			spans = append(spans, s)
		}
	}
	return spans
}

// failing returns the end that has the failure.
func (s span) failing() end {
	if s.fix {
		return s.older
	}
	return s.newer
}

// searchRepository returns findings also with an error, for a search that is cut short.
func (inv *investigation) searchRepository(ctx context.Context, outcome conclusion) (*commitFindings, error) {
	found := &commitFindings{ending: noBoundary}
	spans := spansOf(outcome)
	if spans == nil {
		return found, nil
	}
	var err error
	if found.span, found.ending, err = inv.placeSpans(ctx, spans); err != nil || found.ending != narrowed {
		return found, err
	}
	var declared string
	if p := findPackage(inv.code, found.span.name); p != nil {
		declared = p.Repository
	}
	found.home = inv.options.repository.Home(ctx, declared)
	search := &commitSearch{
		commitFindings: found, repo: inv.options.repository, examiner: inv.examiner.demanding(inv.examiner.streak), symptom: inv.code.Symptom,
		source: trial.Source{Name: found.span.name, Address: inv.options.repository.Address, Subfolder: inv.options.repository.subfolder}, telling: inv.tellingFiles(found.span),
	}
	search.examiner.badEnd = inv.examiner.badEnd
	err = search.run(ctx, inv.surroundings(found.span))
	found.answers = search.examiner.answers
	if wavered, is := errors.AsType[*wavering](err); is {
		found.ending, found.witness, found.suspects, err = commitsWaver, wavered.first, nil, nil
	}
	if lacking, is := errors.AsType[lacksInput](err); is {
		found.ending, found.witness, err = endsDisagree, lacking.answer, nil
	}
	return found, err
}

// placeSpans returns the first span that is of the repository's package, with its commits.
func (inv *investigation) placeSpans(ctx context.Context, spans []span) (span, commitEnding, error) {
	repo := inv.options.repository
	latest, err := repo.Resolve(ctx, "")
	if err != nil {
		return span{}, narrowed, err
	}
	for _, s := range spans {
		for _, side := range []*end{&s.older, &s.newer} {
			if side.commit, err = inv.commitOf(ctx, s.name, side.version); err != nil {
				return s, narrowed, err
			}
		}
		project, isOwn, err := repo.projectOf(ctx, cmp.Or(s.newer.commit, latest), s.name)
		switch s.compiled = project.Compiled; {
		case err != nil:
			return s, narrowed, err
		case !isOwn:
		case s.older.commit == "" || s.newer.commit == "" || s.older.commit == s.newer.commit:
			return s, noTags, nil
		default:
			return s, narrowed, nil
		}
	}
	return spans[0], otherProject, nil
}

// projectOf reports whether a commit may build a package. A setup.py may hide its name, so the repository's own counts too.
func (r repository) projectOf(ctx context.Context, commit, name string) (git.Project, bool, error) {
	for _, each := range append([]string{name}, frameworks.Siblings(name)...) {
		projects, err := r.Projects(ctx, commit, each)
		if err != nil || projects == nil {
			return git.Project{}, false, err
		}
		if projects[0].Likeness > 0 || strings.EqualFold(strings.TrimSuffix(path.Base(r.Address), ".git"), each) {
			return projects[0], true, nil
		}
	}
	return git.Project{}, false, nil
}

var commitLabel = regexp.MustCompile(`\+g([0-9a-f]{7,40})$`)

// commitOf returns that of a release's tag, or else that of the hour of its upload, or "". Trials check either.
func (inv *investigation) commitOf(ctx context.Context, name, version string) (string, error) {
	repo := inv.options.repository
	if parts := commitLabel.FindStringSubmatch(version); parts != nil {
		id, _ := repo.Resolve(ctx, parts[1]) // it may be a fork's
		return id, ctx.Err()
	}
	if tag, err := repo.Tag(ctx, name, pep440.Public(version)); err != nil {
		return "", err
	} else if tag != "" {
		return repo.Resolve(ctx, "tags/"+tag)
	}
	releases, err := inv.catalog.releases(ctx, name)
	var uploaded time.Time
	for _, release := range releases {
		if pep440.Same(release.Label, pep440.Public(version)) {
			uploaded = release.Uploaded
		}
	}
	if err != nil || uploaded.IsZero() {
		return "", err
	}
	return repo.At(ctx, uploaded)
}

// surroundings returns the specs that a commit may be put into: with every other package held as one end had it, or as the other did.
func (inv *investigation) surroundings(s span) (specs []trial.Spec) {
	for _, side := range []*answer{s.newer.answer, s.older.answer} {
		pins := maps.Clone(side.run.Packages)
		maps.DeleteFunc(pins, func(name, version string) bool { return name == s.name || !pep508.Pinnable(name, version) })
		spec := inv.pinned(side.Spec, pins).Without(s.name)
		if len(specs) == 0 || !maps.Equal(specs[0].Environment.Pins, spec.Environment.Pins) {
			specs = append(specs, spec)
		}
	}
	return specs
}

// tellingFiles returns those of the libraries that the failure goes through or names.
func (inv *investigation) tellingFiles(s span) (files []string) {
	failure := cmp.Or(s.failing().answer.run.Failure, &inv.code.Failure)
	for _, frame := range failure.Frames {
		if !trial.IsUsers(frame) {
			files = append(files, frame.File)
		}
	}
	for _, definition := range failure.Definitions {
		files = append(files, definition.Files...)
	}
	return files
}
