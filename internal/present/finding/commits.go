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

// This file describes a search among commits, for the result and for progress messages.

// builds estimates how many builds a search takes: the two ends, the starting commit, and the binary search between them.
func builds(c *conclude.Commits) int { return boundary.Halvings(c.Count+1) + 3 }

// CommitCost returns the estimate that is printed before a search among commits.
func CommitCost(c *conclude.Commits, hasCcache bool) string {
	sentence := fmt.Sprintf("Searching %s of %s, from %s to %s: about %d builds.",
		english.Plural(c.Count, "commit", ""), c.Span.Name, c.Span.Older.Version, c.Span.Newer.Version, builds(c))
	switch {
	case !c.Span.Compiled:
		return sentence
	case hasCcache:
		return sentence + " It has compiled code, so each build reuses unchanged object files from earlier builds."
	}
	return sentence + " It has compiled code, so each commit is built from scratch, unless the project uses meson or scikit-build-core or you install ccache."
}

// CommitTime returns the time estimate that is printed once the first commit has been built and run.
func CommitTime(c *conclude.Commits, seconds float64) string {
	return fmt.Sprintf("The first commit took %s. If its build cannot be reused, the rest will take about %s.", duration(seconds), duration(seconds*float64(builds(c)-1)))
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
	switch {
	case found.Ending == conclude.NoTags:
		w.hint("run `git fetch --tags` in the repository, in case the release tags are missing")
	case found.Ending == conclude.EndsDisagree:
		w.hint(found.Witness.Run.Hints...)
	case found.Forked && found.Ending != conclude.Unfinished:
		w.hint(fmt.Sprintf("look at the commits that are on the branch of %s and not in %s", found.Span.Older.Version, found.Span.Newer.Version))
	}
	if found.Ending != conclude.Narrowed {
		return
	}
	const listed = 50
	for _, each := range found.Suspects[max(0, len(found.Suspects)-listed):] {
		commit := schemas.Commit{ID: each.ID, Subject: each.Subject, Date: each.Time.Format(time.DateOnly)}
		// Prefer the merge's number: it is the pull request, while a branch's own commits may name the issue that they fix.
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
		return "The repository was not searched, since the search did not find a good and a bad release."
	case conclude.OtherProject:
		return fmt.Sprintf("The repository was not searched, since the change is in %s, which none of its pyproject.toml or setup.py files builds.", s.Name)
	case conclude.NoTags:
		return fmt.Sprintf("The repository has no history from %s %s to %s.", s.Name, s.Older.Version, s.Newer.Version)
	case conclude.EndsDisagree:
		return fmt.Sprintf("Could not tell which commit: builds of %s %s and %s do not behave like their released wheels. Commit %s: %s. %s",
			s.Name, s.Older.Version, s.Newer.Version, found.Witness.Label, found.Witness.Run.Verdict, found.Witness.Run.Reason)
	case conclude.OnlyOnBranch:
		return fmt.Sprintf("Could not tell which commit. %s No earlier commit was found to behave differently.", forkSentence(found))
	case conclude.RunsDisagree:
		return fmt.Sprintf("Could not tell which commit, since runs of %s disagree.", found.Witness.Label)
	case conclude.Unfinished:
		return "The budget ran out before the commit was found."
	}
	if found.Sampled {
		return suspectsSentence(found) + " Only some later commits were tried, so the failure may have been fixed and reintroduced since. " + forkSentence(found)
	}
	if found.Forked {
		return suspectsSentence(found) + " " + forkSentence(found)
	}
	return suspectsSentence(found)
}

func forkSentence(found *conclude.Commits) string {
	return fmt.Sprintf("%s branched off at %s, which already behaves like %s.",
		found.Span.Older.Version, found.Witness.Label, found.Span.Newer.Version)
}

func suspectsSentence(found *conclude.Commits) string {
	first, last := found.Suspects[0], found.Suspects[len(found.Suspects)-1]
	change := "introduced the failure"
	if found.Span.Fix {
		change = "fixed the failure"
	}
	switch {
	case len(found.Suspects) > 1:
		return fmt.Sprintf("One of %d commits %s, from %s to %s. All but the last did not build, could not be tested or were not tried.",
			len(found.Suspects), change, git.Short(first.ID), git.Short(last.ID))
	case len(last.Parents) > 1:
		return fmt.Sprintf("The merge %s %s. No single commit on the merged branch was shown to be responsible.", git.Short(last.ID), change)
	}
	return fmt.Sprintf("%s %s.", git.Short(last.ID), change)
}
