// Package catalog lists what can be tried on the machine that runs the trials: releases, Pythons, NVIDIA's libraries and commits.
//
// It caches every lookup in an index or a repository, so callers can treat it as a constant table. Its methods return no errors:
// like a bufio.Scanner it keeps the first error, and anything computed from it is invalid once Err returns non-nil.
package catalog

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
)

// World is everything outside the bundle that a search uses: the machine that runs its trials, and a package index.
type World interface {
	trial.Runner
	Releases(ctx context.Context, name string) ([]pyindex.Release, error)
	Wheel(ctx context.Context, name string, release pyindex.Release) (fs.FS, error)
}

// Catalog is not safe for concurrent use, except for Wheel.
type Catalog struct {
	*source
	Machine trial.Machine
	// Python is the minor version that trials run on, unless their spec names another.
	Python string

	code *trial.Code
	// flags is the spec that the user's flags ask for, and pre means that pre-releases are tried too.
	flags trial.Spec
	pre   bool

	listed    map[string][]pyindex.Release
	releases  map[string][]axis.Release
	buildable map[trial.Key]bool
	pythons   map[string][]string
}

// source is the state that a catalog shares with the catalogs of its images.
type source struct {
	ctx   context.Context
	world World
	err   error
}

func (s *source) check(err error) bool {
	s.err = cmp.Or(s.err, err)
	return err == nil
}

// Err returns the first error of any lookup.
func (s *source) Err() error { return s.err }

// Context returns the context that the lookups use.
func (s *source) Context() context.Context { return s.ctx }

// Wheel returns the files of a release.
func (s *source) Wheel(ctx context.Context, name string, release pyindex.Release) (fs.FS, error) {
	return s.world.Wheel(ctx, name, release)
}

// New returns the catalog for the machine that flags names. It is valid until the context ends.
func New(ctx context.Context, world World, code *trial.Code, flags trial.Spec, pre bool) *Catalog {
	return (&Catalog{source: &source{ctx: ctx, world: world}, pre: pre}).For(code, flags)
}

// For returns the catalog of other code or another spec, such as one with an image.
func (c *Catalog) For(code *trial.Code, flags trial.Spec) *Catalog {
	machine, err := c.world.Machine(c.ctx, flags)
	c.check(err)
	return &Catalog{
		source: c.source, code: code, flags: flags, pre: c.pre, Machine: machine,
		Python: pyenv.Minor(cmp.Or(machine.Python, flags.Environment.Python, code.Fingerprint.Python.Version)),
		listed: map[string][]pyindex.Release{}, releases: map[string][]axis.Release{}, buildable: map[trial.Key]bool{}, pythons: map[string][]string{},
	}
}

// Buildable reports whether a spec's environment can be built.
func (c *Catalog) Buildable(spec trial.Spec) bool {
	key := spec.Key()
	if _, known := c.buildable[key]; !known {
		err := c.world.Prepare(c.ctx, spec)
		c.buildable[key] = !trial.Unbuildable(err) && c.check(err)
	}
	return c.buildable[key]
}

// Fetch lists the releases of several packages in parallel, and caches them for later calls.
func (c *Catalog) Fetch(names ...string) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, known := c.listed[name]
		return known || name == frameworks.Python || cuda.IsLibrary(name)
	})
	if len(names) == 0 || c.err != nil {
		return
	}
	lists, err := pyindex.ListAll(c.ctx, names, c.fetch)
	c.check(err)
	maps.Copy(c.listed, lists)
}

// fetch keeps only the wheels for the machine's platform. Another platform may have had wheels for a Python earlier.
func (c *Catalog) fetch(ctx context.Context, name string) ([]pyindex.Release, error) {
	if files, fromConda := c.Machine.Channel[name]; fromConda {
		return pyindex.Group(name, files), nil
	}
	releases, err := c.world.Releases(ctx, name)
	return pyindex.AllOn(releases, c.Machine.OS, c.Machine.Arch), err
}

func (c *Catalog) list(name string) []pyindex.Release {
	c.Fetch(name)
	return c.listed[name]
}

// Releases returns the releases of a package or of Python, oldest first. Nightlies are included if pre-releases were requested.
func (c *Catalog) Releases(name string) []axis.Release {
	if all, known := c.releases[name]; known {
		return all
	}
	var all []axis.Release
	if name == frameworks.Python {
		all = c.pythonReleases()
	} else {
		all = c.packageReleases(name)
	}
	slices.SortStableFunc(all, byVersion)
	c.releases[name] = all
	return all
}

func (c *Catalog) packageReleases(name string) []axis.Release {
	all := releasesOf(name, c.list(name))
	if nightly := frameworks.Of(name).Nightlies[name]; nightly != "" && c.pre {
		all = append(all, releasesOf(nightly, c.list(nightly))...)
	}
	if p := c.code.Package(name); p != nil && p.Name == name && trial.CommitVersion(*p) != "" && len(all) > 0 {
		label := trial.CommitVersion(*p)
		version, _ := pep440.Parse(label) // CommitVersion has checked it
		all = append(all, axis.Release{Release: pyindex.Release{Version: version}, Label: label, Change: trial.Release(name, label)})
	}
	return all
}

func releasesOf(name string, listed []pyindex.Release) (all []axis.Release) {
	for _, release := range listed {
		version := release.Version.String()
		all = append(all, axis.Release{Release: release, Label: version, Change: trial.Release(name, version)})
	}
	return all
}

func byVersion(a, b axis.Release) int { return a.Version.Compare(b.Version) }

// Released returns the date of a release, or zero if that is not known.
func (c *Catalog) Released(name, version string) time.Time {
	if version == "" || cuda.IsLibrary(name) {
		return time.Time{}
	}
	releases := c.Releases(name)
	if at := axis.Position(releases, version); at >= 0 {
		return releases[at].Uploaded
	}
	return time.Time{}
}

// HasListed reports whether a package's releases are known without asking the index.
func (c *Catalog) HasListed(name string) bool {
	_, known := c.listed[name]
	return known || name == frameworks.Python
}

// IsUsable reports whether a release is final, is not yanked, and has a wheel for some Python that reprobox supports.
func IsUsable(release axis.Release) bool {
	return !release.Yanked && !release.Version.IsPreRelease() && RunsSomewhere(release)
}
