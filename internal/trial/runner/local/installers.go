package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/conda"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/builder"
	"github.com/reprobox/reprobox/schemas"
)

// This file chooses between wheels, conda and an image.

// condaChoice is made once for a bundle. If one trial of a search used conda and the next used wheels, that change could be the cause.
type condaChoice struct {
	mutex   sync.Mutex
	channel *builder.Channel
	// whyNot says why conda cannot rebuild the reporter's environment. It is valid once tried is set.
	whyNot string
	tried  bool
}

func (r *Runner) builder(ctx context.Context, spec trial.Spec, progress trial.Progress) (builder.Builder, error) {
	manager := r.manager.Reporting(progress.Report)
	if spec.Environment.AsInstalled {
		return builder.AsInstalled{Code: r.code(spec), Manager: manager}, nil
	}
	uv, err := r.uv(spec, progress)
	if err != nil {
		return nil, err
	}
	wheels := builder.Wheels{Code: r.code(spec), Platform: platform, Hardware: r.hardware, Progress: progress}
	wheels.Skipped = manager.Skipped
	wheels.Installer = resolvingOnce{Installer: uv, resolutions: &r.resolutions}
	if spec.Environment.Image != "" {
		return r.inImage(spec, wheels, uv)
	}
	channel, whyNot, err := r.channel(ctx, spec, uv)
	if channel != nil {
		wheels.Installer, wheels.IsConda = resolvingOnce{Installer: builder.Conda{UV: uv, Channel: channel}, resolutions: &r.resolutions}, true
	} else if whyNot != "" {
		wheels.Notes = []string{"Wheels replaced the reporter's conda packages, because " + whyNot + ". Their native libraries, such as BLAS, differ."}
	}
	return wheels, err
}

func (r *Runner) inImage(spec trial.Spec, wheels builder.Wheels, uv builder.UV) (builder.InImage, error) {
	b := builder.InImage{Wheels: wheels, UV: uv, Ref: spec.Environment.Image}
	switch {
	case spec.Limits.NoSandbox:
		return b, errors.New("--image cannot be used with --no-sandbox, because it needs bubblewrap to mount the image's files")
	case uv.Mechanism.Name != sandbox.Bubblewrap:
		return b, hint.Add(fmt.Errorf("--image needs bubblewrap, but %s", uv.Mechanism.FallbackReason), "%s", uv.Mechanism.Fix())
	case b.Ref != trial.Captured:
		return b, nil
	}
	var err error
	if b.Ref, err = trial.CapturedImage(r.bundle.Fingerprint); err != nil {
		return b, err
	}
	// Untrusted code must not run in the user's private images.
	mayUseCredentials, err := MayUseCredentials(r.bundle, spec)
	b.Anonymous = !mayUseCredentials
	return b, err
}

// addImage adds the Python and the system packages of a spec's image to a machine's description.
func (r *Runner) addImage(ctx context.Context, spec trial.Spec, machine *trial.Machine) error {
	uv, err := r.uv(spec, trial.Progress{})
	if err != nil {
		return err
	}
	b, err := r.inImage(spec, builder.Wheels{}, uv)
	if err != nil {
		return err
	}
	pulled, err := r.manager.Image(ctx, b.Ref, b.Anonymous)
	if err != nil {
		return err
	}
	defer pulled.Close()
	python, err := pulled.FindPython(ctx, spec.Environment.Python, uv.Mechanism)
	if err != nil {
		return err
	}
	machine.Python, machine.Pythons, machine.System = pyenv.Minor(python.Version), []string{pyenv.Minor(python.Version)}, pulled.SystemPackages()
	return nil
}

func (r *Runner) uv(spec trial.Spec, progress trial.Progress) (builder.UV, error) {
	mechanism, err := r.chooseSandbox(spec)
	if err != nil {
		return builder.UV{}, err
	}
	reach := pyenv.CommitAccess{Hosts: spec.Limits.AllowDownload}
	if slices.ContainsFunc(r.bundle.Packages, func(p schemas.Package) bool { return trial.CommitVersion(p) != "" }) {
		reach.Anywhere, err = MayUseCredentials(r.bundle, spec)
	}
	return builder.UV{Manager: r.manager.Reporting(progress.Report), Mechanism: mechanism, Reach: reach, Progress: progress}, err
}

// channel returns nil for a spec that gets wheels, and then says why if the reporter used conda.
func (r *Runner) channel(ctx context.Context, spec trial.Spec, uv builder.UV) (channel *builder.Channel, whyNot string, err error) {
	env := spec.Environment
	switch asked := env.Installer == trial.Conda; {
	case asked:
	case len(r.bundle.Conda) == 0:
		return nil, "", nil
	case env.Installer == trial.UV:
		return nil, "--installer is uv", nil
	case env.Python != "" && !pyenv.IsVersion(env.Python):
		return nil, "--python names an executable", nil
	}
	path, err := conda.Find()
	if err != nil && env.Installer == trial.Conda {
		return nil, "", hint.Add(fmt.Errorf("--installer conda: %w", err), "put micromamba on PATH, or set REPROBOX_MICROMAMBA to its path")
	} else if err != nil {
		return nil, trial.ExplainError(err).Reason, nil
	}
	choice := &r.conda
	choice.mutex.Lock()
	defer choice.mutex.Unlock()
	if choice.channel == nil {
		maker, err := r.manager.Conda(ctx, path)
		if err != nil {
			return nil, "", err
		}
		if channel, err = builder.NewChannel(ctx, maker, r.code(trial.Spec{})); err != nil {
			return nil, "", err
		}
		choice.channel = channel
	}
	if env.Installer == trial.Conda {
		return choice.channel, "", nil
	}
	if !choice.tried {
		if choice.whyNot, err = (builder.Conda{UV: uv, Channel: choice.channel}).WhyUnavailable(ctx); err != nil {
			return nil, "", err
		}
		choice.tried = true
	}
	if choice.whyNot != "" {
		return nil, choice.whyNot, nil
	}
	return choice.channel, "", nil
}

// addChannel adds conda's releases to a machine's description, if the spec's trials will use conda.
func (r *Runner) addChannel(ctx context.Context, spec trial.Spec, machine *trial.Machine) error {
	if spec.Environment.AsInstalled || spec.Environment.Image != "" || len(r.bundle.Conda) == 0 && spec.Environment.Installer != trial.Conda {
		return nil
	}
	uv, err := r.uv(spec, trial.Progress{})
	if err != nil {
		return err
	}
	channel, _, err := r.channel(ctx, spec, uv)
	if channel == nil {
		return err
	}
	if machine.Channel, err = channel.Files(ctx); err != nil {
		return err
	}
	machine.Pythons = nil
	pythons := pyindex.Group(frameworks.Python, machine.Channel[frameworks.Python])
	for _, known := range slices.Backward(frameworks.Pythons) {
		if slices.ContainsFunc(pythons, func(r pyindex.Release) bool { return pep440.Series(r.Version.String(), 2) == known.Minor }) {
			machine.Pythons = append(machine.Pythons, known.Minor)
		}
	}
	return nil
}
