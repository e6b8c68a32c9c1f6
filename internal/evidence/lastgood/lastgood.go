// Package lastgood records, for each notebook or command, the last few environments in which its cells succeeded, and
// the environments of the Python programs that those cells started.
package lastgood

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/base/atomicfile"
	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

const maxRecords = 5

func file(home string, session *journal.Session) string {
	return filepath.Join(home, "last-good", hash(session.WorkDir+"\x00"+session.Source.Name)+".json")
}

func hash(text string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.TrimSpace(text))))
}

// programHash identifies a program that a cell started. It is stored with the hashes of the cells, and distinguishes the project's
// environment from the environments of tools such as Poetry, wherever their folders are.
func programHash(cell journal.Cell, child *journal.Child) string {
	return hash(cell.Code + "\x00" + child.Program())
}

// describe uses only the journal, because the packages on disk may have changed since the session.
func describe(session *journal.Session) schemas.GoodRun {
	isOwn, changes := session.EnvironmentChild == nil, session.Changes
	if !isOwn {
		changes = session.EnvironmentChild.Changes
	}
	run := schemas.GoodRun{Clean: isOwn, Cells: []string{}}
	run.Time = time.Unix(int64(session.Time), 0).UTC()
	run.Packages = map[string]string{}
	run.Environment = maps.Clone(session.Environment)
	run.Fingerprint = schemas.Fingerprint{Python: session.Python, Devices: []schemas.Device{}, Probes: []schemas.Probe{}}
	maps.DeleteFunc(run.Environment, func(name, _ string) bool { return !envvars.Allowed(name) })
	for _, change := range changes {
		if change.Installed != nil {
			clear(run.Packages)
		}
		for _, folder := range change.Installed {
			if name, version := site.SplitMetadataName(folder); pep508.Pinnable(name, version) {
				run.Packages[name] = version
			}
		}
	}
	for _, cell := range session.Cells {
		if cell.End == nil || cell.End.Outcome != schemas.CellOK {
			run.Clean = false
		} else if isOwn && (!strings.Contains(cell.Source, "reprobox") || strings.HasPrefix(cell.Source, "%%")) {
			run.Cells = append(run.Cells, hash(cell.Code))
		}
	}
	for _, child := range session.Children {
		if cell := session.CellOf(child); cell > 0 && !child.Forked() && child.Prefix == session.Prefix && child.ExitedCleanly() {
			run.Cells = append(run.Cells, programHash(session.Cells[cell-1], child))
		}
	}
	run.Cells = slices.Compact(slices.Sorted(slices.Values(run.Cells)))
	return run
}

func read(name string) (runs []schemas.GoodRun) {
	data, _ := os.ReadFile(name)
	_ = json.Unmarshal(data, &runs) // an unreadable record counts as none
	return runs
}

func sameEnvironment(a, b schemas.GoodRun) bool {
	return maps.Equal(a.Packages, b.Packages) && maps.Equal(a.Environment, b.Environment) &&
		a.Fingerprint.Driver == b.Fingerprint.Driver && a.Fingerprint.Python == b.Fingerprint.Python
}

// Remember records a session that is ending. environments has the session once for each Python environment that it used.
func Remember(home string, environments []*journal.Session, fingerprint func(*journal.Session) schemas.Fingerprint) error {
	name := file(home, environments[0])
	runs, changed := read(name), false
	for _, session := range environments {
		if run := describe(session); len(run.Cells) > 0 {
			run.Fingerprint = fingerprint(session)
			runs, changed = add(runs, run), true
		}
	}
	if !changed {
		return nil
	}
	data, err := json.Marshal(runs[:min(len(runs), maxRecords*len(environments))])
	if err == nil {
		err = os.MkdirAll(filepath.Dir(name), 0o700)
	}
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(name, 0o600, data)
}

// add puts a run first. Runs in the same environment are merged, so that a week of failing runs does not push out the last good run.
func add(runs []schemas.GoodRun, run schemas.GoodRun) []schemas.GoodRun {
	var others []schemas.GoodRun
	for _, other := range runs {
		if !sameEnvironment(other, run) {
			others = append(others, other)
			continue
		}
		run.Cells = slices.Compact(slices.Sorted(slices.Values(append(run.Cells, other.Cells...))))
		run.Clean = run.Clean || other.Clean
	}
	return append([]schemas.GoodRun{run}, others...)
}

// Find returns the newest environment in which the failing cell succeeded, preferring one with different packages. If the cell has been
// edited since, it returns a different environment in which the whole notebook succeeded. Kernels that were killed count too.
// child is the process that failed, or nil. If it has its own environment, only environments in which its program succeeded count.
func Find(home string, session *journal.Session, cell int, child *journal.Child) *schemas.LastGood {
	runs, now := read(file(home, session)), describe(session)
	for _, dir := range journal.AllAbandoned(home) {
		if other, err := journal.Read(dir); err == nil && file(home, other) == file(home, session) && other.Time < session.Time {
			runs = append(runs, describe(other))
		}
	}
	slices.SortStableFunc(runs, func(a, b schemas.GoodRun) int { return b.Time.Compare(a.Time) })
	failing, isOwn, child := session.Cells[cell-1], session.EnvironmentChild == nil, cmp.Or(session.EnvironmentChild, child.Interpreter())
	ran := func(run schemas.GoodRun) bool {
		return isOwn && slices.Contains(run.Cells, hash(failing.Code)) || child != nil && slices.Contains(run.Cells, programHash(failing, child))
	}
	other := func(run schemas.GoodRun) bool { return !maps.Equal(run.Packages, now.Packages) }
	for _, fits := range []func(schemas.GoodRun) bool{
		func(run schemas.GoodRun) bool { return ran(run) && other(run) },
		ran,
		func(run schemas.GoodRun) bool {
			return isOwn && run.Clean && other(run) && session.Source.Name != "" && len(run.Cells) > 0
		},
	} {
		if at := slices.IndexFunc(runs, fits); at >= 0 {
			return &runs[at].LastGood
		}
	}
	return nil
}
