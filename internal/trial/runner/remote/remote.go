// Package remote runs trials on another machine, through ssh, Slurm or a container engine.
//
// The whole trial runs remotely, because its environment must be built for that machine's Python and GPUs. It
// follows the same steps there as a local trial, including the sandbox.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/machine/hub"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/machine/target"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/internal/trial/runner/local"
	"github.com/reprobox/reprobox/schemas"
)

// Runner is the trial.Runner of one remote machine. All requests share one ssh session or one
// container, except on Slurm, where each is a separate job.
type Runner struct {
	target  *target.Target
	bundle  *bundle.Bundle
	manager *pyenv.Manager

	saving sync.Mutex
	// file is the bundle, once it has been saved for sending.
	file string

	// turn is held by whoever reads or replaces shared. It is a channel so that waiting for it can be cancelled.
	turn   chan struct{}
	shared *link
}

// New returns a Runner that connects on first need. manager has this machine's uv and indexes.
func New(destination *target.Target, b *bundle.Bundle, manager *pyenv.Manager) *Runner {
	return &Runner{target: destination, bundle: b, manager: manager, turn: make(chan struct{}, 1)}
}

// Close ends the connection, and with it any work on the remote machine.
func (r *Runner) Close() {
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	if r.shared != nil {
		_ = r.shared.conn.Close()
	}
	_ = os.Remove(r.file)
}

// Run runs a spec remotely. If the connection fails, the result is inconclusive and marked as lost.
func (r *Runner) Run(ctx context.Context, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
	last, err := r.ask(ctx, askRun, spec, progress)
	if errors.As(err, new(lostError)) {
		why := trial.ExplainError(err)
		run := runner.Undecided(r.bundle.Digest, spec, why.Reason, why.Hints...)
		run.Lost = true
		return run, nil
	} else if err != nil {
		return nil, err
	}
	if last.Result == nil {
		return nil, fmt.Errorf("on %s: the response has no result", r.target.Address)
	}
	last.Result.Machine, last.Result.Reading, last.Result.Installed = r.target.Address, last.Reading, last.Installed
	last.Result.Suggestions, last.Result.Repairs = last.Suggestions, last.Repairs
	last.Result.Notes = append(last.Result.Notes, r.sourceNotes(ctx)...)
	return last.Result, nil
}

// Prepare puts a spec's environment in that machine's cache.
func (r *Runner) Prepare(ctx context.Context, spec trial.Spec) error {
	_, err := r.ask(ctx, askPrepare, spec, trial.Progress{})
	return err
}

// Machine describes the remote machine.
func (r *Runner) Machine(ctx context.Context, spec trial.Spec) (trial.Machine, error) {
	last, err := r.ask(ctx, askMachine, spec, trial.Progress{})
	return last.Machine, err
}

// lostError means that the connection could not be made, or ended before the answer.
type lostError struct {
	address string
	cause   error
}

func (e lostError) Error() string {
	return fmt.Sprintf("There is no result from %s: %v", e.address, e.cause)
}

// ask sends a request, and returns the last answer to it.
func (r *Runner) ask(ctx context.Context, what string, spec trial.Spec, progress trial.Progress) (answer, error) {
	sent, err := r.request(ctx, what, spec)
	if err != nil {
		return answer{}, err
	}
	file, err := r.savedBundle()
	if err != nil {
		return answer{}, err
	}
	exchange := r.overSharedLink
	if r.target.Batch {
		exchange = r.asJob
	}
	last, err := exchange(ctx, file, sent, progress)
	switch {
	case ctx.Err() != nil:
		return answer{}, ctx.Err()
	case err != nil:
		return answer{}, lostError{r.target.Address, err}
	case last.Unbuildable != nil:
		return answer{}, last.Unbuildable
	case last.Error != "":
		return answer{}, fmt.Errorf("on %s: %s", r.target.Address, last.Error)
	}
	return last, nil
}

