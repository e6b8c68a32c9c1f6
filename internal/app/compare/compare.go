// Package compare reads an environment by any of its names, and lists what differs between two.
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

// Reader reads environments. A name is a bundle's, an image's, a file's with a list of packages, a git revision's, Last or Here.
type Reader struct {
	Open source.Opener
	// Python is the --python value that Here takes its packages from.
	Python string
	// Progress is told of each slow step, and of what a list of packages leaves open.
	Progress func(step string)
}

func (r Reader) tell(message string) {
	if r.Progress != nil {
		r.Progress(message)
	}
}

// side is what a name stands for. A file is read later, since what it means depends on the other side.
type side struct {
	freeze.Resolved
	file *listFile
	// last is a bundle's last good environment.
	last *schemas.LastGood
}

// Diff lists the changes from one environment to another. If from is Last, that is the last good one of to.
// A package of which either side does not know the release is left out.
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
	changes = append(changes, freeze.Surroundings(before.LastGood, after.LastGood)...)
	if before.Fingerprint.Image != nil && after.Fingerprint.Image != nil {
		older, newer := r.systemPackages(ctx, from), r.systemPackages(ctx, to)
		if older != nil && newer != nil {
			changes = append(changes, freeze.Changes("system", older, newer)...)
		}
	}
	return schemas.Diff{From: from, To: to, Changes: changes}, nil
}

// Read returns the good environment that a name stands for, beside a failing one. last is what Last means, or nil.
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
		return s, errors.New("the bundle holds no last good environment: its notebook had not run with reprobox loaded before. " +
			"Give a lock file or the output of `pip freeze` from when it worked, or a revision such as git:HEAD~1")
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
	_ = r.inImage(ctx, name, func(pulled *pyenv.Image) { versions = pulled.SystemPackages() }) // open has met any error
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
