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

// The names by which flags, results and fingerprints mean the two libraries, whichever wheel has them.
const (
	Toolkit = "cuda"
	CuDNN   = "cudnn"
)

// IsLibrary reports whether a name is Toolkit or CuDNN.
func IsLibrary(name string) bool { return name == Toolkit || name == CuDNN }

// Part is one wheel's worth of NVIDIA's libraries.
type Part struct {
	// Stem is the middle of its wheel's name, and Library its name in a fingerprint, if it has one.
	Stem, Library string
	// OwnNumbers means that its version does not start with that of the toolkit which it came in.
	OwnNumbers bool
	// Since is the first major version of CUDA that has it as a wheel of its own, or zero for all.
	Since int
}

// The parts that a Stack is read from.
var (
	Runtime   = Part{Stem: "cuda-runtime", Library: Toolkit}
	Compiler  = Part{Stem: "cuda-nvcc"}
	CuDNNPart = Part{Stem: "cudnn", Library: CuDNN, OwnNumbers: true}
)

// ToolkitParts are those that frameworks load, with the compiler that XLA starts and its libdevice.
var ToolkitParts = []Part{
	Runtime, Compiler, {Stem: "cuda-nvrtc"}, {Stem: "cuda-cupti"}, {Stem: "nvjitlink"}, {Stem: "nvvm", Since: 13}, {Stem: "cuda-crt", Since: 13},
	{Stem: "cublas", Library: "cublas", OwnNumbers: true}, {Stem: "cufft", Library: "cufft", OwnNumbers: true},
	{Stem: "curand", OwnNumbers: true}, {Stem: "cusolver", Library: "cusolver", OwnNumbers: true},
	{Stem: "cusparse", Library: "cusparse", OwnNumbers: true},
}

// Wheel returns the part's distribution for a version of CUDA. Since 13, only cuDNN's has the major in its name.
func (p Part) Wheel(toolkit string) string {
	const unsuffixed = 13
	if major := Major(toolkit); major < unsuffixed || p == CuDNNPart {
		return "nvidia-" + p.Stem + "-cu" + strconv.Itoa(major)
	}
	return "nvidia-" + p.Stem
}

var wheelName = regexp.MustCompile(`^nvidia-(.+?)(?:-cu(\d+))?$`)

// PartOf returns the part that a distribution is, and the major version of CUDA that its name has, or "".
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

// StackOf reads a stack from packages' versions. Of several, it takes the one for the newest CUDA.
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

// Or fills in what a stack lacks from another.
func (s Stack) Or(other Stack) Stack {
	return Stack{CUDA: cmp.Or(s.CUDA, other.CUDA), CuDNN: cmp.Or(s.CuDNN, other.CuDNN)}
}

// Serves reports whether a release that was built against another stack can load this one, as far as both are known.
func (s Stack) Serves(built Stack) bool {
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

// Within reports whether a version is the one that a shorter one means, as 8.9.2.26 is 8.9.2 and 8.9.
func Within(version, short string) bool { return strings.HasPrefix(version+".", short+".") }

// Nearest picks among versions, oldest first: the newest that is the wanted one, else the first after it, else
// the last before it. It keeps to the wanted major, since a library of another has another file name, and may return "".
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
