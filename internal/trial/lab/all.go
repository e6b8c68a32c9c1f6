package lab

import (
	"context"
	"sync"

	"github.com/reprobox/reprobox/internal/machine/target"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// Task is a spec, and the receiver of its progress.
type Task struct {
	Spec     trial.Spec
	Progress trial.Progress
}

// RunAll runs a fixed list of tasks, and returns the result or the error of each. Tasks on one machine run in sequence, while different
// machines and a cluster's jobs run in parallel. A lost connection is a result here, because the other runs do not depend on it.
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

// queues groups the indexes of the tasks that must run in sequence.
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
