package builder

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// plan says what an environment should contain. It depends only on the code and the spec, and never changes.
type plan struct {
	code *trial.Code
	env  trial.Environment
	// captured holds the freeze, except packages that are unsafe to pass to an installer or are included in the bundle.
	captured map[string]schemas.Package
	// roots are required by name. Everything else is installed as a dependency.
	roots map[string]bool
	// replaced maps the packages that the spec replaces to their requirements.
	replaced map[string]string
	// displaced are the roots whose sibling the spec asks for.
	displaced []trial.Swap
	// pinned maps packages to versions that no requirement may change.
	pinned map[string]string
	// preferred holds the versions to keep where requirements allow.
	preferred map[string]string
}

func newPlan(code *trial.Code, env trial.Environment) *plan {
	p := &plan{
		code: code, env: env, captured: map[string]schemas.Package{}, roots: map[string]bool{},
		replaced: map[string]string{}, pinned: map[string]string{}, preferred: map[string]string{},
	}
	for _, each := range code.Packages {
		if fromIndex(each) && pep508.Pinnable(each.Name, each.Version) {
			p.keep(each)
		}
	}
	for _, each := range env.With {
		if !cuda.IsLibrary(each.Name) {
			p.replace(each)
		}
	}
	for name, version := range env.Pins {
		if !p.isReplaced(name) {
			p.pinned[name], p.preferred[name] = pep440.Public(version), pep440.Public(version)
		}
	}
	for _, name := range p.unneeded() {
		delete(p.roots, name)
	}
	maps.DeleteFunc(p.roots, func(name string, _ bool) bool { return p.followsFramework(name) })
	p.apply(env.Repairs)
	return p
}

func fromIndex(p schemas.Package) bool {
	return p.BundledIn == "" && p.Name != "reprobox" && p.Name != frameworks.Colab
}

func (p *plan) keep(captured schemas.Package) {
	p.captured[captured.Name], p.preferred[captured.Name] = captured, pep440.Public(captured.Version)
	if captured.Use == schemas.Imported || captured.Use == schemas.Loaded {
		p.roots[captured.Name] = true
	}
}

func (p *plan) replace(with trial.Change) {
	p.replaced[with.Name] = with.ForInstaller()
	if with.Latest {
		delete(p.preferred, with.Name)
	}
	for _, other := range frameworks.Siblings(with.Name) {
		if p.roots[other] {
			delete(p.roots, other)
			p.displaced = append(p.displaced, trial.Swap{Name: other, Sibling: with.Name})
		}
	}
}

// unneeded returns the packages to leave out, because the code never imported them.
func (p *plan) unneeded() []string {
	if !p.env.Repairs.AsOf.IsZero() {
		return p.code.Loaded()
	}
	return p.env.Without
}

// followsFramework reports whether a package that the code does not import should be chosen to match
// its framework, rather than kept at its captured version.
func (p *plan) followsFramework(name string) bool {
	switch {
	case p.captured[name].Use == schemas.Imported:
		return false
	case cuda.IsPart(name):
		return p.changesFramework() || p.env.CUDA == trial.Built || p.env.CUDA == trial.Host
	}
	return frameworks.PluginHost(name) != ""
}

// changesFramework reports whether a framework may be at a different release than the reporter's.
func (p *plan) changesFramework() bool {
	moves := func(name string) bool {
		isFramework := frameworks.Of(name).ListsDevices
		return isFramework && (p.isReplaced(name) || !pep440.Same(p.pinned[name], pep440.Public(p.captured[name].Version)))
	}
	return !p.day().IsZero() || slices.ContainsFunc(slices.AppendSeq(slices.Collect(maps.Keys(p.replaced)), maps.Keys(p.pinned)), moves)
}

// day returns the date as of which the environment is resolved, or zero.
func (p *plan) day() time.Time {
	if !p.env.Repairs.AsOf.IsZero() {
		return p.env.Repairs.AsOf
	}
	return p.env.AsOf
}

func (p *plan) apply(repairs trial.Repairs) {
	for _, name := range repairs.Added {
		p.roots[name] = true
	}
	for _, name := range repairs.LeftOut {
		delete(p.roots, name)
	}
	for _, swap := range repairs.Swapped {
		delete(p.roots, swap.Name)
		delete(p.replaced, swap.Name)
		p.replaced[swap.Sibling] = swap.Sibling + swap.Specifier
	}
	maps.Copy(p.preferred, repairs.Older)
	p.applyOrigins(repairs.Origins)
}

