// Package lab sits between a strategy and its runner. It runs each spec only once unless a repeat is requested,
// prefetches the trials that may be needed next, and resumes from a record.
package lab

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/machine/target"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/schemas"
)

const (
	// batchJobs is how many jobs are submitted to a cluster at once by default.
	batchJobs = 3
	maxJobs   = 64
	// A run that takes longer than this may well use the whole machine.
	lightSeconds = 30
)

// Options configure a Lab. All are optional.
type Options struct {
	// Jobs is how many trials may run at once. By default that is one, or three on a cluster.
	Jobs int
	// Capacity is the default for Jobs once trials are known to be short, sandboxed and not to use a GPU.
	Capacity int
	// Exclusive means that nothing else runs during the requested trial, because it is being measured.
	Exclusive bool
	// Record keeps each result, and supplies those of an interrupted run.
	Record *Record
	// Progress receives the steps of the trial that is being waited for.
	Progress trial.Progress
}

// Lab runs the trials of one strategy. It is not safe for concurrent use.
type Lab struct {
	runner  trial.Runner
	options Options
	runs    map[runID]*job
	builds  map[trial.Key]*job
	// parallel is set once a run has shown that trials do not use a GPU, which they would have to share.
	parallel bool
	// light is set once a run has shown that parallel trials would barely affect each other.
	light bool
	// point is the failure point of a search's calibration run. Every later run is compared with it.
	point      *schemas.Point
	calibrated bool
	working    sync.WaitGroup
	// ended has a signal if some job has ended since it was last read.
	ended chan struct{}
}

// runID names a spec's first run, or one of its repeats.
type runID struct {
	spec   trial.Key
	repeat int
}

// Result is one run. It is shared between callers, so it must not be modified.
type Result struct {
	*schemas.Replay
	// Resumed means that it comes from the record.
	Resumed bool
}

// New returns a Lab, which must be closed.
func New(runner trial.Runner, options Options) *Lab {
	return &Lab{runner: runner, options: options, runs: map[runID]*job{}, builds: map[trial.Key]*job{}, ended: make(chan struct{}, 1)}
}

// Close cancels unfinished work, and waits for it to stop.
func (l *Lab) Close() {
	l.abandonAllBut(nil)
	l.working.Wait()
}

// Calibrate takes a run that is typical of those to come. Until then, or if that run used a GPU, trials on one
// machine run one at a time. It reports false if that is fewer than the user's Jobs.
func (l *Lab) Calibrate(spec trial.Spec, typical *schemas.Replay) bool {
	if l.calibrated = true; spec.Margin > 0 {
		l.point = typical.Point
	}
	l.parallel = !runner.UsedGPU(typical)
	raised := typical.Failure != nil && typical.Failure.Kind == schemas.Exception // parallel runs could cause a hang or a crash
	isolated := typical.Isolation.Mechanism != sandbox.None && !spec.Limits.AllowNetwork
	l.light = l.parallel && raised && isolated && typical.RunSeconds < lightSeconds && spec.Limits.Timeout == 0
	return l.options.Exclusive || l.Jobs(spec) >= min(l.options.Jobs, maxJobs)
}

// Jobs returns how many trials like this one may run at once.
func (l *Lab) Jobs(spec trial.Spec) int {
	batch := target.IsBatch(spec.On) // each job has its own GPUs
	switch {
	case l.options.Exclusive:
		return 1
	case batch && l.options.Jobs == 0:
		return batchJobs
	case l.light && l.options.Jobs == 0:
		return max(1, l.options.Capacity)
	case batch || l.parallel:
		return min(max(1, l.options.Jobs), maxJobs)
	}
	return 1
}

// Wanted is one run: a spec's first, or one of its repeats.
type Wanted struct {
	Spec   trial.Spec
	Repeat int
}

func (w Wanted) id() runID { return runID{w.Spec.Key(), w.Repeat} }

// Begin starts a run, for a caller that has other things to do before it waits for it.
func (l *Lab) Begin(ctx context.Context, wanted Wanted) {
	if id := wanted.id(); l.runs[id] == nil && !l.options.Exclusive && l.running(nil) < l.Jobs(wanted.Spec) {
		l.runs[id] = l.start(ctx, wanted.Spec, id, l.options.Progress)
	}
}

// Run returns a spec's first run. ahead holds the specs that may be requested next, the most likely first.
func (l *Lab) Run(ctx context.Context, spec trial.Spec, ahead ...trial.Spec) (Result, error) {
	var next []Wanted
	for _, each := range ahead {
		next = append(next, Wanted{Spec: each})
	}
	return l.Await(ctx, Wanted{Spec: spec}, next)
}

