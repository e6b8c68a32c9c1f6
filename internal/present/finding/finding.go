// Package finding turns a bisection's finding into its JSON result and its sentences.
// It decides nothing, and no code parses its sentences. The answer comes first in the reason, and advice goes into the hints.
package finding

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/bisection"
	"github.com/reprobox/reprobox/internal/bisection/conclude"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/question"
	"github.com/reprobox/reprobox/internal/evidence/freeze"
	"github.com/reprobox/reprobox/internal/trial/axis"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// writer fills in a result.
type writer struct {
	*schemas.Bisection
	found bisection.Outcome
	q     *question.Question
	// sentences make up the reason. The first is the summary.
	sentences []string
	// own is the axis whose trials go into Trials. The rest go into OtherTrials.
	own      axis.Axis
	searched []conclude.SearchedRange
	omitted  []conclude.Omitted
}

// Result returns the result of a search.
func Result(found bisection.Outcome, q *question.Question) *schemas.Bisection {
	w := &writer{Bisection: blank(), found: found, q: q}
	w.Unfinished, w.PrivateInputs = found.Unfinished, q.Spec.PrivateInputs()
	if end := found.Evidence.BadEnd; end != nil {
		w.Machine, w.Fingerprint, w.Isolation, w.StandIns = end.Run.Machine, end.Run.Fingerprint, &end.Run.Isolation, end.Run.StandIns
	}
	if q.GoodEnv != nil {
		w.Differences = freeze.MachineChanges(*q.GoodEnv, freeze.Of(q.Code.Description))
	}
	w.addConditions()
	w.addCoverage()
	w.addImage()
	w.addOutcome()
	w.addConfidence()
	w.addWorkarounds()
	w.addMeasures()
	w.addTrials()
	w.addCommits()
	if found.Unfinished {
		w.hint(resumeHint)
	}
	w.Summary, w.Reason = w.sentences[0], strings.Join(w.sentences, " ")
	return w.Bisection
}

// NotStarted returns the result of a search whose budget ran out before its first trial.
func NotStarted(digest string) *schemas.Bisection {
	r := blank()
	r.Digest, r.Unfinished, r.Summary, r.Reason = digest, true, nothingKnown, nothingKnown
	r.Hints = []string{"pass a larger --budget"}
	return r
}

func blank() *schemas.Bisection {
	return &schemas.Bisection{Outcome: schemas.Inconsistent, Boundary: schemas.Boundary{Untested: []string{}}, AlsoChanged: []schemas.Change{}, Trials: []schemas.Trial{}}
}

// explain adds sentences to the reason, skipping empty ones.
func (w *writer) explain(sentences ...string) {
	w.sentences = append(w.sentences, slices.DeleteFunc(sentences, func(s string) bool { return s == "" })...)
}

// hint adds advice, skipping empty and repeated lines.
func (w *writer) hint(hints ...string) {
	for _, each := range hints {
		if each != "" && !slices.Contains(w.Hints, each) {
			w.Hints = append(w.Hints, each)
		}
	}
}

func (w *writer) note(notes ...string) {
	for _, note := range notes {
		if !slices.Contains(w.Notes, note) {
			w.Notes = append(w.Notes, note)
		}
	}
}

func (w *writer) addOutcome() {
	switch outcome := w.found.Outcome.(type) {
	case *conclude.Boundary:
		w.addBoundary(outcome)
	case conclude.InImage:
		w.blameImage(outcome)
	case conclude.InBuild:
		w.blameBuild(outcome.At)
	case conclude.TooOld:
		w.addRange(outcome.At)
		w.explainTooOld(outcome)
	case conclude.NotReached:
		w.addRange(outcome.At)
		w.explainNotReached(outcome)
	case conclude.Unattributed:
		if w.AlsoChanged = ledger.Differences(outcome.Passing, outcome.Failing); outcome.IsRange {
			w.Outcome = schemas.Range
		}
		w.explainUnattributed(outcome)
	case conclude.NotInstalled:
		w.Outcome = schemas.NotAVersionBug
		w.explain(outcome.Summary, "No trial was run. ["+outcome.ID+"]")
		w.hint(asHint(outcome.Next), "pass --package NAME to bisect a package anyway")
	case conclude.OtherCause:
		w.Outcome = schemas.NotAVersionBug
		w.blameSettings(outcome)
	case conclude.Cleared:
		w.Outcome = schemas.NotAVersionBug
		w.explain(cmp.Or(w.allFail(), "There is no other release to try."), w.olderFailOtherwise(), w.oldestDate())
		w.explainDiagnoses()
		w.suggestOlderPythons()
	default:
		w.explainOpenOutcome()
	}
	w.explainGoodEnd()
}

