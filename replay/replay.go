// Package replay runs a bundle's cells again and compares the result with the captured failure.
//
// The cells run in a sandbox. A verdict is always about the code: a failure of the network, the disk or reprobox itself is an error.
package replay

import (
	"context"
	"io"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/strategy/matrix"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/lab"
	"github.com/reprobox/reprobox/internal/trial/runner/dispatch"
	"github.com/reprobox/reprobox/internal/trial/runner/local"
	"github.com/reprobox/reprobox/internal/trial/runner/remote"
	"github.com/reprobox/reprobox/schemas"
)

// Options are the flags of `reprobox replay`.
type Options struct {
	// With holds requirements and paths of wheels, which replace the captured versions.
	// NAME==latest means the newest release that fits.
	With []string
	// Pins fixes packages at versions, even if other packages require different ones.
	Pins map[string]string
	// Env holds NAME=value entries, which replace the captured ones. Unset names captured ones to leave out.
	Env, Unset []string
	// Python is an executable or a version. By default it is the captured minor version.
	Python string
	// Here uses Python's environment as it is, and installs nothing.
	Here bool
	// AllowBuild lets uv build packages that have no wheel, with network access and outside the sandbox.
	AllowBuild bool
	// Installer is "uv" or "conda". By default it is conda for a conda environment, if micromamba can rebuild it.
	Installer string
	// CUDA is "captured" for the CUDA and cuDNN that the reporter had loaded, "built" for those that each
	// release was built against, or "host" for this machine's. On a GPU the default is "captured".
	CUDA string
	// Image is the reference of a container image to run in, or "captured" for the reporter's.
	Image string

	// Tolerance is the largest relative difference in a value, time or memory that is ignored. By default it is the bundle's.
	Tolerance float64

	// On is "local" or "", ssh://[USER@]HOST[:PORT], slurm://[PARTITION][?FLAG=VALUE&…],
	// docker://IMAGE[?FLAG=VALUE&…] or podman://IMAGE[?FLAG=VALUE&…].
	On string
	// Device is "cpu" to hide the GPUs, "gpu" to require one, or "".
	Device string

	// NoSandbox turns the sandbox off. AllowNetwork keeps it, but allows network access.
	NoSandbox, AllowNetwork bool
	// AllowDownload lists the hosts from which the code's downloads may be fetched.
	AllowDownload []string
	// MaxDownload limits the total size of the models, datasets and downloads that a session fetches. By default it is 2 GB.
	MaxDownload uint64
	// AllowPrivate lets an untrusted bundle use the user's Hugging Face token and cache, and their
	// credentials for git, registries and indexes.
	AllowPrivate bool
	// Trusted treats the bundle's signer as trusted, which allows a partial sandbox and the use of those
	// credentials. Without it, the signer's key must be one that the user trusts.
	Trusted bool
	// Timeout limits the run. By default it is ten times the captured run, and at least ten minutes.
	Timeout time.Duration
	// MaxMemory is by default most of what is free, and MaxOutput 256 MiB.
	MaxMemory, MaxOutput uint64

	// Progress is called at the start of each slow step. It may be nil.
	Progress func(step string) `json:"-"`
	// Output is given each line that the code prints, as it comes and from several goroutines. It may be nil.
	Output func(line string) `json:"-"`

	// checking means that this is capture's check in the reporter's own environment, which must use the
	// bundled copies of editable installs.
	checking bool
}

// Spec returns the options in the form that reprobox's own packages pass around. Other programs have no use for it.
func (o Options) Spec() trial.Spec {
	return trial.Spec{
		Environment: trial.Environment{
			Python: o.Python, AsInstalled: o.Here, KeepBundled: o.checking, With: trial.ParseChanges(o.With...), Pins: o.Pins, AllowBuild: o.AllowBuild, Installer: o.Installer,
			CUDA: o.CUDA, Image: o.Image,
		},
		Variables: trial.Variables{Set: o.Env, Unset: o.Unset, FromUser: len(o.Env) > 0},
		Limits: trial.Limits{
			NoSandbox: o.NoSandbox, AllowNetwork: o.AllowNetwork, Trusted: o.Trusted, Timeout: o.Timeout, MaxMemory: o.MaxMemory, MaxOutput: o.MaxOutput,
			AllowDownload: o.AllowDownload, MaxDownload: o.MaxDownload, AllowPrivate: o.AllowPrivate,
		},
		On: o.On, Device: o.Device, Tolerance: o.Tolerance,
	}
}

// ErrUntrusted means that an untrusted bundle was not run, because this machine has no complete sandbox.
var ErrUntrusted = local.ErrUntrusted

// Run replays a bundle.
func Run(ctx context.Context, b *bundle.Bundle, options Options) (*schemas.Replay, error) {
	session, err := NewSession(b)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return session.Run(ctx, options)
}

// Session replays one bundle many times. It probes this machine once, and reuses its connections to
// remote ones. It is safe for concurrent use.
type Session struct {
	bundle *bundle.Bundle
	runner *dispatch.Runner
}

// NewSession starts a session. The bundle must stay open until the session is closed.
func NewSession(b *bundle.Bundle) (*Session, error) {
	runner, err := dispatch.New(b)
	if err != nil {
		return nil, err
	}
	return &Session{bundle: b, runner: runner}, nil
}

// Close ends the connections, and prunes the cache to its limit.
func (s *Session) Close() { s.runner.Close() }

// Run replays the bundle once.
func (s *Session) Run(ctx context.Context, options Options) (*schemas.Replay, error) {
	if s.bundle.Symptom.Compares() && !options.checking {
		return s.Matrix(ctx, []Options{options})
	}
	return s.runner.Run(ctx, options.Spec(), trial.Progress{Step: options.Progress, Output: options.Output})
}

// Matrix replays the bundle once for each set of options. Runs on one machine are sequential, and Slurm jobs run in
// parallel. With several runs, the result lists them all and has the fields of the most informative one. A run that hits an
// error is inconclusive. If all of them do, the first error is returned.
func (s *Session) Matrix(ctx context.Context, cells []Options) (*schemas.Replay, error) {
	var tasks []lab.Task
	for _, options := range cells {
		tasks = append(tasks, lab.Task{Spec: options.Spec(), Progress: trial.Progress{Step: options.Progress, Output: options.Output}})
	}
	return matrix.Run(ctx, &s.bundle.Inspection, s.runner, tasks)
}

// Serve is the remote end of Options.On. It reads requests from in, and writes the answers to out.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error { return remote.Serve(ctx, in, out) }
