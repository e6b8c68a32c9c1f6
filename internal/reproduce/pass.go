package reproduce

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/evidence/issuetext"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/schemas"
)

// This file interprets a run that did not fail. The answer is seldom "no", since a text leaves so much unspecified.

// passesForNo is how many runs must pass before the answer is no.
const passesForNo = 3

// explainPass answers no only if the failing call has run, and the environment matched the reporter's in everything that could matter.
func (a *attempt) explainPass(ctx context.Context, r *Result) error {
	passed := a.theCode() + "finishes without an error."
	switch {
	case a.hiddenError != nil:
		r.Reproduces.Reason = passed + " But it catches this error, or raises it when its result is displayed: " + oracle.Headline(a.hiddenError)
		r.Ask, r.Hint = []string{askForError}, hintError
		return nil
	case a.symptom == nil && a.Report.Errors == nil:
		r.Reproduces.Reason = "The report names no error. " + passed
		r.Ask, r.Hint = []string{askForError}, hintExpect
		return nil
	case a.Expect != "":
		passed += " " + a.run.Reason
	case a.symptom != nil:
		passed = a.theCode() + "runs without that warning."
	}
	r.Passes = true
	if doubts := slices.Concat(a.doubtsAboutCode(), a.doubtsAboutMachine()); len(doubts) > 0 {
		r.Reproduces.Reason = passed + " But " + strings.Join(doubts, "; ") + "."
		r.Ask = append(r.Ask, askForVersions)
		if a.Date.IsZero() {
			r.Hint = "if a dependency's release may be the cause, pass the report's date with --as-of"
		}
		return nil
	}
	for range passesForNo - 1 {
		run, err := a.runCells(ctx, a.code(a.layout))
		if err != nil {
			return err
		}
		if a.run = run; a.isReproduced() {
			a.confirm(r)
			return nil
		} else if run.Verdict != schemas.Passed {
			r.Reproduces.Reason, r.Passes = hint.Join(passed+" But a repeated run did not pass: "+run.Reason, run.Hints...), false
			return nil
		}
	}
	r.Reproduces = schemas.Answer{Answer: schemas.No, Reason: fmt.Sprintf("%s The result was the same in %d runs, with the reporter's versions and operating system.", passed, passesForNo)}
	return nil
}

// doubts lists reasons to distrust a pass. Each is a clause that can follow "But".
type doubts []string

func (d *doubts) add(applies bool, clause string) {
	if applies {
		*d = append(*d, clause)
	}
}

var exits = regexp.MustCompile(`\b(_?exit|quit)\(|\bSystemExit\b`)

// doubtsAboutCode lists why the code that ran may not be the code that failed.
func (a *attempt) doubtsAboutCode() (d doubts) {
	printsError := slices.ContainsFunc(a.Report.Errors, func(e issuetext.Error) bool {
		return strings.Contains(a.run.Output, e.Type) || e.Message != "" && strings.Contains(a.run.Output, e.Message)
	})
	d.add(printsError, "it prints the reported error")
	d.add(a.program.guessed != nil, "some imports had to be guessed")
	d.add(a.layout.unread != nil || a.layout.hasLeftOutCall, "some lines were skipped")
	d.add(a.program.needsInput(), "the code reads an input that the report does not include")
	d.add(len(d) == 0 && (a.hasCode(exits) || !a.ranTheFailingCall()), "it is not certain that the failing call was run")
	return d
}

func (a *attempt) hasCode(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(a.layout.cells, func(cell schemas.Cell) bool { return pattern.MatchString(cell.Source) })
}

// ranTheFailingCall reports whether each reported traceback quotes a top-level statement of the code. For --expect, it reports whether each
// variable in the expression is set by at most one statement.
func (a *attempt) ranTheFailingCall() bool {
	if expectation := a.program.expectation; expectation != nil {
		return !slices.ContainsFunc(expectation.Needs, func(name string) bool {
			return len(slices.DeleteFunc(slices.Clone(a.program.statements), func(s statement) bool { return len(s.Imports) > 0 || !slices.Contains(s.Binds, name) })) > 1
		})
	}
	isQuoted := func(e issuetext.Error) bool {
		return len(e.Lines) > 0 && slices.ContainsFunc(a.program.statements, func(s statement) bool {
			return !s.hasFailed && !hasBody.MatchString(s.Code) && oracle.HasLine(s.Code, e.Lines[0])
		})
	}
	return a.symptom == nil && !slices.ContainsFunc(a.Report.Errors, func(e issuetext.Error) bool { return !isQuoted(e) })
}

var (
	hasBody     = regexp.MustCompile(`^(@|(async|def|class|if|for|while|try|with|match)\b)`)
	usesDevice  = regexp.MustCompile(`(?i)\b(cuda|gpu|mps|tpu|xpu|rocm)`)
	systemNames = map[string]string{"linux": "Linux", "darwin": "macOS", "windows": "Windows"}
)

// doubtsAboutMachine lists the ways in which the packages and the machine may differ from the reporter's.
func (a *attempt) doubtsAboutMachine() (d doubts) {
	here, report := a.run.Fingerprint, a.Report
	var needed, uncertain []string
	for _, p := range a.usedPackages() {
		if p.Use == schemas.Imported {
			needed = appendNew(appendNew(needed, p.Name), sortedKeys(p.Requires)...)
		}
	}
	for _, name := range needed {
		mentions := a.mentions(name)
		if name == a.subject && a.env.release.reason == nearStated {
			d.add(true, fmt.Sprintf("the reporter had %s %s, which cannot be installed here", name, a.env.release.mention))
		} else if len(mentions) == 0 || len(mentions) > 1 && report.Listed[name] == "" || !pep440.Same(pep440.Public(mentions[0]), pep440.Public(a.run.Packages[name])) {
			uncertain = append(uncertain, name)
		}
	}
	d.add(uncertain != nil, "the reporter may have had a different version of "+shortList(uncertain))
	d.add(report.Ignored != nil, "the reporter used install options or sources that were ignored here")
	d.add(report.Python == "", "the report does not state the Python version")
	d.add(report.Python != "" && report.Python != pyenv.Minor(here.Python.Version), "the reporter had Python "+report.Python)
	d.add(report.System == "", "the report does not state the operating system")
	d.add(report.System != "" && report.System != here.OS.Family, "the reporter was on "+cmp.Or(systemNames[report.System], report.System))
	isFramework := func(name string) bool { return frameworks.Of(name).ListsDevices }
	d.add(usesDevice.MatchString(report.Title) || a.hasCode(usesDevice) || slices.ContainsFunc(needed, isFramework), "the reporter may have used a GPU")
	d.add(slices.Contains(needed, "matplotlib"), "the reporter may have used an interactive matplotlib backend")
	return d
}
