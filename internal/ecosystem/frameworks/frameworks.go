// Package frameworks is the one table of what reprobox knows about particular packages. All other
// code treats every package alike.
package frameworks

import (
	"cmp"
	"slices"
	"strings"
)

// Package is what is known of one project, which an index may have under several names.
type Package struct {
	// Names are its distributions, the most usual first. They install the same files, so one must replace another.
	Names []string
	// Prefix, if it is set, makes this the entry of every distribution whose name starts so.
	Prefix string
	// Conda is the name that conda has for the first of Names, if that differs.
	Conda string
	// Platform is the sys.platform of the only system for which the package is published, if there is just one.
	Platform string
	// Platforms is the same for individual Names.
	Platforms map[string]string
	// Substitutes maps a platform-specific distribution to its replacement on other platforms.
	Substitutes map[string]string
	// Kernel means that the package runs the notebook, and is not something that the cells use.
	Kernel bool
	// WrapsLibrary means that its version is that of the native library that it ships.
	WrapsLibrary bool
	// Nightlies maps a distribution to the one that has its nightly builds.
	Nightlies map[string]string
	// Alias is the name that code customarily imports it as.
	Alias string
	// Influential means that its releases often break the packages that depend on it.
	Influential bool
	// Former are the top-level modules that only its older releases have.
	Former []string
	// ListsDevices means that the runner can ask it which devices it sees.
	ListsDevices bool
	// Tags is how its repository names a release's tag, if that is known.
	Tags *Tags
}

// Tags says that the repository named Repository tags a release as Prefix followed by the version.
type Tags struct{ Repository, Prefix string }

var table = []Package{
	{
		Names: []string{
			"tensorflow", "tensorflow-cpu", "tensorflow-gpu", "tensorflow-macos", "tensorflow-intel", "tensorflow-aarch64",
			"tensorflow-cpu-aws", "tensorflow-rocm", "tf-nightly", "tf-nightly-cpu",
		},
		Nightlies:   map[string]string{"tensorflow": "tf-nightly", "tensorflow-cpu": "tf-nightly-cpu"},
		Platforms:   map[string]string{"tensorflow-macos": "darwin", "tensorflow-intel": "win32"},
		Substitutes: map[string]string{"tensorflow-macos": "tensorflow"},
		Alias:       "tf", ListsDevices: true, Tags: &Tags{"tensorflow", "v"},
	},
	{Names: []string{"keras", "keras-nightly"}, Nightlies: map[string]string{"keras": "keras-nightly"}, Influential: true, Tags: &Tags{"keras", "v"}},
	{Names: []string{"torch"}, Conda: "pytorch", Influential: true, ListsDevices: true, Tags: &Tags{"pytorch", "v"}},
	{Names: []string{"torchvision"}, Tags: &Tags{"vision", "v"}},
	{Names: []string{"jax"}, Influential: true, ListsDevices: true, Tags: &Tags{"jax", "jax-v"}},
	{Names: []string{"jaxlib"}, Influential: true},
	{Names: []string{"numpy"}, Alias: "np", Influential: true, Tags: &Tags{"numpy", "v"}},
	{Names: []string{"pandas"}, Alias: "pd", Influential: true, Tags: &Tags{"pandas", "v"}},
	{Names: []string{"scipy"}, Influential: true, Tags: &Tags{"scipy", "v"}},
	{Names: []string{"scikit-learn"}, Influential: true, Tags: &Tags{"scikit-learn", ""}},
	{Names: []string{"xgboost", "xgboost-cpu"}, Conda: "py-xgboost", Tags: &Tags{"xgboost", "v"}},
	{Names: []string{"transformers"}, Tags: &Tags{"transformers", "v"}},
	{Names: []string{"tokenizers"}, Influential: true},
	{Names: []string{"huggingface-hub"}, Influential: true},
	{Names: []string{"matplotlib"}, Conda: "matplotlib-base", Influential: true, Tags: &Tags{"matplotlib", "v"}},
	{Names: []string{"networkx"}, Tags: &Tags{"networkx", "networkx-"}},
	{Names: []string{"h5py"}, Influential: true, Tags: &Tags{"h5py", ""}},
	{Names: []string{"pillow"}, Influential: true, Tags: &Tags{"Pillow", ""}},
	{Names: []string{"opencv-python", "opencv-python-headless", "opencv-contrib-python", "opencv-contrib-python-headless"}},
	{Names: []string{"onnxruntime", "onnxruntime-gpu"}},
	{Names: []string{"ml-dtypes"}, Influential: true},
	{Names: []string{"numba"}, Influential: true},
	{Names: []string{"protobuf"}, Influential: true},
	{Names: []string{"pyarrow"}, Influential: true},
	{Names: []string{"pydantic"}, Influential: true},
	{Names: []string{"setuptools"}, Influential: true, Former: []string{"pkg_resources", "easy_install"}},
	{Names: []string{"sqlalchemy"}, Influential: true},
	{Names: []string{"tables"}, Conda: "pytables"},

	{Prefix: "nvidia-", Platform: "linux", WrapsLibrary: true},
	{Names: []string{"triton"}, Platform: "linux"},
	{Names: []string{"cuda-toolkit"}, Platform: "linux"},
	{Names: []string{"cuda-bindings"}, Platform: "linux"},
	{Prefix: "jax-cuda", Platform: "linux"},
	{Prefix: "jax-rocm", Platform: "linux"},
	{Prefix: "libtpu", Platform: "linux"},
	{Names: []string{"tensorflow-metal"}, Platform: "darwin"},
	{Names: []string{"jax-metal"}, Platform: "darwin"},
	{Names: []string{"appnope"}, Platform: "darwin"},
	{Prefix: "pyobjc", Platform: "darwin"},
	{Prefix: "pywin32", Platform: "win32"},

	{Names: []string{"ipykernel"}, Kernel: true},
	{Names: []string{"ipython"}, Kernel: true},
	{Names: []string{"jupyter-client"}, Kernel: true},
	{Names: []string{"google-colab"}, Kernel: true},
	{Names: []string{"debugpy"}, Kernel: true},
}

