package catalog

import (
	"maps"
	"slices"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
)

// This file builds the axis of the whole environment by date, which changes every suspect at once.

// DatedPackage is a package whose release dates become the points of an axis of dates.
type DatedPackage struct {
	History
	// Weight is its relative likelihood of being the cause. DecidesPython means that each date must use a Python for which it has wheels.
	Weight        float64
	DecidesPython bool
}

// current is a release that was, from day on, the newest that the reporter could have installed.
type current struct {
	axis.Release
	day time.Time
}

// currentsOf returns those releases of a package, up to the reporter's, oldest first. A patch to an old series does not count.
func currentsOf(h History) (all []current) {
	for at, release := range slices.Backward(h.Releases[:h.BadEnd+1]) {
		ordinary := at == h.BadEnd || IsUsable(release)
		day := release.Uploaded.UTC().Truncate(24 * time.Hour)
		if ordinary && !release.Uploaded.IsZero() && (all == nil || day.Before(all[len(all)-1].day)) {
			all = append(all, current{release, day})
		}
	}
	slices.Reverse(all)
	return all
}

// currentOn returns the release that was current on a day. For a day before the first release, it returns the first.
func currentOn(all []current, day time.Time) current {
	later, _ := slices.BinarySearchFunc(all, day.Add(time.Second), func(c current, t time.Time) int { return c.day.Compare(t) })
	return all[max(0, later-1)]
}

// Dates builds the axis of the days since Cutoff on which some package had a release, and returns the names of the packages that change.
// The axis is empty if there are no such days.
func (c *Catalog) Dates(packages []DatedPackage, base trial.Spec) (dates axis.Axis, moved []string) {
	const year = 365 * 24 * time.Hour
	odds, newSeries := map[time.Time]float64{}, map[time.Time]bool{}
	var deciding [][]current
	for _, p := range packages {
		all := currentsOf(p.History)
		if all != nil && p.DecidesPython {
			deciding = append(deciding, all)
		}
		if len(all) > 1 {
			moved = append(moved, p.Name)
		}
		for i := len(all) - 1; i > 0 && all[i].day.After(Cutoff); i-- {
			from, to := pep440.Series(all[i-1].Label, 2), pep440.Series(all[i].Label, 2)
			odds[all[i].day] += p.Weight * axis.StepOdds(from, to)
			newSeries[all[i].day] = newSeries[all[i].day] || from != to
		}
	}
	if len(odds) == 0 {
		return dates, nil
	}
	days := slices.SortedFunc(maps.Keys(odds), time.Time.Compare)
	days = slices.Insert(days, 0, days[0].AddDate(0, 0, -1))
	var series string
	for _, day := range days {
		point := c.pointOn(day, base, deciding)
		if newSeries[day] {
			series = point.Label
		}
		point.Series, point.Odds = series, odds[day]/(1+float64(days[len(days)-1].Sub(day))/float64(year))
		dates.Points = append(dates.Points, point)
	}
	end := &dates.Points[dates.End()]
	end.Spec, end.Python, end.Fallback = base, "", nil
	return dates, moved
}

func (c *Catalog) pointOn(day time.Time, base trial.Spec, deciding [][]current) axis.Point {
	point := axis.Point{Label: day.Format(time.DateOnly), Spec: base, Released: day}
	point.Spec.Environment.AsOf = day.Add(24*time.Hour - time.Second)
	on := func(python string) *axis.Point {
		moved := point
		moved.Python, moved.Spec.Environment.Python = python, python
		return &moved
	}
	fits := func(python string) bool {
		return !slices.ContainsFunc(deciding, func(all []current) bool { return !currentOn(all, day).Supports(python) })
	}
	usual := c.PythonOf(base)
	if !fits(usual) {
		if other := c.nearestPython(usual, fits); other != "" {
			return *on(other)
		}
	}
	if older := c.fallbackPython(usual, day, fits); older != "" {
		point.Fallback = on(older)
	}
	return point
}
