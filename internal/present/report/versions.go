package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/schemas"
)

// This file formats a fingerprint like the output of PyTorch's and JAX's own tools, which their bug forms ask for.

const notRecorded = "Not recorded"

var relevantToTorch = regexp.MustCompile(`torch|^numpy$|triton|^nvidia-|^onnx|^optree$|^mkl`)

func (s Subject) framework(name string) schemas.Framework {
	if at := slices.IndexFunc(s.Fingerprint.Frameworks, func(f schemas.Framework) bool { return f.Name == name }); at >= 0 {
		return s.Fingerprint.Frameworks[at]
	}
	return schemas.Framework{}
}

func (s Subject) version(name string) string {
	if at := slices.IndexFunc(s.Packages, func(p schemas.Package) bool { return p.Name == name }); at >= 0 {
		return s.Packages[at].Version
	}
	return ""
}

// gpuLines returns the name and the memory of each GPU.
func gpuLines(f schemas.Fingerprint) (lines []string) {
	for _, device := range f.Devices {
		if device.MemoryBytes == 0 {
			lines = append(lines, device.Name)
		} else {
			lines = append(lines, device.Name+", "+humanize.IBytes(device.MemoryBytes))
		}
	}
	if lines == nil {
		return []string{host.Devices(f)}
	}
	return lines
}

// fields writes a line for each label and its value. An empty label leaves a line empty.
func fields(rows [][2]string) (text string) {
	for _, row := range rows {
		if row[0] != "" {
			text += row[0] + " " + cmp.Or(row[1], notRecorded)
		}
		text += "\n"
	}
	return text
}

// torchEnvironment has the layout of torch.utils.collect_env.
func (s Subject) torchEnvironment() string {
	f, torch := s.Fingerprint, s.framework("torch")
	var available, gpus, libraries string
	if host.SawGPU(f) {
		available = "True"
	} else if torch.Devices != nil || torch.CUDABuild != nil && !*torch.CUDABuild {
		available = "False"
	}
	for i, card := range gpuLines(f) {
		gpus += fmt.Sprintf("\nGPU %d: %s", i, card)
	}
	if len(f.Devices) == 0 {
		gpus = host.Devices(f)
	}
	for _, p := range s.Packages {
		if relevantToTorch.MatchString(p.Name) {
			installer := "pip3"
			if p.Installer == "conda" {
				installer = "conda"
			}
			libraries += fmt.Sprintf("\n[%s] %s==%s", installer, p.Name, p.Version)
		}
	}
	return fields([][2]string{
		{"PyTorch version:", cmp.Or(torch.Version, s.version("torch"))}, {"Is debug build:", torch.Details["debug_build"]},
		{"CUDA used to build PyTorch:", cmp.Or(torch.BuiltCUDA, "None")}, {"ROCM used to build PyTorch:", cmp.Or(torch.Details["hip"], "N/A")}, {},
		{"OS:", join(" ", f.OS.Name, f.OS.Arch)}, {"GCC version:", f.Tools["gcc"]}, {"Clang version:", f.Tools["clang"]},
		{"CMake version:", f.Tools["cmake"]}, {"Libc version:", f.OS.Libc}, {},
		{"Python version:", cmp.Or(f.Python.Build, f.Python.Version)}, {"Python platform:", join("-", f.OS.Family, f.OS.Kernel, f.Python.Machine)},
		{"Is CUDA available:", available}, {"CUDA runtime version:", host.Loaded(f, "cuda")}, {"CUDA_MODULE_LOADING set to:", cmp.Or(s.Environment["CUDA_MODULE_LOADING"], "N/A")},
		{"GPU models and configuration:", gpus}, {"Nvidia driver version:", f.Driver.NVIDIA}, {"cuDNN version:", host.Loaded(f, "cudnn")},
		{"Is XNNPACK available:", torch.Details["xnnpack"]}, {},
		{"CPU:", "\n" + join(", ", f.CPU.Model, count(f.CPU.Cores, "core"))}, {},
		{"Versions of relevant libraries:", libraries},
	})
}

// jaxEnvironment has the layout of jax.print_environment_info.
func (s Subject) jaxEnvironment() string {
	f, jax := s.Fingerprint, s.framework("jax")
	var devices string
	if jax.Devices != nil {
		devices = fmt.Sprintf("%s-%d, %[2]d local devices", jax.Details["device_kinds"], len(jax.Devices))
	}
	return fields([][2]string{
		{"jax:   ", cmp.Or(jax.Version, s.version("jax"))}, {"jaxlib:", cmp.Or(jax.Details["jaxlib"], s.version("jaxlib"))}, {"numpy: ", s.version("numpy")},
		{"python:", cmp.Or(f.Python.Build, f.Python.Version)}, {"device info:", devices}, {"platform:", join(" ", f.OS.Name, f.OS.Kernel, f.Python.Machine)}, {},
		{"GPU:", join(", ", strings.Join(gpuLines(f), "; "), labelled("driver", f.Driver.NVIDIA))},
	})
}
