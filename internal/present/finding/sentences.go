package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/bisection/conclude"
	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/question"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/measure"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// This file describes the outcomes that blame no release, and the conditions of a search.

const (
	nothingKnown     = "The budget ran out before any release could be blamed or ruled out."
	rangeUnconfirmed = "The budget ran out before this range was narrowed and confirmed."
	resumeHint       = "run the same command again to resume from the finished trials"
)

func list(words []string) string { return strings.Join(words, ", ") }

func asSentence(text string) string {
	return strings.TrimSuffix(fmt.Sprintf("%.240s", text), ".") + "."
}

// asHint gives a sentence of advice the form of a hint: a lower-case start and no full stop.
func asHint(sentence string) string {
	if sentence == "" {
		return ""
	}
	return strings.ToLower(sentence[:1]) + strings.TrimSuffix(sentence[1:], ".")
}

// recaptureHint returns the advice to capture with some flags, or "" if there are none.
func recaptureHint(flags []string) string {
	if len(flags) == 0 {
		return ""
	}
	return "ask the reporter to capture again with " + strings.Join(flags, " ")
}

func (w *writer) explainTooOld(c conclude.TooOld) {
	w.explain(title(c.At.Failing.Trial)+" is the oldest release that was seen to fail.",
		fmt.Sprintf("%s still contains %s, so the failure was introduced after that release, which cannot be tested here.", c.Hint.Version, c.Hint.Missing))
}

func (w *writer) explainNotReached(c conclude.NotReached) {
	w.explain(title(c.At.Failing.Trial)+" is the oldest release that was seen to fail, and the failure may be older.",
		"With older releases, the code does not reach the failure point.", fmt.Sprintf("At %s: %s", c.Nearest.Label, asSentence(c.Nearest.Run.Reason)))
	w.hint(c.Nearest.Run.Hints...)
}

func (w *writer) explainUnattributed(c conclude.Unattributed) {
	if w.found.Unfinished {
		w.explain("The budget ran out before a package could be blamed.")
	}
	w.explain(fmt.Sprintf("The code passes %s, and fails %s.", trialPhrase(c.Passing.Trial), trialPhrase(c.Failing.Trial)))
	if changes := list(changedNames(w.AlsoChanged)); w.found.Unfinished {
		w.explain("The two environments differ in " + changes + ".")
	} else {
		w.explain("No single change between them was shown to be the cause: " + list(newVersions(w.AlsoChanged)) + ".")
	}
}

// trialPhrase describes a trial in a form that can follow "passes" or "fails".
func trialPhrase(t ledger.Trial) string {
	if t.Name != "" || t.Kind == ledger.ByDate {
		return "with " + title(t)
	}
	return title(t)
}

func (w *writer) explainSettings() {
	for _, r := range w.found.Passing {
		w.PassesWith = append(w.PassesWith, describeChange(r.Trial))
	}
	if w.PassesWith != nil {
		w.explain("It passes " + strings.Join(w.PassesWith, ", and ") + ".")
	}
}

func (w *writer) blameSettings(c conclude.OtherCause) {
	w.explainSettings()
	isSeed := func(r *ledger.Result) bool {
		return r.Kind == ledger.VariableSet && r.Changes[0].Name == question.SeedVariable
	}
	if slices.ContainsFunc(w.found.Passing, isSeed) {
		w.explain(fmt.Sprintf("The failure depends on the hash seed, which decides the iteration order of sets: it fails with %s=%s.", question.SeedVariable, w.q.Seed(w.found.Evidence.Base)))
	}
	w.explain(w.allFail(), w.oldestDate())
	w.explainDoubts(c.Doubts)
	switch newest := c.Newest; {
	case newest.Passes():
		words := "with the newest release, " + title(newest.Trial)
		w.PassesWith = append(w.PassesWith, words)
		w.explain("It also passes " + words + ".")
		w.hint("pass --find-fix to find the release that fixed it")
	case newest.Fails():
		w.note("It still fails on " + title(newest.Trial) + ", the newest release.")
	}
}

