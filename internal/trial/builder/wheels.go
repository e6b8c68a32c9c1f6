package builder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// Wheels builds environments from an index. Packages keep their captured versions unless the spec or a requirement changes them.
type Wheels struct {
	Code      *trial.Code
	Installer Installer
	// Platform is the platform that the environment is for.
	Platform trial.Platform
	Progress trial.Progress
	// IsConda means that the Installer must always solve, and cannot install the reporter's versions as they are.
	IsConda bool
	// MissingDependencies means that Code does not list all that its packages require.
	MissingDependencies bool
	// Hardware describes the machine's GPUs and driver. It is called only for code that may use them.
	Hardware func() schemas.Fingerprint
	// Notes are added to every installation.
	Notes []string
	// Skipped returns notes on the package sources that were skipped. It may be nil.
	Skipped func() []string
}

// Build installs the spec's environment.
func (b Wheels) Build(ctx context.Context, spec trial.Spec) (*Installation, error) {
	p := newPlan(b.Code, spec.Environment)
	gpu := newAccelerator(b, spec, p)
	b.Installer = gpu
	in, p, err := b.install(ctx, p, gpu, spec.Controlled)
	if err == nil {
		if err = p.checkOverwritten(in); err != nil {
			in.Close()
		}
	}
	if b.Skipped != nil {
		b.Notes = slices.Concat(b.Notes, b.Skipped())
	}
	if err != nil {
		return nil, classify(err, slices.Concat(b.Notes, p.notes(nil), gpu.notes))
	}
	spec.Environment = p.env
	in.Spec, in.Notes = spec, slices.Concat(b.Notes, p.notes(in.Packages), gpu.notes, in.Notes)
	if !spec.Controlled {
		in.Doubt, in.Notes = cmp.Or(p.doubt(), gpu.doubt), append(in.Notes, p.unusedNotes()...)
	}
	return in, nil
}

// install also returns the final plan, even with an error. searching means that any working environment is useful.
func (b Wheels) install(ctx context.Context, p *plan, gpu *accelerator, searching bool) (*Installation, *plan, error) {
	python, err := b.python(ctx, p.env.Python)
	if err != nil {
		return nil, p, err
	}
	if p, err = b.withOrigins(ctx, python, p); err != nil {
		return nil, p, err
	}
	if in, err := b.installExactly(ctx, python, p, gpu); in != nil || err != nil {
		return in, p, err
	}
	b.Progress.Report("resolving packages")
	pins, err := resolve(ctx, b.Installer, python, p)
	if searching && p.differsFromCapture() && pyenv.Unsolvable(err) {
		if loosePins, loose, looseErr := b.loosen(ctx, python, p, err); !pyenv.Unsolvable(looseErr) {
			pins, p, err = loosePins, loose, looseErr
		}
	}
	if pyenv.Unsolvable(err) {
		reduced, reducedErr := b.withoutUnavailable(ctx, python, p)
		if unbuilt, _ := errors.AsType[*pyenv.UnsolvableError](err); reducedErr != nil && (!unbuilt.Tried || !pyenv.Unsolvable(reducedErr)) {
			return nil, p, reducedErr
		}
		if reduced != nil {
			p = reduced
			pins, err = resolve(ctx, b.Installer, python, p)
		}
	}
	if err != nil {
		return nil, p, err
	}
	in, err := b.Installer.Install(ctx, python, pins, p.env.AllowBuild)
	return in, p, err
}

// python returns the requested interpreter. By default that is the reporter's version, free-threaded if theirs was and one is available.
func (b Wheels) python(ctx context.Context, request string) (*pyenv.Interpreter, error) {
	reporters := b.Code.Fingerprint.Python
	if series := pyenv.Minor(reporters.Version) + pyenv.FreeThreaded; request == "" && reporters.IsFreeThreaded() && pyenv.IsVersion(series) {
		if python, err := b.Installer.PythonFor(ctx, series, reporters.Version); err == nil || ctx.Err() != nil {
			return python, err
		}
	}
	return b.Installer.PythonFor(ctx, request, reporters.Version)
}

