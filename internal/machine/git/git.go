// Package git reads a project's history, and checks out its commits for building.
//
// A user's checkout is only ever read. All work is done in a store: a repository in reprobox's cache that borrows the
// checkout's objects through git alternates, or fetches them from a server. A store ignores the user's git settings, except to
// fetch.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// command is git with some settings.
type command struct {
	dir        string
	flags, env []string
}

// asUser runs git with the user's settings and credentials. It never prompts, and takes no lock in the user's checkout.
func asUser(dir string) command {
	return command{dir: dir, env: []string{"GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0"}}
}

// withoutUserConfig runs git in one of reprobox's own repositories, with none of the user's hooks, filters or other programs.
func withoutUserConfig(gitDir string) command {
	return command{dir: gitDir, flags: []string{"--git-dir", gitDir}, env: []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_OPTIONAL_LOCKS=0"}}
}

func (c command) inTree(folder string) command {
	c.dir, c.flags = folder, slices.Concat(c.flags, []string{"--work-tree", folder})
	return c
}

func (c command) with(variables ...string) command {
	c.env = slices.Concat(c.env, variables)
	return c
}

// repositoryVariables are the variables that a hook or `git bisect run` leaves set.
var repositoryVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX"}

// run returns git's output, without the final newline.
func (c command) run(ctx context.Context, args ...string) (string, error) {
	out, err := c.output(ctx, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

func (c command) output(ctx context.Context, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(c.flags, args)...)
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.dir, &stdout, &stderr, time.Second
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(repositoryVariables, name)
	}), c.env...)
	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("git is not installed")
	case err != nil:
		return nil, fmt.Errorf("git %s: %w: %s", args[0], err, strings.Join(strings.Fields(stderr.String()), " "))
	}
	return stdout.Bytes(), nil
}

// commit returns the id of the commit that a revision names, or "".
func (c command) commit(ctx context.Context, revision string) string {
	id, _ := c.run(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
	return id
}

// split returns the items of an output, without empty ones.
func split(out string, separator rune) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == separator })
}
