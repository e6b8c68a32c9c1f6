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

// Each file is shown to the run by itself, so their number is bounded. The run downloads any others.
const maxLinks = 500

// Visit is the hub as one run sees it.
type Visit struct {
	Client *Client
	// Recorded are those that Prepare has returned.
	Recorded []*Repository
	// Admits reports whether the code may have a public repository that is not on record.
	Admits func(name string) bool
	// Spells reports whether the code has a text in it.
	Spells func(text string) bool
	// Limit is as fetch.Store.Afford takes it.
	Limit uint64
	// Open means that the run has the network, and can be sent to the hub for what is not served here.
	Open bool
	// Say is told of slow steps, and Trouble of each thing that the code did not get.
	Say     func(string)
	Trouble func(error)

	mutex sync.Mutex
	// found are the repositories off the record that the run has been served.
	found []*Repository
}

// Furnish lays out, in an empty cache of huggingface_hub's, links to the files that are on this machine. It returns their targets.
func (v *Visit) Furnish(cache string) (targets []string, err error) {
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(cache)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	v.Client.opening.Lock()
	found := slices.DeleteFunc(slices.Collect(maps.Values(v.Client.found)), func(r *Repository) bool { return !v.Admits(r.Name) })
	v.Client.opening.Unlock()
	for _, r := range slices.Concat(v.Recorded, found) {
		folder := Folder(r.HubRepository)
		for _, revision := range r.Revisions {
			if name := filepath.Join(folder, "refs", revision); filepath.IsLocal(revision) && root.MkdirAll(filepath.Dir(name), 0o700) == nil {
				_ = root.WriteFile(name, []byte(r.Commit), 0o600) // the run can also ask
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

// Notes say where the run's repositories may not be as the reporter's were.
func (v *Visit) Notes() (notes []string) {
	for _, r := range v.Recorded {
		if listed := r.known(); listed != nil && listed.Commit != r.Commit {
			notes = append(notes, fmt.Sprintf("%s lacks the commit %.7s of %s. The files that the reporter used are the same in %.7s, and any others come from there.",
				v.Client.Host(), r.Commit, r.Name, listed.Commit))
		}
	}
	v.mutex.Lock()
	defer v.mutex.Unlock()
	for _, r := range v.found {
		notes = append(notes, fmt.Sprintf("The bundle has no record of %s, so this run had its commit %.7s.", r.title(), r.Commit))
	}
	return notes
}

var errNoRevision = errors.New("no such revision")

// repository returns the one that a request means.
func (v *Visit) repository(ctx context.Context, kind, name, revision string) (*Repository, error) {
	revision = cmp.Or(revision, "main")
	var other *Repository
	for _, r := range v.Recorded {
		if r.Kind != kind || !strings.EqualFold(r.Name, name) {
			continue
		}
		if slices.Contains(r.Revisions, revision) || strings.HasPrefix(r.Commit, revision) {
			return r, nil
		}
		other = cmp.Or(other, r)
	}
	spelled := revision != "main" && v.Spells(revision)
	switch {
	case !spelled && strings.HasPrefix(revision, "refs/"): // transformers looks through pull requests for converted weights
		return nil, errNoRevision
	case !spelled && other != nil: // another release of a library may pin its default model to another commit
		return other, nil
	case !isName(name) || !v.Admits(name):
		return nil, fetch.Refusef("The code asks for the %s %s, which it does not spell and the reporter had not loaded. --allow-download %s admits any public one.",
			kind, name, v.Client.Host())
	}
	return v.find(ctx, kind, name, revision)
}

func (v *Visit) find(ctx context.Context, kind, name, revision string) (*Repository, error) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	// A library asks for a repository's further files by the commit that it was told.
	if at := slices.IndexFunc(v.found, func(r *Repository) bool { return r.Kind == kind && r.Name == name && r.Commit == revision }); at >= 0 {
		return v.found[at], nil
	}
	r, err := v.Client.find(ctx, kind, name, revision)
	if err != nil {
		unknown := &Repository{client: v.Client}
		unknown.Kind, unknown.Name = kind, name
		return nil, absence{unknown.explain("its description", err), denied(err)}
	}
	if !slices.Contains(v.found, r) {
		v.found = append(v.found, r)
	}
	return r, nil
}

// absence is the error of a repository that is not on record. The hub's denial may be the very failure that the reporter saw.
type absence struct {
	error
	denied bool
}

func (a absence) Unwrap() error { return a.error }
