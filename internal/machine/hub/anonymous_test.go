package hub

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprobox/reprobox/internal/machine/fetch"
	"github.com/reprobox/reprobox/schemas"
)

const content = "weights"

var (
	commit = strings.Repeat("a", 40)
	digest = fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	record = []schemas.HubRepository{{
		Kind: schemas.HubModel, Name: "acme/tiny", Commit: commit, Files: []schemas.HubFile{{Path: "model.bin", Size: uint64(len(content)), SHA256: digest}},
	}}
)

type folder string

func (f folder) Grew(uint64) {}

func (f folder) CacheDir(_ context.Context, name string) (string, error) {
	return filepath.Join(string(f), name), os.MkdirAll(filepath.Join(string(f), name), 0o700)
}

// userOf returns the client of a user who has a token, and who has the repository in their own cache.
// The mock Hub serves no file without the token.
func userOf(t *testing.T, access string) *Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch isUser := r.Header.Get("Authorization") != ""; {
		case !isUser && (access == "private" || strings.Contains(r.URL.Path, "/resolve/")):
			w.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(r.URL.Path, "/revision/"):
			fmt.Fprintf(w, `{"sha": %q, "private": %t, "gated": %t}`, commit, access == "private", access == "gated")
		case strings.Contains(r.URL.Path, "/tree/"):
			writeJSON(w, []entry{entryOf(record[0].Files[0])})
		default:
			fmt.Fprint(w, content)
		}
	}))
	t.Cleanup(server.Close)
	user := &Client{Settings: Settings{Endpoint: server.URL, Token: "mine", Cache: t.TempDir()}, Store: &fetch.Store{Cache: folder(t.TempDir())}}
	if _, err := user.Prepare(t.Context(), record, 0, func(string) {}); err != nil { // it fills reprobox's cache
		t.Fatal(err)
	}
	snapshot := filepath.Join(user.Cache, Folder(record[0]), "snapshots", commit)
	if err := errors.Join(os.MkdirAll(snapshot, 0o700), os.WriteFile(filepath.Join(snapshot, "model.bin"), []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return user
}

func TestTheUsersCachesServeOnlyWhatIsPublic(t *testing.T) {
	for _, each := range []struct {
		name, access string
		change       func(*Settings)
		served       bool
	}{
		{"public", "open", func(*Settings) {}, true},
		{"private", "private", func(*Settings) {}, false},
		{"gated", "gated", func(*Settings) {}, false},
		{"logged out", "gated", func(s *Settings) { s.Token = "" }, false},
		{"offline", "private", func(s *Settings) { s.Offline = true }, false},
		{"a login in the endpoint", "private", func(s *Settings) { s.Endpoint = strings.Replace(s.Endpoint, "//", "//me:password@", 1) }, false},
	} {
		user := userOf(t, each.access)
		each.change(&user.Settings)
		_, err := user.Anonymous().Prepare(t.Context(), record, 0, func(string) {})
		if each.served && err != nil || !each.served && (!fetch.IsRefusal(err) || !strings.Contains(err.Error(), "--allow-private")) {
			t.Errorf("%s: got %v", each.name, err)
		}
	}
}

func TestAListingIsWithheldToo(t *testing.T) {
	bare := record[0]
	bare.Files = nil
	client := userOf(t, "private").Anonymous()
	recorded, err := client.Prepare(t.Context(), []schemas.HubRepository{bare}, 0, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	for _, route := range []string{"/api/models/acme/tiny", "/api/models/acme/tiny/tree/main", "/acme/tiny/resolve/main/model.bin"} {
		var reported error
		session, answer := &Session{Client: client, Recorded: recorded, OnError: func(err error) { reported = err }}, httptest.NewRecorder()
		session.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, route, nil))
		if body := answer.Body.String(); strings.Contains(body, "model.bin") || strings.Contains(body, content) || !errors.As(reported, new(Withheld)) {
			t.Errorf("%s gives %q, and %v", route, body, reported)
		}
	}
}

func TestMayBePrivate(t *testing.T) {
	for access, want := range map[string]bool{"open": false, "gated": true, "private": true} {
		user := userOf(t, access)
		recorded, err := user.Prepare(t.Context(), record, 0, func(string) {})
		if got := (&Session{Client: user, Recorded: recorded}).MayBePrivate(); err != nil || got != want {
			t.Errorf("%s: got %t, %v", access, got, err)
		}
	}
}
