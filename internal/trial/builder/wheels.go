package builder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// Wheels builds environments from an index. Packages stay at their captured versions unless the
// spec or a requirement moves them.
type Wheels struct {
	Code      *trial.Code
	Installer Installer
	// Platform is that of the machine which the environment is for.
	Platform trial.Platform
	Progress trial.Progress
	// IsConda means that the Installer solves for itself, and cannot take the reporter's versions as they are.
	IsConda bool
	// LacksDependencies means that Code does not list all that its packages require.
	LacksDependencies bool
	// Hardware describes the machine's cards and driver. It is called only for code that may use them.
	Hardware func() schemas.Fingerprint
	// Notes go with every installation.
	Notes []string
	// Skipped returns the notes on sources that were left out. It may be nil.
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

// install also returns the plan that it came to, with an error too. searching means that any environment which works is of use.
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
	b.Progress.Say("resolving packages")
	pins, err := resolve(ctx, b.Installer, python, p)
	if searching && p.departs() && pyenv.Unsolvable(err) {
		if loosePins, loose, looseErr := b.loosen(ctx, python, p, err); !pyenv.Unsolvable(looseErr) {
			pins, p, err = loosePins, loose, looseErr
		}
	}
	if pyenv.Unsolvable(err) {
		lesser, lesserErr := b.withoutUnavailable(ctx, python, p)
		if unbuilt, _ := errors.AsType[*pyenv.UnsolvableError](err); lesserErr != nil && (!unbuilt.Tried || !pyenv.Unsolvable(lesserErr)) {
			return nil, p, lesserErr
		}
		if lesser != nil {
			p = lesser
			pins, err = resolve(ctx, b.Installer, python, p)
		}
	}
	if err != nil {
		return nil, p, err
	}
	in, err := b.Installer.Install(ctx, python, pins, p.env.AllowBuild)
	return in, p, err
}

// python returns the interpreter for a request. For none it is the reporter's kind, or else the usual build of their version.
func (b Wheels) python(ctx context.Context, request string) (*pyenv.Interpreter, error) {
	reporters := b.Code.Fingerprint.Python
	if series := pyenv.Minor(reporters.Version) + pyenv.FreeThreaded; request == "" && reporters.IsFreeThreaded() && pyenv.IsVersion(series) {
		if python, err := b.Installer.PythonFor(ctx, series, reporters.Version); err == nil || ctx.Err() != nil {
			return python, err
		}
	}
	return b.Installer.PythonFor(ctx, request, reporters.Version)
}

