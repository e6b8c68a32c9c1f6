package notebook

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

func write(t *testing.T, file, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestALinkStaysUnderTheServersFolder(t *testing.T) {
	top := t.TempDir()
	root := filepath.Join(top, "root")
	server := write(t, filepath.Join(top, "server.json"), fmt.Sprintf(`{"root_dir": %q}`, root))
	for _, each := range []struct{ server, file, want string }{
		{"", "root/work/deep/a", "deep/a"},
		{"", "root/a", ""},
		{server, "root/a", "../a"},
		{server, "a", ""},
	} {
		kernel := Kernel{Folder: filepath.Dir(write(t, filepath.Join(root, "work", "a.ipynb"), "")), Server: each.server}
		if got := kernel.Link(write(t, filepath.Join(top, each.file), "")); got != each.want {
			t.Errorf("%+v: got %q", each, got)
		}
	}
}

func TestTheServerReportsAKernelsNotebook(t *testing.T) {
	jupyter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/user/api/sessions" || r.Header.Get("Authorization") != "token right" {
			http.Redirect(w, r, "/login", http.StatusFound)
			return
		}
		fmt.Fprint(w, `[{"path": "a.ipynb", "type": "notebook", "kernel": {"id": "1"}}, {"path": "b.ipynb", "type": "notebook", "kernel": {"id": "2"}}]`)
	}))
	defer jupyter.Close()
	host, port, _ := net.SplitHostPort(jupyter.Listener.Addr().String())
	root := t.TempDir()
	write(t, filepath.Join(root, "a.ipynb"), "")
	for token, want := range map[string]string{"right": write(t, filepath.Join(root, "b.ipynb"), ""), "wrong": ""} {
		described := fmt.Sprintf(`{"hostname": %q, "port": %s, "base_url": "/user/", "token": %q, "root_dir": %q}`, host, port, token, root)
		if got, err := Path(t.Context(), write(t, filepath.Join(root, "server.json"), described), "2"); got != want {
			t.Errorf("with the %s token: got %q (%v), want %q", token, got, err, want)
		}
	}
}
