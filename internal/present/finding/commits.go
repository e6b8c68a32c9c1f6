package finding

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/reprobox/reprobox/internal/bisection/boundary"
	"github.com/reprobox/reprobox/internal/bisection/conclude"
	"github.com/reprobox/reprobox/internal/machine/git"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// This file has what the result and the progress say of a search among commits.

// builds is about how many a search takes: the two ends, the start and those between.
func builds(c *conclude.Commits) int { return boundary.Halvings(c.Count+1) + 3 }

// CommitCost says what a search among commits will take.
func CommitCost(c *conclude.Commits, hasCcache bool) string {
	sentence := fmt.Sprintf("%s has %s from %s to %s, which take about %d builds.", c.Span.Name, english.Plural(c.Count, "commit", ""), c.Span.Older.Version, c.Span.Newer.Version, builds(c))
	switch {
	case !c.Span.Compiled:
		return sentence
	case hasCcache:
		return sentence + " It has compiled code: each build reuses the unchanged objects of an earlier commit that has been built."
	}
	return sentence + " It has compiled code, and each is a whole build unless it uses meson or scikit-build-core. Install ccache to reuse objects with any."
}

// CommitTime is CommitCost, once one commit has been built and run.
func CommitTime(c *conclude.Commits, seconds float64) string {
	return fmt.Sprintf("The first commit took %s. If nothing of it can be reused, the others take %s.", duration(seconds), duration(seconds*float64(builds(c)-1)))
}

func (w *writer) addCommits() {
	if w.q.Repository == nil {
		return
	}
	found, r := cmp.Or(w.found.Commits, &conclude.Commits{Ending: conclude.NoBoundary}), w.Bisection
	if w.found.Unfinished && found.Ending == conclude.NoBoundary {
		found = &conclude.Commits{}
	}
	r.Commits = &schemas.CommitSearch{Package: found.Span.Name, Reason: commitSentence(found), Trials: []schemas.Trial{}}
	for _, entry := range w.found.Evidence.Entries() {
		if entry.Name == axis.Commit && entry.Last != nil {
			r.Commits.Trials = append(r.Commits.Trials, Trial(entry))
			r.Commits.PrivateInputs = schemas.JoinInputs(r.Commits.PrivateInputs, entry.Last.PrivateInputs...)
		}
	}
	if found.Ending != conclude.Narrowed {
		return
	}
	const listed = 50
	for _, each := range found.Suspects[max(0, len(found.Suspects)-listed):] {
		commit := schemas.Commit{ID: each.ID, Subject: each.Subject, Date: each.Time.Format(time.DateOnly)}
		// A branch's own commits may name the issue that they fix, where a merge names its pull request.
		for _, named := range slices.Concat([]git.Commit{each}, found.Merges) {
			commit.PullRequest = cmp.Or(named.PullRequest(found.Home), commit.PullRequest)
		}
		r.Commits.Candidates = append(r.Commits.Candidates, commit)
	}
	if len(found.Suspects) == 1 && !found.Sampled {
		r.Commit, r.Commits.Candidates = &r.Commits.Candidates[0], nil
	}
}

func commitSentence(found *conclude.Commits) string {
	s := found.Span
	switch found.Ending {
	case conclude.NoBoundary:
		return "The repository was not searched, since there are no two releases to search between."
	case conclude.OtherProject:
		return fmt.Sprintf("The repository was not searched, since the change is in %s, and no pyproject.toml or setup.py in it builds that.", s.Name)
	case conclude.NoTags:
		return fmt.Sprintf("The repository has no history from %s %s to %s. `git fetch --tags` may bring it.", s.Name, s.Older.Version, s.Newer.Version)
	case conclude.EndsDisagree:
		return fmt.Sprintf("Could not tell which commit: builds of %s %s and %s do not do what their wheels do. Commit %s: %s. %s",
			s.Name, s.Older.Version, s.Newer.Version, found.Witness.Label, found.Witness.Run.Verdict, found.Witness.Run.Reason)
	case conclude.OnlyOnBranch:
		return fmt.Sprintf("Could not tell which commit. %s No commit before that was found to differ.", forkSentence(found))
	case conclude.RunsDisagree:
		return fmt.Sprintf("Could not tell which commit, since runs of %s disagree.", found.Witness.Label)
	case conclude.Unfinished:
		return "The budget ran out before the commit was found. The same command goes on from here."
	}
	if found.Sampled {
		return suspectsSentence(found) + " But it may have been fixed and have come back, since only some later commits were tried. " + forkSentence(found)
	}
	if found.Forked {
		return suspectsSentence(found) + " " + forkSentence(found)
	}
	return suspectsSentence(found)
}

func forkSentence(found *conclude.Commits) string {
	return fmt.Sprintf("%s branched off at %s, which is already like %s, so look at what its branch has that %[3]s lacks.",
		found.Span.Older.Version, found.Witness.Label, found.Span.Newer.Version)
}

func suspectsSentence(found *conclude.Commits) string {
	first, last := found.Suspects[0], found.Suspects[len(found.Suspects)-1]
	change := "brought the failure"
	if found.Span.Fix {
		change = "ended the failure"
	}
	switch {
	case len(found.Suspects) > 1:
		return fmt.Sprintf("One of %d commits %s, from %s to %s. All but the last did not build, could not be tested or were not tried.",
			len(found.Suspects), change, git.Short(first.ID), git.Short(last.ID))
	case len(last.Parents) > 1:
		return fmt.Sprintf("The merge %s %s. No one commit that it brings in was shown to.", git.Short(last.ID), change)
	}
	return fmt.Sprintf("%s %s.", git.Short(last.ID), change)
}
