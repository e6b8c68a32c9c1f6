package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/conda"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/builder"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// This file runs all of a project's code, with some of the user's packages changed.

// maxBystanders is how many packages that the code does not use may be changed in order to keep their requirements satisfied.
const maxBystanders = 10

// installed returns a Code that lists the user's packages, all marked as unused.
func (p *Project) installed() *trial.Code {
	code := &trial.Code{}
	code.Fingerprint = schemas.Fingerprint{OS: schemas.OS{Family: platform.OS, Arch: platform.Arch}, Python: schemas.Python{Version: p.Python.Version}}
	for _, name := range slices.Sorted(maps.Keys(p.own.Dists)) {
		dist := p.own.Dists[name]
		code.Packages = append(code.Packages, schemas.Package{Name: name, Version: dist.Version, Modules: dist.Modules, BundledIn: dist.SourceDir()})
	}
	return code
}

// RunWhole runs all of the code. It returns a trial.UnbuildableError if the changes cannot be installed. It is not safe for concurrent use.
func (p *Project) RunWhole(ctx context.Context, whole trial.Whole, progress trial.Progress) (*trial.WholeRun, error) {
	if err := checkDiskSpace(); err != nil {
		return nil, err
	}
	for {
		in, err := p.install(ctx, whole, progress)
		if err != nil {
			return nil, err
		}
		run, again, err := p.runWhole(ctx, in, whole, progress)
		if err == nil && !again && whole.Python != "" && whole.Installer == "" {
			run.ToPin, err = toPin(ctx, p.uv(progress), in.Python, whole, run)
		}
		in.Close()
		if !again {
			return run, err
		}
	}
}

// toPin names the pinned packages, and those that an installer would resolve to a different release than the run had.
func toPin(ctx context.Context, uv builder.UV, python *pyenv.Interpreter, whole trial.Whole, run *trial.WholeRun) ([]string, error) {
	names := slices.AppendSeq([]string{}, maps.Keys(whole.Versions))
	for {
		request, pinned := pyenv.Request{Requirements: slices.Clone(run.TopLevel)}, len(names)
		for _, name := range names {
			request.Requirements = append(request.Requirements, name+"=="+run.Packages[name])
		}
		resolved, err := uv.Resolve(ctx, python, request)
		if errors.As(err, new(*pyenv.UnsolvableError)) {
			return slices.Collect(maps.Keys(run.Packages)), nil
		} else if err != nil {
			return nil, err
		}
		for name, pin := range resolved {
			if had := run.Packages[name]; had != "" && !pep440.Same(had, pin.Version) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		if len(names) == pinned {
			return names, nil
		}
	}
}

// install keeps the requirements of all of the user's packages satisfied. If that would change too
// many, it does so only for those that the code uses.
func (p *Project) install(ctx context.Context, whole trial.Whole, progress trial.Progress) (*builder.Installation, error) {
	spec := whole.Spec()
	spec.Limits = p.Limits
	wheels := p.wheels(p.known, progress)
	switch {
	case whole.Python != "" || whole.Installer == trial.Conda:
		wheels.Code = withUses(p.known, func(each schemas.Package) string {
			if each.Name == frameworks.KernelPackage && p.needsKernel() {
				return schemas.Loaded
			}
			return ""
		})
		if whole.Installer == trial.Conda {
			return p.installWithConda(ctx, wheels, spec)
		}
		return wheels.Build(ctx, spec)
	case len(whole.Versions) == 0:
		in, err := wheels.Installer.Install(ctx, p.Python, pyenv.Pins{}, false)
		if err == nil {
			in.Spec = spec
		}
		return in, err
	}
	in, err := wheels.Build(ctx, spec)
	if err != nil || p.unmet(p.graphOf(in)) == nil {
		return in, err
	}
	wheels.Code = withUses(p.known, func(schemas.Package) string { return schemas.Dependency })
	wider, err := wheels.Build(ctx, spec)
	switch {
	case trial.Unbuildable(err):
		return in, nil
	case err == nil && len(wider.Cached.Pins) > len(in.Cached.Pins)+maxBystanders:
		wider.Close()
		return in, nil
	}
	in.Close()
	return wider, err
}

// withUses returns a copy of code in which each unused package has the Use that use returns.
func withUses(code *trial.Code, use func(schemas.Package) string) *trial.Code {
	code = new(*code)
	code.Packages = slices.Clone(code.Packages)
	for i, each := range code.Packages {
		code.Packages[i].Use = cmp.Or(each.Use, use(each))
	}
	return code
}

func (p *Project) graphOf(in *builder.Installation) site.Graph {
	return site.Graph{Dists: site.Read(in.Path), Environment: markersOf(in.Python)}
}

// topLevel names the packages that no other package requires, except editable installs.
func topLevel(installed site.Graph) []string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(installed.Dists)), func(name string) bool { return installed.Dists[name].SourceDir() != "" })
	for _, requirements := range installed.Closure(names...) {
		names = slices.DeleteFunc(names, func(name string) bool {
			return slices.ContainsFunc(requirements, func(r pep508.Requirement) bool { return r.Name == name })
		})
	}
	return names
}

