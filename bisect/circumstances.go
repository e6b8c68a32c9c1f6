package bisect

import (
	"context"
	"maps"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/schemas"
)

// blameNoVersion ends a search in which nothing passed, with what else it can learn. searched may be nil.
func (inv *investigation) blameNoVersion(ctx context.Context, why ground, searched *axis.Releases) (cleared noVersion, err error) {
	cleared.ground = why
	if cleared.passing, err = inv.tryCircumstances(ctx); err != nil {
		return cleared, err
	}
	if searched != nil && inv.options.Versions == nil {
		cleared.newest, err = inv.tryNewest(ctx, searched)
	}
	return cleared, err
}

// tryNewest asks about a package's newest release. It returns nil if none is newer than the bad end.
func (inv *investigation) tryNewest(ctx context.Context, searched *axis.Releases) (*answer, error) {
	all, err := inv.catalog.releases(ctx, searched.Name)
	if err != nil {
		return nil, err
	}
	h := history{name: searched.Name, releases: all}
	newestFirst := inv.layOut(h, h.newest(), searched.Base)
	newest := questionAt(newestFirst.Axis, newestFirst.Usual(axis.None, newestFirst.End())[0])
	if pep440.Compare(newest.Label, searched.Points[searched.End()].Label) <= 0 {
		return nil, nil
	}
	return inv.examiner.ask(ctx, newest)
}

// tryCircumstances returns the circumstances under which the bad end passes. A second call runs nothing.
func (inv *investigation) tryCircumstances(ctx context.Context) ([]*answer, error) {
	questions := inv.circumstances()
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
	reseeded, err := inv.trySeeds(ctx, inv.examiner.badEnd, (*answer).good)
	if err != nil {
		return nil, err
	}
	if reseeded != nil {
		passing = append(passing, reseeded)
	}
	if passing == nil {
		return nil, nil
	}
	for _, a := range append(slices.Clone(passing), inv.examiner.badEnd) {
		if !a.confirmed {
			if err := inv.examiner.confirm(ctx, a); err != nil {
				return nil, err
			}
		}
	}
	return passing, nil
}

var flipped = map[string]string{"0": "1", "1": "0"}

// circumstances are the bad end on the CPU, and with each recorded variable unset or flipped.
func (inv *investigation) circumstances() []question {
	end := inv.examiner.badEnd
	var questions []question
	add := func(role role, spec trial.Spec, changes ...schemas.Change) {
		questions = append(questions, question{role: role, Point: axis.Point{Spec: spec}, changes: changes})
	}
	if runner.UsedGPU(end.run) {
		spec := end.Spec
		spec.Device = trial.CPU
		add(onCPU, spec)
	}
	given := envvars.Map(inv.base.Variables.Set)
	for _, name := range slices.Sorted(maps.Keys(inv.code.Environment)) {
		value := inv.code.Environment[name]
		if _, isGiven := given[name]; isGiven || !envvars.Allowed(name) || envvars.OfMachine(name, value) || envvars.UsualLocale(name, value) {
			continue
		}
		add(variableUnset, end.Spec.WithoutVariable(name), schemas.Change{Name: name, From: value})
		if other := flipped[value]; other != "" {
			add(variableSet, end.Spec.WithVariable(name, other), schemas.Change{Name: name, From: value, To: other})
		}
	}
	return questions
}
