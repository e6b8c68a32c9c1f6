// Package compare reads an environment by any of its names, and lists what differs between two.
package compare

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/textfile"
	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/evidence/freeze"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/image"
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

// Reader reads environments. A name is a bundle's, a freeze's, an image's, Last or Here.
type Reader struct {
	Open source.Opener
	// Python is the --python value that Here takes its packages from.
	Python string
	// Progress is told of each slow step.
	Progress func(step string)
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
	if before.Fingerprint.Image != nil && after.Fingerprint.Image != nil {
		older, newer := r.systemPackages(ctx, from), r.systemPackages(ctx, to)
		if older != nil && newer != nil {
			changes = append(changes, freeze.Changes("system", older, newer)...)
		}
	}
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
	imageErr := r.inImage(ctx, name, func(pulled *pyenv.Image) { env = new(pulled.Environment()) })
	if !errors.Is(imageErr, image.ErrNotAnImage) {
		return env, nil, imageErr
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

// inImage reads an image, which is not run. It returns image.ErrNotAnImage for a name that is something else.
func (r Reader) inImage(ctx context.Context, name string, read func(*pyenv.Image)) error {
	// Without a tag or a digest, a mistyped path would become a request.
	_, statErr := os.Lstat(name)
	if statErr == nil || !strings.ContainsAny(path.Base(name), ":@") || strings.HasPrefix(name, "http") && strings.Contains(name, "://") || image.Check(name) != nil {
		return image.ErrNotAnImage
	}
	manager, err := pyenv.New(r.Progress)
	if err != nil {
		return err
	}
	defer manager.Trim(ctx)
	pulled, err := manager.Image(ctx, name, false)
	if err != nil {
		return err
	}
	defer pulled.Close()
	read(pulled)
	return nil
}

// systemPackages returns nil for a name that is not an image's.
func (r Reader) systemPackages(ctx context.Context, name string) (versions map[string]string) {
	_ = r.inImage(ctx, name, func(pulled *pyenv.Image) { versions = pulled.SystemPackages() }) // Read has met any error
	return versions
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
