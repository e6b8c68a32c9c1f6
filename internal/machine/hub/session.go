package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/reprobox/reprobox/internal/machine/fetch"
)

// Each linked file needs its own sandbox rule or mount, so their number is limited. The run downloads any others from the broker.
const maxLinks = 500

// Session is the Hub as one run sees it.
type Session struct {
	Client *Client
	// Recorded are the repositories that Prepare returned.
	Recorded []*Repository
	// Allows reports whether the code may use a public repository that the bundle does not record.
	Allows func(name string) bool
	// CodeContains reports whether the code contains a string.
	CodeContains func(text string) bool
	// Limit is the download limit in bytes, or zero for the default.
	Limit uint64
	// HasNetwork means that the run has network access, so unsupported requests can be redirected to the public Hub.
	HasNetwork bool
	// Progress reports slow steps, and OnError reports each request that could not be served.
	Progress func(string)
	OnError  func(error)

	mutex sync.Mutex
	// found are the repositories that the run has used and the bundle does not record.
	found []*Repository
}

// LinkCache fills an empty huggingface_hub cache with symlinks to the files that are on this machine. It returns the links' targets.
func (s *Session) LinkCache(cache string) (targets []string, err error) {
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(cache)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	s.Client.opening.Lock()
	found := slices.DeleteFunc(slices.Collect(maps.Values(s.Client.found)), func(r *Repository) bool { return !s.Allows(r.Name) })
	s.Client.opening.Unlock()
	for _, r := range slices.Concat(s.Recorded, found) {
		folder := Folder(r.HubRepository)
		for _, revision := range r.Revisions {
			if name := filepath.Join(folder, "refs", revision); filepath.IsLocal(revision) && root.MkdirAll(filepath.Dir(name), 0o700) == nil {
				_ = root.WriteFile(name, []byte(r.Commit), 0o600) // without this file, the run asks the broker
			}
		}
		for _, e := range r.with(r.known()) {
			name, target := filepath.Join(folder, "snapshots", r.Commit, e.Path), ""
			if len(targets) < maxLinks {
				target = r.local(e)
			}
			if target != "" && root.MkdirAll(filepath.Dir(name), 0o700) == nil && root.Symlink(target, name) == nil {
				targets = append(targets, target)
			}
		}
	}
	return targets, nil
}

// Notes describes how the run's repositories may differ from the reporter's.
func (s *Session) Notes() (notes []string) {
	for _, r := range s.Recorded {
		if listed := r.known(); listed != nil && listed.Commit != r.Commit {
			notes = append(notes, fmt.Sprintf("%s does not have commit %.7s of %s. The run used commit %.7s, in which the reporter's files are identical.",
				s.Client.Host(), r.Commit, r.Name, listed.Commit))
		}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, r := range s.found {
		notes = append(notes, fmt.Sprintf("The bundle has no record of %s, so this run used commit %.7s.", r.title(), r.Commit))
	}
	return notes
}

var errNoRevision = errors.New("no such revision")

// repository returns the repository that a request refers to.
func (s *Session) repository(ctx context.Context, kind, name, revision string) (*Repository, error) {
	revision = cmp.Or(revision, "main")
	var other *Repository
	for _, r := range s.Recorded {
		if r.Kind != kind || !strings.EqualFold(r.Name, name) {
			continue
		}
		if slices.Contains(r.Revisions, revision) || strings.HasPrefix(r.Commit, revision) {
			return r, nil
		}
		other = cmp.Or(other, r)
	}
	inCode := revision != "main" && s.CodeContains(revision)
	switch {
	case !inCode && strings.HasPrefix(revision, "refs/"): // transformers looks through pull requests for converted weights
		return nil, errNoRevision
	case !inCode && other != nil: // another release of a library may pin its default model to another commit
		return other, nil
	case !isName(name) || !s.Allows(name):
		return nil, fetch.Refusef("The code requests the %s %s, which is not named in the code and which the reporter had not loaded.", kind, name).
			WithHint("pass --allow-download %s to allow any public repository", s.Client.Host())
	}
	return s.find(ctx, kind, name, revision)
}

func (s *Session) find(ctx context.Context, kind, name, revision string) (*Repository, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	// After its first request, a library requests further files by the commit hash that it received.
	if at := slices.IndexFunc(s.found, func(r *Repository) bool { return r.Kind == kind && r.Name == name && r.Commit == revision }); at >= 0 {
		return s.found[at], nil
	}
	r, err := s.Client.find(ctx, kind, name, revision)
	if err != nil {
		unknown := &Repository{client: s.Client}
		unknown.Kind, unknown.Name = kind, name
		return nil, lookupError{unknown.explain("its description", err), denied(err)}
	}
	if !slices.Contains(s.found, r) {
		s.found = append(s.found, r)
	}
	return r, nil
}

// lookupError is the error for a repository that the bundle does not record. A denial is passed on to the
// code, because it may be the failure that the reporter saw.
type lookupError struct {
	error
	denied bool
}

func (a lookupError) Unwrap() error { return a.error }
