// Package frameworks is the one table of what reprobox knows about particular packages. All other
// code treats every package alike.
package frameworks

import "slices"

// Package is what is known of one project, which an index may have under several names.
type Package struct {
	// Names are its distributions, the most usual first. They install the same files, so one must replace another.
	Names []string
	// Nightlies maps a distribution to the one that has its nightly builds.
	Nightlies map[string]string
	// Alias is the name that code customarily imports it as.
	Alias string
	// Influential means that its releases often break the packages above it.
	Influential bool
	// ListsDevices means that the runner can ask it which devices it sees.
	ListsDevices bool
	// Tags is how its repository names a release's tag, if that is known.
	Tags *Tags
}

// Tags says that a release's tag in the repository of that name is the prefix and the version.
type Tags struct{ Repository, Prefix string }

var table = []Package{
	{
		Names: []string{
			"tensorflow", "tensorflow-cpu", "tensorflow-gpu", "tensorflow-macos", "tensorflow-intel", "tensorflow-aarch64",
			"tensorflow-cpu-aws", "tensorflow-rocm", "tf-nightly", "tf-nightly-cpu",
		},
		Nightlies: map[string]string{"tensorflow": "tf-nightly", "tensorflow-cpu": "tf-nightly-cpu"},
		Alias:     "tf", ListsDevices: true, Tags: &Tags{"tensorflow", "v"},
	},
	{Names: []string{"keras", "keras-nightly"}, Nightlies: map[string]string{"keras": "keras-nightly"}, Influential: true, Tags: &Tags{"keras", "v"}},
	{Names: []string{"torch"}, Influential: true, ListsDevices: true, Tags: &Tags{"pytorch", "v"}},
	{Names: []string{"torchvision"}, Tags: &Tags{"vision", "v"}},
	{Names: []string{"jax"}, Influential: true, ListsDevices: true, Tags: &Tags{"jax", "jax-v"}},
	{Names: []string{"jaxlib"}, Influential: true},
	{Names: []string{"numpy"}, Alias: "np", Influential: true, Tags: &Tags{"numpy", "v"}},
	{Names: []string{"pandas"}, Alias: "pd", Influential: true, Tags: &Tags{"pandas", "v"}},
	{Names: []string{"scipy"}, Influential: true, Tags: &Tags{"scipy", "v"}},
	{Names: []string{"scikit-learn"}, Influential: true, Tags: &Tags{"scikit-learn", ""}},
	{Names: []string{"xgboost", "xgboost-cpu"}, Tags: &Tags{"xgboost", "v"}},
	{Names: []string{"transformers"}, Tags: &Tags{"transformers", "v"}},
	{Names: []string{"tokenizers"}, Influential: true},
	{Names: []string{"huggingface-hub"}, Influential: true},
	{Names: []string{"matplotlib"}, Influential: true, Tags: &Tags{"matplotlib", "v"}},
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
	{Names: []string{"setuptools"}, Influential: true},
	{Names: []string{"sqlalchemy"}, Influential: true},
}

// Of returns what is known of a distribution, which for most is nothing.
func Of(name string) Package {
	return find(func(p Package) bool { return slices.Contains(p.Names, name) })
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

// IsNightly reports whether a distribution holds another's nightly builds.
func IsNightly(name string) bool {
	for _, nightly := range Of(name).Nightlies {
		if nightly == name {
			return true
		}
	}
	return false
}

// Unalias returns the module that a customary alias such as np stands for, and any other word as it is.
func Unalias(word string) string {
	if p := find(func(p Package) bool { return p.Alias != "" && p.Alias == word }); p.Names != nil {
		return p.Names[0]
	}
	return word
}

// TagPrefix returns what a repository puts before the version in a release's tag.
func TagPrefix(repository string) (prefix string, known bool) {
	p := find(func(p Package) bool { return p.Tags != nil && p.Tags.Repository == repository })
	if p.Tags == nil {
		return "", false
	}
	return p.Tags.Prefix, true
}
