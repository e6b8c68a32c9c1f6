package report

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/pep440"
	"github.com/reprobox/reprobox/internal/machine/host"
	"github.com/reprobox/reprobox/python"
	"github.com/reprobox/reprobox/schemas"
)

// Captured tells a reporter what the new bundle contains. name is the bundle's path as they would type it,
// and again returns the command for the same capture with more flags.
func Captured(c *schemas.Captured, name string, again func(flags ...string) string) Page {
	p := Page{Title: "Captured " + Summary(c.Inspection), Lead: brief(c.Failure)}
	addDiagnosis(&p, c.Diagnosis)
	p.add("Bundle", fmt.Sprintf("%s (%s), signed", name, humanize.Bytes(uint64(c.Size))))
	traceback := "the traceback"
	if c.Symptom != nil {
		traceback = ""
	}
	code := "the code of " + count(len(c.Cells), "cell")
	if c.Source.Kind == schemas.SourceCommand {
		code = "the command"
	}
	p.add("Contents", join(", ", code, traceback, "the shapes of "+count(len(c.Variables), "variable"),
		count(len(c.Packages), "package version"), "hardware and OS details"))
	p.add("Files", first(files(c.Files), 8)...)
	p.add("Real data", realData(c.Description))
	p.add("Downloads", first(fetched(c.Description), 6)...)
	p.add("Running on", runningOn(c.Description))
	// The card is saved in the notebook, which is shared more freely than a bundle. So it shows no log lines that may contain data.
	if noteOf(c.Notes, schemas.NoteQuotesData) == "" {
		addLogs(&p, c.Logs, 3)
	} else {
		addLogs(&p, c.Logs, 0)
	}
	addMasked(&p, c.Masked)
	p.add("Not recorded", unrecorded(c.Description))
	if lines := standIns(c.StandIns); lines != nil {
		p.add("Synthetic data", append(first(lines, 6), "Only shapes, column names and rounded ranges are recorded, and no row of your data.")...)
	}
	p.add("Column names", strings.Join(first(columnNames(c.Description), 16), ", "))
	addLeftOut(&p, c.Description, again)
	p.Instruction, p.Next = "Attach "+name+" to your issue.", []Step{{"To reproduce the failure", Command("reprobox", "replay", name)}}
	if c.Symptom.Compares() {
		p.Next = []Step{{"To find the release that changed it", Command("reprobox", "bisect", name)}}
	}
	switch check := c.Check; {
	case check == nil:
	case check.Verdict == "":
		p.addCommand("Check", again("--check"), checked(c.Description), hint.Prefix+"to run the check anyway, use")
	case len(check.Real) > 0:
		p.addCommand("Check", again(check.Real...), checked(c.Description), hint.Prefix+"if you can share that data, run")
	default:
		p.add("Check", checked(c.Description))
	}
	addObstacles(&p, c.Check)
	if failedCheck(c) {
		p.Next = nil
		p.Instruction = "The bundle records the failure, but replaying it did not reproduce it. See \"Check\" below before you attach it."
	}
	p.add("Last worked", lastWorked(c.Description))
	// The reporter must see what was not masked before they are told to attach the bundle.
	for _, note := range c.Notes {
		if note.Kind == schemas.NoteLiteralData {
			p.Lead = append(p.Lead, "", "NOT masked: "+note.Text)
			p.Hints = []string{"if that is private, replace it with made-up values and capture again"}
		} else {
			addNotes(&p, []schemas.Note{note})
		}
	}
	p.Next = append(p.Next, Step{"To review everything in the bundle", Command("reprobox", "inspect", name)})
	return p
}

func failedCheck(c *schemas.Captured) bool {
	return c.Check != nil && c.Check.Verdict != "" && c.Check.Verdict != schemas.Reproduced
}

// Offers returns the next steps for a reporter in a notebook. Commands there default to the last failure, so only an older bundle is named.
func Offers(c *schemas.Captured, name string, isLast bool) (steps []Step) {
	command := func(verb string) string {
		if isLast {
			return Command("reprobox", verb)
		}
		return Command("reprobox", verb, name)
	}
	if isLast && c.Symptom == nil {
		steps = append(steps, Step{"To get working again", command("pin")})
	}
	if !failedCheck(c) {
		steps = append(steps, Step{"To find the cause and any fix", command("triage")})
	}
	if c.LastGood != nil {
		steps = append(steps, Step{"To see what changed since it last worked", command("diff")})
	}
	return steps
}

// Summary says what failed, and where.
func Summary(in schemas.Inspection) string { return what(in.Failure) + " " + where(in) }

