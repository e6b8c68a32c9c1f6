package simulated

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/reprobox/reprobox/internal/machine/git"
	"github.com/reprobox/reprobox/internal/trial"
)

// Repository is the git repository of one of a world's packages. Each commit is a release, which the index lists only if it is tagged.
type Repository struct {
	name string
	// commits are in the order of their versions.
	commits []*release
}

// Address is the URL of every world's repository.
const Address = "https://git.example/project.git"

// addRepository puts commits between each two releases of a package. Those after 1.4 have the versions 1.4.post1, 1.4.post2 and so on.
func (w *World) addRepository(name, count string) error {
	between, err := strconv.Atoi(count)
	if err != nil || w.packages[name] == nil {
		return errors.New("it takes a package that has releases, and a number of commits")
	}
	w.Repository = &Repository{name: name}
	for _, tagged := range w.packages[name] {
		w.Repository.commits = append(w.Repository.commits, tagged)
		for i := 1; i <= between; i++ {
			commit := *tagged
			commit.version, commit.untagged = fmt.Sprintf("%s.post%d", tagged.version, i), true
			w.Repository.commits = append(w.Repository.commits, &commit)
		}
	}
	w.packages[name] = w.Repository.commits
	return nil
}

func (r *release) id() string { return fmt.Sprintf("%.20x", sha256.Sum256([]byte(r.version))) }

func (r *Repository) position(id string) int {
	return slices.IndexFunc(r.commits, func(c *release) bool { return c.id() == id })
}

// parents returns the positions of a commit's parents.
// A merge's first parent is the commit that its branch started from. A commit that is aside is no commit's parent.
func (r *Repository) parents(at int) []int {
	before := at - 1
	for before >= 0 && r.commits[before].aside {
		before--
	}
	switch merged := r.commits[at].merges; {
	case before < 0:
		return nil
	case merged > 0:
		return []int{before - merged, before}
	}
	return []int{before}
}

func (r *Repository) commit(at int) git.Commit {
	c := r.commits[at]
	commit := git.Commit{ID: c.id(), Subject: "Version " + c.version, Body: c.message, Time: c.uploaded, Files: []string{c.module + "/core.py"}}
	for _, parent := range r.parents(at) {
		commit.Parents = append(commit.Parents, r.commits[parent].id())
	}
	return commit
}

// Resolve takes "" for the last commit, or a tag as Tag returns it.
func (r *Repository) Resolve(_ context.Context, revision string) (string, error) {
	for _, c := range slices.Backward(r.commits) {
		if revision == "" || revision == "tags/"+c.version {
			return c.id(), nil
		}
	}
	return "", fmt.Errorf("there is no %s", revision)
}

// Tag returns a release's version, unless the world has taken its tag away.
func (r *Repository) Tag(_ context.Context, _, version string) (string, error) {
	if slices.ContainsFunc(r.commits, func(c *release) bool { return c.version == version && !c.noTag }) {
		return version, nil
	}
	return "", nil
}

// At never finds a commit.
func (r *Repository) At(context.Context, time.Time) (string, error) { return "", nil }

// Contains reports whether commit is ancestor, or descends from it.
func (r *Repository) Contains(ctx context.Context, commit, ancestor string) bool {
	return commit == ancestor || slices.ContainsFunc(r.commit(r.position(commit)).Parents, func(parent string) bool {
		return r.position(parent) >= r.position(ancestor) && r.Contains(ctx, parent, ancestor)
	})
}

// Back returns up to count commits of the first-parent history of last, oldest first.
func (r *Repository) Back(_ context.Context, last string, count int) (line []git.Commit, _ error) {
	for ids := []string{last}; len(ids) > 0 && len(line) < count; ids = line[0].Parents {
		line = slices.Insert(line, 0, r.commit(r.position(ids[0])))
	}
	return line, nil
}

// Line returns the first-parent history of last, without the ancestors of other.
func (r *Repository) Line(ctx context.Context, last, other string) ([]git.Commit, error) {
	line, err := r.Back(ctx, last, len(r.commits))
	return slices.DeleteFunc(line, func(c git.Commit) bool { return r.Contains(ctx, other, c.ID) }), err
}

// Projects returns the repository's only project, which matches no other package's name.
func (r *Repository) Projects(_ context.Context, _ string, names ...string) ([]git.Project, error) {
	if slices.Contains(names, r.name) {
		return []git.Project{{MatchScore: 2}}, nil
	}
	return []git.Project{{}}, nil
}

// Home returns no URL.
func (r *Repository) Home(context.Context, string) string { return "" }

// built returns spec with each commit replaced by the version that it builds.
func (w *World) built(spec trial.Spec) trial.Spec {
	for _, change := range spec.Environment.With {
		if change.IsSource() {
			commit := w.Repository.commits[w.Repository.position(change.Source.Revision)]
			spec = spec.With(trial.Release(commit.name, commit.version))
		}
	}
	return spec
}
