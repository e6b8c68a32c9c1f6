package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// Pinning shows the outcome, the commands to run, each cause, and the failures that remain.
func Pinning(r *schemas.Pinning) Page {
	p := Page{Title: r.Outcome + ": " + r.Summary, Tone: map[string]Tone{schemas.Works: Good, schemas.Partly: Unsure, schemas.NotFound: Bad}[r.Outcome]}
	// A release that breaks the code in several places is reported as one cause.
	var shown []string
	for _, c := range r.Causes {
		if slices.Contains(shown, PinCause(c)) {
			continue
		}
		shown = append(shown, PinCause(c))
		same := slices.DeleteFunc(slices.Clone(r.Causes), func(other schemas.PinCause) bool { return PinCause(other) != PinCause(c) })
		p.add("Cause", causeLines(same, r.Pins)...)
	}
	for _, c := range r.AlsoNeeded {
		p.add("Side effect", "With the other pins, "+PinCause(c), failureLines(c.FailureSummary))
	}
	for i, left := range r.Remaining {
		if i == maxRemaining && len(r.Remaining) > maxRemaining+1 {
			p.add("Still fails", fmt.Sprintf("… and %d more (--json lists them all)", len(r.Remaining)-i))
			break
		}
		p.add("Still fails", join("\n", failureLines(left.FailureSummary), left.Reason))
	}
	for _, note := range r.Notes {
		p.add("Note", note)
	}
	purpose := "To get working again"
	if r.Outcome != schemas.Works {
		purpose = "To fix the causes that were found"
	}
	p.Next = installSteps(purpose, r.Install)
	return p
}

const maxRemaining = 5

// WithPins adds a first step to the page of a bisection or a triage: the commands that install versions without the failure.
func (p Page) WithPins(commands []string) Page {
	p.Next = append(installSteps("To avoid this failure", commands), p.Next...)
	return p
}

// installSteps returns the step that installs pins, or nil if there are no commands.
func installSteps(purpose string, commands []string) []Step {
	if commands == nil {
		return nil
	}
	if last := commands[len(commands)-1]; strings.Contains(last, " ipykernel install ") {
		purpose += ", run this and then select the new kernel"
	} else if strings.ContainsAny(last[:1], "%!") {
		purpose += ", run this and then restart the kernel"
	}
	return []Step{{purpose, strings.Join(commands, "\n")}}
}

// PinCause says in one sentence which release introduced a failure.
func PinCause(c schemas.PinCause) string {
	name := c.Package
	if name == "python" {
		name = "Python"
	}
	switch {
	case name == "":
		return "Several packages changed, and no single one could be shown to be the cause."
	case c.FirstBad == "":
		return fmt.Sprintf("%s is too old. %s is the first release that works.", name, c.FirstFixed)
	case len(c.Untested) > 0:
		return fmt.Sprintf("%s %s, or an untested release just before it, breaks your code. %s works.", name, c.FirstBad, c.LastGood)
	case c.Culprits != nil:
		return fmt.Sprintf("%s %s breaks your code, through the version of %s that it requires. %s is the last release that works.", name, c.FirstBad, strings.Join(c.Culprits, " and "), c.LastGood)
	}
	return fmt.Sprintf("%s %s breaks your code. %s is the last release that works.", name, c.FirstBad, c.LastGood)
}

func failureLines(f schemas.FailureSummary) string {
	return join("\n", join(": ", labelled("In", shorten(f.Where, 100)), shorten(f.Code, 100)), shorten(f.Error, 200))
}

// causeLines describes the failures that one release introduced.
func causeLines(causes []schemas.PinCause, pins []string) []string {
	c := causes[0]
	lines := []string{PinCause(c)}
	for _, each := range causes {
		lines = append(lines, failureLines(each.FailureSummary))
		if each.Deprecation == "" {
			continue
		}
		advice := "The change was announced, so there is no bug to report. Update your code."
		if each.DeprecatedIn != "" {
			advice = fmt.Sprintf("The change was announced, so it is not a bug in %s. %s needs updating.", c.Package, each.DeprecatedIn)
		}
		lines = append(lines, c.LastGood+" warned: "+shorten(each.Deprecation, 400), advice)
	}
	upgrade := strings.Replace(c.Upgrade, "==", " ", 1)
	if slices.Contains(pins, c.Upgrade) {
		lines = append(lines, "The newest release, "+upgrade+", works again, so it is pinned instead.")
	} else if upgrade != "" {
		lines = append(lines, fmt.Sprintf("Upgrading to %s also fixes it, instead of downgrading %s.", upgrade, c.Package))
	}
	return append(lines, c.Links[:min(1, len(c.Links))]...)
}
