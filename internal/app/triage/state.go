package triage

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/python"
)

// This file saves results between calls. Losing them only costs time.

const (
	// After unfinishedMaxAge there may well be a newer release, so an unfinished triage starts over.
	unfinishedMaxAge = 3 * 24 * time.Hour
	// finishedMaxAge counts from the last use of the result.
	finishedMaxAge = 30 * 24 * time.Hour
)

// stateFile is a JSON file in reprobox's home folder.
type stateFile struct {
	path   string
	maxAge time.Duration
}

func stateFolder() (string, error) {
	home, err := dirs.Home()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(home, "triages")
	return folder, os.MkdirAll(folder, 0o700)
}

// stateFileFor returns the file for a key, which must be encodable as JSON.
func stateFileFor(keepsFinished bool, key ...any) (stateFile, error) {
	folder, err := stateFolder()
	// The version keeps a file from being read by a release that would misread it.
	encoded, _ := json.Marshal([]any{python.Version(), keepsFinished, key}) // plain data always encodes
	file := stateFile{filepath.Join(folder, fmt.Sprintf("%.10x.json", sha256.Sum256(encoded))), unfinishedMaxAge}
	if keepsFinished {
		file.maxAge = finishedMaxAge
	}
	return file, err
}

// bundle returns the path of the bundle that is saved with the file.
func (f stateFile) bundle() string { return f.path + bundle.Suffix }

// read decodes the file, and reports whether it exists, is recent enough and is valid.
func (f stateFile) read(into any) bool {
	info, err := os.Stat(f.path)
	if err != nil || time.Since(info.ModTime()) > f.maxAge {
		return false
	}
	for _, file := range []string{f.path, f.bundle()} {
		if f.maxAge == finishedMaxAge {
			_ = os.Chtimes(file, time.Time{}, time.Now()) // at worst the work is done again
		}
	}
	data, _ := os.ReadFile(f.path)
	return json.Unmarshal(data, into) == nil
}

func (f stateFile) write(value any) error {
	encoded, _ := json.Marshal(value) // plain data always encodes
	return atomicfile.WriteBytes(f.path, 0o600, encoded)
}

func (f stateFile) remove() {
	_ = os.Remove(f.path)
	_ = os.Remove(f.bundle())
}

// removeUnused deletes the files that are too old for any call to read.
func removeUnused() {
	folder, _ := stateFolder()
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > finishedMaxAge {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}