func (w *writer) addRange(b *conclude.Boundary) {
	w.Outcome, w.Boundary, w.own = schemas.Range, fieldsOf(b), b.Releases.Axis
}

func (w *writer) addConfidence() {
	var proven bool
	switch outcome := w.found.Outcome.(type) {
	case *conclude.Boundary:
		proven = outcome.Proven
	case conclude.InImage:
		proven = w.found.Image.Proven
	}
	if proven {
		w.Confidence = 1 - math.Pow(4, -float64(w.found.Confirmations))
	}
	if rate := w.found.Rate; rate.Runs > 0 {
		w.FailureRate, w.Confidence = float64(rate.Failed)/float64(rate.Runs), rate.Confidence
		if w.Outcome != schemas.Inconsistent {
			w.explain(rateSentence(rate))
		}
	}
}

func (w *writer) addWorkarounds() {
	for _, b := range w.found.Workarounds {
		if slices.Contains(changedNames(w.Workarounds), b.Releases.Name) {
			continue
		}
		w.Workarounds = append(w.Workarounds, schemas.Change{Name: b.Releases.Name, From: b.Releases.Points[b.Releases.End()].Label, To: b.Passing.Label})
	}
	if w.Workarounds != nil {
		w.explain("As a workaround, it also passes with " + strings.Join(newVersions(w.Workarounds), ", or with ") + ".")
	}
}

// focus returns the package that the search is about: the one blamed, the one chosen, or the first one tried.
func (w *writer) focus() string {
	if b, isBoundary := w.found.Outcome.(*conclude.Boundary); isBoundary {
		return b.Releases.Name
	}
	for _, entry := range w.found.Evidence.Entries() {
		if entry.Kind == ledger.OnAxis {
			return entry.Name
		}
	}
	return ""
}

func (w *writer) addCoverage() {
	first := w.focus()
	if first == axis.Image {
		first = ""
	}
	searched, omitted := conclude.Coverage(w.found.Evidence, w.q, first)
	w.searched, w.omitted, w.Searched, w.NotSearched = searched, omitted, []schemas.Searched{}, []schemas.NotSearched{}
	for _, each := range searched {
		w.Searched = append(w.Searched, schemas.Searched{Package: each.Name, Oldest: each.Oldest, Newest: each.Newest, Released: dayOf(each.Released), Python: each.Python})
	}
	for _, each := range omitted {
		reason := omissions[each.Why]
		if each.Why == conclude.PinnedByAnother {
			reason = "it can only change together with " + each.Pinner
		} else if each.Why == conclude.SearchEnded && w.found.Unfinished {
			reason = "the budget ran out"
		}
		w.NotSearched = append(w.NotSearched, schemas.NotSearched{Package: each.Name, Reason: reason})
	}
}

func dayOf(moment time.Time) string {
	if moment.IsZero() {
		return ""
	}
	return moment.Format(time.DateOnly)
}

// addTrials lists every trial except those of commits. Releases of the focus package go into Trials, and the rest into OtherTrials.
func (w *writer) addTrials() {
	name := cmp.Or(w.own.Name, w.focus())
	for _, entry := range w.found.Evidence.Entries() {
		if entry.Last == nil || entry.Name == axis.Commit {
			continue
		}
		w.PrivateInputs = schemas.JoinInputs(w.PrivateInputs, entry.Last.PrivateInputs...)
		t := Trial(entry)
		// The reporter's environment may be a side of the boundary.
		if end := w.own.End(); entry.Kind == ledger.AsCaptured && !entry.AllCells && end >= 0 && cmp.Or(w.FirstBad, w.LastBad) == w.own.Points[end].Label && w.own.Points[end].Spec.Key() == entry.Spec.Key() {
			own := *entry
			own.Trial = ledger.At(w.own, end)
			w.Trials = append(w.Trials, Trial(&own))
		} else if entry.IsReleaseOf(name) && !entry.AllCells && entry.Against == nil {
			w.Trials = append(w.Trials, t)
		} else {
			w.OtherTrials = append(w.OtherTrials, t)
		}
	}
}

// askForRealData names the synthetic inputs that may be why every release fails, and the flags that capture the real ones.
func (w *writer) askForRealData() {
	for _, standIn := range w.q.Code.StandIns {
		if slices.Contains(w.StandIns, standIn.Name) {
			w.Needs = append(w.Needs, standIn.Real...)
		}
	}
	if len(w.StandIns) > 0 {
		w.explain(fmt.Sprintf("But the trials used synthetic data for %s, which may fail where the real data would not.", list(w.StandIns)))
		w.hint(recaptureHint(w.Needs), asHint(oracle.SecretAdvice(w.StandIns)))
	}
}
