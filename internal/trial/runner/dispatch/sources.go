package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/git"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/machine/target"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner/local"
)

// This file turns the sources in a spec into wheels. They are built on this machine, wherever the trial is to run.

// History opens the repository of --repo, which must have its full history. It also returns the named folder's path within it.
func (r *Runner) History(ctx context.Context, text string, progress trial.Progress) (repo *git.Repo, subfolder string, err error) {
	if repo, subfolder, err = r.repository(ctx, text, progress); err == nil {
		_, err = repo.Resolve(ctx, "")
	}
	if err == nil && repo.IsShallow() {
		err = hint.Add(fmt.Errorf("%s is a shallow clone", repo.Name()), "run `git fetch --unshallow --tags` in it to get the full history")
	}
	if err != nil {
		return nil, "", fmt.Errorf("--repo: %w", err)
	}
	return repo, subfolder, nil
}

func (r *Runner) repository(ctx context.Context, text string, progress trial.Progress) (repo *git.Repo, subfolder string, err error) {
	address, subfolder, err := git.Locate(ctx, text)
	if err != nil {
		return nil, "", err
	}
	repo, err = r.manager.Reporting(progress.Report).Repository(ctx, address)
	return repo, subfolder, err
}

// Pin returns the changes with each source resolved to its current commit. A Runner pins each source only
// once, so an edit during a search does not change what is being searched.
func (r *Runner) Pin(ctx context.Context, with []trial.Change, progress trial.Progress) ([]trial.Change, error) {
	r.pinning.Lock()
	defer r.pinning.Unlock()
	with = slices.Clone(with)
	for i, change := range with {
		if !change.IsSource() {
			continue
		}
		if _, known := r.pinned[change.Source]; !known {
			pinned, err := r.pin(ctx, change.Source, progress)
			if err != nil {
				return nil, fmt.Errorf("--with: %w", err)
			}
			r.pinned[change.Source] = pinned
		}
		with[i].Source = r.pinned[change.Source]
	}
	return with, nil
}

func (r *Runner) pin(ctx context.Context, source trial.Source, progress trial.Progress) (trial.Source, error) {
	repo, subfolder, err := r.repository(ctx, source.Folder+source.Address, progress)
	if err != nil {
		return source, err
	}
	if source.Folder == "" {
		source.Revision, err = repo.Resolve(ctx, source.Revision)
	} else {
		source.Revision, err = repo.Snapshot(ctx)
	}
	source.Folder, source.Address, source.Subfolder = "", repo.Address, cmp.Or(source.Subfolder, subfolder)
	return source, err
}

// built is a spec that has wheels in place of its sources.
type built struct {
	spec trial.Spec
	// named is the spec as results should show it. notes say what was built.
	named trial.Spec
	notes []string
}

// buildSources returns a trial.UnbuildableError if a source does not build.
func (r *Runner) buildSources(ctx context.Context, spec trial.Spec, progress trial.Progress) (built, error) {
	with, err := r.Pin(ctx, spec.Environment.With, progress)
	b := built{spec: spec, named: spec}
	b.spec.Environment.With, b.named.Environment.With = slices.Clone(with), with
	if err != nil {
		return b, err
	}
	for i, change := range with {
		if !change.IsSource() {
			continue
		}
		source := change.Source
		wheel, revision, err := r.build(ctx, spec, source, progress)
		if errors.Is(err, pyenv.ErrNoPython) || pyenv.Unsolvable(err) {
			return b, &trial.UnbuildableError{Explanation: *trial.ExplainError(err)}
		} else if err != nil {
			return b, err
		}
		source.Name, _, _ = pyindex.SplitFileName(filepath.Base(wheel.Path()))
		b.spec.Environment.With[i], with[i] = trial.Change{Name: source.Name, Wheel: wheel.Path()}, trial.FromSource(source)
		b.notes = append(b.notes, fmt.Sprintf("%s %s was built from %s (%s).", source.Name, wheel.Version, git.Short(source.Revision), revision.Commit.Subject))
		if revision.MissingSubmodules != nil {
			b.notes = append(b.notes, "It was built without its submodules "+strings.Join(revision.MissingSubmodules, ", ")+", which could not be fetched.")
		}
		b.spec.Environment.Forced = append(slices.Clone(b.spec.Environment.Forced), source.Name)
		if source.Extras != "" {
			b.spec.Environment.Extras = append(slices.Clone(b.spec.Environment.Extras), source.Name+source.Extras)
		}
	}
	return b, b.spec.Validate() // two sources may turn out to be the same package
}

