package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/schemas"
)

var (
	listsGPU  = regexp.MustCompile(`(Registered|available) devices( are)?:? \[[^\]]*\bGPU\b`)
	oldDriver = regexp.MustCompile(`CUDA driver version is insufficient|NVIDIA driver on your system is too old|` +
		`cudaErrorInsufficientDriver|CUDA_ERROR_UNSUPPORTED_PTX_VERSION|PTX was compiled with an unsupported toolchain`)
	noKernelImage = regexp.MustCompile(`no kernel image is available|CUDA_ERROR_NO_BINARY_FOR_GPU|cudaErrorNoKernelImageForDevice|` +
		`is not compatible with the current PyTorch installation`)
	aboutCUDA = regexp.MustCompile(`(?i)cuda|cudnn|cublas|DNN library|convolution algorithm|\bGPU\b`)
)

// failingFramework returns the framework that the failure is about.
func (f Facts) failingFramework() *schemas.Framework {
	candidates := slices.DeleteFunc(slices.Clone(f.Fingerprint.Frameworks), func(w schemas.Framework) bool { return w.Name == "keras" })
	if at := slices.IndexFunc(candidates, func(w schemas.Framework) bool { return f.involves(w.Name) }); at >= 0 {
		return &candidates[at]
	}
	if len(candidates) > 0 {
		return &candidates[0]
	}
	return nil
}

// sawGPU considers only the framework that failed, if that is known, because another framework may well have found the GPU.
func (f Facts) sawGPU() bool {
	if w := f.failingFramework(); w != nil && f.involves(w.Name) {
		return host.SawGPU(schemas.Fingerprint{Frameworks: []schemas.Framework{*w}})
	}
	return host.SawGPU(f.Fingerprint)
}

func noGPU(f Facts) *schemas.Diagnosis {
	evidence := lineWith(frameworks.NeedsGPU, f.errorText())
	// If the framework found a GPU, the same message means a missing kernel, or a device number that is too high.
	if evidence == "" || f.sawGPU() || listsGPU.MatchString(f.errorText()) {
		return nil
	}
	var reasons, steps []string
	because := func(reason, step string) { reasons, steps = append(reasons, reason), append(steps, step) }
	machine := f.Fingerprint
	cards := slices.DeleteFunc(slices.Clone(machine.Devices), func(d schemas.Device) bool { return d.Vendor != "nvidia" && d.Vendor != "amd" })
	probe := host.FailedGPUProbe(machine)
	switch {
	case len(cards) > 0 && cards[0].Vendor == "nvidia" && machine.Driver.NVIDIA == "":
		because("the NVIDIA driver is not loaded", "install the NVIDIA driver")
	case probe != nil && len(cards) > 0 && !host.OnlyToolIsMissing(*probe):
		because("the driver does not respond ("+probe.Detail+")", "repair the driver, or reboot if it was just upgraded")
	case probe != nil && len(cards) == 0:
		because("reprobox could not tell whether this machine has a GPU ("+probe.Detail+")", "check the driver with nvidia-smi")
	case len(cards) == 0:
		because("this machine has no CUDA or ROCm device", "use a machine with a GPU")
	}
	if w := f.failingFramework(); w != nil && w.CUDABuild != nil && !*w.CUDABuild && w.Details["hip"] == "" && w.Details["rocm_build"] != "True" {
		because(fmt.Sprintf("%s %s is a CPU-only build", w.Name, w.Version), "install a GPU build of "+w.Name)
	}
	if value, set := f.Environment["CUDA_VISIBLE_DEVICES"]; set && hidesAll(value, len(cards)) {
		because(fmt.Sprintf("CUDA_VISIBLE_DEVICES=%q hides every GPU", value), "unset CUDA_VISIBLE_DEVICES")
	}
	if reasons == nil {
		because("the framework did not find the "+cards[0].Name, "check that the CUDA and cuDNN versions that the framework was built for are installed")
	}
	d := &schemas.Diagnosis{
		ID: "no-gpu", Summary: "The code needs a GPU, but none was available: " + strings.Join(reasons, ", and ") + ".", Evidence: []string{evidence},
		Next: "Use an op or a device that runs on the CPU, or " + strings.Join(steps, " and ") + ".",
	}
	if missing := lineWith(regexp.MustCompile(`Could not load dynamic library 'libcu|Cannot dlopen some GPU libraries`), f.Logs); missing != "" {
		d.Evidence = append(d.Evidence, missing)
	}
	return d
}

// hidesAll follows CUDA, which stops reading the list at its first invalid entry.
func hidesAll(value string, cards int) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(value), ",")
	index, err := strconv.Atoi(first)
	if err != nil {
		return !strings.HasPrefix(first, "GPU-") && !strings.HasPrefix(first, "MIG-")
	}
	return index < 0 || cards > 0 && index >= cards
}