// allFail returns a sentence with the range of failing releases of each package that was searched individually, or "".
func (w *writer) allFail() string {
	var parts []string
	for _, span := range w.searched {
		hadOwn := slices.ContainsFunc(w.found.Evidence.All(), func(r *ledger.Result) bool { return r.IsReleaseOf(span.Name) })
		if !hadOwn || len(span.Failing) < 2 {
			continue
		}
		oldest := span.Failing[0]
		if oldest == span.Oldest && !span.Released.IsZero() {
			oldest += span.Released.Format(" (January 2006)")
		}
		parts = append(parts, fmt.Sprintf("%s %s to %s (%d tried)", span.Name, oldest, span.Failing[len(span.Failing)-1], len(span.Failing)))
	}
	if parts == nil {
		return ""
	}
	return "It fails on every release tried: " + list(parts) + "."
}

// olderFailOtherwise returns a sentence about the packages whose oldest tested release has a different error, or "".
func (w *writer) olderFailOtherwise() string {
	var parts []string
	for _, span := range w.searched {
		if slices.ContainsFunc(w.found.Evidence.All(), func(r *ledger.Result) bool {
			return r.IsReleaseOf(span.Name) && r.Label == span.Oldest && r.Status() == ledger.Broken
		}) {
			parts = append(parts, span.Name+" "+span.Oldest)
		}
	}
	if parts == nil {
		return ""
	}
	return "Older releases fail at the same point with a different error, back to " + list(parts) + "."
}

func (w *writer) oldestDate() string {
	var oldest *ledger.Result
	for _, r := range w.found.Evidence.All() {
		if r.Kind == ledger.ByDate && r.Reproduces() && (oldest == nil || r.Released.Before(oldest.Released)) {
			oldest = r
		}
	}
	if oldest == nil {
		return ""
	}
	return fmt.Sprintf("It fails with the whole environment as of %s, on Python %s.", oldest.Label, oldest.RanOn())
}

func (w *writer) explainDiagnoses() {
	for _, d := range w.q.Code.Diagnosis {
		w.explain(d.Summary + " [" + d.ID + "]")
	}
}

// explainOpenOutcome describes an outcome that leaves the question open.
func (w *writer) explainOpenOutcome() {
	switch c := w.found.Outcome.(type) {
	case conclude.NoFailure:
		run := c.BadEnd.Run
		w.explain(fmt.Sprintf("The failure does not reproduce here %s, so there is nothing to search for.", trialPhrase(c.BadEnd.Trial)), run.Reason)
		w.hint(run.Hints...)
		if python := w.q.Base.Environment.Python; python != w.q.Spec.Environment.Python && c.BadEnd.Passes() {
			w.explain(fmt.Sprintf("It ran on Python %s, which the requested releases need.", python))
			w.hint("bisect without --good, --bad and --versions to use the reporter's Python")
		}
		w.note(run.Notes...)
		if w.StandIns, w.Needs = run.StandIns, run.Needs; w.q.Code.Check != nil && w.q.Code.Check.Real != nil {
			w.Needs = w.q.Code.Check.Real
		}
	case conclude.TooFlaky:
		w.explain(fmt.Sprintf("The failure is too flaky to bisect: runs %s disagree (%s, then %s).", trialPhrase(c.Trial), c.First.Verdict, c.Again.Verdict),
			fmt.Sprintf("The code failed in %d of %d runs %s.", w.found.Rate.Failed, w.found.Rate.Runs, trialPhrase(w.found.Evidence.BadEnd.Trial)))
	case conclude.Uncleared:
		w.explain("No tested release passes, but the search was incomplete, so an upgrade may still be the cause.")
		w.explainSettings()
		w.explainDoubts(c.Doubts)
		w.explain(w.allFail(), w.oldestDate())
		w.explainDiagnoses()
		w.askForRealData()
		w.suggestOlderPythons()
	case conclude.OnlySyntheticData:
		w.explain(cmp.Or(w.allFail(), "There is no other release to try."), w.oldestDate())
		w.askForRealData()
	case conclude.NoFix:
		w.explain("No fix was found: none of the newer releases that were tried passes.", w.allFail())
	case conclude.NoImagePasses:
		if c.First.Reproduces() {
			w.explain(fmt.Sprintf("The first image, %s, fails in the same way.", c.First.Label))
			w.hint("give an older image, or leave out --images to search the packages")
		} else {
			w.explain("No image passed.", fmt.Sprintf("The first, %s, could not be tested: %s", c.First.Label, c.First.Run.Reason))
			w.hint(c.First.Run.Hints...)
		}
	case conclude.NoClearStep:
		w.explain("Could not tell where the change is: it is gradual, or was measurement noise.",
			fmt.Sprintf("%s passed and %s failed, but the two do not clearly differ from each other.", title(c.Direct.Trial), title(c.Failing.Trial)),
			"Compared directly: "+c.Direct.Run.Reason)
	case conclude.PythonBuilds:
		w.explain("Could not tell whether a release is to blame.",
			fmt.Sprintf("A run on this machine's Python %s was faster than one on its Python %s, by %s.", c.Direct.RanOn(), c.Failing.RanOn(), measure.Ratio(*c.Direct.Run.Measure)),
			"Two builds of the same Python version can differ by as much.")
		w.hint("time the code on two Pythons that were built the same way, such as two from `uv python install`")
	case conclude.MissingInput:
		w.Needs = c.Trial.Run.Needs
		w.explain("The search stopped, since a file that the code reads is missing from the bundle.",
			fmt.Sprintf("With %s it fails with %s", title(c.Trial.Trial), asSentence(oracle.Headline(c.Trial.Run.Failure))))
		w.hint(recaptureHint(w.Needs))
	default:
		w.explain(nothingKnown)
	}
}

