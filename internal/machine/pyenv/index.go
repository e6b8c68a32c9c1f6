package pyenv

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
)

// Index reads the user's package indexes, and installs nothing.
type Index struct{ Manager *Manager }

// Releases lists a package's releases.
func (i Index) Releases(ctx context.Context, name string) ([]pyindex.Release, error) {
	sources, err := i.Manager.Sources(ctx)
	if err != nil {
		return nil, err
	}
	return sources.Releases(ctx, name)
}

// Wheel returns the files of a release that Releases has listed.
func (i Index) Wheel(ctx context.Context, name string, release pyindex.Release) (fs.FS, error) {
	sources, err := i.Manager.Sources(ctx)
	if err != nil {
		return nil, err
	}
	files, err := sources.OpenWheel(ctx, release)
	if !errors.Is(err, pyindex.ErrNoWheel) {
		return files, err
	}
	// A conda package has the same Python files as the wheel of its release.
	listed, _ := sources.Releases(ctx, name)
	if at := slices.IndexFunc(listed, func(other pyindex.Release) bool { return pep440.Same(other.Version.String(), release.Version.String()) }); at >= 0 {
		return sources.OpenWheel(ctx, listed[at])
	}
	return nil, err
}
