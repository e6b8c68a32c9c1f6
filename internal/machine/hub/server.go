package hub

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/reprobox/reprobox/schemas"
)

// This file implements the part of the Hub's protocol that libraries use to load models and datasets.

const namePattern = `([\w.-]+(?:/[\w.-]+)??)`

var (
	fileRoute = regexp.MustCompile(`^/(?:(dataset)s/)?` + namePattern + `/resolve/([^/]+)/(.+)$`)
	apiRoute  = regexp.MustCompile(`^/api/(model|dataset)s/` + namePattern + `(?:/(revision|tree|paths-info|refs|commits|discussions|auth-check)(?:/([^/]+)(?:/(.*))?)?)?$`)
)

// Unreachable starts the message of each refusal, so that libraries and the oracle treat it as a network failure.
const Unreachable = "Network is unreachable"

func (s *Session) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	file, api := matchPath(fileRoute, request), matchPath(apiRoute, request)
	reads := request.Method == http.MethodGet || request.Method == http.MethodHead
	var err error
	switch {
	case request.URL.Path == "/api/whoami-v2": // for code that logs in, with the placeholder of its token
		writeJSON(w, json.RawMessage(`{"type":"user","name":"user","orgs":[],"auth":{"type":"access_token","accessToken":{"displayName":"replay","role":"read"}}}`))
	case api != nil && (reads && slices.Contains([]string{"", "revision", "tree"}, api[3]) || api[3] == "paths-info"):
		err = s.serveAPI(w, request, api)
	case file != nil && reads && file[1] == "":
		err = s.serveFile(w, request, schemas.HubModel, file)
	case file != nil && reads:
		err = s.serveFile(w, request, schemas.HubDataset, file)
	case s.HasNetwork:
		http.Redirect(w, request, Public+request.URL.RequestURI(), http.StatusTemporaryRedirect)
	default:
		fail(w, http.StatusForbidden, "", Unreachable+": in a replay, the Hugging Face Hub serves only file downloads")
	}
	if err != nil && request.Context().Err() == nil {
		s.refuse(w, err)
	}
}

// matchPath matches before it unescapes, since a revision may have slashes in it.
func matchPath(route *regexp.Regexp, request *http.Request) []string {
	parts := route.FindStringSubmatch(request.URL.EscapedPath())
	for i := range parts {
		parts[i], _ = url.PathUnescape(parts[i]) // it has just been escaped
	}
	return parts
}

// refuse sends an error response. It never uses a status that would make a library retry.
func (s *Session) refuse(w http.ResponseWriter, err error) {
	if errors.Is(err, errNoRevision) {
		fail(w, http.StatusNotFound, "RevisionNotFound", "Invalid rev id")
		return
	}
	s.OnError(err)
	if absent, _ := errors.AsType[lookupError](err); absent.denied {
		fail(w, http.StatusUnauthorized, "RepoNotFound", "Invalid username or password.")
		return
	}
	fail(w, http.StatusForbidden, "", Unreachable)
}

func fail(w http.ResponseWriter, status int, code, message string) {
	if code != "" {
		w.Header().Set("X-Error-Code", code)
	}
	w.Header().Set("X-Error-Message", message)
	http.Error(w, message, status)
}

func writeJSON(w http.ResponseWriter, answer any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // the run may have exited
}

// serveFile takes the parts of a fileRoute.
func (s *Session) serveFile(w http.ResponseWriter, request *http.Request, kind string, parts []string) error {
	ctx, wanted := request.Context(), parts[4]
	r, err := s.repository(ctx, kind, parts[2], parts[3])
	if err != nil {
		return err
	}
	w.Header().Set("X-Repo-Commit", r.Commit)
	isWanted := func(e entry) bool { return e.Path == wanted && e.Type == "file" }
	entries := r.with(r.known())
	if !slices.ContainsFunc(entries, isWanted) && !r.knownAbsent(wanted) {
		// Libraries request many optional files, so the run may still reach its failure without the listing.
		if entries, err = r.entries(ctx); err != nil {
			s.OnError(err)
		}
	}
	at := slices.IndexFunc(entries, isWanted)
	if at < 0 {
		fail(w, http.StatusNotFound, "EntryNotFound", "Entry not found")
		return nil
	}
	w.Header().Set("ETag", strconv.Quote(entries[at].digest()))
	if request.Method == http.MethodHead {
		w.Header().Set("Content-Length", fmt.Sprint(entries[at].Size))
		w.Header().Set("Accept-Ranges", "bytes")
		return nil
	}
	if r.local(entries[at]) == "" {
		s.Progress(fmt.Sprintf("fetching %s of %s, %s", wanted, r.Name, humanize.Bytes(entries[at].Size)))
	}
	name, err := r.fetch(ctx, entries[at], s.Limit)
	if err != nil {
		return err
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	http.ServeContent(w, request, "", time.Time{}, file)
	return nil
}

// serveAPI takes the parts of an apiRoute.
func (s *Session) serveAPI(w http.ResponseWriter, request *http.Request, parts []string) error {
	r, err := s.repository(request.Context(), parts[1], parts[2], parts[4])
	if err != nil {
		return err
	}
	entries, err := r.entries(request.Context())
	if err != nil {
		s.OnError(err)
	}
	switch folder := strings.Trim(parts[5], "/"); parts[3] {
	case "tree":
		recursive := strings.EqualFold(request.URL.Query().Get("recursive"), "true")
		entries = slices.DeleteFunc(entries, func(e entry) bool {
			return path.Dir(e.Path) != path.Clean(folder) && (!recursive || folder != "" && !strings.HasPrefix(e.Path, folder+"/"))
		})
		if len(entries) == 0 {
			fail(w, http.StatusNotFound, "EntryNotFound", "Entry not found")
			return nil
		}
		writeJSON(w, entries)
	case "paths-info":
		_ = request.ParseForm() // with no paths, the answer is empty
		writeJSON(w, append([]entry{}, slices.DeleteFunc(entries, func(e entry) bool { return !slices.Contains(request.Form["paths"], e.Path) })...))
	default:
		writeJSON(w, r.info(entries))
	}
	return nil
}

// info describes the repository at the reporter's commit, even if its files come from another commit.
func (r *Repository) info(entries []entry) map[string]any {
	info := map[string]any{"id": r.Name, "modelId": r.Name, "private": false, "tags": []string{}}
	if listed := r.known(); listed != nil {
		maps.Copy(info, listed.Info)
	}
	siblings := []map[string]any{}
	for _, e := range entries {
		if e.Type == "file" {
			siblings = append(siblings, map[string]any{"rfilename": e.Path, "size": e.Size})
		}
	}
	info["sha"], info["siblings"] = r.Commit, siblings
	return info
}
