package matrix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/strategy/oldvalue"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/lab"
	"github.com/reprobox/reprobox/internal/trial/measure"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/schemas"
)

// This file replays a bundle about a value, time or memory, where a run means something only in comparison with another.

// comparesMachines reports whether the tasks compute a value in the same environment on several machines or devices.
func comparesMachines(symptom *schemas.Symptom, tasks []lab.Task) bool {
	key := func(task lab.Task) trial.Key { return trial.Spec{Environment: task.Spec.Environment}.Key() }
	return symptom != nil && symptom.Kind == schemas.Value && len(tasks) > 1 && !slices.ContainsFunc(tasks, func(task lab.Task) bool { return key(task) != key(tasks[0]) })
}

// withReferences gives each task its reference:
// the first task if machines are compared, and otherwise the captured packages on the task's own machine.
func withReferences(symptom *schemas.Symptom, tasks []lab.Task) []lab.Task {
	set := slices.Clone(tasks)
	for i, task := range tasks {
		reference := oldvalue.Captured(task.Spec)
		if comparesMachines(symptom, tasks) {
			set[i].Spec.Against = &tasks[0].Spec
		} else if reference.Key() != task.Spec.Key() {
			set[i].Spec.Against = &reference
		}
	}
	return set
}

// onlyMeasured marks a run inconclusive if it had no reference to be compared with.
func onlyMeasured(run *schemas.Replay) {
	if run.Measure != nil && run.Verdict == schemas.Reproduced {
		runner.Overrule(run, run.Reason+" One environment alone cannot show whether that is a regression.")
		run.Hints = append(run.Hints, "compare it with another release by passing --with NAME==VERSION, or bisect")
		run.Failure = nil
	}
}

// agreement returns the result of computing a value on several machines. The bug then is that the values differ.
func agreement(runs []schemas.Replay) *schemas.Replay {
	name := func(run schemas.Replay) string { return fmt.Sprintf("%s (%s)", run.Machine, run.Device) }
	var sentences []string
	for i := range runs {
		switch run := &runs[i]; run.Verdict {
		case schemas.Passed:
			run.Verdict, run.Match = schemas.Reproduced, schemas.Exact
			run.Reason = fmt.Sprintf("From %s to %s: %s", name(*run), name(runs[0]), measure.Changes(run.Measure.Changes))
			sentences = append(sentences, run.Reason)
		case schemas.Reproduced:
			run.Verdict, run.Match, run.Failure = schemas.Passed, "", nil
		}
	}
	whole := result(runs, finding{})
	switch {
	case sentences != nil:
		whole.Reason = "The machines disagree. " + strings.Join(sentences, " ")
	case whole.Verdict == schemas.Passed:
		whole.Reason = "The machines agree, apart from any rounding: " + runs[0].Measure.Summary + "."
	default:
		whole.Reason = "Could not tell whether the machines agree, since not all runs could be compared."
	}
	return whole
}
