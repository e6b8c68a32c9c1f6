// Package matrix runs a bundle in several ways, and finds what separates the runs that fail from those that pass.
package matrix

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/strategy/oldvalue"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/lab"
	"github.com/reprobox/reprobox/internal/trial/measure"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/schemas"
)

// Choices are the alternatives to combine. An empty list leaves the base task unchanged.
type Choices struct {
	On, Devices []string
	// Each holds requirements. The word latest means the newest release of the package that the
	// others name, or else of the first of Suspects.
	Each     []string
	Suspects func() []string
}

// Combine returns a task for every combination of the choices.
func Combine(base lab.Task, choices Choices) ([]lab.Task, error) {
	requirements, err := choices.requirements()
	if err != nil {
		return nil, err
	}
	var tasks []lab.Task
	for _, on := range orNothing(choices.On) {
		for _, requirement := range orNothing(requirements) {
			for _, device := range orNothing(choices.Devices) {
				task := base
				if requirement != "" {
					task.Spec.Environment.With = slices.Concat(base.Spec.Environment.With, trial.ParseChanges(requirement))
				}
				task.Spec.On, task.Spec.Device = on, strings.ToLower(strings.TrimSpace(device))
				tasks = append(tasks, task)
			}
		}
	}
	return tasks, nil
}

func orNothing(alternatives []string) []string {
	if len(alternatives) == 0 {
		return []string{""}
	}
	return alternatives
}

func (c Choices) requirements() ([]string, error) {
	const latest = "latest"
	at := slices.Index(c.Each, latest)
	if at < 0 {
		return c.Each, nil
	}
	names := c.Suspects()
	for _, other := range c.Each {
		if parsed, ok := pep508.Parse(other); ok && other != latest {
			names = []string{parsed.Name}
		}
	}
	if len(names) == 0 {
		return nil, hint.Add(errors.New("--each latest: the code uses no package"), "name a package, as in --each numpy==latest")
	}
	each := slices.Clone(c.Each)
	each[at] = names[0] + "==" + latest
	return each, nil
}

// Run runs each task once. With several tasks, the result lists all runs, and its own fields are those of the most significant run.
// A run that ends in an error counts as inconclusive. If all of them do, Run returns the first error.
func Run(ctx context.Context, b *schemas.Inspection, world oldvalue.World, tasks []lab.Task) (*schemas.Replay, error) {
	if comparesMachines(b.Symptom, tasks) {
		return RunForAnyChange(ctx, b, world, tasks)
	}
	return runAll(ctx, b, oldvalue.Around(world, b), tasks)
}

// RunForAnyChange is Run for a caller that looks for a change in a value, rather than its fix. Any value other than the reporter's passes.
func RunForAnyChange(ctx context.Context, b *schemas.Inspection, trials trial.Runner, tasks []lab.Task) (*schemas.Replay, error) {
	return runAll(ctx, b, measure.Wrap(trials, b.Symptom), tasks)
}

func runAll(ctx context.Context, b *schemas.Inspection, trials trial.Runner, tasks []lab.Task) (*schemas.Replay, error) {
	if len(tasks) == 0 {
		return nil, errors.New("the matrix has no runs")
	}
	for _, task := range tasks {
		if err := task.Spec.Validate(); err != nil {
			return nil, err
		}
	}
	if b.Symptom.Compares() {
		tasks = withReferences(b.Symptom, tasks)
	}
	l := lab.New(trials, lab.Options{})
	defer l.Close()
	results, errs := runTogether(ctx, l, b.Fingerprint, tasks)
	for i, run := range results {
		if run != nil && tasks[i].Spec.Against == nil {
			onlyMeasured(run)
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case !slices.Contains(errs, nil):
		return nil, errs[0]
	case len(tasks) == 1:
		return results[0], nil
	}
	var runs []schemas.Replay
	for i, run := range results {
		if errs[i] != nil {
			cause, hints := hint.Split(errs[i].Error())
			run = runner.Undecided(b.Digest, tasks[i].Spec, "It could not run: "+cause)
			run.Hints = hints
		}
		runs = append(runs, *run)
	}
	if comparesMachines(b.Symptom, tasks) {
		return agreement(runs), nil
	}
	return result(runs, compare(runs, b.Packages)), nil
}

// runTogether accepts a pass on a different platform from the reporter's if another run fails, since the platform may be the cause.
// If no run fails, such a pass proves nothing, and the tasks are run again under the usual rule.
func runTogether(ctx context.Context, l *lab.Lab, reporter schemas.Fingerprint, tasks []lab.Task) ([]*schemas.Replay, []error) {
	if len(tasks) == 1 {
		return l.RunAll(ctx, tasks)
	}
	compared := slices.Clone(tasks)
	for i := range compared {
		compared[i].Spec.AnyPlatform = true
	}
	results, errs := l.RunAll(ctx, compared)
	fails := func(run *schemas.Replay) bool { return run != nil && run.Verdict == schemas.Reproduced }
	isInDoubt := func(run *schemas.Replay) bool {
		return run != nil && run.IsGood() && runner.IsOnOtherPlatform(run, reporter)
	}
	if slices.ContainsFunc(results, fails) || !slices.ContainsFunc(results, isInDoubt) {
		return results, errs
	}
	return l.RunAll(ctx, tasks)
}
