package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// History is a package's releases, oldest first.
type History struct {
	Name     string
	Releases []axis.Release
	// BadEnd is the position of the release that is assumed to fail.
	BadEnd int
	// Good is the release that is assumed to pass, or "".
	Good string
	// Given means that the user has listed the releases.
	Given bool
}

// Newest returns the position of the last release.
func (h History) Newest() int { return len(h.Releases) - 1 }

// Captured returns the version at the bad end.
func (h History) Captured() string { return h.Releases[h.BadEnd].Label }

// Position returns the position of a version, or -1.
func (h History) Position(version string) int { return axis.Position(h.Releases, version) }

// History returns the history of one of the reporter's packages, or of Python.
// It returns false if the reporter's release is not on the index.
func (c *Catalog) History(name string) (History, bool) {
	if name == frameworks.Python {
		return c.HistoryTo(name, c.Python)
	}
	p := c.code.Package(name)
	if p == nil {
		return History{}, false
	}
	return c.HistoryTo(c.distribution(p.Name), cmp.Or(trial.CommitVersion(*p), pep440.Public(p.Version)))
}

// HistoryTo returns a package's history with version as its bad end, or false if there is no such release.
func (c *Catalog) HistoryTo(name, version string) (History, bool) {
	h := History{Name: name, Releases: c.Releases(name)}
	h.BadEnd = h.Position(version)
	return h, h.BadEnd >= 0
}

// distribution returns name or, if that has no wheels for the machine (tensorflow-macos on Linux), the sibling that replaces it.
func (c *Catalog) distribution(name string) string {
	for _, each := range append([]string{name}, frameworks.Siblings(name)...) {
		if slices.ContainsFunc(c.list(each), func(r pyindex.Release) bool { return r.RunsOn(c.Machine.OS, c.Machine.Arch) }) {
			return each
		}
	}
	return name
}

// Choice is a package and its bounds as the user has typed them. All but Package may be empty.
type Choice struct {
	Package, Good, Bad string
	// Versions holds versions or the paths of wheels, to try in place of the index's list.
	Versions []string
	FindFix  bool
}

// Choose returns the history that a choice refers to.
func (c *Catalog) Choose(choice Choice) (History, error) {
	h, err := c.chosenHistory(choice)
	if err = cmp.Or(c.err, err); err != nil {
		return h, err
	}
	var good int
	switch {
	case choice.Good != "":
		if good, err = Pick(h.Releases, choice.Good, h.Captured()); err != nil {
			return h, fmt.Errorf("--good: %s %w", h.Name, err)
		}
	case choice.Versions == nil:
		return h, nil
	case choice.FindFix:
		good = h.Newest()
	}
	switch h.Good = h.Releases[good].Label; {
	case good == h.BadEnd:
		err = hint.Add(fmt.Errorf("--good and --bad both mean %s %s", h.Name, h.Captured()), "give their versions in full")
	case good < h.BadEnd && choice.FindFix:
		err = fmt.Errorf("--find-fix searches releases newer than %s %s, but --good is %s", h.Name, h.Captured(), h.Good)
	}
	return h, err
}

func (c *Catalog) chosenHistory(choice Choice) (h History, err error) {
	h, captured, err := c.identify(choice)
	if err == nil && choice.Versions != nil {
		h.Given = true
		h.Releases, err = given(h, choice.Versions)
	}
	switch {
	case err != nil:
		return h, err
	case len(h.Releases) == 0:
		return h, fmt.Errorf("%s is not on the package index; %s", h.Name, c.imports())
	case choice.Bad == "" && h.Given:
		if !choice.FindFix {
			h.BadEnd = h.Newest()
		}
		return h, nil
	case choice.Bad == "" && captured == "":
		return h, fmt.Errorf("the reporter did not have %s installed, so --bad has no default; %s", h.Name, c.imports())
	case choice.Bad == "" && h.Position(captured) >= 0:
		h.BadEnd = h.Position(captured)
		return h, nil
	}
	if h.BadEnd, err = Pick(h.Releases, cmp.Or(choice.Bad, captured), captured); err != nil {
		return h, fmt.Errorf("--bad: %s %w", h.Name, err)
	}
	return h, nil
}

