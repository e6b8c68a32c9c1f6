package pyenv

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/pyindex"
	"github.com/reprobox/reprobox/internal/machine/git"
	"github.com/reprobox/reprobox/internal/machine/launch"
)

// This file builds commits of a repository that the user has named. Each commit is built in an emptied folder at the same path,
// because ninja and ccache record that path with their objects. Those two tools detect stale objects, but setuptools does not.

// Building a framework can take hours.
const checkoutTimeout = 12 * time.Hour

// Repository opens a repository's store, once for this Manager.
func (m *Manager) Repository(ctx context.Context, address string) (*git.Repo, error) {
	cacheDir, err := m.CacheDir(ctx, "repositories")
	if err != nil {
		return nil, err
	}
	dir := git.StoreOf(cacheDir, address)
	if repo, opened := m.repositories.Load(dir); opened {
		return repo.(*git.Repo), nil
	}
	unlock, err := lock(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	m.progress("reading the repository")
	m.built.Store(true)
	repo, err := git.Open(ctx, dir, address)
	if err != nil {
		return nil, err
	}
	m.repositories.Store(dir, repo)
	return repo, nil
}

// Revision is a project in one commit.
type Revision struct {
	Repo   *git.Repo
	Commit git.Commit
	// Name may be empty. If Subfolder is empty, the repository is searched for the project.
	Name, Subfolder string
	// Used are the packages to look for if Name is empty.
	Used []string
	// MissingSubmodules are the submodules that could not be fetched.
	MissingSubmodules []string
}

// FromRevision returns the wheel of a project in a commit. One that does not build gives an UnsolvableError.
func (w WheelBuilder) FromRevision(ctx context.Context, r Revision) (Pin, error) {
	label := "commit " + git.Short(r.Commit.ID)
	key := fmt.Sprintln(r.wanted(), r.Commit.ID, r.Subfolder, r.MissingSubmodules, w.conditions(), compilerSettings())
	return w.cachedWheel(ctx, key, func(folder string) error {
		w.progress("building " + label)
		err := w.buildRevision(ctx, r, folder)
		if isFailedBuild(err) {
			why := strings.ReplaceAll(explainBuild(err), w.cache, "CACHE") // the reason may be published
			return &UnsolvableError{Reason: fmt.Sprintf("%s does not build: %s", label, why), Tried: true}
		}
		return err
	})
}

// explainBuild adds the compiler's first error, which is seldom on the last line of the output.
func explainBuild(err error) string {
	if failure, failed := errors.AsType[*launch.ToolError](err); failed {
		for line := range strings.Lines(failure.Output) {
			if line = strings.TrimSpace(line); strings.Contains(line, " error: ") && !strings.Contains(err.Error(), line) {
				return fmt.Sprintf("%v, after %.300s", err, line)
			}
		}
	}
	return err.Error()
}

func (r Revision) wanted() []string {
	if r.Name == "" {
		return r.Used
	}
	return []string{r.Name}
}

func (r Revision) findProject(ctx context.Context) (string, error) {
	projects, err := r.Repo.Projects(ctx, r.Commit.ID, r.wanted()...)
	if err != nil {
		return "", err
	}
	var folders []string
	for _, each := range projects {
		folders = append(folders, each.Folder)
	}
	switch {
	case r.Subfolder != "" && slices.Contains(folders, filepath.ToSlash(filepath.Clean(r.Subfolder))):
		return r.Subfolder, nil
	case r.Subfolder != "" || projects == nil:
		return "", &UnsolvableError{Reason: "there is no pyproject.toml or setup.py in " + filepath.Join(".", r.Subfolder) + "/"}
	case len(projects) > 1 && projects[0].Folder != "" && projects[0].MatchScore == projects[1].MatchScore && (r.Name == "" || projects[0].MatchScore == 0):
		return "", hint.Add(&UnsolvableError{Reason: "it has several projects"}, "name the folder of one of %s", strings.Join(folders[:min(len(folders), 8)], ", "))
	}
	return folders[0], nil
}

func (w WheelBuilder) buildRevision(ctx context.Context, r Revision, folder string) error {
	subfolder, err := r.findProject(ctx)
	if err != nil {
		return err
	}
	dir := fmt.Sprintf("%s-%.5x", r.Repo.Dir, sha256.Sum256(fmt.Appendln(nil, w.conditions(), subfolder, compilerSettings())))
	unlock, err := lock(ctx, dir)
	if err != nil {
		return err
	}
	defer unlock()
	store := objectStore(filepath.Join(dir, "objects"))
	// Each edited state of a checkout is a separate child of the same commit, and siblings cannot share objects.
	// Once one of them has compiled something, build the parent, so that the others can start from its objects.
	if parents := r.Commit.Parents; len(parents) == 1 && r.wouldShareParent(ctx, store) {
		parent := r
		if parent.Commit, err = r.Repo.Commit(ctx, parents[0]); err == nil {
			w.progress("building commit " + git.Short(parents[0]) + ", for its objects")
			_ = w.buildIn(ctx, dir, parent, subfolder, nil) // the commit still builds without these objects
		}
	}
	return w.buildIn(ctx, dir, r, subfolder, func(b builder, name string) error {
		owner, _, _ := pyindex.SplitFileName(name)
		return b.keep(name, cmp.Or(r.Name, owner), folder)
	})
}

// wouldShareParent reports whether a commit has no objects to start from, while another child of its parent has some.
func (r Revision) wouldShareParent(ctx context.Context, store objectStore) bool {
	isSibling := func(id string) bool {
		other, err := r.Repo.Commit(ctx, id)
		return err == nil && slices.Equal(other.Parents, r.Commit.Parents)
	}
	return r.nearestIn(ctx, store) == "" && slices.ContainsFunc(store.commits(), isSibling)
}

func (r Revision) nearestIn(ctx context.Context, store objectStore) string {
	return store.nearest(r.Commit.ID, func(commit, ancestor string) bool { return r.Repo.Contains(ctx, commit, ancestor) })
}

// buildIn builds a commit in a folder that the caller has locked, and passes the wheel's name to keep, unless keep is nil.
func (w WheelBuilder) buildIn(ctx context.Context, dir string, r Revision, subfolder string, keep func(builder, string) error) error {
	scratch, records, store := filepath.Join(dir, "work"), filepath.Join(dir, "records"), objectStore(filepath.Join(dir, "objects"))
	empty := func() error { return errors.Join(removeTree(scratch), os.RemoveAll(records)) }
	if err := empty(); err != nil { // the last build may have been killed
		return err
	}
	defer empty() //nolint:errcheck // the next build tries again
	b, err := w.newBuilder(scratch)
	if err != nil {
		return err
	}
	defer b.root.Close()
	if err := r.Repo.CheckOut(ctx, r.Commit.ID, git.Tree{Files: filepath.Join(b.scratch, sourceFolder), GitDirs: records}); err != nil {
		return err
	}
	sources, err := listSources(b.root)
	if err != nil {
		return err
	}
	if ancestor := r.nearestIn(ctx, store); ancestor != "" && store.restore(ancestor, b.root) != nil {
		if err := removeTree(filepath.Join(b.scratch, reuseFolder)); err != nil { // the build then compiles everything
			return err
		}
	}
	b.readable, b.timeout = append(r.Repo.Objects(), records), checkoutTimeout
	job, requires := b.readProject(filepath.Join(sourceFolder, subfolder))
	job.Reuse = filepath.Join(b.scratch, reuseFolder)
	name, err := b.buildWithContemporaryTools(ctx, job, requires, r.Commit.Time)
	if isFailedBuild(err) && r.MissingSubmodules != nil {
		return fmt.Errorf("its submodules %s could not be fetched, and the build failed: %w", strings.Join(r.MissingSubmodules, ", "), err)
	} else if err != nil {
		return err
	}
	_ = store.save(r.Commit.ID, b.root, sources) // it only saves time
	if keep == nil {
		return nil
	}
	return keep(b, name)
}

// buildWithContemporaryTools first tries the build tools of the commit's year, since the current Cython or
// setuptools may reject old code. If that build fails, it tries the current tools.
func (b builder) buildWithContemporaryTools(ctx context.Context, job backendJob, requires []string, committed time.Time) (string, error) {
	// Round to a year, so that neighbouring commits get the same tools and can reuse each other's objects.
	then := b
	then.before = time.Date(committed.Year()+1, time.January, 1, 0, 0, 0, 0, time.UTC)
	if then.before.Before(time.Now()) {
		if name, err := then.buildWith(ctx, job, requires); !isFailedBuild(err) {
			return name, err
		}
	}
	return b.buildWithAnySetuptools(ctx, job, requires)
}

// compilerSettings returns the user's environment variables that are passed to a build.
func compilerSettings() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return !compilerVariables.MatchString(entry) })
}
