package builder

import (
	"context"
	"errors"
	"os"
	"runtime"

	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/image"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// Installer has a machine's Pythons and an index's wheels. Its errors are pyenv's.
type Installer interface {
	PythonFor(ctx context.Context, request, captured string) (*pyenv.Interpreter, error)
	Releases(ctx context.Context, name string) ([]pyindex.Release, error)
	Resolve(ctx context.Context, python *pyenv.Interpreter, request pyenv.Request) (pyenv.Pins, error)
	// FromCommit builds a package whose origin is a repository.
	FromCommit(ctx context.Context, python *pyenv.Interpreter, p schemas.Package) (pyenv.Pin, error)
	FindBuild(ctx context.Context, python *pyenv.Interpreter, wanted pyenv.Wanted) (pyenv.Found, error)
	// Install returns an installation of exactly these packages.
	Install(ctx context.Context, python *pyenv.Interpreter, pins pyenv.Pins, allowBuild bool) (*Installation, error)
}

// UV is the Installer that has uv build environments in the cache.
type UV struct {
	*pyenv.Manager
	// Mechanism isolates the builds of packages that have no wheel, and Reach says where their commits may come from.
	Mechanism sandbox.Mechanism
	Reach     pyenv.Reach
	Progress  trial.Progress
}

func (uv UV) wheelBuilder(python *pyenv.Interpreter) pyenv.WheelBuilder {
	return pyenv.WheelBuilder{Manager: uv.Manager, Python: python, Mechanism: uv.Mechanism}
}

// Resolve builds the packages that it picks, where they have no wheel.
func (uv UV) Resolve(ctx context.Context, python *pyenv.Interpreter, request pyenv.Request) (pyenv.Pins, error) {
	return uv.wheelBuilder(python).Resolve(ctx, request)
}

// FromCommit takes the wheel from the cache, where it is there.
func (uv UV) FromCommit(ctx context.Context, python *pyenv.Interpreter, p schemas.Package) (pyenv.Pin, error) {
	return uv.wheelBuilder(python).FromCommit(ctx, p, uv.Reach)
}

// Releases lists a package's releases on the user's indexes, with their wheels for this machine.
func (uv UV) Releases(ctx context.Context, name string) ([]pyindex.Release, error) {
	sources, err := uv.Sources(ctx)
	if err != nil {
		return nil, err
	}
	releases, err := sources.Releases(ctx, name)
	return pyindex.AllOn(releases, runtime.GOOS, runtime.GOARCH), err
}

// Install takes the environment from the cache, where it is there.
func (uv UV) Install(ctx context.Context, python *pyenv.Interpreter, pins pyenv.Pins, allowBuild bool) (*Installation, error) {
	env, err := uv.Build(ctx, python, pins, allowBuild)
	if err != nil {
		return nil, err
	}
	return installationOf(env, python), nil
}

func installationOf(env *pyenv.Env, python *pyenv.Interpreter) *Installation {
	return &Installation{
		Python: python, Executable: env.Python, Packages: env.Pins, Cached: env,
		Path: []string{env.Site()}, Folders: env.Folders(), Site: env.Site(), Files: os.DirFS(env.Site()),
	}
}

// classify turns the lack of a Python, a login or packages into an UnbuildableError, and leaves other errors as they are.
func classify(err error, notes []string) error {
	if errors.Is(err, pyenv.ErrNoPython) || errors.Is(err, pyenv.ErrLoginWithheld) || errors.Is(err, image.ErrNotPublic) || pyenv.Unsolvable(err) {
		return &trial.UnbuildableError{Reason: err.Error(), NoPython: errors.Is(err, pyenv.ErrNoPython), Notes: notes}
	}
	return err
}
