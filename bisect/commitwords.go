package bisect

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/reprobox/reprobox/internal/machine/git"
	"github.com/reprobox/reprobox/schemas"
)

// This file has what the result and the progress say of a search among commits.

// commitCost is what such a search will take. firstSeconds is zero until one commit has been built and run.
type commitCost struct {
	span            span
	commits, builds int
	hasCcache       bool
	firstSeconds    float64
}

func commitCostSentence(c commitCost) string {
	if c.firstSeconds > 0 {
		return fmt.Sprintf("The first commit took %s. If nothing of it can be reused, the others take %s.", duration(c.firstSeconds), duration(c.firstSeconds*float64(c.builds-1)))
	}
	sentence := fmt.Sprintf("%s has %s from %s to %s, which take about %d builds.", c.span.name, english.Plural(c.commits, "commit", ""), c.span.older.version, c.span.newer.version, c.builds)
	switch {
	case !c.span.compiled:
		return sentence
	case c.hasCcache:
		return sentence + " It has compiled code: each build reuses the unchanged objects of an earlier commit that has been built."
	}
	return sentence + " It has compiled code, and each is a whole build unless it uses meson or scikit-build-core. Install ccache to reuse objects with any."
}

func addCommits(r *schemas.Bisection, found *commitFindings) {
	r.Commits = &schemas.CommitSearch{Package: found.span.name, Reason: commitSentence(found), Trials: []schemas.Trial{}, PrivateInputs: privateInputs(found.answers)}
	for _, a := range found.answers {
		if !a.borrowed {
			r.Commits.Trials = append(r.Commits.Trials, trialOf(a))
		}
	}
	if found.ending != narrowed {
		return
	}
	const listed = 50
	for _, each := range found.suspects[max(0, len(found.suspects)-listed):] {
		commit := schemas.Commit{ID: each.ID, Subject: each.Subject, Date: each.Time.Format(time.DateOnly)}
		// A branch's own commits may name the issue that they fix, where a merge names its pull request.
		for _, named := range slices.Concat([]git.Commit{each}, found.merges) {
			commit.PullRequest = cmp.Or(named.PullRequest(found.home), commit.PullRequest)
		}
		r.Commits.Candidates = append(r.Commits.Candidates, commit)
	}
	if len(found.suspects) == 1 && !found.sampled {
		r.Commit, r.Commits.Candidates = &r.Commits.Candidates[0], nil
	}
}

func commitSentence(found *commitFindings) string {
	s := found.span
	switch found.ending {
	case noBoundary:
		return "The repository was not searched, since there are no two releases to search between."
	case otherProject:
		return fmt.Sprintf("The repository was not searched, since the change is in %s, and no pyproject.toml or setup.py in it builds that.", s.name)
	case noTags:
		return fmt.Sprintf("The repository has no history from %s %s to %s. `git fetch --tags` may bring it.", s.name, s.older.version, s.newer.version)
	case endsDisagree:
		return fmt.Sprintf("Could not tell which commit: builds of %s %s and %s do not do what their wheels do. Commit %s: %s. %s",
			s.name, s.older.version, s.newer.version, found.witness.Label, found.witness.run.Verdict, found.witness.run.Reason)
	case onlyOnBranch:
		return fmt.Sprintf("Could not tell which commit. %s No commit before that was found to differ.", forkSentence(found))
	case commitsWaver:
		return fmt.Sprintf("Could not tell which commit, since runs of %s disagree.", found.witness.Label)
	case commitsOutOfTime:
		return "The budget ran out before the commit was found. The same command goes on from here."
	}
	if found.sampled {
		return suspectsSentence(found) + " But it may have been fixed and have come back, since only some later commits were tried. " + forkSentence(found)
	}
	if found.forked {
		return suspectsSentence(found) + " " + forkSentence(found)
	}
	return suspectsSentence(found)
}

func forkSentence(found *commitFindings) string {
	return fmt.Sprintf("%s branched off at %s, which is already like %s, so look at what its branch has that %[3]s lacks.",
		found.span.older.version, found.witness.Label, found.span.newer.version)
}

func suspectsSentence(found *commitFindings) string {
	first, last := found.suspects[0], found.suspects[len(found.suspects)-1]
	change := "brought the failure"
	if found.span.fix {
		change = "ended the failure"
	}
	switch {
	case len(found.suspects) > 1:
		return fmt.Sprintf("One of %d commits %s, from %s to %s. All but the last did not build, gave no answer or were not tried.",
			len(found.suspects), change, git.Short(first.ID), git.Short(last.ID))
	case len(last.Parents) > 1:
		return fmt.Sprintf("The merge %s %s. No one commit that it brings in was shown to.", git.Short(last.ID), change)
	}
	return fmt.Sprintf("%s %s.", git.Short(last.ID), change)
}
