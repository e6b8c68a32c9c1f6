package conclude

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/reprobox/reprobox/internal/bisection/boundary"
	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/machine/git"
	"github.com/reprobox/reprobox/internal/strategy/search"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
)

// This file searches the commits between two releases. It follows the first-parent history, whose commits are the likeliest to build, and
// enters a branch only after the search has ended at that branch's merge. A "line" here is a stretch of first-parent history.
//
// A commit is *before* the change if it gives the older release's verdict, and *after* it if it gives the newer one's.

// maxBack limits how many commits are searched before the point where the older release branched off.
const maxBack = 4096

type commitSearch struct {
	*judge
	found  *Commits
	repo   *catalog.Repository
	source trial.Source
	// base is the spec that each commit is put into.
	base trial.Spec
}

// findCommit continues from a proven boundary to the commit, if the repository builds one of the packages that the boundary blames.
func (j *judge) findCommit(b *Boundary) {
	repo, spans := j.q.Repository, b.Spans()
	s := &commitSearch{judge: j, found: j.Commits, repo: repo, source: repo.Source}
	if spans == nil {
		return
	}
	s.found.Span, s.found.Ending = spans[0], OtherProject
	for _, span := range spans {
		span.Older.Commit, span.Newer.Commit = repo.CommitOf(span.Name, span.Older.Version), repo.CommitOf(span.Name, span.Newer.Version)
		if project := repo.Project(cmp.Or(span.Newer.Commit, repo.Head()), span.Name); project != nil {
			span.Compiled, s.source.Name = project.Compiled, span.Name
			s.found.Span, s.found.Ending = span, NoTags
			break
		}
	}
	span := s.found.Span
	if s.found.Ending == OtherProject || span.Older.Commit == "" || span.Newer.Commit == "" {
		return
	}
	line := repo.Line(span.Newer.Commit, span.Older.Commit)
	if len(line) == 0 || len(line[0].Parents) == 0 {
		return
	}
	var declared string
	if p := j.q.Code.Package(span.Name); p != nil {
		declared = p.Repository
	}
	s.found.Ending, s.found.Count, s.found.Home = Unfinished, len(line), repo.Home(declared)
	if j.pending() || !s.endsAgree() {
		return
	}
	if line = s.withStart(line); line != nil {
		s.narrow(line)
	}
}

// side is search.Good for a result from before the change, and search.Bad for one from after it.
func (s *commitSearch) side(r *ledger.Result) search.Answer {
	if r == nil {
		return search.Skip
	}
	answer := boundary.Like(s.found.Span.Failing().Result)(r)
	if s.found.Span.Fix {
		return answer.Reversed()
	}
	return answer
}

// axisOf builds the axis of some commits. The likeliest are those that change a library file in the traceback or named by the error.
func (s *commitSearch) axisOf(line ...git.Commit) axis.Axis {
	var relevant []string
	failure := cmp.Or(s.found.Span.Failing().Result.Run.Failure, &s.q.Code.Failure)
	for _, frame := range failure.Frames {
		if !trial.IsUsers(frame) {
			relevant = append(relevant, frame.File)
		}
	}
	for _, definition := range failure.Definitions {
		relevant = append(relevant, definition.Files...)
	}
	return axis.OfCommits(line, s.source, s.base, relevant)
}

func (s *commitSearch) try(id string) *ledger.Result { return s.askAt(s.axisOf(s.repo.Commit(id)), 0) }

// endsAgree looks for a base spec in which each release's commit gives the same verdict as its wheel.
// It pins all other packages as at the newer end or, failing that, as at the older end.
func (s *commitSearch) endsAgree() bool {
	span := s.found.Span
	for _, end := range []*ledger.Result{span.Newer.Result, span.Older.Result} {
		pins := maps.Clone(end.Run.Packages)
		maps.DeleteFunc(pins, func(name, version string) bool { return name == span.Name || !pep508.Pinnable(name, version) })
		s.base = s.q.Pinned(end.Spec, pins).Without(span.Name)
		if s.q.Code.Symptom.Compares() { // a local build may be slower than the released wheel
			source := s.source
			source.Revision, s.base.Against = span.Failing().Commit, nil
			s.base.Against = new(s.base.With(trial.FromSource(source)))
		}
		witness := s.try(span.Newer.Commit)
		if s.side(witness) == search.Bad {
			// An old tag that no longer builds does not prevent testing the commits after it.
			if witness = s.try(span.Older.Commit); witness != nil && (s.side(witness) == search.Good || witness.Run.Fingerprint == nil) {
				return true
			}
		}
		if witness == nil {
			return false
		}
		s.found.Witness = cmp.Or(s.found.Witness, witness)
	}
	s.found.Ending = EndsDisagree
	return false
}