// unmet returns the requirements that the user's environment satisfies, and after does not.
func (p *Project) unmet(after site.Graph) (conflicts []schemas.Conflict) {
	closure := after.Closure(slices.Collect(maps.Keys(after.Dists))...)
	for _, name := range slices.Sorted(maps.Keys(closure)) {
		for _, wanted := range closure[name] {
			had, has := p.own.Dists[wanted.Name], after.Dists[wanted.Name]
			if had != nil && has != nil && wanted.Allows(had.Version) && !wanted.Allows(has.Version) {
				conflicts = append(conflicts, schemas.Conflict{Package: name, Requires: wanted.Name, Specifier: wanted.Specifier})
			}
		}
	}
	return conflicts
}

// runWhole sets again if the run was missing a package that the next run will have.
func (p *Project) runWhole(ctx context.Context, in *builder.Installation, whole trial.Whole, progress trial.Progress) (_ *trial.WholeRun, again bool, err error) {
	code := &trial.Code{Description: schemas.Description{WorkDir: p.place(p.Dir), Fingerprint: p.known.Fingerprint, Failure: p.known.Failure}}
	code.Source = p.Program.Source
	for _, cell := range p.Program.Cells {
		code.Cells = append(code.Cells, schemas.Cell{Code: cell.Source})
	}
	var failures []*schemas.Inspection
	e := p.executor(code, in.Spec, progress)
	e.whole = &wholeRun{stopAfter: whole.StopAfter, ended: func(ran *launch.Result, program schemas.Program, space *workspace) {
		if ran.Limit == "" {
			failures = p.Describe(ctx, ran, program)
			for _, each := range failures {
				redact.Strings(&each.Failure, space.restore)
			}
		}
	}}
	seen, err := e.execute(ctx, in)
	if err != nil {
		return nil, false, err
	}
	installed := p.graphOf(in)
	run := &trial.WholeRun{
		Python: pyenv.Minor(in.Python.Version), Program: in.Python.Executable, Packages: site.Versions(installed.Dists), TopLevel: topLevel(installed), Unmet: p.unmet(installed),
		Stopped: seen.Limit == oracle.Stopped, Seconds: seen.Seconds,
	}
	if len(seen.Processes) > 0 {
		run.Tests, run.LastCell = seen.Processes[0].Tests, seen.Processes[0].Cell
		run.Passed, run.Failed = e.whole.session.CountTests(run.LastCell)
		run.Installing = installingCells(seen.Processes[0].Notes)
	}
	if failures == nil {
		run.Doubt = cmp.Or(seen.NotStarted.Sentences(), oracle.Unfinished(len(code.Cells), seen))
		if run.Doubt == "" && len(run.Tests) == 0 {
			if name := e.whole.session.DeadThread(); name != "" {
				run.Doubt = fmt.Sprintf("An exception ended the thread %s, and the program continued. Pass --verbose to see the exception. To find its cause, raise it in the main thread.", name)
			}
		}
		return run, false, nil
	}
	for _, each := range failures {
		p.complete(each, seen)
		obstacle := oracle.Obstacle(p.Limits, seen, &each.Failure)
		if python := e.whole.session.PythonOutsideEnvironment(each.Failure.Process); python != "" {
			obstacle = fmt.Sprintf("The code ran with %s, and not with %s. Pass --python %[1]s.", python, p.Python.Executable)
		}
		run.Failures = append(run.Failures, trial.Failure{Inspection: each, Obstacle: obstacle})
	}
	return run, p.learn(failures, run), nil
}

func installingCells(notes []schemas.Note) (cells []int) {
	for _, note := range notes {
		if note.Kind == schemas.NoteNotRun && !strings.HasPrefix(note.Text, "!reprobox") && !slices.Contains(cells, note.Cell) {
			cells = append(cells, note.Cell)
		}
	}
	return cells
}

