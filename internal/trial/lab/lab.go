// Package lab stands between a strategy and its runner. It runs each spec once however often it is
// asked, repeats it when told to, works ahead on what may be asked next, and resumes from a record.
package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/machine/target"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/schemas"
)

const (
	// batchJobs is how many jobs go to a cluster at once, unless the user says otherwise.
	batchJobs = 3
	maxJobs   = 64
	// A run that takes longer than this may well use the whole machine.
	lightSeconds = 30
)

// Options say how a lab works. All may be left out.
type Options struct {
	// Jobs is how many trials may run at once. By default that is one, or three on a cluster.
	Jobs int
	// Room is the default for trials that have been seen to be short, isolated and without a GPU.
	Room int
	// Alone means that nothing is done beside the trial that is asked for, since that is being measured.
	Alone bool
	// Record keeps each result, and supplies those of an interrupted run.
	Record *Record
	// Progress is told of the steps of the trial that is being waited for.
	Progress trial.Progress
}

// Lab runs the trials of one strategy. Its methods are for one goroutine.
type Lab struct {
	runner  trial.Runner
	options Options
	runs    map[runID]*job
	builds  map[trial.Key]*job
	// sideBySide is set once a run has shown that trials would not share a GPU.
	sideBySide bool
	// light is set once a run has shown that they would hardly disturb each other.
	light bool
	// point is that run's, if it is of a search. Every later run is compared with it.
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

// Result is one run. Others may be given the same one, so it is not to be changed.
type Result struct {
	*schemas.Replay
	// Resumed means that it comes from the record.
	Resumed bool
}

// New returns a Lab, which must be closed.
func New(runner trial.Runner, options Options) *Lab {
	return &Lab{runner: runner, options: options, runs: map[runID]*job{}, builds: map[trial.Key]*job{}, ended: make(chan struct{}, 1)}
}

// Close ends the work that is still going, and waits for it.
func (l *Lab) Close() {
	l.abandonAllBut(nil)
	l.working.Wait()
}

// Calibrate takes a run that stands for those to come. Until then, and if that run used a GPU,
// trials on one machine take turns. It reports false if that keeps the user's Jobs from being met.
func (l *Lab) Calibrate(spec trial.Spec, typical *schemas.Replay) bool {
	if l.calibrated = true; spec.Margin > 0 {
		l.point = typical.Point
	}
	l.sideBySide = !runner.UsedGPU(typical)
	raised := typical.Failure != nil && typical.Failure.Kind == schemas.Exception // a hang or a death may come of crowding
	isolated := typical.Isolation.Mechanism != sandbox.None && !spec.Limits.AllowNetwork
	l.light = l.sideBySide && raised && isolated && typical.RunSeconds < lightSeconds && spec.Limits.Timeout == 0
	return l.options.Alone || l.Jobs(spec) >= min(l.options.Jobs, maxJobs)
}

// Jobs returns how many trials like this one may run at once.
func (l *Lab) Jobs(spec trial.Spec) int {
	batch := target.IsBatch(spec.On) // each job has cards of its own
	switch {
	case l.options.Alone:
		return 1
	case batch && l.options.Jobs == 0:
		return batchJobs
	case l.light && l.options.Jobs == 0:
		return max(1, l.options.Room)
	case batch || l.sideBySide:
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
	if id := wanted.id(); l.runs[id] == nil && !l.options.Alone && l.running(nil) < l.Jobs(wanted.Spec) {
		l.runs[id] = l.start(ctx, wanted.Spec, id, l.options.Progress)
	}
}

// Run returns a spec's first run. ahead holds the specs that may be asked for next, the likeliest first.
func (l *Lab) Run(ctx context.Context, spec trial.Spec, ahead ...trial.Spec) (Result, error) {
	var next []Wanted
	for _, each := range ahead {
		next = append(next, Wanted{Spec: each})
	}
	return l.Await(ctx, Wanted{Spec: spec}, next)
}

// Await returns a run. While it waits, it fills any free place with the runs that are ahead, in their order.
func (l *Lab) Await(ctx context.Context, wanted Wanted, ahead []Wanted) (Result, error) {
	id := wanted.id()
	keys := []trial.Key{id.spec}
	for _, next := range ahead {
		keys = append(keys, next.Spec.Key())
	}
	l.abandonAllBut(keys)

	if l.runs[id] == nil {
		// Runs that were started ahead may hold every place, and the one that is asked for comes first.
		if l.running(nil) >= l.Jobs(wanted.Spec) {
			l.abandonAllBut(keys[:1])
		}
		l.runs[id] = l.start(ctx, wanted.Spec, id, l.options.Progress)
	}
	asked := l.runs[id]
	for waiting := !asked.result.Resumed; waiting; {
		for i := 0; i < len(ahead) && !l.options.Alone; i++ {
			l.workAhead(ctx, asked, ahead[i].Spec, runID{keys[i+1], ahead[i].Repeat})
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

// Prepare builds a spec's environment. That there can be none is no error.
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
	return fmt.Errorf("%w\nThe trials so far are kept, and the same command goes on from them", err)
}

// workAhead runs a spec if there is room, and otherwise builds its environment.
func (l *Lab) workAhead(ctx context.Context, asked *job, spec trial.Spec, id runID) {
	switch key := id.spec; {
	case l.runs[id] != nil || l.options.Record.find(id) != nil:
	case l.running(asked) < l.Jobs(spec):
		spec.Tentative = !l.calibrated && spec.Margin > 0 // there is no point to compare it with yet
		l.runs[id] = l.start(ctx, spec, id, trial.Progress{})
	case target.IsBatch(spec.On): // a download there would be one more job
	case l.builds[key] == nil && l.runs[runID{key, 0}] == nil:
		l.builds[key] = l.spawn(ctx, func(ctx context.Context) (*schemas.Replay, error) {
			return nil, l.runner.Prepare(ctx, spec) // a trial meets any error again, and reports it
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
			return nil, errors.New(run.Reason)
		}
		if spec.Tentative && run.Uncounted {
			return run, nil
		}
		return run, l.options.Record.add(id, run)
	})
	started.tentative = spec.Tentative
	return started
}

// running counts the places that are taken. The run that is asked for keeps its own, however soon it
// ends, so that which trials run does not depend on their speed.
func (l *Lab) running(asked *job) int {
	count := 0
	for _, each := range l.runs {
		if each == asked || !each.finished() {
			count++
		}
	}
	return count
}

// abandonAllBut ends the unfinished work on other specs. A run that has left no result is forgotten,
// so that asking for it starts it anew.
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
		<-each.done // its place is free only once its process has gone
	}
	maps.DeleteFunc(l.runs, func(_ runID, each *job) bool { return each.finished() && each.err != nil })
}
