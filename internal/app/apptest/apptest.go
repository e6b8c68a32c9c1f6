// Package apptest gives command tests their own state and cache folders, and a bundle to work on.
package apptest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/sharing/source"
	"github.com/reprobox/reprobox/schemas"
)

// Bug is the bundle that NewUser leaves in the working folder: a ValueError with toy 2.0, which had worked with toy 1.0.
const Bug = "bug.reprobox.tar.gz"

// NewUser moves a test into an empty folder, with its own state and cache.
// It writes Bug there, and returns the untrusted key that signed it.
func NewUser(t *testing.T) schemas.Key {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("REPROBOX_HOME", t.TempDir())
	t.Setenv("REPROBOX_CACHE", t.TempDir())
	reporter, err := bundle.LoadKey(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	const code = "import toy\ntoy.run()"
	contents := bundle.Contents{
		Cells: []schemas.Cell{{Number: 1, Source: code, Code: code, Outcome: schemas.CellFailed}},
		Description: schemas.Description{
			WorkDir:  "/work",
			Failure:  schemas.Failure{Kind: schemas.Exception, Type: "ValueError", Message: "no good", Cell: 1},
			Packages: []schemas.Package{{Name: "toy", Version: "2.0", Use: schemas.Imported}},
			LastGood: &schemas.LastGood{Packages: map[string]string{"toy": "1.0"}},
		},
	}
	if _, err := bundle.Write(Bug, contents, reporter); err != nil {
		t.Fatal(err)
	}
	return reporter.Describe()
}

// Opener opens bundles as a non-interactive command does.
func Opener(t *testing.T) source.Opener {
	return func(name string) (*source.Source, error) { return source.Open(t.Context(), name, nil) }
}

// Open opens a bundle for the rest of a test.
func Open(t *testing.T, name string) *source.Source {
	t.Helper()
	b, err := Opener(t)(name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.Close() })
	return b
}

// WriteFile writes a file, and the folders above it.
func WriteFile(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}