var omissions = map[conclude.Omission]string{
	conclude.SearchEnded:    "the search ended before reaching it",
	conclude.NotSelected:    "the flags select other packages",
	conclude.NotListed:      "only the releases in --versions were tried",
	conclude.PinnedByFlags:  "the flags pin it to one version",
	conclude.NotOnIndex:     "the reporter's release is not on the index",
	conclude.InBundle:       "it is an editable install, whose code is in the bundle",
	conclude.NoOlderRelease: "its older releases are yanked, or have no wheel for Python 3.8 or later",
	conclude.NotNeeded:      "the failure also occurs without it",
	conclude.NoOlderPython:  "no older Python is installed",
	conclude.Untestable:     "none of its other releases could be tested",
}

// suggestOlderPythons is for a search that found no cause, and could not try an older Python.
func (w *writer) suggestOlderPythons() {
	if slices.ContainsFunc(w.omitted, func(each conclude.Omitted) bool { return each.Why == conclude.NoOlderPython }) {
		w.hint("pass --package python to download and search older Pythons")
	}
}

func (w *writer) explainDoubts(doubts []conclude.Doubt) {
	var unasked []string
	for _, d := range doubts {
		switch {
		case d.Why == conclude.NotSelected:
			unasked = append(unasked, d.Name)
		case d.Why != conclude.NoOmission:
			w.explain(fmt.Sprintf("%s was not fully searched: %s.", d.Name, omissions[d.Why]))
		case d.Faster != nil:
			w.explain(fmt.Sprintf("On Python %s, %s %s is faster than %s, by %s.", d.Python, d.Name, d.Oldest, d.Faster.Failing.Label, measure.Ratio(*d.Faster.Direct.Run.Measure)),
				"It is no faster than the reporter's release on the reporter's Python, perhaps because builds of Python differ in speed.")
			w.hint(fmt.Sprintf("capture the code on Python %s with %s %s, and bisect that bundle", d.Python, d.Name, d.Faster.Failing.Label))
		case d.Python != "":
			w.explain(fmt.Sprintf("%s %s was timed on Python %s, where it could not be compared with the newer releases. A slower build of Python can hide a faster release.", d.Name, d.Oldest, d.Python))
		case d.Obstacle == nil:
			w.explain(fmt.Sprintf("The releases of %s from %s up to, but not including, %s were not tried.", d.Name, d.Goal, d.Oldest))
		case d.Obstacle.Run.Verdict == schemas.Different:
			w.explain(fmt.Sprintf("Before %s %s, the code fails in a different way. At %s: %s", d.Name, d.Oldest, d.Obstacle.Label, asSentence(d.Obstacle.Run.Reason)))
			w.hint(d.Obstacle.Run.Hints...)
		default:
			w.explain(fmt.Sprintf("No release of %s older than %s could be run. At %s: %s", d.Name, d.Oldest, d.Obstacle.Label, asSentence(d.Obstacle.Run.Reason)))
			w.hint(d.Obstacle.Run.Hints...)
		}
	}
	if shown := 5; len(unasked) > shown {
		unasked = append(unasked[:shown], fmt.Sprintf("and %d more", len(unasked)-shown))
	}
	if unasked != nil {
		w.explain("The other suspects were not searched: " + list(unasked) + ".")
		w.hint("bisect without --package, --good, --bad and --versions to search all suspects")
	}
}

