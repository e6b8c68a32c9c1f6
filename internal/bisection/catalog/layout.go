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

// Horizon is the day on which the oldest Python that reprobox runs on came out. A search goes back to the releases of that day.
var Horizon = frameworks.Pythons[0].Released

// HorizonOf is the horizon or, for a reporter whose release is about that old itself, a year before that.
func HorizonOf(releases *axis.Releases) time.Time {
	if before := releases.Points[releases.End()].Released.AddDate(-1, 0, 0); before.Year() > 1 && before.Before(Horizon) && releases.Name != frameworks.Python {
		return before
	}
	return Horizon
}

// Floor returns the position that is farthest from an axis's end and still worth a trial.
// Of the horizon's series that is the last release, which is the likeliest to run.
func Floor(releases *axis.Releases) int {
	if releases.NewestFirst {
		return releases.Usual(axis.None, releases.End())[0]
	}
	floor := releases.LastBefore(HorizonOf(releases))
	point := releases.Points[floor]
	if ends := releases.SeriesEnds(floor, releases.End()); ends != nil && !point.Released.IsZero() && point.Released.Before(Horizon) && releases.Points[ends[0]].Series == point.Series {
		return ends[0]
	}
	return floor
}

// LayOut makes the axis of a history's releases, from a position to its bad end. It has the pre-releases
// that are bounds, and any other only if those are asked for.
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

// versionIn returns the version that a spec has without being asked for it, or "" if that is not known.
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

// choosePythons moves each release that has no wheel for the axis's Python to the nearest that it has one for.
func (c *Catalog) choosePythons(releases *axis.Releases) {
	// People mostly come from a release that ran on the Python which they have.
	const lessLikely = 0.4
	usual := c.PythonOf(releases.Base)
	for at, release := range releases.List[:releases.End()] {
		point := &releases.Points[at]
		if releases.Base.Environment.AllowBuild || release.Supports(usual) {
			// A pure wheel claims to run on Pythons that came long after it.
			if older := c.settledPython(usual, release.Uploaded, release.Supports); older != "" {
				point.Otherwise = new(c.moved(releases, at, older))
			}
		} else if other := c.nearestPython(usual, release.Supports); other != "" {
			*point = c.moved(releases, at, other)
			point.Odds *= lessLikely
		} else {
			point.Spare = true
		}
	}
}

// moved returns a point on another Python. The reporter's packages are too new for an older one, so all go back to the release's date.
func (c *Catalog) moved(releases *axis.Releases, at int, python string) axis.Point {
	point := releases.Points[at]
	point.Spec, point.Python, point.Otherwise = releases.Naming(at, releases.Base), python, nil
	env := &point.Spec.Environment
	env.Python = python
	if day := builder.DayAfter(releases.List[at].Release); !day.IsZero() && pep440.Compare(python, c.Python) < 0 {
		env.AsOf, env.Without = day, c.code.Loaded()
	}
	return point
}

// AllOn returns the same releases, each on one Python.
func (c *Catalog) AllOn(releases *axis.Releases, python string) *axis.Releases {
	there := *releases
	there.Points = slices.Clone(releases.Points)
	for at, release := range releases.List {
		if point := &there.Points[at]; point.Python == "" && python == c.PythonOf(releases.Base) {
			point.Otherwise = nil
		} else {
			*point = c.moved(releases, at, python)
		}
		there.Points[at].Spare = release.Spare || !release.Supports(python)
	}
	return &there
}
