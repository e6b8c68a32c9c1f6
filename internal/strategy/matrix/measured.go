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

// This file replays a bundle about a value, time or memory, where a run says something only beside another.

// comparesPlaces reports whether tasks ask for one environment's value on several machines or devices.
func comparesPlaces(symptom *schemas.Symptom, tasks []lab.Task) bool {
	key := func(task lab.Task) trial.Key { return trial.Spec{Environment: task.Spec.Environment}.Key() }
	return symptom != nil && symptom.Kind == schemas.Value && len(tasks) > 1 && !slices.ContainsFunc(tasks, func(task lab.Task) bool { return key(task) != key(tasks[0]) })
}

// withReferences sets each task against the first where places are compared, and else against the captured packages in its own place.
func withReferences(symptom *schemas.Symptom, tasks []lab.Task) []lab.Task {
	set := slices.Clone(tasks)
	for i, task := range tasks {
		reference := oldvalue.Captured(task.Spec)
		if comparesPlaces(symptom, tasks) {
			set[i].Spec.Against = &tasks[0].Spec
		} else if reference.Key() != task.Spec.Key() {
			set[i].Spec.Against = &reference
		}
	}
	return set
}

// onlyMeasured takes the verdict from a run that had nothing to be compared with.
func onlyMeasured(run *schemas.Replay) {
	if run.Measure != nil && run.Verdict == schemas.Reproduced {
		runner.Overrule(run, run.Reason+" One environment alone cannot tell whether that is a regression: compare it with --with NAME==VERSION, or bisect.")
		run.Failure = nil
	}
}

// agreement is the result of one value in several places. There the bug is that they differ.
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
		whole.Reason = "The machines agree, but for any rounding: " + runs[0].Measure.Summary + "."
	default:
		whole.Reason = "Could not tell whether the machines agree, since not all runs gave an answer."
	}
	return whole
}
