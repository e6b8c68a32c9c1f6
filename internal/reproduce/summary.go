package reproduce

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/internal/trial/oracle"
	"github.com/reprobox/reprobox/python"
	"github.com/reprobox/reprobox/schemas"
)

// This file summarizes what was read, repaired and assumed, and makes the bundle.

func sortedKeys(m map[string]string) []string { return slices.Sorted(maps.Keys(m)) }

// summarize lists what was read, repaired and assumed. a is nil if nothing was run.
func (s *search) summarize(a *attempt) schemas.Text {
	text := schemas.Text{Title: s.Report.Title, Read: s.whatWasRead(), Repaired: []string{}, Assumed: []string{}}
	if a != nil && a.layout != nil {
		text.Repaired = append(text.Repaired, a.repairs()...)
	}
	if s.Report.Ignored != nil {
		text.Repaired = append(text.Repaired, "Packages are installed only by name from the configured index, so these install arguments were ignored: "+shortList(s.Report.Ignored)+".")
	}
	if a != nil && a.run != nil && a.run.Fingerprint != nil {
		text.Read, text.Assumed = append(text.Read, a.statedVersions()...), a.assumptions()
	}
	return text
}

func (s *search) whatWasRead() []string {
	read := []string{}
	lines, cells := 0, map[int]bool{}
	for _, each := range s.written.statements {
		if !each.Unread && !each.isOptional {
			lines, cells[each.cell] = lines+strings.Count(each.Code, "\n")+1, true
		}
	}
	if lines > 0 {
		read = append(read, fmt.Sprintf("Code: %s, from %s.", count(lines, "line"), count(len(cells), "snippet")))
	}
	switch {
	case s.Expect != "":
		read = append(read, "From --expect: "+s.Expect+" should be true.")
	case s.Error != nil:
		read = append(read, "From --error: "+s.Error.String())
	case s.symptom != nil:
		read = append(read, "Warning: "+s.Report.Warnings[0].String())
	case s.Report.WantsError:
		read = append(read, "The title says that an expected error is not raised, so the errors in the text are not treated as the bug.")
	default:
		for _, e := range s.Report.Errors[:min(len(s.Report.Errors), 3)] {
			read = append(read, "Error: "+e.String())
		}
	}
	return read
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (a *attempt) repairs() (repairs []string) {
	add := func(applies bool, text string) {
		if applies {
			repairs = append(repairs, text)
		}
	}
	imports := a.program.addedImports()
	add(imports != nil, "Added missing imports: "+strings.Join(imports, "; ")+".")
	add(a.program.tests != nil, "Called "+shortList(a.program.tests)+".")
	add(a.installed != nil, "Installed "+shortList(a.installed)+", which the code needed.")
	add(a.layout.unread != nil, fmt.Sprintf("Skipped text that is not Python (%s), such as: %.80s", count(len(a.layout.unread), "line"), append(a.layout.unread, "")[0]))
	add(a.program.showsWarnings, "Turned on the warnings that Python hides by default.")
	if h := a.layout.hidden; h != nil {
		add(len(h.uncaught) > 0, "Re-raised the errors that the code catches.")
		add(len(h.shown) > 0, "Displayed a result, as an interactive prompt would.")
		add(h.drawsFigures && a.run.Failure.Cell == len(a.layout.cells), "Rendered the figures, as a plot window would.")
	}
	if a.isReproduced() {
		add(a.layout.undefined != nil, "Skipped the code that needs "+shortList(a.layout.undefined)+", which the report does not define.")
		add(a.missing != nil, "Skipped the code that needs a file, module or name that the report does not include.")
		for _, other := range a.otherFailures {
			add(true, "Skipped a statement that fails with "+oracle.Headline(other.Failure))
		}
	}
	return repairs
}

// usedPackages returns the packages of the last run, with Use set according to the code's imports.
func (a *attempt) usedPackages() []schemas.Package {
	packages := slices.Clone(a.run.Installed)
	imports, isRequired := a.program.imports(), map[string]bool{}
	for _, p := range packages {
		for name := range p.Requires {
			isRequired[name] = true
		}
	}
	for i, p := range packages {
		switch {
		case slices.ContainsFunc(imports, func(module string) bool { return site.Provides(p.Modules, module) }):
			packages[i].Use = schemas.Imported
		case isRequired[p.Name]:
			packages[i].Use = schemas.Dependency
		default:
			packages[i].Use = schemas.Loaded
		}
	}
	return packages
}

func (a *attempt) isAsStated(p schemas.Package) bool {
	return slices.ContainsFunc(a.mentions(p.Name), func(version string) bool { return pep440.Same(pep440.Public(version), pep440.Public(p.Version)) })
}

func (a *attempt) statedVersions() []string {
	var versions []string
	for _, p := range a.usedPackages() {
		switch isSubject := p.Name == a.subject; {
		case isSubject && a.env.release.reason == stated:
			versions = slices.Insert(versions, 0, p.Name+" "+p.Version)
		case !isSubject && a.isAsStated(p):
			versions = append(versions, p.Name+" "+p.Version)
		}
	}
	if a.Report.Python == pyenv.Minor(a.run.Fingerprint.Python.Version) {
		versions = slices.Insert(versions, min(1, len(versions)), "Python "+a.Report.Python)
	}
	if versions == nil {
		return nil
	}
	return []string{"Versions: " + shortList(versions) + "."}
}

func (a *attempt) assumptions() []string {
	assumed := []string{}
	release, day := a.env.release, a.env.day.Add(-time.Second).Format(time.DateOnly)
	name := a.subject + " " + release.Label
	switch {
	case release.Label == "" || release.reason == stated:
	case release.reason == inSeries:
		assumed = append(assumed, fmt.Sprintf("%s, because the report gives only the series %s.", name, release.mention))
	case release.reason == nearStated:
		assumed = append(assumed, fmt.Sprintf("%s, because the reported version %s cannot be installed here.", name, release.mention))
	case release.reason == newestAtDate:
		assumed = append(assumed, fmt.Sprintf("%s, the newest release on %s.", name, day))
	default:
		assumed = append(assumed, name+", a release close to the report's date.")
	}
	if python := pyenv.Minor(a.run.Fingerprint.Python.Version); a.Report.Python == "" {
		assumed = append(assumed, "Python "+python+".")
	} else if python != a.Report.Python {
		assumed = append(assumed, fmt.Sprintf("Python %s instead of the reported %s.", python, a.Report.Python))
	}
	var others []string
	for _, p := range a.usedPackages() {
		if p.Name != a.subject && !a.isAsStated(p) {
			others = append(others, p.Name+" "+p.Version)
		}
	}
	if others != nil {
		assumed = append(assumed, fmt.Sprintf("The other packages, as close to %s as possible: %s.", day, shortList(others)))
	}
	return assumed
}

// contents returns the bundle of an attempt that has reproduced the failure.
func (a *attempt) contents(text schemas.Text) *bundle.Contents {
	d := untrustedDescription()
	d.Created, d.Tool = time.Now().UTC().Truncate(time.Second), "reprobox "+python.Version()
	d.Failure, d.Symptom, d.Fingerprint, d.Packages = *a.run.Failure, a.symptom, *a.run.Fingerprint, append(d.Packages, a.usedPackages()...)
	if a.symptom != nil {
		d.Failure.Kind, d.Failure.Frames = a.symptom.Kind, append([]schemas.Frame{}, d.Failure.Frames...)
	}
	d.Conflicts = conflicts(d.Packages)
	d.Notes = []schemas.Note{{Kind: schemas.NoteFromText, Text: "This bundle was made from the text of " + a.Name + ", and not on the reporter's machine."}}
	for _, line := range text.Repaired {
		d.Notes = append(d.Notes, schemas.Note{Kind: "repaired", Text: line})
	}
	for _, line := range text.Assumed {
		d.Notes = append(d.Notes, schemas.Note{Kind: "assumed", Text: "Assumed: " + line})
	}
	cells := a.layout.upTo(a.run.Failure)
	cells[len(cells)-1].Seconds = a.run.RunSeconds
	return &bundle.Contents{Description: d, Cells: cells}
}

// conflicts returns the requirements that the versions in a report do not meet.
func conflicts(packages []schemas.Package) (all []schemas.Conflict) {
	for _, p := range packages {
		for _, other := range packages {
			if specifier := p.Requires[other.Name]; specifier != "" && !pep440.Allows(specifier, other.Version) {
				all = append(all, schemas.Conflict{Package: p.Name, Requires: other.Name, Specifier: specifier})
			}
		}
	}
	return all
}
