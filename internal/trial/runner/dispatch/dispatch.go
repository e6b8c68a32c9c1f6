// Package dispatch sends each trial to the runner of the machine that its spec names.
package dispatch

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/machine/target"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/internal/trial/runner/local"
	"github.com/reprobox/reprobox/internal/trial/runner/remote"
	"github.com/reprobox/reprobox/schemas"
)

// Runner is the trial.Runner of all machines. It refuses a spec that is not valid.
type Runner struct {
	// Index is this user's package index. A remote machine uses it too, unless it has its own.
	pyenv.Index
	bundle     *bundle.Bundle
	manager    *pyenv.Manager
	local      *local.Runner
	references runner.References

	mutex   sync.Mutex
	remotes map[string]*remote.Runner

	pinning sync.Mutex
	// pinned maps the sources that specs have named to their commits.
	pinned map[trial.Source]trial.Source
}

// New returns a Runner for a bundle, which must stay open until the Runner is closed.
func New(b *bundle.Bundle) (*Runner, error) {
	manager, err := pyenv.New(func(string) {})
	if err != nil {
		return nil, err
	}
	return &Runner{
		Index: pyenv.Index{Manager: manager}, bundle: b, manager: manager, local: local.New(b, manager), references: runner.References{Reporter: b.Fingerprint},
		remotes: map[string]*remote.Runner{}, pinned: map[trial.Source]trial.Source{},
	}, nil
}

// Close ends the connections, and prunes the cache to its limit.
func (r *Runner) Close() { r.CloseWithin(context.Background()) }

// CloseWithin is Close, but stops pruning when the context ends. A later command prunes the rest.
func (r *Runner) CloseWithin(ctx context.Context) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, each := range r.remotes {
		each.Close()
	}
	r.manager.Trim(ctx)
}

// Trusts reports whether the spec or the user's list of keys marks the bundle as trusted. That decides what a run may
// fetch, so a search stores the answer in its spec before it looks for earlier runs.
func (r *Runner) Trusts(spec trial.Spec) (bool, error) { return local.Trusted(r.bundle, spec) }

// Run runs a spec. The result's time includes reaching its machine.
func (r *Runner) Run(ctx context.Context, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
	if target.IsLocal(spec.On) {
		spec.On = ""
	}
	return r.references.Run(ctx, r.run, spec, progress)
}

func (r *Runner) run(ctx context.Context, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
	started := time.Now()
	machine, err := r.runnerOf(spec)
	if err != nil {
		return nil, err
	}
	var run *schemas.Replay
	b, err := r.buildSources(ctx, spec, progress)
	if why, is := errors.AsType[*trial.UnbuildableError](err); is {
		run, err = runner.Undecided(r.bundle.Digest, b.named, "The environment could not be set up: "+why.Reason, why.Hints...), nil
	} else if err == nil {
		run, err = machine.Run(ctx, b.spec, progress)
	}
	if err != nil {
		return nil, err
	}
	if b.notes != nil {
		run.With, run.Notes = b.named.Environment.ChangeLabels(), append(b.notes, run.Notes...)
	}
	run.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	return run, nil
}

// Prepare builds a spec's environment on its machine.
func (r *Runner) Prepare(ctx context.Context, spec trial.Spec) error {
	machine, err := r.runnerOf(spec)
	if err != nil {
		return err
	}
	b, err := r.buildSources(ctx, spec, trial.Progress{})
	if err != nil {
		return err
	}
	return machine.Prepare(ctx, b.spec)
}

// Machine describes a spec's machine.
func (r *Runner) Machine(ctx context.Context, spec trial.Spec) (trial.Machine, error) {
	machine, err := r.runnerOf(spec)
	if err != nil {
		return trial.Machine{}, err
	}
	spec.Environment.With = nil // a remote machine could not read a local folder
	return machine.Machine(ctx, spec)
}

func (r *Runner) runnerOf(spec trial.Spec) (trial.Runner, error) {
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	destination, err := target.Parse(spec.On)
	if err != nil {
		return nil, err
	}
	if destination == nil {
		return r.local, nil
	}
	if spec.Device == trial.GPU {
		destination = destination.WithGPUs()
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.remotes[destination.Key()] == nil {
		r.remotes[destination.Key()] = remote.New(destination, r.bundle, r.manager)
	}
	return r.remotes[destination.Key()], nil
}
