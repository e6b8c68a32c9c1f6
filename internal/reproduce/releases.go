package reproduce

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/internal/trial/builder"
)

// This file finds the releases that the reporter may have had.

const maxReleases = 4

// choice is a release to try. Its label is empty if the report has no subject package, or if the flags choose the release.
type choice struct {
	axis.Release
	reason reason
	// mention is the version in the text that has led to it, if any.
	mention string
	// isLikeliest means that the reporter had this release, as far as the text shows.
	isLikeliest bool
}

// reason is why a release is tried.
type reason int

const (
	// newestAtDate is the newest release on the report's date.
	newestAtDate reason = iota
	stated
	// inSeries belongs to a series that the report gives, such as 2.1.
	inSeries
	// nearStated is next to a version that cannot be installed, such as a development build.
	nearStated
	// nearDate is next to newestAtDate.
	nearDate
)

// mentions returns the versions that the report gives for a package, the most reliable first.
func (s *search) mentions(name string) []string {
	versions := appendNew(nil, s.Report.Listed[name])
	for _, install := range s.Report.Installs {
		if version, isPin := strings.CutPrefix(install.Specifier, "=="); isPin && install.Name == name {
			versions = appendNew(versions, strings.TrimSuffix(version, ".*"))
		}
	}
	return appendNew(versions, s.Report.Mentions(name, s.moduleOf(name), frameworks.ToConda(name), cmp.Or(frameworks.Of(name).Alias, name))...)
}

// findDay returns the report's date. If that is unknown, it returns the day after the newest release that the report names, or else
// tomorrow.
func (s *search) findDay() time.Time {
	if !s.Date.IsZero() {
		return s.Date
	}
	var day time.Time
	for _, name := range s.packagesOf(s.written) {
		for _, version := range s.mentions(name) {
			if choices := s.choicesFor(name, version); choices != nil && builder.DayAfter(choices[0].Release.Release).After(day) {
				day = builder.DayAfter(choices[0].Release.Release)
			}
		}
	}
	return cmp.Or(day, time.Now().UTC().Truncate(24*time.Hour).Add(24*time.Hour))
}

// releasesToTry returns at least one choice.
func (s *search) releasesToTry() (choices []choice) {
	if s.subject == "" || s.isChosenByFlag(s.subject) {
		return []choice{{isLikeliest: true}}
	}
	if usable := s.usable(s.subject); s.OnNewest && len(usable) > 0 {
		return []choice{{Release: usable[len(usable)-1], reason: nearDate, isLikeliest: true}}
	}
	mentions := s.mentions(s.subject)
	if mentions == nil {
		// Any number may follow "in" or "to", so a bare version counts only if it is a release from around the report's date.
		mentions = slices.DeleteFunc(s.Report.BareVersions(), func(version string) bool { return !s.isRecent(version) })
	}
	for _, version := range mentions {
		choices = append(choices, s.choicesFor(s.subject, version)...)
	}
	usable := s.usable(s.subject)
	if at := s.indexAtDate(usable); at >= 0 {
		choices = append(choices, choice{Release: usable[at]})
		if mentions == nil && at+1 < len(usable) { // the reporter may have had a development build
			choices = append(choices, choice{Release: usable[at+1], reason: nearDate})
		}
		for _, older := range slices.Backward(usable[:at]) {
			if mentions == nil && pep440.Series(older.Label, 2) != pep440.Series(usable[at].Label, 2) {
				choices = append(choices, choice{Release: older, reason: nearDate})
				break
			}
		}
	} else if len(usable) > 0 {
		choices = append(choices, choice{Release: usable[0], reason: nearDate})
	}
	if at := slices.IndexFunc(usable, catalog.RunsSomewhere); at >= 0 && !slices.ContainsFunc(choices, func(c choice) bool { return catalog.RunsSomewhere(c.Release) }) {
		choices = slices.Insert(choices, min(len(choices), maxReleases-1), choice{Release: usable[at], reason: nearDate}) // the others may all fail to build
	}
	var distinct []choice
	for _, each := range choices {
		if !slices.ContainsFunc(distinct, func(other choice) bool { return other.Label == each.Label }) {
			distinct = append(distinct, each)
		}
	}
	if distinct == nil {
		return []choice{{}}
	}
	distinct[0].isLikeliest = distinct[0].reason == stated || distinct[0].reason == inSeries || mentions == nil && distinct[0].reason == newestAtDate
	return distinct[:min(len(distinct), maxReleases)]
}

