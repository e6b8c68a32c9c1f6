package pyenv

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/machine/conda"
	reprobox "github.com/reprobox/reprobox/python"
)

// Conda makes conda environments in the cache. A bundle chooses an environment's packages, and any of
// them may modify its Python. So that Python is only ever started in the sandbox. Where uv or reprobox
// needs an interpreter, it uses a separate environment that contains only Python.
type Conda struct {
	*Manager
	program conda.Micromamba
	// settings is the prefix of every memo key, since the results depend on the settings.
	settings string
}

var condaVariables = regexp.MustCompile(`^(CONDA|MAMBA)(RC|_)`)

// Conda returns a Conda that runs micromamba from a path.
func (m *Manager) Conda(ctx context.Context, path string) (*Conda, error) {
	cache, err := m.CacheDir(ctx, "conda")
	if err != nil {
		return nil, err
	}
	program, err := conda.New(ctx, path, cache)
	c := &Conda{Manager: m, program: program}
	memoKey := newMemoKey(condaVariables)
	fmt.Fprintln(memoKey, program.Settings, time.Now().Format(time.DateOnly)) // channels gain releases
	c.settings = memoKey.String()
	return c, err
}

// Reporting returns the same Conda with another progress function.
func (c *Conda) Reporting(progress func(string)) *Conda {
	return &Conda{Manager: c.Manager.Reporting(progress), program: c.program, settings: c.settings}
}

// exclusively runs one micromamba process at a time, because micromamba's own locks time out.
func (c *Conda) exclusively(ctx context.Context, do func() error) error {
	unlock, err := lock(ctx, c.program.Cache+".busy")
	if err != nil {
		return err
	}
	defer unlock()
	c.built.Store(true)
	return do()
}

// Search calls conda.Micromamba.Search.
func (c *Conda) Search(ctx context.Context, names []string) (records []conda.Record, err error) {
	err = c.exclusively(ctx, func() error {
		records, err = c.program.Search(ctx, names)
		return err
	})
	return records, err
}

// Solve calls conda.Micromamba.Solve, and caches the result for the day.
func (c *Conda) Solve(ctx context.Context, specs, pins []string) ([]conda.Record, error) {
	var answer struct {
		Records  []conda.Record
		Conflict conda.Conflict
	}
	memoKey := fmt.Sprintf("%s%q %q", c.settings, specs, pins)
	if !c.loadMemo(memoKey, &answer) {
		err := c.exclusively(ctx, func() (err error) {
			answer.Records, err = c.program.Solve(ctx, specs, pins)
			return err
		})
		if err != nil && !errors.As(err, &answer.Conflict) {
			return nil, err
		}
		c.saveMemo(memoKey, answer)
	}
	if answer.Conflict != "" {
		return nil, answer.Conflict
	}
	return answer.Records, nil
}

// Python returns the interpreter of an environment that contains only Python. minor has the form that Interpreter.Series returns.
func (c *Conda) Python(ctx context.Context, minor string) (*Interpreter, error) {
	dir, err := c.CacheDir(ctx, "conda-python-"+minor)
	if err != nil {
		return nil, err
	}
	unlock, err := lock(ctx, dir+".build")
	if err != nil {
		return nil, err
	}
	defer unlock()
	prefix := filepath.Join(dir, "env")
	if _, err := os.Stat(filepath.Join(dir, pinsFile)); err != nil {
		records, err := c.Solve(ctx, []string{conda.Python(minor)}, nil)
		if errors.As(err, new(conda.Conflict)) {
			return nil, fmt.Errorf("%w: your conda channels have no Python %s", ErrNoPython, minor)
		} else if err != nil {
			return nil, err
		}
		var packages []string
		for _, record := range records {
			packages = append(packages, record.Explicit())
		}
		c.progress("fetching Python " + minor + " from conda")
		if err := c.create(ctx, prefix, packages); err != nil {
			return nil, err
		}
		if err := os.WriteFile(filepath.Join(dir, pinsFile), nil, 0o644); err != nil {
			return nil, err
		}
	}
	return c.describeBase(ctx, pythonIn(prefix))
}

func (c *Conda) create(ctx context.Context, prefix string, packages []string) error {
	err := c.exclusively(ctx, func() error { return errors.Join(os.RemoveAll(prefix), c.program.Create(ctx, prefix, packages)) })
	c.Grew(2 * sizeOf(prefix)) // micromamba's cache has them too
	return err
}

