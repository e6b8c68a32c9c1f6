package builder

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// accelerator is an Installer that gives each framework the extras, plugins and libraries that the reporter had, in
// releases that are compatible with it. This file handles extras and plugins, builds.go builds with a local version label,
// and stack.go CUDA. An accelerator serves one spec, from one goroutine.
type accelerator struct {
	Installer
	wheels Wheels
	plan   *plan
	device string
	// source is where CUDA comes from, as in trial.Environment.CUDA. If empty, the packages' own requirements decide.
	source string
	// notes and doubt describe the last resolution. See Installation.
	notes []string
	doubt *trial.Explanation
}

func newAccelerator(b Wheels, spec trial.Spec, p *plan) *accelerator {
	a := &accelerator{Installer: b.Installer, wheels: b, plan: p, device: spec.Device}
	a.source = a.chooseSource()
	return a
}

// machine returns the hardware that builds must support. It has no GPUs for a run on the CPU, or if
// the captured failure is itself a hardware mismatch.
func (a *accelerator) machine() schemas.Fingerprint {
	if a.device == trial.CPU || slices.ContainsFunc([]string{"old-driver", "unsupported-gpu", "no-gpu"}, a.plan.code.Diagnosed) {
		return schemas.Fingerprint{}
	}
	return a.wheels.Hardware()
}

func (a *accelerator) wantsGPU() bool {
	return a.device == trial.GPU || a.device == "" && a.plan.code.MayNeedGPU()
}

func (a *accelerator) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(a.notes, note) {
		a.notes = append(a.notes, note)
	}
}

// accepts reports whether the reporter's exact packages can be installed without resolving.
func (a *accelerator) accepts(pins pyenv.Pins) bool {
	if a.plan.env.Extras != nil || a.source == trial.Built || a.source == trial.Host {
		return false
	}
	if a.plan.env.Image != "" {
		return true
	}
	installed := a.plan.code.Names()
	for name := range pins {
		known := frameworks.AcceleratedOf(name)
		_, extra := known.ExtraAmong(installed)
		if extra != "" && !a.recordsExtra(name) {
			return false
		}
		if slices.ContainsFunc(known.PluginsAmong(installed), func(p frameworks.Plugin) bool { return pins[p.Name].Version == "" || a.leavesOut(p) }) {
			return false
		}
	}
	return a.obstacle(pins) == ""
}

// recordsExtra reports whether the bundle lists a framework's extra among its requirements. Bundles from reprobox's first release do not.
func (a *accelerator) recordsExtra(name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(a.plan.captured[name].Requires)), func(other string) bool {
		return cuda.IsPart(other) || frameworks.PluginHost(other) != "" || strings.HasPrefix(other, "libtpu")
	})
}

// leavesOut reports whether a plugin must be left out, because that is the only way to run on the CPU.
func (a *accelerator) leavesOut(plugin frameworks.Plugin) bool {
	return plugin.TakesOver && a.device == trial.CPU
}

// Resolve picks the frameworks first, and then the extras and plugins for those releases.
func (a *accelerator) Resolve(ctx context.Context, python *pyenv.Interpreter, request pyenv.Request) (pyenv.Pins, error) {
	a.notes, a.doubt = nil, nil
	pins, err := a.resolveBuilds(ctx, python, request)
	if err != nil || request.NoDeps {
		return pins, err
	}
	r := &resolution{accelerator: a, python: python, request: request, pins: pins}
	for _, name := range slices.Sorted(maps.Keys(pins)) {
		if err := r.addExtras(ctx, name); err != nil {
			return nil, err
		}
		for _, plugin := range frameworks.AcceleratedOf(name).PluginsAmong(a.plan.code.Names()) {
			if err := r.addPlugin(ctx, name, plugin); err != nil {
				return nil, err
			}
		}
	}
	if err := r.lowerCUDA(ctx); err != nil {
		return nil, err
	}
	a.noteBuilds(r.pins)
	return r.pins, nil
}

// resolution is a request that is extended step by step, and its latest solution.
type resolution struct {
	*accelerator
	python  *pyenv.Interpreter
	request pyenv.Request
	pins    pyenv.Pins
}

