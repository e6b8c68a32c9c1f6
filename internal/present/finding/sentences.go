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
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// This file has the words for the outcomes that name no release, and for the conditions of a search.

const nothingKnown = "The budget ran out before a release could be blamed or cleared."

func list(words []string) string { return strings.Join(words, ", ") }

func asSentence(text string) string {
	return strings.TrimSuffix(fmt.Sprintf("%.240s", text), ".") + "."
}

func (w *writer) sayTooOld(c conclude.TooOld) {
	w.say(title(c.At.Failing.Trial)+" is the oldest release that was seen to fail.",
		fmt.Sprintf("%s still has %s in its files, but cannot be tested here, so the boundary is after it.", c.Hint.Version, c.Hint.Missing))
}

func (w *writer) sayOutOfReach(c conclude.OutOfReach) {
	w.say(title(c.At.Failing.Trial)+" is the oldest release that was seen to fail, and the failure may be older.",
		"With the releases before it, the code does not come to that point.", fmt.Sprintf("At %s: %s", c.Nearest.Label, asSentence(c.Nearest.Run.Reason)))
}

func (w *writer) sayUnattributed(c conclude.Unattributed) {
	if w.found.Unfinished {
		w.say("The budget ran out before a package could be blamed.")
	}
	w.say(fmt.Sprintf("The code passes %s, and fails %s.", where(c.Passing.Trial), where(c.Failing.Trial)))
	if changes := list(changedNames(w.AlsoChanged)); w.found.Unfinished {
		w.say("The two differ in " + changes + ".")
	} else {
		w.say("No one of the changes between them was shown to decide that: " + list(newVersions(w.AlsoChanged)) + ".")
	}
}

// where words a trial to follow "passes" or "fails".
func where(t ledger.Trial) string {
	if t.Name != "" || t.Kind == ledger.ByDate {
		return "with " + title(t)
	}
	return title(t)
}

func (w *writer) sayCircumstances() {
	for _, r := range w.found.Passing {
		w.PassesWith = append(w.PassesWith, alteration(r.Trial))
	}
	if w.PassesWith != nil {
		w.say("It passes " + strings.Join(w.PassesWith, ", and ") + ".")
	}
}

func (w *writer) blameCircumstances(c conclude.OtherCause) {
	w.sayCircumstances()
	isSeed := func(r *ledger.Result) bool {
		return r.Kind == ledger.VariableSet && r.Changes[0].Name == question.SeedVariable
	}
	if slices.ContainsFunc(w.found.Passing, isSeed) {
		w.say(fmt.Sprintf("The hash seed decides it, as the order of a set does: it fails with %s=%s.", question.SeedVariable, w.q.Seed(w.found.Evidence.Base)))
	}
	w.say(w.allFail(), w.oldestDate())
	w.sayDoubts(c.Doubts)
	switch newest := c.Newest; {
	case newest.Passes():
		words := "with the newest release, " + title(newest.Trial) + ", so --find-fix finds the fix"
		w.PassesWith = append(w.PassesWith, words)
		w.say("It also passes " + words + ".")
	case newest.Fails():
		w.note("It still fails on " + title(newest.Trial) + ", the newest release.")
	}
}

// allFail says how far the packages that had trials of their own were seen to fail, or returns "".
func (w *writer) allFail() string {
	var parts []string
	for _, reach := range w.reaches {
		hadOwn := slices.ContainsFunc(w.found.Evidence.All(), func(r *ledger.Result) bool { return r.IsReleaseOf(reach.Name) })
		if !hadOwn || len(reach.Failing) < 2 {
			continue
		}
		oldest := reach.Failing[0]
		if oldest == reach.Oldest && !reach.Released.IsZero() {
			oldest += reach.Released.Format(" (January 2006)")
		}
		parts = append(parts, fmt.Sprintf("%s %s to %s (%d tried)", reach.Name, oldest, reach.Failing[len(reach.Failing)-1], len(reach.Failing)))
	}
	if parts == nil {
		return ""
	}
	return "It fails on every release tried: " + list(parts) + "."
}

