package git

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
)

// Repo is a store with one repository's commits.
type Repo struct {
	// Address is a server's URL, or a folder's file: URL.
	Address string
	// Dir is the store.
	Dir string
	// checkout is the user's folder, or empty for a server's repository.
	checkout string
	// borrowed are the object folders of the checkout, its submodules and its snapshots.
	borrowed []string
	git      command
	// unfetched holds the submodule commits that could not be fetched.
	unfetched sync.Map
}

// head is the ref for the checkout's HEAD, or for a server's default branch.
const head = "refs/reprobox/head"

var likeSCP = regexp.MustCompile(`^([\w.-]+@[\w.-]+):/?(.+)$`)

// Locate turns a folder, or any URL that git accepts, into a Repo's Address.
// For a folder, it returns the checkout's URL and the folder's path within the checkout.
func Locate(ctx context.Context, text string) (address, subfolder string, err error) {
	text = likeSCP.ReplaceAllString(strings.TrimPrefix(text, "git+"), "ssh://$1/$2")
	if parsed, err := url.Parse(text); err == nil && parsed.Scheme == "file" {
		text = site.LocalPath(parsed)
	} else if strings.Contains(text, "://") {
		return text, "", nil
	}
	folder, err := filepath.Abs(text)
	if err != nil {
		return "", "", err
	}
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return "", "", fmt.Errorf("%s is neither a folder nor a repository's URL", text)
	}
	// A folder in which git tracks nothing is a project by itself, even if it is inside a checkout.
	user := asUser(folder)
	if tracked, _ := user.run(ctx, "ls-files"); tracked != "" {
		if subfolder, err = user.run(ctx, "rev-parse", "--show-prefix"); err != nil {
			return "", "", err
		}
		if folder, err = user.run(ctx, "rev-parse", "--show-toplevel"); err != nil {
			return "", "", err
		}
	}
	// In a requirement, an @ starts the revision.
	return strings.ReplaceAll(site.FileURL(filepath.FromSlash(folder)).String(), "@", "%40"), strings.TrimSuffix(subfolder, "/"), nil
}

// StoreOf returns the folder of a repository's store inside a cache directory.
func StoreOf(cacheDir, address string) string {
	return filepath.Join(cacheDir, fmt.Sprintf("%.10x", sha256.Sum256([]byte(address))))
}

// Open brings a store up to date with its repository. The caller must hold a lock that excludes other processes.
func Open(ctx context.Context, dir, address string) (*Repo, error) {
	r := &Repo{Address: address, Dir: dir, git: withoutUserConfig(dir)}
	if err := initialize(ctx, dir); err != nil {
		return nil, err
	}
	if err := atomicfile.WriteBytes(filepath.Join(dir, "HEAD"), 0o600, []byte("ref: "+head+"\n")); err != nil {
		return nil, err
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("the repository's URL is not valid")
	}
	if parsed.Scheme == "file" {
		r.checkout = site.LocalPath(parsed)
		return r, r.borrow(ctx)
	}
	return r, r.fetch(ctx, address, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", "+HEAD:"+head)
}

// IsLocal reports whether the repository is a folder on this machine.
func (r *Repo) IsLocal() bool { return r.checkout != "" }

// Name returns the repository's folder, or its URL without credentials.
func (r *Repo) Name() string {
	if r.IsLocal() {
		return r.checkout
	}
	parsed, _ := url.Parse(r.Address) // Open has parsed it
	parsed.User = nil
	return parsed.String()
}

func initialize(ctx context.Context, dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, "info"), 0o700); err != nil {
		return err
	}
	if _, err := withoutUserConfig(dir).run(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return err
	}
	return errors.Join(
		atomicfile.WriteBytes(filepath.Join(dir, "info", "attributes"), 0o600, []byte("* -filter -text -ident -working-tree-encoding\n")),
		atomicfile.WriteBytes(filepath.Join(dir, "config"), 0o600, []byte("[core]\nrepositoryformatversion = 0\nbare = false\nquotePath = false\n[gc]\nauto = 0\n")),
	)
}