const linuxAuthorities = "/etc/ssl/certs/ca-certificates.crt"

func (r *Runner) request(ctx context.Context, what string, spec trial.Spec) (request, error) {
	// The list of trusted keys is on this machine, so the remote machine is only told the outcome.
	trusted, err := local.Trusted(r.bundle, spec)
	if err != nil {
		return request{}, err
	}
	spec.On, spec.Limits.Trusted = "", trusted
	sent := request{Version: version, Ask: what, Spec: spec, Sources: sources{Hub: hub.UserSettings().Endpoint}}
	own, err := r.manager.Sources(ctx)
	if err != nil && r.target.IsContainer() { // other remote machines have their own settings
		return request{}, err
	}
	sent.Sources.Indexes = slices.DeleteFunc(slices.Clone(own.Indexes), isFolder)
	sent.Sources.TrustedHosts = own.TrustedHosts
	if r.target.IsContainer() {
		for i, index := range sent.Sources.Indexes {
			sent.Sources.Indexes[i] = own.WithCredentials(index)
		}
		sent.Sources.Certificates, _ = os.ReadFile(cmp.Or(own.CertFile, linuxAuthorities)) // other systems do not keep them in a file
	}
	return sent, nil
}

func isFolder(index string) bool { return !strings.HasPrefix(index, "http") }

// sourceNotes returns a note if a container cannot use some of the user's package sources.
func (r *Runner) sourceNotes(ctx context.Context) []string {
	if !r.target.IsContainer() {
		return nil
	}
	if own, _ := r.manager.Sources(ctx); len(own.FindLinks) > 0 || slices.ContainsFunc(own.Indexes, isFolder) {
		return []string{"The container could not use your find-links, or any index that is a local folder."}
	}
	return nil
}

func (r *Runner) savedBundle() (string, error) {
	r.saving.Lock()
	defer r.saving.Unlock()
	if r.file != "" {
		return r.file, nil
	}
	file, err := os.CreateTemp("", "reprobox-send-")
	if err != nil {
		return "", err
	}
	if err := errors.Join(r.bundle.Encode(file), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	r.file = file.Name()
	return r.file, nil
}

func (r *Runner) dial(ctx context.Context, bundleFile string, progress trial.Progress) (*link, error) {
	progress.Report("waiting for " + r.target.Address)
	uv, _ := r.manager.UV(ctx) // the remote machine can fetch its own
	conn, err := r.target.Dial(ctx, uv, progress.Report)
	if err != nil {
		return nil, err
	}
	return newLink(conn, r.target.Address, bundleFile), nil
}

func (r *Runner) overSharedLink(ctx context.Context, bundleFile string, sent request, progress trial.Progress) (answer, error) {
	l, err := r.sharedLink(ctx, bundleFile, progress)
	if err != nil {
		return answer{}, err
	}
	return l.exchange(ctx, sent, progress)
}

// sharedLink connects, unless the last connection is still open.
func (r *Runner) sharedLink(ctx context.Context, bundleFile string, progress trial.Progress) (*link, error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if r.shared == nil || r.shared.hasEnded() {
		l, err := r.dial(ctx, bundleFile, progress)
		if err != nil {
			return nil, err
		}
		r.shared = l
	}
	return r.shared, nil
}

func (r *Runner) asJob(ctx context.Context, bundleFile string, sent request, progress trial.Progress) (answer, error) {
	l, err := r.dial(ctx, bundleFile, progress)
	if err != nil {
		return answer{}, err
	}
	last, err := l.exchange(ctx, sent, progress)
	ended := l.conn.Close()
	// If Slurm cancelled the job while it ran, the signal may have been mistaken for the code's failure.
	died := last.Result != nil && last.Result.Failure != nil && last.Result.Failure.Kind == schemas.Death
	if died && ended != nil {
		return answer{}, fmt.Errorf("the job was cancelled: %w", ended)
	}
	return last, err
}
