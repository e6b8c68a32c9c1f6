// Package lastgood keeps, for each notebook, the last few environments in which its cells ran.
package lastgood

import (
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

const kept = 5

func file(home string, session *journal.Session) string {
	return filepath.Join(home, "last-good", hash(session.WorkDir+"\x00"+session.Source.Name)+".json")
}

func hash(text string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.TrimSpace(text))))
}

// describe goes by the journal alone, since the packages on disk may have changed since.
func describe(session *journal.Session) schemas.GoodRun {
	run := schemas.GoodRun{Clean: true, Cells: []string{}}
	run.Time = time.Unix(int64(session.Time), 0).UTC()
	run.Packages = map[string]string{}
	run.Environment = maps.Clone(session.Environment)
	run.Fingerprint = schemas.Fingerprint{Python: session.Python, Devices: []schemas.Device{}, Probes: []schemas.Probe{}}
	maps.DeleteFunc(run.Environment, func(name, _ string) bool { return !envvars.Allowed(name) })
	for _, change := range session.Changes {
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
		} else if !strings.Contains(cell.Source, "reprobox") || strings.HasPrefix(cell.Source, "%%") {
			run.Cells = append(run.Cells, hash(cell.Code))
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

// Remember records a session that is ending, on a machine.
func Remember(home string, session *journal.Session, machine schemas.Fingerprint) error {
	run, name := describe(session), file(home, session)
	if len(run.Cells) == 0 {
		return nil
	}
	run.Fingerprint = machine
	// One environment has one record, so that a week of failing runs does not push out the good one.
	var runs []schemas.GoodRun
	for _, other := range read(name) {
		if !sameEnvironment(other, run) {
			runs = append(runs, other)
			continue
		}
		run.Cells = slices.Compact(slices.Sorted(slices.Values(append(run.Cells, other.Cells...))))
		run.Clean = run.Clean || other.Clean
	}
	data, err := json.Marshal(append([]schemas.GoodRun{run}, runs[:min(len(runs), kept-1)]...))
	if err == nil {
		err = os.MkdirAll(filepath.Dir(name), 0o700)
	}
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(name, 0o600, data)
}

// Find returns the newest environment in which the cell that fails now ran well or, if the cell has
// been edited, another one in which all of the notebook did. Kernels that were killed count too.
func Find(home string, session *journal.Session, cell int) *schemas.LastGood {
	runs, now := read(file(home, session)), describe(session)
	for _, dir := range journal.AllAbandoned(home) {
		if other, err := journal.Read(dir); err == nil && file(home, other) == file(home, session) && other.Time < session.Time {
			runs = append(runs, describe(other))
		}
	}
	slices.SortStableFunc(runs, func(a, b schemas.GoodRun) int { return b.Time.Compare(a.Time) })
	ran := func(run schemas.GoodRun) bool { return slices.Contains(run.Cells, hash(session.Cells[cell-1].Code)) }
	other := func(run schemas.GoodRun) bool { return !maps.Equal(run.Packages, now.Packages) }
	for _, fits := range []func(schemas.GoodRun) bool{
		func(run schemas.GoodRun) bool { return ran(run) && other(run) },
		ran,
		func(run schemas.GoodRun) bool {
			return run.Clean && other(run) && session.Source.Name != "" && len(run.Cells) > 0
		},
	} {
		if at := slices.IndexFunc(runs, fits); at >= 0 {
			return &runs[at].LastGood
		}
	}
	return nil
}