func (r *Repo) fetch(ctx context.Context, address string, refs ...string) error {
	user := asUser(r.Dir).with("GIT_ALLOW_PROTOCOL=https:http:ssh:git:file")
	user.flags = []string{"--git-dir", r.Dir, "-c", "core.hooksPath=" + os.DevNull}
	_, err := user.run(ctx, append([]string{"fetch", "--quiet", "--prune", "--update-head-ok", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--", address}, refs...)...)
	return err
}

// borrow makes the checkout's objects and refs visible in the store. A folder that is not a repository has none.
func (r *Repo) borrow(ctx context.Context) error {
	var refs, shallow string
	if objects := objectsOf(ctx, r.checkout); objects != "" {
		user := asUser(r.checkout)
		var err error
		if refs, err = listRefs(ctx, user); err != nil {
			return err
		}
		if id, _ := user.run(ctx, "rev-parse", "--quiet", "--verify", "HEAD"); id != "" {
			refs += id + " " + head + "\n"
		}
		cut, _ := os.ReadFile(filepath.Join(filepath.Dir(objects), "shallow"))
		r.borrowed, shallow = borrowable(ctx, r.checkout), string(cut)
	}
	r.borrowed = append(r.borrowed, r.snapshots())
	return errors.Join(os.MkdirAll(r.snapshots(), 0o700), setAlternates(r.Dir, r.borrowed, refs, shallow))
}

func listRefs(ctx context.Context, git command) (string, error) {
	refs, err := git.run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes")
	return strings.TrimPrefix(refs+"\n", "\n"), err
}

// setAlternates gives a git directory its alternate object folders, its refs and its list of shallow commits.
func setAlternates(dir string, objects []string, refs, shallow string) error {
	var errs []error
	for name, text := range map[string]string{"objects/info/alternates": strings.Join(objects, "\n"), "packed-refs": refs, "shallow": shallow} {
		if file := filepath.Join(dir, name); text == "" {
			errs = append(errs, os.RemoveAll(file))
		} else {
			errs = append(errs, atomicfile.WriteBytes(file, 0o600, []byte(text)))
		}
	}
	return errors.Join(errs...)
}

// objectsOf returns the object folder of the repository at folder, or "" if folder is not a repository's root.
func objectsOf(ctx context.Context, folder string) string {
	user := asUser(folder).with("GIT_CEILING_DIRECTORIES=" + filepath.Dir(folder))
	objects, _ := user.run(ctx, "rev-parse", "--git-path", "objects")
	if objects == "" || filepath.IsAbs(objects) {
		return objects
	}
	return filepath.Join(folder, objects)
}

// borrowable returns the object folders of a checkout, its alternates and its submodules.
func borrowable(ctx context.Context, checkout string) []string {
	folders := []string{objectsOf(ctx, checkout)}
	further, _ := os.ReadFile(filepath.Join(folders[0], "info", "alternates"))
	for _, folder := range split(string(further), '\n') {
		if filepath.IsAbs(folder) {
			folders = append(folders, folder)
		}
	}
	for _, path := range presentSubmodules(ctx, checkout) {
		folders = append(folders, borrowable(ctx, filepath.Join(checkout, path))...)
	}
	return folders
}

// presentSubmodules returns the paths of a checkout's initialized submodules.
func presentSubmodules(ctx context.Context, checkout string) (paths []string) {
	entries, _ := asUser(checkout).run(ctx, "ls-files", "-z", "--stage") // a bare repository has none
	for _, entry := range split(entries, 0) {
		if _, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(entry, submoduleMode) && objectsOf(ctx, filepath.Join(checkout, path)) != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// IsShallow reports whether the checkout is a shallow clone.
func (r *Repo) IsShallow() bool {
	_, err := os.Stat(filepath.Join(r.Dir, "shallow"))
	return err == nil
}

// Resolve returns the id of the commit that a branch, a tag or any other revision names. An empty one is HEAD.
func (r *Repo) Resolve(ctx context.Context, revision string) (string, error) {
	revision = cmp.Or(revision, head)
	// Pull request refs must be fetched explicitly, and may have changed since the last fetch.
	if !r.IsLocal() && (r.find(ctx, revision) == "" || strings.HasPrefix(revision, "refs/") && revision != head) {
		asked := fmt.Sprintf("refs/reprobox/%x", sha256.Sum256([]byte(revision)))
		if err := r.fetch(ctx, r.Address, "+"+revision+":"+asked); err != nil {
			return "", fmt.Errorf("fetching %s from %s: %w", revision, r.Name(), err)
		}
		revision = asked
	}
	for _, name := range []string{revision, "origin/" + revision} {
		if id := r.find(ctx, name); id != "" {
			return id, nil
		}
	}
	if revision == head {
		_, cause := asUser(cmp.Or(r.checkout, r.Dir)).run(ctx, "rev-parse", "HEAD") // git may refuse a checkout that another user owns
		return "", errors.Join(fmt.Errorf("%s is not a git repository with commits", r.Name()), cause)
	}
	return "", errors.Join(ctx.Err(), fmt.Errorf("%s has no branch, tag or commit %s", r.Name(), revision))
}

func (r *Repo) find(ctx context.Context, revision string) string {
	return r.git.commit(ctx, revision)
}

// Remote returns the URL of one of the checkout's remotes, or "". For a server's repository, origin is the server.
func (r *Repo) Remote(ctx context.Context, name string) string {
	if !r.IsLocal() && name == "origin" {
		return r.Address
	} else if !r.IsLocal() {
		return ""
	}
	address, _ := asUser(r.checkout).run(ctx, "config", "--get", "remote."+name+".url")
	return likeSCP.ReplaceAllString(address, "ssh://$1/$2")
}