func (p *plan) isReplaced(name string) bool { return p.replaced[name] != "" }

// differsFromCapture reports whether the environment is meant to differ from the reporter's.
func (p *plan) differsFromCapture() bool {
	return len(p.replaced)+len(p.pinned)+len(p.env.Without) > 0 || !p.env.AsOf.IsZero() || p.env.Flexible
}

// root is a package that is asked for by name.
type root struct{ name, requirement string }

// wanted lists the replaced packages, then the roots. With nothing replaced, what the code imports
// must be the captured release, or a pass would say nothing about the report.
func (p *plan) wanted() []root {
	var list []root
	for _, name := range slices.Sorted(maps.Keys(p.replaced)) {
		list = append(list, root{name, p.replaced[name]})
	}
	for _, name := range slices.Sorted(maps.Keys(p.roots)) {
		switch wheel := p.env.Repairs.Origins[name].Wheel; {
		case p.isReplaced(name):
		case wheel != "":
			list = append(list, root{name, name + " @ " + wheel})
		case !p.differsFromCapture() && p.captured[name].Use == schemas.Imported:
			list = append(list, root{name, name + "==" + p.preferred[name]})
		default:
			list = append(list, root{name, name})
		}
	}
	return list
}

func (p *plan) request() pyenv.Request {
	request := pyenv.Request{Preferred: p.preferred, Overrides: p.overrides(), AllowBuild: p.env.AllowBuild}
	request.Tried = slices.Sorted(maps.Keys(p.replaced))
	request.Constraints, request.Excluded = p.siblingRules()
	for _, each := range p.wanted() {
		request.Requirements = append(request.Requirements, each.requirement)
	}
	samePython := p.env.Python == "" || pyenv.Minor(p.env.Python) == pyenv.Minor(p.code.Fingerprint.Python.Version)
	request.Reporters = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(p.captured)) {
		if each := p.captured[name]; each.Use != "" && p.env.Repairs.Origins[name].Wheel == "" {
			request.Used = append(request.Used, name)
			if samePython && each.Installer != "conda" {
				request.Reporters[name] = pep440.Public(each.Version)
			}
		}
	}
	return request
}

// overrides enforces the pins. It also preserves the conflicts among the reporter's packages, because
// resolving one would change a package that may be the bug.
func (p *plan) overrides() []string {
	var list []string
	for name, version := range p.pinned {
		list = append(list, name+"=="+version)
	}
	if len(p.pinned) > 0 { // a pinned package's requirements must not rule out a replaced one
		list = slices.AppendSeq(list, maps.Values(p.replaced))
	}
	for _, name := range p.env.Forced {
		if p.isReplaced(name) {
			list = append(list, p.replaced[name])
		}
	}
	list = append(list, p.env.Repairs.Loosened...)
	for _, conflict := range p.code.Conflicts {
		name := conflict.Requires
		_, known := p.captured[name]
		switch {
		case !known || p.isReplaced(conflict.Package):
		case p.isReplaced(name):
			list = append(list, p.replaced[name])
		case cuda.IsPart(name) && p.followsFramework(name):
		case p.env.Repairs.StepsBack == 0 && p.day().IsZero():
			list = append(list, name+"=="+p.preferred[name])
		}
	}
	for name, substitute := range p.env.Repairs.Origins {
		if substitute.Wheel != "" {
			list = slices.DeleteFunc(list, func(override string) bool { return strings.HasPrefix(override, name+"==") })
			list = append(list, name+" @ "+substitute.Wheel)
		}
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// exactPins returns the reporter's exact packages, including any conflicts, if the spec asks for those, and otherwise nil.
// On another platform or Python the dependencies differ, so they must be resolved.
func (p *plan) exactPins(platform trial.Platform, python string) pyenv.Pins {
	reporter := p.code.Fingerprint
	samePlatform := reporter.OS.Family == platform.OS && reporter.OS.Arch == platform.Arch
	samePython := pyenv.Minor(reporter.Python.Version) == pyenv.Minor(python)
	if p.differsFromCapture() || len(p.env.Repairs.Added)+len(p.env.Repairs.Origins) > 0 || !samePlatform || !samePython {
		return nil
	}
	pins := pyenv.Pins{}
	for name, each := range p.captured {
		if each.Use == "" {
			continue
		}
		// conda builds against its own libraries, so its packages' requirements differ from the wheels'.
		if each.Installer == "conda" {
			return nil
		}
		pins[name] = pyenv.Pin{Version: each.Version}
	}
	return pins
}
