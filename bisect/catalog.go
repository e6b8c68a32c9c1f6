package bisect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/schemas"
)

// catalog knows which releases there are to try, on the machine that runs the trials.
type catalog struct {
	world   world
	code    *trial.Code
	options Options
	machine trial.Machine
	// python is the minor version that trials run on, unless their spec names another.
	python string
	listed map[string][]pyindex.Release
	// stack says which wheels cuda and cudnn are, and which of their releases is the bad end.
	stack cuda.Stack
	// nearPythons holds the answers of otherPythons.
	nearPythons map[string][]string
}

func newCatalog(w world, code *trial.Code, options Options, machine trial.Machine) *catalog {
	python := cmp.Or(machine.Python, options.Replay.Python, code.Fingerprint.Python.Version)
	return &catalog{
		world: w, code: code, options: options, machine: machine, python: pyenv.Minor(python), stack: stackAtCapture(code),
		listed: map[string][]pyindex.Release{}, nearPythons: map[string][]string{},
	}
}

// history is a package's releases, oldest first.
type history struct {
	name     string
	releases []axis.Release
	// badEnd is the position of the release that is taken to fail.
	badEnd int
}

func (h history) newest() int { return len(h.releases) - 1 }

func (h history) captured() string { return h.releases[h.badEnd].Label }

// position returns that of a version, or -1.
func (h history) position(version string) int {
	return slices.IndexFunc(h.releases, func(r axis.Release) bool { return pep440.Same(r.Label, version) })
}

// unlisted means that the index answered, and lacks a package or its bad end.
type unlisted struct{ error }

// history returns the releases of the package that a typed name means, and remarks on what it took that for.
func (c *catalog) history(ctx context.Context, typed string) (history, []remark, error) {
	name, captured, remarks, err := c.identify(ctx, typed)
	if err != nil {
		return history{}, remarks, err
	}
	h, err := c.withBadEnd(ctx, name, captured)
	return h, remarks, err
}

func (c *catalog) withBadEnd(ctx context.Context, name, captured string) (h history, err error) {
	list := c.releases
	if c.options.Versions != nil {
		list = c.given
	}
	h.name = name
	if h.releases, err = list(ctx, name); err != nil {
		return h, err
	}
	switch {
	case len(h.releases) == 0:
		return h, unlisted{fmt.Errorf("the package index has no %s; %s", name, c.imports())}
	case c.options.Versions != nil && c.options.Bad == "":
		if !c.options.FindFix {
			h.badEnd = h.newest()
		}
		return h, nil
	case captured == "" && c.options.Bad == "":
		return h, fmt.Errorf("the reporter had no package %s, so --bad has no default; %s", name, c.imports())
	}
	if p := findPackage(c.code, name); p != nil && p.Name == name && c.options.Bad == "" && trial.CommitVersion(*p) != "" {
		h.badEnd = h.position(trial.CommitVersion(*p))
		return h, nil
	}
	if h.badEnd, err = pick(h.releases, cmp.Or(c.options.Bad, captured), captured); err != nil {
		return h, unlisted{fmt.Errorf("--bad: %s %w", name, err)}
	}
	return h, nil
}

// identify returns the package that a typed name means, with its captured version. Where the machine
// lacks the reporter's distribution, as Linux does tensorflow-macos, it is the sibling that takes its place.
func (c *catalog) identify(ctx context.Context, typed string) (name, captured string, remarks []remark, err error) {
	if name = pep508.Normalize(typed); name == frameworks.Python {
		return name, c.python, nil, nil
	}
	if cuda.IsLibrary(name) {
		captured, err = c.libraryVersion(ctx, name)
		return name, captured, nil, err
	}
	if p := findPackage(c.code, typed); p != nil {
		if p.Name != name {
			remarks = append(remarks, importName{typed: typed, name: p.Name})
		}
		name, captured = p.Name, pep440.Public(p.Version)
	}
	if !pep508.Pinnable(name, "0") {
		return "", "", nil, fmt.Errorf("--package %q is not a package's name", typed)
	}
	fits, err := c.hasWheels(ctx, name)
	if err != nil || fits || c.options.Versions != nil {
		return name, captured, remarks, err
	}
	for _, sibling := range frameworks.Siblings(name) {
		if fits, err := c.hasWheels(ctx, sibling); err != nil || fits {
			return sibling, captured, append(remarks, siblingBisected{name: name, sibling: sibling}), err
		}
	}
	return name, captured, remarks, nil
}

