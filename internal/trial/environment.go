package trial

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/machine/image"
	"github.com/reprobox/reprobox/schemas"
)

// Environment is what to build, as changes to the reporter's Python and packages.
type Environment struct {
	// Python is an executable or a version. If empty, the captured minor version is used.
	Python string `json:",omitempty"`
	// AsInstalled uses the packages that this Python already has, and installs nothing.
	AsInstalled bool `json:",omitempty"`
	// KeepBundled runs the bundle's copy of an editable install, even if the package is also installed.
	KeepBundled bool `json:",omitempty"`
	// With replaces some of the captured packages.
	With []Change `json:",omitempty"`
	// Forced names packages in With that are installed even if others require a different version. A checkout's version means little.
	Forced []string `json:",omitempty"`
	// Pins fixes packages at versions, even if other packages require different ones.
	Pins map[string]string `json:",omitempty"`
	// AsOf downgrades each package that is neither replaced nor pinned to the release that was current at that time.
	AsOf time.Time `json:",omitzero"`
	// Without names packages that were loaded at capture but not imported by the code. They are left out unless a run needs them.
	Without []string `json:",omitempty"`
	// Flexible lets imported packages change version if the captured releases have no wheels for this Python.
	Flexible bool `json:",omitempty"`
	// AllowBuild lets uv build packages that have no wheel, outside the sandbox.
	AllowBuild bool `json:",omitempty"`
	// Installer is UV or Conda. If empty, the reporter's installer is used where possible.
	Installer string `json:",omitempty"`
	// CUDA says where CUDA and cuDNN come from: Captured, Built or Host. If it is empty, a run on a GPU gets the reporter's.
	CUDA string `json:",omitempty"`
	// Extras lists packages with an extra, such as jax[cuda12], that is installed with whichever release is tried.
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
	// LeftOut are packages that were loaded at capture but not imported by the code, and that are not on the index.
	LeftOut []string
	// Swapped are packages that have no wheel for the machine.
	Swapped []Swap
	// Loosened are dependencies that may take any release, because the required one has no wheel.
	Loosened []string `json:",omitempty"`
	// Origins has the substitute for each package that the reporter did not install from an index.
	Origins map[string]Substitute `json:",omitempty"`
	// Older holds versions to prefer over the captured ones. StepsBack counts the attempts with older versions.
	Older     map[string]string
	StepsBack int
	// AsOf is the date to which the whole environment was moved. Packages that were merely loaded are then left out.
	AsOf time.Time
	// Newer means that AsOf is later than the reporter's packages, so they are upgraded to that date.
	Newer bool
}

// Substitute is either a wheel built from the reporter's commit, or a release with the reason why that
// wheel is unavailable. Reason is an error's text, and may end in hints.
type Substitute struct{ Wheel, Release, Reason string }

// CommitVersion returns the version that a spec uses to ask for the commit that the reporter installed, or "" if the package is not from a
// repository. It has a local version label, because a release may have the same number but different code.
func CommitVersion(p schemas.Package) string {
	if p.Origin == nil || p.Origin.Kind != "vcs" || p.BundledIn != "" {
		return ""
	}
	if version := fmt.Sprintf("%s+g%.7s", pep440.Public(p.Version), p.Origin.Commit); pep508.Pinnable(p.Name, version) {
		return version
	}
	return ""
}

// Swap replaces a package with the same release of a sibling distribution, such as tensorflow for tensorflow-macos.
type Swap struct{ Name, Sibling, Specifier string }

// Changes reports whether With replaces a package.
func (e Environment) Changes(name string) bool {
	return slices.ContainsFunc(e.With, func(c Change) bool { return c.Name == name })
}

// Stack returns the versions that With sets for cuda and cudnn, which are not real package names.
func (e Environment) Stack() cuda.Stack {
	versions := map[string]string{}
	for _, each := range e.With {
		versions[each.Name] = each.Version()
	}
	return cuda.Stack{CUDA: versions[cuda.Toolkit], CuDNN: versions[cuda.CuDNN]}
}

// ChangeLabels returns the labels of With, sorted.
func (e Environment) ChangeLabels() (labels []string) {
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
		case each.ParseError != "":
			return errors.New(each.ParseError)
		case first < i && each.Name != "":
			return fmt.Errorf("--with names %s twice: %s and %s", each.Name, e.With[first].Label(), each.Label())
		case cuda.IsLibrary(each.Name) && each.Version() == "":
			return fmt.Errorf("--with %s needs an exact version, such as cudnn==8.9 or cuda==12.3, not %q", each.Name, each.Label())
		}
	}
	if err := e.validateCUDAAndImage(); err != nil {
		return err
	}
	if e.Installer != "" && e.Installer != UV && e.Installer != Conda {
		return fmt.Errorf("--installer must be uv or conda, not %q", e.Installer)
	}
	if e.Installer != "" && e.AsInstalled {
		return errors.New("--installer cannot be used with --here, which installs nothing")
	}
	for name, version := range e.Pins {
		if !pep508.Pinnable(name, version) {
			return fmt.Errorf("%q %q is not a valid package name and version", name, version)
		}
	}
	return nil
}

func (e Environment) validateCUDAAndImage() error {
	switch {
	case !slices.Contains([]string{"", Captured, Built, Host}, e.CUDA):
		return fmt.Errorf("--cuda must be captured, built or host, not %q", e.CUDA)
	case e.AsInstalled && e.CUDA != "" && e.CUDA != Host:
		return fmt.Errorf("--cuda %s cannot be used with --here, which installs nothing", e.CUDA)
	case e.CUDA == Host && e.Stack() != cuda.Stack{}:
		return fmt.Errorf("--cuda host uses this machine's libraries, so %s cannot be installed", e.Stack())
	case e.Image != "" && e.AsInstalled:
		return errors.New("--image cannot be used with --here, which runs in this machine's environment")
	case e.Image != "" && e.Installer == Conda:
		return errors.New("--image cannot be used with --installer conda: only wheels can be installed on top of an image")
	case e.Image != "" && e.Image != Captured:
		return image.Check(e.Image)
	}
	return nil
}

// CapturedImage returns the reference of the image in which a fingerprint was taken.
func CapturedImage(f schemas.Fingerprint) (string, error) {
	if f.Image == nil || f.Image.Ref == "" {
		return "", hint.Add(errors.New("the bundle does not record which image it was captured in"), "ask the reporter for the image, and pass its reference")
	}
	return f.Image.Ref, image.Check(f.Image.Ref)
}
