package axis

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/trial"
)

// Release is a release that can be asked for.
type Release struct {
	pyindex.Release
	Label string
	// Change installs the release. It is zero for a release of Python.
	Change trial.Change
	Spare  bool
}

// Releases is the axis of one package's releases, in a spec that is otherwise fixed.
type Releases struct {
	Axis
	Base trial.Spec
	// List has the release of each point.
	List []Release
}

// OfReleases returns an axis of releases, in the order given. inBase is the version that the base spec installs by default, or
// "". That point replaces nothing, so its trial gets exactly the reporter's packages.
func OfReleases(name string, list []Release, newestFirst bool, base trial.Spec, inBase string) *Releases {
	a := &Releases{Axis: Axis{Name: name, NewestFirst: newestFirst}, Base: base, List: list}
	base.Environment.Pins = maps.Clone(base.Environment.Pins)
	delete(base.Environment.Pins, name)
	for _, release := range list {
		point := Point{
			Label: release.Label, Spec: base, Spare: release.Spare, Series: pep440.Series(release.Version.BaseVersion(), 2),
			Released: release.Uploaded, Bytes: release.Size, Yanked: release.Yanked,
		}
		if inBase == "" || !release.Listed(name) || !pep440.Same(release.Label, inBase) {
			point.Spec = release.in(base)
		}
		a.Points = append(a.Points, point)
	}
	a.weigh()
	return a
}

// Listed reports whether this is an ordinary release of the package on the index, rather than a file or a nightly.
func (r Release) Listed(name string) bool {
	return r.Change.Name == "" || r.Change == trial.Release(name, r.Label)
}

func (r Release) in(base trial.Spec) trial.Spec {
	if r.Change.Name != "" {
		return base.With(r.Change)
	}
	base.Environment.Python, base.Environment.Flexible = r.Label, true
	return base
}

// weigh sets the odds of each step. They fall with the distance from the failing release, because most bugs are reported soon
// after they are introduced. Among a dozen series, the nearest has half of the odds.
func (a *Releases) weigh() {
	const falloff = 1.5
	seriesAway := 0
	for at := a.End(); at > 0; at-- {
		odds := StepOdds(a.Points[at-1].Series, a.Points[at].Series)
		if a.NewestFirst { // a fix can be in any kind of release
			odds = math.Cbrt(odds)
		}
		a.Points[at].Odds = odds / math.Pow(float64(1+seriesAway), falloff)
		if a.Points[at-1].Series != a.Points[at].Series {
			seriesAway++
		}
	}
}

// StepOdds returns how likely the step between the releases of two series is to change a result. Most breaks come at an X.Y.0.
func StepOdds(from, to string) float64 {
	const patch, minor, major = 0.06, 1, 6
	byYear := len(pep440.Series(to, 1)) >= 4
	switch {
	case from == to:
		return patch
	case pep440.Series(from, 1) == pep440.Series(to, 1) || byYear:
		return minor
	}
	return major
}

// WithRelease returns a spec that explicitly requests the release at a position, so that it is kept when other packages change.
func (a *Releases) WithRelease(at int, spec trial.Spec) trial.Spec {
	return a.List[at].in(spec)
}

// Position returns a version's position on the axis, or None.
func (a *Releases) Position(version string) int {
	return Position(a.List, version)
}

// Position returns a version's position in a list of releases, or None.
func Position(releases []Release, version string) int {
	if at := slices.IndexFunc(releases, func(r Release) bool { return r.Label == version }); at != None {
		return at
	}
	wanted, err := pep440.Parse(version)
	return slices.IndexFunc(releases, func(r Release) bool { return err == nil && r.Version.Equal(wanted) })
}

// Before returns the position of the last release before the end that is not spare, or None.
func (a *Releases) Before() int {
	if usual := a.Usual(None, a.End()); len(usual) > 1 {
		return usual[len(usual)-2]
	}
	return None
}

// LastBefore returns the position of the last release before a date, skipping spare ones. If there is none, it returns the first position.
func (a *Releases) LastBefore(day time.Time) int {
	usual := a.Usual(None, a.End())
	found := usual[0]
	for _, at := range usual {
		if released := a.Points[at].Released; !released.IsZero() && released.Before(day) {
			found = at
		}
	}
	return found
}
