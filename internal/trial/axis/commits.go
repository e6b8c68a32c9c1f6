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

var docsOrTests = regexp.MustCompile(`(?i)(^|/)(docs?|examples?|benchmarks?|tests?|\.github)/|\.(md|rst)$|(^|/)test_[^/]*$|_test\.py$`)

// OfCommits returns an axis that builds a source at each commit of a first-parent history.
// failureFiles are the files that the failure names.
func OfCommits(history []git.Commit, source trial.Source, base trial.Spec, failureFiles []string) Axis {
	const docsOnly, usual = 0.05, 1
	a := Axis{Name: Commit, Costly: true}
	var touching []int
	for at, commit := range history {
		source.Revision = commit.ID
		point := Point{Label: git.Short(commit.ID), Series: commit.ID, Spec: base.With(trial.FromSource(source)), Released: commit.Time, Odds: docsOnly}
		if slices.ContainsFunc(commit.Files, func(file string) bool { return !docsOrTests.MatchString(file) }) {
			point.Odds = usual
		}
		if slices.ContainsFunc(commit.Files, func(file string) bool { return isAmong(file, failureFiles) }) {
			touching = append(touching, at)
		}
		a.Points = append(a.Points, point)
	}
	// Together, the commits that touch such a file are about as likely as all the others.
	for _, at := range touching {
		a.Points[at].Odds += float64(len(history)) / float64(len(touching))
	}
	return a
}

// isAmong compares a repository's path with installed paths, which do not have its leading folders.
func isAmong(file string, installed []string) bool {
	return slices.ContainsFunc(installed, func(name string) bool { return strings.HasSuffix("/"+file, path.Join("/", name)) })
}
