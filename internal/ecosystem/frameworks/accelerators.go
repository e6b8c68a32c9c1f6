package frameworks

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
)

// This file lists the extras, plugins and builds that give each framework its accelerator support.

// Accelerated lists one framework's accelerator extras and plugins. Package names in it may be path.Match patterns.
type Accelerated struct {
	// Name is the first of the framework's names.
	Name string
	// Extras are in order of preference.
	Extras  []Extra
	Plugins []Plugin
	// BuildInfo is the file of its wheel that names the CUDA and the cuDNN of the build.
	BuildInfo string
	// CuDNN maps the release series that declare no cuDNN dependency to the cuDNN version of their build.
	// BuildInfo has only the major version.
	CuDNN map[string]string
}

// Extra is a package extra that installs accelerator support.
// No installer records extras, so they are inferred from the installed packages.
type Extra struct {
	Name string
	// Plugin is the package that identifies the extra. Compiler is the package that shows that CUDA's wheels were installed too.
	// Either may be empty.
	Plugin, Compiler string
	// Unless is a package that also installs Compiler. If it is present, Compiler is no evidence of this extra.
	Unless string
	// Local is the variant of the extra that uses the machine's own CUDA, if there is one.
	Local string
	// CUDA is the CUDA major version that the extra is for, if it is for only one.
	CUDA string
}

// Plugin is a package that a framework discovers automatically, so that no code imports it.
type Plugin struct {
	Name string
	// Series maps a framework release series to the plugin series that starts with it.
	// It is nil if the plugin has the framework's version numbers.
	Series map[string]string
	// Independent means that its releases do not follow the framework's.
	Independent bool
	// TakesOver means that the plugin runs code on its device by default, and that no environment variable hides that device.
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

// AcceleratedOf returns a distribution's extras and plugins. For most distributions it is empty.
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

// ExtraAmong infers an extra from the installed packages. asked is the name with which it was requested, or "" if there is no extra.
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

// PluginHost returns the framework that a plugin, or a plugin's library, belongs to. It returns "" for any other distribution.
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
	// TorchLabels are the labels of GPU builds, oldest first. A newer label works too, if the reporter had it or a flag names it.
	TorchLabels = []string{
		"cu102", "cu111", "cu113", "cu115", "cu116", "cu117", "cu118", "cu121", "cu124", "cu126", "cu128", "cu129", "cu130", "cu132",
		"rocm5.2", "rocm5.4.2", "rocm5.6", "rocm5.7", "rocm6.0", "rocm6.1", "rocm6.2", "rocm6.2.4", "rocm6.3", "rocm6.4", "rocm7.0", "rocm7.1", "rocm7.2",
		"rocm7.14",
	}
)

// IsTorchDependency reports whether a package is a dependency that torch's nightly, ROCm and XPU builds take from their own index folder.
func IsTorchDependency(name string) bool {
	return slices.ContainsFunc([]string{"triton", "triton-rocm", "triton-xpu", "pytorch-triton*", "rocm", "rocm-sdk-*", "amd-torch*"},
		func(pattern string) bool { return matches(pattern, name) })
}

// TorchDependencies returns the packages that a build of torch may require from its own index folder, except those named after a card.
func TorchDependencies(version string) []string {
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
