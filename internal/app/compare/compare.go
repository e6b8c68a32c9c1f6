// Package compare reads an environment by any of its names, and lists what differs between two.
package compare

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/textfile"
	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/evidence/freeze"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/sharing/source"
	"github.com/reprobox/reprobox/schemas"
)

// Two words name an environment, unless a file has that name.
const (
	// Last is the one in which the reporter's notebook last worked.
	Last = "last"
	// Here is this machine.
	Here = "here"
)

// maxFreezeBytes keeps a large file that is no bundle from being read as a list of packages.
const maxFreezeBytes = 16 << 20

// Reader reads environments. A name is a bundle's, a freeze's, Last or Here.
type Reader struct {
	Open source.Opener
	// Python is the --python value that Here takes its packages from.
	Python string
}

// Diff lists the changes from one environment to another. If from is Last, that is the last good one of to.
func (r Reader) Diff(ctx context.Context, from, to string) (schemas.Diff, error) {
	after, lastGood, err := r.Read(ctx, to, nil)
	if err != nil {
		return schemas.Diff{}, err
	}
	before, _, err := r.Read(ctx, from, lastGood)
	if err != nil {
		return schemas.Diff{}, err
	}
	changes := append(freeze.Changes("", before.Packages, after.Packages), freeze.Surroundings(*before, *after)...)
	return schemas.Diff{From: from, To: to, Changes: changes}, nil
}

// Read returns what a name stands for, and for a bundle also its last good environment. last is what Last means.
func (r Reader) Read(ctx context.Context, name string, last *schemas.LastGood) (env, itsLast *schemas.LastGood, err error) {
	info, statErr := os.Stat(name)
	isFile := statErr == nil
	switch {
	case !isFile && name == Last && last == nil:
		return nil, nil, errors.New("the bundle holds no last good environment: its notebook had not run with reprobox loaded before. " +
			"Give the output of `pip freeze` from when it worked")
	case !isFile && name == Last:
		return last, nil, nil
	case !isFile && name == Here:
		env, err = r.here(ctx)
		return env, nil, err
	}
	b, err := r.Open(name)
	if errors.Is(err, bundle.ErrNotABundle) && isFile && info.Size() <= maxFreezeBytes {
		env, err = readFreeze(name)
		return env, nil, err
	}
	if err != nil {
		return nil, nil, err
	}
	defer b.Close()
	return new(freeze.Of(b.Description)), b.LastGood, nil
}

func readFreeze(name string) (*schemas.LastGood, error) {
	text, err := textfile.Read(name)
	if err != nil {
		return nil, err
	}
	env, err := freeze.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not a bundle, and %w", name, err)
	}
	return &env, nil
}

func (r Reader) here(ctx context.Context) (*schemas.LastGood, error) {
	manager, err := pyenv.New(func(string) {})
	if err != nil {
		return nil, err
	}
	python, err := manager.FindPython(ctx, r.Python)
	if err != nil {
		return nil, err
	}
	env := &schemas.LastGood{Packages: site.Versions(site.Read(python.Path)), Environment: envvars.Map(os.Environ()), Fingerprint: host.Hardware(ctx)}
	maps.DeleteFunc(env.Environment, func(name, _ string) bool { return !envvars.Allowed(name) })
	env.Fingerprint.Python.Version, env.Fingerprint.OS.Libc = python.Version, python.Libc
	return env, nil
}