// complete adds the machine to a failure's description, and the user's packages that the run did not have.
// It clears the packages' origins, because they are already installed.
func (p *Project) complete(failure *schemas.Inspection, seen *trial.Observation) {
	failure.Fingerprint, failure.Packages = *seen.Fingerprint, slices.Clone(failure.Packages)
	for _, own := range p.known.Packages {
		at := slices.IndexFunc(failure.Packages, func(each schemas.Package) bool { return each.Name == own.Name })
		if at < 0 {
			own.Use = ""
			failure.Packages = append(failure.Packages, own)
		} else {
			failure.Packages[at].Origin, failure.Packages[at].BundledIn, failure.Packages[at].Installer = nil, own.BundledIn, ""
		}
	}
	failure.Diagnosis = []schemas.Diagnosis{}
}

// learn records which of the user's packages the code uses, and reports whether a run failed because one was missing.
func (p *Project) learn(failures []*schemas.Inspection, run *trial.WholeRun) (wasMissing bool) {
	code := trial.CodeOf(failures[0])
	var missing []string
	for _, each := range failures {
		missing = append(missing, builder.MissingPackages(code, &schemas.Replay{Failure: &each.Failure, Packages: run.Packages})...)
	}
	known := new(*p.known)
	known.Packages = slices.Clone(known.Packages)
	for i, own := range known.Packages {
		use := code.Package(own.Name).Use
		if slices.Contains(missing, own.Name) && own.Use != schemas.Imported {
			use, wasMissing = schemas.Imported, true
		}
		if own.Use != schemas.Imported && use != "" {
			known.Packages[i].Use = use
		}
	}
	if known.Failure.Type == "" { // the first run has exactly the user's packages
		known.Fingerprint, known.Conflicts = code.Fingerprint, code.Conflicts
	}
	known.Failure, p.known = code.Failure, known
	return wasMissing
}

// wholeRun is what an executor needs in order to run all cells.
type wholeRun struct {
	stopAfter time.Duration
	// ended is called while the run's files are still there.
	ended   func(*launch.Result, schemas.Program, *workspace)
	session *journal.Session
}

// program returns the user's cells, set up so that any advancing loop counts as progress.
func (p *Project) program(w *workspace, in *builder.Installation) schemas.Program {
	program := p.Program
	program.Cells = slices.Clone(program.Cells)
	for i, cell := range program.Cells {
		program.Cells[i].Source, program.Cells[i].Code = p.relocateCode(cell.Source), p.relocateCode(cell.Code)
	}
	if main := program.Main; main != nil {
		program.Main = &schemas.Main{Script: p.relocateCode(main.Script), Module: main.Module}
	}
	// The user will run a notebook in a kernel, so that must start too.
	program.Kernel = p.needsKernel() && site.Read(in.Path)[frameworks.KernelPackage] != nil
	program.AllTests, program.Counting = true, &schemas.Counting{Sampled: true, Untraced: true}
	for _, frame := range w.code.Failure.Frames {
		if !trial.IsUsers(frame) {
			program.Watched = append(program.Watched, frame)
		}
	}
	return program
}

func (p *Project) needsKernel() bool {
	kind := p.Program.Source.Kind
	return p.Program.Kernel || kind == schemas.SourceNotebook || kind == schemas.SourceKernel
}

// mayStop reports whether a run may be stopped. Tests may not, because they pass only when they finish.
func (w *wholeRun) mayStop(counts journal.Counts, folder string) bool {
	if !oracle.IsProgressing(counts, w.stopAfter) {
		return false
	}
	session, err := journal.Read(folder)
	return err == nil && len(session.Cells) > 0 && len(session.TestOutcomes(len(session.Cells))) == 0 && session.Ignored(len(session.Cells), nil).Failure == nil
}

// installWithConda installs the user's conda packages from their channels.
func (p *Project) installWithConda(ctx context.Context, wheels builder.Wheels, spec trial.Spec) (*builder.Installation, error) {
	program, err := conda.Find()
	if err != nil {
		return nil, &trial.UnbuildableError{Explanation: *trial.ExplainError(err)}
	}
	maker, err := p.manager.Conda(ctx, program)
	if err != nil {
		return nil, err
	}
	wheels.Code.Conda = conda.Describe(p.Python.Prefixes[0], p.own.Dists, nil)
	channel, err := builder.NewChannel(ctx, maker, wheels.Code)
	if err != nil {
		return nil, err
	}
	wheels.Installer, wheels.IsConda = builder.Conda{UV: p.uv(wheels.Progress), Channel: channel}, true
	return wheels.Build(ctx, spec)
}
