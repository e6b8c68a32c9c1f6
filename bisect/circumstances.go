package bisect

import (
	"context"
	"maps"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// blameNoVersion ends a search in which nothing passed, with what else it can learn. searched may be nil.
func (inv *investigation) blameNoVersion(ctx context.Context, why ground, searched *axis.Releases) (cleared noVersion, err error) {
	cleared.ground = why
	if cleared.passing, err = inv.tryCircumstances(ctx); err != nil {
		return cleared, err
	}
	if cleared.passing == nil && !inv.hasOtherCause() {
		reseeded, err := inv.passingSeed(ctx)
		if err != nil {
			return cleared, err
		}
		if reseeded != nil {
			cleared.passing = []*answer{reseeded}
		}
	}
	if cleared.passing != nil {
		if err := inv.examiner.confirm(ctx, append(slices.Clone(cleared.passing), inv.examiner.badEnd)...); err != nil {
			return cleared, err
		}
	}
	if searched != nil && inv.options.Versions == nil && searched.Name != frameworks.Python {
		cleared.newest, err = inv.tryNewest(ctx, searched)
	}
	return cleared, err
}

// hasOtherCause reports whether capture has shown a cause that no release would remove.
func (inv *investigation) hasOtherCause() bool { return inv.code.Diagnosed("no-gpu") }

// tryNewest asks about a package's newest release. It returns nil if none is newer than the bad end.
func (inv *investigation) tryNewest(ctx context.Context, searched *axis.Releases) (*answer, error) {
	all, err := inv.catalog.releases(ctx, searched.Name)
	if err != nil {
		return nil, err
	}
	h := history{name: searched.Name, releases: all}
	h.badEnd = max(0, h.position(searched.Points[searched.End()].Label))
	newer := newWalk(inv.layOut(h, h.newest(), searched.Base))
	if h.badEnd == h.newest() || newer.exhausted() {
		return nil, nil
	}
	return inv.examiner.askAt(ctx, newer.Axis, newer.floor)
}

// tryCircumstances returns the circumstances under which the bad end passes. A second call runs nothing.
func (inv *investigation) tryCircumstances(ctx context.Context) ([]*answer, error) {
	questions := inv.circumstances(inv.examiner.badEnd.Spec)
	inv.examiner.left = len(questions)
	var passing []*answer
	for _, q := range questions {
		a, err := inv.examiner.ask(ctx, q)
		if err != nil {
			return nil, err
		}
		if a.good() {
			passing = append(passing, a)
		}
	}
	return passing, nil
}

var flipped = map[string]string{"0": "1", "1": "0"}

// circumstances are the bad end on the CPU, and with each recorded variable unset or flipped.
func (inv *investigation) circumstances(end trial.Spec) []question {
	if inv.code.Symptom.Compares() { // any of them may move a measure, and that clears no release
		return nil
	}
	var questions []question
	add := func(role role, spec trial.Spec, changes ...schemas.Change) {
		questions = append(questions, question{role: role, Point: axis.Point{Spec: spec}, changes: changes})
	}
	if inv.examiner.needsGPU {
		spec := end
		spec.Device = trial.CPU
		add(onCPU, spec)
	}
	given := envvars.Map(inv.base.Variables.Set)
	for _, name := range slices.Sorted(maps.Keys(inv.code.Environment)) {
		value := inv.code.Environment[name]
		if _, isGiven := given[name]; isGiven || !envvars.Allowed(name) || envvars.OfMachine(name, value) || envvars.UsualLocale(name, value) {
			continue
		}
		add(variableUnset, end.WithoutVariable(name), schemas.Change{Name: name, From: value})
		if other := flipped[value]; other != "" {
			add(variableSet, end.WithVariable(name, other), schemas.Change{Name: name, From: value, To: other})
		}
	}
	return questions
}
