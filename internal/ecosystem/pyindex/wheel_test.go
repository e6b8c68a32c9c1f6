package pyindex

import (
	"archive/zip"
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/site"
)

const pure = "toy-1.0-py3-none-any.whl"

type entry struct{ name, text string }

func zipOf(t *testing.T, method uint16, entries ...entry) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, e := range entries {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: e.name, Method: method})
		if err != nil {
			t.Fatal(err)
		}
		_, _ = w.Write([]byte(e.text))
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

var (
	first  = entry{"toy/first.py", "first = 1"}
	second = entry{"toy/second.py", "second = 2"}
	long   = entry{"toy/long.py", strings.Repeat("long = 3\n", blockSize)}
	native = entry{"toy/native.so", strings.Repeat("\x00", maxWhole)}
)

// largeWheel has its modules far from its tail.
func largeWheel(t *testing.T, more ...entry) []byte {
	return zipOf(t, zip.Store, append([]entry{first, second, long, native}, more...)...)
}

func sendFile(data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}
}

// wheelIndex lists one wheel, and counts the requests for it and the bytes that they get.
type wheelIndex struct {
	url            string
	requests, sent atomic.Int64
}

type countingWriter struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.sent.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

func jsonPage(size int) string {
	return fmt.Sprintf(`{"files": [{"filename": %q, "url": "../../files/%s", "size": %d}]}`, pure, pure, size)
}

const htmlPage = `<a href="../../files/` + pure + `#sha256=00">toy</a>`

func serveWheel(t *testing.T, page string, files http.HandlerFunc) *wheelIndex {
	resetState(t)
	index := &wheelIndex{}
	mux := http.NewServeMux()
	mux.Handle("/moved/far/away/toy/", http.RedirectHandler("/simple/toy/", http.StatusFound))
	mux.HandleFunc("/simple/toy/", func(w http.ResponseWriter, _ *http.Request) {
		if strings.HasPrefix(page, "{") {
			w.Header().Set("Content-Type", "application/vnd.pypi.simple.v1+json")
		}
		fmt.Fprint(w, page)
	})
	mux.HandleFunc("/files/", func(w http.ResponseWriter, r *http.Request) {
		index.requests.Add(1)
		files(countingWriter{w, &index.sent}, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	index.url = server.URL + "/moved/far/away"
	return index
}

func open(t *testing.T, sources Sources) (fs.FS, error) {
	t.Helper()
	found, err := sources.Releases(t.Context(), "toy")
	if err != nil || len(found) != 1 {
		t.Fatalf("got %d releases, and %v", len(found), err)
	}
	return sources.OpenWheel(t.Context(), found[0])
}

func mustOpen(t *testing.T, index string) fs.FS {
	t.Helper()
	wheel, err := open(t, Sources{Indexes: []string{index}})
	if err != nil {
		t.Fatal(err)
	}
	return wheel
}

func checkFiles(t *testing.T, wheel fs.FS, entries ...entry) {
	t.Helper()
	for _, e := range entries {
		if text, err := fs.ReadFile(wheel, e.name); err != nil || string(text) != e.text {
			t.Errorf("%s: got %d bytes and %v, want %d", e.name, len(text), err, len(e.text))
		}
	}
}

func TestRoundTrips(t *testing.T) {
	small, large := zipOf(t, zip.Deflate, first, second, long, native), largeWheel(t)
	var many []entry
	for i := range 3000 {
		many = append(many, entry{name: fmt.Sprintf("toy/%0400d.h", i)})
	}
	crowded := largeWheel(t, many...)
	noSuffix := func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Range"), "=-") {
			w.WriteHeader(http.StatusNotImplemented)
			return
		}
		sendFile(large)(w, r)
	}
	for name, c := range map[string]struct {
		page          string
		files         http.HandlerFunc
		opening, then int64
	}{
		"small":             {htmlPage, sendFile(small), 1, 0},
		"small, no ranges":  {htmlPage, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(small) }, 1, 0},
		"large":             {htmlPage, sendFile(large), 1, 2},
		"long directory":    {htmlPage, sendFile(crowded), 2, 2},
		"no suffix, a size": {jsonPage(len(large)), noSuffix, 1, 2},
		"no suffix":         {htmlPage, noSuffix, 3, 2},
		"size too small":    {jsonPage(100), sendFile(large), 3, 2},
		"size too large":    {jsonPage(1 << 30), sendFile(large), 3, 2},
	} {
		t.Run(name, func(t *testing.T) {
			index := serveWheel(t, c.page, c.files)
			wheel := mustOpen(t, index.url)
			if found, _ := fs.Glob(wheel, "toy/*.py"); len(found) != 3 {
				t.Errorf("found %q", found)
			}
			if info, err := fs.Stat(wheel, long.name); err != nil || info.Size() != int64(len(long.text)) {
				t.Errorf("got %v and %v", info, err)
			}
			opening := index.requests.Swap(0)
			var all sync.WaitGroup
			for range 8 {
				all.Go(func() { checkFiles(t, wheel, first, second, long) })
			}
			all.Wait()
			if then := index.requests.Load(); opening != c.opening || then != c.then {
				t.Errorf("%d requests to open and %d to read, want %d and %d", opening, then, c.opening, c.then)
			}
			if sent := index.sent.Load(); sent > maxWhole {
				t.Errorf("%d bytes were sent", sent)
			}
			checkFiles(t, wheel, native)
		})
	}
}