// addLeftOut lists the files that a replay may need and the bundle does not contain, with the command that includes them.
// If the check reproduced the failure, only the failing statement's files matter: a release without the bug goes on to read them.
func addLeftOut(p *Page, d schemas.Description, again func(flags ...string) string) {
	files, text := d.LeftOutAtFailure, "The failing statement refers to %s, which a release without the bug may need."
	if check := d.Check; check == nil || check.Verdict != schemas.Reproduced && len(check.Real) == 0 {
		others := slices.DeleteFunc(slices.Clone(d.LeftOut), func(file string) bool { return slices.Contains(files, file) })
		files, text = slices.Concat(files, others), "The code refers to %s, which a replay may need."
	}
	if len(files) == 0 {
		return
	}
	shown := max(5, len(d.LeftOutAtFailure))
	text = fmt.Sprintf(text, strings.Join(first(files, shown), ", "))
	var flags []string
	for _, file := range files[:min(len(files), shown)] {
		if !python.Lists().CredentialFile.MatchString(path.Base(file)) {
			flags = append(flags, "--include", file)
		}
	}
	if flags == nil {
		p.add("Not included", text, hint.Prefix+"such a file may contain secrets, so make the code fail without it and capture again")
		return
	}
	p.addCommand("Not included", again(flags...), text, hint.Prefix+"if you can share that data, run")
}

const summaryLogLines = 10

// Inspection summarises a bundle.
func Inspection(in schemas.Inspection) Page {
	title := Summary(in)
	p := Page{Title: strings.ToUpper(title[:1]) + title[1:], Lead: brief(in.Failure)}
	addDiagnosis(&p, in.Diagnosis)
	p.add("Traceback", reportersTraceback(in)...)
	p.add("Code", code(in.Cells)...)
	if in.Source.Kind == schemas.SourceCommand {
		p.add("Note", "reprobox generated that code to run the command.")
	}
	p.add("Variables", variables(in.Variables)...)
	addPackages(&p, in.Description)
	p.add("Machine", describeMachine(in.Fingerprint))
	var vars []string
	for _, name := range slices.Sorted(maps.Keys(in.Environment)) {
		vars = append(vars, name+"="+in.Environment[name])
	}
	p.add("Environment", vars...)
	p.add("Not recorded", unrecorded(in.Description))
	p.add("Files", first(files(in.Files), 50)...)
	p.add("Downloads", first(fetched(in.Description), 20)...)
	p.add("Synthetic data", first(standIns(in.StandIns), 20)...)
	p.add("Not included", first(in.LeftOut, 10)...)
	p.add("Check", checked(in.Description))
	addObstacles(&p, in.Check)
	p.add("Last worked", lastWorked(in.Description))
	addLogs(&p, in.Logs, summaryLogLines)
	addMasked(&p, in.Masked)
	addNotes(&p, in.Notes)
	p.add("Bundle", in.Digest, "created "+in.Created.Format("2006-01-02 15:04 MST")+" by "+in.Tool+labelled(", shrunk from", in.Parent))
	for _, each := range in.Signers {
		p.add("Signed by", signer(each))
	}
	for _, signers := range in.Authors {
		p.add("Code from", cmp.Or(strings.Join(signers, ", "), "an author who did not sign it, such as the writer of an issue"))
	}
	p.add("Receipts", table(receiptGrid(in).Table)...)
	return p
}

func unrecorded(d schemas.Description) string {
	if len(d.UnrecordedVariables) == 0 {
		return ""
	}
	return hint.Join("the values of these environment variables: "+strings.Join(first(d.UnrecordedVariables, 10), ", "), "set them for a replay with --env")
}

func code(cells []schemas.Cell) (lines []string) {
	for _, cell := range cells {
		lines = append(lines, fmt.Sprintf("# %%%% %d (%s)", cell.Number, cell.Outcome), strings.TrimRight(cell.Code, "\n"))
	}
	return lines
}

func standIns(list []schemas.StandIn) []string {
	var rows [][]string
	for _, each := range list {
		name := each.Name
		if each.Script != "" {
			name += fmt.Sprintf(" (%s, line %d)", path.Base(each.Script), each.Line)
		} else if each.Kind != schemas.FileStandIn {
			name += fmt.Sprintf(" (cell %d, line %d)", each.Cell, each.Line)
		}
		if each.Kind != schemas.KeptValue {
			rows = append(rows, []string{shorten(name, 60), shorten(each.Summary, 100)})
		}
	}
	return table(rows)
}

// fetched lists the models, datasets and downloads that the bundle refers to but does not contain.
func fetched(d schemas.Description) (lines []string) {
	for _, r := range d.Hub {
		lines = append(lines, fmt.Sprintf("the %s %s at %.7s: %s, %s", r.Kind, r.Name, r.Commit, count(len(r.Files), "file"), humanize.Bytes(r.Bytes())))
	}
	for _, download := range d.Downloads {
		lines = append(lines, strings.TrimSuffix(download.URL+": "+humanize.Bytes(download.Size), ": 0 B"))
	}
	return lines
}

func runningOn(d schemas.Description) string {
	return join(", ", "Python "+d.Fingerprint.Python.Version, strings.Join(used(d.Packages, schemas.Imported), ", "), "GPU: "+host.Devices(d.Fingerprint))
}

func lastWorked(d schemas.Description) string {
	if d.LastGood == nil {
		return ""
	}
	var changed []string
	for _, p := range d.Packages {
		if from := d.LastGood.Packages[p.Name]; p.Use != "" && from != "" && !pep440.Same(from, p.Version) {
			changed = append(changed, p.Name+" "+from)
		}
	}
	return join(", ", d.LastGood.Time.Format("2006-01-02"), labelled("with", strings.Join(first(changed, 4), ", "))) + " (`reprobox diff` shows what changed)"
}

