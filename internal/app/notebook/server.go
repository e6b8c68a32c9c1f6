package notebook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/reprobox/reprobox/internal/base/dirs"
)

// server is what a Jupyter server writes about itself into its runtime folder.
type server struct {
	Hostname string `json:"hostname"`
	Port     int    `json:"port"`
	Secure   bool   `json:"secure"`
	BaseURL  string `json:"base_url"`
	Token    string `json:"token"`
	Root     string `json:"root_dir"`
	// ClassicRoot is Root, as Notebook 6 names it.
	ClassicRoot string `json:"notebook_dir"`
}

func readServer(file string) (server, error) {
	var s server
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	s.Root = cmp.Or(s.Root, s.ClassicRoot)
	return s, err
}

// Path asks a Jupyter server for the current path of a kernel's notebook. The kernel itself does not learn of a rename.
func Path(ctx context.Context, serverFile, kernelID string) (string, error) {
	s, err := readServer(serverFile)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.baseURL().JoinPath("api", "sessions").String(), nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "token "+s.Token)
	// A bare transport uses no proxy and follows no redirect, so the token is sent only to this server.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var sessions []struct {
		Path, Type string
		Kernel     struct{ ID string }
	}
	if err := json.NewDecoder(response.Body).Decode(&sessions); err != nil {
		return "", fmt.Errorf("the Jupyter server did not list its sessions: %s", response.Status)
	}
	for _, session := range sessions {
		path := filepath.Join(s.Root, filepath.FromSlash(session.Path))
		// Some editors give a session a made-up path.
		if _, err := os.Stat(path); err == nil && session.Kernel.ID == kernelID && session.Type == "notebook" {
			return path, nil
		}
	}
	return "", errors.New("the Jupyter server has no notebook for this kernel")
}

func (s server) baseURL() *url.URL {
	host, scheme := s.Hostname, "http"
	if host == "" || host == "*" || net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	if s.Secure {
		scheme = "https"
	}
	return &url.URL{Scheme: scheme, Host: net.JoinHostPort(host, strconv.Itoa(s.Port)), Path: cmp.Or(s.BaseURL, "/")}
}

// Link returns a file's path relative to the notebook's folder, or "" if the server may be unable to serve the file. A browser drops each
// ".." that leaves the server's root, so such a link could download a different file with the same name.
func (k Kernel) Link(file string) string {
	if link, inside := dirs.Within(realPath(k.Folder), realPath(file)); inside {
		return link
	}
	s, err := readServer(k.Server)
	if err != nil || s.Root == "" {
		return ""
	}
	folder, folderInside := dirs.Within(s.Root, k.Folder)
	served, fileInside := dirs.Within(realPath(s.Root), realPath(file))
	link, err := filepath.Rel(folder, served)
	if err != nil || !folderInside || !fileInside {
		return ""
	}
	return filepath.ToSlash(link)
}

func realPath(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	absolute, _ := filepath.Abs(cmp.Or(resolved, path))
	return absolute
}
