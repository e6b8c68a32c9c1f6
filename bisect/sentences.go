package bisect

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/reprobox/reprobox/schemas"
)

// This file has every sentence of a bisection's result and progress. Nothing reads them back.

const lostGPU = "It saw no GPU, and the bad end used one."

func list(words []string) string { return strings.Join(words, ", ") }

// title names a question.
func title(q question) string {
	return strings.Join(strings.Fields(q.name+" "+q.Label+" "+alteration(q)), " ")
}

func startedWords(q question) (name, version string) {
	return cmp.Or(q.name, "the code"), strings.TrimSpace(q.Label + " " + alteration(q))
}

// alteration says what a question changes, beyond its point.
func alteration(q question) string {
	switch q.role {
	case asCaptured:
		return "as captured"
	case onCPU:
		return "on the CPU"
	case variableUnset:
		return "with " + q.changes[0].Name + " unset"
	case variableSet:
		return "with " + q.changes[0].Name + "=" + q.changes[0].To
	case crossed:
		return "with " + list(newVersions(q.changes))
	case upgraded:
		if len(q.changes) == 0 {
			return "in the good environment"
		}
		return "in the good environment, with " + someVersions(q.changes)
	case counted:
		return "at the bad end, to count its failures"
	default:
		return ""
	}
}

func newVersions(changes []schemas.Change) []string {
	var versions []string
	for _, change := range changes {
		versions = append(versions, change.Name+" "+change.To)
	}
	return versions
}

// someVersions is newVersions for a list that may be long.
func someVersions(changes []schemas.Change) string {
	if len(changes) > 3 {
		return fmt.Sprintf("%s and %d more", list(newVersions(changes[:2])), len(changes)-2)
	}
	return list(newVersions(changes))
}

func estimateSentence(e estimate) string {
	disk := "The index does not say how large they are."
	if e.bytes > 0 {
		disk = fmt.Sprintf("They may take %s of disk.", humanize.Bytes(e.bytes))
	}
	return fmt.Sprintf("%s has %d releases to search, in about %d trials. %s", e.name, e.points, e.trials, disk)
}

func upgradeEstimateSentence(changes, trials int) string {
	return fmt.Sprintf("%d of the packages that the code uses have changed, which takes up to about %d trials.", changes, trials)
}

func boundarySentence(b boundary) string {
	failing := title(b.failing.question)
	if b.passing == nil {
		return fmt.Sprintf("%s fails, and no release from there to the good end gave an answer: %s.", failing, list(b.untested()))
	}
	passing := title(b.passing.question)
	switch {
	case !b.sharp():
		return fmt.Sprintf("%s passes and %s fails. The releases between them gave no answer: %s.", passing, b.failing.Label, list(b.untested()))
	case b.releases.NewestFirst:
		return fmt.Sprintf("%s is the first release that passes again. %s is the last that fails.", passing, b.failing.Label)
	}
	return fmt.Sprintf("%s is the first release that fails. %s is the last that passes.", failing, b.passing.Label)
}

func locatedSentence(found located) string {
	sentence := boundarySentence(found.boundary)
	itself := len(found.culprits) == 1 && found.culprits[0] == found.releases.Name
	if len(found.culprits) > 0 && !itself {
		var versions []string
		for _, name := range found.culprits {
			versions = append(versions, name+" "+found.passing.run.Packages[name])
		}
		sentence += fmt.Sprintf(" The culprit is %s, which moves with it: %s passes with %s.",
			strings.Join(found.culprits, " and "), title(found.failing.question), list(versions))
	}
	if found.fix != nil {
		sentence += " " + boundarySentence(*found.fix)
	}
	return sentence
}

func rewordingNote(found located) string {
	first, _, _ := strings.Cut(strings.TrimSpace(found.failing.run.Failure.Message), "\n")
	note := fmt.Sprintf("At %s the same statement fails in other words: %.200s.", found.failing.Label, strings.TrimSuffix(first, "."))
	if found.rewordedUntil != "" {
		note += fmt.Sprintf(" The captured words start at %s.", found.rewordedUntil)
	}
	return note
}

func upgradeSentence(found brokenUpgrade) string {
	if change := found.unlisted; change != nil {
		return fmt.Sprintf("%s going from %s to %s breaks it, and the index does not list both.", change.Name, change.From, change.To)
	}
	var sentences []string
	for _, each := range found.breaks {
		sentence := boundarySentence(each.boundary)
		if len(each.together) > 0 {
			sentence += " That takes " + someVersions(each.together) + " as well."
		}
		sentences = append(sentences, sentence)
	}
	return strings.Join(sentences, " Independently, ")
}

func groundSentence(why ground, surroundings []schemas.Change) string {
	switch why.kind {
	case goodEndFails:
		return fmt.Sprintf("The good end, %s, fails in the same way.", title(why.goodEnd.question))
	case allReleasesFail:
		return "It fails on every release tried: " + spans(why.failing) + "."
	case goodEnvIsSame:
		return "The packages that the code uses are the same in the good environment." + whatElseDiffers(surroundings)
	case goodEnvFails:
		return "The good environment's packages fail in the same way." + whatElseDiffers(surroundings)
	default:
		return "There is no other release to try."
	}
}

