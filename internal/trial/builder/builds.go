package builder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
)

// This file gives a package the build that the reporter had, such as +cu128, or the nearest that the
// machine can run. "Label" means the local version label, such as cu128.

const torch = "torch"

// resolveBuilds first resolves with the builds of the likely versions, because the default index may not have those
// releases. If the resolver picks other versions, it resolves again with their builds.
func (a *accelerator) resolveBuilds(ctx context.Context, python *pyenv.Interpreter, request pyenv.Request) (pyenv.Pins, error) {
	asked, likely := exactVersions(request), map[string]string{}
	for name, each := range a.plan.captured {
		if each.Use != "" && a.reportersLabel(name) != "" && request.Preferred[name] != "" {
			likely[name] = request.Preferred[name]
		}
	}
	maps.Copy(likely, asked)
	builds, pins, err := a.resolveWith(ctx, python, request, likely, nil)
	if pyenv.Unsolvable(err) && len(likely) > len(asked) {
		builds, pins, err = a.resolveWith(ctx, python, request, asked, nil)
	}
	if err != nil {
		return nil, err
	}
	versions := pins.Versions()
	wanted, err := a.findBuilds(ctx, python, request, versions, pins)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(builds, func(name string, _ pyenv.Found) bool { return versions[name] == "" })
	if !maps.EqualFunc(wanted, builds, func(a, b pyenv.Found) bool { return a.Pin == b.Pin }) {
		if _, pins, err = a.resolveWith(ctx, python, request, versions, pins); err != nil {
			return nil, err
		}
	}
	_, err = a.locateDependencies(ctx, python, pins)
	return pins, err
}

// exactVersions returns the versions that a request pins exactly.
func exactVersions(request pyenv.Request) map[string]string {
	versions := map[string]string{}
	for _, text := range slices.Concat(request.Requirements, request.Overrides) {
		parsed, _ := pep508.Read(text)
		if version, exact := strings.CutPrefix(parsed.Specifier, "=="); exact && pep508.Pinnable(parsed.Name, version) {
			versions[parsed.Name] = version
		}
	}
	return versions
}

func (a *accelerator) resolveWith(ctx context.Context, python *pyenv.Interpreter, request pyenv.Request, versions map[string]string, last pyenv.Pins) (map[string]pyenv.Found, pyenv.Pins, error) {
	builds, err := a.findBuilds(ctx, python, request, versions, last)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(builds)) {
		build := builds[name]
		requirement := name + "==" + build.Version
		if build.URL != "" {
			requirement = name + " @ " + build.URL
		}
		request.Constraints = append(slices.Clone(request.Constraints), requirement)
		request.Overrides, request.Links = replacing(request.Overrides, name, requirement), slices.Concat(request.Links, build.Links)
	}
	pins, err := a.Installer.Resolve(ctx, python, request)
	return builds, pins, err
}

// findBuilds returns the builds to install for some releases. last is a resolution with those releases, or nil.
func (a *accelerator) findBuilds(ctx context.Context, python *pyenv.Interpreter, request pyenv.Request, versions map[string]string, last pyenv.Pins) (map[string]pyenv.Found, error) {
	builds := map[string]pyenv.Found{}
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(versions)), func(name string) bool { return name == torch })
	for _, name := range append([]string{torch}, others...) { // some must match torch's build
		if versions[name] == "" || hasAddress(request, name) {
			continue
		}
		version := pep440.Public(versions[name])
		for _, label := range a.labelsFor(name, version, builds, last) {
			found, err := a.FindBuild(ctx, python, a.wantedBuild(name, version+"+"+label, version+"+"+label))
			if errors.Is(err, pyenv.ErrNoTorchIndex) {
				a.note("%s.", strings.TrimSuffix(trial.ExplainError(err).Sentences(), "."))
				break
			} else if err != nil {
				return nil, err
			}
			if found.Version != "" {
				builds[name] = found
				break
			}
		}
	}
	return builds, nil
}

func hasAddress(request pyenv.Request, name string) bool {
	return slices.ContainsFunc(request.Requirements, func(text string) bool {
		parsed, _ := pep508.Read(text)
		return parsed.Name == name && parsed.URL != ""
	})
}

// wantedBuild describes a wheel to look for. PyTorch's index may have it in the same folder as the build named by beside.
func (a *accelerator) wantedBuild(name, version, beside string) pyenv.Wanted {
	wanted := pyenv.Wanted{Name: name, Version: version}
	if slices.Contains(frameworks.TorchBuilt, name) || frameworks.IsTorchDependency(name) {
		wanted.Folder = pep440.Label(beside)
		if strings.Contains(beside, ".dev") {
			wanted.Folder = "nightly/" + wanted.Folder
		}
	}
	if usual := frameworks.TorchDependencies(version); name == torch && usual != nil {
		reporters := slices.DeleteFunc(slices.Collect(maps.Keys(a.plan.captured)), func(name string) bool { return !frameworks.IsTorchDependency(name) })
		wanted.Dependencies = slices.Compact(slices.Sorted(slices.Values(slices.Concat(usual, reporters))))
	}
	return wanted
}

