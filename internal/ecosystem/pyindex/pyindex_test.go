package pyindex

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var pages = map[string]string{
	"json": `{"files": [
		{"filename": "my_pkg-1.10-py3-none-any.whl", "upload-time": "2024-03-09T00:00:00.123456Z", "yanked": false},
		{"filename": "My.Pkg-1.10.tar.gz", "upload-time": "2024-03-01T00:00:00Z", "yanked": true},
		{"filename": "my-pkg-1.9.post1.zip", "yanked": "broken"},
		{"filename": "my-pkg-1.10rc10.tar.gz", "upload-time": null},
		{"filename": "my-pkg-1.10rc2.tar.gz"},
		{"filename": "my-pkg-latest.tar.gz"}, {"filename": "my_pkg-3.0.win32.exe"}, {"filename": "my-pkg-extra-4.0.tar.gz"}]}`,
	"html": `<!DOCTYPE html><link href="my_pkg-9.0.zip">
		<a href="/whl/my_pkg-2.1.0%2Bcu118-cp311-cp311-linux_x86_64.whl#sha256=00">a</a><br>
		<a href="../my_pkg-2.1.0+cpu-cp311-cp311-linux_x86_64.whl?x=1" data-upload-time="2024-05-01T00:00:00Z">b</a>
		<a href="my_pkg-2.0.tar.gz" data-yanked="">c</a><a>d</a>`,
	"variants": `{"files": [
		{"filename": "my_pkg-1.0.tar.gz", "upload-time": "2024-01-01T00:00:00Z", "yanked": true},
		{"filename": "my_pkg-1.0.0-py3-none-any.whl", "upload-time": "2024-01-02T00:00:00Z"},
		{"filename": "my_pkg-1.0.1.zip"}, {"filename": "my_pkg-1.1.zip"}, {"filename": "my_pkg-10.0rc1.zip"}, {"filename": "my_pkg-10.0.0RC1-py3-none-any.whl"}]}`,
	"torn": `{"files": [{"filename": "my_pkg-1.0.tar.gz"}`,
}

const fromHTML = "2.0 yanked, 2.1.0 05-01..05-01"

// resetState clears the pages cached by earlier tests, whose ports may be in use again.
func resetState(t *testing.T) {
	t.Setenv("NETRC", filepath.Join(t.TempDir(), "netrc"))
	listed.slots.Clear()
}

// serve starts indexes that are named for what they answer: a page, or a status.
func serve(t *testing.T) string {
	resetState(t)
	var flaked atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		index, rest, _ := strings.Cut(r.URL.Path[1:], "/")
		if rest != "my-pkg/" {
			t.Errorf("unexpected request for %s", r.URL)
		}
		switch _, password, _ := r.BasicAuth(); {
		case index == "flaky" && !flaked.Swap(true):
			index = "503"
		case index == "private" && password != "right":
			index = "401"
		case index == "flaky" || index == "private":
			index = "html"
		}
		if status, err := strconv.Atoi(index); err == nil {
			w.WriteHeader(status)
		} else if strings.HasPrefix(pages[index], "{") {
			w.Header().Set("Content-Type", "application/vnd.pypi.simple.v1+json")
		}
		_, _ = io.WriteString(w, pages[index])
	}))
	t.Cleanup(server.Close)
	return server.URL + "/"
}

func releases(t *testing.T, sources Sources) string {
	found, err := sources.Releases(t.Context(), "my-pkg")
	if err != nil {
		return "error: " + err.Error()
	}
	var all []string
	for _, r := range found {
		text := r.Version.String()
		if !r.Uploaded.IsZero() {
			text += fmt.Sprintf(" %s..%s", r.Uploaded.Format(time.DateOnly)[5:], r.LastUploaded.Format(time.DateOnly)[5:])
		}
		if r.Yanked {
			text += " yanked"
		}
		all = append(all, text)
	}
	return strings.Join(all, ", ")
}

func TestReleases(t *testing.T) {
	root := serve(t)
	failed := func(index, why string) string {
		return "error: listing releases at " + root + index + "/my-pkg/: " + why
	}
	for indexes, want := range map[string]string{
		"json":         "1.9.post1 yanked, 1.10rc2, 1.10rc10, 1.10 03-01..03-09",
		"html":         fromHTML,
		"variants":     "1.0 01-01..01-02, 1.0.1, 1.1, 10.0rc1",
		"html json":    fromHTML,
		"404 403 html": fromHTML,
		"flaky":        fromHTML,
		"404":          "",
		"403 404":      failed("403", "the server answered 403 Forbidden"),
		"401 html":     failed("401", "the server answered 401 Unauthorized"),
		"500 html":     failed("500", "the server answered 500 Internal Server Error"),
		"torn":         failed("torn", "unexpected EOF"),
	} {
		var sources Sources
		for index := range strings.FieldsSeq(indexes) {
			sources.Indexes = append(sources.Indexes, root+index)
		}
		if got := releases(t, sources); got != want {
			t.Errorf("%s: got %q, want %q", indexes, got, want)
		}
	}
}

func TestMergedIndexes(t *testing.T) {
	root := serve(t)
	for indexes, want := range map[string]string{
		"html 404 variants": "1.0 01-01..01-02, 1.0.1, 1.1, " + fromHTML + ", 10.0rc1",
		"403 html 403":      fromHTML,
		"html 401":          "error: listing releases at " + root + "401/my-pkg/: the server answered 401 Unauthorized",
	} {
		sources := Sources{Merged: true}
		for index := range strings.FieldsSeq(indexes) {
			sources.Indexes = append(sources.Indexes, root+index)
		}
		if got := releases(t, sources); got != want {
			t.Errorf("%s: got %q, want %q", indexes, got, want)
		}
	}
}