// Await returns a run. While it waits, it fills any free slot with the runs in ahead, in order.
func (l *Lab) Await(ctx context.Context, wanted Wanted, ahead []Wanted) (Result, error) {
	id := wanted.id()
	keys := []trial.Key{id.spec}
	for _, next := range ahead {
		keys = append(keys, next.Spec.Key())
	}
	l.abandonAllBut(keys)

	if l.runs[id] == nil {
		// Prefetched runs may fill every slot, and the requested run has priority.
		if l.running(nil) >= l.Jobs(wanted.Spec) {
			l.abandonAllBut(keys[:1])
		}
		l.runs[id] = l.start(ctx, wanted.Spec, id, l.options.Progress)
	}
	asked := l.runs[id]
	for waiting := !asked.result.Resumed; waiting; {
		for i := 0; i < len(ahead) && !l.options.Exclusive; i++ {
			l.prefetch(ctx, asked, ahead[i].Spec, runID{keys[i+1], ahead[i].Repeat})
		}
		select {
		case <-asked.done:
		case <-l.ended:
		}
		waiting = !asked.finished()
	}
	if asked.tentative && asked.err == nil && asked.result.Uncounted {
		delete(l.runs, id)
		return l.Await(ctx, wanted, ahead)
	}
	if asked.err != nil {
		return Result{}, l.explain(asked.err)
	}
	if asked.result.Resumed {
		return asked.result, l.options.Record.add(id, asked.result.Replay)
	}
	return asked.result, nil
}

// Prepare builds a spec's environment. An environment that cannot be built is not an error.
func (l *Lab) Prepare(ctx context.Context, spec trial.Spec) error {
	if err := l.runner.Prepare(ctx, spec); !trial.Unbuildable(err) {
		return l.explain(err)
	}
	return nil
}

func (l *Lab) explain(err error) error {
	if err == nil || l.options.Record == nil {
		return err
	}
	return hint.Add(err, "run the same command again to resume; the finished trials are saved")
}

// prefetch runs a spec if a slot is free, and otherwise only builds its environment.
func (l *Lab) prefetch(ctx context.Context, asked *job, spec trial.Spec, id runID) {
	switch key := id.spec; {
	case l.runs[id] != nil || l.options.Record.find(id) != nil:
	case l.running(asked) < l.Jobs(spec):
		spec.Tentative = !l.calibrated && spec.Margin > 0 // there is no point to compare it with yet
		l.runs[id] = l.start(ctx, spec, id, trial.Progress{})
	case target.IsBatch(spec.On): // a download there would be one more job
	case l.builds[key] == nil && l.runs[runID{key, 0}] == nil:
		l.builds[key] = l.spawn(ctx, func(ctx context.Context) (*schemas.Replay, error) {
			return nil, l.runner.Prepare(ctx, spec) // the trial will hit any error again, and report it
		})
	}
}

// start begins a run, or takes it from the record.
func (l *Lab) start(ctx context.Context, spec trial.Spec, id runID, progress trial.Progress) *job {
	if earlier := l.options.Record.find(id); earlier != nil {
		return finishedJob(Result{Replay: earlier, Resumed: true})
	}
	spec.Point = cmp.Or(spec.Point, l.point)
	started := l.spawn(ctx, func(ctx context.Context) (*schemas.Replay, error) {
		run, err := l.runner.Run(ctx, spec, progress)
		if err != nil {
			return nil, err
		}
		if run.Lost {
			return nil, (&trial.Explanation{Reason: run.Reason, Hints: run.Hints}).Err()
		}
		if spec.Tentative && run.Uncounted {
			return run, nil
		}
		return run, l.options.Record.add(id, run)
	})
	started.tentative = spec.Tentative
	return started
}

// running counts the occupied slots. The requested run keeps its slot even after it ends, so that
// which trials run does not depend on their speed.
func (l *Lab) running(asked *job) int {
	count := 0
	for _, each := range l.runs {
		if each == asked || !each.finished() {
			count++
		}
	}
	return count
}

// abandonAllBut cancels the unfinished work on other specs. A run that left no result is forgotten, so requesting it starts it again.
func (l *Lab) abandonAllBut(wanted []trial.Key) {
	for key, each := range l.builds {
		if !each.finished() && !slices.Contains(wanted, key) {
			each.cancel()
			delete(l.builds, key)
		}
	}
	var ending []*job
	for id, each := range l.runs {
		if !each.finished() && !slices.Contains(wanted, id.spec) {
			each.cancel()
			ending = append(ending, each)
		}
	}
	for _, each := range ending {
		<-each.done // its slot is free only once its process has exited
	}
	maps.DeleteFunc(l.runs, func(_ runID, each *job) bool { return each.finished() && each.err != nil })
}
