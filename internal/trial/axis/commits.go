package axis

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/machine/git"
	"github.com/reprobox/reprobox/internal/trial"
)

// Commit is the name of an axis of commits.
const Commit = "commit"

var prose = regexp.MustCompile(`(?i)(^|/)(docs?|examples?|benchmarks?|tests?|\.github)/|\.(md|rst)$|(^|/)test_[^/]*$|_test\.py$`)

// OfCommits lays out a line of commits, each in place of a source's. telling are the files that the failure names.
func OfCommits(line []git.Commit, source trial.Source, base trial.Spec, telling []string) Axis {
	const proseOnly, usual = 0.05, 1
	a := Axis{Name: Commit, Costly: true}
	var touching []int
	for at, commit := range line {
		source.Revision = commit.ID
		point := Point{Label: git.Short(commit.ID), Series: commit.ID, Spec: base.With(trial.FromSource(source)), Released: commit.Time, Odds: proseOnly}
		if slices.ContainsFunc(commit.Files, func(file string) bool { return !prose.MatchString(file) }) {
			point.Odds = usual
		}
		if slices.ContainsFunc(commit.Files, func(file string) bool { return isAmong(file, telling) }) {
			touching = append(touching, at)
		}
		a.Points = append(a.Points, point)
	}
	// Together, those that touch such a file are about as likely as all the others.
	for _, at := range touching {
		a.Points[at].Odds += float64(len(line)) / float64(len(touching))
	}
	return a
}

// isAmong compares a repository's file with installed ones, which lack its upper folders.
func isAmong(file string, installed []string) bool {
	return slices.ContainsFunc(installed, func(name string) bool { return strings.HasSuffix("/"+file, path.Join("/", name)) })
}
