package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
)

// Committed reads individual committed files directly from a user's checkout, without a store. Paths are relative to the checkout's root.
type Committed struct {
	// Folder is the path of the folder that it was opened in.
	Folder string
	git    command
}

// OpenCommitted opens the checkout that a folder is in.
func OpenCommitted(ctx context.Context, dir string) (*Committed, error) {
	top, err := asUser(dir).run(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, fmt.Errorf("this folder is not in a readable git repository: %w", err)
	}
	prefix, err := asUser(dir).run(ctx, "rev-parse", "--show-prefix")
	return &Committed{Folder: path.Clean(prefix), git: asUser(top).with("GIT_LITERAL_PATHSPECS=1")}, err
}

// Resolve returns the id of the commit that a revision names.
func (c *Committed) Resolve(ctx context.Context, revision string) (string, error) {
	// For ^HEAD, rev-parse prints an ID with the ^ before it.
	if id := c.git.commit(ctx, revision); id != "" && !strings.HasPrefix(id, "^") {
		return id, nil
	}
	if shallow, _ := c.git.run(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		return "", hint.Add(fmt.Errorf("this shallow clone has no revision %q", revision), "run `git fetch --unshallow` to fetch older commits")
	}
	return "", cmp.Or(ctx.Err(), fmt.Errorf("this repository has no revision %q", revision))
}

const (
	linkMode = "120000"
	maxLinks = 8
)

// Read returns a file at a commit, and its path after following symlinks. A missing file gives fs.ErrNotExist.
func (c *Committed) Read(ctx context.Context, commit, file string, maxBytes int) (data []byte, target string, err error) {
	for range maxLinks {
		if file = path.Clean(file); !fs.ValidPath(file) {
			return nil, "", fmt.Errorf("%s is outside the repository", file)
		}
		listed, err := c.git.run(ctx, "ls-tree", "-z", "--long", commit, "--", file)
		if err != nil {
			return nil, "", err
		}
		head, name, _ := strings.Cut(listed, "\t")
		fields := strings.Fields(head) // the mode, the type, the id and the size
		if name != file+"\x00" || fields[1] != "blob" {
			return nil, "", fmt.Errorf("%s at commit %s: %w", file, Short(commit), fs.ErrNotExist)
		}
		if size, _ := strconv.Atoi(fields[3]); size > maxBytes {
			return nil, "", fmt.Errorf("%s has %d bytes, and the limit is %d", file, size, maxBytes)
		}
		if data, err = c.git.output(ctx, "cat-file", "blob", fields[2]); err != nil || fields[0] != linkMode {
			return data, file, err
		}
		if path.IsAbs(string(data)) {
			return nil, "", fmt.Errorf("%s is a link that leads out of the repository", file)
		}
		file = path.Join(path.Dir(file), string(data))
	}
	return nil, "", errors.New(file + " is a loop of links")
}

// BeforeChange finds the last change to any of the files in a commit's first-parent history, and returns the commit before it, or "".
func (c *Committed) BeforeChange(ctx context.Context, commit string, files []string) (string, error) {
	changed, err := c.git.run(ctx, append([]string{"rev-list", "-1", "--first-parent", commit, "--"}, files...)...)
	if err != nil || changed == "" {
		return "", err
	}
	return c.git.commit(ctx, changed+"^"), ctx.Err()
}
