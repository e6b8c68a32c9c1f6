package catalog

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/machine/git"
	"github.com/reprobox/reprobox/internal/trial"
)

// Git is the part of git.Repo that a search uses.
type Git interface {
	Resolve(ctx context.Context, revision string) (string, error)
	Tag(ctx context.Context, name, version string) (string, error)
	At(ctx context.Context, moment time.Time) (string, error)
	Line(ctx context.Context, last, other string) ([]git.Commit, error)
	Back(ctx context.Context, last string, count int) ([]git.Commit, error)
	Contains(ctx context.Context, commit, ancestor string) bool
	Projects(ctx context.Context, commit string, names ...string) ([]git.Project, error)
	Home(ctx context.Context, declared string) string
}

// Repository is a cached view of the repository that the user named with --repo.
type Repository struct {
	// Source has its path or URL, and the subfolder if the user named one.
	Source trial.Source

	catalog *Catalog
	git     Git
	known   map[string]any
}

// Repository returns a cached view of repo, whose errors go to the catalog's Err.
func (c *Catalog) Repository(repo Git, source trial.Source) *Repository {
	return &Repository{Source: source, catalog: c, git: repo, known: map[string]any{}}
}

// once caches a lookup's result under its arguments.
func once[T any](r *Repository, lookup func(ctx context.Context) (T, error), arguments ...any) T {
	key := fmt.Sprintln(arguments...)
	value, known := r.known[key].(T)
	if !known {
		var err error
		value, err = lookup(r.catalog.ctx)
		r.catalog.check(err)
		r.known[key] = value
	}
	return value
}

// Head returns the id of the commit that the repository is at.
func (r *Repository) Head() string {
	return once(r, func(ctx context.Context) (string, error) { return r.git.Resolve(ctx, "") }, "head")
}

// Line returns the first-parent history of last, oldest first, without the ancestors of other.
func (r *Repository) Line(last, other string) []git.Commit {
	return once(r, func(ctx context.Context) ([]git.Commit, error) { return r.git.Line(ctx, last, other) }, "line", last, other)
}

// Back returns up to count commits of the first-parent history of last, oldest first.
func (r *Repository) Back(last string, count int) []git.Commit {
	return once(r, func(ctx context.Context) ([]git.Commit, error) { return r.git.Back(ctx, last, count) }, "back", last, count)
}

// Commit returns the commit with the given id.
func (r *Repository) Commit(id string) git.Commit {
	if commits := r.Back(id, 1); len(commits) > 0 {
		return commits[0]
	}
	return git.Commit{ID: id}
}

// Contains reports whether commit is ancestor, or descends from it.
func (r *Repository) Contains(commit, ancestor string) bool {
	return once(r, func(ctx context.Context) (bool, error) { return r.git.Contains(ctx, commit, ancestor), ctx.Err() }, "contains", commit, ancestor)
}

// Home returns the URL of the project, or "". declared is the URL in the package's metadata.
func (r *Repository) Home(declared string) string {
	return once(r, func(ctx context.Context) (string, error) { return r.git.Home(ctx, declared), nil }, "home", declared)
}

// Project returns the project in a commit that builds a package, or nil.
// A setup.py may compute its name, so a repository that is named after the package matches too.
func (r *Repository) Project(commit, name string) *git.Project {
	return once(r, func(ctx context.Context) (*git.Project, error) {
		for _, each := range append([]string{name}, frameworks.Siblings(name)...) {
			projects, err := r.git.Projects(ctx, commit, each)
			if err != nil || projects == nil {
				return nil, err
			}
			if projects[0].MatchScore > 0 || strings.EqualFold(strings.TrimSuffix(path.Base(r.Source.Address), ".git"), each) {
				return &projects[0], nil
			}
		}
		return nil, nil
	}, "project", commit, name)
}

var commitLabel = regexp.MustCompile(`\+g([0-9a-f]{7,40})$`)

// CommitOf returns the commit of a release's tag, or else the commit at the time of its upload, or "". Trials verify it in either case.
func (r *Repository) CommitOf(name, version string) string {
	return once(r, func(ctx context.Context) (string, error) {
		if parts := commitLabel.FindStringSubmatch(version); parts != nil {
			id, _ := r.git.Resolve(ctx, parts[1]) // the commit may exist only in a fork
			return id, ctx.Err()
		}
		if tag, err := r.git.Tag(ctx, name, pep440.Public(version)); err != nil {
			return "", err
		} else if tag != "" {
			return r.git.Resolve(ctx, "tags/"+tag)
		}
		if uploaded := r.catalog.Released(name, pep440.Public(version)); !uploaded.IsZero() {
			return r.git.At(ctx, uploaded)
		}
		return "", nil
	}, "release", name, version)
}
