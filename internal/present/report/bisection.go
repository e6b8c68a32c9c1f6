package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/schemas"
)

// asCaptured is the Change of the trial in the reporter's unchanged environment. Signed receipts identify that trial only by this text.
const asCaptured = "as captured"

// Trial is one line of a bisection's progress.
func Trial(t schemas.Trial) string {
	if t.Change == asCaptured {
		t.Change = "with the reporter's versions"
	}
	line := fmt.Sprintf("%s: %s (%.1f s)", OneLine(join(" ", t.Package, t.Version, t.Change)), toneStyles[verdictTones[t.Verdict]].Render(trialVerdict(t)), t.Seconds)
	if t.Measure != nil {
		line += ", " + measureOf(t.Measure)
	}
	if t.Confirmation {
		line += ", repeated to confirm"
	}
	if t.Runs > 1 {
		line += ", " + count(t.Runs, "run")
	}
	if t.Resumed {
		line += ", from the interrupted run"
	}
	return line
}

// releases returns the package's trials in version order, without repeats. It returns none if a value, time or memory
// changed at several releases, because each release's verdict then depends on which release it was compared with.
func releases(b *schemas.Bisection) []schemas.Trial {
	if len(b.Steps) > 1 {
		return nil
	}
	trials := slices.DeleteFunc(slices.Clone(b.Trials), func(t schemas.Trial) bool { return t.Confirmation && b.Outcome != schemas.Inconsistent })
	// A release that could not be tested on one Python version may have been tested on another.
	answered := map[string]bool{}
	for _, t := range trials {
		answered[t.Version] = answered[t.Version] || !isSkipped(t)
	}
	trials = slices.DeleteFunc(trials, func(t schemas.Trial) bool { return isSkipped(t) && answered[t.Version] && !t.Confirmation })
	slices.SortStableFunc(trials, func(x, y schemas.Trial) int { return pep440.Compare(x.Version, y.Version) })
	return slices.CompactFunc(trials, func(x, y schemas.Trial) bool { return x.Version == y.Version && x.Verdict == y.Verdict })
}

func isUndecided(verdict schemas.Verdict) bool {
	return verdict == schemas.Different || verdict == schemas.Inconclusive
}

func isSkipped(t schemas.Trial) bool { return isUndecided(t.Verdict) && !t.GotPast && !t.StillBroken }

// remark returns a release's role in the result, such as "first bad", or "".
func remark(b *schemas.Bisection, t schemas.Trial) string {
	var text string
	switch {
	case isSkipped(t):
		text = "skipped: " + shorten(t.Reason, 160)
	case t.Version == b.FirstFixed:
		text = "first fixed"
	case t.Version == b.LastBad:
		text = "last bad"
	case t.Version == b.FirstBad:
		text = "first bad"
	case t.Version == b.LastGood:
		text = "last good"
	case t.Version == b.Reworded:
		text = "first with the reported message"
	case slices.ContainsFunc(b.Errors, func(e schemas.ErrorSince) bool { return e.Version == t.Version }):
		text = "the error changes"
	}
	if t.Yanked {
		return join(", ", "yanked", text)
	}
	return text
}

func releaseRows(b *schemas.Bisection) (rows [][]string) {
	for _, t := range releases(b) {
		rows = append(rows, []string{t.Version, t.Released, trialVerdict(t), remark(b, t)})
	}
	return rows
}

func changeRows(changes []schemas.Change) (rows [][]string) {
	for _, change := range changes {
		rows = append(rows, []string{change.Name, shorten(cmp.Or(change.From, "none"), 48) + " → " + shorten(cmp.Or(change.To, "none"), 48)})
	}
	return rows
}

func searchedRows(all []schemas.Searched) (rows [][]string) {
	for _, each := range all {
		rows = append(rows, []string{each.Package, each.Oldest + " to " + each.Newest, labelled("back to", each.Released)})
	}
	return rows
}

