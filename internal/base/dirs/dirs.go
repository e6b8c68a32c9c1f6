// Package dirs says where reprobox keeps its state and its cache.
package dirs

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/reprobox/reprobox/internal/base/hint"
)

// Home returns the folder for keys and journals. python/reprobox/_watching/_store.py makes the same choice.
func Home() (string, error) {
	if dir := os.Getenv("REPROBOX_HOME"); dir != "" {
		return filepath.Abs(dir)
	}
	variable, underHome := "XDG_STATE_HOME", ".local/state"
	switch runtime.GOOS {
	case "windows":
		variable = "LOCALAPPDATA"
	case "darwin":
		variable, underHome = "", "Library/Application Support"
	}
	if base := os.Getenv(variable); base != "" {
		return filepath.Join(base, "reprobox"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", hint.Add(fmt.Errorf("finding a folder for keys and journals: %w", err), "set REPROBOX_HOME")
	}
	return filepath.Join(home, underHome, "reprobox"), nil
}

// Cache returns the folder for environments and downloads.
func Cache() (string, error) {
	if dir := os.Getenv("REPROBOX_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	base, err := os.UserCacheDir()
	if err != nil {
		return "", hint.Add(fmt.Errorf("finding a folder for environments: %w", err), "set REPROBOX_CACHE")
	}
	return filepath.Join(base, "reprobox"), nil
}

// Within returns a path relative to a folder, with forward slashes, if it is inside it.
func Within(folder, path string) (string, bool) {
	rel, err := filepath.Rel(folder, path)
	return filepath.ToSlash(rel), err == nil && filepath.IsLocal(rel)
}

// RemoveAll deletes a folder, even if a run has removed the permissions of folders inside it.
func RemoveAll(folder string) error {
	if os.RemoveAll(folder) == nil {
		return nil
	}
	_ = filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(folder)
}
