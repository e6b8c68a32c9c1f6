package pyenv

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/machine/git"
	"github.com/reprobox/reprobox/schemas"
)

// This file builds a package from the git commit that the reporter installed.

// ErrOutOfReach means that a commit may not be fetched, or could not be.
var ErrOutOfReach = errors.New("the commit is out of reach")

// ErrLoginWithheld means that a commit was not fetched, and that one of the user's logins might have fetched it.
var ErrLoginWithheld = errors.New("a bundle that you do not trust gets yours only with --allow-private")

// forges serve anyone's repositories, so a stranger's address on one leads into nobody's private network.
var forges = []string{"github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "huggingface.co"}

var isCommit = regexp.MustCompile(`^[0-9a-f]{40}$`).MatchString

// PublicAddress returns the https address of a repository on a public forge, or "".
func PublicAddress(origin *schemas.Origin) string {
	address, err := url.Parse(origin.URL)
	if err != nil || !slices.Contains(forges, strings.ToLower(address.Host)) {
		return ""
	}
	return (&url.URL{Scheme: "https", Host: address.Host, Path: address.Path}).String()
}

// Reach says which repositories may be asked for a commit besides the public forges'.
type Reach struct {
	// Anywhere is for a bundle that may use the user's logins, which git then has.
	Anywhere bool
	// Hosts are asked over http or https.
	Hosts []string
}

func (r Reach) address(origin *schemas.Origin) (string, error) {
	address, err := url.Parse(origin.URL)
	switch {
	case err != nil || !isCommit(origin.Commit):
		return "", fmt.Errorf("%w: it is not one of git's", ErrOutOfReach)
	case PublicAddress(origin) != "" && (!r.Anywhere || address.Scheme != "ssh"):
		return PublicAddress(origin), nil
	case r.Anywhere || strings.HasPrefix(address.Scheme, "http") && slices.Contains(r.Hosts, address.Host):
		return origin.URL, nil
	case strings.HasPrefix(address.Scheme, "http"):
		return "", fmt.Errorf("%w: it is fetched only with --allow-download %s", ErrOutOfReach, address.Host)
	}
	return "", fmt.Errorf("%w: it is on no public forge", ErrOutOfReach)
}

// FromCommit returns the wheel of a package whose origin is a repository. Its errors may be ErrOutOfReach, ErrLoginWithheld and an UnsolvableError.
func (w WheelBuilder) FromCommit(ctx context.Context, p schemas.Package, reach Reach) (Pin, error) {
	address, err := reach.address(p.Origin)
	if err != nil {
		return Pin{}, err
	}
	// A wheel that a login has fetched is not for a bundle that may use none.
	identity := fmt.Sprintln(address, p.Origin.Commit, p.Version, reach.Anywhere)
	return w.wheel(ctx, project{
		name: p.Name, version: p.Version, identity: identity, subfolder: p.Origin.Subdirectory,
		fetch: func(ctx context.Context, folder string) (string, error) {
			return fetchCommit(ctx, address, p.Origin.Commit, folder, reach)
		},
	})
}

// fetchCommit makes an archive with no checkout, so that nothing in the commit has git run a filter or fetch more.
func fetchCommit(ctx context.Context, address, commit, folder string, reach Reach) (string, error) {
	limited, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	repository, archive := filepath.Join(folder, "git"), filepath.Join(folder, "commit.tar")
	defer os.RemoveAll(repository)
	settings := []string{"--git-dir", repository, "-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60"}
	env, withholdsLogin := append(os.Environ(), "GIT_ALLOW_PROTOCOL=https:http:ssh:file"), false
	if !reach.Anywhere {
		env, withholdsLogin = git.AnonymousVariables(ctx, folder)
	}
	env = append(env, "GIT_TERMINAL_PROMPT=0")
	run := func(args ...string) error {
		cmd := exec.CommandContext(limited, "git", slices.Concat(settings, args)...)
		cmd.Env, cmd.WaitDelay = env, time.Second
		said, err := cmd.CombinedOutput()
		if ctx.Err() != nil || err == nil {
			return ctx.Err()
		}
		if withholdsLogin && git.WantsLogin(said) {
			return fmt.Errorf("%s wants a login, and %w", address, ErrLoginWithheld)
		}
		return fmt.Errorf("%w: git says %s", ErrOutOfReach, strings.TrimSpace(lastLine(err.Error()+"\n"+string(said))))
	}
	if err := run("init", "--quiet", "--bare", "--template="); err != nil {
		return "", err
	}
	attributes := filepath.Join(repository, "info", "attributes")
	if err := errors.Join(os.MkdirAll(filepath.Dir(attributes), 0o700), os.WriteFile(attributes, []byte("* -filter -export-ignore\n"), 0o600)); err != nil {
		return "", err
	}
	// Some servers hand out a commit only with the whole of a branch.
	if err := run("fetch", "--quiet", "--depth=1", "--", address, commit); err != nil && run("fetch", "--quiet", "--", address, "+refs/heads/*:refs/heads/*") != nil {
		return "", err
	}
	return archive, run("archive", "--prefix=project/", "--output", archive, commit)
}
