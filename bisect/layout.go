package bisect

import (
	"fmt"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
)

// layOut makes the axis of a history's releases, from a position to its bad end.
func (inv *investigation) layOut(h history, from int, base trial.Spec) *axis.Releases {
	python := inv.catalog.python
	if pyenv.IsVersion(base.Environment.Python) {
		python = pyenv.Minor(base.Environment.Python)
	}
	byHand := inv.options.Versions != nil
	var list []axis.Release
	for at := min(from, h.badEnd); at <= max(from, h.badEnd); at++ {
		release := h.releases[at]
		preview := release.Version.IsPreRelease()
		named := byHand || at == h.badEnd || at == from && inv.options.Good != ""
		if preview && !named && !inv.options.Pre {
			continue
		}
		installable := base.Environment.AllowBuild || release.Supports(python)
		release.Spare = !byHand && (release.Yanked || preview || !installable)
		list = append(list, release)
	}
	newestFirst := from > h.badEnd
	if newestFirst {
		slices.Reverse(list)
	}
	var inBase string
	if p := findPackage(inv.code, h.name); p != nil && p.Use != "" && base.Key() == inv.base.Key() {
		inBase = pep440.Public(p.Version)
	}
	releases := axis.OfReleases(h.name, list, base, inBase)
	releases.NewestFirst = newestFirst
	return releases
}

// pythonSpanning returns a Python that has wheels of two releases, where the usual one has not, or "".
// It prefers one that the machine has, since any other must be fetched.
func (c *catalog) pythonSpanning(first, second axis.Release) string {
	spans := func(python string) bool { return first.Supports(python) && second.Supports(python) }
	if spans(c.python) {
		return ""
	}
	others := c.otherPythons()
	for _, pythons := range [][]string{c.installed(others), others} {
		if at := slices.IndexFunc(pythons, spans); at >= 0 {
			return pythons[at]
		}
	}
	return ""
}

// pythonReachingBack returns the installed Python that has wheels of the bad end and of the most
// releases before it, where that is not the usual one, or "". A guess is not worth fetching a Python for.
func (c *catalog) pythonReachingBack(h history) string {
	reach := func(python string) (count int) {
		for _, release := range h.releases[:h.badEnd+1] {
			if release.Supports(python) && h.releases[h.badEnd].Supports(python) {
				count++
			}
		}
		return count
	}
	best, most := "", reach(c.python)
	for _, python := range c.installed(c.otherPythons()) {
		if count := reach(python); count > most {
			best, most = python, count
		}
	}
	return best
}

// otherPythons lists the minor versions that a search may move to, the nearest first. There are none if the user chose one.
func (c *catalog) otherPythons() []string {
	const oldest, farthest = 8, 9
	if c.options.Replay.Python != "" {
		return nil
	}
	var usual int
	_, _ = fmt.Sscanf(c.python, "3.%d", &usual) // a trial reports a Python that is no version
	var pythons []string
	for distance := 1; distance <= farthest; distance++ {
		for _, minor := range []int{usual - distance, usual + distance} {
			if minor >= oldest {
				pythons = append(pythons, fmt.Sprint("3.", minor))
			}
		}
	}
	return pythons
}

func (c *catalog) installed(pythons []string) []string {
	return slices.DeleteFunc(slices.Clone(pythons), func(python string) bool { return !slices.Contains(c.machine.Pythons, python) })
}
