package journal

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
)

// Abandoned reports whether a journal belongs to a kernel that is no longer running.
// python/reprobox/_watching/_store.py holds the lock for as long as its process lives.
func Abandoned(dir string) bool {
	lock := flock.New(filepath.Join(dir, "lock"), flock.SetFlag(os.O_RDWR))
	defer lock.Close()
	free, err := lock.TryLock()
	return free && err == nil
}

// LastDead returns the journal folder of the kernel that died last, or "".
func LastDead(home string) string {
	for _, dir := range AllAbandoned(home) {
		if session, err := Read(dir); err == nil && session.Death(nil) != nil {
			return dir
		}
	}
	return ""
}

// AllAbandoned returns the journal folders of the kernels that are no longer running, newest first.
func AllAbandoned(home string) (dirs []string) {
	root := filepath.Join(home, "journals")
	entries, _ := os.ReadDir(root) // no folder, no journals
	type dated struct {
		dir  string
		info os.FileInfo
	}
	var journals []dated
	for _, entry := range entries {
		dir := filepath.Join(root, entry.Name())
		if info, err := os.Stat(filepath.Join(dir, "journal.jsonl")); err == nil && Abandoned(dir) {
			journals = append(journals, dated{dir, info})
		}
	}
	slices.SortFunc(journals, func(a, b dated) int { return b.info.ModTime().Compare(a.info.ModTime()) })
	for _, each := range journals {
		dirs = append(dirs, each.dir)
	}
	return dirs
}
