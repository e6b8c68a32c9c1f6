package bisect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
)

// This file chooses among Python's minor versions.

// pythonOf returns the minor version that a spec runs on.
func (c *catalog) pythonOf(spec trial.Spec) string {
	if pyenv.IsVersion(spec.Environment.Python) {
		return pyenv.Minor(spec.Environment.Python)
	}
	return c.python
}

// pythonReleases lists the known minor versions, the machine's and the usual one as a package's releases.
func (c *catalog) pythonReleases() []axis.Release {
	released := map[string]time.Time{}
	for _, minor := range append(slices.Clone(c.machine.Pythons), c.python) {
		released[minor] = time.Time{}
	}
	for _, each := range frameworks.Pythons {
		released[each.Minor] = each.Released
	}
	var all []axis.Release
	for minor, day := range released {
		if version, err := pep440.Parse(minor); err == nil {
			all = append(all, axis.Release{Release: pyindex.Release{Version: version, Uploaded: day}, Label: minor})
		}
	}
	slices.SortFunc(all, byVersion)
	return all
}

// otherPythons lists the minor versions that a search may move to from one, the nearest first. Those that the machine
// has come before those that must be fetched. There are none if the user chose a Python.
func (c *catalog) otherPythons(usual string) []string {
	if c.options.Replay.Python != "" {
		return nil
	}
	if known, ok := c.nearPythons[usual]; ok {
		return known
	}
	var installed, others []string
	all := c.pythonReleases()
	here := slices.IndexFunc(all, func(r axis.Release) bool { return r.Label == usual })
	for distance := 1; distance < len(all); distance++ {
		for _, at := range []int{here - distance, here + distance} {
			switch {
			case at < 0 || at >= len(all):
			case slices.Contains(c.machine.Pythons, all[at].Label):
				installed = append(installed, all[at].Label)
			default:
				others = append(others, all[at].Label)
			}
		}
	}
	c.nearPythons[usual] = append(installed, others...)
	return c.nearPythons[usual]
}

// nearestPython returns another Python that fits, or "".
func (c *catalog) nearestPython(usual string, fits func(python string) bool) string {
	others := c.otherPythons(usual)
	if at := slices.IndexFunc(others, fits); at >= 0 {
		return others[at]
	}
	return ""
}

// pythonOfTheDay returns an older Python that fits, if the usual one was not yet out on a day, or "".
func (c *catalog) pythonOfTheDay(usual string, day time.Time, fits func(python string) bool) string {
	if day.IsZero() {
		return ""
	}
	newest := frameworks.Pythons[0].Minor
	for _, each := range frameworks.Pythons {
		if each.Released.Before(day) {
			newest = each.Minor
		}
	}
	if pep440.Compare(usual, newest) <= 0 {
		return ""
	}
	return c.nearestPython(usual, func(python string) bool { return pep440.Compare(python, newest) <= 0 && fits(python) })
}

// settledPython is pythonOfTheDay for a trial that gave no answer. Frameworks take months to work on a new Python:
// torch 1.13 has wheels for 3.11 that cannot be imported.
func (c *catalog) settledPython(usual string, day time.Time, fits func(python string) bool) string {
	const monthsToSettle = 6
	if older := c.pythonOfTheDay(usual, day, fits); older != "" || day.IsZero() {
		return older
	}
	return c.pythonOfTheDay(usual, day.AddDate(0, -monthsToSettle, 0), fits)
}

// pythonSpanning returns a Python that has wheels of two releases, where the usual one has not, or "".
func (c *catalog) pythonSpanning(first, second axis.Release) string {
	spans := func(python string) bool { return first.Supports(python) && second.Supports(python) }
	if spans(c.python) {
		return ""
	}
	return c.nearestPython(c.python, spans)
}

// runsSomewhere reports whether a release has a wheel for any Python that reprobox runs on.
func runsSomewhere(release axis.Release) bool {
	return slices.ContainsFunc(frameworks.Pythons, func(each frameworks.PythonRelease) bool { return release.Supports(each.Minor) })
}

// interpreters fetches the Pythons that a search has moved to of its own accord. One that cannot be had costs the
// search some answers, and is no reason to end it.
type interpreters struct {
	runner trial.Runner
	had    []string
	// offline is set once a download has failed. No other is tried after it.
	offline bool
}

func newInterpreters(runner trial.Runner, machine trial.Machine, usual string) *interpreters {
	return &interpreters{runner: runner, had: append(slices.Clone(machine.Pythons), usual)}
}

func (i *interpreters) mustFetch(spec trial.Spec) bool {
	return pyenv.IsVersion(spec.Environment.Python) && !slices.Contains(i.had, pyenv.Minor(spec.Environment.Python))
}

// lacking returns why a question's Python cannot be had, or "".
func (i *interpreters) lacking(ctx context.Context, q question) (string, error) {
	if q.Python == "" && q.name != frameworks.Python || !i.mustFetch(q.Spec) {
		return "", nil
	}
	python := q.Spec.Environment.Python
	if !i.offline {
		err := i.runner.Prepare(ctx, q.Spec)
		if err == nil || trial.Unbuildable(err) { // the trial says what is wrong
			i.had = append(i.had, python)
			return "", nil
		}
		if i.offline = pyenv.DownloadFailed(err); !i.offline {
			return "", err
		}
	}
	return fmt.Sprintf(noPython, python), nil
}
