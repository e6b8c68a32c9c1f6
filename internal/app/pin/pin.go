// Package pin sets up `reprobox pin`: it finds the code, its project, its environment and the good environment to start from.
// It then formats the answer as commands for the user's package manager.
package pin

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/reprobox/reprobox/capture"
	"github.com/reprobox/reprobox/internal/app/compare"
	"github.com/reprobox/reprobox/internal/bisection/catalog"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/evidence/freeze"
	"github.com/reprobox/reprobox/internal/pinning"
	"github.com/reprobox/reprobox/internal/present/install"
	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner/local"
	"github.com/reprobox/reprobox/schemas"
)

// Options are the arguments and flags of `reprobox pin`. One of File, Command and Journal is set.
type Options struct {
	File    string
	Command []string
	// Journal is a kernel's journal folder. The code is then that kernel's notebook.
	Journal string
	// Python is an executable. By default it is the one that the command would start, or the project's.
	Python string
	// GoodEnv is a reference that compare.Reader accepts. By default it is the lock file's last committed state.
	GoodEnv      string
	Environments compare.Reader
	// Output is the constraints file to write, or empty.
	Output     string
	InNotebook bool
	Limits     trial.Limits
	Search     pinning.Options
}

const defaultBudget = time.Hour

// Run finds the pins.
func Run(ctx context.Context, options Options) (*schemas.Pinning, error) {
	if err := cmp.Or(checkWritable(options.Output), trial.Spec{Limits: options.Limits}.Validate()); err != nil {
		return nil, err
	}
	code, err := findCode(ctx, options)
	if err != nil {
		return nil, err
	}
	defer code.close()
	dists := site.Read(code.Python.Path)
	good := goodEnvironment{Options: options, dir: code.Dir, installed: schemas.LastGood{Packages: site.Versions(dists)}}
	good.installed.Fingerprint.Python.Version = code.Python.Version
	if err := good.check(ctx); err != nil {
		return nil, err
	}
	project, err := local.OpenProject(local.ProjectOptions{Invocation: code.Invocation, Root: code.project.root, Limits: options.Limits, Describe: capture.Describe})
	if err != nil {
		return nil, err
	}
	defer project.Close()
	target, search := code.target(ctx, dists, options.InNotebook), options.Search
	search.Budget, search.GoodEnv, search.CheckConda = cmp.Or(search.Budget, defaultBudget), good.read, target.Tool == install.Conda
	if search.Learned != nil {
		search.Learned("Starting from the packages of " + displayPath(code.Python.Prefixes[0]))
	}
	result, err := pinning.Run(ctx, runner{project}, search)
	if err != nil {
		return nil, err
	}
	result.GoodEnv, result.Notes = good.name, append(code.notes, result.Notes...)
	redact.Strings(&result.Pinning, project.Restore)
	code.addCommands(ctx, result, target, dists)
	return &result.Pinning, writeConstraints(options.Output, &result.Pinning)
}

// runner adapts a local.Project to pinning.Project.
type runner struct{ *local.Project }

func (r runner) World(failure *schemas.Inspection) catalog.World { return r.Project.World(failure) }

// goodEnvironment reads the environment that the searches start from.
type goodEnvironment struct {
	Options
	dir       string
	installed schemas.LastGood
	// name is set once an environment has been read.
	name string
}

// check reports mistakes in --good-env before the code runs, as far as that is possible.
func (g *goodEnvironment) check(ctx context.Context) error {
	if g.GoodEnv == "" {
		return nil
	}
	reader := g.Environments
	reader.Progress = func(string) {}
	if _, err := reader.Read(ctx, g.GoodEnv, freeze.Counterpart{LastGood: g.installed}, &g.installed); err != nil {
		return fmt.Errorf("--good-env: %w", err)
	}
	return nil
}

func (g *goodEnvironment) read(ctx context.Context, failing schemas.Description) (env *schemas.LastGood, err error) {
	if g.GoodEnv == "" {
		env, g.name, err = g.Environments.LastCommitted(ctx, g.dir, freeze.Of(failing))
		return env, err
	}
	if env, err = g.Environments.Read(ctx, g.GoodEnv, freeze.CounterpartOf(failing), failing.LastGood); err != nil {
		return nil, fmt.Errorf("--good-env: %w", err)
	}
	g.name = g.GoodEnv
	return env, nil
}
