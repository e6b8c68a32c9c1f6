// Package replay runs a bundle's cells again and compares the result with the captured failure.
//
// The cells run isolated. A verdict is about the code: a failure of the network, the disk or
// reprobox itself is an error.
package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/machine/target"
	"github.com/reprobox/reprobox/internal/sharing/trust"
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
	// AllowBuild admits packages that have no wheel. Building one runs its code, with no isolation.
	AllowBuild bool

	// On is "local" or "", ssh://[USER@]HOST[:PORT] or slurm://[PARTITION][?FLAG=VALUE&…].
	On string
	// Device is "cpu" to hide the GPUs, "gpu" to require one, or "".
	Device string

	// NoSandbox turns isolation off, and AllowNetwork opens only the network.
	NoSandbox, AllowNetwork bool
	// Trusted vouches for the bundle's signer. Without it, partial isolation takes a key that the user trusts.
	Trusted bool
	// Timeout limits the run. By default it is ten times the captured run, and at least ten minutes.
	Timeout time.Duration
	// MaxMemory is by default most of what is free, and MaxOutput 256 MiB.
	MaxMemory, MaxOutput uint64

	// Progress is told of each slow step. It may be nil.
	Progress func(step string) `json:"-"`
}

// ErrUntrusted means that a stranger's bundle was not run, because this machine cannot isolate it fully.
var ErrUntrusted = errors.New("this machine cannot fully isolate a stranger's code")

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
	bundle  *bundle.Bundle
	manager *pyenv.Manager
	machine func() schemas.Fingerprint
	remote  remote
}

// NewSession starts a session. The bundle must stay open until the session is closed.
func NewSession(b *bundle.Bundle) (*Session, error) {
	manager, err := pyenv.New(func(string) {})
	machine := sync.OnceValue(func() schemas.Fingerprint { return host.Hardware(context.Background()) })
	return &Session{bundle: b, manager: manager, machine: machine}, err
}

// Close ends the connections, and prunes the cache to its limit.
func (s *Session) Close() {
	s.remote.close()
	s.manager.Trim()
}

// replayer holds what the runs of one replay share.
type replayer struct {
	*bundle.Bundle
	options   Options
	plan      *plan
	manager   *pyenv.Manager
	python    *pyenv.Interpreter
	machine   func() schemas.Fingerprint
	mechanism sandbox.Mechanism
}

func (s *Session) replayer(options Options) (*replayer, *target.Target, error) {
	if options.Progress == nil {
		options.Progress = func(string) {}
	}
	if !slices.Contains([]string{"", "cpu", "gpu"}, options.Device) {
		return nil, nil, fmt.Errorf("--device is cpu or gpu, not %q", options.Device)
	}
	far, err := target.Parse(options.On)
	if err != nil {
		return nil, nil, err
	}
	r := &replayer{Bundle: s.bundle, options: options, manager: s.manager.Reporting(options.Progress), machine: s.machine}
	r.mechanism.Name = sandbox.None
	r.plan, err = newPlan(s.bundle, options)
	return r, far, err
}

// Run replays the bundle once.
func (s *Session) Run(ctx context.Context, options Options) (*schemas.Replay, error) {
	started := time.Now()
	r, far, err := s.replayer(options)
	if err != nil {
		return nil, err
	}
	asked := r.plan.asked()
	var result *schemas.Replay
	if far != nil {
		result, err = s.remote.run(ctx, r, far)
	} else {
		result, err = r.runHere(ctx)
	}
	if err != nil {
		return nil, err
	}
	result.With = asked
	if result.Device = options.Device; result.Device == "" && result.Fingerprint != nil {
		result.Device = map[bool]string{true: "gpu", false: "cpu"}[host.SawGPU(*result.Fingerprint)]
	}
	result.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	return result, nil
}

// RunVariant replays, on this machine, a bundle that was made from the session's. It is trusted as
// far as that one is, whoever has signed it.
func (s *Session) RunVariant(ctx context.Context, variant *bundle.Bundle, options Options) (*schemas.Replay, error) {
	unsigned := *variant
	unsigned.Signers, options.On = s.bundle.Signers, ""
	return (&Session{bundle: &unsigned, manager: s.manager, machine: s.machine}).Run(ctx, options)
}

// Prepare builds the environment that a replay with these options would need on this machine, and runs nothing.
func (s *Session) Prepare(ctx context.Context, options Options) error {
	r, far, err := s.replayer(options)
	if err != nil || far != nil || options.Here {
		return err
	}
	if r.python, err = r.manager.PythonFor(ctx, options.Python, r.Fingerprint.Python.Version); err != nil {
		return err
	}
	env, err := r.environment(ctx)
	if err == nil {
		env.Close()
	}
	return err
}

func (r *replayer) runHere(ctx context.Context) (*schemas.Replay, error) {
	go r.machine()
	if err := r.isolate(); err != nil {
		return nil, err
	}
	result, err := r.replay(ctx)
	if errors.Is(err, pyenv.ErrNoPython) || pyenv.Unsolvable(err) {
		result, err = r.result(schemas.Inconclusive, "The environment could not be set up: "+err.Error()), nil
	}
	if err != nil {
		return nil, err
	}
	result.Notes = append(r.plan.notes, result.Notes...)
	return result, nil
}

// isolate picks the mechanism, and refuses a stranger's bundle if that is not enough.
func (r *replayer) isolate() (err error) {
	if r.options.NoSandbox {
		return nil
	}
	if r.mechanism, err = sandbox.Best(); err != nil || r.mechanism.Complete() {
		return err
	}
	if trusted, err := r.trusted(); trusted || err != nil {
		return err
	}
	return fmt.Errorf("%w: %s. Nothing was run. Read the code with `reprobox inspect`, then trust its signer with "+
		"`reprobox key trust BUNDLE`, or give --no-sandbox", ErrUntrusted, r.mechanism.Lacks)
}

func (r *replayer) trusted() (bool, error) {
	if r.options.Trusted {
		return true, nil
	}
	return trust.Mark(&schemas.Inspection{Signers: slices.Clone(r.Signers)})
}

func (r *replayer) result(verdict schemas.Verdict, reason string) *schemas.Replay {
	policy := sandbox.Policy{Mechanism: r.mechanism, Network: r.options.AllowNetwork}
	return &schemas.Replay{
		Verdict: verdict, Reason: reason, Digest: r.Digest, Machine: target.Local, Differences: []schemas.Difference{}, Isolation: policy.Isolation(),
	}
}