func TestRefusals(t *testing.T) {
	part := func(contentRange string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Range", contentRange)
			w.WriteHeader(http.StatusPartialContent)
			_, _ = w.Write([]byte("0123456789"))
		}
	}
	var many []entry
	for i := range maxDirectory / 60000 * 2 {
		many = append(many, entry{name: fmt.Sprintf("%060000d", i)})
	}
	for name, c := range map[string]struct {
		files http.HandlerFunc
		want  error
	}{
		// The response has no body, so trying to read it would give a different error.
		"no ranges":            {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "99999999") }, ErrNoRanges},
		"no ranges, no length": {func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 2*maxWhole)) }, ErrNoRanges},
		"an enormous part":     {part("bytes 0-99999999998/99999999999"), errWrongRange},
		"an enormous wheel":    {part("bytes 99999999989-99999999998/99999999999"), ErrTooLarge},
		"an enormous list":     {sendFile(zipOf(t, zip.Store, many...)), ErrTooLarge},
		"an enormous name":     {sendFile(zipOf(t, zip.Store, entry{name: strings.Repeat("a/", maxName)})), ErrTooLarge},
		"no archive":           {sendFile([]byte("<html>Please log in</html>")), zip.ErrFormat},
	} {
		index := serveWheel(t, htmlPage, c.files)
		if _, err := open(t, Sources{Indexes: []string{index.url}}); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
		if sent := index.sent.Load(); sent > maxDirectory {
			t.Errorf("%s: %d bytes were sent", name, sent)
		}
	}
}

func TestAFileThatUnpacksTooLargeIsNotOpened(t *testing.T) {
	bomb := entry{"toy/bomb.py", strings.Repeat(" ", maxFile+1)}
	wheel := mustOpen(t, serveWheel(t, htmlPage, sendFile(zipOf(t, zip.Deflate, bomb, first))).url)
	if _, err := fs.ReadFile(wheel, bomb.name); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	checkFiles(t, wheel, first)
}