// Build returns an environment with the pins that are conda packages, and the other pins installed on top as wheels.
func (c *Conda) Build(ctx context.Context, python *Interpreter, pins Pins, allowBuild bool) (*Env, error) {
	wheels := maps.Clone(pins)
	maps.DeleteFunc(wheels, func(_ string, pin Pin) bool { return pin.Conda != "" })
	var packages []string
	for _, name := range slices.Sorted(maps.Keys(pins)) {
		if pins[name].Conda != "" {
			packages = append(packages, pins[name].Conda)
		}
	}
	sources, err := c.Sources(ctx)
	if err != nil {
		return nil, err
	}
	env, err := c.open(ctx, python, wheels, fmt.Sprintf("%s %x", digestSources(sources), sha256.Sum256(fmt.Append(nil, packages))))
	if err != nil {
		return nil, err
	}
	env.Pins, env.isConda = pins, true
	if err := c.install(ctx, env, packages, wheels, allowBuild); err != nil {
		env.Close()
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(env.Dir, activationWrapper)); err == nil {
		env.Python = filepath.Join(env.Dir, activationWrapper)
	}
	return env, nil
}

func (c *Conda) install(ctx context.Context, env *Env, packages []string, wheels Pins, allowBuild bool) error {
	unlock, err := lock(ctx, env.Dir+".build")
	if err != nil {
		return err
	}
	defer unlock()
	if env.use() {
		return nil
	}
	c.progress(fmt.Sprintf("installing %s with conda", english.Plural(len(env.Pins), "package", "")))
	err = c.create(ctx, env.Dir, packages)
	if err == nil && len(wheels) > 0 {
		err = c.addWheels(ctx, env, wheels, allowBuild)
	}
	if err == nil {
		err = errors.Join(writeActivation(env.Dir), atomicfile.WriteBytes(filepath.Join(env.Site(), reprobox.PathFile), 0o644, reprobox.PathFileText()))
	}
	if err == nil {
		distributions := maps.Clone(env.Pins)
		maps.DeleteFunc(distributions, func(name string, _ Pin) bool { return strings.HasPrefix(name, CondaPrefix) })
		err = atomicfile.WriteBytes(filepath.Join(env.Dir, pinsFile), 0o644, []byte(strings.Join(distributions.lines(), "\n")+"\n"))
	}
	if err != nil {
		_ = os.RemoveAll(env.Dir)
	}
	return err
}

func (c *Conda) addWheels(ctx context.Context, env *Env, wheels Pins, allowBuild bool) error {
	unshare, err := lockShared(ctx, filepath.Join(c.cache, "uv"))
	if err != nil {
		return err
	}
	defer unshare()
	if err := c.installPins(ctx, wheels, append(installing(env.base.Executable, allowBuild), "--prefix", env.Dir)); err != nil {
		return err
	}
	// uv wrote the base interpreter's path into the wheels' scripts. Point them at the environment's Python.
	const maxScriptBytes = 64 << 10
	programs := filepath.Join(env.Dir, "bin")
	entries, err := os.ReadDir(programs)
	for _, entry := range entries {
		if info, statErr := entry.Info(); statErr != nil || !info.Mode().IsRegular() || info.Size() > maxScriptBytes {
			continue
		}
		name := filepath.Join(programs, entry.Name())
		if text, _ := os.ReadFile(name); bytes.Contains(text, []byte(filepath.Dir(env.base.Executable))) {
			err = errors.Join(err, atomicfile.WriteBytes(name, 0o755, bytes.ReplaceAll(text, []byte(filepath.Dir(env.base.Executable)), []byte(programs))))
		}
	}
	return err
}

// activationWrapper is a wrapper that runs the packages' activation scripts and then Python, so that those scripts run inside the sandbox.
var activationWrapper = filepath.Join("bin", "reprobox-python")

func writeActivation(prefix string) error {
	if entries, _ := os.ReadDir(filepath.Join(prefix, "etc", "conda", "activate.d")); len(entries) == 0 {
		return nil
	}
	const script = `#!/usr/bin/env bash
export CONDA_PREFIX=${0%/bin/*}
activate() { for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$script"; done; }
activate >/dev/null 2>&1
exec "$CONDA_PREFIX/bin/python" "$@"
`
	return atomicfile.WriteBytes(filepath.Join(prefix, activationWrapper), 0o755, []byte(script))
}