// isCompanion reports whether a package is distributed with the build of torch in pins.
func isCompanion(name string, pins pyenv.Pins) bool {
	return frameworks.IsTorchDependency(name) && frameworks.TorchDependencies(pins[torch].Version) != nil
}

// locateBuilds adds the URLs of their builds to the reporter's exact packages, and reports whether all have a build that runs here.
func (a *accelerator) locateBuilds(ctx context.Context, python *pyenv.Interpreter, pins pyenv.Pins) (bool, error) {
	for name, pin := range pins {
		if pep440.Label(pin.Version) == "" || isCompanion(name, pins) {
			continue
		}
		found, err := a.FindBuild(ctx, python, a.wantedBuild(name, pin.Version, pin.Version))
		if errors.Is(err, pyenv.ErrNoTorchIndex) {
			return false, nil
		} else if err != nil || found.Version == "" {
			return false, err
		}
		pins[name] = found.Pin
	}
	return a.locateDependencies(ctx, python, pins)
}

// locateDependencies adds the URLs of the packages that are distributed with torch, and reports whether each has a wheel.
func (a *accelerator) locateDependencies(ctx context.Context, python *pyenv.Interpreter, pins pyenv.Pins) (bool, error) {
	all := true
	for name, pin := range pins {
		if !isCompanion(name, pins) || pin.URL != "" {
			continue
		}
		found, err := a.FindBuild(ctx, python, a.wantedBuild(name, pin.Version, pins[torch].Version))
		if err != nil {
			return false, err
		}
		if all = all && found.Version != ""; found.Version != "" {
			pins[name] = found.Pin
		}
	}
	return all, nil
}

// reportersLabel returns the label of the reporter's build, as it is on this machine. torch has no label on the default index.
// That wheel is CPU-only on macOS and Windows, but on Linux it pulls in gigabytes of CUDA.
func (a *accelerator) reportersLabel(name string) string {
	captured, system := a.plan.captured[name], a.plan.code.Fingerprint.OS.Family
	label := pep440.Label(captured.Version)
	isForCPU := (system == "darwin" || system == "windows") && captured.Version != "" && slices.Contains(frameworks.TorchBuilt, name)
	if label == "" && isForCPU && a.wheels.Platform.OS == "linux" && a.device != trial.GPU {
		return "cpu"
	}
	return label
}

// followsTorch reports whether a package must have the same label as torch. Most have a build on the default index that works with any.
func (a *accelerator) followsTorch(name string) bool {
	return name == "torchvision" || name == "torchaudio" || name != torch && slices.Contains(frameworks.TorchBuilt, name) && a.reportersLabel(name) != ""
}

// labelAskedFor returns the label that a flag gives a package, or "".
func (a *accelerator) labelAskedFor(name string) string {
	parsed, _ := pep508.Read(a.plan.replaced[name])
	return pep440.Label(parsed.Specifier)
}

// asksForPlainBuild reports whether a flag rules out every label, as torch===2.7.1 does.
func (a *accelerator) asksForPlainBuild(name string) bool {
	return strings.Contains(a.plan.replaced[name], "===") && a.labelAskedFor(name) == ""
}

// labelsFor returns the labels to look for, the best first.
func (a *accelerator) labelsFor(name, version string, builds map[string]pyenv.Found, last pyenv.Pins) []string {
	own, followsTorch := a.reportersLabel(name), a.followsTorch(name)
	switch asked := a.labelAskedFor(name); {
	case a.plan.env.Repairs.Origins[name].Wheel+a.plan.env.Repairs.Origins[name].Release != "":
		return nil
	case a.asksForPlainBuild(name), a.wheels.IsConda && a.plan.captured[name].Installer == "conda":
		return nil
	case asked != "":
		return []string{asked}
	case followsTorch && builds[torch].Version != "":
		return []string{pep440.Label(builds[torch].Version)}
	case followsTorch && a.reportersLabel(torch) != "", frameworks.IsTorchDependency(name) && a.reportersLabel(torch) != "":
		return nil
	case name == torch:
		return a.torchLabels(version, last)
	case own == "":
		return nil
	}
	return []string{own}
}