// explainGoodEnd reports that the release or environment that the user gave as good did not lead to the cause.
func (w *writer) explainGoodEnd() {
	end := w.found.GoodEnd
	switch {
	case end == nil:
	case w.q.GoodEnv == nil && w.q.Versions != nil:
		w.explain(fmt.Sprintf("The release that was expected to pass, %s, fails in the same way.", title(end.Trial)))
	case w.q.GoodEnv == nil:
		w.explain(fmt.Sprintf("--good is wrong: %s fails in the same way, so the search continued past it.", title(end.Trial)))
	case end == w.found.Evidence.BadEnd:
		w.explain("The packages that the code uses have the same versions in the good environment, so the search ignored that environment.")
	case end.Reproduces():
		w.explain("The good environment's packages fail in the same way, so the search ignored that environment.")
	case end.Passes():
		w.explain("No change since the good environment was shown to break the code, so the search ignored that environment.")
	default:
		w.explain("The good environment could not be tested here, so the search ignored it.", asSentence(end.Run.Reason))
		w.hint(end.Run.Hints...)
	}
	if end != nil && w.Outcome != schemas.Found && len(w.Differences) > 0 {
		w.explain("Other differences from the good environment: " + list(changedNames(w.Differences)) + ".")
	}
}

func rateSentence(rate conclude.Rate) string {
	return fmt.Sprintf("The failure is flaky, and occurs in about %.0f%% of runs. A trial therefore had to pass %d times in a row, which gives %.1f%% confidence.",
		100*float64(rate.Failed)/float64(rate.Runs), rate.Streak, 100*rate.Confidence)
}

// addConditions notes how the trials differed from what the user asked for.
func (w *writer) addConditions() {
	found, q := w.found, w.q
	if p := q.Code.Package(q.Package); p != nil && p.Name != pep508.Normalize(q.Package) {
		w.note(fmt.Sprintf("The reporter's %s comes from %s, so that is the package bisected.", q.Package, p.Name))
	}
	for _, p := range q.Code.Packages {
		if name := w.focus(); p.Use != "" && p.Name != name && frameworks.SamePackage(p.Name, name) && q.Code.Package(name) == nil {
			w.note(fmt.Sprintf("%s has no wheels for this machine, so %s is bisected in its place.", p.Name, name))
		}
	}
	if python := q.Base.Environment.Python; python != q.Spec.Environment.Python {
		w.note(fmt.Sprintf("The two ends of the range do not both have wheels for Python %s, so the search used %s.", q.Catalog.Python, python))
	}
	if cut := found.Cut; cut != nil {
		w.note(fmt.Sprintf("The search left out %s, which took %s for the reporter and which the failure does not need.", cellWords(cut.Cells), duration(cut.Seconds)))
	}
	if cut := found.CutFailed; cut != nil {
		w.note(fmt.Sprintf("Leaving out %s changed the result, so the search was repeated with all cells.", cellWords(cut.Cells)))
	}
	if found.Reseeded {
		w.note(fmt.Sprintf("The failure did not reproduce with the bundle's hash seed, so the trials used %s=%s.", question.SeedVariable, q.Seed(found.Evidence.Base)))
	}
	if entry := found.RefutedPass; entry != nil {
		w.note(title(entry.Trial) + " seemed to get past the failure, but a longer run did not confirm that, so every trial was given more time.")
	}
	if found.RanSerially {
		w.note("The trials ran one at a time, since they would have shared a GPU.")
	}
	switch end := found.Evidence.BadEnd; {
	case found.Built == nil || end == nil:
	case end.Spec.Environment.CUDA == trial.Host:
		w.note("The failure reproduces with this machine's CUDA and cuDNN, but not with the nearest wheels, so the trials used --cuda host. Those libraries are part of the cause.")
	default:
		w.note(fmt.Sprintf("The failure reproduces with the reporter's %s, but not with the %s that the release was built against.",
			cmp.Or(end.Stack().String(), "CUDA"), cmp.Or(found.Built.Stack().String(), "version")))
	}
}