func checked(d schemas.Description) string {
	check := d.Check
	switch {
	case check == nil:
		return ""
	case check.Verdict == "":
		return "not run. " + check.Reason
	case check.Verdict == schemas.Reproduced && d.Symptom.Compares():
		return "the code runs and can be measured in a new process and an empty folder"
	case check.Verdict == schemas.Reproduced && len(check.CellsLeftOut) > 0:
		return fmt.Sprintf("reproduced in a new process and an empty folder, skipping %s that the failure does not need", english.Plural(len(check.CellsLeftOut), "slow cell", ""))
	case check.Verdict == schemas.Reproduced:
		return "reproduced in a new process and an empty folder"
	case len(check.Needs) > 0 && !slices.ContainsFunc(check.Needs, func(name string) bool { return !slices.Contains(d.LeftOut, name) }):
		return fmt.Sprintf("NOT reproduced (%s): the failure needs %s, for which no synthetic data can be generated.", check.Verdict, strings.Join(check.Needs, " and "))
	case len(check.Needs) > 0:
		return fmt.Sprintf("NOT reproduced (%s): the failure needs the real values of %s.", check.Verdict, strings.Join(check.Needs, " and "))
	}
	return fmt.Sprintf("NOT reproduced in a new process (%s). %s", check.Verdict, check.Reason)
}

func addObstacles(p *Page, check *schemas.Check) {
	if check != nil {
		p.add("On other machines", first(check.Obstacles, 6)...)
	}
}

func files(list []schemas.File) []string {
	var rows [][]string
	for _, file := range list {
		if file.Kind != schemas.LogFile {
			rows = append(rows, []string{file.Path, humanize.Bytes(uint64(file.Size)), cmp.Or(file.Role, file.Kind)})
		}
	}
	return table(rows)
}

func addLogs(p *Page, logs []schemas.Log, n int) {
	for _, log := range logs {
		total := strings.Count(strings.TrimSpace(log.Text), "\n") + 1
		head := log.Name + ", " + count(total, "line")
		switch {
		case n == 0:
		case total > n:
			head += ", ending:"
		default:
			head += ":"
		}
		row := Row{Label: "Log", Lines: []string{head}}
		for _, line := range last(log.Text, n) {
			row.Lines = append(row.Lines, "  "+line)
		}
		p.Rows = append(p.Rows, row)
	}
}

func addMasked(p *Page, list []schemas.Masked) {
	var parts []string
	for _, m := range list {
		parts = append(parts, fmt.Sprintf("%s (%d)", m.What, m.Count))
	}
	if parts == nil {
		p.add("Secrets", "none found")
	}
	p.add("Masked", strings.Join(parts, ", "))
}

var noteLabels = map[string]string{schemas.NoteMaskedData: "Data", schemas.NoteQuotesData: "Data", schemas.NoteLiteralData: "Not masked"}

func addNotes(p *Page, notes []schemas.Note) {
	for _, note := range notes {
		p.add(cmp.Or(noteLabels[note.Kind], "Note"), note.Text)
	}
}

// noteOf returns the text of the first note of a kind, or "".
func noteOf(notes []schemas.Note, kind string) string {
	if at := slices.IndexFunc(notes, func(note schemas.Note) bool { return note.Kind == kind }); at >= 0 {
		return notes[at].Text
	}
	return ""
}

// realData describes the files that --include and --keep added.
func realData(d schemas.Description) string {
	total := 0
	for _, file := range d.Files {
		if file.Kind == schemas.DataFile {
			total++
		}
	}
	if total == 0 {
		return ""
	}
	return count(total, "file") + " that you included. Only secrets are masked in included files."
}

func used(packages []schemas.Package, use string) []string {
	var names []string
	for _, each := range packages {
		if each.Use == use {
			names = append(names, each.Name+" "+each.Version)
		}
	}
	return names
}

func addPackages(p *Page, d schemas.Description) {
	lines := []string{join("; ", labelled("imported:", strings.Join(used(d.Packages, schemas.Imported), ", ")),
		labelled("also loaded:", strings.Join(used(d.Packages, schemas.Loaded), ", ")))}
	for _, each := range d.Packages {
		if each.Use != "" && each.Origin != nil {
			lines = append(lines, fmt.Sprintf("%s is from %s (%s)", each.Name, join(" at ", each.Origin.URL, each.Origin.Commit), each.Origin.Kind))
		}
	}
	if len(d.Conda) > 0 {
		lines = append(lines, "a conda environment of "+count(len(d.Conda), "package"))
	}
	for _, conflict := range d.Conflicts {
		lines = append(lines, fmt.Sprintf("conflict: %s requires %s%s", conflict.Package, conflict.Requires, conflict.Specifier))
	}
	p.add("Packages", join("\n", append(lines, fmt.Sprintf("%d in total (--json lists them all)", len(d.Packages)))...))
}
