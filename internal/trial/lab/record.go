package lab

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// After this long, the machine and the index may have changed since the search was interrupted.
const recordLife = 14 * 24 * time.Hour

// Search identifies the search that a record belongs to.
type Search struct {
	// Digest is the bundle's digest. Base is the spec from which every trial is derived.
	Digest string
	Base   trial.Spec
	// Wheels are the paths of further wheels that the trials may have.
	Wheels []string
	// Installed holds what can change while a spec stays the same: the packages of an environment that is
	// used as it is, or the digests of images.
	Installed map[string]string
	// Question is plain data that distinguishes this search from others under the same conditions.
	Question any
}

// Record is the file of an unfinished search's runs, a line for each.
//
// Its name is CONDITIONS-QUESTION.jsonl. A run is valid for any search under the same conditions, so a search reads all such files, and
// copies the runs that it uses into its own. It never removes another search's file until that has expired.
//
// A nil Record holds nothing and keeps nothing.
type Record struct {
	name string
	// earlier holds the runs that were on disk at the start.
	earlier map[lineID]*schemas.Replay

	mutex sync.Mutex
	// lines is what the search's own file holds, and written their runs.
	lines   []byte
	written map[lineID]bool
}

type lineID struct {
	key    string
	repeat int
}

func lineOf(id runID) lineID { return lineID{fmt.Sprintf("%x", id.spec), id.repeat} }

// OpenRecord reads what interrupted searches have left in a folder, and removes what is too old.
func OpenRecord(folder string, search Search) (*Record, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	question, err := json.Marshal([]any{search.Base, search.Question})
	if err != nil {
		return nil, err
	}
	conditions := search.conditions()
	r := &Record{
		name:    filepath.Join(folder, fmt.Sprintf("%s-%.5x.jsonl", conditions, sha256.Sum256(question))),
		earlier: map[lineID]*schemas.Replay{}, written: map[lineID]bool{},
	}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > recordLife {
			_ = os.Remove(name)
		} else if strings.HasPrefix(entry.Name(), conditions) {
			r.read(name)
		}
	}
	return r, nil
}

// conditions hashes what all runs of the search share, but a spec's key does not cover.
func (s Search) conditions() string {
	hash := sha256.New()
	fmt.Fprintln(hash, s.Digest, s.Installed)
	wheels := slices.Clone(s.Wheels)
	for _, change := range s.Base.Environment.With {
		wheels = append(wheels, change.Wheel)
	}
	for _, name := range wheels {
		if info, err := os.Stat(name); err == nil { // a wheel may be rebuilt under the same name
			fmt.Fprintln(hash, info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%.10x", hash.Sum(nil))
}

// read loads a file's runs. If two files have the same run, the search's own file wins.
func (r *Record) read(name string) {
	data, _ := os.ReadFile(name) // its search may have just ended
	for line := range bytes.Lines(data) {
		var each schemas.BisectRecord
		if json.Unmarshal(line, &each) != nil || each.Run.Verdict == "" { // a crash cut the line short
			continue
		}
		id := lineID{each.Setup, each.Repeat}
		if name == r.name || r.earlier[id] == nil {
			r.earlier[id] = &each.Run
		}
		if name == r.name {
			r.written[id] = true
		}
	}
	if name == r.name {
		r.lines = data
	}
}

// find returns a run that was on disk at the start, or nil.
func (r *Record) find(run runID) *schemas.Replay {
	if r == nil || len(r.earlier) == 0 {
		return nil
	}
	return r.earlier[lineOf(run)]
}

// add puts a run in the search's own file, unless it is there.
func (r *Record) add(which runID, run *schemas.Replay) error {
	if r == nil {
		return nil
	}
	id := lineOf(which)
	stored := schemas.BisectRecord{Setup: id.key, Repeat: id.repeat, Time: time.Now().UTC(), Run: *run}
	stored.Run.Output = ""
	line, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.written[id] {
		return nil
	}
	// The newline comes first, so it also terminates a partly written line.
	if err := r.append(append([]byte("\n"), line...)); err != nil {
		return fmt.Errorf("recording the trial: %w", err)
	}
	r.written[id] = true
	return nil
}

// append adds to the file. If another process has finished the same search and removed the file, all lines are written again.
func (r *Record) append(line []byte) error {
	r.lines = append(r.lines, line...)
	if _, err := os.Stat(r.name); err != nil {
		line = r.lines
	}
	file, err := os.OpenFile(r.name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(line)
	return errors.Join(err, file.Close())
}

// Keep makes sure that an unfinished search's runs are on disk.
func (r *Record) Keep() {
	if r == nil {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(r.lines) > 0 {
		_ = r.append(nil) // the search already has an error to report
	}
}

// Finish removes the search's file, so that the same search starts from scratch next time.
func (r *Record) Finish() {
	if r == nil {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	_ = os.Remove(r.name)
}