func driverTooOld(f Facts) *schemas.Diagnosis {
	driver, ok := numbers(f.Fingerprint.Driver.NVIDIA)
	// CUDA also reports an insufficient driver when there is no driver at all.
	if !ok || !aboutCUDA.MatchString(f.errorText()) {
		return nil
	}
	var evidence []string
	if line := cmp.Or(lineWith(oldDriver, f.errorText()), lineWith(oldDriver, f.Logs)); line != "" {
		evidence = append(evidence, line)
	}
	if w := f.failingFramework(); w != nil && !f.sawGPU() {
		if first := cuda.FirstDriver(w.BuiltCUDA); driver[0] < first {
			evidence = append(evidence, fmt.Sprintf("%s was built for CUDA %s, which needs driver %d or later", w.Name, w.BuiltCUDA, first))
		}
	}
	if evidence == nil {
		return nil
	}
	return &schemas.Diagnosis{
		ID: "old-driver", Summary: "NVIDIA driver " + f.Fingerprint.Driver.NVIDIA + " is too old for the CUDA version that the framework uses.",
		Evidence: evidence, Next: "Upgrade the driver, or install a build of the framework for an older CUDA version.",
	}
}

var architecture = regexp.MustCompile(`^(sm|compute)_(\d+)(\d)[a-z]?$`)

// hasCode follows CUDA's rule: machine code runs on GPUs with the same major version and at least its
// minor version, and PTX runs on anything newer.
func hasCode(builtFor []string, card []int) bool {
	return slices.ContainsFunc(builtFor, func(target string) bool {
		parts := architecture.FindStringSubmatch(target)
		if parts == nil {
			return true // an unknown format, so assume that it is supported
		}
		major, _ := strconv.Atoi(parts[2])
		minor, _ := strconv.Atoi(parts[3])
		return major == card[0] && minor <= card[1] || parts[1] == "compute" && major < card[0]
	})
}

func unsupportedGPU(f Facts) *schemas.Diagnosis {
	if !aboutCUDA.MatchString(f.errorText()) {
		return nil
	}
	var evidence []string
	if line := lineWith(noKernelImage, f.errorText()); line != "" {
		evidence = append(evidence, line)
	}
	if w := f.failingFramework(); w != nil && len(w.BuiltFor) > 0 {
		var unsupported []string
		for _, device := range f.Fingerprint.Devices {
			if card, ok := numbers(device.Capability); ok && !hasCode(w.BuiltFor, card) {
				unsupported = append(unsupported, fmt.Sprintf("the %s has compute capability %s, but %s %s was built for %s",
					device.Name, device.Capability, w.Name, w.Version, strings.Join(w.BuiltFor, " ")))
			}
		}
		// An old GPU that only drives the screen is not a cause by itself.
		if evidence != nil || len(unsupported) == len(f.Fingerprint.Devices) {
			evidence = append(evidence, slices.Compact(unsupported)...)
		}
	}
	if len(evidence) == 0 {
		return nil
	}
	return &schemas.Diagnosis{
		ID: "unsupported-gpu", Summary: "This build of the framework does not support the GPU's architecture.", Evidence: evidence,
		Next: "Install a build that supports this GPU: a newer build for a new GPU, or an older build for an old GPU.",
	}
}

// otherMajor reports whether a loaded library has a different major version from the one that a framework was built against.
func otherMajor(loaded, built string) bool {
	l, loadedOK := numbers(loaded)
	b, builtOK := numbers(built)
	return loadedOK && builtOK && l[0] != b[0]
}

// otherMajorOrOlder also rejects an older minor version, as cuDNN does. It ignores the minor version if only the major is known.
func otherMajorOrOlder(loaded, built string) bool {
	l, loadedOK := numbers(loaded)
	b, builtOK := numbers(built)
	return loadedOK && builtOK && (l[0] != b[0] || strings.Contains(loaded, ".") && l[1] < b[1])
}

func libraryMismatch(f Facts) *schemas.Diagnosis {
	if !aboutCUDA.MatchString(f.errorText()) || outOfMemoryText.MatchString(f.errorText()) {
		return nil
	}
	var evidence []string
	if line := cmp.Or(lineWith(frameworks.RefusesCuDNN, f.errorText()), lineWith(frameworks.RefusesCuDNN, f.Logs)); line != "" {
		evidence = append(evidence, line)
	}
	if w := f.failingFramework(); w != nil {
		for _, part := range []struct {
			name, title, built string
			unfit              func(loaded, built string) bool
		}{{"cudnn", "cuDNN", w.BuiltCuDNN, otherMajorOrOlder}, {"cuda", "CUDA", w.BuiltCUDA, otherMajor}} {
			// Two frameworks in one process may each have loaded their own.
			loaded := slices.DeleteFunc(slices.Clone(f.Fingerprint.Libraries), func(l schemas.Library) bool { return l.Name != part.name })
			fits := func(l schemas.Library) bool { return !part.unfit(l.Version, part.built) }
			if len(loaded) > 0 && !slices.ContainsFunc(loaded, fits) {
				evidence = append(evidence, fmt.Sprintf("%s was built against %s %s, but %s was loaded from %s",
					w.Name, part.title, part.built, loaded[0].Version, loaded[0].Path))
			}
		}
	}
	if evidence == nil {
		return nil
	}
	return &schemas.Diagnosis{
		ID: "cuda-mismatch", Summary: "The loaded version of cuDNN or CUDA is not the version that the framework was built against.", Evidence: evidence,
		Next: "Install the versions that the framework was built against, and check that LD_LIBRARY_PATH does not point to a different copy.",
	}
}