// notSearched lists the packages that were not searched, with one line for each reason.
func notSearched(all []schemas.NotSearched) (lines []string) {
	var reasons []string
	packages := map[string][]string{}
	for _, each := range all {
		if packages[each.Reason] == nil {
			reasons = append(reasons, each.Reason)
		}
		packages[each.Reason] = append(packages[each.Reason], each.Package)
	}
	for _, reason := range reasons {
		lines = append(lines, OneLine(strings.Join(first(packages[reason], 8), ", ")+": "+reason))
	}
	return lines
}

// otherTrials lists the trials outside the bisected package, with one line for each package and verdict.
func otherTrials(b *schemas.Bisection) (lines []string) {
	type group struct {
		pkg, change string
		verdict     string
	}
	var groups []group
	versions := map[group][]string{}
	for _, t := range b.OtherTrials {
		g := group{pkg: t.Package, change: t.Change, verdict: trialVerdict(t)}
		if t.Confirmation || t.Change == asCaptured || slices.Contains(versions[g], t.Version) {
			continue
		}
		if versions[g] == nil {
			groups = append(groups, g)
		}
		versions[g] = append(versions[g], t.Version)
	}
	for _, g := range groups {
		lines = append(lines, OneLine(join(" ", g.pkg, strings.Join(versions[g], ", "), g.change)+": "+g.verdict))
	}
	return lines
}

// Bisection shows the outcome, and then the tested releases in order. command, if set, repeats the bisection.
func Bisection(b *schemas.Bisection, command string) Page {
	p := Page{Title: b.Outcome + ": " + cmp.Or(b.Summary, b.Reason), Tone: Unsure, Hints: b.Hints}
	if rest := strings.TrimPrefix(b.Reason, b.Summary+" "); rest != b.Reason {
		p.Lead = []string{rest}
	}
	if b.Outcome == schemas.Found {
		p.Tone = Plain
	}
	p.add("Commit", commitLines(b)...)
	p.add("More changes", furtherChanges(b)...)
	p.add("Measured", barLines(bars(b))...)
	p.add("Slowed most", slowerFunctions(b)...)
	if b.Image != nil && b.Package == b.Image.Package {
		p.add("Images", table(releaseRows(b))...)
	} else {
		p.add("Releases", table(releaseRows(b))...)
	}
	if b.ByName {
		p.add("Confirmed", "the missing name is in the passing release's wheel, and not in the failing one's")
	} else if b.Confidence > 0 && b.FailureRate == 0 {
		p.add("Confirmed", fmt.Sprintf("by repeated runs (%.1f%% confidence that this is not a flaky failure)", math.Floor(b.Confidence*1000)/10))
	}
	p.add("Changed code", first(functionLines(b), 60)...)
	p.add("Also changed", first(table(changeRows(b.AlsoChanged)), 20)...)
	p.add("Differences", first(table(changeRows(b.Differences)), 20)...)
	if b.Outcome == schemas.Found {
		p.addDetail("Also tested", first(otherTrials(b), 20)...)
	} else {
		p.add("Also tested", first(otherTrials(b), 20)...)
	}
	if b.Outcome == schemas.NotAVersionBug || b.Outcome == schemas.Inconsistent {
		p.add("Searched", first(table(searchedRows(b.Searched)), 12)...)
		p.add("Not searched", notSearched(b.NotSearched)...)
	}
	p.add("Synthetic data", strings.Join(first(b.StandIns, 10), ", "))
	p.add("Changes", b.Links...)
	for _, note := range b.Notes {
		p.add("Note", note)
	}
	if b.Isolation != nil {
		p.Rows = append(p.Rows, sandboxRows(*b.Isolation)...)
	}
	if command != "" {
		p.addCommand("Repeat with", command)
	}
	return p
}

// Diff shows what differs between two environments.
func Diff(d schemas.Diff) Page {
	p := Page{Title: count(len(d.Changes), "difference") + " from " + d.From + " to " + d.To}
	for _, kind := range []struct{ name, label string }{{"hardware", "Hardware"}, {"system", "System"}, {"environment", "Environment"}, {"", "Packages"}} {
		changes := slices.DeleteFunc(slices.Clone(d.Changes), func(c schemas.Change) bool { return c.Kind != kind.name })
		p.add(kind.label, table(changeRows(changes))...)
	}
	return p
}
