package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/evidence/results"
	"github.com/reprobox/reprobox/schemas"
)

// Document is a report for a maintainer who installs nothing. Only its headings and labels are ours:
// all else may be a stranger's, and each markup makes text of it.
type Document struct {
	Title  string
	Blocks []Block
}

// Block is one part of a Document. Beside its Label it has one of the other fields.
type Block struct {
	Heading, Label, Text string
	Code, Language       string
	// Lines are labels with their texts, one right under another, in a post.
	Lines [][2]string
	// Address becomes a link, if it is a plain one.
	Address string
	// Table's first row is its head.
	Table [][]string
	// Verdicts are those of the rows below the head, in a Table of runs.
	Verdicts []schemas.Verdict
	// Releases is the same as Table, for a markup that can draw it.
	Releases []Release
	// Bars are the same as Code, for a markup that can draw them.
	Bars []Bar
	// Links are the addresses in Code, one a line, for a markup that can link to them.
	Links []string
	// Folded hides the block until the reader opens it.
	Folded bool
	// Code that is too long loses its end, or with Tail its start. With Whole it is left out instead.
	Whole, Tail bool
}

// Release is one that a bisection tried.
type Release struct {
	Version, Date, Remark string
	Verdict               schemas.Verdict
}

// Subject is what a report is about.
type Subject struct {
	schemas.Inspection
	// Script is the standalone one, or empty. ScriptLines counts those below its header, and ScriptCheck is what came of running it.
	Script      string
	ScriptLines int
	ScriptCheck *schemas.Check
	// ScriptCaveat is what a check that has shown the failure leaves open.
	ScriptCaveat string
	// IsCall means that the code is a library call, which stands for a project.
	IsCall bool
	// Known has the results that the writer has not recorded in the bundle.
	Known results.Results
	// Address is what to give to `reprobox replay`.
	Address string
}

// Title sums a failure up for an issue's list.
func Title(in schemas.Inspection) string {
	title := what(in.Failure)
	if lines := messageLines(in.Failure); len(lines) > 0 {
		title += ": " + lines[0]
	}
	return shorten(title, 120)
}

// Code of more than openLines is folded. A script of more than maxScriptLines, and all of a log but its end, are left to the bundle.
const (
	openLines      = 50
	maxScriptLines = 200
	logLines       = 40
)

func (s Subject) failure() []Block {
	blocks := []Block{{Label: "Failure", Text: what(s.Failure) + " " + s.withoutFolder(strings.ReplaceAll(where(s.Inspection), "`", ""))}, {Code: s.withoutFolder(strings.Join(brief(s.Failure), "\n"))}}
	if s.hasScript() {
		blocks[0].Text = what(s.Failure)
	}
	for _, d := range s.Diagnosis {
		blocks = append(blocks, Block{Label: "Likely cause", Text: join(" ", d.Summary, labelled("Evidence:", strings.Join(d.Evidence, "; ")), "Next: "+d.Next)})
	}
	return blocks
}

// withoutFolder makes the paths in the reporter's working folder relative.
func (s Subject) withoutFolder(text string) string {
	if strings.Count(s.WorkDir, "/") < 2 { // such a short one is as likely part of another path
		return text
	}
	return strings.ReplaceAll(text, s.WorkDir+"/", "")
}

// circumstances says what the code ran on. What would surprise no reader is folded.
func (s Subject) circumstances() (open []Block, folded Block) {
	var synthetic []string
	for _, standIn := range s.StandIns {
		if standIn.Kind != schemas.KeptValue {
			synthetic = append(synthetic, s.withoutFolder(standIn.Name)+" ("+standIn.Summary+")")
		}
	}
	open = []Block{{Label: "Running on", Text: runningOn(s.Description)}, {Label: "Last worked", Text: strings.ReplaceAll(lastWorked(s.Description), "`", "")}}
	check := [2]string{"Reporter's check", cmp.Or(checked(s.Description), "not run")}
	lines := [][2]string{{"Masked data", noteOf(s.Notes, schemas.NoteMaskedData)}, {"Synthetic data", strings.Join(first(synthetic, 8), ", ")}}
	if s.Check != nil && s.Check.Verdict == schemas.Reproduced {
		lines = append(lines, check)
	} else {
		open = append(open, Block{Label: check[0], Text: check[1]})
	}
	if lines = slices.DeleteFunc(lines, func(line [2]string) bool { return line[1] == "" }); len(lines) > 0 {
		folded = Block{Label: "About the bundle", Lines: lines, Folded: true}
	}
	return open, folded
}

