package local

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/builder"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/schemas"
)

// This file sets up the folders, the sandbox and the environment variables of one run in a project.

// newWorkspace returns a workspace with no root, because the user's files keep their paths.
func (p *Project) newWorkspace(code *trial.Code) (*workspace, error) {
	holder, release := p.scratch, func() {}
	if p.copy != nil {
		p.turn.Lock()
		holder, release = filepath.Dir(p.copy.Root), p.turn.Unlock
	}
	dir, err := os.MkdirTemp(holder, "run-")
	if err != nil {
		release()
		return nil, err
	}
	w := &workspace{
		code: code, project: p, release: release, dir: dir, box: dir,
		journal: filepath.Join(dir, "journal"), temporary: filepath.Join(dir, "tmp"), home: filepath.Join(dir, "home"),
	}
	err = errors.Join(os.Mkdir(w.journal, 0o700), os.Mkdir(w.temporary, 0o700), os.Mkdir(w.home, 0o700))
	if err == nil && p.copy != nil {
		err = p.copy.Reset()
	}
	if err != nil {
		w.remove()
		return nil, err
	}
	return w, nil
}

// virtualEnvironment returns the folder of the user's virtual environment, or "" if there is none.
func (p *Project) virtualEnvironment() string {
	if prefixes := p.Python.Prefixes; prefixes[0] != prefixes[len(prefixes)-1] {
		resolved, _ := filepath.EvalSymlinks(prefixes[0])
		return resolved
	}
	return ""
}

// confine gives a run all of the user's files, and redirects anything that starts the user's Python to the run's Python.
func (p *Project) confine(policy *sandbox.Policy, w *workspace) {
	policy.OwnCode, policy.Temp, policy.SharedMemory = true, "", ""
	for i, overlay := range p.overlays {
		if overlay.Changes != "" {
			overlay.Changes = filepath.Join(w.dir, "changes", strconv.Itoa(i))
		}
		policy.Overlays = append(policy.Overlays, overlay)
	}
	env := p.virtualEnvironment()
	if env != "" && w.hasShell() {
		policy.Replaced = map[string]string{filepath.Join(env, "bin"): w.reportersPrograms()}
	}
	if p.copy == nil {
		return
	}
	policy.Writable = filepath.Dir(p.copy.Root)
	if _, inside := dirs.Within(p.Root, env); inside && w.hasShell() {
		_ = os.Symlink(filepath.Dir(w.reportersPrograms()), p.copy.Path(env)) // without it, only a script that names that path fails
	}
}

// variables returns the user's own environment variables, pointing to the run's Python instead of theirs.
func (p *Project) variables(w *workspace, in *builder.Installation, policy sandbox.Policy) []string {
	vars := map[string]string{}
	for name, value := range envvars.Map(slices.Concat(os.Environ(), p.Env)) {
		vars[canonical(name)] = p.relocate(value, p.Root)
	}
	programs := filepath.Dir(in.Executable)
	path := []string{programs, filepath.Dir(p.Python.Executable), vars["PATH"]}
	if w.hasShell() {
		path = slices.Insert(path, 0, w.programs())
	}
	maps.Copy(vars, map[string]string{
		"PATH": strings.Join(path, string(os.PathListSeparator)), "VIRTUAL_ENV": filepath.Dir(programs), "PWD": w.place("."),
		"TMPDIR": w.temporary, "TEMP": w.temporary, "TMP": w.temporary, "MPLBACKEND": "Agg",
		"PYTHONIOENCODING": cmp.Or(vars["PYTHONIOENCODING"], "utf-8:backslashreplace"),
	})
	if p.copy != nil { // the home folder cannot be written
		vars["IPYTHONDIR"], vars["MPLCONFIGDIR"], vars["NUMBA_CACHE_DIR"] = w.home, w.home, w.home
	}
	if policy.Mechanism.Name != sandbox.None && !policy.Network && p.Limits.AllowDownload == nil {
		vars["HF_HUB_OFFLINE"], vars["TRANSFORMERS_OFFLINE"], vars["HF_DATASETS_OFFLINE"] = "1", "1", "1"
	}
	maps.Copy(vars, in.Variables)
	return withSpecsVariables(vars, in.Spec, w.code)
}

