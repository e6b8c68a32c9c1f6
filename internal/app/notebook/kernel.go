// Package notebook knows what the magic's commands work on: a kernel's last failure, the bundle that was made of it,
// and the Jupyter server that shows the notebook.
package notebook

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/capture"
	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/machine/journal"
)

// Kernel is what the Python package knows of the kernel that runs the magic.
type Kernel struct {
	// Journal is its journal's folder. Dead is that of the notebook's previous kernel, if that died.
	Journal, Dead string
	Python        string
	// Folder is the notebook's.
	Folder string
	// Server is the file in which the Jupyter server describes itself, or empty.
	Server string
}

// Failure is where a failure is recorded, and what has been made of it.
type Failure struct {
	Journal string `json:"journal"`
	// Bundle is the file, or empty if there is none.
	Bundle string `json:"bundle"`
	// Flags are those of capture that made it.
	Flags []string `json:"flags"`
	// Summary names the failure in a few words.
	Summary string `json:"summary"`
}

// record is the last failure that was bundled. It lives and goes with the kernel's journal.
type record struct {
	Failure
	Digest string `json:"digest"`
	// After is the number of the last cell that had run by then. A failure in a later one is newer.
	After int `json:"after"`
}

func (k Kernel) recordFile() string { return filepath.Join(k.Journal, "last-bundle.json") }

// Newest returns the journal with the newest failure.
func (k Kernel) Newest() string {
	if k.Dead != "" && capture.LastFailedCell(k.Journal) == 0 {
		return k.Dead
	}
	return k.Journal
}

// LastDead returns the journal of this notebook's dead kernel, or else of any notebook's. It is empty if none has died.
func (k Kernel) LastDead() string {
	if home, err := dirs.Home(); err == nil && k.Dead == "" {
		return journal.LastDead(home)
	}
	return k.Dead
}

// LastFailure returns the one that was bundled last, unless a cell has failed since.
func (k Kernel) LastFailure() Failure {
	var last record
	data, _ := os.ReadFile(k.recordFile()) // there is none before the first bundle
	if k.Journal == "" || json.Unmarshal(data, &last) != nil || capture.LastFailedCell(k.Journal) > last.After {
		return Failure{Journal: k.Newest()}
	}
	if digestOf(last.Bundle) != last.Digest { // it was deleted or overwritten
		last.Bundle = ""
	}
	return last.Failure
}

func digestOf(file string) string {
	b, err := bundle.Open(file)
	if err != nil {
		return ""
	}
	defer b.Close()
	return b.Digest
}

// Remember records a bundle as that of the last failure, and reports whether it is: a death is not, after a newer failure.
func (k Kernel) Remember(failure Failure, digest string) bool {
	session, err := journal.Read(k.Journal)
	failed := capture.LastFailedCell(k.Journal)
	if err != nil || failure.Journal != k.Journal && failed > 0 {
		return false
	}
	last := record{Failure: failure, Digest: digest, After: failed}
	for _, cell := range session.Cells[failed:] {
		if cell.End != nil {
			last.After = cell.Number
		}
	}
	data, _ := json.Marshal(last) // plain data always encodes
	return atomicfile.WriteBytes(k.recordFile(), 0o600, data) == nil
}
