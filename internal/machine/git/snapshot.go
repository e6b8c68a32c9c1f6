package git

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Snapshot returns a commit that has a checkout's files as they are now, except those that git ignores.
// It exists only in the store, and the same files give the same id.
func (r *Repo) Snapshot(ctx context.Context) (string, error) { return r.snapshot(ctx, r.checkout) }

// snapshots returns the object folder for the files of snapshots.
func (r *Repo) snapshots() string { return filepath.Join(r.Dir, "snapshots") }

// defaultIgnores are the ignore patterns for a folder that is not a git repository.
const defaultIgnores = "__pycache__/\n*.egg-info/\n/build/\n/dist/\n/.venv/\n/venv/\n/.tox/\n"

func (r *Repo) snapshot(ctx context.Context, folder string) (string, error) {
	scratch, err := os.MkdirTemp("", "reprobox-index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	ignored, base, submodules := []byte(defaultIgnores), "", []string(nil)
	if objects := objectsOf(ctx, folder); objects != "" {
		ignored, _ = os.ReadFile(filepath.Join(filepath.Dir(objects), "info", "exclude"))
		base, _ = asUser(folder).run(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
		submodules = presentSubmodules(ctx, folder)
	}
	excludes := filepath.Join(scratch, "exclude")
	if err := os.WriteFile(excludes, append(ignored, "\n*.reprobox.tar.gz\n"...), 0o600); err != nil {
		return "", err
	}
	git := r.git.inTree(folder).with("GIT_INDEX_FILE=" + filepath.Join(scratch, "index"))
	git.flags = append(git.flags, "-c", "core.excludesFile="+excludes)
	// Start from base, so that a tracked file is included even if it matches an ignore pattern.
	if _, err := git.run(ctx, "read-tree", cmp.Or(base, "--empty")); err != nil {
		return "", err
	}
	// When git writes an object that an alternate already has, it touches the file in the user's checkout.
	// So write to an object folder that has no alternates.
	git = git.with("GIT_OBJECT_DIRECTORY=" + r.snapshots())
	steps, err := stagingSteps(ctx, git, folder, base)
	if err != nil {
		return "", err
	}
	for _, path := range submodules {
		id, err := r.snapshot(ctx, filepath.Join(folder, path))
		if err != nil {
			return "", err
		}
		steps = append(steps, []string{"update-index", "--add", "--cacheinfo", submoduleMode + "," + id + "," + path})
	}
	for _, step := range steps {
		if _, err := git.run(ctx, step...); err != nil {
			return "", err
		}
	}
	tree, err := git.run(ctx, "write-tree", "--missing-ok")
	if err != nil {
		return "", err
	}
	return r.commitTree(ctx, tree, base)
}

// stagingSteps returns the commands that update an index of base to match a folder's files.
func stagingSteps(ctx context.Context, git command, folder, base string) ([][]string, error) {
	untracked, err := git.run(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	add := []string{"add", "--ignore-removal", "--", "."}
	for _, path := range split(untracked, 0) {
		if strings.HasSuffix(path, "/") { // another repository
			add = append(add, ":(exclude,literal)"+path)
		}
	}
	steps := [][]string{{"update-index", "-q", "--refresh"}, add}
	if base == "" {
		return steps, nil
	}
	// In a sparse checkout, a missing file may not be deleted. Only git with the user's index knows which are.
	deleted, err := asUser(folder).run(ctx, "diff-index", "-z", "--name-only", "--diff-filter=D", base)
	for paths := range slices.Chunk(split(deleted, 0), 100) {
		steps = slices.Insert(steps, 0, append([]string{"update-index", "--force-remove", "--"}, paths...))
	}
	return steps, err
}

// commitTree returns base itself if that has the tree. base may be empty.
func (r *Repo) commitTree(ctx context.Context, tree, base string) (string, error) {
	args, date := []string{"commit-tree", tree, "-m", "The folder's files"}, "4000000000"
	if base != "" {
		if committed, err := r.git.run(ctx, "rev-parse", base+"^{tree}"); err != nil || committed == tree {
			return base, err
		}
		var err error
		if date, err = r.git.run(ctx, "log", "-1", "--format=%ct", base); err != nil {
			return "", err
		}
		args = []string{"commit-tree", tree, "-p", base, "-m", "Uncommitted changes to " + Short(base)}
	}
	git := r.git
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		git = git.with(role+"NAME=reprobox", role+"EMAIL=", role+"DATE=@"+date+" +0000")
	}
	return git.run(ctx, args...)
}
