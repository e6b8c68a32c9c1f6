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

// This file has the trials that change a runtime setting and no package: environment variables and the hash seed.

// SeedVariable sets the hash seed. All trials of a search use the same seed, so that sets iterate in the same order on every release.
const SeedVariable = "PYTHONHASHSEED"

const otherSeeds = 7

// MaxRepeatSeconds limits how long one step keeps repeating the bad end.
const MaxRepeatSeconds = 120

// Seed returns the hash seed of a search's trials, or "" if the reporter or the user has set the seed explicitly.
func (q *Question) Seed(base trial.Spec) string {
	if q.Code.Environment[SeedVariable] != "" || envvars.Map(q.Spec.Variables.Set)[SeedVariable] != "" {
		return ""
	}
	return cmp.Or(envvars.Map(base.Variables.Set)[SeedVariable], strconv.Itoa(q.Code.Seed()))
}

// WithOtherSeeds looks for a hash seed that changes the status of the trial usual.
// It returns the result with that seed, or the step that tries the seeds, or nil for both if no seed made a difference.
func (q *Question) WithOtherSeeds(e *ledger.Evidence, usual *ledger.Result) (*ledger.Result, *ledger.Step) {
	own := q.Seed(e.Base)
	if own == "" || q.Code.Symptom.Compares() {
		return nil, nil
	}
	step := e.Repeat(ledger.Of(ledger.OtherSeeds, usual.Spec), 0, usual.Status())
	for number := 1; len(step.Specs) < otherSeeds; number++ {
		seed := strconv.Itoa(number)
		if seed == own {
			continue
		}
		t := ledger.Of(ledger.VariableSet, usual.Spec.WithVariable(SeedVariable, seed), schemas.Change{Name: SeedVariable, From: own, To: seed})
		if len(e.RunsOf(t.Spec)) > 0 {
			if r, more := e.Ask(t); more != nil || !r.IsUndecided() && r.Status() != usual.Status() {
				return r, more
			}
		}
		step.Specs = append(step.Specs, t.Spec)
	}
	if step.MaxSeconds = MaxRepeatSeconds; e.EntryOf(ledger.OtherSeeds) != nil {
		return nil, nil
	}
	return nil, step
}

// Variables returns the captured environment variables that a trial may change.
// It returns none for a value, time or memory bug, since almost any variable can affect a measurement.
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

// PointsAt reports whether the error message names an environment variable, or the variable configures a package that the
// failure points at.
func (q *Question) PointsAt(variable string) bool {
	prefix, _, _ := strings.Cut(strings.ToLower(variable), "_")
	owner := suspects.Owner(q.Code, frameworks.Unalias(prefix))
	return strings.Contains(q.Code.Failure.Message, variable) || slices.Contains(q.Suspects.Pointed, owner)
}
