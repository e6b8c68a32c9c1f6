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

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/machine/git"
	"github.com/reprobox/reprobox/schemas"
)

// This file builds a package from the git commit that the reporter installed.

// ErrCommitUnavailable means that fetching a commit is not allowed, or has failed.
var ErrCommitUnavailable = errors.New("the commit cannot be fetched")

// ErrCredentialsWithheld means that a commit was not fetched, but that the user's credentials might have given access to it.
var ErrCredentialsWithheld = hint.Add(errors.New("yours are not used for an untrusted bundle"), "pass --allow-private to use them")

// forges are public code hosts. An untrusted URL on one of them cannot reach a private network.
var forges = []string{"github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "huggingface.co"}

var isCommit = regexp.MustCompile(`^[0-9a-f]{40}$`).MatchString

// PublicAddress returns the https URL of a repository on a public code host, or "".
func PublicAddress(origin *schemas.Origin) string {
	address, err := url.Parse(origin.URL)
	if err != nil || !slices.Contains(forges, strings.ToLower(address.Host)) {
		return ""
	}
	return (&url.URL{Scheme: "https", Host: address.Host, Path: address.Path}).String()
}

// CommitAccess controls which repositories a commit may be fetched from, besides those on public code hosts.
type CommitAccess struct {
	// Anywhere allows any repository, and lets git use the user's credentials.
	Anywhere bool
	// Hosts are further hosts that are allowed, over http or https.
	Hosts []string
}

func (r CommitAccess) address(origin *schemas.Origin) (string, error) {
	address, err := url.Parse(origin.URL)
	switch {
	case err != nil || !isCommit(origin.Commit):
		return "", fmt.Errorf("%w: it is not a valid git commit", ErrCommitUnavailable)
	case PublicAddress(origin) != "" && (!r.Anywhere || address.Scheme != "ssh"):
		return PublicAddress(origin), nil
	case r.Anywhere || strings.HasPrefix(address.Scheme, "http") && slices.Contains(r.Hosts, address.Host):
		return origin.URL, nil
	case strings.HasPrefix(address.Scheme, "http"):
		return "", hint.Add(fmt.Errorf("%w: its host is not allowed", ErrCommitUnavailable), "pass --allow-download %s to fetch it", address.Host)
	}
	return "", fmt.Errorf("%w: its repository is not on a public code host", ErrCommitUnavailable)
}

// FromCommit returns the wheel of a package whose origin is a repository.
// Its error may be ErrCommitUnavailable, ErrCredentialsWithheld or an UnsolvableError.
func (w WheelBuilder) FromCommit(ctx context.Context, p schemas.Package, reach CommitAccess) (Pin, error) {
	address, err := reach.address(p.Origin)
	if err != nil {
		return Pin{}, err
	}
	// A wheel whose source was fetched with credentials must not be reused for a bundle that may not use them.
	identity := fmt.Sprintln(address, p.Origin.Commit, p.Version, reach.Anywhere)
	return w.wheel(ctx, project{
		name: p.Name, version: p.Version, identity: identity, subfolder: p.Origin.Subdirectory,
		fetch: func(ctx context.Context, folder string) (string, error) {
			return fetchCommit(ctx, address, p.Origin.Commit, folder, reach)
		},
	})
}

// fetchCommit makes an archive without a checkout, so that nothing in the commit can make git run a filter or fetch anything else.
func fetchCommit(ctx context.Context, address, commit, folder string, reach CommitAccess) (string, error) {
	limited, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	repository, archive := filepath.Join(folder, "git"), filepath.Join(folder, "commit.tar")
	defer os.RemoveAll(repository)
	settings := []string{"--git-dir", repository, "-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60"}
	env, withholdsCredentials := append(os.Environ(), "GIT_ALLOW_PROTOCOL=https:http:ssh:file"), false
	if !reach.Anywhere {
		env, withholdsCredentials = git.AnonymousVariables(ctx, folder)
	}
	env = append(env, "GIT_TERMINAL_PROMPT=0")
	run := func(args ...string) error {
		cmd := exec.CommandContext(limited, "git", slices.Concat(settings, args)...)
		cmd.Env, cmd.WaitDelay = env, time.Second
		output, err := cmd.CombinedOutput()
		if ctx.Err() != nil || err == nil {
			return ctx.Err()
		}
		if withholdsCredentials && git.NeedsCredentials(output) {
			return fmt.Errorf("%s requires credentials, and %w", address, ErrCredentialsWithheld)
		}
		return fmt.Errorf("%w: git: %s", ErrCommitUnavailable, strings.TrimSpace(lastLine(err.Error()+"\n"+string(output))))
	}
	if err := run("init", "--quiet", "--bare", "--template="); err != nil {
		return "", err
	}
	attributes := filepath.Join(repository, "info", "attributes")
	if err := errors.Join(os.MkdirAll(filepath.Dir(attributes), 0o700), os.WriteFile(attributes, []byte("* -filter -export-ignore\n"), 0o600)); err != nil {
		return "", err
	}
	// Some servers do not serve a single commit, only whole branches.
	if err := run("fetch", "--quiet", "--depth=1", "--", address, commit); err != nil && run("fetch", "--quiet", "--", address, "+refs/heads/*:refs/heads/*") != nil {
		return "", err
	}
	return archive, run("archive", "--prefix=project/", "--output", archive, commit)
}
