package bisect

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/schemas"
)

// After this long, an unfinished bisection's machine and index may be others.
const recordLife = 14 * 24 * time.Hour

// record is the file of an unfinished bisection's runs, a line for each.
type record struct {
	name    string
	earlier []schemas.BisectRecord
	writing sync.Mutex
}

// openRecord reads what an interrupted bisection of the same bundle, with the same options for its runs, has left.
func openRecord(digest string, options Options) (*record, error) {
	home, err := dirs.Home()
	if err != nil {
		return nil, err
	}
	o, hash := options.Replay, sha256.New()
	fmt.Fprintf(hash, "%q\n", []any{digest, o.With, o.Env, o.Unset, o.Python, o.On, o.Device, fmt.Sprint(o.Pins, o.AllowBuild, o.AllowNetwork, o.NoSandbox, o.Timeout, o.MaxMemory, o.MaxOutput)})
	for _, name := range slices.Concat(o.With, options.Versions) {
		if info, err := os.Stat(name); err == nil { // a wheel may be built again under its name
			fmt.Fprintln(hash, info.Size(), info.ModTime().UnixNano())
		}
	}
	folder := filepath.Join(home, "bisections")
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > recordLife {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
	r := &record{name: filepath.Join(folder, fmt.Sprintf("%.10x.jsonl", hash.Sum(nil)))}
	data, _ := os.ReadFile(r.name)
	r.earlier = readRecords(data)
	return r, os.MkdirAll(folder, 0o700)
}

// readRecords passes over a line that a crash tore.
func readRecords(data []byte) (records []schemas.BisectRecord) {
	for line := range bytes.Lines(data) {
		if each := (schemas.BisectRecord{}); json.Unmarshal(line, &each) == nil && each.Run.Verdict != "" {
			records = append(records, each)
		}
	}
	return records
}

func (r *record) add(id runID, run schemas.Replay) error {
	run.Output = ""
	line, err := json.Marshal(schemas.BisectRecord{Setup: id.setup, Repeat: id.repeat, Time: time.Now().UTC(), Run: run})
	if err != nil {
		return err
	}
	r.writing.Lock()
	defer r.writing.Unlock()
	file, err := os.OpenFile(r.name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("recording the trial: %w", err)
	}
	// The line end comes first, and so also closes a torn line.
	_, err = file.Write(append([]byte("\n"), line...))
	return errors.Join(err, file.Close())
}

// finish removes the file, so that asking again is a new experiment.
func (r *record) finish() { _ = os.Remove(r.name) }
