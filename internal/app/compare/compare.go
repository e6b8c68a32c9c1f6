// Package compare reads an environment from a bundle, an image, a package list or this machine, and lists the differences between two.
package compare

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/evidence/freeze"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/internal/machine/image"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/sharing/source"
	"github.com/reprobox/reprobox/schemas"
)

// These keywords name an environment, unless a file has the same name.
const (
	// Last is the environment in which the reporter's notebook last worked.
	Last = "last"
	// Here is this machine.
	Here = "here"
)

// Reader reads environments. A name is a bundle, an image, a file that lists packages, a git revision, Last or Here.
type Reader struct {
	Open source.Opener
	// Python is the --python value that Here takes its packages from.
	Python string
	// Progress is called for each slow step, and for each note about what a package list does not specify.
	Progress func(step string)
}

func (r Reader) report(message string) {
	if r.Progress != nil {
		r.Progress(message)
	}
}

// side is one of the two environments. A file is read later, because its markers and ranges depend on the other side.
type side struct {
	freeze.Resolved
	file *listFile
	// last is a bundle's last good environment.
	last *schemas.LastGood
}

// Diff lists the changes from one environment to another. If from is Last, it means the last good environment of the bundle to.
// A package is omitted if its release is unknown on either side.
func (r Reader) Diff(ctx context.Context, from, to string) (schemas.Diff, error) {
	after, err := r.open(ctx, to, nil)
	if err != nil {
		return schemas.Diff{}, err
	}
	before, err := r.open(ctx, from, after.last)
	if err != nil {
		return schemas.Diff{}, err
	}
	for _, pair := range [][2]*side{{&after, &before}, {&before, &after}} {
		if own, other := pair[0], pair[1]; own.file != nil {
			if own.Resolved, err = r.readFile(ctx, own.file, freeze.Counterpart{LastGood: other.LastGood}); err != nil {
				return schemas.Diff{}, err
			}
		}
	}
	changes := slices.DeleteFunc(freeze.Changes("", before.Packages, after.Packages), func(c schemas.Change) bool {
		return !before.Knows(c.Name) || !after.Knows(c.Name)
	})
	changes = append(changes, freeze.MachineChanges(before.LastGood, after.LastGood)...)
	if before.Fingerprint.Image != nil && after.Fingerprint.Image != nil {
		older, newer := r.systemPackages(ctx, from), r.systemPackages(ctx, to)
		if older != nil && newer != nil {
			changes = append(changes, freeze.Changes("system", older, newer)...)
		}
	}
	return schemas.Diff{From: from, To: to, Changes: changes}, nil
}

// Read returns the good environment that name refers to, for comparison with a failing one. last is the environment for Last, or nil.
func (r Reader) Read(ctx context.Context, name string, failing freeze.Counterpart, last *schemas.LastGood) (*schemas.LastGood, error) {
	good, err := r.open(ctx, name, last)
	if err == nil && good.file != nil {
		good.Resolved, err = r.readFile(ctx, good.file, failing)
	}
	if err != nil {
		return nil, err
	}
	return &good.LastGood, nil
}

func (r Reader) open(ctx context.Context, name string, last *schemas.LastGood) (s side, err error) {
	info, statErr := os.Stat(name)
	isFile := statErr == nil
	switch {
	case !isFile && name == Last && last == nil:
		return s, hint.Add(errors.New("the bundle holds no last good environment, because its notebook had not run with reprobox loaded before"),
			"give a lock file or the output of `pip freeze` from when it worked, or a revision such as git:HEAD~1")
	case !isFile && name == Last:
		s.LastGood = *last
		return s, nil
	case !isFile && name == Here:
		s.LastGood, err = r.here(ctx)
		return s, err
	case !isFile && strings.HasPrefix(name, gitPrefix):
		s.file, err = atRevision(ctx, name)
		return s, err
	}
	imageErr := r.inImage(ctx, name, func(pulled *pyenv.Image) { s.LastGood = pulled.Environment() })
	if !errors.Is(imageErr, image.ErrNotAnImage) {
		return s, imageErr
	}
	b, err := r.Open(name)
	if errors.Is(err, bundle.ErrNotABundle) && isFile && info.Size() <= maxFreezeBytes {
		return side{file: onDisk(name)}, nil
	}
	if err != nil {
		return s, err
	}
	defer b.Close()
	s.LastGood, s.last = freeze.Of(b.Description), b.LastGood
	return s, nil
}

// inImage reads an image without running it. It returns image.ErrNotAnImage if name is not an image.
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

// systemPackages returns nil if name is not an image.
func (r Reader) systemPackages(ctx context.Context, name string) (versions map[string]string) {
	_ = r.inImage(ctx, name, func(pulled *pyenv.Image) { versions = pulled.SystemPackages() }) // open has already reported any error
	return versions
}

func (r Reader) findPython(ctx context.Context) (*pyenv.Interpreter, error) {
	manager, err := pyenv.New(func(string) {})
	if err != nil {
		return nil, err
	}
	return manager.FindPython(ctx, r.Python)
}

func (r Reader) here(ctx context.Context) (schemas.LastGood, error) {
	python, err := r.findPython(ctx)
	if err != nil {
		return schemas.LastGood{}, err
	}
	env := schemas.LastGood{Packages: site.Versions(site.Read(python.Path)), Environment: envvars.Map(os.Environ()), Fingerprint: host.Hardware(ctx)}
	maps.DeleteFunc(env.Environment, func(name, _ string) bool { return !envvars.Allowed(name) })
	env.Fingerprint.Python.Version, env.Fingerprint.OS.Libc = python.Version, python.Libc
	return env, nil
}