func TestCredentialsOutsideTheURL(t *testing.T) {
	root, elsewhere := serve(t), serve(t)
	private, empty := root+"private", root+"404"
	inAddress := strings.Replace(private, "://", "://login:right@", 1)
	right, wrong := url.UserPassword("login", "right"), url.UserPassword("login", "hidden")
	type logins = map[string]*url.Userinfo
	for name, c := range map[string]struct {
		indexes []string
		logins  logins
		want    string
	}{
		"its own":            {[]string{empty, private}, logins{empty: wrong, private: right}, fromHTML},
		"its server's":       {[]string{empty, private}, logins{empty: right}, fromHTML},
		"the address's wins": {[]string{inAddress}, logins{inAddress: wrong}, fromHTML},
		"another server's":   {[]string{elsewhere + "404", private}, logins{elsewhere + "404": right}, "401 Unauthorized"},
		"a wrong one":        {[]string{private}, logins{private: wrong}, "401 Unauthorized"},
	} {
		if got := releases(t, Sources{Indexes: c.indexes, Credentials: c.logins}); !strings.HasSuffix(got, c.want) || strings.Contains(got, "hidden") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCredentials(t *testing.T) {
	index := serve(t) + "private"
	as := func(password string) string { return strings.Replace(index, "://", "://login:"+password+"@", 1) }
	for _, address := range []string{as("hidden"), as("hidden%"), index + "?token=hidden"} {
		if got := releases(t, Sources{Indexes: []string{address}}); !strings.HasPrefix(got, "error: ") || strings.Contains(got, "hidden") {
			t.Errorf("%s: got %q, want an error without the secret", address, got)
		}
	}
	if got := releases(t, Sources{Indexes: []string{as("right")}}); got != fromHTML {
		t.Errorf("with credentials in the URL, got %q", got)
	}
	if err := os.WriteFile(os.Getenv("NETRC"), []byte("machine 127.0.0.1 login a password right\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := releases(t, Sources{Indexes: []string{index}}); got != fromHTML {
		t.Errorf("with credentials in netrc, got %q", got)
	}
}

func TestFindLinksAddToALocalIndex(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "my-pkg"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"my-pkg/index.html": pages["html"], "my_pkg-3.0-1-py3-none-any.whl": "", "other-4.0.tar.gz": ""} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got := releases(t, Sources{Indexes: []string{dir}, FindLinks: []string{dir, filepath.Join(dir, "missing")}}); got != fromHTML+", 3.0" {
		t.Errorf("got %q", got)
	}
}

func TestAPageIsCachedButAFailureIsNot(t *testing.T) {
	resetState(t)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, pages["html"])
	}))
	defer server.Close()
	sources := Sources{Indexes: []string{server.URL}}
	if got := releases(t, sources); !strings.Contains(got, "401") {
		t.Fatalf("got %q, want the refusal", got)
	}
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			if got := releases(t, sources); got != fromHTML {
				t.Errorf("got %q", got)
			}
		})
	}
	all.Wait()
	if got := requests.Load(); got != 2 {
		t.Errorf("%d requests, want 2", got)
	}
}

func TestSupports(t *testing.T) {
	for file, want := range map[File]string{
		{Filename: "a-1-py2.py3-none-any.whl"}:                       "3.8 3.10 3.12",
		{Filename: "a-1-py3-none-any.whl", Python: ">=3.10.2,<3.12"}: "3.10",
		{Filename: "a-1-py310-none-any.whl"}:                         "3.10 3.12",
		{Filename: "a-1-2-cp310-cp310-win32.whl"}:                    "3.10",
		{Filename: "a-1-cp39-abi3-win32.whl"}:                        "3.10 3.12",
		{Filename: "a-1-pp310-pypy310_pp73-win32.whl"}:               "",
		{Filename: "a-1-py3.whl"}:                                    "",
		{Filename: "a-1.zip"}:                                        "3.8 3.10 3.12",
		{Filename: "a-1.zip", Python: "<3.9"}:                        "3.8",
	} {
		release := Group("a", []File{file})[0]
		got := slices.DeleteFunc([]string{"3.8", "3.10", "3.12"}, func(python string) bool { return !release.Supports(python) })
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", file.Filename, got, want)
		}
	}
}

func TestTheSourceOfACompiledPackageSupportsNoPython(t *testing.T) {
	releases := Group("a", []File{{Filename: "a-1.tar.gz"}, {Filename: "a-2-cp310-cp310-win32.whl"}})
	if releases[0].Buildable || releases[0].Supports("3.10") {
		t.Errorf("a 1 is treated as buildable: %+v", releases[0])
	}
}

func TestAnotherPlatformsWheelDoesNotCountForAPython(t *testing.T) {
	release := Group("toy", []File{{Filename: "toy-1.0-cp39-cp39-win_amd64.whl"}, {Filename: "toy-1.0-cp38-cp38-manylinux1_x86_64.whl"}})[0]
	here := release.On("linux", "amd64")
	if here.Supports("3.9") || !here.Supports("3.8") || !release.Supports("3.9") {
		t.Errorf("on Linux it has %v, of %v", here.wheels, release.wheels)
	}
}
