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

// Installer finds Pythons, and resolves and installs packages. It returns pyenv's errors.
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

// UV is the Installer that builds environments in the cache with uv.
type UV struct {
	*pyenv.Manager
	// Mechanism is the sandbox for building packages that have no wheel. Reach says where their commits may be fetched from.
	Mechanism sandbox.Mechanism
	Reach     pyenv.CommitAccess
	Progress  trial.Progress
}

func (uv UV) wheelBuilder(python *pyenv.Interpreter) pyenv.WheelBuilder {
	return pyenv.WheelBuilder{Manager: uv.Manager, Python: python, Mechanism: uv.Mechanism}
}

// Resolve also builds any package that it picks and that has no wheel.
func (uv UV) Resolve(ctx context.Context, python *pyenv.Interpreter, request pyenv.Request) (pyenv.Pins, error) {
	return uv.wheelBuilder(python).Resolve(ctx, request)
}

// FromCommit reuses the cached wheel if there is one.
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

// Install reuses the cached environment if there is one.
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

// classify turns an error about a missing Python, credential or package into an UnbuildableError. It returns other errors unchanged.
func classify(err error, notes []string) error {
	if errors.Is(err, pyenv.ErrNoPython) || errors.Is(err, pyenv.ErrCredentialsWithheld) || errors.Is(err, image.ErrNotPublic) || pyenv.Unsolvable(err) {
		return &trial.UnbuildableError{Explanation: *trial.ExplainError(err), NoPython: errors.Is(err, pyenv.ErrNoPython), Notes: notes}
	}
	return err
}