func TestARedirectIsFollowedWithoutCredentialsAndAgainWhenItExpires(t *testing.T) {
	var signature atomic.Int32
	send := sendFile(largeWheel(t))
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || r.Referer() != "" {
			t.Errorf("another server got %v", r.Header)
		}
		if r.URL.RawQuery != fmt.Sprint(signature.Load()) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		send(w, r)
	}))
	defer store.Close()
	index := serveWheel(t, htmlPage, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "right" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.Redirect(w, r, fmt.Sprint(store.URL, "?", signature.Load()), http.StatusFound)
	})
	as := func(password string) string { return strings.Replace(index.url, "://", "://me:"+password+"@", 1) }
	wheel := mustOpen(t, as("right"))
	checkFiles(t, wheel, first)
	if got := index.requests.Load(); got != 1 {
		t.Errorf("the index was asked %d times where the wheel is", got)
	}
	signature.Add(1)
	checkFiles(t, wheel, long)

	if _, err := open(t, Sources{Indexes: []string{as("hidden")}}); err == nil || strings.Contains(err.Error(), "hidden") {
		t.Errorf("got %v, want an error without the secret", err)
	}
}

func TestSameServer(t *testing.T) {
	for pair, want := range map[string]bool{
		"https://a.test/simple https://A.test:443/files": true,
		"http://a.test https://a.test":                   true,
		"https://a.test http://a.test":                   false,
		"https://a.test https://a.test:8443":             false,
		"https://a.test https://files.a.test":            false,
	} {
		a, b, _ := strings.Cut(pair, " ")
		index, _ := url.Parse(a)
		other, _ := url.Parse(b)
		if sameServer(index, other) != want {
			t.Errorf("%s: want %v", pair, want)
		}
	}
}

func TestPagesAndWheelsShareOneHTTP2Connection(t *testing.T) {
	resetState(t)
	send := sendFile(largeWheel(t))
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != 2 {
			t.Errorf("got %s", r.Proto)
		}
		if r.URL.Path == "/files/"+pure {
			send(w, r)
			return
		}
		fmt.Fprintf(w, `<base href="/files/"><a href="%s">toy</a>`, pure)
	}))
	var connections atomic.Int32
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	certs := filepath.Join(t.TempDir(), "certs.pem")
	write(t, certs, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	wheel, err := open(t, Sources{Indexes: []string{server.URL}, Connection: Connection{CertFile: certs}})
	if err != nil {
		t.Fatal(err)
	}
	checkFiles(t, wheel, first, long)
	if got := connections.Load(); got != 1 {
		t.Errorf("%d connections", got)
	}
}

func write(t *testing.T, name string, data []byte) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, data, 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestLocalWheels(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "100% #1")
	file := filepath.Join(dir, "files", pure)
	write(t, file, largeWheel(t))
	write(t, filepath.Join(dir, "simple", "toy", "index.html"), []byte(htmlPage))
	checkFiles(t, mustOpen(t, site.FileURL(filepath.Join(dir, "simple")).String()), first, long)

	remote := serveWheel(t, fmt.Sprintf(`<a href="%s">toy</a>`, site.FileURL(file)), nil)
	if _, err := open(t, Sources{Indexes: []string{remote.url}}); err == nil || !strings.Contains(err.Error(), "local file") {
		t.Errorf("for a link from the network to a local file, got %v", err)
	}
}

func TestWhichWheel(t *testing.T) {
	dir := t.TempDir()
	sources := Sources{FindLinks: []string{dir}}
	write(t, filepath.Join(dir, "toy-1.0.tar.gz"), nil)
	if _, err := open(t, sources); !errors.Is(err, ErrNoWheel) {
		t.Errorf("got %v", err)
	}
	for _, better := range []string{"cp310-cp310-win_amd64", "cp27-cp27m-manylinux1_x86_64", "cp36-cp36m-manylinux1_x86_64", "py2-none-any", "py3-none-any"} {
		tag := entry{"tag", better}
		write(t, filepath.Join(dir, "toy-1.0-"+better+".whl"), zipOf(t, zip.Store, tag))
		wheel, err := open(t, sources)
		if err != nil {
			t.Fatal(err)
		}
		checkFiles(t, wheel, tag)
	}
}
