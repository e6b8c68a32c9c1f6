package finding

import (
	"fmt"
	"math"
	"slices"

	"github.com/reprobox/reprobox/internal/bisection/conclude"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial/measure"
	"github.com/reprobox/reprobox/schemas"
)

// This file has what the result says of a value, time or memory.

var meaningOfPassing = map[string]string{
	schemas.Value:  "Here a release passes if its value differs from the bad end's, and fails if it is the same.",
	schemas.Time:   "Here a release passes if it is faster than the bad end by the tolerance, 20% by default, and fails if it is not.",
	schemas.Memory: "Here a release passes if it needs less memory than the bad end by the tolerance, 20% by default, and fails if it does not.",
}

// stepAt returns the step of a boundary, or nil.
func (w *writer) stepAt(b *conclude.Boundary) *conclude.Step {
	if at := slices.IndexFunc(w.found.Steps, func(step conclude.Step) bool { return step.At == b }); at >= 0 {
		return &w.found.Steps[at]
	}
	return nil
}

func (w *writer) addMeasures() {
	symptom := w.q.Code.Symptom
	if !symptom.Compares() {
		return
	}
	w.note(meaningOfPassing[symptom.Kind])
	w.Series = series(w.focus(), w.found.Evidence.Entries())
	for _, step := range w.found.Steps {
		m := *step.Direct.Run.Measure
		if step.At == nil {
			w.say("From the side that passes to the other: " + size(m))
			continue
		}
		w.Steps = append(w.Steps, schemas.Step{Boundary: fieldsOf(step.At), Measure: m})
		if step.At != w.found.Outcome {
			sentences := w.sentencesOf(step.At)
			sentences[0] = "Another step: " + sentences[0]
			w.say(sentences...)
		}
	}
	if w.found.MoreSteps {
		w.note("The measure may change at further releases, which could not be settled.")
	}
	switch {
	case w.found.Steps == nil:
		w.Confidence = 0
	case symptom.IsCost():
		w.Confidence = measure.Confidence
	default:
		w.Confidence = 1 - math.Pow(4, -measure.ValueRuns)
	}
}

func stepSentences(b *conclude.Boundary, m schemas.Measure) []string {
	verbs := map[string][2]string{
		schemas.Value: {"changes the value", "changes the value"}, schemas.Time: {"is slower", "is faster"}, schemas.Memory: {"needs more memory", "needs less memory"},
	}[m.Kind]
	older, newer := b.InOrder()
	verb, direction := verbs[0], "From %[1]s to %[2]s: %[3]s"
	if b.Releases.NewestFirst {
		verb, direction = verbs[1], "From %[2]s back to %[1]s: %[3]s"
	}
	amount := fmt.Sprintf(direction, older.Label, newer.Label, size(m))
	if b.Adjacent() {
		return []string{fmt.Sprintf("%s %s.", releaseOf(b, newer), verb), amount}
	}
	return []string{fmt.Sprintf("%s %s after %s and by %s.", b.Releases.Name, verb, older.Label, newer.Label), headline(b)[1], amount}
}

func size(m schemas.Measure) string {
	if m.Kind == schemas.Value {
		return measure.Changes(m.Changes)
	}
	return fmt.Sprintf("%s to %s, %s.", m.Summary, m.Reference, measure.Ratio(m))
}

// series returns the latest measure of each of a package's releases, oldest first.
func series(name string, entries []*ledger.Entry) (all []schemas.Measured) {
	for _, entry := range slices.Backward(entries) {
		if entry.Last == nil || entry.Last.Measure == nil {
			continue
		}
		version := entry.Label
		if entry.Kind == ledger.AsCaptured {
			version = (&ledger.Result{Run: entry.Last}).Version(name)
		} else if !entry.IsReleaseOf(name) {
			continue
		}
		if m := entry.Last.Measure; version != "" && !slices.ContainsFunc(all, func(each schemas.Measured) bool { return each.Version == version }) {
			all = append(all, schemas.Measured{Version: version, Amount: m.Amount, Summary: m.Summary})
		}
	}
	slices.SortStableFunc(all, func(a, b schemas.Measured) int { return pep440.Compare(a.Version, b.Version) })
	return all
}
