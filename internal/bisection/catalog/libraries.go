package catalog

import (
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/internal/trial/builder"
)

// This file lists the releases of cuda and cudnn, whose wheels have a different name for each major version of CUDA.

// LibraryHistory returns the history of cuda or cudnn for a run's stack, with version as its bad end.
// It returns false if there is no such release.
func (c *Catalog) LibraryHistory(name, version string, stack cuda.Stack) (History, bool) {
	h := History{Name: name, Releases: c.libraryReleases(name, stack, false)}
	h.BadEnd = h.Position(version)
	return h, h.BadEnd >= 0
}

// libraryReleases stays within the stack's major version unless anyMajor is set, since a framework release loads only one major version.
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

// stackAtCapture returns the CUDA and cuDNN that the reporter had loaded, or else had installed, or else the framework was built against.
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

// nearestLibrary returns the release that best matches a version, or "".
func nearestLibrary(releases []axis.Release, version string) string {
	var versions []string
	for _, release := range releases {
		if !release.Version.IsPreRelease() {
			versions = append(versions, release.Label)
		}
	}
	return cuda.Nearest(versions, pep440.Public(version))
}