// withStart prepends to a line the commit that it starts from: the older release, or the point where that release branched off.
// If that commit already behaves like the newer release, it returns a different line that starts before the change, or nil.
func (s *commitSearch) withStart(line []git.Commit) []git.Commit {
	fork := s.repo.Commit(line[0].Parents[0])
	start := s.try(fork.ID)
	switch {
	case start == nil:
		return nil
	case s.side(start) != search.Bad:
		return append([]git.Commit{fork}, line...)
	}
	// The bug may have been introduced and fixed earlier on this branch.
	samples := s.samplesOf(line)
	if at := s.firstBefore(line, samples); at >= 0 {
		return line[at:]
	}
	s.found.Forked, s.found.Witness, s.found.Sampled = true, start, len(samples) < len(line)-1
	// If only the older release's branch has the failure, no commit fixed it.
	for count, known := 16, 1; count <= maxBack && !s.found.Span.Fix && !s.pending(); count *= 4 {
		past := s.repo.Back(fork.ID, count)
		if len(past) <= known {
			break
		}
		if s.side(s.try(past[0].ID)) == search.Good {
			return past
		}
		known = len(past)
	}
	if !s.pending() {
		s.found.Ending = OnlyOnBranch
	}
	return nil
}

// samplesOf returns positions to try along a line: the commit that merges the older release, then evenly spaced ones from the newest back.
func (s *commitSearch) samplesOf(line []git.Commit) (positions []int) {
	const most = 8
	merged := sort.Search(len(line), func(at int) bool { return s.repo.Contains(line[at].ID, s.found.Span.Older.Commit) })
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
func (s *commitSearch) firstBefore(line []git.Commit, positions []int) int {
	for _, at := range positions {
		if !s.pending() && s.side(s.try(line[at].ID)) == search.Good {
			return at
		}
	}
	return -1
}

// revertsOf returns the positions of later commits that may revert the commit at of, the newest first.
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

// narrow finds the suspect commits on a line whose last commit is after the change.
func (s *commitSearch) narrow(line []git.Commit) {
	a := s.axisOf(line...)
	sides, step := boundary.Find(s.e, a, boundary.Whole(a), s.side)
	s.need(step)
	// If a revert tests as before the change, the next evaluation moves the boundary past that revert.
	if s.firstBefore(line, revertsOf(line, sides.Bad)); s.pending() {
		return
	}
	if sides.Passing == nil {
		s.found.Ending, s.found.Witness = EndsDisagree, s.e.At(a, 0)
		return
	}
	if sides.Adjacent() {
		if branch := s.branchOf(line[sides.Bad]); branch != nil {
			s.found.Merges = append(s.found.Merges, line[sides.Bad])
			s.narrow(branch)
			return
		}
	}
	passing, failing := sides.Passing, sides.Failing
	if s.found.Span.Fix {
		passing, failing = failing, passing
	}
	switch {
	case s.pending() || !s.confirm(passing, failing, s.Confirmations):
	case s.q.Code.Symptom.Compares() && !s.compare(passing, failing).Passes():
		s.found.Ending, s.found.Witness = RunsDisagree, passing
	default:
		s.found.Ending, s.found.Suspects = Narrowed, line[sides.Good+1:sides.Bad+1]
	}
}

// branchOf returns the branch that a merge brings in, if that branch starts before the change and ends after it.
// Otherwise it returns nil, and the merge itself is the change.
func (s *commitSearch) branchOf(merge git.Commit) []git.Commit {
	for _, tip := range merge.Parents[min(1, len(merge.Parents)):] {
		line := s.repo.Line(tip, merge.Parents[0])
		if s.pending() || len(line) == 0 || len(line[0].Parents) == 0 || s.side(s.try(tip)) != search.Bad {
			continue
		}
		if start := s.repo.Commit(line[0].Parents[0]); s.side(s.try(start.ID)) == search.Good {
			return append([]git.Commit{start}, line...)
		}
	}
	return nil
}
