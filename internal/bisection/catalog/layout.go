package catalog

import (
	"cmp"
	"slices"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/internal/trial/builder"
)

// Cutoff is the release date of the oldest Python that reprobox supports. A search goes back to the releases of that date.
var Cutoff = frameworks.Pythons[0].Released

// CutoffOf returns Cutoff, or the date a year before the reporter's release if that is earlier.
func CutoffOf(releases *axis.Releases) time.Time {
	if before := releases.Points[releases.End()].Released.AddDate(-1, 0, 0); before.Year() > 1 && before.Before(Cutoff) && releases.Name != frameworks.Python {
		return before
	}
	return Cutoff
}

// Floor returns the position that is farthest from an axis's bad end and still worth a trial.
// Within the series that was current at the cutoff, that is the last release, which is the likeliest to run.
func Floor(releases *axis.Releases) int {
	if releases.NewestFirst {
		return releases.Usual(axis.None, releases.End())[0]
	}
	floor := releases.LastBefore(CutoffOf(releases))
	point := releases.Points[floor]
	if ends := releases.SeriesEnds(floor, releases.End()); ends != nil && !point.Released.IsZero() && point.Released.Before(Cutoff) && releases.Points[ends[0]].Series == point.Series {
		return ends[0]
	}
	return floor
}

// LayOut builds the axis of a history's releases, from a position to its bad end.
// It includes a pre-release only if that is a bound or was listed by the user, or if pre-releases were requested.
func (c *Catalog) LayOut(h History, from int, base trial.Spec) *axis.Releases {
	var list []axis.Release
	for at := min(from, h.BadEnd); at <= max(from, h.BadEnd); at++ {
		release := h.Releases[at]
		preview := release.Version.IsPreRelease()
		if named := h.Given || at == h.BadEnd || release.Label == h.Good; preview && !named && !c.pre {
			continue
		}
		release.Spare = !h.Given && (release.Yanked || preview)
		list = append(list, release)
	}
	if from > h.BadEnd {
		slices.Reverse(list)
	}
	releases := axis.OfReleases(h.Name, list, from > h.BadEnd, base, c.versionIn(base, h.Name))
	if h.Name != frameworks.Python && !cuda.IsLibrary(h.Name) && !h.Given {
		c.choosePythons(releases)
	}
	return releases
}

// versionIn returns the version of a package that a spec gets without requesting one, or "" if that is not known.
func (c *Catalog) versionIn(spec trial.Spec, name string) string {
	if name == frameworks.Python {
		return c.PythonOf(spec)
	}
	env, own := spec.Environment, c.flags.Environment
	env.CUDA = own.CUDA
	if p := c.code.Package(name); p != nil && p.Use != "" && (trial.Spec{Environment: env}).Key() == (trial.Spec{Environment: own}).Key() {
		return cmp.Or(trial.CommitVersion(*p), pep440.Public(p.Version))
	}
	return ""
}

// choosePythons moves each release that has no wheel for the axis's Python to the nearest Python for which it has one.
func (c *Catalog) choosePythons(releases *axis.Releases) {
	// People usually upgrade from a release that ran on their current Python.
	const lessLikely = 0.4
	usual := c.PythonOf(releases.Base)
	for at, release := range releases.List[:releases.End()] {
		point := &releases.Points[at]
		if releases.Base.Environment.AllowBuild || release.Supports(usual) {
			// A pure-Python wheel claims to support Pythons that were released long after it.
			if older := c.fallbackPython(usual, release.Uploaded, release.Supports); older != "" {
				point.Fallback = new(c.onPython(releases, at, older))
			}
		} else if other := c.nearestPython(usual, release.Supports); other != "" {
			*point = c.onPython(releases, at, other)
			point.Odds *= lessLikely
		} else {
			point.Spare = true
		}
	}
}

// onPython returns a point moved to another Python.
// The reporter's packages are too new for an older Python, so on one they all go back to the release's date.
func (c *Catalog) onPython(releases *axis.Releases, at int, python string) axis.Point {
	point := releases.Points[at]
	point.Spec, point.Python, point.Fallback = releases.WithRelease(at, releases.Base), python, nil
	env := &point.Spec.Environment
	env.Python = python
	if day := builder.DayAfter(releases.List[at].Release); !day.IsZero() && pep440.Compare(python, c.Python) < 0 {
		env.AsOf, env.Without = day, c.code.Loaded()
	}
	return point
}

// AllOn returns the same releases, all on the given Python.
func (c *Catalog) AllOn(releases *axis.Releases, python string) *axis.Releases {
	there := *releases
	there.Points = slices.Clone(releases.Points)
	for at, release := range releases.List {
		if point := &there.Points[at]; point.Python == "" && python == c.PythonOf(releases.Base) {
			point.Fallback = nil
		} else {
			*point = c.onPython(releases, at, python)
		}
		there.Points[at].Spare = release.Spare || !release.Supports(python)
	}
	return &there
}
