package bisect

import (
	"cmp"
	"context"
	"os/exec"
	"slices"
	"sort"
	"strings"

	"github.com/reprobox/reprobox/internal/machine/git"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// This file searches the commits between two releases. It keeps to the line of first parents, whose commits are the
// likeliest to build, and goes into a branch only once that branch's merge has been found.
//
// A commit is *before* the change if it gives the older release's verdict, and *after* it if it gives the newer one's.

// maxBack bounds the commits that are searched below the place where the older release branched off.
const maxBack = 4096

type commitSearch struct {
	*commitFindings
	repo     *repository
	examiner *examiner
	symptom  *schemas.Symptom
	source   trial.Source
	telling  []string
	// base is the spec that each commit is put into.
	base trial.Spec
}

// read is search.Good for an answer from before the change, and search.Bad for one from after it.
func (s *commitSearch) read(a *answer) search.Answer {
	switch {
	case s.span.failing().answer.compare(a) == search.Skip:
		return search.Skip
	case a.good() != s.span.fix:
		return search.Good
	}
	return search.Bad
}

func (s *commitSearch) axisOf(line ...git.Commit) axis.Axis {
	return axis.OfCommits(line, s.source, s.base, s.telling)
}

func (s *commitSearch) ask(ctx context.Context, id string) (*answer, error) {
	commit, err := s.repo.Commit(ctx, id)
	if err != nil {
		return nil, err
	}
	return s.examiner.askAt(ctx, s.axisOf(commit), 0)
}

func (s *commitSearch) run(ctx context.Context, surroundings []trial.Spec) error {
	line, err := s.repo.Line(ctx, s.span.newer.commit, s.span.older.commit)
	if err != nil {
		return err
	}
	if len(line) == 0 || len(line[0].Parents) == 0 {
		s.ending = noTags
		return nil
	}
	_, lookErr := exec.LookPath("ccache")
	cost := commitCost{span: s.span, commits: len(line), builds: halvings(len(line)+1) + 3, hasCcache: lookErr == nil}
	s.examiner.left = cost.builds
	s.examiner.listener.plannedCommits(cost)
	if agree, err := s.checkEnds(ctx, surroundings, cost); err != nil || !agree {
		return err
	}
	if line, err = s.withStart(ctx, line); line == nil || err != nil {
		return err
	}
	before, after, err := s.narrow(ctx, line)
	if err != nil {
		return err
	}
	return s.confirm(ctx, before, after)
}

// checkEnds settles on surroundings in which each release's own commit gives that release's verdict.
func (s *commitSearch) checkEnds(ctx context.Context, surroundings []trial.Spec, cost commitCost) (bool, error) {
	for _, s.base = range surroundings {
		if s.symptom.Compares() { // a build may well be slower than its release's wheel
			source := s.source
			source.Revision = s.span.failing().commit
			s.examiner.against = new(s.base.With(trial.FromSource(source)))
		}
		newer, err := s.ask(ctx, s.span.newer.commit)
		if err != nil {
			return false, err
		}
		if s.read(newer) != search.Bad {
			s.witness = cmp.Or(s.witness, newer)
			continue
		}
		if s.span.compiled && !newer.resumed && s.witness == nil {
			cost.firstSeconds = newer.seconds
			s.examiner.listener.plannedCommits(cost)
		}
		older, err := s.ask(ctx, s.span.older.commit)
		// An old tag that no longer builds says nothing against the commits after it.
		if err != nil || s.read(older) == search.Good || older.run.Fingerprint == nil {
			return err == nil, err
		}
		s.witness = cmp.Or(s.witness, older)
	}
	s.ending = endsDisagree
	return false, nil
}

// withStart puts before a line the commit that it starts from, which is the older release or the place where that branched off.
// If that is like the newer release already, it returns another line that starts before the change, or nil.
func (s *commitSearch) withStart(ctx context.Context, line []git.Commit) ([]git.Commit, error) {
	fork, err := s.repo.Commit(ctx, line[0].Parents[0])
	if err != nil {
		return nil, err
	}
	start, err := s.ask(ctx, fork.ID)
	if err != nil || s.read(start) != search.Bad {
		return append([]git.Commit{fork}, line...), err
	}
	// The line may have had an earlier bout of the failure, and its cure.
	samples := s.samplesOf(ctx, line)
	if at, err := s.firstBefore(ctx, line, samples); at >= 0 || err != nil {
		return line[max(0, at):], err
	}
	s.forked, s.witness, s.sampled = true, start, len(samples) < len(line)-1
	// A failure that only the older release's branch has was never fixed.
	for count, known := 16, 1; count <= maxBack && !s.span.fix; count *= 4 {
		past, err := s.repo.Back(ctx, fork.ID, count)
		if err != nil {
			return nil, err
		}
		if len(past) == known {
			break
		}
		if first, err := s.ask(ctx, past[0].ID); err != nil || s.read(first) == search.Good {
			return past, err
		}
		known = len(past)
	}
	s.ending = onlyOnBranch
	return nil, nil
}

// samplesOf returns positions to try along a line: the one that merges the older release, and others at even steps from the newest.
func (s *commitSearch) samplesOf(ctx context.Context, line []git.Commit) (positions []int) {
	const most = 8
	merged := sort.Search(len(line), func(at int) bool { return s.repo.Contains(ctx, line[at].ID, s.span.older.commit) })
	if merged < len(line)-1 {
		positions = append(positions, merged)
	}
	stride := max(1, (len(line)+most-2)/most)
	for at := len(line) - 1 - stride; at >= 0; at -= stride {
		if at != merged {
			positions = append(positions, at)
		}
	}
	return positions
}

// firstBefore returns the first of some positions whose commit is before the change, or -1.
func (s *commitSearch) firstBefore(ctx context.Context, line []git.Commit, positions []int) (int, error) {
	for _, at := range positions {
		if a, err := s.ask(ctx, line[at].ID); err != nil {
			return -1, err
		} else if s.read(a) == search.Good {
			return at, nil
		}
	}
	return -1, nil
}

// revertsOf returns the positions of the later commits that may take one back, the newest first.
func revertsOf(line []git.Commit, of int) (positions []int) {
	for at := len(line) - 2; at > of; at-- {
		message := line[at].Subject + "\n" + line[at].Body
		sharesFile := slices.ContainsFunc(line[at].Files, func(file string) bool { return slices.Contains(line[of].Files, file) })
		if sharesFile && strings.Contains(strings.ToLower(message), "revert") {
			positions = append(positions, at)
		}
	}
	return positions
}

// narrow sets the suspects, for a line whose last commit is after the change. It returns the answers on their two sides, of which the first may be nil.
func (s *commitSearch) narrow(ctx context.Context, line []git.Commit) (before, after *answer, err error) {
	a := s.axisOf(line...)
	within := bracket{good: 0, bad: a.End()}
	if before, err = s.examiner.askAt(ctx, a, 0); err != nil {
		return nil, nil, err
	} else if s.read(before) != search.Good {
		within.good, before = axis.None, nil
	}
	if within, err = s.examiner.narrow(ctx, a, within, s.read); err != nil {
		return nil, nil, err
	}
	if within.good != axis.None {
		if before, err = s.examiner.askAt(ctx, a, within.good); err != nil {
			return nil, nil, err
		}
	}
	if after, err = s.examiner.askAt(ctx, a, within.bad); err != nil {
		return nil, nil, err
	}
	if at, err := s.firstBefore(ctx, line, revertsOf(line, within.bad)); err != nil {
		return nil, nil, err
	} else if at >= 0 {
		return s.narrow(ctx, line[at:])
	}
	s.suspects = line[within.good+1 : within.bad+1]
	if len(s.suspects) > 1 {
		return before, after, nil
	}
	branch, err := s.branchOf(ctx, s.suspects[0])
	if branch == nil || err != nil {
		return before, after, err
	}
	merge := s.suspects[0]
	s.merges = append(s.merges, merge)
	return s.narrow(ctx, branch)
}

// branchOf returns the line that a merge brings in, if the change is in it: it starts before the change, and ends after it.
// Otherwise the merge itself is the change.
func (s *commitSearch) branchOf(ctx context.Context, merge git.Commit) ([]git.Commit, error) {
	for _, tip := range merge.Parents[min(1, len(merge.Parents)):] {
		line, err := s.repo.Line(ctx, tip, merge.Parents[0])
		if err != nil {
			return nil, err
		}
		if len(line) == 0 || len(line[0].Parents) == 0 {
			continue
		}
		if last, err := s.ask(ctx, tip); err != nil {
			return nil, err
		} else if s.read(last) != search.Bad {
			continue
		}
		start, err := s.repo.Commit(ctx, line[0].Parents[0])
		if err != nil {
			return nil, err
		}
		if first, err := s.ask(ctx, start.ID); err != nil || s.read(first) == search.Good {
			return append([]git.Commit{start}, line...), err
		}
	}
	return nil, nil
}

// confirm rules out chance at the suspects' two sides.
func (s *commitSearch) confirm(ctx context.Context, before, after *answer) error {
	if before == nil {
		s.ending, s.witness, s.suspects = endsDisagree, s.examiner.lastSkipped(), nil
		return nil
	}
	if !s.symptom.Compares() {
		return s.examiner.confirm(ctx, before, after)
	}
	passing, failing := before, after
	if s.span.fix {
		passing, failing = after, before
	}
	direct, err := s.examiner.compare(ctx, passing, failing)
	if err == nil && !direct.good() {
		return &wavering{first: passing, again: direct}
	}
	return err
}

// lastSkipped returns the last answer that said nothing. The caller knows that there is one.
func (e *examiner) lastSkipped() (last *answer) {
	for _, a := range e.answers {
		if a.reading() == search.Skip {
			last = a
		}
	}
	return last
}