func (c *catalog) hasWheels(ctx context.Context, name string) (bool, error) {
	releases, err := c.list(ctx, name)
	return slices.ContainsFunc(releases, func(r pyindex.Release) bool { return r.RunsOn(c.machine.OS, c.machine.Arch) }), err
}

func (c *catalog) list(ctx context.Context, name string) ([]pyindex.Release, error) {
	if releases, known := c.listed[name]; known {
		return releases, nil
	}
	releases, err := c.fetch(ctx, name)
	if err == nil {
		c.listed[name] = releases
	}
	return releases, err
}

// fetch keeps only the machine's wheels. Another platform may have had a Python's wheels sooner.
func (c *catalog) fetch(ctx context.Context, name string) ([]pyindex.Release, error) {
	if cuda.IsLibrary(name) {
		return c.fetchLibrary(ctx, name)
	}
	if files, fromConda := c.machine.Channel[name]; fromConda {
		return pyindex.Group(name, files), nil
	}
	releases, err := c.world.Releases(ctx, name)
	return pyindex.AllOn(releases, c.machine.OS, c.machine.Arch), err
}

// listAll fetches the lists of several packages at once, for the calls that are to follow.
func (c *catalog) listAll(ctx context.Context, names []string) error {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == frameworks.Python || c.listed[name] != nil })
	lists, err := pyindex.ListAll(ctx, names, c.fetch)
	maps.Copy(c.listed, lists)
	return err
}

// released returns the date of a release, or zero if that is not known or its package has not been listed.
func (c *catalog) released(name, version string) time.Time {
	for _, each := range frameworks.Pythons {
		if name == frameworks.Python && each.Minor == version {
			return each.Released
		}
	}
	for _, release := range slices.Backward(c.listed[name]) {
		if pep440.Same(release.Version.String(), version) {
			return release.Uploaded
		}
	}
	return time.Time{}
}

// releases returns a package's releases, oldest first, with its nightlies if those are asked for.
func (c *catalog) releases(ctx context.Context, name string) ([]axis.Release, error) {
	if name == frameworks.Python {
		return c.pythonReleases(), nil
	}
	distributions := []string{name}
	if nightly := frameworks.Of(name).Nightlies[name]; nightly != "" && c.options.Pre {
		distributions = append(distributions, nightly)
	}
	var all []axis.Release
	for _, distribution := range distributions {
		releases, err := c.list(ctx, distribution)
		if err != nil {
			return nil, err
		}
		for _, release := range releases {
			version := release.Version.String()
			all = append(all, axis.Release{Release: release, Label: version, Change: trial.Release(distribution, version)})
		}
	}
	if p := findPackage(c.code, name); p != nil && p.Name == name && trial.CommitVersion(*p) != "" && len(all) > 0 {
		label := trial.CommitVersion(*p)
		version, _ := pep440.Parse(label) // CommitVersion has checked it
		all = append(all, axis.Release{Release: pyindex.Release{Version: version}, Label: label, Change: trial.Release(name, label)})
	}
	slices.SortStableFunc(all, byVersion)
	return all, nil
}

func byVersion(a, b axis.Release) int { return a.Version.Compare(b.Version) }

// given returns the releases of --versions. Wheels of one version keep their order, and go by their paths.
func (c *catalog) given(ctx context.Context, name string) ([]axis.Release, error) {
	listed, err := c.releases(ctx, name)
	if err != nil {
		return nil, err
	}
	var all []axis.Release
	for _, text := range c.options.Versions {
		if _, _, isFile := pyindex.SplitFileName(filepath.Base(text)); !isFile {
			at, err := pick(listed, text, "")
			if err != nil {
				return nil, fmt.Errorf("--versions: %s %w", name, err)
			}
			all = append(all, listed[at])
			continue
		}
		wheel, err := wheelRelease(name, text)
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
	if _, err := os.Stat(path); err != nil {
		return axis.Release{}, err
	}
	owner, label, _ := pyindex.SplitFileName(filepath.Base(path))
	version, err := pep440.Parse(pep440.Public(label))
	if err != nil {
		return axis.Release{}, err
	}
	if owner != name && !slices.Contains(frameworks.Siblings(name), owner) {
		return axis.Release{}, fmt.Errorf("%s is not a wheel of %s", path, name)
	}
	change, err := trial.WheelFile(path)
	return axis.Release{Release: pyindex.Release{Version: version}, Label: label, Change: change}, err
}

// imports helps a user who has named the wrong package.
func (c *catalog) imports() string {
	var names []string
	for _, p := range c.code.Packages {
		if p.Use == schemas.Imported {
			names = append(names, p.Name+" "+p.Version)
		}
	}
	return "the code imports " + cmp.Or(list(names), "no package")
}
