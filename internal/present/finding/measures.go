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

// This file describes changes in a value, time or memory.

var meaningOfPassing = map[string]string{
	schemas.Value:  "Here a release passes if its value differs from the bad release's (by default the reporter's), and fails if it is the same.",
	schemas.Time:   "Here a release passes if it is faster than the bad release by at least the tolerance (20% by default), and fails otherwise.",
	schemas.Memory: "Here a release passes if it needs less memory than the bad release by at least the tolerance (20% by default), and fails otherwise.",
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
			w.explain("From the passing side to the failing side: " + size(m))
			continue
		}
		w.Steps = append(w.Steps, schemas.Step{Boundary: fieldsOf(step.At), Measure: m})
		if step.At != w.found.Outcome {
			sentences := w.sentencesOf(step.At)
			sentences[0] = "Another change: " + sentences[0]
			w.explain(sentences...)
		}
	}
	if w.found.MoreSteps {
		w.note("The measurement may also change at other releases, which the search could not determine.")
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

var stepVerbs = map[string]struct{ regression, fix string }{
	schemas.Value:  {"changes the value", "changes the value"},
	schemas.Time:   {"is slower", "is faster"},
	schemas.Memory: {"needs more memory", "needs less memory"},
}

func stepSentences(b *conclude.Boundary, m schemas.Measure) []string {
	older, newer := b.InOrder()
	verb, direction := stepVerbs[m.Kind].regression, "From %[1]s to %[2]s: %[3]s"
	if b.Releases.NewestFirst {
		verb, direction = stepVerbs[m.Kind].fix, "From %[2]s back to %[1]s: %[3]s"
	}
	amount := fmt.Sprintf(direction, older.Label, newer.Label, size(m))
	if b.Adjacent() {
		return []string{fmt.Sprintf("%s %s.", releaseOf(b, newer), verb), amount}
	}
	return []string{fmt.Sprintf("%s %s somewhere between %s and %s.", b.Releases.Name, verb, older.Label, newer.Label), headline(b)[1], amount}
}

func size(m schemas.Measure) string {
	if m.Kind == schemas.Value {
		return measure.Changes(m.Changes)
	}
	return fmt.Sprintf("%s to %s, %s.", m.Summary, m.Reference, measure.Ratio(m))
}

// series returns the latest measurement of each of a package's releases, oldest release first.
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
