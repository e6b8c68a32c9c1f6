// Package local runs trials on this machine, each in a sandbox and a fresh folder.
package local

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/machine/broker"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/sharing/trust"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/schemas"
)

// ErrUntrusted means that an untrusted bundle was not run, because this machine has no complete sandbox.
var ErrUntrusted = errors.New("this machine cannot fully sandbox untrusted code")

var platform = trial.Platform{OS: runtime.GOOS, Arch: runtime.GOARCH}

// Runner is the trial.Runner of this machine.
type Runner struct {
	bundle  *bundle.Bundle
	manager *pyenv.Manager
	// Broker fetches models and downloads for the code.
	Broker *broker.Broker
	// hardware probes the machine once.
	hardware    func() schemas.Fingerprint
	resolutions sync.Map
	conda       condaChoice
}

// New returns a Runner for a bundle, which must stay open while it is used.
func New(b *bundle.Bundle, manager *pyenv.Manager) *Runner {
	return &Runner{bundle: b, manager: manager, Broker: broker.New(manager), hardware: probeOnce()}
}

func probeOnce() func() schemas.Fingerprint {
	return sync.OnceValue(func() schemas.Fingerprint { return host.Hardware(context.Background()) })
}

// Run builds, runs and judges a spec.
func (r *Runner) Run(ctx context.Context, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
	go r.hardware() // the probes run while the environment is built
	mechanism, err := r.chooseSandbox(spec)
	if err != nil {
		return nil, err
	}
	if err := checkDiskSpace(); err != nil {
		return nil, err
	}
	build, err := r.builder(ctx, spec, progress)
	if err != nil {
		return nil, err
	}
	mayUseCredentials, err := MayUseCredentials(r.bundle, spec)
	if err != nil {
		return nil, err
	}
	private := r.privateInputs(ctx, spec, mechanism, mayUseCredentials)
	if !mayUseCredentials && slices.Contains(private, trial.PrivateIndex) {
		build = publicPackages{Builder: build, manager: r.manager}
	}
	code, err := withNormalizedPaths(withoutSyntheticDownloads(r.code(spec), spec.Limits))
	if err != nil {
		return nil, err
	}
	policy := sandbox.Policy{Mechanism: mechanism, Network: spec.Limits.AllowNetwork, GPUs: spec.Device != trial.CPU, MaxMemory: spec.Limits.MaxMemory}
	stages := runner.Stages{
		Digest: r.bundle.Digest, Code: code, Builder: build, Isolation: policy.Isolation(), NoLoopback: !policy.Loopback(), PrivateInputs: private,
		Execute: executor{bundle: r.bundle, code: code, policy: policy, hardware: r.hardware, broker: r.Broker, mayUseCredentials: mayUseCredentials, progress: progress}.execute,
	}
	return stages.Run(ctx, spec)
}

// Prepare puts a spec's environment in the cache.
func (r *Runner) Prepare(ctx context.Context, spec trial.Spec) error {
	if spec.Environment.AsInstalled {
		return nil
	}
	build, err := r.builder(ctx, spec, trial.Progress{})
	if err != nil {
		return err
	}
	in, err := build.Build(ctx, spec)
	if err != nil {
		return err
	}
	in.Close()
	return nil
}

// Machine describes this machine.
func (r *Runner) Machine(ctx context.Context, spec trial.Spec) (trial.Machine, error) {
	machine := trial.Machine{Platform: platform, Pythons: pyenv.Installed(), Capacity: parallelTrials()}
	if spec.Device == trial.GPU || r.code(spec).MayNeedGPU() {
		machine.NVIDIA = len(cuda.Cards(r.hardware(), "nvidia")) > 0
	}
	if spec.Environment.Image != "" {
		err := r.addImage(ctx, spec, &machine)
		return machine, err
	}
	if program := spec.Environment.Python; program != "" && !pyenv.IsVersion(program) {
		python, err := r.manager.FindPython(ctx, program)
		if err != nil {
			return machine, err
		}
		machine.Python = pyenv.Minor(python.Version)
	}
	err := r.addChannel(ctx, spec, &machine)
	return machine, err
}

func (r *Runner) code(spec trial.Spec) *trial.Code {
	if spec.Code != nil {
		return spec.Code
	}
	return trial.CodeOf(&r.bundle.Inspection)
}

// chooseSandbox picks the sandbox, and refuses an untrusted bundle if that sandbox is incomplete.
func (r *Runner) chooseSandbox(spec trial.Spec) (sandbox.Mechanism, error) {
	if spec.Limits.NoSandbox {
		return sandbox.Mechanism{Name: sandbox.None}, nil
	}
	mechanism, err := sandbox.Best()
	if err != nil || mechanism.Complete() {
		return mechanism, err
	}
	trusted, err := Trusted(r.bundle, spec)
	if err != nil || trusted {
		return mechanism, err
	}
	err = hint.Add(fmt.Errorf("%w, so nothing was run: %s", ErrUntrusted, mechanism.FallbackReason), "%s", mechanism.Fix())
	err = hint.Add(err, "run `reprobox doctor` for details")
	return mechanism, hint.Add(err, "only if you have read the code (`reprobox inspect`) and trust its author, use `reprobox key trust BUNDLE` or --no-sandbox")
}

// Trusted reports whether the spec or the user's list of keys marks a bundle as trusted.
func Trusted(b *bundle.Bundle, spec trial.Spec) (bool, error) {
	if spec.Limits.Trusted {
		return true, nil
	}
	return trust.Mark(&schemas.Inspection{Signers: slices.Clone(b.Signers), Description: b.Description})
}
