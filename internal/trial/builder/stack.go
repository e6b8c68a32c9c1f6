package builder

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// This file gives an environment its CUDA and cuDNN. NVIDIA's wheels depend only on each other, so they
// are set after resolving, whatever versions a framework requires.

// chooseSource decides where CUDA comes from. By default, an image or a conda environment uses its own.
func (a *accelerator) chooseSource() string {
	env, code := a.plan.env, a.plan.code
	switch {
	case a.wheels.IsConda || a.wheels.Platform.OS != "linux":
		return ""
	case env.CUDA != "":
		return env.CUDA
	case env.Stack() != cuda.Stack{}:
		return trial.Captured
	case env.Image != "" || a.device == trial.CPU || !a.wantsGPU() && ReportersStack(code) == cuda.Stack{}:
		return ""
	case len(cuda.Cards(a.wheels.Hardware(), "nvidia")) > 0:
		return trial.Captured
	}
	return ""
}

// ReportersStack returns the CUDA and cuDNN that the reporter had loaded, except copies that were shipped inside a framework's wheel.
func ReportersStack(code *trial.Code) cuda.Stack {
	f := code.Fingerprint
	f.Libraries = slices.DeleteFunc(slices.Clone(f.Libraries), func(library schemas.Library) bool {
		top, _, _ := strings.Cut(library.Path, "/")
		return top != "nvidia" && slices.ContainsFunc(code.Packages, func(p schemas.Package) bool {
			return slices.Contains(p.Modules, top) || path.Ext(top) == ".libs" && slices.Contains(p.Modules, strings.TrimSuffix(top, ".libs"))
		})
	})
	return host.LoadedStack(f)
}

// wantsBuiltCUDA reports whether to install the CUDA wheels that the frameworks declare. The reporter's versions may then replace them.
func (a *accelerator) wantsBuiltCUDA() bool {
	if a.source != trial.Captured {
		return a.source == trial.Built
	}
	reporters := map[string]string{}
	for name, each := range a.plan.captured {
		if each.Use != "" {
			reporters[name] = each.Version
		}
	}
	unknown := ReportersStack(a.plan.code).Or(cuda.StackOf(reporters)) == cuda.Stack{}
	return unknown && a.wantsGPU() || a.plan.env.CUDA == "" && a.plan.changesFramework()
}

// Install chooses the CUDA wheels, and rejects packages that the machine cannot run before it downloads them.
func (a *accelerator) Install(ctx context.Context, python *pyenv.Interpreter, resolved pyenv.Pins, allowBuild bool) (*Installation, error) {
	pins := maps.Clone(resolved)
	switch {
	case a.source == trial.Host:
		maps.DeleteFunc(pins, func(name string, _ pyenv.Pin) bool { return cuda.IsPart(name) && !a.plan.isReplaced(name) })
	case a.source != "":
		if err := a.chooseStack(ctx, python, pins, allowBuild); err != nil {
			return nil, err
		}
	case a.plan.env.CUDA != "" && a.plan.env.CUDA != trial.Host, a.plan.env.Stack() != cuda.Stack{}:
		return nil, hint.Add(&pyenv.UnsolvableError{Reason: "reprobox can choose CUDA and cuDNN only from wheels, and only on Linux."},
			"for a conda environment, pass --installer uv")
	}
	if obstacle := a.obstacle(pins); obstacle != "" && a.wantsGPU() {
		return nil, hint.Add(&pyenv.UnsolvableError{Reason: "this machine's GPU cannot run these packages, because " + obstacle + "."},
			"replay on another machine (--on), or pass --device cpu")
	} else if obstacle != "" {
		a.note("This machine's GPU cannot run these packages, because %s.", obstacle)
	}
	in, err := a.Installer.Install(ctx, python, pins, allowBuild)
	if err != nil {
		return nil, err
	}
	in.resolved, in.OwnCUDA = resolved, a.source == trial.Captured || a.source == trial.Built
	return in, nil
}

// obstacle says why this machine's GPUs cannot run some packages, or returns "".
func (a *accelerator) obstacle(pins pyenv.Pins) string {
	toolkit := cuda.StackOf(pins.Versions()).CUDA
	if toolkit == "" {
		return a.torchObstacle(pins)
	}
	return cmp.Or(cuda.Build{Toolkit: toolkit}.Incompatibility(a.machine()), a.torchObstacle(pins))
}

