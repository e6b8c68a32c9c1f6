package catalog

import (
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

// PythonOf returns the minor version that a spec runs on.
func (c *Catalog) PythonOf(spec trial.Spec) string {
	if pyenv.IsVersion(spec.Environment.Python) {
		return pyenv.Minor(spec.Environment.Python)
	}
	return c.Python
}

// pythonReleases lists the known, the installed and the default minor versions as if they were a package's releases.
func (c *Catalog) pythonReleases() []axis.Release {
	released := map[string]time.Time{}
	for _, minor := range append(slices.Clone(c.Machine.Pythons), c.Python) {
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
	return all
}

// otherPythons lists the minor versions that a search may switch to from usual, the nearest first.
// Installed versions come before those that must be downloaded. There are none if the user chose a Python.
func (c *Catalog) otherPythons(usual string) []string {
	if c.flags.Environment.Python != "" {
		return nil
	}
	if known, ok := c.pythons[usual]; ok {
		return known
	}
	var installed, others []string
	all := c.Releases(frameworks.Python)
	here := slices.IndexFunc(all, func(r axis.Release) bool { return r.Label == usual })
	for distance := 1; distance < len(all); distance++ {
		for _, at := range []int{here - distance, here + distance} {
			switch {
			case at < 0 || at >= len(all):
			case slices.Contains(c.Machine.Pythons, all[at].Label):
				installed = append(installed, all[at].Label)
			default:
				others = append(others, all[at].Label)
			}
		}
	}
	c.pythons[usual] = append(installed, others...)
	return c.pythons[usual]
}

// nearestPython returns another Python that fits, or "".
func (c *Catalog) nearestPython(usual string, fits func(python string) bool) string {
	others := c.otherPythons(usual)
	if at := slices.IndexFunc(others, fits); at >= 0 {
		return others[at]
	}
	return ""
}

// PythonAsOf returns an older Python that fits, if usual had not been released by day. Otherwise it returns "".
func (c *Catalog) PythonAsOf(usual string, day time.Time, fits func(python string) bool) string {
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

// fallbackPython is PythonAsOf for a trial that could not be tested. It also treats a Python as too new in its first months, since
// frameworks take that long to support it: torch 1.13 has wheels for 3.11 that cannot be imported.
func (c *Catalog) fallbackPython(usual string, day time.Time, fits func(python string) bool) string {
	const monthsToSettle = 6
	if older := c.PythonAsOf(usual, day, fits); older != "" || day.IsZero() {
		return older
	}
	return c.PythonAsOf(usual, day.AddDate(0, -monthsToSettle, 0), fits)
}

// PythonSpanning returns a Python for which both releases have wheels. It returns "" if the default Python will do, or if there is none.
func (c *Catalog) PythonSpanning(first, second axis.Release) string {
	spans := func(python string) bool { return first.Supports(python) && second.Supports(python) }
	if spans(c.Python) {
		return ""
	}
	return c.nearestPython(c.Python, spans)
}

// RunsSomewhere reports whether a release has a wheel for any Python that reprobox supports.
func RunsSomewhere(release axis.Release) bool {
	return slices.ContainsFunc(frameworks.Pythons, func(each frameworks.PythonRelease) bool { return release.Supports(each.Minor) })
}
