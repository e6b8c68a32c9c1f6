package lab

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// After this long, an unfinished search's machine and index may be others.
const recordLife = 14 * 24 * time.Hour

// Search says whose record it is.
type Search struct {
	// Digest is the bundle's, and Base the spec that every trial is a change to.
	Digest string
	Base   trial.Spec
	// Wheels are further entries of With that the trials may have.
	Wheels []string
	// Installed holds what may change between two runs under one name: the packages of an environment that is taken as it is, or images' digests.
	Installed map[string]string
	// Question is plain data that tells this search from others under the same conditions.
	Question any
}

// Record is the file of an unfinished search's runs, a line for each.
//
// Its name is CONDITIONS-QUESTION.jsonl. A search reads all files of its conditions, since a run is
// the same whoever asked for it, and copies into its own those runs that it uses. It removes no other's.
//
// A nil Record holds nothing and keeps nothing.
type Record struct {
	name string
	base trial.Spec
	// earlier holds the runs that were on disk at the start.
	earlier map[lineID]*schemas.Replay

	mutex sync.Mutex
	// lines is what the search's own file holds, and written their runs.
	lines   []byte
	written map[lineID]bool
}

type lineID struct {
	change string
	repeat int
}

// OpenRecord reads what interrupted searches have left in a folder, and removes what is too old.
func OpenRecord(folder string, search Search) (*Record, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	question, err := json.Marshal(search.Question)
	if err != nil {
		return nil, err
	}
	conditions := search.conditions()
	r := &Record{
		name: filepath.Join(folder, fmt.Sprintf("%s-%.5x.jsonl", conditions, sha256.Sum256(question))),
		base: search.Base, earlier: map[lineID]*schemas.Replay{}, written: map[lineID]bool{},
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

// conditions hashes all that every run of the search shares.
func (s Search) conditions() string {
	env, vars, limits := s.Base.Environment, s.Base.Variables, s.Base.Limits
	rest := fmt.Sprint(env.Pins, env.AllowBuild, limits.AllowNetwork, limits.NoSandbox, limits.Timeout, limits.MaxMemory, limits.MaxOutput)
	hash := sha256.New()
	fmt.Fprintln(hash, limits.Trusted, limits.AllowPrivate)
	fmt.Fprintf(hash, "%q\n", []any{s.Digest, env.With, vars.Set, vars.Unset, env.Python, s.Base.On, s.Base.Device, rest})
	for _, name := range slices.Concat(env.With, s.Wheels) {
		if info, err := os.Stat(name); err == nil { // a wheel may be built again under its name
			fmt.Fprintln(hash, info.Size(), info.ModTime().UnixNano())
		}
	}
	if len(limits.AllowDownload) > 0 || limits.MaxDownload > 0 {
		fmt.Fprintln(hash, limits.AllowDownload, limits.MaxDownload)
	}
	if env.Installer != "" {
		fmt.Fprintln(hash, env.Installer)
	}
	if env.CUDA+env.Image != "" || env.Extras != nil {
		fmt.Fprintf(hash, "%q %q %q\n", env.CUDA, env.Image, env.Extras)
	}
	if s.Installed != nil {
		fmt.Fprintln(hash, s.Installed)
	}
	return fmt.Sprintf("%.10x", hash.Sum(nil))
}

// read takes in a file's runs. Where two files have the same run, the search's own counts.
func (r *Record) read(name string) {
	data, _ := os.ReadFile(name) // its search may have just ended
	for line := range bytes.Lines(data) {
		var each schemas.BisectRecord
		if json.Unmarshal(line, &each) != nil || each.Run.Verdict == "" { // a crash tore it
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

// change spells how a spec differs from the base.
func (r *Record) change(spec trial.Spec) string {
	base := r.base
	change := struct {
		With    []string          `json:"with,omitempty"`
		Pins    map[string]string `json:"pins,omitempty"`
		Env     []string          `json:"env,omitempty"`
		Unset   []string          `json:"unset,omitempty"`
		Device  string            `json:"device,omitempty"`
		Python  string            `json:"python,omitempty"`
		Without []string          `json:"without,omitempty"`
		Code    string            `json:"code,omitempty"`

		AsOf     time.Time `json:"as_of,omitzero"`
		Unloaded []string  `json:"unloaded,omitempty"`
		Flexible bool      `json:"flexible,omitempty"`
		CUDA     string    `json:"cuda,omitempty"`
		Image    string    `json:"image,omitempty"`

		Against   string  `json:"against,omitempty"`
		Tolerance float64 `json:"tolerance,omitempty"`
		Margin    int     `json:"margin,omitempty"`
	}{
		Margin:    spec.Margin,
		Tolerance: spec.Tolerance,
		AsOf:      spec.Environment.AsOf, Unloaded: spec.Environment.Without, Flexible: spec.Environment.Flexible,
		CUDA: changed(spec.Environment.CUDA, base.Environment.CUDA), Image: changed(spec.Environment.Image, base.Environment.Image),

		With:    lacking(spec.Environment.With, base.Environment.With),
		Without: lacking(base.Environment.With, spec.Environment.With),
		Env:     lacking(spec.Variables.Set, base.Variables.Set),
		Unset:   lacking(spec.Variables.Unset, base.Variables.Unset),
		Pins:    maps.Clone(spec.Environment.Pins),
		Device:  changed(spec.Device, base.Device),
		Python:  changed(spec.Environment.Python, base.Environment.Python),
	}
	maps.DeleteFunc(change.Pins, func(name, version string) bool { return base.Environment.Pins[name] == version })
	if spec.Code != nil {
		change.Code = fmt.Sprintf("%x", trial.Spec{Code: spec.Code}.Key())
	}
	if spec.Against != nil {
		change.Against = r.change(*spec.Against)
	}
	text, _ := json.Marshal(change) // plain data always encodes
	return string(text)
}

// lacking returns the items that another list lacks.
func lacking(items, other []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(other, item) })
}

// changed returns a value, or "" if it is as it was.
func changed(now, was string) string {
	if now == was {
		return ""
	}
	return now
}

// find returns a run that was on disk at the start, or nil.
func (r *Record) find(spec trial.Spec, repeat int) *schemas.Replay {
	if r == nil || len(r.earlier) == 0 {
		return nil
	}
	return r.earlier[lineID{r.change(spec), repeat}]
}

// add puts a run in the search's own file, unless it is there.
func (r *Record) add(spec trial.Spec, repeat int, run *schemas.Replay) error {
	if r == nil {
		return nil
	}
	id := lineID{r.change(spec), repeat}
	stored := schemas.BisectRecord{Setup: id.change, Repeat: repeat, Time: time.Now().UTC(), Run: *run}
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
	// The line end comes first, and so also closes a torn line.
	if err := r.append(append([]byte("\n"), line...)); err != nil {
		return fmt.Errorf("recording the trial: %w", err)
	}
	r.written[id] = true
	return nil
}

// append adds to the file. If the very same search has ended in another process and removed it, all lines are written again.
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
		_ = r.append(nil) // the search has a reason of its own to report
	}
}

// Finish removes the search's file, so that asking again is a new experiment.
func (r *Record) Finish() {
	if r == nil {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	_ = os.Remove(r.name)
}