// try switches to another request if that can be resolved, and reports whether it can.
func (r *resolution) try(ctx context.Context, request pyenv.Request) (bool, error) {
	pins, err := r.resolveBuilds(ctx, r.python, request)
	if pyenv.Unsolvable(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	r.request, r.pins = request, pins
	return true, nil
}

func (r *resolution) addExtras(ctx context.Context, name string) error {
	extras := r.extrasOf(name)
	if extras == "" {
		return nil
	}
	// Pin the version, or the resolver could fall back to a release that has no such extra.
	requirement := fmt.Sprintf("%s[%s]==%s", name, extras, r.pins[name].Version)
	if address := r.pins[name].URL; address != "" {
		requirement = fmt.Sprintf("%s[%s] @ %s", name, extras, address)
	}
	request := r.request
	request.Requirements = append(slices.Clone(request.Requirements), requirement)
	request.Overrides = replacing(request.Overrides, name, requirement)
	// TensorFlow 2.14 and 2.15 ask for TensorRT, which only NVIDIA's own index has.
	for _, optional := range []string{"tensorrt", "tensorrt-bindings", "tensorrt-libs"} {
		if r.pins[optional].Version == "" {
			request.Excluded = append(slices.Clone(request.Excluded), optional)
		}
	}
	met, err := r.try(ctx, request)
	if !met && err == nil {
		r.note("%s[%s] %s cannot be installed here with the other packages, so this run does not have the extra.", name, extras, r.pins[name].Version)
	}
	return err
}

// replacing returns a copy of requirements in which those for one package are replaced.
func replacing(requirements []string, name, with string) []string {
	replaced := slices.Clone(requirements)
	for i, text := range replaced {
		if parsed, _ := pep508.Read(text); parsed.Name == name {
			replaced[i] = with
		}
	}
	return replaced
}

// extrasOf returns the extras to add to a package, separated by commas. Extras named in a flag take priority.
func (a *accelerator) extrasOf(name string) string {
	if replaced, _ := pep508.Read(a.plan.replaced[name]); replaced.Extras != nil {
		return ""
	}
	for _, text := range a.plan.env.Extras {
		if named, _ := pep508.Read(text); slices.Contains(frameworks.Released(named.Name), name) {
			return strings.Join(named.Extras, ",")
		}
	}
	known := frameworks.AcceleratedOf(name)
	if known.Extras == nil || a.wheels.IsConda {
		return ""
	}
	extra, asked := known.ExtraAmong(a.plan.code.Names())
	if asked == "" && known.BuildInfo != "" && name == known.Name { // its plain release is built for CUDA, and needs only the libraries
		extra = known.Extras[0]
	}
	isLocal := asked != extra.Name
	if extra.CUDA != "" {
		extra = a.fittingExtra(name, extra)
	}
	if extra.Compiler != "" && (a.source == trial.Host || isLocal && !a.wantsBuiltCUDA()) {
		return extra.Local
	}
	return extra.Name
}

// fittingExtra returns the extra for another CUDA version, if this machine can run that version but not the reporter's.
func (a *accelerator) fittingExtra(name string, extra frameworks.Extra) frameworks.Extra {
	obstacle := cuda.Build{Toolkit: extra.CUDA}.Incompatibility(a.machine())
	for _, other := range frameworks.AcceleratedOf(name).Extras {
		if obstacle != "" && other.CUDA != "" && (cuda.Build{Toolkit: other.CUDA}).Incompatibility(a.machine()) == "" {
			a.announce(fmt.Sprintf("%s[%s] replaces the reporter's %s[%s], because %s.", name, other.Name, name, extra.Name, obstacle))
			return other
		}
	}
	return extra
}

// announce reports that a build differs from the reporter's, both before the download and in the result.
func (a *accelerator) announce(sentence string) {
	a.wheels.Progress.Report(sentence)
	a.note("%s", sentence)
	if !a.plan.differsFromCapture() {
		a.doubt = trial.Explain("The code ran to completion, but not on the reporter's build. %s", sentence)
	}
}

func (r *resolution) addPlugin(ctx context.Context, framework string, plugin frameworks.Plugin) error {
	forCUDA := strings.Contains(plugin.Name, "-cuda")
	isPlugin := func(name string) bool { return name == plugin.Name || forCUDA && frameworks.PluginHost(name) != "" }
	if slices.ContainsFunc(slices.Collect(maps.Keys(r.pins)), isPlugin) {
		return nil
	}
	if r.leavesOut(plugin) {
		r.note("%s is left out, so that the code runs on the CPU.", plugin.Name)
		return nil
	}
	version, err := r.pluginVersion(ctx, framework, plugin)
	met := false
	if version != "" && err == nil {
		request := r.request
		request.Requirements = append(slices.Clone(request.Requirements), plugin.Name+"=="+version)
		request.Constraints = append(slices.Clone(request.Constraints), framework+"=="+r.pins[framework].Version)
		met, err = r.try(ctx, request)
	}
	if met || err != nil {
		return err
	}
	r.note("The reporter had the plugin %s. It is left out, because it has no wheel for %s %s on this machine.", plugin.Name, framework, r.pins[framework].Version)
	if plugin.TakesOver {
		r.doubt = trial.Explain("The code ran to completion, but without %s, the plugin that ran it on the reporter's GPU.", plugin.Name).
			WithHint("replay on a machine like the reporter's (--on), or pass --device cpu if the bug does not involve the plugin")
	}
	return nil
}

// pluginVersion returns the plugin's release that matches the framework's, or "".
func (r *resolution) pluginVersion(ctx context.Context, framework string, plugin frameworks.Plugin) (string, error) {
	version, captured := pep440.Public(r.pins[framework].Version), pep440.Public(r.plan.captured[plugin.Name].Version)
	if plugin.Independent || pep440.Same(version, r.reportersVersion(framework)) {
		return captured, nil
	}
	limit := version
	if plugin.Series != nil {
		limit = "0"
		for first, series := range plugin.Series {
			if pep440.Compare(first, pep440.Series(version, 2)) <= 0 && pep440.Compare(series+".999", limit) > 0 {
				limit = series + ".999"
			}
		}
	}
	releases, err := r.Releases(ctx, plugin.Name)
	releases = slices.DeleteFunc(slices.Clone(releases), func(release pyindex.Release) bool { return pep440.Compare(release.Version.String(), limit) > 0 })
	return nearestRelease(releases, limit), err
}

// reportersVersion returns the reporter's version of a package or its sibling, without the local version label.
func (a *accelerator) reportersVersion(name string) string {
	for _, each := range frameworks.Released(name) {
		if version := a.plan.captured[each].Version; version != "" {
			return pep440.Public(version)
		}
	}
	return ""
}

// lowerCUDA downgrades NVIDIA's wheels to the oldest that the frameworks allow, which are those that they were built against.
func (r *resolution) lowerCUDA(ctx context.Context) error {
	if !r.wantsBuiltCUDA() || (cuda.StackOf(r.pins.Versions()) == cuda.Stack{}) {
		return nil
	}
	request := r.request
	request.Lowest, request.Preferred = true, map[string]string{}
	for name, pin := range r.pins {
		if !cuda.IsPart(name) {
			request.Preferred[name] = pep440.Public(pin.Version)
		}
	}
	_, err := r.try(ctx, request)
	return err
}