// installExactly installs the reporter's very packages. It returns nil where they must be resolved.
func (b Wheels) installExactly(ctx context.Context, python *pyenv.Interpreter, p *plan, gpu *accelerator) (*Installation, error) {
	pins := p.exactPins(b.Platform, python.Version)
	if pins == nil || b.IsConda || b.LacksDependencies || !gpu.accepts(pins) {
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

// loosen resolves again, with any release of each dependency that had no wheel. Old releases pin such ones, as TensorFlow 2.6 does termcolor.
func (b Wheels) loosen(ctx context.Context, python *pyenv.Interpreter, p *plan, err error) (pins pyenv.Pins, _ *plan, _ error) {
	for {
		unsolvable, is := errors.AsType[*pyenv.UnsolvableError](err)
		if !is {
			return pins, p, err
		}
		name, env := unsolvable.SourceOnly, p.env
		if name == "" || p.isReplaced(name) || p.held[name] != "" || slices.Contains(env.Repairs.Loosened, name) {
			return nil, p, err
		}
		env.Repairs.Loosened = append(slices.Clone(env.Repairs.Loosened), name)
		loose := newPlan(b.Code, env)
		p = loose
		pins, err = resolve(ctx, b.Installer, python, p)
	}
}

// withoutUnavailable plans around the packages that the index lacks, and returns nil if it lacks none.
// One that was merely loaded, such as a cloud's own, is left out. What the code imports needs a sibling.
func (b Wheels) withoutUnavailable(ctx context.Context, python *pyenv.Interpreter, p *plan) (*plan, error) {
	env, lacking := p.env, false
	for _, each := range p.wanted() {
		available, err := b.available(ctx, python, p, each.requirement)
		if err != nil {
			return nil, err
		}
		if available {
			continue
		}
		lacking = true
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
	if !lacking {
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

// findSibling replaces a distribution that this platform lacks, such as tensorflow-macos, by its sibling of the same release.
func (b Wheels) findSibling(ctx context.Context, python *pyenv.Interpreter, p *plan, lacking root) (trial.Swap, error) {
	parsed, _ := pep508.Parse(lacking.requirement) // a wheel's address has no specifier
	specifier := parsed.Specifier
	if specifier == "" && p.preferred[lacking.name] != "" {
		specifier = "==" + p.preferred[lacking.name]
	}
	for _, sibling := range slices.DeleteFunc(frameworks.Siblings(lacking.name), frameworks.IsNightly) {
		available, err := b.available(ctx, python, p, sibling+specifier)
		if available || err != nil {
			return trial.Swap{Name: lacking.name, Sibling: sibling, Specifier: specifier}, err
		}
	}
	hint := fmt.Sprintf("Give another release or a wheel with --with %s==VERSION, or use --here.", lacking.name)
	if p.isReplaced(lacking.name) {
		hint = "Try another Python with --python, or --allow-build."
	}
	reason := fmt.Sprintf("no wheel of %s fits Python %s here. %s", lacking.requirement, pyenv.Minor(python.Version), hint)
	if strings.Contains(lacking.requirement, " @ file:") {
		reason = fmt.Sprintf("the wheel of %s is not for Python %s here, by its requires-python or its tags. Give another Python with --python.", lacking.name, pyenv.Minor(python.Version))
	} else if _, had := p.captured[lacking.name]; !had && lacking.requirement == lacking.name {
		reason += " A folder's path needs a slash, as in ./" + lacking.name + "."
	} else if b.IsConda {
		reason = fmt.Sprintf("conda has no %s that fits Python %s here. --installer uv takes wheels instead.", lacking.requirement, pyenv.Minor(python.Version))
	}
	return trial.Swap{}, &pyenv.UnsolvableError{Reason: reason}
}

// Repair adds a package that the run lacked or, where an import broke, moves the dependencies back in time.
// Each package is added once and the steps back are counted, so the repairs come to an end.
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
	unasked := slices.DeleteFunc(slices.Clone(missing), func(name string) bool {
		return p.roots[name] || p.isReplaced(name) || slices.Contains(repairs.Added, name) || slices.Contains(repairs.LeftOut, name)
	})
	if len(unasked) > 0 {
		repairs.Added = slices.Concat(repairs.Added, unasked)
		return Repair{Next: &spec}, nil
	}
	broken := missing != nil || (p.departs() || spec.Environment.Stack() != cuda.Stack{}) && brokenImport(&b.Code.Failure, run)
	// A search gains an answer from any release that can be made to run. A replay shows what was asked for.
	if !broken && (!spec.Controlled || !failsInLibrary(run) || repairs.StepsBack > 0) {
		return Repair{}, nil
	}
	// Old releases take for granted what every environment of their time had.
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
		return Repair{Fault: "The environment does not work: an import fails with " + oracle.Headline(run.Failure)}, nil
	default:
		return Repair{}, nil
	}
	return Repair{Next: &spec}, nil
}

// failsInLibrary reports whether a run has a failure of its own, in a library's code.
func failsInLibrary(run *schemas.Replay) bool {
	frames := run.Failure.Frames
	return run.Verdict == schemas.Different && len(frames) > 0 && !trial.IsUsers(frames[len(frames)-1])
}

// brokenImport reports whether a run failed inside a library's import, unlike the captured run.
func brokenImport(captured *schemas.Failure, run *schemas.Replay) bool {
	inImport := func(failure *schemas.Failure) bool {
		return slices.ContainsFunc(failure.Frames, func(f schemas.Frame) bool { return !trial.IsUsers(f) && f.Function == "<module>" })
	}
	lacksLibrary := frameworks.LacksLibrary.MatchString(run.Failure.Message)
	uncollected := run.Verdict == schemas.Inconclusive && captured.Test != ""
	switch {
	case run.Verdict == schemas.Different || uncollected || lacksLibrary && run.Verdict == schemas.Inconclusive:
		return inImport(run.Failure)
	case run.Verdict == schemas.Reproduced:
		return inImport(run.Failure) && !inImport(captured)
	}
	return false
}
