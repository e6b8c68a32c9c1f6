package report

import (
	"fmt"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// This file formats the result of bisecting commits, and the functions that a release changed.

// CommitLine returns a commit's short hash, subject and date.
func CommitLine(c schemas.Commit) string {
	return fmt.Sprintf("%.10s %s (%s)", c.ID, c.Subject, c.Date)
}

func commitLines(b *schemas.Bisection) []string {
	if b.Commits == nil {
		return nil
	}
	lines := []string{b.Commits.Reason}
	if c := b.Commit; c != nil {
		return append(lines, join("\n", OneLine(c.Subject+" ("+c.Date+")"), OneLine(c.PullRequest)))
	}
	var candidates []string
	for _, each := range b.Commits.Candidates {
		candidates = append(candidates, OneLine(CommitLine(each)))
	}
	lines = append(lines, first(candidates, 10)...)
	for _, t := range b.Commits.Trials {
		if isUndecided(t.Verdict) && candidates != nil {
			return append(lines, t.Version+" was skipped: "+shorten(t.Reason, 300))
		}
	}
	return lines
}

func commitBlocks(b *schemas.Bisection) []Block {
	if b.Commits == nil {
		return nil
	}
	if b.Commit == nil {
		return []Block{{Label: "Commit", Code: strings.Join(commitLines(b), "\n")}}
	}
	return []Block{{Label: "Commit", Text: b.Commits.Reason + " " + b.Commit.Subject + " (" + b.Commit.Date + ")"}, {Label: "Pull request", Address: b.Commit.PullRequest}}
}

func functionLines(b *schemas.Bisection) (lines []string) {
	for _, each := range b.Functions {
		lines = append(lines, "@@ "+each.Function+" in "+each.File)
		lines = append(lines, strings.Split(each.Diff, "\n")...)
	}
	return lines
}
