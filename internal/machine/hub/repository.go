package hub

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"hash"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/reprobox/reprobox/internal/machine/fetch"
	"github.com/reprobox/reprobox/schemas"
)

// Repository is one commit of a model or a dataset.
type Repository struct {
	schemas.HubRepository
	client *Client
	// dir is the cache directory for its listings and its files, which are named by digest.
	dir string
	// copies are the user's own folders that may contain its files.
	copies []string

	mutex sync.Mutex
	// Either listed or listErr is set once the listing has been requested or read from the cache.
	listed  *listing
	listErr error
}

func (r *Repository) title() string { return "the " + r.Kind + " " + r.Name }

// Folder returns the name of a repository's folder in huggingface_hub's cache.
func Folder(repository schemas.HubRepository) string {
	return repository.Kind + "s--" + strings.ReplaceAll(repository.Name, "/", "--")
}

func validate(repository schemas.HubRepository) error {
	odd := func(file schemas.HubFile) bool { return !isSHA256(file.SHA256) || !filepath.IsLocal(file.Path) }
	known := repository.Kind == schemas.HubModel || repository.Kind == schemas.HubDataset
	if !known || !isName(repository.Name) || !isCommit(repository.Commit) || slices.ContainsFunc(repository.Files, odd) {
		return fetch.Refusef("The bundle's record of the repository %q is not valid.", repository.Name)
	}
	return nil
}

// open needs no network.
func (c *Client) open(ctx context.Context, repository schemas.HubRepository) (*Repository, error) {
	if err := validate(repository); err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%.80s-%.4x", Folder(repository), sha256.Sum256([]byte(c.Address()+repository.Name)))
	if c.anonymous {
		name = "public-" + name
	}
	dir, err := c.Store.CacheDir(ctx, name)
	if err != nil {
		return nil, err
	}
	r := &Repository{HubRepository: repository, client: c, dir: dir}
	noted, _ := os.ReadFile(r.copiesFile()) // only a capture writes it
	r.copies = append(strings.FieldsFunc(string(noted), func(r rune) bool { return r == '\n' }), filepath.Join(c.Cache, Folder(repository), "snapshots", r.Commit))
	r.readListing()
	return r, nil
}

func (r *Repository) copiesFile() string { return filepath.Join(r.dir, r.Commit+".copies") }

// NoteCopies records local folders that contain a repository's files, so that later replays on this machine need not download them.
func (c *Client) NoteCopies(ctx context.Context, repository schemas.HubRepository, folders []string) error {
	r, err := c.open(ctx, repository)
	if err != nil {
		return err
	}
	return os.WriteFile(r.copiesFile(), []byte(strings.Join(folders, "\n")), 0o600)
}

// Prepare opens a bundle's repositories, and fetches those of their recorded files that are not on this machine.
func (c *Client) Prepare(ctx context.Context, recorded []schemas.HubRepository, limit uint64, progress func(string)) ([]*Repository, error) {
	c.opening.Lock()
	defer c.opening.Unlock()
	repositories, missing, err := c.openAll(ctx, recorded)
	if err != nil {
		return nil, err
	}
	if err := c.Store.CheckLimit("the bundle's models and datasets", missing, limit); err != nil {
		return nil, err
	}
	for _, r := range repositories {
		files := r.missingFiles()
		if len(files) > 0 {
			progress(fmt.Sprintf("fetching %s of %s from %s", humanize.Bytes(schemas.HubRepository{Files: files}.Bytes()), r.Name, c.Host()))
		}
		for _, file := range files {
			if _, err := r.fetch(ctx, entryOf(file), limit); err != nil {
				return nil, err
			}
		}
	}
	return repositories, nil
}

// MissingBytes returns how many bytes of a bundle's repositories Prepare would download.
func (c *Client) MissingBytes(ctx context.Context, recorded []schemas.HubRepository) (uint64, error) {
	c.opening.Lock()
	defer c.opening.Unlock()
	_, bytes, err := c.openAll(ctx, recorded)
	return bytes, err
}

func (c *Client) openAll(ctx context.Context, recorded []schemas.HubRepository) (repositories []*Repository, missing uint64, err error) {
	if c.recorded == nil {
		c.recorded = map[string]*Repository{}
	}
	for _, each := range recorded {
		key := fmt.Sprint(each)
		if c.recorded[key] == nil {
			if c.recorded[key], err = c.open(ctx, each); err != nil {
				return nil, 0, err
			}
		}
		if c.anonymous && len(c.recorded[key].missingFiles()) > 0 { // the user's own cache is usable once the listing shows that the repository is public
			if _, err := c.recorded[key].list(ctx); err != nil {
				return nil, 0, err
			}
		}
		repositories = append(repositories, c.recorded[key])
		missing += schemas.HubRepository{Files: c.recorded[key].missingFiles()}.Bytes()
	}
	return repositories, missing, nil
}