func (s Subject) hasScript() bool { return s.Script != "" && s.ScriptLines <= maxScriptLines }

// code is the script. If that is long, the reporter's own cells come first. A project's source is left to the bundle.
func (s Subject) code() []Block {
	var blocks []Block
	if !s.hasScript() || s.ScriptLines > openLines {
		blocks = append(blocks, s.ownCode())
	}
	if !s.hasScript() {
		return append(blocks, Block{Label: "Standalone script", Text: "It is too long, or holds a project's source. reprobox export --format script writes it, and reprobox shrink makes it shorter."})
	}
	blocks = append(blocks, Block{Label: "Standalone script, for uv run", Code: s.Script, Language: "python", Folded: s.ScriptLines > openLines, Whole: true})
	if s.ScriptCheck.Verdict != schemas.Reproduced {
		blocks = append(blocks, Block{Label: "Not confirmed", Text: s.ScriptCheck.Reason})
	} else if s.ScriptCaveat != "" {
		blocks = append(blocks, Block{Label: "Note", Text: s.ScriptCaveat})
	}
	return blocks
}

// ownCode is the reporter's cells. A command has none.
func (s Subject) ownCode() Block {
	var cells []string
	for _, cell := range s.Cells {
		if source := strings.TrimSpace(cell.Source); source != "%load_ext reprobox" && s.Source.Kind != schemas.SourceCommand {
			cells = append(cells, source)
		}
	}
	code := strings.Split(s.withoutFolder(strings.Join(cells, "\n\n")), "\n")
	if len(code) > maxScriptLines {
		code = append([]string{"# The bundle has the earlier lines."}, code[len(code)-maxScriptLines:]...)
	}
	return Block{Label: "The code", Code: strings.Join(code, "\n"), Language: "python", Folded: len(code) > openLines, Tail: true}
}

// logs leaves out those of a test, in which pytest prints the project's source.
func (s Subject) logs() []Block {
	blocks := []Block{{Label: "Traceback", Code: s.withoutFolder(strings.Join(traceback(s.Failure), "\n")), Folded: true, Tail: true}}
	var text string
	for _, log := range s.Logs {
		if s.Failure.Test == "" {
			text += "==> " + log.Name + "\n" + strings.Join(last(log.Text, logLines), "\n") + "\n"
		}
	}
	return append(blocks, Block{Label: "Logs", Code: s.withoutFolder(text), Folded: true, Tail: true})
}

func (s Subject) shapes() Block {
	return Block{Label: "Shapes", Code: strings.Join(variables(s.Variables), "\n"), Folded: true}
}

// machine describes the reporter's machine and packages, folded.
func (s Subject) machine() []Block {
	lines := []string{describeMachine(s.Fingerprint)}
	for _, name := range slices.Sorted(maps.Keys(s.Environment)) {
		lines = append(lines, name+"="+s.Environment[name])
	}
	var packages []string
	for _, each := range s.Packages {
		if each.Use != "" {
			packages = append(packages, each.Name+"=="+each.Version)
		}
	}
	return []Block{
		{Label: "Machine", Code: strings.Join(lines, "\n"), Folded: true},
		{Label: fmt.Sprintf("Packages that the code needs (%d of %d)", len(packages), len(s.Packages)), Code: strings.Join(packages, "\n"), Folded: true},
	}
}

// findings are the receipts, and the writer's own bisection or the newest among them. Only its answer is open, unless a triage's says that.
func (s Subject) findings() (open, folded []Block) {
	bisection := s.Known.Bisection
	for _, receipt := range slices.Backward(s.Receipts) {
		bisection = cmp.Or(bisection, receipt.Bisection)
	}
	if bisection != nil {
		open, folded = s.search(*bisection)
	}
	// The writer's names for the keys that they trust are private.
	s.Receipts = slices.Clone(s.Receipts)
	for i := range s.Receipts {
		s.Receipts[i].Signer.Trusted = ""
	}
	grid := receiptGrid(s.Inspection)
	grid.Label, grid.Folded = "Signed results", true
	return open, append(folded, grid)
}

