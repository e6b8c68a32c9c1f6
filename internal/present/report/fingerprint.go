package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/schemas"
)

// describeMachine returns a fingerprint as a few lines.
func describeMachine(f schemas.Fingerprint) string {
	system := join(", ", f.OS.Name, f.OS.Arch, labelled("kernel", f.OS.Kernel), f.OS.Libc, labelled("in", f.Container))
	if f.Image != nil {
		system += ", " + join(" ", f.Image.Service, "image", cmp.Or(f.Image.Ref, f.Image.Version), f.Image.Built)
	}
	if f.OS.Rosetta {
		system += ", under Rosetta"
	}
	lines := []string{
		system,
		join(", ", f.CPU.Model, count(f.CPU.Cores, "core"), humanize.IBytes(f.MemoryBytes)),
		join(", ", "GPU: "+host.Devices(f), labelled("NVIDIA driver", f.Driver.NVIDIA), labelled("up to CUDA", f.Driver.CUDA), labelled("AMD driver", f.Driver.AMD)),
		"Python " + f.Python.Version,
	}
	var libraries, tools []string
	for _, library := range f.Libraries {
		if library.Version != "" {
			libraries = append(libraries, library.Name+" "+library.Version)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Tools)) {
		tools = append(tools, name+" "+f.Tools[name])
	}
	lines = append(lines, labelled("loaded:", strings.Join(libraries, ", ")), labelled("tools:", strings.Join(tools, ", ")))
	for _, w := range f.Frameworks {
		build := join(", ", labelled("built against CUDA", w.BuiltCUDA), labelled("cuDNN", w.BuiltCuDNN))
		if w.CUDABuild != nil && !*w.CUDABuild {
			build = "built without CUDA"
		}
		lines = append(lines, join(", ", w.Name+" "+w.Version, build, labelled("devices:", strings.Join(w.Devices, " "))))
	}
	for _, probe := range f.Probes {
		if probe.Status == schemas.ProbeFailed {
			lines = append(lines, "the "+probe.Name+" probe failed: "+probe.Detail)
		}
	}
	return join("\n", lines...)
}
