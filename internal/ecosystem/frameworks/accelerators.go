package frameworks

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
)

// This file has what gives each framework its accelerator.

// Accelerated is what one framework may have beside it. A name in it may be a pattern, as path.Match takes it.
type Accelerated struct {
	// Name is the first of the framework's names.
	Name string
	// Extras are in order of preference.
	Extras  []Extra
	Plugins []Plugin
	// BuildInfo is the file of its wheel that names the CUDA and the cuDNN of the build.
	BuildInfo string
	// CuDNN maps the series that declare no cuDNN to the one that they were built against. BuildInfo has only its major.
	CuDNN map[string]string
}

// Extra is one that brings an accelerator's packages. No installer records an extra, so the packages tell.
type Extra struct {
	Name string
	// Plugin is the package that it is known by, and Compiler the one which shows that CUDA's wheels came with it. Either may be empty.
	Plugin, Compiler string
	// Unless is a package that brings the same Compiler, so that this shows nothing.
	Unless string
	// Local is its counterpart that leaves CUDA to the machine, if there is one.
	Local string
	// CUDA is the major version that it is for, where it has only one.
	CUDA string
}

// Plugin is a package that a framework finds by itself, so that nothing imports it.
type Plugin struct {
	Name string
	// Series maps the framework's series to the plugin's that starts there. It is nil for one that is numbered like the framework.
	Series map[string]string
	// Independent means that its releases do not follow the framework's.
	Independent bool
	// TakesOver means that it runs the code on its device unasked, and that no variable hides that device.
	TakesOver bool
}

var accelerated = []Accelerated{
	{
		Name:   "tensorflow",
		Extras: []Extra{{Name: "and-cuda", Compiler: "nvidia-cuda-nvcc*", Unless: "jax-cuda*-plugin"}},
		Plugins: []Plugin{
			{Name: "tensorflow-metal", TakesOver: true, Series: map[string]string{
				"2.5": "0.1", "2.6": "0.2", "2.7": "0.3", "2.8": "0.4", "2.9": "0.5", "2.10": "0.6", "2.11": "0.7", "2.12": "0.8",
				"2.13": "1.0", "2.14": "1.1", "2.18": "1.2",
			}},
			{Name: "tensorflow-directml-plugin", TakesOver: true, Independent: true},
			{Name: "intel-extension-for-tensorflow*", Independent: true},
		},
		BuildInfo: "tensorflow/python/platform/build_info.py",
		CuDNN: map[string]string{
			"2.4": "8.0", "2.5": "8.1", "2.6": "8.1", "2.7": "8.1", "2.8": "8.1", "2.9": "8.1", "2.10": "8.1", "2.11": "8.1",
			"2.12": "8.6", "2.13": "8.6",
		},
	},
	{
		Name: "jax",
		Extras: []Extra{
			{Name: "cuda13", Plugin: "jax-cuda13-plugin", Compiler: "nvidia-cuda-nvcc", Local: "cuda13-local", CUDA: "13"},
			{Name: "cuda12", Plugin: "jax-cuda12-plugin", Compiler: "nvidia-cuda-nvcc-cu12", Local: "cuda12-local", CUDA: "12"},
			{Name: "tpu", Plugin: "libtpu*"},
		},
		Plugins: []Plugin{{Name: "jax-cuda*-plugin"}, {Name: "jax-rocm*-plugin"}, {Name: "jax-metal", TakesOver: true, Independent: true}},
	},
}

// AcceleratedOf returns what a distribution may have beside it, which for most is nothing.
func AcceleratedOf(name string) Accelerated {
	for _, each := range accelerated {
		if slices.Contains(Of(each.Name).Names, name) {
			return each
		}
	}
	return Accelerated{}
}

func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched
}

func hasMatch(pattern string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return matches(pattern, name) })
}

// ExtraAmong returns the extra that some installed packages come of, and the name by which it was asked for. That is "" for none.
func (a Accelerated) ExtraAmong(installed []string) (extra Extra, asked string) {
	for _, each := range a.Extras {
		switch {
		case !hasMatch(cmp.Or(each.Plugin, each.Compiler), installed), hasMatch(each.Unless, installed):
		case each.Compiler != "" && !hasMatch(each.Compiler, installed):
			return each, each.Local
		default:
			return each, each.Name
		}
	}
	return Extra{}, ""
}

// PluginsAmong returns the framework's plugins that are installed, under their own names.
func (a Accelerated) PluginsAmong(installed []string) (plugins []Plugin) {
	for _, name := range installed {
		for _, plugin := range a.Plugins {
			if matches(plugin.Name, name) {
				plugin.Name = name
				plugins = append(plugins, plugin)
			}
		}
	}
	return plugins
}

// PluginHost returns the framework of which a distribution is a plugin, or a plugin's library. It is "" for any other.
func PluginHost(name string) string {
	if matches("jax-*-pjrt", name) {
		return "jax"
	}
	for _, each := range accelerated {
		if each.PluginsAmong([]string{name}) != nil {
			return each.Name
		}
	}
	return ""
}

// PyTorch's own index has a folder for each label, such as cu128, with the builds of TorchBuilt.
var (
	TorchIndex = "https://download.pytorch.org/whl"
	TorchBuilt = []string{
		"torch", "torchvision", "torchaudio", "torchcodec", "torchao", "torchtext", "torchdata", "torchrec", "torch-tensorrt", "fbgemm-gpu", "xformers",
	}
	// TorchLabels are those for GPUs, oldest first. A newer one than these works where the reporter or a flag names it.
	TorchLabels = []string{
		"cu102", "cu111", "cu113", "cu115", "cu116", "cu117", "cu118", "cu121", "cu124", "cu126", "cu128", "cu129", "cu130", "cu132",
		"rocm5.2", "rocm5.4.2", "rocm5.6", "rocm5.7", "rocm6.0", "rocm6.1", "rocm6.2", "rocm6.2.4", "rocm6.3", "rocm6.4", "rocm7.0", "rocm7.1", "rocm7.2",
		"rocm7.14",
	}
)

// IsTorchCompanion reports whether a package is one that torch's nightly, ROCm and XPU builds take from their own folders.
func IsTorchCompanion(name string) bool {
	return slices.ContainsFunc([]string{"triton", "triton-rocm", "triton-xpu", "pytorch-triton*", "rocm", "rocm-sdk-*", "amd-torch*"},
		func(pattern string) bool { return matches(pattern, name) })
}

// TorchCompanions returns the companions that a build of torch may require. The names of others depend on the card.
func TorchCompanions(version string) []string {
	switch label := pep440.Label(version); {
	case strings.HasPrefix(label, "rocm"):
		return []string{"pytorch-triton-rocm", "triton-rocm", "rocm", "rocm-sdk-core", "rocm-sdk-libraries", "rocm-sdk-devel"}
	case label == "xpu":
		return []string{"pytorch-triton-xpu", "triton-xpu"}
	case label != "" && strings.Contains(version, ".dev"):
		return []string{"pytorch-triton", "triton"}
	}
	return nil
}
