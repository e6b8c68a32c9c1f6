package axis

import (
	"maps"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/trial"
)

// Release is a release that can be asked for.
type Release struct {
	pyindex.Release
	Label string
	// Requirement is an entry of a spec's With: a pin, or a wheel's file.
	Requirement string
	Spare       bool
}

// Releases is the axis of one package's releases, in a spec that is otherwise fixed.
type Releases struct {
	Axis
	Base trial.Spec
	// List has the release of each point.
	List []Release
}

// OfReleases lays out releases in the order given. inBase is the version that the base has without
// being asked, or "". That point replaces nothing, so its trial takes the reporter's very packages.
func OfReleases(name string, list []Release, base trial.Spec, inBase string) *Releases {
	a := &Releases{Axis: Axis{Name: name}, Base: base, List: list}
	base.Environment.Pins = maps.Clone(base.Environment.Pins)
	delete(base.Environment.Pins, name)
	for _, release := range list {
		point := Point{Label: release.Label, Spec: base, Spare: release.Spare, Released: release.Uploaded, Bytes: release.Size, Yanked: release.Yanked}
		if inBase == "" || release.Requirement != name+"=="+release.Label || !pep440.Same(release.Label, inBase) {
			point.Spec = base.With(release.Requirement)
		}
		a.Points = append(a.Points, point)
	}
	return a
}

// Holding returns the base with the release at a position asked for by name, so that it stays while other packages move.
func (a *Releases) Holding(at int) trial.Spec { return a.Base.With(a.List[at].Requirement) }
