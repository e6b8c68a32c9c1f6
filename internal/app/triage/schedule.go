package triage

import (
	"context"
	"slices"
	"sync"
	"time"
)

// This file shares time and machines among many reports.

// shortestTurn is long enough to build an environment and run in it. A shorter turn would achieve nothing.
const shortestTurn = 30 * time.Second

// shareTime gives each job turns until it finishes or the deadline passes. Unfinished jobs get equal shares of the time, so a slow job
// cannot delay the others, but does get the time that they leave.
func shareTime(ctx context.Context, jobs []int, workers int, deadline time.Time, turn func(job int, limit time.Duration) (finished bool)) {
	var mutex sync.Mutex
	waiting := slices.Clone(jobs)
	// given has the time that each unfinished job has had in its earlier turns.
	given := map[int]time.Duration{}
	for _, job := range jobs {
		given[job] = 0
	}
	shortest := min(shortestTurn, time.Until(deadline)/10)
	next := func() (job int, limit time.Duration, found bool) {
		mutex.Lock()
		defer mutex.Unlock()
		left := time.Until(deadline)
		if len(waiting) == 0 || left <= 0 || ctx.Err() != nil {
			return 0, 0, false
		}
		job, waiting = waiting[0], waiting[1:]
		all := left * time.Duration(workers)
		for _, each := range given {
			all += each
		}
		return job, min(left, max(shortest, all/time.Duration(len(given))-given[job])), true
	}
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for job, limit, found := next(); found; job, limit, found = next() {
				started := time.Now()
				finished := turn(job, limit)
				mutex.Lock()
				if given[job] += time.Since(started); finished {
					delete(given, job)
				} else {
					waiting = append(waiting, job)
				}
				mutex.Unlock()
			}
		})
	}
	group.Wait()
}

// assign returns the indexes of the reports that each machine gets. A report stays on its earlier machine, where its environments are
// cached and its earlier runs are valid. A new report goes to the machine with the fewest reports.
func assign(names, machines []string, earlier map[string]string) map[string][]int {
	assigned := map[string][]int{}
	for i, name := range names {
		if machine, known := earlier[name]; known && slices.Contains(machines, machine) {
			assigned[machine] = append(assigned[machine], i)
		}
	}
	for i, name := range names {
		if machine, known := earlier[name]; !known || !slices.Contains(machines, machine) {
			machine = slices.MinFunc(machines, func(a, b string) int { return len(assigned[a]) - len(assigned[b]) })
			assigned[machine], earlier[name] = append(assigned[machine], i), machine
		}
	}
	return assigned
}
