package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/schemas"
)

var verdictTones = map[schemas.Verdict]Tone{
	schemas.Reproduced: Bad, schemas.Passed: Good, schemas.Different: Unsure, schemas.Inconclusive: Unsure,
}

// Replay shows a verdict, and how the run was unlike the reporter's.
func Replay(r *schemas.Replay, packages []schemas.Package) Page {
	p := Page{Title: verdict(r.Verdict, r.Match), Tone: verdictTones[r.Verdict], Lead: []string{r.Reason}}
	if r.Runs != nil {
		p.add("Runs", table(runGrid(r.Runs, packages).Table)...)
		for i, run := range r.Runs {
			if isNoAnswer(run.Verdict) || run.Measure != nil {
				p.add(fmt.Sprint("Run ", i+1), run.Reason)
			}
		}
		addConditions(&p, r.Runs...)
		return p
	}
	if r.Measure != nil {
		p.add("Also", changes(r.Reason, *r.Measure)...)
	}
	if r.Failure != nil && r.Match == schemas.Exact {
		p.Lead = append(p.Lead, slices.Concat(userLine(*r.Failure), whose(*r.Failure))...)
	} else if r.Failure != nil {
		p.add("Traceback", last(strings.Join(traceback(*r.Failure), "\n"), 24)...)
	}
	if r.Verdict == schemas.Inconclusive && r.Measure == nil {
		p.add("Output", last(r.Output, 8)...)
	}
	if f := r.Fingerprint; f != nil {
		p.add("Loaded", host.LoadedStack(*f).String())
	}
	if len(r.Differences) > 0 {
		rows := [][]string{{"what", "reporter's", "here"}}
		for _, d := range r.Differences {
			rows = append(rows, []string{d.Name, shorten(cmp.Or(d.Captured, "none"), 48), shorten(cmp.Or(d.Here, "none"), 48)})
		}
		p.add("Differences", first(table(rows), 20)...)
	} else if r.Fingerprint != nil {
		p.add("Differences", "none in hardware, system, packages or variables")
	}
	addConditions(&p, *r)
	return p
}

// addConditions adds the runs' stand-ins, notes and isolation. What several runs share is said once.
func addConditions(p *Page, runs ...schemas.Replay) {
	addOnce := func(label, text string) {
		if !slices.ContainsFunc(p.Rows, func(row Row) bool { return row.Lines[0] == text }) {
			p.add(label, text)
		}
	}
	for _, run := range runs {
		addOnce("Stand-ins", labelled("synthetic data for", strings.Join(first(run.StandIns, 10), ", ")))
		for _, note := range run.Notes {
			addOnce("Note", note)
		}
		if run.Packages != nil {
			addOnce("Isolation", isolation(run.Isolation))
		}
	}
}

func isolation(i schemas.Isolation) string {
	return join("\n", i.Mechanism+"; closed: "+strings.Join(i.Isolated, ", "), labelled("NOT closed:", strings.Join(i.NotIsolated, ", ")))
}

// trialVerdict is a verdict with what a search makes of it.
func trialVerdict(t schemas.Trial) string {
	switch {
	case t.Measure != nil && !isNoAnswer(t.Verdict):
		return comparison(t)
	case t.Verdict == schemas.Passed && t.StoppedEarly:
		return "passed, stopped early"
	case t.Verdict != schemas.Passed && t.GotPast:
		return "got past the failure"
	case t.StillBroken:
		return "fails with another error"
	}
	return verdict(t.Verdict, t.Match)
}

func verdict(v schemas.Verdict, match string) string {
	if match == schemas.Weak {
		return string(v) + " (weak match)"
	}
	return string(v)
}

// comparison says what a measure was compared with, and how that came out.
func comparison(t schemas.Trial) string {
	words := map[string][2]string{
		schemas.Value:  {"the same value as", "a different value from"},
		schemas.Time:   {"no faster than", "faster than"},
		schemas.Memory: {"no less memory than", "less memory than"},
	}[t.Measure.Kind]
	reference := cmp.Or(t.Reference, "the bad end")
	switch {
	case t.Verdict == schemas.Passed:
		return words[1] + " " + reference
	case t.Measure.Reference == "":
		return "measured"
	}
	return words[0] + " " + reference
}
