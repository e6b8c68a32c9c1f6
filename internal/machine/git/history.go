package git

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Commit is what a search needs to know about a commit.
type Commit struct {
	ID            string
	Parents       []string
	Subject, Body string
	// Time is when it was committed.
	Time time.Time
	// Files are the files that differ from its first parent.
	Files []string
}

// Short abbreviates an id.
func Short(id string) string { return fmt.Sprintf("%.10s", id) }

// Commit describes the commit with an ID.
func (r *Repo) Commit(ctx context.Context, id string) (Commit, error) {
	commits, err := r.log(ctx, "-1", id)
	if err != nil {
		return Commit{}, err
	}
	return commits[0], nil
}

// Line returns the first-parent history of last, oldest first, excluding other and its ancestors.
func (r *Repo) Line(ctx context.Context, last, other string) ([]Commit, error) {
	return r.log(ctx, "--reverse", last, "^"+other)
}

// Back returns the last count commits of last's first-parent history, oldest first.
func (r *Repo) Back(ctx context.Context, last string, count int) ([]Commit, error) {
	return r.log(ctx, "--reverse", "-n", strconv.Itoa(count), last)
}

// Contains reports whether commit is ancestor or one of its descendants.
func (r *Repo) Contains(ctx context.Context, commit, ancestor string) bool {
	_, err := r.git.run(ctx, "merge-base", "--is-ancestor", ancestor, commit)
	return err == nil
}

// At returns the last commit before a time in HEAD's first-parent history, or "".
func (r *Repo) At(ctx context.Context, moment time.Time) (string, error) {
	return r.git.run(ctx, "rev-list", "-1", "--first-parent", "--before", moment.Format(time.RFC3339), head)
}

func (r *Repo) log(ctx context.Context, args ...string) (commits []Commit, err error) {
	// No message and no path can hold a NUL.
	const fields = 5
	flags := []string{"log", "--first-parent", "-m", "--name-only", "--no-renames", "--format=%x00%H %P%x00%ct%x00%s%x00%b%x00"}
	out, err := r.git.run(ctx, append(append(flags, args...), "--")...)
	for all := strings.Split(out, "\x00")[1:]; len(all) >= fields; all = all[fields:] {
		ids := strings.Fields(all[0])
		seconds, _ := strconv.ParseInt(all[1], 10, 64) // a broken commit has none
		commits = append(commits, Commit{ID: ids[0], Parents: ids[1:], Time: time.Unix(seconds, 0).UTC(), Subject: all[2], Body: all[3], Files: split(all[4], '\n')})
	}
	return commits, err
}

// Files lists the files at a commit.
func (r *Repo) Files(ctx context.Context, commit string) ([]string, error) {
	out, err := r.git.run(ctx, "ls-tree", "-r", "-z", "--name-only", commit)
	return split(out, 0), err
}
