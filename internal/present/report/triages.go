package report

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// This file shows the triages of many reports as one table.

const couldNotTell = "could not tell"

var candidateWords = map[string]string{
	schemas.Fixes: "FIXED", schemas.Breaks: "BROKEN", schemas.StillFails: "still fails", schemas.StillPasses: "still passes", schemas.Unknown: couldNotTell,
}

// Brief returns a triage's three answers in a word or a release each. They change only when an answer does.
func Brief(t *schemas.Triage) (reproduces, since, fixed string) {
	words := map[string]string{schemas.Yes: "yes", schemas.No: "no", schemas.Unknown: couldNotTell}
	reproduces, since, fixed = words[t.Reproduces.Answer], words[t.Since.Answer], words[t.Fixed.Answer]
	if t.Reproduces.Answer != schemas.Yes {
		return reproduces, "-", "-"
	}
	if b := t.Bisection; t.Since.Answer == schemas.Yes {
		if since = b.Package + " " + b.FirstBad; b.Commit != nil {
			since += fmt.Sprintf(" (%.10s)", b.Commit.ID)
		}
	} else if t.Since.Answer == schemas.No {
		since = "no release"
	}
	if fix := t.Fix(); fix != nil && t.Fixed.Answer == schemas.Yes {
		fixed = fix.Package + " " + fix.FirstFixed
	}
	return reproduces, since, fixed
}

// TriagedLine is the progress line for a report whose triage has finished.
func TriagedLine(r schemas.TriagedReport) string {
	if r.Error != "" {
		return OneLine(r.Source + ": " + r.Error)
	}
	reproduces, since, fixed := Brief(&r.Triage)
	if r.Reproduces.Answer != schemas.Yes {
		return OneLine(r.Source + ": reproduces: " + reproduces)
	}
	return OneLine(fmt.Sprintf("%s: reproduces: %s; since: %s; fixed: %s", r.Source, reproduces, since, fixed))
}

// shortNames drops the folder or the project that all sources share.
func shortNames(reports []schemas.TriagedReport) map[string]string {
	names := map[string]string{}
	shared := !slices.ContainsFunc(reports, func(r schemas.TriagedReport) bool { return path.Dir(r.Source) != path.Dir(reports[0].Source) })
	for _, r := range reports {
		switch names[r.Source] = r.Source; {
		case shared && path.Base(path.Dir(r.Source)) == "issues":
			names[r.Source] = "#" + path.Base(r.Source)
		case shared:
			names[r.Source] = path.Base(r.Source)
		}
	}
	return names
}

// Triages shows the table, and then what a maintainer can act on. with lists the --with requirements, if any.
func Triages(all *schemas.Triages, with []string) Page {
	if len(all.Reports) == 0 {
		return Page{Title: "No open issue has that label."}
	}
	names := shortNames(all.Reports)
	rows := [][]string{{"Report", "Reproduces", "Since", "Fixed", labelled("With", strings.Join(with, ", ")), "Title"}}
	var p Page
	var open, changed, failed, comments []string
	reproduced, fixedCount, unfinishedCount := 0, 0, 0
	for _, r := range all.Reports {
		name := names[r.Source]
		reproduces, since, fixed := Brief(&r.Triage)
		with := cmp.Or(r.With, &schemas.Candidate{})
		rows = append(rows, []string{name, reproduces, since, fixed, candidateWords[with.Change], shorten(r.Title, 50)})
		switch {
		case r.Error != "":
			failed = append(failed, name+": "+shorten(r.Error, 300))
		case r.Unfinished != nil:
			unfinishedCount++
		case r.Reproduces.Answer == schemas.Unknown:
			open = append(open, name+": "+shorten(withoutHints(r.Reproduces.Reason), 400))
		}
		if r.Reproduces.Answer == schemas.Yes {
			reproduced++
		}
		if r.Fixed.Answer == schemas.Yes {
			fixedCount++
		}
		if with.Change == schemas.Fixes || with.Change == schemas.Breaks || with.Change == schemas.Unknown && r.Reproduces.Answer != schemas.Unknown {
			changed = append(changed, name+": "+strings.ToLower(candidateWords[with.Change])+". "+shorten(withoutHints(with.Reason), 200))
		}
		if r.Comment != nil && r.Comment.Status != AlreadyPosted {
			comments = append(comments, join(" ", name+":", r.Comment.Status, r.Comment.URL))
		}
	}
	p.Title = fmt.Sprintf("%d of %s reproduced. Already fixed: %d.", reproduced, count(len(all.Reports), "report"), fixedCount)
	p.Lead = append([]string{""}, table(rows)...)
	if with != nil && changed == nil {
		changed = []string{"no change for any report"}
	}
	p.add("Candidate", changed...)
	p.add("Duplicates", duplicateLines(all.Duplicates, names)...)
	p.add("Could not tell", open...)
	p.add("Errors", failed...)
	p.add("Comments", comments...)
	if unfinishedCount > 0 {
		p.add("Unfinished", fmt.Sprintf("The time budget ran out for %s. Run the same command again to continue.", count(unfinishedCount, "report")))
	}
	p.Instruction = "For the details of one report, run triage on that report alone."
	return p
}

func duplicateLines(groups [][]string, names map[string]string) (lines []string) {
	for _, group := range groups {
		var short []string
		for _, source := range group {
			short = append(short, names[source])
		}
		lines = append(lines, strings.Join(short, ", "))
	}
	return lines
}