// search is a bisection within a whole report.
func (s Subject) search(b schemas.Bisection) (open, folded []Block) {
	if b.StandIns = nil; s.IsCall && b.Summary != "" { // the rest may quote the project's later failures
		b.Reason, b.Notes, b.OtherTrials = b.Summary, nil, nil
	}
	for i, block := range bisected(&b) {
		if block.Releases != nil {
			block.Label = "Releases that were tried"
		}
		if block.Code != "" {
			block.Code = strings.Join(first(strings.Split(block.Code, "\n"), logLines), "\n")
		}
		if block.Folded = block.Text == "" && block.Address == "" && block.Label != ""; i == 0 && s.answers().Lines == nil {
			open = append(open, block)
		} else {
			folded = append(folded, block)
		}
	}
	return open, folded
}

func (s Subject) replay() []Block {
	return []Block{{Label: "To replay it", Code: "reprobox replay " + Quote(s.Address), Language: "sh", Whole: true}, s.digest()}
}

func (s Subject) digest() Block { return Block{Label: "Bundle", Code: s.Digest, Whole: true} }

func bisected(b *schemas.Bisection) []Block {
	line := Block{}
	if rows := releaseRows(b); rows != nil {
		line.Table = append([][]string{{b.Package, "released", "verdict", ""}}, rows...)
	}
	for _, t := range releases(b) {
		line.Releases = append(line.Releases, Release{Version: t.Version, Date: t.Released, Remark: shorten(remark(b, t), 40), Verdict: t.Verdict})
	}
	details := slices.Concat(table(changeRows(slices.Concat(b.AlsoChanged, b.Differences))), otherTrials(b), b.Notes)
	return slices.Concat([]Block{{Label: "Bisect", Text: b.Outcome + ": " + b.Reason}}, commitBlocks(b), []Block{
		{Label: "Further changes", Code: strings.Join(furtherChanges(b), "\n")},
		{Label: "The measure, by release", Code: strings.Join(barLines(bars(b)), "\n"), Bars: bars(b)},
		{Label: "Functions whose own time grew most", Code: strings.Join(grown(b), "\n")},
		line,
		{Label: "Synthetic data", Text: strings.Join(first(b.StandIns, 8), ", ")},
		{Label: "Read", Code: strings.Join(b.Links, "\n"), Links: b.Links},
		{Label: "How the traceback's functions changed", Code: strings.Join(functionLines(b), "\n"), Language: "diff", Folded: b.Commit != nil},
		{Label: "What else changed, and what else was tried", Code: strings.Join(details, "\n"), Folded: true},
	})
}

// Result is the report of one replay or bisection, as its receipt has it.
func Result(s Subject, receipt schemas.Receipt) Document {
	if b := receipt.Bisection; b != nil {
		blocks := bisected(b)
		if b.Repeat != nil {
			blocks = append(blocks, Block{Label: "To repeat it", Code: Command(append([]string{"reprobox", "bisect", s.Address}, b.Repeat...)...), Language: "sh", Whole: true})
		}
		return Document{Blocks: append(blocks, s.digest())}
	}
	blocks := []Block{{Label: "Replay", Text: cmp.Or(receipt.Summary, string(receipt.Runs[0].Verdict)+". "+receipt.Runs[0].Reason)}, runGrid(receipt.Runs, s.Packages)}
	for i := range receipt.Runs {
		blocks = append(blocks, Block{Label: fmt.Sprint("Run ", i+1), Code: Replay(&receipt.Runs[i], s.Packages).Text(), Folded: true})
	}
	return Document{Blocks: append(blocks, s.replay()...)}
}

func (b Block) empty() bool {
	return b.Heading == "" && b.Text == "" && !plainAddress.MatchString(b.Address) && strings.TrimSpace(b.Code) == "" && b.Table == nil && b.Lines == nil
}