func (r *Runner) build(ctx context.Context, spec trial.Spec, source trial.Source, progress trial.Progress) (pyenv.Pin, pyenv.Revision, error) {
	revision, err := r.revisionOf(ctx, source)
	if err != nil {
		return pyenv.Pin{}, revision, err
	}
	mechanism, err := r.buildSandbox(spec, revision.Repo)
	if err != nil {
		return pyenv.Pin{}, revision, err
	}
	wheelBuilder, err := r.wheelBuilderFor(ctx, spec, mechanism, progress)
	if err != nil {
		return pyenv.Pin{}, revision, err
	}
	wheel, err := wheelBuilder.FromRevision(ctx, revision)
	return wheel, revision, err
}

func (r *Runner) revisionOf(ctx context.Context, source trial.Source) (revision pyenv.Revision, err error) {
	revision = pyenv.Revision{Name: source.Name, Subfolder: source.Subfolder}
	for _, p := range r.bundle.Packages {
		if p.Use != "" || p.BundledIn != "" {
			revision.Used = append(revision.Used, p.Name)
		}
	}
	if revision.Repo, err = r.manager.Repository(ctx, source.Address); err != nil {
		return revision, err
	}
	if revision.Commit, err = revision.Repo.Commit(ctx, source.Revision); err != nil {
		return revision, err
	}
	revision.MissingSubmodules, err = revision.Repo.FetchSubmodules(ctx, source.Revision)
	return revision, err
}

// buildSandbox picks the sandbox for a build. Without a complete one, code from a URL is built only if the trial itself
// would run it on this machine. The user's own checkout is always built.
func (r *Runner) buildSandbox(spec trial.Spec, repo *git.Repo) (sandbox.Mechanism, error) {
	if spec.Limits.NoSandbox || spec.Environment.AllowBuild {
		return sandbox.Mechanism{Name: sandbox.None}, nil
	}
	mechanism, err := sandbox.Best()
	if err != nil || mechanism.Complete() || repo.IsLocal() {
		return mechanism, err
	}
	trusted, err := local.Trusted(r.bundle, spec)
	if err != nil || trusted && target.IsLocal(spec.On) {
		return mechanism, err
	}
	err = fmt.Errorf("%s was not built: sources are built on this machine, which has no complete sandbox", repo.Name())
	return mechanism, hint.Add(err, "if you trust that code, pass --allow-build")
}

func (r *Runner) wheelBuilderFor(ctx context.Context, spec trial.Spec, mechanism sandbox.Mechanism, progress trial.Progress) (pyenv.WheelBuilder, error) {
	wheelBuilder := pyenv.WheelBuilder{Manager: r.manager.Reporting(progress.Report), Mechanism: mechanism}
	python, err := r.pythonToBuildFor(ctx, spec)
	if err != nil {
		return wheelBuilder, err
	}
	wheelBuilder.Python, err = wheelBuilder.PythonFor(ctx, python, r.bundle.Fingerprint.Python.Version)
	return wheelBuilder, err
}

// pythonToBuildFor returns the spec's Python, or only its minor version if the executable is in an image or on a remote machine.
func (r *Runner) pythonToBuildFor(ctx context.Context, spec trial.Spec) (string, error) {
	python := spec.Environment.Python
	if spec.Environment.Image == "" && (target.IsLocal(spec.On) || python == "" || pyenv.IsVersion(python)) {
		return python, nil
	}
	machine, err := r.Machine(ctx, spec)
	return machine.Python, err
}