func spans(failing []failingSpan) string {
	var parts []string
	for _, span := range failing {
		parts = append(parts, fmt.Sprintf("%s %s to %s", span.name, span.oldest, span.newest))
	}
	return list(parts)
}

func whatElseDiffers(surroundings []schemas.Change) string {
	if len(surroundings) == 0 {
		return ""
	}
	var names []string
	for _, change := range surroundings {
		names = append(names, change.Name)
	}
	return " What else differs: " + list(names) + "."
}

func withNewest(newest *answer) string {
	return "with the newest release, " + title(newest.question) + ", so --find-fix finds the fix"
}

func newestNote(newest *answer) string {
	return fmt.Sprintf("The newest release, %s, is %s.", title(newest.question), newest.run.Verdict)
}

func passesSentence(circumstances []string) string {
	return "It passes " + strings.Join(circumstances, ", and ") + "."
}

func seedSentence(failing string) string {
	return fmt.Sprintf("The hash seed decides it, as the order of a set does: it fails with %s=%s.", seedVariable, failing)
}

func standInSentence(standIns, flags []string) string {
	return fmt.Sprintf("But %s was synthetic, and may fail where the real data would not. Ask the reporter to capture again with %s.",
		list(standIns), strings.Join(flags, " "))
}

func diagnosisSentences(all []schemas.Diagnosis) (sentences string) {
	for _, d := range all {
		sentences += " " + d.Summary + " [" + d.ID + "]"
	}
	return sentences
}

func untriedNote(names []string) string {
	return fmt.Sprintf("These were not tried, and --package tries one: %s.", list(names))
}

func rateSentence(rate failureRate) string {
	return fmt.Sprintf("The failure comes in about %.0f%% of runs, so each pass took %d in a row, which gives %.1f%% confidence in it.",
		100*rate.share(), rate.streak, 100*rate.confidence)
}

// openSentence words a conclusion that leaves the question open.
func openSentence(open conclusion) string {
	switch c := open.(type) {
	case noFailure:
		return fmt.Sprintf("The bad end, %s, does not reproduce the failure here, so there is nothing to search for. %s", title(c.badEnd.question), c.badEnd.run.Reason)
	case tooUneven:
		return unevenSentence(c)
	case noAnswers:
		return fmt.Sprintf("No other release of %s gave an answer, so a version can be neither blamed nor cleared.", list(c.packages))
	case nothingOlderRuns:
		return fmt.Sprintf("No older release of %s could be run, so a version can be neither blamed nor cleared. "+
			"Give what they need with --with or --python. It also fails on: %s.", c.name, spans(c.failing))
	case goodEnvUnusable:
		return "The good environment gives no answer here. " + c.answer.run.Reason
	case upgradeHarmless:
		return "The good environment with all of the reporter's versions does not fail, so the cause is in another package or in Python."
	}
	panic(fmt.Sprintf("bisect: %T has no sentence", open))
}

func unevenSentence(c tooUneven) string {
	seen := title(c.first.question) + " passed before it failed"
	if c.again != nil {
		seen = fmt.Sprintf("%s was %s once and %s when run again", title(c.first.question), c.first.run.Verdict, c.again.run.Verdict)
	}
	if c.rate != nil {
		seen += fmt.Sprintf(", and the bad end failed in %d of %d runs", c.rate.failed, c.rate.runs)
	}
	return seen + ", so the failure comes and goes too unevenly to bisect."
}

func remarkSentence(said remark) string {
	switch r := said.(type) {
	case importName:
		return fmt.Sprintf("The reporter's %s comes from %s, so that is the package bisected.", r.typed, r.name)
	case siblingBisected:
		return fmt.Sprintf("%s has no wheels for this machine, so %s is bisected in its place.", r.name, r.sibling)
	case notOnIndex:
		return r.name + " was not tried: the index lacks the reporter's release."
	case otherPython:
		return pythonSentence(r)
	case otherSeed:
		return fmt.Sprintf("The failure did not show with the bundle's hash seed, so the trials had %s=%s.", seedVariable, r.seed)
	case fixInstead:
		return "No older release passed, so this is where the failure was fixed."
	case tookTurns:
		return "The trials ran one at a time, since they would have shared a GPU."
	case culpritBisected:
		return fmt.Sprintf("%s It moves %s along, which can also move alone, and so was bisected.", boundarySentence(r.from), r.culprit)
	case crossTestFailed:
		return fmt.Sprintf("%s does not run beside the other side's packages, so the culprit may be one that also changed: %s.",
			title(r.failing.question), cmp.Or(list(r.open), "several together"))
	}
	panic(fmt.Sprintf("bisect: %T has no sentence", said))
}

func pythonSentence(r otherPython) string {
	switch r.why {
	case passingReleasesNeedIt:
		return fmt.Sprintf("The releases that pass have no wheels for Python %s, so they were searched on %s.", r.usual, r.other)
	case goodEnvNeedsIt:
		return fmt.Sprintf("The good environment does not run on Python %s, so it was searched on its own, %s.", r.usual, r.other)
	default:
		return fmt.Sprintf("No wheels span this range on Python %s, so it was searched on %s.", r.usual, r.other)
	}
}
