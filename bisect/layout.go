package bisect

import (
	"cmp"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/internal/trial/builder"
)

// layOut makes the axis of a history's releases, from a position to its bad end.
func (inv *investigation) layOut(h history, from int, base trial.Spec) *axis.Releases {
	byHand := inv.options.Versions != nil
	var list []axis.Release
	for at := min(from, h.badEnd); at <= max(from, h.badEnd); at++ {
		release := h.releases[at]
		preview := release.Version.IsPreRelease()
		named := byHand || at == h.badEnd || at == from && inv.options.Good != ""
		if preview && !named && !inv.options.Pre {
			continue
		}
		release.Spare = !byHand && (release.Yanked || preview)
		list = append(list, release)
	}
	newestFirst := from > h.badEnd
	if newestFirst {
		slices.Reverse(list)
	}
	var inBase string
	if h.name == frameworks.Python {
		inBase = inv.catalog.pythonOf(base)
	} else if p := findPackage(inv.code, h.name); p != nil && p.Use != "" && base.Key() == inv.base.Key() {
		inBase = cmp.Or(trial.CommitVersion(*p), pep440.Public(p.Version))
	}
	releases := axis.OfReleases(h.name, list, base, inBase)
	releases.NewestFirst = newestFirst
	if h.name != frameworks.Python && !cuda.IsLibrary(h.name) && !byHand {
		inv.choosePythons(releases)
	}
	return releases
}

// choosePythons moves each release that has no wheel for the axis's Python to the nearest that it has one for.
func (inv *investigation) choosePythons(releases *axis.Releases) {
	// People mostly come from a release that ran on the Python which they have.
	const lessLikely = 0.4
	usual := inv.catalog.pythonOf(releases.Base)
	for at, release := range releases.List[:releases.End()] {
		point := &releases.Points[at]
		if releases.Base.Environment.AllowBuild || release.Supports(usual) {
			// A pure wheel claims to run on Pythons that came long after it.
			older := inv.catalog.settledPython(usual, release.Uploaded, release.Supports)
			if older != "" {
				otherwise := inv.moved(releases, at, older)
				point.Otherwise = &otherwise
			}
		} else if other := inv.catalog.nearestPython(usual, release.Supports); other != "" {
			*point = inv.moved(releases, at, other)
			point.Odds *= lessLikely
		} else {
			point.Spare = true
		}
	}
}

// moved returns a point on another Python. The reporter's packages are too new for an older one, so all go back to the release's date.
func (inv *investigation) moved(releases *axis.Releases, at int, python string) axis.Point {
	point := releases.Points[at]
	point.Spec, point.Python, point.Otherwise = releases.Naming(at, releases.Base), python, nil
	env := &point.Spec.Environment
	env.Python = python
	if day := builder.DayAfter(releases.List[at].Release); !day.IsZero() && pep440.Compare(python, inv.catalog.python) < 0 {
		env.AsOf, env.Without = day, inv.code.Loaded()
	}
	return point
}

// allOn returns the same releases, each on one Python.
func (inv *investigation) allOn(releases *axis.Releases, python string) *axis.Releases {
	there := *releases
	there.Points = slices.Clone(releases.Points)
	for at, release := range releases.List {
		there.Points[at] = inv.moved(releases, at, python)
		there.Points[at].Spare = release.Spare || !release.Supports(python)
	}
	return &there
}
