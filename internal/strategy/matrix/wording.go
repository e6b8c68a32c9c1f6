package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// result combines the runs. Its own fields are those of the run with the most significant verdict, and it has the hints of all runs.
func result(runs []schemas.Replay, found finding) *schemas.Replay {
	order := []schemas.Verdict{schemas.Reproduced, schemas.Different, schemas.Inconclusive, schemas.Passed}
	whole := slices.MinFunc(runs, func(a, b schemas.Replay) int { return slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict) })
	whole.Runs, whole.Reason, whole.Hints = runs, sentence(found, len(runs)), nil
	for _, run := range runs {
		for _, advice := range run.Hints {
			if !slices.Contains(whole.Hints, advice) {
				whole.Hints = append(whole.Hints, advice)
			}
		}
	}
	return &whole
}

func sentence(found finding, runs int) string {
	end := "."
	if found.undecided > 0 {
		end = fmt.Sprintf("; %d of the %d runs neither passed nor reproduced the failure.", found.undecided, runs)
	}
	failing, passing := describe(found.failing, found.cause), describe(found.passing, found.cause)
	switch {
	case found.undecided == runs:
		return "No run either passed or reproduced the failure."
	case found.passing == nil:
		return "It fails in every conclusive run, so nothing tried here makes a difference" + end
	case found.failing == nil:
		return "It passes in every conclusive run" + end
	case len(found.cause) == 1:
		return fmt.Sprintf("It fails with %s, and passes with %s%s", strings.Join(failing, " or "), strings.Join(passing, " or "), end)
	case len(found.cause) == 2:
		return "It fails only with " + strings.Join(failing, ", or ") + end
	}
	return "Nothing that reprobox records separates the failing runs from the passing ones, so the failure may be flaky" + end
}

// describe returns the distinct values that some traits have among the runs.
func describe(runs []schemas.Replay, some []trait) []string {
	var values []string
	for _, run := range runs {
		var parts []string
		for _, each := range some {
			parts = append(parts, each.words(run))
		}
		if value := strings.Join(parts, " together with "); !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values
}

func (t trait) words(run schemas.Replay) string {
	switch value := t.of(run); t.kind {
	case deviceTrait:
		return "the " + strings.ToUpper(value)
	case packageTrait:
		return t.name + " " + cmp.Or(value, "absent")
	case factTrait:
		return t.name + " " + cmp.Or(value, "none")
	default:
		return value
	}
}
