package doctor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/internal/trial/runner/local"
	"github.com/reprobox/reprobox/schemas"
)

// environment resolves, installs and imports a package as a replay would.
func environment(ctx context.Context, manager *pyenv.Manager) schemas.Finding {
	const name = "environment"
	python, err := manager.FindPython(ctx, "")
	if minors := pyenv.Installed(); err != nil && minors != nil {
		python, err = manager.FindPython(ctx, minors[0])
	}
	if err != nil {
		return failed(name, err, "Install Python 3.8 or later.")
	}
	code := "import " + pyenv.SmallPackage
	pins, err := manager.Resolve(ctx, python, pyenv.Request{Requirements: []string{pyenv.SmallPackage}})
	if pyenv.Unsolvable(err) { // the index is reachable, so test with an empty environment
		pins, code, err = pyenv.Pins{}, "pass", nil
	}
	var env *pyenv.Env
	if err == nil {
		env, err = manager.Build(ctx, python, pins, false)
	}
	if err != nil {
		return failed(name, err, indexFix)
	}
	defer env.Close()
	if err := runIn(ctx, env, code); err != nil {
		return failed(name, errors.New("the environment's Python does not run in the sandbox: "+err.Error()), "Put another Python first on PATH, or move the cache with REPROBOX_CACHE.")
	}
	return ok(name, "uv built a test environment, and its Python ran")
}

func runIn(ctx context.Context, env *pyenv.Env, code string) error {
	scratch, err := os.MkdirTemp("", "reprobox-doctor-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	mechanism, _ := sandbox.Best() // the sandbox check reports any error
	mechanism.Name = cmp.Or(mechanism.Name, sandbox.None)
	policy := sandbox.Policy{Mechanism: mechanism, Writable: scratch}
	folders, variables := local.HostAccess(policy)
	policy.ReadOnly = append(env.Folders(), folders...)
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var stderr strings.Builder
	exit, err := sandbox.Run(ctx, policy, sandbox.Command{Args: []string{env.Python, "-B", "-c", code}, Dir: scratch, Env: variables, Stderr: &stderr})
	if err == nil && exit.Code != 0 {
		return errors.New(cmp.Or(strings.TrimSpace(stderr.String()), "it printed nothing"))
	}
	return err
}
