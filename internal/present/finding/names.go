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

// This file names trials, and formats progress messages.

// Trial converts an entry that has been run into its form in a result.
func Trial(entry *ledger.Entry) schemas.Trial {
	run := entry.Last
	t := schemas.Trial{
		Package: entry.Name, Version: versionOf(entry.Trial), Change: describeChange(entry.Trial), Yanked: entry.Yanked, Released: dayOf(entry.Released),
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

// Name returns what a trial tests, such as a package, and which version or variant of it.
func Name(t ledger.Trial) (subject, version string) {
	return cmp.Or(t.Name, "the code"), strings.TrimSpace(versionOf(t) + " " + describeChange(t))
}

func title(t ledger.Trial) string {
	return strings.Join(strings.Fields(t.Name+" "+versionOf(t)+" "+describeChange(t)), " ")
}

// versionOf returns the release that a trial is about, or "".
func versionOf(t ledger.Trial) string {
	if t.Name == "" {
		return ""
	}
	return t.Label
}

// describeChange describes what a trial changes, apart from its release.
func describeChange(t ledger.Trial) string {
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
	case ledger.CrossTest:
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
	case ledger.FailureRate:
		return "repeated, to measure the failure rate"
	case ledger.OtherSeeds:
		return "with other hash seeds"
	case ledger.ByDate:
		return "all packages as of " + t.Label
	case ledger.AtReleaseDate:
		return "with the other packages as of its release date"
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

// Estimate returns the estimate that is printed before a search, given the seconds that one run takes.
func Estimate(e plan.Estimate, seconds float64) string {
	// The estimate counts the confirmations as two trials, but they take this many more runs.
	const furtherRuns = 7
	cost := fmt.Sprintf("about %d trials", e.Trials)
	if e.Bytes > 0 {
		cost += fmt.Sprintf(" and %s of disk space", humanize.Bytes(e.Bytes))
	}
	scope := "the search"
	if e.Suspects > 1 {
		scope = fmt.Sprintf("searching %d suspects", e.Suspects)
	}
	return fmt.Sprintf("Searching %s of %s: %s. If none passes, %s may take %d trials (%s, plus downloads).",
		english.Plural(e.Releases, "release", ""), e.Name, cost, scope, e.Most, duration(seconds*float64(e.Most+furtherRuns)))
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
