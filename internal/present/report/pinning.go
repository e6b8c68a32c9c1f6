package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// Pinning shows the outcome, each cause, what remains, and the commands to run.
func Pinning(r *schemas.Pinning) Page {
	p := Page{Title: r.Outcome + ": " + r.Summary, Tone: map[string]Tone{schemas.Works: Good, schemas.Partly: Unsure, schemas.NotFound: Bad}[r.Outcome]}
	// A release that breaks the code in several places is one piece of news.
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
			p.add("Remains", fmt.Sprintf("… and %d more, which --json lists", len(r.Remaining)-i))
			break
		}
		p.add("Remains", join("\n", failureLines(left.FailureSummary), left.Reason))
	}
	for _, note := range r.Notes {
		p.add("Note", note)
	}
	purpose := "To get working again"
	if r.Outcome != schemas.Works {
		purpose = "To get that far"
	}
	p.Next = installSteps(purpose, r.Install)
	return p
}

const maxRemaining = 5

// WithPins returns the page of a search with, as its first step, the commands that get the reporter past the failure.
func (p Page) WithPins(commands []string) Page {
	p.Next = append(installSteps("To get past this failure", commands), p.Next...)
	return p
}

// installSteps leads to the commands that apply pins.
func installSteps(purpose string, commands []string) []Step {
	if commands == nil {
		return nil
	}
	if last := commands[len(commands)-1]; strings.Contains(last, " ipykernel install ") {
		purpose += ", run this, and then choose the new kernel"
	} else if strings.ContainsAny(last[:1], "%!") {
		purpose += ", run this, and then restart the kernel"
	}
	return []Step{{purpose, strings.Join(commands, "\n")}}
}

// PinCause says in one sentence which release a failure came with.
func PinCause(c schemas.PinCause) string {
	name := c.Package
	if name == "python" {
		name = "Python"
	}
	switch {
	case name == "":
		return "Several packages changed, and no one of them could be shown to be the cause."
	case c.FirstBad == "":
		return fmt.Sprintf("%s is too old. %s is the first release that works.", name, c.FirstFixed)
	case len(c.Untested) > 0:
		return fmt.Sprintf("%s %s breaks it, or one of the untested releases just before. %s works.", name, c.FirstBad, c.LastGood)
	case c.Culprits != nil:
		return fmt.Sprintf("%s %s breaks it, by the %s that it requires. %s is the last that works.", name, c.FirstBad, strings.Join(c.Culprits, " and "), c.LastGood)
	}
	return fmt.Sprintf("%s %s breaks it. %s is the last that works.", name, c.FirstBad, c.LastGood)
}

func failureLines(f schemas.FailureSummary) string {
	return join("\n", join(": ", labelled("In", shorten(f.Where, 100)), shorten(f.Code, 100)), shorten(f.Error, 200))
}

// causeLines has the failures that came with one release.
func causeLines(causes []schemas.PinCause, pins []string) []string {
	c := causes[0]
	lines := []string{PinCause(c)}
	for _, each := range causes {
		lines = append(lines, failureLines(each.FailureSummary))
		if each.Deprecation == "" {
			continue
		}
		advice := "So this change was announced, and there is no bug to report. Your code should change."
		if each.DeprecatedIn != "" {
			advice = fmt.Sprintf("So this change was announced, and is no bug of %s's. %s should change.", c.Package, each.DeprecatedIn)
		}
		lines = append(lines, c.LastGood+" warned: "+shorten(each.Deprecation, 400), advice)
	}
	upgrade := strings.Replace(c.Upgrade, "==", " ", 1)
	if slices.Contains(pins, c.Upgrade) {
		lines = append(lines, upgrade+", the newest, works again, so that is the pin.")
	} else if upgrade != "" {
		lines = append(lines, fmt.Sprintf("Upgrading to %s fixes it too, in place of the older %s.", upgrade, c.Package))
	}
	return append(lines, c.Links[:min(1, len(c.Links))]...)
}
