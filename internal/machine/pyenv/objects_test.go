package pyenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// descends treats a commit's name as its history.
var descends = strings.HasPrefix

func scratchWith(t *testing.T, files map[string]string) *os.Root {
	t.Helper()
	root, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	for name, text := range files {
		if root.MkdirAll(filepath.Dir(name), 0o700) != nil || root.WriteFile(name, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", name)
		}
	}
	return root
}

func TestObjectsGoOnlyToDescendants(t *testing.T) {
	store := objectStore(t.TempDir())
	for _, commit := range []string{"ab", "a", "abx"} {
		if err := store.save(commit, scratchWith(t, map[string]string{"reuse/one.o": commit}), nil); err != nil {
			t.Fatal(err)
		}
	}
	for commit, want := range map[string]string{"abc": "ab", "abxy": "abx", "ac": "a", "z": ""} {
		if got := store.nearest(commit, descends); got != want {
			t.Errorf("%s gets the objects of %q, not of %q", commit, got, want)
		}
	}
	for i := range 2 * keptBuilds {
		if err := store.save(fmt.Sprint(i), scratchWith(t, map[string]string{"reuse/one.o": "x"}), nil); err != nil {
			t.Fatal(err)
		}
	}
	if kept := store.commits(); len(kept) != keptBuilds {
		t.Errorf("it keeps %v", kept)
	}
}

func TestABuildGetsACopyAndTheTimesOfUnchangedFiles(t *testing.T) {
	store, then := objectStore(t.TempDir()), time.Unix(1e9, 0)
	first := scratchWith(t, map[string]string{"project/same.c": "1", "project/other.c": "1", "reuse/one.o": "compiled"})
	sources, err := listSources(first)
	for _, name := range append(sources, "reuse/one.o") {
		if err != nil || first.Chtimes(name, then, then) != nil {
			t.Fatal(name, err)
		}
	}
	if err := store.save("a", first, sources); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		next := scratchWith(t, map[string]string{"project/same.c": "1", "project/other.c": "2"})
		if err := store.restore("a", next); err != nil {
			t.Fatal(err)
		}
		for name, isOld := range map[string]bool{"project/same.c": true, "project/other.c": false, "reuse/one.o": true} {
			if info, err := next.Stat(name); err != nil || info.ModTime().Equal(then) != isOld {
				t.Errorf("%s: %v, %v", name, info, err)
			}
		}
		if data, _ := next.ReadFile("reuse/one.o"); string(data) != "compiled" || next.WriteFile("reuse/one.o", []byte("planted"), 0o600) != nil {
			t.Errorf("the object is %q", data)
		}
	}
}

func TestALinkInPlaceOfTheObjectsIsNotFollowed(t *testing.T) {
	store, scratch := objectStore(t.TempDir()), scratchWith(t, nil)
	if err := os.Symlink(scratchWith(t, map[string]string{"key": "private"}).Name(), filepath.Join(scratch.Name(), reuseFolder)); err != nil {
		t.Skip(err)
	}
	if err := store.save("a", scratch, nil); err != nil || store.commits() != nil {
		t.Errorf("saved %v, %v", store.commits(), err)
	}
}