// chooseStack sets the versions of NVIDIA's wheels in pins.
func (a *accelerator) chooseStack(ctx context.Context, python *pyenv.Interpreter, pins pyenv.Pins, allowBuild bool) error {
	built, err := a.builtAgainst(ctx, python, pins, allowBuild)
	if err != nil {
		return err
	}
	var wanted cuda.Stack
	if a.source == trial.Captured {
		wanted = a.capturedFor(built)
	}
	if a.wantsBuiltCUDA() || a.wantsGPU() {
		wanted = wanted.Or(built)
	}
	asked := a.plan.env.Stack()
	wanted = asked.Or(wanted)
	toolkit := cmp.Or(wanted.CUDA, built.CUDA)
	switch {
	case wanted == cuda.Stack{} && built == cuda.Stack{} && a.plan.env.CUDA != "":
		a.note("No CUDA was installed: the bundle records none, and no package here is known to be built for it.")
	case wanted.CuDNN != "" && toolkit == "":
		return hint.Add(&pyenv.UnsolvableError{Reason: "the cuDNN wheel depends on the CUDA version, which is not known."},
			"pass a CUDA version, such as --with cuda==12.3")
	}
	if wanted.CUDA != "" {
		if err := a.setToolkit(ctx, pins, wanted.CUDA, asked.CUDA != ""); err != nil {
			return err
		}
	}
	if wanted.CuDNN != "" {
		_, err = a.setPart(ctx, pins, cuda.CuDNNPart.Wheel(toolkit), cuda.Stack{CuDNN: wanted.CuDNN}, asked.CuDNN != "")
	}
	return err
}

// capturedFor returns the reporter's stack. It returns none if the machine cannot use that, or if the
// release cannot and --cuda did not ask for it.
func (a *accelerator) capturedFor(built cuda.Stack) cuda.Stack {
	reporters, named := ReportersStack(a.plan.code), a.plan.env.CUDA != ""
	unfit := a.plan.changesFramework() && !reporters.CompatibleWith(built)
	switch {
	case unfit && named:
		a.note("This release was built against %s, and may not load the reporter's %s. Pass --cuda built to install the matching versions.", built, reporters)
	case unfit:
		a.note("This release cannot load the reporter's %s, so the run uses %s, which it was built against.", reporters, built)
		return cuda.Stack{}
	case built.CUDA != "" && (cuda.Build{Toolkit: reporters.CUDA}).Incompatibility(a.machine()) != "":
		return cuda.Stack{} // a different build was chosen, or none will run
	}
	return reporters
}

// builtAgainst returns the stack that the packages declare or, for a framework that declares none, the one in its build information.
func (a *accelerator) builtAgainst(ctx context.Context, python *pyenv.Interpreter, pins pyenv.Pins, allowBuild bool) (cuda.Stack, error) {
	declared := cuda.StackOf(pins.Versions())
	// JAX allows a runtime that is older than its compiler, but was not built against one.
	if compiler := pins[cuda.Compiler.Wheel(declared.CUDA)].Version; a.wantsBuiltCUDA() && !declared.CompatibleWith(cuda.Stack{CUDA: compiler}) {
		declared.CUDA = pep440.Series(compiler, 2)
	}
	for _, name := range slices.Sorted(maps.Keys(pins)) {
		known := frameworks.AcceleratedOf(name)
		series := pep440.Series(pins[name].Version, 2)
		if known.BuildInfo == "" || declared.CUDA != "" && known.CuDNN[series] == "" {
			continue
		}
		in, err := a.Installer.Install(ctx, python, pyenv.Pins{name: pins[name]}, allowBuild)
		if err != nil {
			return declared, err
		}
		text, _ := fs.ReadFile(in.Files, known.BuildInfo) // a build for another system may have none
		in.Close()
		if built := cuda.ReadBuildInfo(string(text)); built.CUDA != "" {
			if cuda.Within(known.CuDNN[series], built.CuDNN) {
				built.CuDNN = known.CuDNN[series]
			}
			return built, nil
		}
	}
	return declared, nil
}

// setToolkit pins every part of a CUDA toolkit, unless pins already has that version. exact rules out the nearest other version.
func (a *accelerator) setToolkit(ctx context.Context, pins pyenv.Pins, version string, exact bool) error {
	runtimeWheel := cuda.Runtime.Wheel(version)
	before := pins[runtimeWheel].Version
	runtime, err := a.setPart(ctx, pins, runtimeWheel, cuda.Stack{CUDA: version}, exact)
	if err != nil {
		return err
	}
	version = pins[runtimeWheel].Version
	// torch declares every part that it uses.
	mayLackParts := slices.ContainsFunc(slices.Collect(maps.Keys(pins)), func(name string) bool { return frameworks.AcceleratedOf(name).Name != "" })
	for _, part := range cuda.ToolkitParts {
		name := part.Wheel(version)
		isSettled := before == version && (pins[name].Version != "" || !mayLackParts) && cuda.Within(pins[name].Version, a.loadedVersion(part, pins[name].Version))
		if part == cuda.Runtime || cuda.Major(version) < part.Since || a.plan.isReplaced(name) || isSettled {
			continue
		}
		releases, err := a.usableReleases(ctx, name)
		if err != nil {
			return err
		}
		if chosen := a.versionInToolkit(part, name, releases, version, runtime.Uploaded); chosen != "" {
			pins[name] = pyenv.Pin{Version: chosen}
		}
	}
	return nil
}

