package bisect

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/trial/measure"
	"github.com/reprobox/reprobox/schemas"
)

// This file has what the result says of a value, time or memory.

var meaningOfPassing = map[string]string{
	schemas.Value:  "Here a release passes if its value is another than at the bad end, and fails if it is the same.",
	schemas.Time:   "Here a release passes if it is faster than the bad end by the tolerance, 20% by default, and fails if it is not.",
	schemas.Memory: "Here a release passes if it needs less memory than the bad end by the tolerance, 20% by default, and fails if it does not.",
}

const meaningOfComparing = "A trial that is compared with another release looks for a further step. It has that release for its bad end."

func (w wording) addShifts(r *schemas.Bisection, found findings) {
	addNotes(r, meaningOfPassing[w.code.Symptom.Kind])
	r.Series = series(r.Package, slices.Concat(found.answers, found.further))
	var sentences []string
	for _, each := range found.shifts {
		m := *each.direct.run.Measure
		if each.at == nil || each.at.build.isToBlame() {
			r.Reason += " " + sizeSentence(m)
			continue
		}
		step := schemas.Step{Boundary: boundaryFields(each.at.boundary), Measure: m, Grown: each.grown}
		r.Steps = append(r.Steps, step)
		if step.Package == r.Package && step.LastGood+step.FirstFixed == r.LastGood+r.FirstFixed {
			sentences = slices.Insert(sentences, 0, shiftSentence(*each.at, m)+strings.TrimPrefix(r.Reason, boundarySentence(each.at.boundary)))
		} else {
			sentences = append(sentences, "Another step: "+shiftSentence(*each.at, m)+strings.TrimPrefix(locatedSentence(*each.at), boundarySentence(each.at.boundary)))
		}
	}
	if sentences != nil {
		r.Reason = strings.Join(sentences, " ")
	}
	if found.further != nil {
		addNotes(r, meaningOfComparing)
	}
	for _, a := range found.further {
		t := trialOf(a)
		t.Change = strings.TrimSpace(t.Change + " compared with " + a.against)
		r.OtherTrials = append(r.OtherTrials, t)
	}
	switch {
	case found.shifts == nil:
		r.Confidence = 0
	case w.code.Symptom.IsCost():
		r.Confidence = measure.Confidence
	default:
		r.Confidence = 1 - math.Pow(4, -measure.ValueRuns)
	}
}

func shiftSentence(at located, m schemas.Measure) string {
	verbs := map[string][2]string{
		schemas.Value: {"changes the value", "changes the value"}, schemas.Time: {"is slower", "is faster"}, schemas.Memory: {"needs more memory", "needs less memory"},
	}[m.Kind]
	older, newer, verb, direction := at.passing.Label, at.failing.Label, verbs[0], "From %[1]s to %[2]s"
	if at.releases.NewestFirst {
		older, newer, verb, direction = newer, older, verbs[1], "From %[2]s back to %[1]s"
	}
	sentence := fmt.Sprintf("%s %s %s.", at.releases.Name, newer, verb)
	if !at.sharp() {
		sentence = fmt.Sprintf("%s %s after %s and by %s. The releases between them gave no answer: %s.", at.releases.Name, verb, older, newer, list(at.untested()))
	}
	return sentence + " " + fmt.Sprintf(direction, older, newer) + ": " + size(m)
}

func sizeSentence(m schemas.Measure) string {
	return "From the side that passes to the other: " + size(m)
}

func size(m schemas.Measure) string {
	if m.Kind == schemas.Value {
		return measure.Changes(m.Changes)
	}
	return fmt.Sprintf("%s to %s, %s.", m.Summary, m.Reference, measure.Ratio(m))
}

func blurredSentence(c blurred) string {
	return fmt.Sprintf("Could not tell. %s differed from the bad end and %s did not, but the two do not clearly differ from each other, "+
		"so the change is gradual or was noise. With the second for its reference: %s", title(c.direct.question), title(c.failing.question), c.direct.run.Reason)
}

// series returns the latest measure of each of a package's releases, oldest first.
func series(name string, answers []*answer) (all []schemas.Measured) {
	for _, a := range slices.Backward(answers) {
		isListed := slices.ContainsFunc(all, func(each schemas.Measured) bool { return each.Version == a.Label })
		if m := a.run.Measure; m != nil && a.role == onAxis && a.name == name && !isListed {
			all = append(all, schemas.Measured{Version: a.Label, Amount: m.Amount, Summary: m.Summary})
		}
	}
	slices.SortStableFunc(all, func(a, b schemas.Measured) int { return pep440.Compare(a.Version, b.Version) })
	return all
}
