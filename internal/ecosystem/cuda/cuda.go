// Package cuda knows how NVIDIA's libraries are packaged as wheels, and which drivers and cards run each version.
package cuda

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
)

// The names of the two libraries in flags, results and fingerprints, whichever wheel provides them.
const (
	Toolkit = "cuda"
	CuDNN   = "cudnn"
)

// IsLibrary reports whether a name is Toolkit or CuDNN.
func IsLibrary(name string) bool { return name == Toolkit || name == CuDNN }

// Part is an NVIDIA library that is packaged as one wheel.
type Part struct {
	// Stem is the middle of its wheel's name, and Library its name in a fingerprint, if it has one.
	Stem, Library string
	// OwnNumbers means that the part is versioned independently of the CUDA toolkit.
	OwnNumbers bool
	// Since is the first major version of CUDA in which the part is a separate wheel, or zero for all versions.
	Since int
}

// The parts that a Stack is read from.
var (
	Runtime   = Part{Stem: "cuda-runtime", Library: Toolkit}
	Compiler  = Part{Stem: "cuda-nvcc"}
	CuDNNPart = Part{Stem: "cudnn", Library: CuDNN, OwnNumbers: true}
)

// ToolkitParts are the libraries that frameworks load, plus the compiler that XLA runs and its libdevice.
var ToolkitParts = []Part{
	Runtime, Compiler, {Stem: "cuda-nvrtc"}, {Stem: "cuda-cupti"}, {Stem: "nvjitlink"}, {Stem: "nvvm", Since: 13}, {Stem: "cuda-crt", Since: 13},
	{Stem: "cublas", Library: "cublas", OwnNumbers: true}, {Stem: "cufft", Library: "cufft", OwnNumbers: true},
	{Stem: "curand", OwnNumbers: true}, {Stem: "cusolver", Library: "cusolver", OwnNumbers: true},
	{Stem: "cusparse", Library: "cusparse", OwnNumbers: true},
}

// Wheel returns the part's distribution name for a version of CUDA. From CUDA 13 on, only cuDNN's name includes the major version.
func (p Part) Wheel(toolkit string) string {
	const unsuffixed = 13
	if major := Major(toolkit); major < unsuffixed || p == CuDNNPart {
		return "nvidia-" + p.Stem + "-cu" + strconv.Itoa(major)
	}
	return "nvidia-" + p.Stem
}

var wheelName = regexp.MustCompile(`^nvidia-(.+?)(?:-cu(\d+))?$`)

// PartOf returns the part that a distribution provides, and the CUDA major version in its name, or "" if the name has none.
func PartOf(name string) (part Part, major string, is bool) {
	if parts := wheelName.FindStringSubmatch(name); parts != nil {
		for _, each := range append([]Part{CuDNNPart}, ToolkitParts...) {
			if each.Stem == parts[1] {
				return each, parts[2], true
			}
		}
	}
	return Part{}, "", false
}

// IsPart reports whether a distribution is cuDNN or one of the ToolkitParts.
func IsPart(name string) bool {
	_, _, is := PartOf(name)
	return is
}

// Stack is a version of CUDA and one of cuDNN. Each may be short, such as 11.2, and is empty if it is not known.
type Stack struct{ CUDA, CuDNN string }

// StackOf reads a stack from package versions. If there are several, it takes the one for the newest CUDA.
func StackOf(packages map[string]string) (stack Stack) {
	var ofCuDNN string
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		switch part, major, _ := PartOf(name); {
		case part == Runtime && Major(packages[name]) > Major(stack.CUDA):
			stack.CUDA = packages[name]
		case part == CuDNNPart:
			stack.CuDNN, ofCuDNN = packages[name], major
		}
	}
	stack.CUDA = cmp.Or(stack.CUDA, ofCuDNN)
	return stack
}

// Of returns the version of Toolkit or of CuDNN, and "" for any other name.
func (s Stack) Of(name string) string {
	return map[string]string{Toolkit: s.CUDA, CuDNN: s.CuDNN}[name]
}

// Or fills in a stack's unknown versions from another stack.
func (s Stack) Or(other Stack) Stack {
	return Stack{CUDA: cmp.Or(s.CUDA, other.CUDA), CuDNN: cmp.Or(s.CuDNN, other.CuDNN)}
}

// CompatibleWith reports whether a release that was built against the stack built can load this one. Unknown versions count as compatible.
func (s Stack) CompatibleWith(built Stack) bool {
	serves := func(have, want string) bool {
		return have == "" || want == "" || Major(have) == Major(want) && pep440.Compare(pep440.Series(have, 2), pep440.Series(want, 2)) >= 0
	}
	return serves(s.CUDA, built.CUDA) && serves(s.CuDNN, built.CuDNN)
}

// String has the form "CUDA 11.8 and cuDNN 8.6".
func (s Stack) String() string {
	var words []string
	if s.CUDA != "" {
		words = append(words, "CUDA "+s.CUDA)
	}
	if s.CuDNN != "" {
		words = append(words, "cuDNN "+s.CuDNN)
	}
	return strings.Join(words, " and ")
}

// Major returns a version's first number, or zero.
func Major(version string) int {
	major, _ := strconv.Atoi(pep440.Series(version, 1))
	return major
}

// Within reports whether short is a prefix of version, as 8.9.2 and 8.9 are of 8.9.2.26.
func Within(version, short string) bool { return strings.HasPrefix(version+".", short+".") }

// Nearest picks from versions, which are sorted oldest first: the newest that is Within wanted, else the first after wanted,
// else the last before it. It considers only wanted's major version, since the library's file name depends on that, and may
// return "".
func Nearest(versions []string, wanted string) (nearest string) {
	for _, version := range versions {
		switch {
		case Major(version) != Major(wanted):
		case Within(version, wanted), nearest == "", pep440.Compare(nearest, wanted) < 0:
			nearest = version
		}
	}
	return nearest
}

var (
	isCUDABuild = regexp.MustCompile(`'is_cuda_build'\W+True`)
	builtWith   = regexp.MustCompile(`'(cuda|cudnn)_version'\W+(\d+(?:\.\d+)?)[\d.]*'`)
)

// ReadBuildInfo reads TensorFlow's build_info.py. The stack is empty for a build without CUDA.
func ReadBuildInfo(text string) Stack {
	versions := map[string]string{}
	if isCUDABuild.MatchString(text) {
		for _, parts := range builtWith.FindAllStringSubmatch(text, -1) {
			versions[parts[1]] = parts[2]
		}
	}
	return Stack{CUDA: versions[Toolkit], CuDNN: versions[CuDNN]}
}
