package catalog

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial/axis"
)

// Pick finds the release for a version that the user typed. A short version such as 2.11 is a series:
// it means the captured release if that is in the series, and otherwise the series' newest release.
func Pick(releases []axis.Release, typed, captured string) (int, error) {
	text := strings.TrimLeft(strings.TrimSpace(typed), "=vV")
	text = strings.TrimSuffix(strings.TrimSuffix(text, ".*"), ".x")
	wanted, err := pep440.Parse(pep440.Public(text))
	if err != nil {
		return 0, fmt.Errorf("has no release %q, which is not a valid version", typed)
	}
	at := slices.IndexFunc(releases, func(r axis.Release) bool { return r.Version.Equal(wanted) })
	onlyNumbers := wanted.BaseVersion() == wanted.String()
	if onlyNumbers && (short.MatchString(text) || at < 0) {
		if best := bestOfSeries(releases, wanted.String(), captured); best >= 0 {
			at = best
		}
	}
	if at < 0 {
		return 0, fmt.Errorf("has no release %s on the index; the nearest are %s", typed, nearest(releases, wanted))
	}
	return at, nil
}

// bestOfSeries returns the position of the release that represents a series, or -1 if the series is empty.
func bestOfSeries(releases []axis.Release, series, captured string) int {
	const (
		preview = iota
		yanked
		ordinary
		reporters
	)
	best, bestRank := -1, preview
	for at, release := range releases {
		if !strings.HasPrefix(release.Version.BaseVersion()+".", series+".") {
			continue
		}
		rank := ordinary
		switch {
		case pep440.Same(release.Version.String(), captured):
			rank = reporters
		case release.Version.IsPreRelease():
			rank = preview
		case release.Yanked:
			rank = yanked
		}
		if rank >= bestRank {
			best, bestRank = at, rank
		}
	}
	return best
}

func nearest(releases []axis.Release, wanted pep440.Version) string {
	at, _ := slices.BinarySearchFunc(releases, wanted, func(r axis.Release, v pep440.Version) int { return r.Version.Compare(v) })
	var names []string
	for _, release := range releases[max(0, at-2):min(len(releases), at+2)] {
		names = append(names, release.Version.String())
	}
	return strings.Join(names, ", ")
}

// InFull pads a version such as 3.0 with zeros, so that Pick does not treat it as a series.
func InFull(version string) string {
	if short.MatchString(version) {
		return version + strings.Repeat(".0", 2-strings.Count(version, "."))
	}
	return version
}

var short = regexp.MustCompile(`^\d+(\.\d+)?$`)
