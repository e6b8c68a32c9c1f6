// Package notebook finds what the magic's commands work on: a kernel's last failure, the bundle that was made from it, and the Jupyter
// server that serves the notebook.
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

// Kernel describes the kernel that runs the magic, as reported by the Python package.
type Kernel struct {
	// Journal is the kernel's journal folder. Dead is the journal folder of the notebook's previous kernel, if that kernel died.
	Journal, Dead string
	Python        string
	// Folder is the folder that contains the notebook.
	Folder string
	// Server is the file in which the Jupyter server describes itself, or empty.
	Server string
}

// Failure identifies a failure's journal, and the bundle made from it.
type Failure struct {
	Journal string `json:"journal"`
	// Bundle is the file, or empty if there is none.
	Bundle string `json:"bundle"`
	// Flags are the capture flags that the bundle was made with.
	Flags []string `json:"flags"`
	// Summary names the failure in a few words.
	Summary string `json:"summary"`
}

// record is the last failure that was bundled. It is stored in the kernel's journal folder, and deleted with it.
type record struct {
	Failure
	Digest string `json:"digest"`
	// After is the number of the last cell that had run when the bundle was made. A failure in a later cell is newer.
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

// LastDead returns the journal of this notebook's dead kernel, or else of the last dead kernel of any notebook. It returns "" if there is
// none.
func (k Kernel) LastDead() string {
	if home, err := dirs.Home(); err == nil && k.Dead == "" {
		return journal.LastDead(home)
	}
	return k.Dead
}

// LastFailure returns the failure that was bundled last, unless a cell has failed since.
func (k Kernel) LastFailure() Failure {
	var last record
	data, _ := os.ReadFile(k.recordFile()) // the file does not exist before the first bundle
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

// Remember records a bundle as the bundle of the last failure, and reports whether it did. A dead kernel's bundle is not recorded if a cell
// has failed in the current kernel.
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
