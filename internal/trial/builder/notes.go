package builder

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/pep508"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

// notes say how the planned environment differs from the reporter's in ways that versions do not show.
// installed is nil if nothing could be.
func (p *plan) notes(installed pyenv.Pins) []string {
	notes := unpinnableNotes(p.code)
	for _, swap := range p.displaced {
		notes = append(notes, fmt.Sprintf("%s replaces %s.", swap.Sibling, swap.Name))
	}
	for _, each := range p.code.Packages {
		_, planned := p.captured[each.Name]
		displaced := slices.ContainsFunc(p.displaced, func(swap trial.Swap) bool { return swap.Name == each.Name })
		if _, hasSubstitute := p.env.Repairs.Origins[each.Name]; hasSubstitute {
			notes = append(notes, p.substituteNote(each))
		} else if planned && !displaced && (each.Use == schemas.Imported || each.Use == schemas.Loaded) {
			notes = append(notes, p.originNotes(each)...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(installed)) {
		if installed[name].Built {
			notes = append(notes, fmt.Sprintf("%s %s has no wheel, so it was built from its source.", name, installed[name].Version))
		}
	}
	return slices.Concat(notes, repairNotes(p.env.Repairs), p.backdatingNotes(installed))
}

// unusedNotes name the replaced packages that the reporter's code did not use.
func (p *plan) unusedNotes() (notes []string) {
	for _, name := range slices.Sorted(maps.Keys(p.replaced)) {
		names := append([]string{name}, frameworks.Siblings(name)...)
		isUsed := slices.ContainsFunc(p.code.Packages, func(each schemas.Package) bool {
			return slices.Contains(names, each.Name) && (each.Use != "" || each.BundledIn != "")
		})
		if !isUsed && p.code.Failure.MissingModule == "" {
			notes = append(notes, "The reporter's code did not use "+name+", so --with may have no effect.")
		}
	}
	return notes
}

func unpinnableNotes(code *trial.Code) []string {
	var notes []string
	for _, each := range code.Packages {
		if fromIndex(each) && each.Use != "" && !pep508.Pinnable(each.Name, each.Version) {
			notes = append(notes, fmt.Sprintf("%q %q is left out: that is not a valid package name and version.", each.Name, each.Version))
		}
	}
	return notes
}

func (p *plan) substituteNote(captured schemas.Package) string {
	from, substitute := captured.Origin.URL, p.env.Repairs.Origins[captured.Name]
	if captured.Origin.Commit != "" {
		from += fmt.Sprintf(" at %.12s", captured.Origin.Commit)
	}
	if substitute.Wheel != "" {
		return fmt.Sprintf("%s was built from %s, as the reporter's was.", captured.Name, from)
	}
	return fmt.Sprintf("The reporter's %s %s is from %s. The nearest release, %s, replaces it, because %s.",
		captured.Name, captured.Version, from, substitute.Release, strings.TrimSuffix(trial.ExplainText(substitute.Reason).Sentences(), "."))
}

func (p *plan) originNotes(captured schemas.Package) []string {
	var notes []string
	if origin := captured.Origin; origin != nil && !p.isReplaced(captured.Name) {
		from := origin.URL
		if origin.Commit != "" {
			from += " at " + origin.Commit
		}
		notes = append(notes, fmt.Sprintf("The reporter installed %s from %s. The index's release with the same version may differ.", captured.Name, from))
	}
	return notes
}

func repairNotes(repairs trial.Repairs) []string {
	var notes []string
	for _, name := range repairs.LeftOut {
		notes = append(notes, name+" was loaded at capture and is left out: the index has no wheel for it.")
	}
	for _, name := range repairs.Loosened {
		notes = append(notes, name+" has no wheel for the required release, so a different release replaces it.")
	}
	for _, swap := range repairs.Swapped {
		notes = append(notes, fmt.Sprintf("%s has no wheel for this machine, so %s replaces it.", swap.Name, swap.Sibling))
	}
	return notes
}

// backdatingNotes say what was installed instead of the reporter's packages, after those did not work.
func (p *plan) backdatingNotes(installed pyenv.Pins) []string {
	repairs := p.env.Repairs
	if repairs.StepsBack == 0 || installed == nil {
		return nil
	}
	var changes []string
	for _, name := range slices.Sorted(maps.Keys(p.captured)) {
		switch version := installed[name].Version; {
		case p.isReplaced(name):
		case version == "" && p.captured[name].Use == schemas.Loaded:
			changes = append(changes, "no "+name)
		case version != "" && !pep440.Same(pep440.Public(version), pep440.Public(p.captured[name].Version)):
			changes = append(changes, name+" "+version)
		}
	}
	if changes == nil {
		return nil
	}
	which := "older dependencies"
	if !repairs.AsOf.IsZero() {
		which = "the dependencies of " + repairs.AsOf.Format("January 2006")
	}
	return []string{fmt.Sprintf("%s did not work with the captured packages, so it ran with %s: %s.",
		strings.Join(p.env.ChangeLabels(), " and "), which, strings.Join(changes, ", "))}
}
