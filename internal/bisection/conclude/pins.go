package conclude

import (
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file finds the trial whose packages the reporter can install.

// findInstallable returns a passing result that an ordinary install into the bad end's environment would produce, or nil.
// A boundary's passing side may not qualify: it may override requirements, or omit packages that the reporter had loaded.
func (j *judge) findInstallable(b *Boundary) *ledger.Result {
	end, flags := j.e.BadEnd, j.q.Spec.Environment
	if b.Passing.RanOn() != end.RanOn() && b.Fix != nil && b.Fix.Proven {
		b = b.Fix
	}
	isReporters := end.Spec.Environment.Python == flags.Python && j.q.Bad == "" && j.q.Versions == nil && b.Passing.Spec.Environment.Image == flags.Image
	if !isReporters || b.Passing.RanOn() != end.RanOn() || cuda.IsLibrary(b.Releases.Name) {
		return nil
	}
	isForced := len(b.Passing.Spec.Environment.Pins) > len(flags.Pins)
	if !isForced && j.hasAllLoaded(b.Passing) {
		return b.Passing
	}
	all := slices.DeleteFunc(ledger.Differences(end, b.Passing), func(c schemas.Change) bool { return !pep508.Pinnable(c.Name, c.To) })
	choices := [][]schemas.Change{all}
	if isForced {
		var culprits []schemas.Change
		for _, each := range append([]*Boundary{b}, b.Independent...) {
			culprits = append(culprits, schemas.Change{Name: each.Releases.Name, To: each.Passing.Label})
		}
		choices = [][]schemas.Change{culprits, all}
	}
	for _, changes := range choices {
		spec := j.e.Base
		for _, change := range changes {
			spec = spec.With(trial.Release(change.Name, pep440.Public(change.To)))
		}
		r := j.ask(ledger.Of(ledger.Installed, spec, changes...))
		if j.confirmMargin(r); r == nil || r.Passes() && j.hasAllLoaded(r) {
			return r
		}
	}
	return nil
}

func (j *judge) hasAllLoaded(r *ledger.Result) bool {
	return !slices.ContainsFunc(j.q.Code.Loaded(), func(name string) bool { return r.Version(name) == "" && j.e.BadEnd.Version(name) != "" })
}
