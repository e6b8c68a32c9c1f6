package pinning

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/schemas"
)

// This file builds the result from the runs.

func (p *pinner) result(unfinished bool) *Result {
	r := &Result{Pinning: schemas.Pinning{Outcome: schemas.NotFound, Pins: []string{}, Causes: []schemas.PinCause{}, Unfinished: unfinished}, WorksWithConda: p.worksWithConda}
	if p.first.WholeRun == nil {
		r.Summary = "The budget ran out before the first run of the code finished."
		return r
	}
	causes, pinned := p.causes, p.now.Versions
	if p.unchecked == nil {
		r.PythonExecutable = p.now.Program
	}
	r.Packages, r.TopLevel, r.Python = p.now.Packages, p.now.TopLevel, p.now.Whole.Python
	// For an unchecked cause, the only evidence is the trial that got past the failure, so that trial's packages are the pins.
	if c := p.unchecked; c != nil {
		whole := p.with(p.now.Whole, c)
		causes, pinned, r.Python, r.Packages = append(slices.Clone(causes), c), whole.Versions, whole.Python, maps.Clone(r.Packages)
		maps.Copy(r.Packages, c.passing.Run.Packages)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Packages)) {
		own := p.first.Packages[name]
		isPin := own == "" && pinned[name] != "" || own != "" && !pep440.Same(own, r.Packages[name])
		if p.now.ToPin != nil && p.unchecked == nil {
			isPin = slices.Contains(p.now.ToPin, name)
		}
		if isPin {
			r.Pins = append(r.Pins, name+"=="+r.Packages[name])
		}
	}
	for _, c := range causes {
		if c.isSideEffect {
			r.AlsoNeeded = append(r.AlsoNeeded, c.PinCause)
		} else {
			r.Causes = append(append(r.Causes, c.PinCause), c.independent()...)
		}
	}
	r.Remaining, r.StoppedEarly, r.RunSeconds = p.remaining(), p.now.Stopped, p.now.Seconds
	switch {
	case r.Remaining == nil:
		r.Outcome = schemas.Works
	case causes != nil:
		r.Outcome = schemas.Partly
	}
	r.Summary, r.Notes = p.summary(r), p.notes(r)
	return r
}

// independent returns the further causes of the same failure.
func (c *cause) independent() (others []schemas.PinCause) {
	for _, b := range c.found.Result.Independent {
		others = append(others, schemas.PinCause{Package: b.Package, LastGood: b.LastGood, FirstBad: b.FirstBad, Untested: b.Untested, FailureSummary: c.FailureSummary})
	}
	return others
}

func (p *pinner) remaining() (remaining []schemas.Unfixed) {
	if p.unchecked != nil {
		remaining = []schemas.Unfixed{{Reason: "The budget ran out before the rest of the code was run with these pins."}}
	}
	for _, f := range p.now.Failures {
		if p.unchecked != nil && f == p.unchecked.failure {
			continue
		}
		reason := cmp.Or(f.Obstacle, p.whyUnfixed(f), "The budget ran out before its cause was searched for.")
		if p.first.Tests[f.Failure.Test] == schemas.TestPassed {
			reason = "It passes without the pins. " + reason
		}
		remaining = append(remaining, schemas.Unfixed{FailureSummary: summarize(f), Reason: reason})
	}
	if p.now.Doubt != "" {
		remaining = append(remaining, schemas.Unfixed{Reason: p.now.Doubt})
	}
	// A test that is skipped because of the pins is not fixed.
	for _, test := range slices.Sorted(maps.Keys(p.first.Tests)) {
		if p.first.Tests[test] == schemas.TestFailed && p.now.Tests[test] == schemas.TestSkipped {
			remaining = append(remaining, schemas.Unfixed{FailureSummary: schemas.FailureSummary{Where: test}, Reason: "It failed without the pins, and is skipped with them."})
		}
	}
	return remaining
}

func (p *pinner) summary(r *Result) string {
	with := "with " + english.Plural(len(r.Pins), "pin", "")
	switch {
	case r.Python != "" && len(r.Pins) == 0:
		with = "on Python " + r.Python
	case r.Python != "":
		with += " on Python " + r.Python
	case len(r.Pins) == 0:
		with = "with no pins"
	}
	switch passed, failed := p.now.Passed, p.now.Failed; {
	case r.Outcome == schemas.NotFound && p.now.Failures == nil:
		return "Nothing failed, but not all of the code could be run."
	case r.Outcome == schemas.NotFound && r.Unfinished:
		return "The budget ran out before any pins were found."
	case r.Outcome == schemas.NotFound:
		return "No pins were found that fix the failure."
	case r.Outcome == schemas.Partly && p.unchecked == nil && failed > 0:
		return fmt.Sprintf("%s and %s %s. Without them, %s.", english.Plural(passed, "test passes", "tests pass"), english.Plural(failed, "fails", "fail"), with, english.Plural(p.first.Passed, "passes", "pass"))
	case r.Outcome == schemas.Partly && p.unchecked == nil && p.now.Failures != nil:
		return fmt.Sprintf("It gets as far as %s %s.", summarize(p.now.Failures[0]).Where, with)
	case r.Outcome == schemas.Partly:
		return fmt.Sprintf("It gets past %s %s, but the rest of the code was not checked.", english.Plural(len(r.Causes), "failure", ""), with)
	case r.StoppedEarly:
		return fmt.Sprintf("The job runs %s: it was still making progress after %.0f s, and was stopped.", with, r.RunSeconds)
	case passed > 0:
		return fmt.Sprintf("The tests pass %s.", with)
	}
	return fmt.Sprintf("It runs to completion %s.", with)
}

func (p *pinner) notes(r *Result) (notes []string) {
	for _, conflict := range p.now.Unmet {
		notes = append(notes, fmt.Sprintf("%s requires %s%s, which these pins do not meet.", conflict.Package, conflict.Requires, conflict.Specifier))
	}
	if len(r.Pins) > 0 {
		for _, cell := range p.now.Installing {
			notes = append(notes, fmt.Sprintf("Cell %d has a line that installs packages, which the runs skipped. Add the pins to that line, or it may undo them.", cell))
		}
	}
	lost := slices.DeleteFunc(slices.Sorted(maps.Keys(p.first.Tests)), func(test string) bool {
		return p.first.Tests[test] != schemas.TestPassed || p.now.Tests[test] == schemas.TestPassed || p.now.Tests[test] == schemas.TestFailed
	})
	if len(lost) > 0 {
		notes = append(notes, fmt.Sprintf("With these changes, %s that passed before did not run, starting with %s.", english.Plural(len(lost), "test", ""), lost[0]))
	}
	if r.StoppedEarly {
		notes = append(notes, "A failure later in the job has not been ruled out. Pass --run-for to run it for longer.")
	}
	if r.Unfinished && r.Outcome == schemas.Works && !p.minimal {
		notes = append(notes, "The budget ran out before each pin was shown to be needed.")
	} else if r.Unfinished && r.Outcome == schemas.Partly {
		notes = append(notes, "Install these pins and run the same command again to continue.")
	}
	return notes
}
