package trial

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/machine/image"
	"github.com/reprobox/reprobox/schemas"
)

// Environment is what to build, as changes to the reporter's Python and packages.
type Environment struct {
	// Python is a program or a version. It is empty for the captured minor version.
	Python string `json:",omitempty"`
	// AsInstalled takes that Python's packages as they are, and installs nothing.
	AsInstalled bool `json:",omitempty"`
	// KeepBundled runs the bundle's copy of an editable install, though that Python has the package too.
	KeepBundled bool `json:",omitempty"`
	// With replaces some of the captured packages.
	With []Change `json:",omitempty"`
	// Forced names those of With that stand whatever other packages require of them. A checkout's version says little.
	Forced []string `json:",omitempty"`
	// Pins holds packages at versions, whatever other packages require of them.
	Pins map[string]string `json:",omitempty"`
	// AsOf takes each package that is neither replaced nor pinned back to its release of that time.
	AsOf time.Time `json:",omitzero"`
	// Without names packages that were merely loaded at capture. They are left out unless a run turns out to need them.
	Without []string `json:",omitempty"`
	// Flexible lets the packages that the code imports move, where the Python has no wheels of the captured ones.
	Flexible bool `json:",omitempty"`
	// AllowBuild has uv build the packages that have no wheel, with no isolation.
	AllowBuild bool `json:",omitempty"`
	// Installer is UV or Conda. It is empty for the reporter's, as far as that can be had.
	Installer string `json:",omitempty"`
	// CUDA says where CUDA and cuDNN come from: Captured, Built or Host. If it is empty, a run on a GPU gets the reporter's.
	CUDA string `json:",omitempty"`
	// Extras holds packages with an extra that each of their releases is to have, such as jax[cuda12].
	Extras []string `json:",omitempty"`
	// Image is the reference of a container image to run in, or Captured.
	Image   string  `json:",omitempty"`
	Repairs Repairs `json:",omitzero"`
}

// The installers.
const (
	UV    = "uv"
	Conda = "conda"
)

// Where a trial's CUDA may come from.
const (
	Captured = "captured"
	Built    = "built"
	Host     = "host"
)

// Repairs are what a builder has changed to make an environment work. Strategies leave them empty.
type Repairs struct {
	// Added are packages of the reporter's freeze that a run turned out to need.
	Added []string
	// LeftOut are packages that were merely loaded at capture, and that the index lacks.
	LeftOut []string
	// Swapped are packages that have no wheel for the machine.
	Swapped []Swap
	// Loosened are dependencies that take another release than is required of them, since that one has no wheel.
	Loosened []string `json:",omitempty"`
	// Origins has what takes the place of each package that the reporter had from no index.
	Origins map[string]Substitute `json:",omitempty"`
	// Older holds the versions to prefer to the captured ones, and StepsBack counts the attempts at them.
	Older     map[string]string
	StepsBack int
	// AsOf is the day that the whole environment went to, less the packages that were merely loaded.
	AsOf time.Time
	// Newer means that the day is later than the reporter's packages, so that they move on to it.
	Newer bool
}

// Substitute is the wheel of a package's own commit or, for the given reason, a release.
type Substitute struct{ Wheel, Release, Reason string }

// CommitVersion returns the version by which a spec asks for the commit that the reporter installed, or "" for any other package.
// It has a label, since a release may have the same number and other code.
func CommitVersion(p schemas.Package) string {
	if p.Origin == nil || p.Origin.Kind != "vcs" || p.BundledIn != "" {
		return ""
	}
	if version := fmt.Sprintf("%s+g%.7s", pep440.Public(p.Version), p.Origin.Commit); pep508.Pinnable(p.Name, version) {
		return version
	}
	return ""
}

// Swap puts a sibling distribution, of the same release, in a package's place.
type Swap struct{ Name, Sibling, Specifier string }

// Changes reports whether With replaces a package.
func (e Environment) Changes(name string) bool {
	return slices.ContainsFunc(e.With, func(c Change) bool { return c.Name == name })
}

// Stack returns the versions that With gives to cuda and cudnn, which are no packages' names.
func (e Environment) Stack() cuda.Stack {
	versions := map[string]string{}
	for _, each := range e.With {
		versions[each.Name] = each.Version()
	}
	return cuda.Stack{CUDA: versions[cuda.Toolkit], CuDNN: versions[cuda.CuDNN]}
}

// Asked returns the labels of With, sorted.
func (e Environment) Asked() (labels []string) {
	for _, each := range slices.SortedFunc(slices.Values(e.With), byName) {
		labels = append(labels, each.Label())
	}
	return labels
}

func byName(a, b Change) int { return strings.Compare(a.Name, b.Name) }

func (e Environment) validate() error {
	for i, each := range e.With {
		first := slices.IndexFunc(e.With, func(other Change) bool { return other.Name == each.Name })
		switch {
		case each.Mistake != "":
			return errors.New(each.Mistake)
		case first < i && each.Name != "":
			return fmt.Errorf("--with names %s twice: %s and %s", each.Name, e.With[first].Label(), each.Label())
		case cuda.IsLibrary(each.Name) && each.Version() == "":
			return fmt.Errorf("--with %s takes one version, as in cudnn==8.9 or cuda==12.3, and not %q", each.Name, each.Label())
		}
	}
	if err := e.validateSurroundings(); err != nil {
		return err
	}
	if e.Installer != "" && e.Installer != UV && e.Installer != Conda {
		return fmt.Errorf("--installer is uv or conda, not %q", e.Installer)
	}
	if e.Installer != "" && e.AsInstalled {
		return errors.New("--installer installs packages and --here installs nothing; use one or the other")
	}
	for name, version := range e.Pins {
		if !pep508.Pinnable(name, version) {
			return fmt.Errorf("%q %q is not a package's name and version", name, version)
		}
	}
	return nil
}

func (e Environment) validateSurroundings() error {
	switch {
	case !slices.Contains([]string{"", Captured, Built, Host}, e.CUDA):
		return fmt.Errorf("--cuda is captured, built or host, not %q", e.CUDA)
	case e.AsInstalled && e.CUDA != "" && e.CUDA != Host:
		return fmt.Errorf("--cuda %s installs packages and --here installs nothing; use one or the other", e.CUDA)
	case e.CUDA == Host && e.Stack() != cuda.Stack{}:
		return fmt.Errorf("--cuda host takes this machine's libraries, so the run cannot have %s", e.Stack())
	case e.Image != "" && e.AsInstalled:
		return errors.New("--image runs in an image's files and --here in this machine's; use one or the other")
	case e.Image != "" && e.Installer == Conda:
		return errors.New("only wheels go on top of an image, so --image does not take --installer conda")
	case e.Image != "" && e.Image != Captured:
		return image.Check(e.Image)
	}
	return nil
}

// CapturedImage returns the reference of the image that a fingerprint is from.
func CapturedImage(f schemas.Fingerprint) (string, error) {
	if f.Image == nil || f.Image.Ref == "" {
		return "", errors.New("the bundle does not say which image it was captured in; ask the reporter, and give its reference")
	}
	return f.Image.Ref, image.Check(f.Image.Ref)
}