// installExactly installs the reporter's exact packages. It returns nil if they must be resolved instead.
func (b Wheels) installExactly(ctx context.Context, python *pyenv.Interpreter, p *plan, gpu *accelerator) (*Installation, error) {
	pins := p.exactPins(b.Platform, python.Version)
	if pins == nil || b.IsConda || b.MissingDependencies || !gpu.accepts(pins) {
		return nil, nil
	}
	if found, err := gpu.locateBuilds(ctx, python, pins); err != nil || !found {
		return nil, err
	}
	in, err := b.Installer.Install(ctx, python, pins, p.env.AllowBuild)
	if pyenv.Unsolvable(err) {
		return nil, nil
	}
	return in, err
}

// loosen resolves again, allowing any release of each dependency that had no wheel. Old releases pin
// such dependencies, as TensorFlow 2.6 pins termcolor.
func (b Wheels) loosen(ctx context.Context, python *pyenv.Interpreter, p *plan, err error) (pins pyenv.Pins, _ *plan, _ error) {
	for {
		unsolvable, is := errors.AsType[*pyenv.UnsolvableError](err)
		if !is {
			return pins, p, err
		}
		name, env := unsolvable.SourceOnly, p.env
		if name == "" || p.isReplaced(name) || p.pinned[name] != "" || slices.Contains(env.Repairs.Loosened, name) {
			return nil, p, err
		}
		env.Repairs.Loosened = append(slices.Clone(env.Repairs.Loosened), name)
		loose := newPlan(b.Code, env)
		p = loose
		pins, err = resolve(ctx, b.Installer, python, p)
	}
}

// withoutUnavailable returns a plan that avoids the packages that are not on the index, or nil if all are there. A package that was merely
// loaded, such as a cloud provider's, is left out. One that the code imports must have a sibling.
func (b Wheels) withoutUnavailable(ctx context.Context, python *pyenv.Interpreter, p *plan) (*plan, error) {
	env, anyMissing := p.env, false
	for _, each := range p.wanted() {
		available, err := b.available(ctx, python, p, each.requirement)
		if err != nil {
			return nil, err
		}
		if available {
			continue
		}
		anyMissing = true
		if !p.isReplaced(each.name) && p.captured[each.name].Use == schemas.Loaded {
			env.Repairs.LeftOut = append(slices.Clone(env.Repairs.LeftOut), each.name)
			continue
		}
		swap, err := b.findSibling(ctx, python, p, each)
		if err != nil {
			return nil, err
		}
		env.Repairs.Swapped = append(slices.Clone(env.Repairs.Swapped), swap)
	}
	if !anyMissing {
		return nil, nil
	}
	return newPlan(b.Code, env), nil
}

func (b Wheels) available(ctx context.Context, python *pyenv.Interpreter, p *plan, requirement string) (bool, error) {
	request := pyenv.Request{Requirements: []string{requirement}, NoDeps: true, AllowBuild: p.env.AllowBuild, Reporters: p.request().Reporters}
	_, err := b.Installer.Resolve(ctx, python, request)
	if pyenv.Unsolvable(err) {
		return false, nil
	}
	return err == nil, err
}

// findSibling replaces a distribution that is unavailable on this platform, such as tensorflow-macos, with the same release of a sibling.
func (b Wheels) findSibling(ctx context.Context, python *pyenv.Interpreter, p *plan, missing root) (trial.Swap, error) {
	parsed, _ := pep508.Parse(missing.requirement) // a wheel's URL has no specifier
	specifier := parsed.Specifier
	if specifier == "" && p.preferred[missing.name] != "" {
		specifier = "==" + p.preferred[missing.name]
	}
	for _, sibling := range slices.DeleteFunc(frameworks.Siblings(missing.name), frameworks.IsNightly) {
		available, err := b.available(ctx, python, p, sibling+specifier)
		if available || err != nil {
			return trial.Swap{Name: missing.name, Sibling: sibling, Specifier: specifier}, err
		}
	}
	return trial.Swap{}, b.unavailableError(p, missing, pyenv.Minor(python.Version))
}

