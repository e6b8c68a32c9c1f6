package capture

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/machine/broker"
	"github.com/reprobox/reprobox/internal/machine/fetch"
	"github.com/reprobox/reprobox/internal/machine/hub"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/privacy/quotes"
	"github.com/reprobox/reprobox/schemas"
)

// This file records what the code downloaded from the Hugging Face Hub or from a URL, so that a replay can fetch it again.

// hubRepositories groups the requested Hub files that exist on disk by repository and commit.
func hubRepositories(ctx context.Context, asked []schemas.JournalHub) []schemas.HubRepository {
	var list []schemas.HubRepository
	folders := map[int][]string{}
	for _, each := range asked {
		name := filepath.Join(each.Folder, each.File)
		info, err := os.Stat(name)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		at := slices.IndexFunc(list, func(r schemas.HubRepository) bool {
			return r.Kind == each.Kind && r.Name == each.Name && r.Commit == each.Commit
		})
		if at < 0 {
			at, list = len(list), append(list, schemas.HubRepository{Kind: each.Kind, Name: each.Name, Commit: each.Commit, Files: []schemas.HubFile{}})
		}
		r := &list[at]
		r.Revisions, folders[at] = appendUnique(r.Revisions, each.Revision), appendUnique(folders[at], each.Folder)
		if slices.ContainsFunc(r.Files, func(file schemas.HubFile) bool { return file.Path == each.File }) {
			continue
		}
		if digest, err := hub.Digest(name); err == nil {
			r.Files = append(r.Files, schemas.HubFile{Path: each.File, Size: uint64(info.Size()), SHA256: digest})
		}
	}
	if manager, err := pyenv.New(func(string) {}); err == nil {
		defer manager.Trim(ctx)
		for at, r := range list {
			slices.SortFunc(r.Files, func(a, b schemas.HubFile) int { return strings.Compare(a.Path, b.Path) })
			_ = broker.New(manager).Hub.NoteCopies(ctx, r, folders[at]) // if this fails, the check downloads the files again
		}
	}
	return list
}

func appendUnique(list []string, item string) []string {
	if item == "" || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// isCheckpoint reports whether torch.hub cached a file. torch.hub accepts any file in its cache, whereas Keras verifies digests.
func isCheckpoint(file string) bool {
	return filepath.Base(filepath.Dir(file)) == "checkpoints" && isFile(file)
}

// cachedCheckpoints returns the downloaded files that a synthetic file can replace.
func cachedCheckpoints(session *journal.Session, cell int) (files []string) {
	_, downloaded := session.FetchedUntil(cell)
	for _, each := range downloaded {
		if isCheckpoint(each.File) {
			files = appendUnique(files, each.File)
		}
	}
	return files
}

// downloads merges the journal's entries for each URL.
// A URL that is written neither in the code nor in a library may have been built from private data, so it is left out.
func downloads(journalled []schemas.JournalDownload, own *vocabulary) []schemas.Download {
	var list []schemas.Download
	for _, each := range journalled {
		address, err := url.Parse(each.URL)
		if err != nil || address.User != nil || strings.Contains(strings.Join(each.Via, ""), "@") {
			continue
		}
		inCode := !slices.ContainsFunc(quotes.Words(each.URL), func(word string) bool { return !own.has(word) })
		if !inCode && (!each.ByLibrary || address.RawQuery != "") {
			continue
		}
		at := slices.IndexFunc(list, func(other schemas.Download) bool { return other.URL == each.URL })
		if at < 0 {
			at, list = len(list), append(list, schemas.Download{URL: each.URL})
		}
		known := &list[at]
		if isCheckpoint(each.File) {
			known.StandIn = each.File
		}
		if info, err := os.Stat(each.File); err == nil && info.Mode().IsRegular() && known.SHA256 == "" {
			each.Size = uint64(info.Size())
			each.SHA256, _ = fetch.SHA256(each.File) // on error, the URL is recorded without a digest
		}
		known.Size, known.SHA256 = cmp.Or(each.Size, known.Size), cmp.Or(each.SHA256, known.SHA256)
		for _, host := range each.Via {
			if host != address.Host {
				known.Via = appendUnique(known.Via, host)
			}
		}
	}
	return list
}
