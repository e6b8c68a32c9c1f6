// Package ledger records every trial of a bisection so far. It is append-only, and it is the only evidence:
// a search has no other state, so each decision is recomputed from the ledger after every trial.
package ledger

import (
	"fmt"
	"maps"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/schemas"
)

// Ledger is the list of entries. The zero Ledger is empty.
type Ledger struct {
	entries []*Entry
	// runs holds the runs of each spec, in order. The margin is stored with each run, and is not part of the key.
	runs map[trial.Key][]Run
	// firstFailure is the first run that reproduced the failure. Later runs must have the devices that it had.
	firstFailure *schemas.Replay
	// keys caches the hash of each point's spec. A point never changes after its first lookup.
	keys map[*axis.Point]trial.Key
}

// Run is one run of a spec.
type Run struct {
	*schemas.Replay
	Margin int
}

// Entry is a step that has been taken.
type Entry struct {
	Step
	// Last is the step's last run, or nil if the step needed no runs.
	Last    *schemas.Replay
	Runs    int
	Seconds float64
	// Resumed means that the last run comes from an interrupted search.
	Resumed bool
}

// Entries returns the entries in order.
func (l *Ledger) Entries() []*Entry { return l.entries }

// Append adds an entry for a step, with no runs yet.
func (l *Ledger) Append(step Step) *Entry {
	l.entries = append(l.entries, &Entry{Step: step})
	return l.entries[len(l.entries)-1]
}

// Record adds the run of an entry's next spec, and reports whether the step needs another run.
func (l *Ledger) Record(entry *Entry, run *schemas.Replay) (more bool) {
	spec := entry.Specs[entry.Runs]
	run = l.overruleCPUFallback(spec, run)
	if l.firstFailure == nil && run.Verdict == schemas.Reproduced {
		l.firstFailure = run
	}
	if l.runs == nil {
		l.runs = map[trial.Key][]Run{}
	}
	key := spec.Key()
	l.runs[key] = append(l.runs[key], Run{run, entry.Margin})
	entry.Last, entry.Runs, entry.Seconds = run, entry.Runs+1, entry.Seconds+run.Seconds
	patient := entry.MaxSeconds == 0 || entry.Seconds < entry.MaxSeconds
	return entry.Runs < len(entry.Specs) && patient && (entry.While == Any || statusOf(run) == entry.While)
}

// Count returns how often a spec has been run with a margin.
func (l *Ledger) Count(spec trial.Spec, margin int) (count int) {
	for _, run := range l.runs[spec.Key()] {
		if run.Margin == margin {
			count++
		}
	}
	return count
}

// UsedGPU reports whether the first run that reproduced the failure used a GPU.
func (l *Ledger) UsedGPU() bool { return l.firstFailure != nil && runner.UsedGPU(l.firstFailure) }

// overruleCPUFallback marks a run inconclusive if it lost the GPU or the GPU plugin, since frameworks silently fall back to the CPU.
func (l *Ledger) overruleCPUFallback(spec trial.Spec, run *schemas.Replay) *schemas.Replay {
	if l.firstFailure == nil || run.Fingerprint == nil || spec.Device == trial.CPU {
		return run
	}
	if l.UsedGPU() && !runner.UsedGPU(run) {
		return runner.Overrule(new(*run), "It found no GPU, but the failing run used one.")
	}
	had := slices.Sorted(maps.Keys(l.firstFailure.Packages))
	for _, name := range had {
		for _, plugin := range frameworks.AcceleratedOf(name).PluginsAmong(had) {
			if plugin.TakesOver && run.Packages[plugin.Name] == "" && run.IsGood() {
				return runner.Overrule(new(*run), fmt.Sprintf("It passed without %s, which the failing run had.", plugin.Name))
			}
		}
	}
	return run
}

// RefutedPass returns a trial that was stopped early as good with margin, but was not good when it ran longer with the next margin.
// It returns nil if there is none. A failure within the duration of the first run is flakiness, and does not count.
func (l *Ledger) RefutedPass(margin int) *Entry {
	for _, entry := range l.entries {
		if entry.Margin != margin+1 || entry.Last == nil || entry.Last.IsGood() {
			continue
		}
		if slices.ContainsFunc(l.runs[entry.Spec.Key()], func(run Run) bool {
			return run.Margin == margin && run.IsGood() && run.StoppedEarly && run.RunSeconds < entry.Last.RunSeconds
		}) {
			return entry
		}
	}
	return nil
}

func (l *Ledger) keyOf(point *axis.Point) trial.Key {
	key, known := l.keys[point]
	if !known {
		if key = point.Spec.Key(); l.keys == nil {
			l.keys = map[*axis.Point]trial.Key{}
		}
		l.keys[point] = key
	}
	return key
}