// loadedVersion returns the version of a part that the reporter had loaded, if the run should use it, and otherwise other.
func (a *accelerator) loadedVersion(part cuda.Part, other string) string {
	version := host.Loaded(a.plan.code.Fingerprint, part.Library)
	if a.source != trial.Captured || a.plan.changesFramework() || !strings.Contains(version, ".") {
		return other
	}
	return version
}

// versionInToolkit returns the release of a part that was shipped with a runtime, or "". If neither the version nor the date
// identifies it, it returns the newest, which works with any runtime of the same major version.
func (a *accelerator) versionInToolkit(part cuda.Part, name string, releases []pyindex.Release, runtime string, day time.Time) string {
	versions := versionsOf(releases)
	isReporters := a.source == trial.Captured && cuda.Within(runtime, ReportersStack(a.plan.code).CUDA)
	switch loaded, installed := a.loadedVersion(part, ""), a.plan.captured[name].Version; {
	case len(releases) == 0:
		return ""
	case a.plan.pinned[name] != "" && a.plan.env.Stack().CUDA == "":
		return a.plan.pinned[name]
	case isReporters && cuda.Nearest(versions, loaded) != "":
		return cuda.Nearest(versions, loaded)
	case isReporters && slices.Contains(versions, installed) && a.plan.captured[cuda.Runtime.Wheel(runtime)].Version == runtime:
		return installed
	case !part.OwnNumbers:
		return cuda.Nearest(versions, pep440.Series(runtime, 2))
	case day.IsZero():
		return versions[len(versions)-1]
	}
	return slices.MinFunc(releases, func(a, b pyindex.Release) int {
		return cmp.Compare(a.Uploaded.Sub(day).Abs(), b.Uploaded.Sub(day).Abs())
	}).Version.String()
}

// setPart pins the runtime or cuDNN to the single version in wanted, or to the nearest, and returns that release.
func (a *accelerator) setPart(ctx context.Context, pins pyenv.Pins, name string, wanted cuda.Stack, exact bool) (pyindex.Release, error) {
	version := wanted.CUDA + wanted.CuDNN
	switch have := pins[name].Version; {
	case a.plan.isReplaced(name), have != "" && cuda.Within(have, version):
		version = have
	case a.plan.pinned[name] != "" && !exact:
		version = a.plan.pinned[name]
	}
	releases, err := a.usableReleases(ctx, name)
	if err != nil {
		return pyindex.Release{}, err
	}
	nearest := cuda.Nearest(versionsOf(releases), version)
	switch {
	case pins[name].Version == version:
	case nearest == "" || exact && !cuda.Within(nearest, version):
		return pyindex.Release{}, hint.Add(&pyenv.UnsolvableError{Reason: fmt.Sprintf("the index has no wheel of %s (%s).", wanted, name)},
			"pass --cuda host to use this machine's libraries")
	case !cuda.Within(nearest, version):
		a.note("There is no wheel of %s, so this run has the nearest, %s.", wanted, nearest)
		reporters := ReportersStack(a.plan.code)
		if a.source == trial.Captured && !a.plan.changesFramework() && (version == reporters.CUDA || version == reporters.CuDNN) {
			a.doubt = trial.Explain("The code ran to completion, but the reporter's %s has no wheel, so the run used %s.", wanted, nearest).
				WithHint("pass --cuda host on a machine that has %s, or pass --image with an image that has it", wanted)
		}
		fallthrough
	default:
		pins[name] = pyenv.Pin{Version: nearest}
	}
	if at := position(releases, pins[name].Version); at >= 0 {
		return releases[at], nil
	}
	return pyindex.Release{}, nil
}

func (a *accelerator) usableReleases(ctx context.Context, name string) ([]pyindex.Release, error) {
	releases, err := a.Releases(ctx, name)
	return slices.DeleteFunc(slices.Clone(releases), func(release pyindex.Release) bool {
		return release.Yanked || release.Version.IsPreRelease() || release.Buildable || !release.RunsOn(a.wheels.Platform.OS, a.wheels.Platform.Arch)
	}), err
}

func versionsOf(releases []pyindex.Release) (versions []string) {
	for _, release := range releases {
		versions = append(versions, release.Version.String())
	}
	return versions
}
