package pin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/base/textfile"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep723"
)

// This file finds the Python that a command such as `uv run` would start, without changing that command's environment.

// pythonOf returns the Python that a non-Python command would start, or "" for the one on PATH.
func (c *code) pythonOf(ctx context.Context, command []string) (string, error) {
	manager := slices.IndexFunc(command, func(word string) bool { return slices.Contains(frameworks.EnvironmentManagers, filepath.Base(word)) })
	if manager < 0 || !slices.Contains(command[manager:], "run") {
		return c.project.pythonUnlessActivated(ctx), nil
	}
	// The options that choose the environment come between the manager's name and the command that it runs.
	words := command[manager : slices.Index(command, "run")+1]
	for rest := command[manager+len(words):]; len(rest) > 1 && strings.HasPrefix(rest[0], "-") && rest[0] != "-m"; {
		n := 1
		if slices.Contains(takesValue, rest[0]) {
			n++
		}
		words, rest = slices.Concat(words, rest[:n]), rest[n:]
	}
	var query []string
	switch name := filepath.Base(words[0]); name {
	case "uv":
		if script := slices.IndexFunc(command, declaresItsPackages); script >= 0 {
			return "", hint.Add(fmt.Errorf("%s declares its own packages, which uv installs in an environment that pin cannot find", command[script]),
				"install them in a virtual environment, pass it with --python, and add the pins with `uv add --script`")
		}
		return c.pythonOfUV(ctx, words[0], words[slices.Index(words, "run")+1:])
	case "poetry":
		query = append(slices.Clone(words[:slices.Index(words, "run")]), poetryPythonArgs...)
	case "pipenv":
		query = []string{words[0], "--py"}
	case "conda", "mamba", "micromamba":
		query = append(slices.Clone(words), "python", "-c", "import sys; print(sys.executable)")
	default:
		return "", hint.Add(fmt.Errorf("`%s run` may create or change its environment, so pin does not start it", name), "pass that environment with --python")
	}
	out, err := c.output(ctx, nil, query...)
	if err != nil {
		return "", hint.Add(err, "install the project's packages first, or pass --python")
	}
	return out[strings.LastIndexByte(out, '\n')+1:], nil
}

var poetryPythonArgs = []string{"env", "info", "--executable"}

// declaresItsPackages reports whether an argument is a script with inline metadata.
func declaresItsPackages(argument string) bool {
	if filepath.Ext(argument) != ".py" {
		return false
	}
	text, _ := textfile.Read(argument) // the run reports an unreadable file
	return pep723.Has(text)
}

var takesValue = []string{"-n", "--name", "-p", "--prefix", "--python", "-e", "--environment", "--extra", "--group", "--no-group", "--only-group", "--package", "--env-file"}

// pythonOfUV returns the Python of a uv project's environment.
// `uv run` would sync that environment first, so if it is out of date, a temporary one is created instead.
func (c *code) pythonOfUV(ctx context.Context, uv string, options []string) (string, error) {
	for _, option := range options {
		if name, _, _ := strings.Cut(option, "="); strings.HasPrefix(name, "-") && !choosesPackages.MatchString(name) && !slices.Contains(keepsEnvironment, name) {
			return "", hint.Add(fmt.Errorf("pin cannot tell which environment `uv run %s` would use", name),
				"install the packages in a virtual environment, and pass it with --python")
		}
	}
	env := c.project.environment()
	if c.project.lock != "uv.lock" || slices.Contains(options, "--no-sync") {
		return cmp.Or(pythonIn(env), c.project.pythonUnlessActivated(ctx)), nil
	}
	sync := []string{uv, "sync", "--locked", "--inexact"}
	for i, option := range options {
		if name, _, joined := strings.Cut(option, "="); choosesPackages.MatchString(name) {
			sync = append(sync, option)
			if !joined && slices.Contains(takesValue, name) {
				sync = append(sync, options[i+1])
			}
		}
	}
	if _, err := c.output(ctx, nil, append(sync, "--check")...); err == nil {
		return pythonIn(env), nil
	}
	// Installing the project itself may write into its folder.
	if lock, _ := os.ReadFile(filepath.Join(c.project.folder, "uv.lock")); !bytes.Contains(lock, []byte("source = { editable")) {
		var err error
		if c.temporary, err = os.MkdirTemp("", "reprobox-venv-"); err != nil {
			return "", err
		}
		if _, err := c.output(ctx, []string{"UV_PROJECT_ENVIRONMENT=" + c.temporary}, sync...); err == nil {
			return pythonIn(c.temporary), nil
		}
	}
	return "", hint.Add(errors.New("the project's environment is out of sync with pyproject.toml and uv.lock, and pin does not change them"), "run `uv sync` first")
}

var keepsEnvironment = []string{"--", "--no-sync", "--frozen", "--locked", "--exact", "--offline", "-q", "--quiet", "-v", "--verbose", "--no-progress", "--module"}

var choosesPackages = regexp.MustCompile(`^--((no-|only-)?(extra|group|dev)|all-\w+|package)$`)

func (c *code) output(ctx context.Context, env []string, command ...string) (string, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = c.Dir, slices.Concat(os.Environ(), c.Env, env), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("asking %s for its environment: %w: %s", command[0], err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}