func (s *search) isRecent(version string) bool {
	const years = 2
	at, err := catalog.Pick(s.catalog.Releases(s.subject), version, "")
	if err != nil {
		return false
	}
	uploaded := s.catalog.Releases(s.subject)[at].Uploaded
	return uploaded.IsZero() || s.Date.IsZero() && strings.Count(version, ".") > 1 || uploaded.After(s.day.AddDate(-years, 0, 0)) && uploaded.Before(s.day.AddDate(years, 0, 0))
}

// usable returns a package's ordinary releases that meet the report's ranges.
func (s *search) usable(name string) []axis.Release {
	return slices.DeleteFunc(slices.Clone(s.catalog.Releases(name)), func(r axis.Release) bool {
		isRuledOut := slices.ContainsFunc(s.Report.Installs, func(i pep508.Requirement) bool {
			return i.Name == name && !strings.HasPrefix(i.Specifier, "==") && !i.Allows(r.Label)
		})
		return isRuledOut || r.Yanked || r.Version.IsPreRelease() || !canRun(r)
	})
}

// canRun accepts more than a bisection does: an old pure-Python release without a wheel is worth building if the reporter had it.
func canRun(release axis.Release) bool { return release.Buildable || catalog.RunsSomewhere(release) }

func supports(release axis.Release, python string) bool {
	return release.Supports(python) || release.Buildable && python == frameworks.Pythons[0].Minor
}

// indexAtDate returns the index of the newest release that was available on the report's date, or -1.
func (s *search) indexAtDate(releases []axis.Release) int {
	for at, release := range slices.Backward(releases) {
		if !release.Uploaded.After(s.day) {
			return at
		}
	}
	return -1
}

// choicesFor returns the releases that can stand for a version in the text.
func (s *search) choicesFor(name, version string) (choices []choice) {
	wanted, err := pep440.Parse(pep440.Public(version))
	if err != nil {
		return nil
	}
	all, usable := s.catalog.Releases(name), s.usable(name)
	hasExactLabel := slices.ContainsFunc(usable, func(r axis.Release) bool { return r.Label == version })
	if strings.Count(version, ".") == 1 && !wanted.IsPreRelease() && !hasExactLabel {
		series := slices.DeleteFunc(slices.Clone(usable), func(r axis.Release) bool { return pep440.Series(r.Label, 2) != pep440.Series(version, 2) })
		if len(series) > 1 {
			latest := series[max(s.indexAtDate(series), 0)]
			return []choice{{Release: latest, reason: inSeries, mention: version}, {Release: series[0], reason: inSeries, mention: version}}
		}
	}
	if at := slices.IndexFunc(all, func(r axis.Release) bool { return r.Version.Equal(wanted) }); at >= 0 && canRun(all[at]) {
		return []choice{{Release: all[at], reason: stated, mention: version}}
	}
	above, _ := slices.BinarySearchFunc(usable, wanted, func(r axis.Release, v pep440.Version) int { return r.Version.Compare(v) })
	// A bug that was introduced after one release and fixed before the next may be in a release candidate.
	candidate := slices.IndexFunc(all, func(r axis.Release) bool { return r.Version.Compare(wanted) > 0 && canRun(r) })
	below := above - 1
	if atDate := s.indexAtDate(usable[:above]); atDate >= 0 && !s.Date.IsZero() {
		below = atDate
	}
	for _, at := range []int{below, above} {
		if at >= 0 && at < len(usable) {
			choices = append(choices, choice{Release: usable[at], reason: nearStated, mention: version})
		}
	}
	if candidate >= 0 && wanted.IsPreRelease() && all[candidate].Version.IsPreRelease() {
		choices = append(choices, choice{Release: all[candidate], reason: nearStated, mention: version})
	}
	return choices
}
