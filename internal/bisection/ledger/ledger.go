// Package ledger holds every trial of a bisection so far. It only grows, and it is the only evidence:
// a search has no other state, so whatever reads it can start from the top after each trial.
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
	// runs holds each spec's, in their order. The specs of a search have no margin, which is the run's.
	runs map[trial.Key][]Run
	// firstFailure is the first run that reproduced the failure. Later runs must have the devices that it had.
	firstFailure *schemas.Replay
	// keys saves hashing a point's spec again. No point changes once it has been looked up.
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
	// Last is the last of its runs. It is nil if it needed none.
	Last    *schemas.Replay
	Runs    int
	Seconds float64
	// Resumed means that the last run comes from an interrupted search.
	Resumed bool
}

// Entries returns them in their order.
func (l *Ledger) Entries() []*Entry { return l.entries }

// Append starts the entry of a step.
func (l *Ledger) Append(step Step) *Entry {
	l.entries = append(l.entries, &Entry{Step: step})
	return l.entries[len(l.entries)-1]
}

// Record adds the run of an entry's next spec, and reports whether the step wants another.
func (l *Ledger) Record(entry *Entry, run *schemas.Replay) (more bool) {
	spec := entry.Specs[entry.Runs]
	run = l.discounted(spec, run)
	if l.firstFailure == nil && run.Verdict == schemas.Reproduced {
		l.firstFailure = run
	}
	if l.runs == nil {
		l.runs = map[trial.Key][]Run{}
	}
	key := spec.Key()
	l.runs[key] = append(l.runs[key], Run{run, entry.Margin})
	entry.Last, entry.Runs, entry.Seconds = run, entry.Runs+1, entry.Seconds+run.Seconds
	patient := entry.Patience == 0 || entry.Seconds < entry.Patience
	return entry.Runs < len(entry.Specs) && patient && (entry.While == Any || readingOf(run) == entry.While)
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

// UsedGPU reports whether the failure has shown, and did so on a GPU.
func (l *Ledger) UsedGPU() bool { return l.firstFailure != nil && runner.UsedGPU(l.firstFailure) }

// discounted overrules a run that has lost the GPU or its plugin, since frameworks fall back to the CPU in silence.
func (l *Ledger) discounted(spec trial.Spec, run *schemas.Replay) *schemas.Replay {
	if l.firstFailure == nil || run.Fingerprint == nil || spec.Device == trial.CPU {
		return run
	}
	if l.UsedGPU() && !runner.UsedGPU(run) {
		return runner.Overrule(new(*run), "It saw no GPU, and the bad end used one.")
	}
	had := slices.Sorted(maps.Keys(l.firstFailure.Packages))
	for _, name := range had {
		for _, plugin := range frameworks.AcceleratedOf(name).PluginsAmong(had) {
			if plugin.TakesOver && run.Packages[plugin.Name] == "" && run.IsGood() {
				return runner.Overrule(new(*run), fmt.Sprintf("It passed without %s, which the bad end had.", plugin.Name))
			}
		}
	}
	return run
}

// Outlasted returns a trial that was stopped early as good with a margin, and that with the next margin went on
// for longer and was not good. It returns nil if there is none. A failure within the first run's time is chance.
func (l *Ledger) Outlasted(margin int) *Entry {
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