// olderFailOtherwise names the packages whose oldest release that was tried has another error, or returns "".
func (w *writer) olderFailOtherwise() string {
	var parts []string
	for _, reach := range w.reaches {
		if slices.ContainsFunc(w.found.Evidence.All(), func(r *ledger.Result) bool {
			return r.IsReleaseOf(reach.Name) && r.Label == reach.Oldest && r.Reading() == ledger.Broken
		}) {
			parts = append(parts, reach.Name+" "+reach.Oldest)
		}
	}
	if parts == nil {
		return ""
	}
	return "Older releases fail there with another error, back to " + list(parts) + "."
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

func (w *writer) sayDiagnoses() {
	for _, d := range w.q.Code.Diagnosis {
		w.say(d.Summary + " [" + d.ID + "]")
	}
}

// sayWhyOpen words an outcome that leaves the question open.
func (w *writer) sayWhyOpen() {
	switch c := w.found.Outcome.(type) {
	case conclude.NoFailure:
		run := c.BadEnd.Run
		w.say(fmt.Sprintf("The bad end, %s, does not reproduce the failure here, so there is nothing to search for.", title(c.BadEnd.Trial)), run.Reason)
		if python := w.q.Base.Environment.Python; python != w.q.Spec.Environment.Python && c.BadEnd.Passes() {
			w.say(fmt.Sprintf("It ran on Python %s, which the bounds need. Bisect without them to try the reporter's.", python))
		}
		w.note(run.Notes...)
		if w.StandIns, w.Needs = run.StandIns, run.Needs; w.q.Code.Check != nil && w.q.Code.Check.Real != nil {
			w.Needs = w.q.Code.Check.Real
		}
	case conclude.Uneven:
		w.say(fmt.Sprintf("%s was %s once and %s when run again, and the bad end failed in %d of %d runs, so the failure comes and goes too unevenly to bisect.",
			title(c.Trial), c.First.Verdict, c.Again.Verdict, w.found.Rate.Failed, w.found.Rate.Runs))
	case conclude.Uncleared:
		w.say("No release passed, but a version can be neither blamed nor cleared.")
		w.sayCircumstances()
		w.sayDoubts(c.Doubts)
		w.say(w.allFail(), w.oldestDate())
		w.sayDiagnoses()
		w.askForRealData()
	case conclude.OnlyStandIns:
		w.say(cmp.Or(w.allFail(), "There is no other release to try."), w.oldestDate())
		w.askForRealData()
	case conclude.NoFix:
		w.say("No newer release was found to pass.", w.allFail())
	case conclude.NoImagePasses:
		if c.First.Reproduces() {
			w.say(fmt.Sprintf("The first image, %s, fails in the same way.", c.First.Label), "Give an older one, or leave out --images to search the packages.")
		} else {
			w.say("No image passed.", fmt.Sprintf("The first, %s, could not be tested: %s", c.First.Label, c.First.Run.Reason))
		}
	case conclude.Blurred:
		w.say("Could not tell.", fmt.Sprintf("%s differed from the bad end and %s did not, but the two do not clearly differ from each other, so the change is gradual or was noise.",
			title(c.Direct.Trial), title(c.Failing.Trial)), "With the second for its reference: "+c.Direct.Run.Reason)
	case conclude.LacksInput:
		w.Needs = c.Trial.Run.Needs
		w.say("The search stopped, since the bundle lacks a file that the code reads.", fmt.Sprintf("Ask the reporter to capture again with %s.", strings.Join(w.Needs, " ")),
			fmt.Sprintf("With %s it fails with %s", title(c.Trial.Trial), asSentence(oracle.Headline(c.Trial.Run.Failure))))
	default:
		w.say(nothingKnown)
	}
}

var omissions = map[conclude.Omission]string{
	conclude.SearchEnded:    "the search ended before its turn",
	conclude.NotAskedFor:    "the flags ask about other packages",
	conclude.NotListed:      "only the releases of --versions were tried",
	conclude.HeldByFlags:    "the flags hold it at one version",
	conclude.NotOnIndex:     "the index lacks the reporter's release",
	conclude.InBundle:       "it is an editable install, whose code is in the bundle",
	conclude.NoOlderRelease: "its older releases are yanked, or have no wheel for Python 3.8 or later",
	conclude.NotNeeded:      "the failure shows without it",
	conclude.NoOlderPython:  "no older one is installed; --package python fetches them",
	conclude.Untestable:     "none of its other releases could be tested",
}

func (w *writer) sayDoubts(doubts []conclude.Doubt) {
	var unasked []string
	for _, d := range doubts {
		switch {
		case d.Why == conclude.NotAskedFor:
			unasked = append(unasked, d.Name)
		case d.Why != conclude.NoOmission:
			w.say(fmt.Sprintf("%s was not searched in full: %s.", d.Name, omissions[d.Why]))
		case d.Obstacle == nil:
			w.say(fmt.Sprintf("The releases of %s from %s to before %s were not tried.", d.Name, d.Goal, d.Oldest))
		case d.Obstacle.Run.Verdict == schemas.Different:
			w.say(fmt.Sprintf("Before %s %s the code does not get as far. At %s: %s", d.Name, d.Oldest, d.Obstacle.Label, asSentence(d.Obstacle.Run.Reason)))
		default:
			w.say(fmt.Sprintf("No older release of %s could be run, before %s. At %s: %s", d.Name, d.Oldest, d.Obstacle.Label, asSentence(d.Obstacle.Run.Reason)))
		}
	}
	if shown := 5; len(unasked) > shown {
		unasked = append(unasked[:shown], fmt.Sprintf("and %d more", len(unasked)-shown))
	}
	if unasked != nil {
		w.say("The other suspects were not searched: "+list(unasked)+".", "Bisect with no package and no bounds to search them.")
	}
}

// sayGoodEnd says that what the user took to pass did not lead to the cause.
func (w *writer) sayGoodEnd() {
	end := w.found.GoodEnd
	switch {
	case end == nil:
	case w.q.GoodEnv == nil && w.q.Versions != nil:
		w.say(fmt.Sprintf("The good end, %s, fails in the same way.", title(end.Trial)))
	case w.q.GoodEnv == nil:
		w.say(fmt.Sprintf("--good is wrong: %s fails in the same way, so the search went beyond it.", title(end.Trial)))
	case end == w.found.Evidence.BadEnd:
		w.say("The packages that the code uses are the same in the good environment, so the search went on without it.")
	case end.Reproduces():
		w.say("The good environment's packages fail in the same way, so the search went on without it.")
	case end.Passes():
		w.say("No change since the good environment was shown to break it, so the search went on without it.")
	default:
		w.say("The good environment could not be tested here, so the search went on without it.", asSentence(end.Run.Reason))
	}
	if end != nil && w.Outcome != schemas.Found && len(w.Differences) > 0 {
		w.say("What else differs: " + list(changedNames(w.Differences)) + ".")
	}
}

func standInSentences(standIns, flags []string) []string {
	sentences := []string{fmt.Sprintf("But %s was synthetic, and may fail where the real data would not.", list(standIns))}
	if len(flags) > 0 {
		sentences = append(sentences, fmt.Sprintf("Ask the reporter to capture again with %s.", strings.Join(flags, " ")))
	}
	return append(sentences, oracle.SecretAdvice(standIns))
}

func rateSentence(rate conclude.Rate) string {
	return fmt.Sprintf("The failure comes in about %.0f%% of runs, so each pass took %d in a row, which gives %.1f%% confidence in it.",
		100*float64(rate.Failed)/float64(rate.Runs), rate.Streak, 100*rate.Confidence)
}

// addConditions notes how the trials differed from what the user asked for.
func (w *writer) addConditions() {
	found, q := w.found, w.q
	if p := q.Code.Package(q.Package); p != nil && p.Name != pep508.Normalize(q.Package) {
		w.note(fmt.Sprintf("The reporter's %s comes from %s, so that is the package bisected.", q.Package, p.Name))
	}
	for _, p := range q.Code.Packages {
		if name := w.focus(); p.Use != "" && p.Name != name && frameworks.AreOne(p.Name, name) && q.Code.Package(name) == nil {
			w.note(fmt.Sprintf("%s has no wheels for this machine, so %s is bisected in its place.", p.Name, name))
		}
	}
	if python := q.Base.Environment.Python; python != q.Spec.Environment.Python {
		w.note(fmt.Sprintf("No wheels span this range on Python %s, so it was searched on %s.", q.Catalog.Python, python))
	}
	if cut := found.Cut; cut != nil {
		w.note(fmt.Sprintf("The search left out %s, which took the reporter %s and which the failure does not need.", cellWords(cut.Cells), duration(cut.Seconds)))
	}
	if cut := found.CutFailed; cut != nil {
		w.note(fmt.Sprintf("A search without %s did not hold for the whole code, so this one ran all of it.", cellWords(cut.Cells)))
	}
	if found.Reseeded {
		w.note(fmt.Sprintf("The failure did not show with the bundle's hash seed, so the trials had %s=%s.", question.SeedVariable, q.Seed(found.Evidence.Base)))
	}
	if entry := found.Outlasted; entry != nil {
		w.note(title(entry.Trial) + " seemed to get past the failure, and did not hold up when it ran for longer, so every trial was given more time.")
	}
	if found.TookTurns {
		w.note("The trials ran one at a time, since they would have shared a GPU.")
	}
	switch end := found.Evidence.BadEnd; {
	case found.Built == nil || end == nil:
	case end.Spec.Environment.CUDA == trial.Host:
		w.note("The failure shows with this machine's CUDA and cuDNN, and not with the nearest wheels, so the trials had --cuda host. Those libraries are a part of the cause.")
	default:
		w.note(fmt.Sprintf("The failure shows with the reporter's %s, and not with the %s that the release was built against.",
			cmp.Or(end.Stack().String(), "CUDA"), cmp.Or(found.Built.Stack().String(), "one")))
	}
}
