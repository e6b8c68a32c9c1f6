package host

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/schemas"
)

// Fact is one property by which two machines are compared.
type Fact struct {
	Kind, Name string
	Of         func(schemas.Fingerprint) string
	// Unprobed means that the fact can be known without probing the machine, from a package list or a journal.
	Unprobed bool
}

// Facts are in the order in which they are shown.
var Facts = []Fact{
	{Kind: "hardware", Name: "GPU", Of: Devices},
	{Kind: "hardware", Name: "CPU", Of: func(f schemas.Fingerprint) string { return f.CPU.Model }},
	{Kind: "hardware", Name: "architecture", Of: func(f schemas.Fingerprint) string { return f.OS.Arch }},
	{Kind: "system", Name: "OS", Of: func(f schemas.Fingerprint) string { return f.OS.Name }, Unprobed: true},
	{Kind: "system", Name: "libc", Of: func(f schemas.Fingerprint) string { return f.OS.Libc }},
	{Kind: "system", Name: "Python", Of: pythonName, Unprobed: true},
	{Kind: "system", Name: "NVIDIA driver", Of: func(f schemas.Fingerprint) string { return f.Driver.NVIDIA }},
	{Kind: "system", Name: "AMD driver", Of: func(f schemas.Fingerprint) string { return f.Driver.AMD }},
	{Kind: "system", Name: "CUDA", Of: func(f schemas.Fingerprint) string { return Loaded(f, "cuda") }},
	{Kind: "system", Name: "cuDNN", Of: func(f schemas.Fingerprint) string { return Loaded(f, "cudnn") }},
	{Kind: "system", Name: "image", Of: imageName, Unprobed: true},
}

// PythonBuild names the kind of interpreter, such as "free-threaded CPython". It is "" if the fingerprint does not say.
func PythonBuild(f schemas.Fingerprint) string {
	kind := cmp.Or(map[string]string{"cpython": "CPython", "pypy": "PyPy"}[f.Python.Implementation], f.Python.Implementation)
	if f.Python.Bits == 32 {
		kind = "32-bit " + kind
	}
	if f.Python.IsFreeThreaded() {
		kind = "free-threaded " + kind
	}
	return kind
}

func pythonName(f schemas.Fingerprint) string {
	if build := PythonBuild(f); build != "" && build != "CPython" {
		return f.Python.Version + " (" + build + ")"
	}
	return f.Python.Version
}

func imageName(f schemas.Fingerprint) string {
	if f.Image == nil {
		return ""
	}
	return cmp.Or(f.Image.Ref, strings.TrimSpace(f.Image.Service+" "+f.Image.Version))
}

// LoadedStack returns the versions of CUDA and cuDNN that the process had loaded.
func LoadedStack(f schemas.Fingerprint) cuda.Stack {
	return cuda.Stack{CUDA: Loaded(f, cuda.Toolkit), CuDNN: Loaded(f, cuda.CuDNN)}
}

// Loaded returns the version of a library in the process, or "".
func Loaded(f schemas.Fingerprint, name string) string {
	for _, library := range f.Libraries {
		if library.Name == name {
			return library.Version
		}
	}
	return ""
}

// Devices lists a machine's accelerators for display. After a failed probe it returns "unknown", not "none".
func Devices(f schemas.Fingerprint) string {
	var names []string
	counts := map[schemas.Device]int{}
	for _, device := range f.Devices {
		counts[device]++
	}
	for i, device := range f.Devices {
		switch {
		case slices.Index(f.Devices, device) != i: // named already
		case counts[device] > 1:
			names = append(names, fmt.Sprintf("%d × %s", counts[device], device.Name))
		default:
			names = append(names, device.Name)
		}
	}
	if len(names) > 0 {
		return strings.Join(names, ", ")
	}
	if probe := FailedGPUProbe(f); probe != nil {
		return "unknown (" + probe.Detail + ")"
	}
	return "none"
}

// FailedGPUProbe returns the first accelerator probe that failed, or nil.
func FailedGPUProbe(f schemas.Fingerprint) *schemas.Probe {
	for _, probe := range f.Probes {
		if probe.Status == schemas.ProbeFailed && slices.Contains([]string{"nvidia", "amd", "apple", "tpu"}, probe.Name) {
			return &probe
		}
	}
	return nil
}

// OnlyToolIsMissing reports whether a GPU probe failed only because nvidia-smi is missing. The driver may still work.
func OnlyToolIsMissing(probe schemas.Probe) bool { return probe.Detail == errNoNvidiaSMI.Error() }