// Of returns what is known about a distribution. For most distributions it is empty.
func Of(name string) Package {
	return find(func(p Package) bool {
		return slices.Contains(p.Names, name) || p.Prefix != "" && strings.HasPrefix(name, p.Prefix)
	})
}

func find(is func(Package) bool) Package {
	if at := slices.IndexFunc(table, is); at >= 0 {
		return table[at]
	}
	return Package{}
}

// Siblings returns a distribution's other names, the most usual first.
func Siblings(name string) []string {
	return slices.DeleteFunc(slices.Clone(Of(name).Names), func(other string) bool { return other == name })
}

// SamePackage reports whether two names refer to the same package, or to two builds of it.
func SamePackage(name, other string) bool {
	return name == other || slices.Contains(Siblings(name), other)
}

// IsNightly reports whether a distribution holds another's nightly builds. It relies on the name, since the table does not list them all.
func IsNightly(name string) bool { return slices.Contains(strings.Split(name, "-"), "nightly") }

// Released returns the names under which a package's releases are published: its own and its siblings', except the nightly ones.
func Released(name string) []string {
	return slices.DeleteFunc(append([]string{name}, Siblings(name)...), IsNightly)
}

// FromConda returns the PyPI name for a conda package name. For most packages they are the same.
func FromConda(name string) string {
	if p := find(func(p Package) bool { return p.Conda != "" && p.Conda == name }); p.Names != nil {
		return p.Names[0]
	}
	return name
}

// ToConda is the reverse of FromConda.
func ToConda(name string) string { return cmp.Or(Of(name).Conda, name) }

// PlatformOf returns the sys.platform of the only system for which a distribution is published, or "".
func PlatformOf(name string) string {
	p := Of(name)
	return cmp.Or(p.Platforms[name], p.Platform)
}

// Kernels returns the distributions that run a notebook.
func Kernels() []string {
	var names []string
	for _, p := range table {
		if p.Kernel {
			names = append(names, p.Names...)
		}
	}
	return names
}

// Unalias returns the module that a customary alias such as np stands for, and any other word as it is.
func Unalias(word string) string {
	if p := find(func(p Package) bool { return p.Alias != "" && p.Alias == word }); p.Names != nil {
		return p.Names[0]
	}
	return word
}

// FormerProvider returns the distribution whose older releases have a module, or "".
func FormerProvider(module string) string {
	top, _, _ := strings.Cut(module, ".")
	if p := find(func(p Package) bool { return slices.Contains(p.Former, top) }); p.Names != nil {
		return p.Names[0]
	}
	return ""
}

// TagPrefix returns what a repository puts before the version in a release's tag.
func TagPrefix(repository string) (prefix string, known bool) {
	p := find(func(p Package) bool { return p.Tags != nil && p.Tags.Repository == repository })
	if p.Tags == nil {
		return "", false
	}
	return p.Tags.Prefix, true
}

// HubClients are the distributions that fetch from the Hugging Face Hub. Old releases of transformers do so themselves.
var HubClients = []string{"huggingface-hub", "transformers"}
