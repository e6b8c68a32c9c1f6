package question

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/suspects"
	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file has the trials that change no package: the device, the variables and the hash seed.

// SeedVariable sets the hash seed. All trials of a search have one, so that a set has the same order on every release.
const SeedVariable = "PYTHONHASHSEED"

const otherSeeds = 7

// Patience is the seconds for which one step goes on repeating the bad end.
const Patience = 120

// Seed returns the hash seed of a search's trials, or "" if the reporter or the user has set one.
func (q *Question) Seed(base trial.Spec) string {
	if q.Code.Environment[SeedVariable] != "" || envvars.Map(q.Spec.Variables.Set)[SeedVariable] != "" {
		return ""
	}
	return cmp.Or(envvars.Map(base.Variables.Set)[SeedVariable], strconv.Itoa(q.Code.Seed()))
}

// WithOtherSeeds looks for a hash seed with which a trial does not read as it does. It returns that result, or else the
// step that tries the seeds, or neither if they have been tried.
func (q *Question) WithOtherSeeds(e *ledger.Evidence, usual *ledger.Result) (*ledger.Result, *ledger.Step) {
	own := q.Seed(e.Base)
	if own == "" || q.Code.Symptom.Compares() {
		return nil, nil
	}
	step := e.Repeat(ledger.Of(ledger.OtherSeeds, usual.Spec), 0, usual.Reading())
	for number := 1; len(step.Specs) < otherSeeds; number++ {
		seed := strconv.Itoa(number)
		if seed == own {
			continue
		}
		t := ledger.Of(ledger.VariableSet, usual.Spec.WithVariable(SeedVariable, seed), schemas.Change{Name: SeedVariable, From: own, To: seed})
		if len(e.RunsOf(t.Spec)) > 0 {
			if r, more := e.Ask(t); more != nil || !r.IsOpen() && r.Reading() != usual.Reading() {
				return r, more
			}
		}
		step.Specs = append(step.Specs, t.Spec)
	}
	if step.Patience = Patience; e.Taken(ledger.OtherSeeds) != nil {
		return nil, nil
	}
	return nil, step
}

// Variables returns the captured ones that a trial may change. Any may move a measure, so that has none.
func (q *Question) Variables() (variables []schemas.Change) {
	given := envvars.Map(q.Spec.Variables.Set)
	for _, name := range slices.Sorted(maps.Keys(q.Code.Environment)) {
		value := q.Code.Environment[name]
		_, isGiven := given[name]
		if !isGiven && envvars.Allowed(name) && !envvars.OfMachine(name, value) && !envvars.UsualLocale(name, value) && !q.Code.Symptom.Compares() {
			variables = append(variables, schemas.Change{Name: name, From: value})
		}
	}
	return variables
}

// PointsAt reports whether the failure's message names a variable, or the variable is a setting of a package that the failure points at.
func (q *Question) PointsAt(variable string) bool {
	prefix, _, _ := strings.Cut(strings.ToLower(variable), "_")
	owner := suspects.Owner(q.Code, frameworks.Unalias(prefix))
	return strings.Contains(q.Code.Failure.Message, variable) || slices.Contains(q.Suspects.Pointed, owner)
}
