package git

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAReleaseFindsItsTag(t *testing.T) {
	for _, each := range []struct{ name, version, tags, want string }{
		{"networkx", "3.0", "networkx-3.0rc1 networkx-3.0 networkx-3.0b1", "networkx-3.0"},
		{"keras", "3.0.0", "v3.0.1 v3.0", "v3.0"},
		{"h5py", "3.1.0", "h5py-3.1.0", "h5py-3.1.0"},
		{"sqlalchemy", "1.4.0", "rel_1_4_0b1 rel_1_4_0", "rel_1_4_0"},
		{"jax", "0.4.24", "jaxlib-v0.4.24 jax-v0.4.24", "jax-v0.4.24"},
		{"langchain-core", "0.3.1", "v0.3.1 langchain==0.3.1 langchain-core==0.3.1", "langchain-core==0.3.1"},
		{"core", "1.0", "hardcore-1.0 v1.0", "v1.0"},
		{"polars", "1.0.0", "rs-1.0.0 py-1.0.0", "py-1.0.0"},
		{"app", "1.0", "one-1.0 two-1.0 v1.0.1", ""},
	} {
		if got := tagOf(strings.Fields(each.tags), each.name, each.version); got != each.want {
			t.Errorf("%s %s among %s: %q", each.name, each.version, each.tags, got)
		}
	}
}

func TestACommitNamesItsPullRequest(t *testing.T) {
	const github, gitlab, gitea = "https://github.com/o/r", "https://gitlab.com/o/r", "https://git.example.org/o/r"
	for _, each := range []struct{ home, subject, body, want string }{
		{github, "Backport (#5) of a fix (#9)", "", github + "/pull/9"},
		{github, "Merge pull request #4 from a/b", "", github + "/pull/4"},
		{github, "Fix #4", "", ""},
		{"", "Fix (#4)", "Pull Request resolved: " + github + "/pull/8\n", github + "/pull/8"},
		{gitlab, "Merge branch 'a'", "See merge request o/r!3", gitlab + "/-/merge_requests/3"},
		{gitlab, "Fix (#4)", "", ""},
		{gitea, "Merge pull request 'Fix' (#2) from a into main", "", gitea + "/pulls/2"},
	} {
		if got := (Commit{Subject: each.subject, Body: each.body}).PullRequest(each.home); got != each.want {
			t.Errorf("%q: %q", each.subject, got)
		}
	}
}

func TestAWebURLHasNoCredentials(t *testing.T) {
	for _, remote := range []string{"https://user:secret@host/o/r.git", "ssh://git@host:2222/o/r"} {
		if got := webURL(remote); got != "https://host/o/r" {
			t.Errorf("%s: %s", remote, got)
		}
	}
}

func TestAnAnonymousGitKeepsOnlyConnectionSettings(t *testing.T) {
	settings := filepath.Join(t.TempDir(), "settings")
	const text = `[http]
proxy = http://proxy.example
extraHeader = Authorization: secret
[credential]
helper = secret
[url "https://secret@forge.example/"]
insteadOf = https://forge.example/
[url "https://mirror.example/"]
insteadOf = https://other.example/
`
	if err := os.WriteFile(settings, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GIT_CONFIG_GLOBAL", settings)
	t.Setenv("GIT_CONFIG_PARAMETERS", "'http.cookiefile=secret'")
	list := exec.Command("git", "config", "--list")
	list.Dir = t.TempDir()
	var hidesCredentials bool
	if list.Env, hidesCredentials = AnonymousVariables(t.Context(), list.Dir); !hidesCredentials {
		t.Error("it found no credentials")
	}
	out, err := list.Output()
	if got := string(out); err != nil || strings.Contains(got, "secret") || !strings.Contains(got, "proxy.example") || !strings.Contains(got, "mirror.example") {
		t.Errorf("got %q, %v", got, err)
	}
}