// unavailableError explains a requirement that has neither a wheel nor a sibling.
func (b Wheels) unavailableError(p *plan, missing root, python string) error {
	unsolvable := func(format, what string) error {
		return &pyenv.UnsolvableError{Reason: fmt.Sprintf(format, what, python)}
	}
	_, wasCaptured := p.captured[missing.name]
	mayBeFolder := !wasCaptured && missing.requirement == missing.name
	err := unsolvable("%s has no wheel for Python %s on this machine.", missing.requirement)
	switch {
	case strings.Contains(missing.requirement, " @ file:"):
		err = unsolvable("the tags or requires-python of the %s wheel do not allow Python %s on this machine.", missing.name)
		return hint.Add(err, "pass a different Python with --python")
	case b.IsConda && !mayBeFolder:
		err = unsolvable("conda has no %s for Python %s on this machine.", missing.requirement)
		return hint.Add(err, "pass --installer uv to use wheels instead")
	case p.isReplaced(missing.name):
		err = hint.Add(err, "pass a different Python with --python, or pass --allow-build")
	default:
		err = hint.Add(err, "pass a different release with --with %s==VERSION or a wheel with --with FILE, or use --here", missing.name)
	}
	if mayBeFolder {
		return hint.Add(err, "if you meant a folder, write its path with a slash, as in ./%s", missing.name)
	}
	return err
}

// Repair adds a package that the run was missing or, if an import broke, downgrades the dependencies. Each package is
// added only once and the downgrades are limited, so the repairs always end.
func (b Wheels) Repair(ctx context.Context, in *Installation, run *schemas.Replay) (Repair, error) {
	if in.Cached != nil {
		if err := in.Cached.Audit(ctx); err != nil {
			return Repair{}, err
		}
	}
	spec := in.Spec
	p := newPlan(b.Code, spec.Environment)
	repairs := &spec.Environment.Repairs
	missing := MissingPackages(b.Code, run)
	toAdd := slices.DeleteFunc(slices.Clone(missing), func(name string) bool {
		return p.roots[name] || p.isReplaced(name) || slices.Contains(repairs.Added, name) || slices.Contains(repairs.LeftOut, name)
	})
	if len(toAdd) > 0 {
		repairs.Added = slices.Concat(repairs.Added, toAdd)
		return Repair{Next: &spec}, nil
	}
	broken := missing != nil || (p.differsFromCapture() || spec.Environment.Stack() != cuda.Stack{}) && brokenImport(&b.Code.Failure, run)
	// A search benefits from any release that can be made to run. A replay must show the environment that was requested.
	if !broken && (!spec.Controlled || !failsInLibrary(run) || repairs.StepsBack > 0) {
		return Repair{}, nil
	}
	// Old releases rely on packages that every environment had at the time, without declaring them.
	former := frameworks.FormerProvider(run.Failure.MissingModule)
	lacksFormer := former != "" && run.Packages[former] == "" && !slices.Contains(repairs.Added, former)
	if lacksFormer {
		repairs.Added = append(slices.Clone(repairs.Added), former)
		p.env = spec.Environment
	}
	older, err := backdating{installer: newAccelerator(b, spec, p), plan: p, in: in, failure: run.Failure}.step(ctx)
	switch {
	case err != nil:
		return Repair{}, err
	case older != nil:
		*repairs = *older
	case lacksFormer:
	case broken:
		return Repair{Fault: trial.Explain("The environment does not work: an import fails with %s", oracle.Headline(run.Failure))}, nil
	default:
		return Repair{}, nil
	}
	return Repair{Next: &spec}, nil
}

// failsInLibrary reports whether a run failed differently from the captured one, inside a library.
func failsInLibrary(run *schemas.Replay) bool {
	frames := run.Failure.Frames
	return run.Verdict == schemas.Different && len(frames) > 0 && !trial.IsUsers(frames[len(frames)-1])
}

// brokenImport reports whether a run failed inside a library's import, unlike the captured run.
func brokenImport(captured *schemas.Failure, run *schemas.Replay) bool {
	inImport := func(failure *schemas.Failure) bool {
		return slices.ContainsFunc(failure.Frames, func(f schemas.Frame) bool { return !trial.IsUsers(f) && f.Function == "<module>" })
	}
	lacksLibrary := frameworks.MissingLibrary.MatchString(run.Failure.Message)
	uncollected := run.Verdict == schemas.Inconclusive && captured.Test != ""
	switch {
	case run.Verdict == schemas.Different || uncollected || lacksLibrary && run.Verdict == schemas.Inconclusive:
		return inImport(run.Failure)
	case run.Verdict == schemas.Reproduced:
		return inImport(run.Failure) && !inImport(captured)
	}
	return false
}
