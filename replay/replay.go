// Package replay runs a bundle's cells again and compares the result with the captured failure.
//
// The cells run isolated. A verdict is about the code: a failure of the network, the disk or
// reprobox itself is an error.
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
	// Pins holds packages at versions, whatever other packages require of them.
	Pins map[string]string
	// Env holds NAME=value entries, which replace the captured ones. Unset names captured ones to leave out.
	Env, Unset []string
	// Python is a program or a version. By default it is the captured minor version.
	Python string
	// Here uses Python's environment as it is, and installs nothing.
	Here bool
	// AllowBuild has uv build the packages that have no wheel, with the network and no isolation.
	AllowBuild bool
	// Installer is "uv" or "conda". By default it is conda for a conda environment, if micromamba can make that.
	Installer string
	// CUDA is "captured" for the CUDA and cuDNN that the reporter had loaded, "built" for those that each
	// release was built against, or "host" for this machine's. On a GPU the default is the first.
	CUDA string
	// Image is the reference of a container image to run in, or "captured" for the reporter's.
	Image string

	// Tolerance is the relative difference in a value, time or memory that is none. By default it is the bundle's.
	Tolerance float64

	// On is "local" or "", ssh://[USER@]HOST[:PORT], slurm://[PARTITION][?FLAG=VALUE&…],
	// docker://IMAGE[?FLAG=VALUE&…] or podman://IMAGE[?FLAG=VALUE&…].
	On string
	// Device is "cpu" to hide the GPUs, "gpu" to require one, or "".
	Device string

	// NoSandbox turns isolation off, and AllowNetwork opens only the network.
	NoSandbox, AllowNetwork bool
	// AllowDownload has the hosts from which the code's downloads may be fetched.
	AllowDownload []string
	// MaxDownload limits what a session fetches of models, datasets and downloads. By default it is 2 GB.
	MaxDownload uint64
	// AllowPrivate lets the user's Hugging Face token and cache, and their logins for git, registries and indexes, serve an untrusted bundle.
	AllowPrivate bool
	// Trusted vouches for the bundle's signer. Without it, partial isolation and those logins take a key that the user trusts.
	Trusted bool
	// Timeout limits the run. By default it is ten times the captured run, and at least ten minutes.
	Timeout time.Duration
	// MaxMemory is by default most of what is free, and MaxOutput 256 MiB.
	MaxMemory, MaxOutput uint64

	// Progress is told of each slow step. It may be nil.
	Progress func(step string) `json:"-"`
	// Output is given each line that the code prints, as it comes and from several goroutines. It may be nil.
	Output func(line string) `json:"-"`

	// checking means that the environment is the reporter's own, whose editable installs the bundle must stand in for.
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

// ErrUntrusted means that a stranger's bundle was not run, because this machine cannot isolate it fully.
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

// Session replays one bundle many times, keeping what it learns of the machine and its connections
// to others. It is safe for concurrent use.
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

// Matrix replays the bundle once for each set of options. Runs on one machine take turns, and
// Slurm's jobs go out side by side. With several runs the result lists them, and has the fields of
// the one that says most. A run that meets an error is inconclusive, unless all of them do.
func (s *Session) Matrix(ctx context.Context, cells []Options) (*schemas.Replay, error) {
	var tasks []lab.Task
	for _, options := range cells {
		tasks = append(tasks, lab.Task{Spec: options.Spec(), Progress: trial.Progress{Step: options.Progress, Output: options.Output}})
	}
	return matrix.Run(ctx, &s.bundle.Inspection, s.runner, tasks)
}

// Serve is the other machine's side of Options.On. It answers on out the requests that come on in.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error { return remote.Serve(ctx, in, out) }