// torchLabels returns the reporter's label if this machine can run that, and then the nearest others that it can.
func (a *accelerator) torchLabels(version string, last pyenv.Pins) []string {
	own := a.reportersLabel(torch)
	if own == "" {
		// The default index's build has no label, so its dependencies show which CUDA it is for. Many people
		// install it with no GPU in mind.
		if last == nil || !a.wantsGPU() || pep440.Label(last[torch].Version) == "" && a.torchObstacle(last) == "" {
			return nil
		}
		own = cmp.Or(pep440.Label(last[torch].Version), labelOfToolkit(last))
	}
	vendor := vendorOfLabel(own)
	if vendor == "" {
		return []string{own}
	}
	obstacle := a.labelObstacle(own, version)
	if obstacle != "" && len(cuda.Cards(a.machine(), vendor)) == 0 {
		vendor = otherVendor[vendor]
	}
	labels := slices.DeleteFunc(slices.Clone(frameworks.TorchLabels), func(label string) bool {
		return label == own || vendorOfLabel(label) != vendor || a.labelObstacle(label, version) != ""
	})
	// Try the older labels first, newest to oldest, and then the newer labels, oldest to newest.
	newer := slices.IndexFunc(labels, func(label string) bool {
		return vendorOfLabel(own) == vendor && pep440.Compare(toolkitOfLabel(label), toolkitOfLabel(own)) > 0
	})
	if newer < 0 {
		newer = len(labels)
	}
	slices.Reverse(labels[:newer])
	if obstacle == "" {
		return append([]string{own}, labels...)
	}
	return labels
}

func labelOfToolkit(pins pyenv.Pins) string {
	return "cu" + strings.ReplaceAll(pep440.Series(cuda.StackOf(pins.Versions()).CUDA, 2), ".", "")
}

func toolkitOfLabel(label string) string {
	return cmp.Or(cuda.OfLabel(label), strings.TrimPrefix(label, "rocm"))
}

var otherVendor = map[string]string{"nvidia": "amd", "amd": "nvidia"}

func vendorOfLabel(label string) string {
	switch {
	case cuda.OfLabel(label) != "":
		return "nvidia"
	case strings.HasPrefix(label, "rocm"):
		return "amd"
	}
	return ""
}

// labelObstacle says why this machine's GPUs cannot run a build of torch, or returns "". With no GPU, any build runs on the CPU.
func (a *accelerator) labelObstacle(label, version string) string {
	vendor := vendorOfLabel(label)
	if vendor == "" {
		return ""
	}
	machine := a.machine()
	if cards := cuda.Cards(machine, otherVendor[vendor]); len(cards) > 0 && len(cuda.Cards(machine, vendor)) == 0 && a.wantsGPU() {
		return "this machine's GPU, the " + cards[0].Name + ", is from a different vendor"
	}
	return cuda.Build{Toolkit: cuda.OfLabel(label), Torch: pep440.Public(version)}.Incompatibility(machine)
}

func (a *accelerator) torchObstacle(pins pyenv.Pins) string {
	if pins[torch].Version == "" {
		return ""
	}
	return a.labelObstacle(cmp.Or(pep440.Label(pins[torch].Version), labelOfToolkit(pins)), pins[torch].Version)
}

// noteBuilds reports each package whose label differs from the reporter's.
func (a *accelerator) noteBuilds(pins pyenv.Pins) {
	for _, name := range slices.Sorted(maps.Keys(pins)) {
		captured, version := a.plan.captured[name], pins[name].Version
		was, is := pep440.Label(captured.Version), pep440.Label(version)
		if name == torch || is != "" {
			was = a.reportersLabel(name)
		}
		if frameworks.IsTorchDependency(name) && a.reportersLabel(torch) != "" {
			continue
		}
		followed := a.followsTorch(name) && is == pep440.Label(pins[torch].Version)
		_, substituted := a.plan.env.Repairs.Origins[name]
		isNamed := a.labelAskedFor(name) != "" || a.asksForPlainBuild(name) || strings.Contains(a.plan.replaced[name], " @ ")
		if was == is || captured.Use == "" || substituted || isNamed || followed && a.reportersLabel(torch) != is {
			continue
		}
		if captured.Installer == "conda" && pins[name].Conda != "" {
			continue
		}
		why := fmt.Sprintf("none of your indexes has %s+%s for this machine", pep440.Public(version), was)
		if name == torch {
			why = cmp.Or(a.labelObstacle(was, version), why)
		}
		if was == "" {
			why = "this machine's driver or GPU cannot run the default build"
		}
		instead := "the default build"
		if is != "" {
			instead = "the build " + version
		}
		a.announce(fmt.Sprintf("The reporter's %s was the build %s. This run uses %s, because %s.", name, captured.Version, instead, why))
	}
}
