package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/schemas"
)

var verdictTones = map[schemas.Verdict]Tone{
	schemas.Reproduced: Bad, schemas.Passed: Good, schemas.Different: Unsure, schemas.Inconclusive: Unsure,
}

// Replay shows a verdict, and how the run's environment differed from the reporter's.
func Replay(r *schemas.Replay, packages []schemas.Package) Page {
	p := Page{Title: verdict(r.Verdict, r.Match), Tone: verdictTones[r.Verdict], Lead: []string{r.Reason}, Hints: r.Hints}
	if r.Runs != nil {
		p.Hints = nil // each run's hints follow its own reason
		p.add("Runs", table(runGrid(r.Runs, packages).Table)...)
		for i, run := range r.Runs {
			if isUndecided(run.Verdict) || run.Measure != nil {
				p.add(fmt.Sprint("Run ", i+1), hint.Join(run.Reason, run.Hints...))
			}
		}
		addConditions(&p, r.Runs...)
		return p
	}
	if r.Measure != nil {
		p.add("More changes", changes(r.Reason, *r.Measure)...)
	}
	if r.Failure != nil && r.Match == schemas.Exact {
		p.Lead = append(p.Lead, slices.Concat(userLine(*r.Failure), origin(*r.Failure))...)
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
		rows := [][]string{{"", "reporter", "this run"}}
		for _, d := range r.Differences {
			rows = append(rows, []string{d.Name, shorten(cmp.Or(d.Captured, "none"), 48), shorten(cmp.Or(d.Here, "none"), 48)})
		}
		p.add("Differences", first(table(rows), 20)...)
	} else if r.Fingerprint != nil {
		p.add("Differences", "none from the reporter's environment")
	}
	addConditions(&p, *r)
	return p
}

// addConditions adds the runs' synthetic data, notes and sandbox. Rows that several runs share are shown once.
func addConditions(p *Page, runs ...schemas.Replay) {
	var conditions Page
	for _, run := range runs {
		conditions.add("Synthetic data", strings.Join(first(run.StandIns, 10), ", "))
		for _, note := range run.Notes {
			conditions.add("Note", note)
		}
		if run.Packages != nil {
			conditions.Rows = append(conditions.Rows, sandboxRows(run.Isolation)...)
		}
	}
	for _, row := range conditions.Rows {
		if !slices.ContainsFunc(p.Rows, func(shown Row) bool { return slices.Equal(shown.Lines, row.Lines) }) {
			p.Rows = append(p.Rows, row)
		}
	}
}

// sandboxRows names the sandbox and anything that it did not block. The list of what it did block is a detail.
func sandboxRows(i schemas.Isolation) []Row {
	var p Page
	p.add("Sandbox", join("; ", i.Mechanism, labelled("NOT blocked:", strings.Join(i.NotIsolated, ", "))))
	p.addDetail("Blocked", strings.Join(i.Isolated, ", "))
	return p.Rows
}

// trialVerdict describes a trial's verdict in the way that the search counts it.
func trialVerdict(t schemas.Trial) string {
	switch {
	case t.Measure != nil && !isUndecided(t.Verdict):
		return comparison(t)
	case t.Verdict == schemas.Passed && t.StoppedEarly:
		return "passed, stopped early"
	case t.Verdict != schemas.Passed && t.GotPast:
		return "got past the failure"
	case t.StillBroken:
		return "fails with a different error"
	}
	return verdict(t.Verdict, t.Match)
}

func verdict(v schemas.Verdict, match string) string {
	if match == schemas.Weak {
		return string(v) + " (weak match)"
	}
	return string(v)
}

// comparison describes how a trial's value, time or memory use compares with its reference.
func comparison(t schemas.Trial) string {
	words := map[string][2]string{
		schemas.Value:  {"the same value as", "a different value from"},
		schemas.Time:   {"no faster than", "faster than"},
		schemas.Memory: {"no less memory than", "less memory than"},
	}[t.Measure.Kind]
	reference := cmp.Or(t.Reference, "the bad version")
	switch {
	case t.Verdict == schemas.Passed:
		return words[1] + " " + reference
	case t.Measure.Reference == "":
		return "measured"
	}
	return words[0] + " " + reference
}