func (p *Project) uv(progress trial.Progress) builder.UV {
	return builder.UV{Manager: p.manager.Reporting(progress.Report), Mechanism: p.mechanism, Progress: progress}
}

// wheels returns a builder that installs on top of the user's packages.
func (p *Project) wheels(code *trial.Code, progress trial.Progress) builder.Wheels {
	installer := builder.OnTop{UV: p.uv(progress), Own: p.own}
	return builder.Wheels{
		Code: code, Installer: resolvingOnce{Installer: installer, resolutions: &p.resolutions},
		Platform: platform, Hardware: p.hardware, Progress: progress, Skipped: p.manager.Skipped,
	}
}

func (p *Project) executor(code *trial.Code, spec trial.Spec, progress trial.Progress) executor {
	policy := sandbox.Policy{Mechanism: p.mechanism, Network: p.Limits.AllowNetwork, GPUs: spec.Device != trial.CPU, MaxMemory: p.Limits.MaxMemory, OwnCode: true}
	return executor{project: p, code: code, policy: policy, hardware: p.hardware, broker: p.broker, mayUseCredentials: true, progress: progress}
}

// wantsCopies reports whether a run failed to write to a large file that was only linked. The next run gets a copy of that file.
func (p *Project) wantsCopies(seen *trial.Observation) bool {
	if p.copy == nil || len(seen.Processes) == 0 {
		return false
	}
	p.turn.Lock()
	defer p.turn.Unlock()
	return slices.ContainsFunc([]*schemas.Failure{seen.Processes[0].Exception, seen.Processes[0].Ignored}, func(failure *schemas.Failure) bool {
		return failure != nil && oracle.DeniedWrite.MatchString(failure.Message) && p.copy.Unlink(failure.Message)
	})
}

// World returns the runner and the index for the trials of one of the project's failures.
func (p *Project) World(failure *schemas.Inspection) *ProjectWorld {
	return &ProjectWorld{Index: pyenv.Index{Manager: p.manager}, project: p, code: trial.CodeOf(failure)}
}

// ProjectWorld is a trial.Runner and an index.
type ProjectWorld struct {
	pyenv.Index
	project *Project
	code    *trial.Code
}

// Run builds, runs and judges a spec.
func (w *ProjectWorld) Run(ctx context.Context, spec trial.Spec, progress trial.Progress) (*schemas.Replay, error) {
	if err := checkDiskSpace(); err != nil {
		return nil, err
	}
	p, code, started := w.project, cmp.Or(spec.Code, w.code), time.Now()
	spec.Limits = p.Limits
	e := p.executor(code, spec, progress)
	stages := runner.Stages{Code: code, Builder: p.wheels(code, progress), Isolation: e.policy.Isolation(), NoLoopback: !e.policy.Loopback(), Execute: e.execute}
	run, err := stages.Run(ctx, spec)
	if err != nil {
		return nil, err
	}
	run.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	return run, nil
}

// Prepare puts a spec's environment in the cache.
func (w *ProjectWorld) Prepare(ctx context.Context, spec trial.Spec) error {
	in, err := w.project.wheels(cmp.Or(spec.Code, w.code), trial.Progress{}).Build(ctx, spec)
	if err == nil {
		in.Close()
	}
	return err
}

// Machine describes this machine. It reports no GPU, so that a search leaves CUDA as the user's installer would set it up.
func (w *ProjectWorld) Machine(context.Context, trial.Spec) (trial.Machine, error) {
	pythons := append(pyenv.Installed(), pyenv.Minor(w.project.Python.Version))
	machine := trial.Machine{Platform: platform, Pythons: slices.Compact(slices.SortedFunc(slices.Values(pythons), pep440.Compare)), Capacity: parallelTrials()}
	if w.project.copy != nil {
		machine.Capacity = 1
	}
	return machine, nil
}