// find opens a repository that the bundle does not record. Its revision is looked up once, so that all trials get the same commit.
func (c *Client) find(ctx context.Context, kind, name, revision string) (*Repository, error) {
	c.opening.Lock()
	defer c.opening.Unlock()
	key := kind + " " + name + " " + revision
	if c.found[key] != nil {
		return c.found[key], nil
	}
	described, err := c.describe(ctx, kind, name, revision)
	if err != nil {
		return nil, err
	}
	if described.isPrivate() {
		return nil, fetch.Refusef("The code requests the private %s %s. The reporter had not loaded it, so access is denied.", kind, name)
	}
	r, err := c.open(ctx, schemas.HubRepository{Kind: kind, Name: name, Commit: described.Commit, Revisions: []string{revision}})
	if err != nil {
		return nil, err
	}
	if c.found == nil {
		c.found = map[string]*Repository{}
	}
	c.found[key] = r
	return r, nil
}

func (r *Repository) missingFiles() []schemas.HubFile {
	return slices.DeleteFunc(slices.Clone(r.Files), func(file schemas.HubFile) bool { return r.local(entryOf(file)) != "" })
}

// local returns a file on this machine that has an entry's content, or "".
func (r *Repository) local(e entry) string {
	if !isSHA256(e.digest()) && !isCommit(e.digest()) || !filepath.IsLocal(e.Path) {
		return ""
	}
	stored := filepath.Join(r.dir, e.digest())
	if info, err := os.Stat(stored); err == nil && uint64(info.Size()) == e.Size {
		return stored
	}
	for _, folder := range r.readableCopies() {
		link := filepath.Join(folder, e.Path)
		name, _ := filepath.EvalSymlinks(link)
		if info, err := os.Stat(name); err != nil || uint64(info.Size()) != e.Size {
			continue
		}
		if digest, _ := Digest(link); digest == e.digest() || blobName(link) == e.digest() {
			return name
		}
	}
	return ""
}

// Digest returns a file's SHA-256. huggingface_hub names large blobs by their SHA-256, so it does not need to read those.
func Digest(name string) (string, error) {
	if blob := blobName(name); isSHA256(blob) {
		return blob, nil
	}
	return fetch.SHA256(name)
}

// blobName returns the name of the blob that a snapshot's file links to, or "". It follows only one link: the blob may itself
// link to a file that all repositories share, which is named by its Xet hash. That hash has the same length as a SHA-256.
func blobName(file string) string {
	target, err := os.Readlink(file)
	if err != nil || filepath.Base(filepath.Dir(target)) != "blobs" {
		return ""
	}
	return filepath.Base(target)
}

// fetch returns the path of a file with an entry's content, and downloads it if necessary.
func (r *Repository) fetch(ctx context.Context, e entry, limit uint64) (string, error) {
	if name := r.local(e); name != "" {
		return name, nil
	}
	listed, err := r.list(ctx)
	if err != nil {
		return "", err
	}
	address := r.client.Address() + "/"
	if r.Kind == schemas.HubDataset {
		address += "datasets/"
	}
	address += r.Name + "/resolve/" + listed.Commit + "/" + (&url.URL{Path: e.Path}).EscapedPath()
	file := fetch.File{What: e.Path + " of " + r.Name, Address: address, Digest: e.digest(), Limit: limit}
	switch {
	case r.client.Offline:
		return "", r.explain(e.Path, errOffline)
	case isCommit(e.digest()):
		file.NewHash = func() hash.Hash { return gitHash(e.Size) }
	case !isSHA256(e.digest()): // the Hub hides a gated file's digest from users without access
		return "", r.explain(e.Path, fetch.Status(403))
	}
	name := filepath.Join(r.dir, e.digest())
	if info, err := os.Stat(name); err == nil && uint64(info.Size()) != e.Size {
		_ = os.Remove(name)
	}
	return name, r.explain(e.Path, r.client.Store.Save(ctx, r.client.client(), file, name))
}

func gitHash(size uint64) hash.Hash {
	digest := sha1.New()
	fmt.Fprintf(digest, "blob %d\x00", size)
	return digest
}

// entries returns the recorded files, then the listed ones. With an error there are only the recorded ones.
func (r *Repository) entries(ctx context.Context) ([]entry, error) {
	listed, err := r.list(ctx)
	return r.with(listed), err
}

// with is entries for a listing that may be nil.
func (r *Repository) with(listed *listing) []entry {
	var all []entry
	recorded := map[string]bool{}
	for _, file := range r.Files {
		all, recorded[file.Path] = append(all, entryOf(file)), true
	}
	if listed != nil {
		all = append(all, slices.DeleteFunc(slices.Clone(listed.Entries), func(e entry) bool { return recorded[e.Path] })...)
	}
	return all
}

// known returns the listing if it has already been fetched, and nil otherwise.
func (r *Repository) known() *listing {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.listed
}

// knownAbsent reports whether the user's own cache records that the commit has no such file.
func (r *Repository) knownAbsent(path string) bool {
	return filepath.IsLocal(path) && slices.ContainsFunc(r.readableCopies(), func(snapshot string) bool {
		_, err := os.Stat(filepath.Join(snapshot, "..", "..", ".no_exist", r.Commit, path))
		return err == nil
	})
}
