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

// accelerator is an Installer that gives each framework what it had beside it at the reporter's, in the releases
// that fit its own. This file has extras and plugins, builds.go the builds that have a label, and stack.go CUDA.
// It serves one spec, from one goroutine.
type accelerator struct {
	Installer
	wheels Wheels
	plan   *plan
	device string
	// source is where CUDA comes from, as trial.Environment names it. It is empty to leave that as the packages have it.
	source string
	// notes and doubt are as an Installation has them, for the last resolution.
	notes []string
	doubt string
}

func newAccelerator(b Wheels, spec trial.Spec, p *plan) *accelerator {
	a := &accelerator{Installer: b.Installer, wheels: b, plan: p, device: spec.Device}
	a.source = a.chooseSource()
	return a
}

// machine returns the hardware that builds must fit. It has no cards where those do not matter:
// on the CPU, and for a failure that is itself a misfit.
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

// accepts reports whether the reporter's very packages will do, with no resolving.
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

// recordsExtra reports whether capture counted a framework's extra among its requirements, which the first release did not.
func (a *accelerator) recordsExtra(name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(a.plan.captured[name].Requires)), func(other string) bool {
		return cuda.IsPart(other) || frameworks.PluginHost(other) != "" || strings.HasPrefix(other, "libtpu")
	})
}

// leavesOut is true where leaving a plugin out is the only way to run on the CPU.
func (a *accelerator) leavesOut(plugin frameworks.Plugin) bool {
	return plugin.TakesOver && a.device == trial.CPU
}

// Resolve picks the frameworks first, and then what goes with those releases.
func (a *accelerator) Resolve(ctx context.Context, python *pyenv.Interpreter, request pyenv.Request) (pyenv.Pins, error) {
	a.notes, a.doubt = nil, ""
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

// resolution is a request that grows, with its last answer.
type resolution struct {
	*accelerator
	python  *pyenv.Interpreter
	request pyenv.Request
	pins    pyenv.Pins
}

// try goes on with another request if the index can meet it, and reports whether it can.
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
	// The version stays, or a resolver would go back to a release that has no such extra.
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
		r.note("%s[%s] %s cannot be installed here beside the other packages, so this run has no extra.", name, extras, r.pins[name].Version)
	}
	return err
}

// replacing returns requirements with those on one package replaced.
func replacing(requirements []string, name, with string) []string {
	replaced := slices.Clone(requirements)
	for i, text := range replaced {
		if parsed, _ := pep508.Read(text); parsed.Name == name {
			replaced[i] = with
		}
	}
	return replaced
}

// extrasOf returns the extras to add to a package, with commas between. Those that a flag names come first.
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
	if asked == "" && known.BuildInfo != "" && name == known.Name { // its plain release has CUDA's code, and lacks only the libraries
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

// fittingExtra returns the extra for an older CUDA, where this machine can run that and not the reporter's.
func (a *accelerator) fittingExtra(name string, extra frameworks.Extra) frameworks.Extra {
	obstacle := cuda.Build{Toolkit: extra.CUDA}.Obstacle(a.machine())
	for _, other := range frameworks.AcceleratedOf(name).Extras {
		if obstacle != "" && other.CUDA != "" && (cuda.Build{Toolkit: other.CUDA}).Obstacle(a.machine()) == "" {
			a.announce(fmt.Sprintf("%s[%s] takes the place of the reporter's %s[%s], since %s.", name, other.Name, name, extra.Name, obstacle))
			return other
		}
	}
	return extra
}

// announce tells of another build than the reporter's, before it is downloaded and again in the result.
func (a *accelerator) announce(sentence string) {
	a.wheels.Progress.Say(sentence)
	a.note("%s", sentence)
	if !a.plan.departs() {
		a.doubt = "The code ran to its end, but not on the reporter's build. " + sentence
	}
}

func (r *resolution) addPlugin(ctx context.Context, framework string, plugin frameworks.Plugin) error {
	forCUDA := strings.Contains(plugin.Name, "-cuda")
	isPlugin := func(name string) bool { return name == plugin.Name || forCUDA && frameworks.PluginHost(name) != "" }
	if slices.ContainsFunc(slices.Collect(maps.Keys(r.pins)), isPlugin) {
		return nil
	}
	if r.leavesOut(plugin) {
		r.note("%s is left out, since that is how the code runs on the CPU.", plugin.Name)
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
	r.note("The reporter had the plugin %s. It is left out, since it has no wheel that fits %s %s here.", plugin.Name, framework, r.pins[framework].Version)
	if plugin.TakesOver {
		r.doubt = fmt.Sprintf("The code ran to its end, but without %s, which ran it on the reporter's GPU. "+
			"Replay on a machine like theirs, with --on, or give --device cpu if the plugin has no part in the bug.", plugin.Name)
	}
	return nil
}

// pluginVersion returns the plugin's release for that of its framework, or "".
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

// reportersVersion returns that of a package or of its sibling, without a label.
func (a *accelerator) reportersVersion(name string) string {
	for _, each := range frameworks.Released(name) {
		if version := a.plan.captured[each].Version; version != "" {
			return pep440.Public(version)
		}
	}
	return ""
}

// lowerCUDA takes NVIDIA's wheels down to the least that the frameworks allow, which is what those were built against.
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
