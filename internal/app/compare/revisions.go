package compare

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/base/textfile"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/evidence/freeze"
	"github.com/reprobox/reprobox/internal/machine/git"
	"github.com/reprobox/reprobox/schemas"
)

// This file finds a project's lock file in its history.

// gitPrefix starts git:REVISION and git:REVISION:PATH.
const gitPrefix = "git:"

// A revision has a colon only in braces, as in main@{2025-01-31 10:00}.
var revisionAndPath = regexp.MustCompile(`^((?:\{[^}]*\}|[^:])+)(?::(.+))?$`)

var errNoLockFile = errors.New("no lock file")

// atRevision finds the file that a name with gitPrefix refers to.
func atRevision(ctx context.Context, name string) (*listFile, error) {
	parts := revisionAndPath.FindStringSubmatch(strings.TrimPrefix(name, gitPrefix))
	if parts == nil {
		return nil, fmt.Errorf("%s is neither git:REVISION nor git:REVISION:PATH, such as git:HEAD~1", name)
	}
	repo, err := git.OpenCommitted(ctx, ".")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	at := revision{repo: repo, name: parts[1]}
	if at.commit, err = repo.Resolve(ctx, at.name); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	given := filepath.ToSlash(parts[2])
	candidates := []string{given, path.Join(repo.Folder, given)}
	switch {
	case given == "":
		candidates = lockFilesAbove(repo.Folder)
	case strings.HasPrefix(given, "./") || strings.HasPrefix(given, "../"):
		candidates = candidates[1:]
	}
	file, err := at.first(ctx, candidates)
	switch {
	case errors.Is(err, errNoLockFile) && given == "":
		err = fmt.Errorf("%s has no lock file in this folder or above it (%s)", name, strings.Join(freeze.LockFiles, ", "))
		return nil, hint.Add(err, "name the file as %s:PATH", name)
	case errors.Is(err, errNoLockFile):
		return nil, fmt.Errorf("%s: that revision has no file %s", name, given)
	}
	return file, err
}

// lockFilesAbove returns the paths at which a folder's project may have its lock file, the nearest first.
func lockFilesAbove(folder string) (paths []string) {
	for ; ; folder = path.Dir(folder) {
		for _, name := range freeze.LockFiles {
			paths = append(paths, path.Join(folder, name))
		}
		if folder == "." {
			return paths
		}
	}
}

// revision is a commit, and what messages call it.
type revision struct {
	repo         *git.Committed
	commit, name string
}

// first returns the first of the candidate files that exists at the commit.
func (at revision) first(ctx context.Context, candidates []string) (*listFile, error) {
	read := func(file string) (string, error) {
		data, _, err := at.repo.Read(ctx, at.commit, filepath.ToSlash(file), maxFreezeBytes)
		if err != nil {
			return "", err
		}
		return textfile.Decode(data)
	}
	for _, candidate := range candidates {
		if _, target, err := at.repo.Read(ctx, at.commit, candidate, maxFreezeBytes); err == nil {
			return &listFile{source: freeze.Source{Read: read, Prefix: gitPrefix + at.name + ":"}, path: target}, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return nil, errNoLockFile
}

// maxLockChanges is how many changes to the lock file LastCommitted looks back through.
const maxLockChanges = 20

// LastCommitted finds the lock file of the project at or above dir, and returns its most recent committed version that pins
// some package to a different release than now has. The returned name can be passed to Read from any folder of the repository.
// env is nil if there is no git, repository, lock file or such version.
func (r Reader) LastCommitted(ctx context.Context, dir string, now schemas.LastGood) (env *schemas.LastGood, name string, err error) {
	repo, err := git.OpenCommitted(ctx, dir)
	if err != nil {
		return nil, "", ctx.Err()
	}
	other, markers := freeze.Counterpart{LastGood: now}, r.markers(ctx, now.Fingerprint)
	commit, _ := repo.Resolve(ctx, "HEAD") // a new repository has none
	for changes := 0; commit != "" && changes <= maxLockChanges; changes++ {
		file, err := revision{repo, commit, git.Short(commit)}.first(ctx, lockFilesAbove(repo.Folder))
		if errors.Is(err, errNoLockFile) {
			break
		} else if err != nil {
			return nil, "", err
		}
		// A project that has moved to another tool had its lock file under another name.
		watched := append(lockFilesAbove(repo.Folder), file.path)
		switch listing, err := file.parse(markers); {
		case err == nil && pinsOtherRelease(listing, other):
			resolved, err := r.readFile(ctx, file, other)
			if err != nil {
				return nil, "", err
			}
			return &resolved.LastGood, listing.Name, nil
		case err == nil:
			for _, included := range listing.Files {
				watched = append(watched, filepath.ToSlash(included))
			}
		case !errors.Is(err, freeze.ErrNoPackages):
			r.report("skipped a commit: " + err.Error())
		}
		if commit, err = repo.BeforeChange(ctx, commit, watched); err != nil {
			return nil, "", err
		}
	}
	return nil, "", ctx.Err()
}

func pinsOtherRelease(listing *freeze.Listing, other freeze.Counterpart) bool {
	pinned, _ := listing.Resolve(other, nil) // without an index or used packages it cannot fail
	for name, version := range pinned.Packages {
		if now := other.Packages[name]; now != "" && !pep440.Same(pep440.Public(version), pep440.Public(now)) {
			return true
		}
	}
	return false
}
