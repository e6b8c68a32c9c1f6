package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
)

const submoduleMode = "160000"

// Tree is an empty place in which to check out a commit.
type Tree struct {
	// Files is the work tree, which a build may write. Records holds the git directories, which a build must only read.
	Files, GitDirs string
}

// Objects returns the folders that git must read in order to work in a Tree.
func (r *Repo) Objects() []string {
	return append([]string{filepath.Join(r.Dir, "objects")}, r.borrowed...)
}

// FetchSubmodules fetches a commit's submodules, and returns the paths of those that are unavailable.
func (r *Repo) FetchSubmodules(ctx context.Context, commit string) (missing []string, err error) {
	for parts := []part{{commit: commit, address: r.Remote(ctx, "origin")}}; len(parts) > 0; parts = parts[1:] {
		if p := parts[0]; r.find(ctx, p.commit) == "" && !r.fetchSubmodule(ctx, p) {
			missing = append(missing, p.path)
			continue
		}
		below, err := r.submodules(ctx, parts[0])
		if err != nil {
			return nil, err
		}
		parts = append(parts, below...)
	}
	return missing, ctx.Err()
}

// CheckOut fills a tree with a commit's files and with the submodules that have been fetched.
func (r *Repo) CheckOut(ctx context.Context, commit string, tree Tree) error {
	refs, err := listRefs(ctx, r.git)
	if err != nil {
		return err
	}
	return r.checkOutPart(ctx, part{Tree: tree, commit: commit, refs: refs})
}

// part is the top of a tree, or a submodule in it.
type part struct {
	Tree
	path, commit, refs, address string
}

func (r *Repo) checkOutPart(ctx context.Context, p part) error {
	folder, dir := filepath.Join(p.Files, p.path), filepath.Join(p.GitDirs, fmt.Sprintf("%.8x", sha256.Sum256([]byte(p.path))))
	if info, err := os.Lstat(folder); err == nil && !info.IsDir() { // an untrusted commit may have a symlink at a submodule's path
		_ = os.Remove(folder)
	}
	link := filepath.Join(folder, ".git")
	shallow, _ := os.ReadFile(filepath.Join(r.Dir, "shallow"))
	if err := errors.Join(os.MkdirAll(folder, 0o700), os.RemoveAll(link), initialize(ctx, dir)); err != nil {
		return err
	}
	if err := errors.Join(setAlternates(dir, r.Objects(), p.refs, string(shallow)), os.WriteFile(filepath.Join(dir, "HEAD"), []byte(p.commit+"\n"), 0o600)); err != nil {
		return err
	}
	if _, err := withoutUserConfig(dir).inTree(folder).run(ctx, "read-tree", "-u", "--reset", p.commit); err != nil {
		return hint.Add(fmt.Errorf("checking out commit %s: %w", Short(p.commit), err), "if this is a partial clone, give the server's URL instead")
	}
	// Projects ask git for their version.
	if err := os.WriteFile(link, []byte("gitdir: "+dir+"\n"), 0o600); err != nil {
		return err
	}
	submodules, err := r.submodules(ctx, p)
	for _, each := range submodules {
		if r.find(ctx, each.commit) == "" {
			err = errors.Join(err, ctx.Err(), os.RemoveAll(filepath.Join(p.Files, each.path)))
		} else {
			err = errors.Join(err, r.checkOutPart(ctx, each))
		}
	}
	return err
}

func (r *Repo) submodules(ctx context.Context, parent part) (parts []part, err error) {
	entries, err := r.git.run(ctx, "ls-tree", "-r", "-d", "-z", parent.commit)
	settings, _ := r.git.run(ctx, "config", "-z", "--blob", parent.commit+":.gitmodules", "--list") // most commits have no such file
	values, names := map[string]string{}, map[string]string{}
	for _, setting := range split(settings, 0) {
		key, value, _ := strings.Cut(setting, "\n")
		values[key] = value
		if name, isPath := strings.CutSuffix(key, ".path"); isPath {
			names[value] = name
		}
	}
	for _, entry := range split(entries, 0) {
		head, path, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(head); fields[0] == submoduleMode {
			address := values[names[path]+".url"]
			if base, err := url.Parse(parent.address); err == nil && strings.HasPrefix(address, ".") {
				address = base.JoinPath(address).String()
			}
			parts = append(parts, part{Tree: parent.Tree, path: filepath.Join(parent.path, path), commit: fields[2], address: address})
		}
	}
	return parts, err
}

// fetchSubmodule never fetches from a local path, since the commit may be an untrusted pull request.
func (r *Repo) fetchSubmodule(ctx context.Context, p part) bool {
	address := likeSCP.ReplaceAllString(p.address, "ssh://$1/$2")
	if scheme, _, isServer := strings.Cut(address, "://"); !isServer || scheme == "file" {
		return false
	}
	if _, asked := r.unfetched.Load(p.commit); asked {
		return false
	}
	// Some servers refuse to send a commit by its ID, so fall back to fetching all branches.
	if r.fetch(ctx, address, p.commit) != nil {
		_ = r.fetch(ctx, address, fmt.Sprintf("+refs/heads/*:refs/reprobox/%.8x/*", sha256.Sum256([]byte(address))))
	}
	found := r.find(ctx, p.commit) != ""
	if !found && ctx.Err() == nil {
		r.unfetched.Store(p.commit, true)
	}
	return found
}
