package plan

import (
	"cmp"
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file tries the bad end with other runtime settings: on the CPU, with other environment variables and with other hash seeds.

var flipped = map[string]string{"0": "1", "1": "0"}

func (p *planner) hasOtherCause() bool {
	reseeded, _ := p.q.WithOtherSeeds(p.e, p.e.BadEnd)
	return reseeded != nil || slices.ContainsFunc(p.e.All(), func(r *ledger.Result) bool { return r.ChangesSetting() && r.Passes() })
}

func (p *planner) untried(t ledger.Trial) *ledger.Step {
	_, step := p.e.Ask(t)
	return step
}

// likelySettings tries the CPU, and the environment variables that the failure points at.
func (p *planner) likelySettings() *ledger.Step {
	if p.q.Code.Symptom.Compares() {
		return nil
	}
	if onCPU := p.e.BadEnd.Spec; p.e.UsedGPU() {
		onCPU.Device = trial.CPU
		if step := p.untried(ledger.Of(ledger.OnCPU, onCPU)); step != nil {
			return step
		}
	}
	return p.change(slices.DeleteFunc(p.q.Variables(), func(v schemas.Change) bool { return !p.q.PointsAt(v.Name) }))
}

func (p *planner) otherSettings() *ledger.Step { return p.change(p.q.Variables()) }

// change unsets some environment variables, all in one trial, and then flips each one whose value is 0 or 1.
func (p *planner) change(variables []schemas.Change) *ledger.Step {
	if len(variables) == 0 {
		return nil
	}
	step := p.untried(p.without(variables...))
	for _, v := range variables {
		if v.To = flipped[v.From]; v.To != "" {
			step = cmp.Or(step, p.untried(ledger.Of(ledger.VariableSet, p.e.BadEnd.Spec.WithVariable(v.Name, v.To), v)))
		}
	}
	return step
}

func (p *planner) without(variables ...schemas.Change) ledger.Trial {
	spec := p.e.BadEnd.Spec
	for _, v := range variables {
		spec = spec.WithoutVariable(v.Name)
	}
	return ledger.Of(ledger.VariablesUnset, spec, variables...)
}

// eachVariable finds which environment variables matter, once the code has passed with several of them unset.
func (p *planner) eachVariable() (step *ledger.Step) {
	for _, r := range p.e.All() {
		if r.Kind == ledger.VariablesUnset && r.Passes() {
			for _, v := range r.Changes {
				step = cmp.Or(step, p.change([]schemas.Change{v}))
			}
		}
	}
	return step
}

func (p *planner) hashSeeds() *ledger.Step {
	_, step := p.q.WithOtherSeeds(p.e, p.e.BadEnd)
	return step
}