// identify returns the releases of the package that the user named, and the reporter's version of it, or "".
func (c *Catalog) identify(choice Choice) (h History, captured string, err error) {
	name := pep508.Normalize(choice.Package)
	switch p := c.code.Package(choice.Package); {
	case name == frameworks.Python:
		captured = c.Python
	case cuda.IsLibrary(name):
		stack := c.stackAtCapture()
		if c.flags.Environment.Stack().Or(stack).CUDA == "" {
			return h, "", hint.Add(errors.New("cannot choose among NVIDIA's wheels: the bundle records no CUDA version"), "name a version, such as --with cuda==12.3")
		}
		all := c.libraryReleases(name, stack, choice.Good+choice.Bad != "" || choice.Versions != nil)
		return History{Name: name, Releases: all}, nearestLibrary(all, stack.Of(name)), nil
	case p != nil:
		name, captured = p.Name, cmp.Or(trial.CommitVersion(*p), pep440.Public(p.Version))
	}
	if !pep508.Pinnable(name, "0") {
		return h, "", fmt.Errorf("--package %q is not a valid package name", choice.Package)
	}
	if name != frameworks.Python && choice.Versions == nil {
		name = c.distribution(name)
	}
	return History{Name: name, Releases: c.Releases(name)}, captured, nil
}

// given returns the releases of --versions. Wheels of the same version keep their order, and their labels include their paths.
func given(listed History, texts []string) (all []axis.Release, err error) {
	for _, text := range texts {
		if _, _, isFile := pyindex.SplitFileName(filepath.Base(text)); !isFile {
			at, err := Pick(listed.Releases, text, "")
			if err != nil {
				return nil, fmt.Errorf("--versions: %s %w", listed.Name, err)
			}
			all = append(all, listed.Releases[at])
			continue
		}
		wheel, err := wheelRelease(listed.Name, text)
		if err != nil {
			return nil, fmt.Errorf("--versions: %w", err)
		}
		if slices.ContainsFunc(all, func(other axis.Release) bool { return other.Label == wheel.Label }) {
			wheel.Label += " (" + text + ")"
		}
		all = append(all, wheel)
	}
	slices.SortStableFunc(all, byVersion)
	return slices.CompactFunc(all, func(a, b axis.Release) bool { return a.Change == b.Change }), nil
}

func wheelRelease(name, path string) (axis.Release, error) {
	change, err := trial.WheelFile(path)
	if err != nil {
		return axis.Release{}, err
	}
	if !frameworks.SamePackage(name, change.Name) {
		return axis.Release{}, fmt.Errorf("%s is not a wheel of %s", path, name)
	}
	_, label, _ := pyindex.SplitFileName(filepath.Base(path))
	version, err := pep440.Parse(pep440.Public(label))
	return axis.Release{Release: pyindex.Release{Version: version}, Label: label, Change: change}, err
}

// imports lists the packages that the code imports, for the error about a wrong package name.
func (c *Catalog) imports() string {
	var names []string
	for _, p := range c.code.Packages {
		if p.Use == schemas.Imported {
			names = append(names, p.Name+" "+p.Version)
		}
	}
	return "the code imports " + cmp.Or(strings.Join(names, ", "), "no package")
}

// Newest returns a package's newest release that is not yanked, or "".
// If that has no wheel for the default Python, it also returns the nearest installed Python for which it has one.
func (c *Catalog) Newest(name string, preReleases bool) (version, python string) {
	for _, release := range slices.Backward(c.Releases(name)) {
		switch {
		case release.Yanked || release.Version.IsPreRelease() && !preReleases || pep440.Label(release.Label) != "":
		case release.Supports(c.Python):
			return release.Label, ""
		default:
			return release.Label, c.nearestPython(c.Python, func(python string) bool {
				return release.Supports(python) && slices.Contains(c.Machine.Pythons, python)
			})
		}
	}
	return "", ""
}
