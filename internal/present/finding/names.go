package finding

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/reprobox/reprobox/internal/bisection/ledger"
	"github.com/reprobox/reprobox/internal/bisection/plan"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/schemas"
)

// This file has the words for trials and for progress.

// Trial returns an entry that has been run, as a result lists it.
func Trial(entry *ledger.Entry) schemas.Trial {
	run := entry.Last
	t := schemas.Trial{
		Package: entry.Name, Version: versionOf(entry.Trial), Change: alteration(entry.Trial), Yanked: entry.Yanked, Released: dayOf(entry.Released),
		Verdict: run.Verdict, Reason: run.Reason, Match: run.Match, Measure: run.Measure,
		Seconds: math.Round(entry.Seconds*1000) / 1000, Confirmation: entry.Confirmation, Resumed: entry.Resumed,
		GotPast: run.GotPast, StoppedEarly: run.StoppedEarly, StillBroken: run.StillBroken,
	}
	if entry.Runs > 1 {
		t.Runs = entry.Runs
	}
	if entry.Against != nil {
		t.Reference = title(*entry.Against)
	}
	if f := run.Fingerprint; f != nil {
		t.CUDA, t.CuDNN = host.Loaded(*f, "cuda"), host.Loaded(*f, "cudnn")
	}
	return t
}

// Name returns what a trial is of, and which one of that.
func Name(t ledger.Trial) (subject, version string) {
	return cmp.Or(t.Name, "the code"), strings.TrimSpace(versionOf(t) + " " + alteration(t))
}

func title(t ledger.Trial) string {
	return strings.Join(strings.Fields(t.Name+" "+versionOf(t)+" "+alteration(t)), " ")
}

// versionOf returns the release that a trial is about, or "".
func versionOf(t ledger.Trial) string {
	if t.Name == "" {
		return ""
	}
	return t.Label
}

// alteration says what a trial changes, beyond its release.
func alteration(t ledger.Trial) string {
	words := changeWords(t)
	if t.AllCells {
		words += " with every cell"
	}
	if t.Python != "" {
		words += " on Python " + t.Python
	}
	return strings.TrimSpace(words)
}

func changeWords(t ledger.Trial) string {
	switch t.Kind {
	case ledger.AsCaptured:
		return "as captured"
	case ledger.OnCPU:
		return "on the CPU"
	case ledger.ReportersCUDA:
		return "with the reporter's CUDA"
	case ledger.HostsCUDA:
		return "with this machine's CUDA"
	case ledger.VariablesUnset:
		return "with " + list(changedNames(t.Changes)) + " unset"
	case ledger.VariableSet:
		return "with " + t.Changes[0].Name + "=" + t.Changes[0].To
	case ledger.Crossed:
		return "with " + someVersions(t.Changes)
	case ledger.Installed:
		return "with " + someVersions(t.Changes) + " installed"
	case ledger.Upgraded:
		among := "in the good environment"
		if t.Spec.Environment.Image != "" {
			among = "with the good packages on top of the image"
		}
		if len(t.Changes) == 0 {
			return among
		}
		return among + ", with " + someVersions(t.Changes)
	case ledger.Counted:
		return "at the bad end, to count its failures"
	case ledger.OtherSeeds:
		return "with other hash seeds"
	case ledger.ByDate:
		return "all packages as of " + t.Label
	case ledger.OfItsDay:
		return "with the other packages of its time"
	default:
		return ""
	}
}

func changedNames(changes []schemas.Change) []string {
	var names []string
	for _, change := range changes {
		names = append(names, change.Name)
	}
	return names
}

func newVersions(changes []schemas.Change) []string {
	var versions []string
	for _, change := range changes {
		versions = append(versions, nameAndVersion(change.Name, change.To))
	}
	return versions
}

func nameAndVersion(name, version string) string {
	if version == "" {
		return "no " + name
	}
	return name + " " + version
}

// someVersions is newVersions for a list that may be long.
func someVersions(changes []schemas.Change) string {
	if len(changes) > 3 {
		return fmt.Sprintf("%s and %d more", list(newVersions(changes[:2])), len(changes)-2)
	}
	return list(newVersions(changes))
}

// Estimate says what a search will take, given the seconds of one run.
func Estimate(e plan.Estimate, seconds float64) string {
	// The confirmations count as two trials.
	const furtherRuns = 7
	disk := "The index does not say how large they are."
	if e.Bytes > 0 {
		disk = fmt.Sprintf("They may take %s of disk.", humanize.Bytes(e.Bytes))
	}
	return fmt.Sprintf("%s has %s to search, in about %d trials. %s If none passes, the whole search of %s takes up to about %d, and %s plus their downloads.",
		e.Name, english.Plural(e.Releases, "release", ""), e.Trials, disk, english.Plural(e.Suspects, "suspect", ""), e.Most, duration(seconds*float64(e.Most+furtherRuns)))
}

func duration(seconds float64) string {
	const inMinutes = 120
	if seconds < inMinutes {
		return fmt.Sprintf("%.0f s", max(1, seconds))
	}
	return fmt.Sprintf("%.0f minutes", seconds/60)
}

func cellWords(numbers []int) string {
	var words []string
	for _, number := range numbers {
		words = append(words, strconv.Itoa(number))
	}
	return english.PluralWord(len(words), "cell", "") + " " + english.WordSeries(words, "and")
}
