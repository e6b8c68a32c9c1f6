package replay

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/mem"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/schemas"
)

// installation is an environment to run in: one from the cache, or the user's own.
type installation struct {
	python   string
	versions map[string]string
	// path is where its packages are, and folders all that a run in it must read.
	path, folders []string
	// imported is told of the modules that a run loaded.
	imported func(modules map[string]string)
}

// run runs the cells once, in a fresh folder.
func (r *replayer) run(ctx context.Context, in installation) (*schemas.Replay, error) {
	// Under bubblewrap the run has a /tmp of its own. Landlock can only refuse it the machine's.
	space, err := newWorkspace(r.Bundle, in.versions, r.mechanism.Name == sandbox.Landlock)
	if err != nil {
		return nil, err
	}
	defer space.remove()
	request := launch.Request{Place: r.place(space, in), Program: space.program(), Journal: space.journal}
	if r.Failure.Kind == schemas.Hang {
		request.Program.HangSeconds = cmp.Or(r.options.Timeout.Seconds(), min(r.Failure.HangSeconds, maxSeconds))
		request.Timeout = time.Duration(request.Program.HangSeconds*float64(time.Second)) + 10*time.Second
	}
	result := r.result("", "")
	result.Packages = in.versions
	if reason, err := r.writeStandIns(ctx, space, request.Place); reason != "" || err != nil {
		return undecided(result, reason), err
	}
	r.options.Progress("running the code")
	started := time.Now()
	ran, err := launch.Run(ctx, request, launch.Terminal{})
	if err != nil {
		return nil, err
	}
	result.RunSeconds = time.Since(started).Round(time.Millisecond).Seconds()
	result.Output = space.restore(ran.Stdout + ran.Stderr)
	r.judge(result, ran, space, request.Place)
	if ran.Session == nil {
		return result, nil
	}
	here, cell := r.machine(), len(ran.Session.Cells)
	process := ran.Session.Process(cell)
	in.imported(process.Modules)
	var dists map[string]*site.Dist
	if slices.ContainsFunc(process.Libraries, func(library string) bool { return strings.Contains(library, "nvidia") }) {
		dists = site.Read(in.path)
	}
	host.AddProcess(ctx, &here, ran.Session, cell, dists, request.Place)
	result.Fingerprint = &here
	result.Differences = r.differences(here, in.versions, request.Env)
	if err := r.checkDevice(ctx, result, request.Place); err != nil {
		return nil, err
	}
	qualify(result, r.Fingerprint)
	r.askForData(result)
	return result, nil
}

// maxSeconds bounds the time that a bundle can ask for.
const maxSeconds = 6 * 3600

func (r *replayer) place(space *workspace, in installation) launch.Place {
	var seconds float64
	for _, cell := range r.Cells {
		seconds += cell.Seconds
	}
	policy := &sandbox.Policy{
		Mechanism: r.mechanism, ReadOnly: slices.Clone(in.folders), Writable: space.box, Temp: space.temp,
		Network: r.options.AllowNetwork, GPUs: r.options.Device != "cpu", MaxMemory: r.options.MaxMemory,
	}
	if memory, err := mem.VirtualMemory(); err == nil && policy.MaxMemory == 0 {
		policy.MaxMemory = memory.Available / 10 * 8
	}
	// A cluster's CUDA is wherever its modules say. Only the replayer's own variables open a folder.
	for name, value := range envvars.Map(slices.Concat(os.Environ(), r.options.Env)) {
		if libraryFolders.MatchString(name) {
			policy.ReadOnly = append(policy.ReadOnly, filepath.SplitList(value)...)
		}
	}
	return launch.Place{
		Python: in.python, Dir: space.place("."), Env: r.variables(space, in.python), Sandbox: policy,
		Timeout:   cmp.Or(r.options.Timeout, max(10*time.Minute, time.Duration(min(10*seconds, maxSeconds))*time.Second)),
		MaxOutput: cmp.Or(r.options.MaxOutput, 256<<20),
	}
}

// checkDevice holds a run to --device, because frameworks fall back to the CPU in silence.
func (r *replayer) checkDevice(ctx context.Context, result *schemas.Replay, place launch.Place) error {
	here := result.Fingerprint
	if r.options.Device == "cpu" && host.SawGPU(*here) {
		undecided(result, "The framework used a GPU that reprobox cannot hide, so this was no run on the CPU.")
	}
	if r.options.Device != "gpu" || result.Verdict == schemas.Inconclusive {
		return nil
	}
	for i, framework := range here.Frameworks {
		if framework.Devices == nil && slices.Contains([]string{"tensorflow", "torch", "jax"}, framework.Name) && !host.SawGPU(*here) {
			place.Timeout = 2 * time.Minute
			if err := launch.Tool(ctx, place, "devices", framework.Name, &here.Frameworks[i].Devices); err != nil && !errors.As(err, new(*launch.ToolError)) {
				return err
			}
			if host.SawGPU(*here) && result.Verdict == schemas.Passed {
				result.Notes = append(result.Notes, framework.Name+" can see a GPU here, but the code did not use it.")
			}
		}
	}
	// CuPy and the like keep no list to read, but load the driver when they use a card.
	other := len(here.Frameworks) == 0 && len(here.Devices) > 0 && host.Loaded(*here, "cuda driver") != ""
	if !host.SawGPU(*here) && !other {
		undecided(result, "A GPU was asked for, and the framework saw none. This machine's GPUs: "+host.Devices(*here)+".")
	}
	return nil
}
