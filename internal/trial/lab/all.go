package lab

import (
	"context"
	"sync"

	"github.com/reprobox/reprobox/internal/machine/target"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// Task is a spec, and who is told of its steps.
type Task struct {
	Spec     trial.Spec
	Progress trial.Progress
}

// RunAll runs tasks that are all known at the start, and returns for each its result or its error.
// Those on one machine take turns, and machines and a cluster's jobs work side by side. A lost
// machine is a result here, since the other runs do not depend on it.
func (l *Lab) RunAll(ctx context.Context, tasks []Task) ([]*schemas.Replay, []error) {
	runs, errs := make([]*schemas.Replay, len(tasks)), make([]error, len(tasks))
	var working sync.WaitGroup
	for _, queue := range queues(tasks) {
		working.Go(func() {
			for _, i := range queue {
				runs[i], errs[i] = l.runner.Run(ctx, tasks[i].Spec, tasks[i].Progress)
			}
		})
	}
	working.Wait()
	return runs, errs
}

// queues groups the positions of the tasks that must take turns.
func queues(tasks []Task) [][]int {
	var all [][]int
	byMachine := map[string]int{}
	for i, task := range tasks {
		machine := task.Spec.On
		if target.IsLocal(machine) {
			machine = target.Local
		}
		if at, known := byMachine[machine]; known && !target.IsBatch(machine) {
			all[at] = append(all[at], i)
			continue
		}
		byMachine[machine] = len(all)
		all = append(all, []int{i})
	}
	return all
}
