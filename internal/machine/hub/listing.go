package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/machine/fetch"
	"github.com/reprobox/reprobox/schemas"
)

const maxEntries = 200_000

// listing is the Hub's description of a repository at one commit.
type listing struct {
	// Commit is the one that the files come from.
	Commit  string
	Info    map[string]any
	Entries []entry
}

// entry is a file or a folder, in the format of the Hub's API.
type entry struct {
	Type string `json:"type"`
	Path string `json:"path"`
	Size uint64 `json:"size"`
	// OID is git's hash of the content or, with LFS, of the pointer file.
	OID string `json:"oid"`
	LFS *lfs   `json:"lfs,omitempty"`
}

type lfs struct {
	OID         string `json:"oid"`
	Size        uint64 `json:"size"`
	PointerSize uint64 `json:"pointerSize"`
}

func entryOf(file schemas.HubFile) entry {
	return entry{Type: "file", Path: file.Path, Size: file.Size, OID: file.SHA256, LFS: &lfs{OID: file.SHA256, Size: file.Size}}
}

// digest is a SHA-256, or git's SHA-1 for a small file.
func (e entry) digest() string {
	if e.LFS != nil {
		return e.LFS.OID
	}
	return e.OID
}

var (
	isCommit = regexp.MustCompile(`^[0-9a-f]{40}$`).MatchString
	isSHA256 = regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString
	isName   = regexp.MustCompile(`^\w[\w.-]*(/\w[\w.-]*)?$`).MatchString
)

func (s Settings) api(kind, name string) string { return s.Address() + "/api/" + kind + "s/" + name }

// describe fetches a revision's listing without its entries.
func (s Settings) describe(ctx context.Context, kind, name, revision string) (*listing, error) {
	found := &listing{}
	if _, err := s.getJSON(ctx, s.api(kind, name)+"/revision/"+url.PathEscape(revision), &found.Info); err != nil {
		return nil, err
	}
	if found.Commit, _ = found.Info["sha"].(string); !isCommit(found.Commit) {
		return nil, errors.New("the response has no commit hash")
	}
	return found, nil
}

func (l *listing) isPrivate() bool { return l.Info["private"] == true }

func (l *listing) isGated() bool { return l.Info["gated"] != nil && l.Info["gated"] != false }

// Restriction returns why a repository cannot be fetched without a token: "gated", or "private or
// deleted". It returns "" for a public repository.
func (s Settings) Restriction(ctx context.Context, repository schemas.HubRepository) (string, error) {
	s.Token = ""
	found, err := s.describe(ctx, repository.Kind, repository.Name, "main")
	switch {
	case denied(err):
		return "private or deleted", nil
	case err != nil:
		return "", err
	case found.isGated():
		return "gated", nil
	}
	return "", nil
}

// list returns the repository's listing, which it requests from the Hub at most once.
func (r *Repository) list(ctx context.Context) (*listing, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.listed != nil || r.listErr != nil {
		return r.listed, r.listErr
	}
	found, err := r.fetchListing(ctx)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		r.listErr = r.explain("the list of its files", err)
		return nil, r.listErr
	}
	r.listed = found
	if data, err := json.Marshal(found); err == nil && found.Commit == r.Commit {
		_ = atomicfile.WriteBytes(r.listingFile(), 0o600, data) // it only saves a request
	}
	return found, nil
}

func (r *Repository) listingFile() string { return filepath.Join(r.dir, r.Commit+".json") }

func (r *Repository) readListing() {
	saved := &listing{}
	if data, err := os.ReadFile(r.listingFile()); err == nil && json.Unmarshal(data, saved) == nil {
		r.listed = saved
	}
}

func (r *Repository) fetchListing(ctx context.Context) (*listing, error) {
	found, err := r.client.describe(ctx, r.Kind, r.Name, r.Commit)
	// A mirror may have only the newest commit. Never fall back for a private repository: knowing the
	// commit hash is the only evidence that the reporter had access to it.
	if denied(err) && len(r.Files) > 0 {
		if newest, newestErr := r.client.describe(ctx, r.Kind, r.Name, "main"); newestErr == nil && !newest.isPrivate() {
			found, err = newest, nil
		}
	}
	if err != nil {
		return nil, err
	}
	if r.client.anonymous && found.isPrivate() { // a mirror may add a token of its own
		return nil, fetch.Status(http.StatusUnauthorized)
	}
	for page := r.client.api(r.Kind, r.Name) + "/tree/" + found.Commit + "?recursive=true"; page != ""; {
		var entries []entry
		if page, err = r.client.getJSON(ctx, page, &entries); err != nil {
			return nil, err
		}
		if found.Entries = append(found.Entries, entries...); len(found.Entries) > maxEntries {
			return nil, fetch.Refusef("%s has over %d files, which is too many for a replay.", r.title(), maxEntries)
		}
	}
	return found, r.checkSame(found)
}

// checkSame checks that a listing has the recorded files, with the same sizes and, where it gives them, the same digests.
func (r *Repository) checkSame(found *listing) error {
	for _, file := range r.Files {
		at := slices.IndexFunc(found.Entries, func(e entry) bool { return e.Path == file.Path })
		if at < 0 {
			return r.changed(file.Path)
		}
		if listed := found.Entries[at]; listed.Size != file.Size || isSHA256(listed.digest()) && listed.digest() != file.SHA256 {
			return r.changed(file.Path)
		}
	}
	return nil
}

func (r *Repository) changed(path string) error {
	return fetch.Refusef("The reporter's %s of %s differs from the file on %s. Their copy may be damaged, or commit %.7s may have been deleted.",
		path, r.title(), r.client.Host(), r.Commit).WithHint("ask the reporter to delete the file from their cache and capture again")
}

const publicCaptureHint = "or ask the reporter for a capture that uses a public repository"

// explain turns the error from fetching a part of the repository into a Refusal with hints, or else adds context to it.
func (r *Repository) explain(part string, err error) error {
	switch {
	case err == nil || fetch.IsRefusal(err):
		return err
	case errors.Is(err, fetch.ErrChanged):
		return r.changed(part)
	case r.client.anonymous && (denied(err) || errors.Is(err, errOffline)):
		return r.explainAnonymous(err)
	case !denied(err):
		return fmt.Errorf("fetching %s from %s: %s: %w", r.title(), r.client.Host(), part, err)
	}
	login := "log in with `hf auth login` or set HF_TOKEN"
	if r.client.Token != "" {
		login = "check that your token can read it and has not expired (`hf auth login`)"
	}
	return fetch.Refusef("%s denies access to %s: %v. It may be gated, private or deleted.", r.client.Host(), r.title(), err).
		WithHint("request access on its page, and %s", login).WithHint(publicCaptureHint)
}
