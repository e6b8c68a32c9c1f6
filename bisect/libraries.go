package bisect

import (
	"context"
	"errors"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/cuda"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/builder"
)

// This file has the catalog's releases of cuda and cudnn, whose wheels go by another name for each major of CUDA.

// stackAtCapture returns what the reporter had loaded, else installed, else built against.
func stackAtCapture(code *trial.Code) cuda.Stack {
	installed := map[string]string{}
	for _, p := range code.Packages {
		installed[p.Name] = p.Version
	}
	stack := builder.ReportersStack(code).Or(cuda.StackOf(installed))
	for _, framework := range code.Fingerprint.Frameworks {
		stack = stack.Or(cuda.Stack{CUDA: framework.BuiltCUDA})
	}
	return stack
}

// follow makes a stack the one whose libraries are listed.
func (c *catalog) follow(stack cuda.Stack) {
	c.stack = stack
	delete(c.listed, cuda.Toolkit)
	delete(c.listed, cuda.CuDNN)
}

// fetchLibrary keeps to the stack's major, which is all that one release of a framework loads, unless the user names the bounds.
func (c *catalog) fetchLibrary(ctx context.Context, name string) ([]pyindex.Release, error) {
	toolkit := c.options.Replay.Spec().Environment.Stack().Or(c.stack).CUDA
	if toolkit == "" {
		return nil, errors.New("the bundle records no CUDA, so it is not known which of NVIDIA's wheels are meant; name one, as with --with cuda==12.3")
	}
	part := cuda.Runtime
	if name == cuda.CuDNN {
		part = cuda.CuDNNPart
	}
	releases, err := c.fetch(ctx, part.Wheel(toolkit))
	if version := c.stack.Of(name); version != "" && c.options.Good+c.options.Bad == "" && c.options.Versions == nil {
		releases = slices.DeleteFunc(slices.Clone(releases), func(r pyindex.Release) bool { return cuda.Major(r.Version.String()) != cuda.Major(version) })
	}
	return releases, err
}

// libraryVersion returns the release that stands for the stack's, or "".
func (c *catalog) libraryVersion(ctx context.Context, name string) (string, error) {
	releases, err := c.list(ctx, name)
	var versions []string
	for _, release := range releases {
		if !release.Version.IsPreRelease() {
			versions = append(versions, release.Version.String())
		}
	}
	return cuda.Nearest(versions, pep440.Public(c.stack.Of(name))), err
}
