package catalog

import (
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/internal/trial/builder"
)

// This file has the releases of cuda and cudnn, whose wheels go by another name for each major version of CUDA.

// LibraryHistory returns that of cuda or cudnn for a run's stack, with a version for its bad end. It returns false if there is no such release.
func (c *Catalog) LibraryHistory(name, version string, stack cuda.Stack) (History, bool) {
	h := History{Name: name, Releases: c.libraryReleases(name, stack, false)}
	h.BadEnd = h.Position(version)
	return h, h.BadEnd >= 0
}

// libraryReleases keeps to the stack's major version, which is all that one release of a framework loads, unless told otherwise.
func (c *Catalog) libraryReleases(name string, stack cuda.Stack, anyMajor bool) []axis.Release {
	toolkit, part := c.flags.Environment.Stack().Or(stack).CUDA, cuda.Runtime
	if toolkit == "" {
		return nil
	}
	if name == cuda.CuDNN {
		part = cuda.CuDNNPart
	}
	return slices.DeleteFunc(releasesOf(name, c.list(part.Wheel(toolkit))), func(r axis.Release) bool {
		return !anyMajor && stack.Of(name) != "" && cuda.Major(r.Label) != cuda.Major(stack.Of(name))
	})
}

// stackAtCapture returns what the reporter had loaded, else installed, else built against.
func (c *Catalog) stackAtCapture() cuda.Stack {
	installed := map[string]string{}
	for _, p := range c.code.Packages {
		installed[p.Name] = p.Version
	}
	stack := builder.ReportersStack(c.code).Or(cuda.StackOf(installed))
	for _, framework := range c.code.Fingerprint.Frameworks {
		stack = stack.Or(cuda.Stack{CUDA: framework.BuiltCUDA})
	}
	return stack
}

// nearestLibrary returns the release that stands for a version, or "".
func nearestLibrary(releases []axis.Release, version string) string {
	var versions []string
	for _, release := range releases {
		if !release.Version.IsPreRelease() {
			versions = append(versions, release.Label)
		}
	}
	return cuda.Nearest(versions, pep440.Public(version))
}
