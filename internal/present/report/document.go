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

// Document is a report that a maintainer can read without reprobox. Only its headings and labels are trusted.
// Everything else may come from a bundle, and each output format escapes it.
type Document struct {
	Title  string
	Blocks []Block
}

// Block is one part of a Document: an optional Label and one kind of content.
type Block struct {
	Heading, Label, Text string
	Code, Language       string
	// Lines are pairs of a label and a text, shown on consecutive lines.
	Lines [][2]string
	// Address is a URL. It is shown only if it has no characters that need escaping.
	Address string
	// Table's first row is the header.
	Table [][]string
	// Verdicts has the verdict of each row below the header, in a Table of runs.
	Verdicts []schemas.Verdict
	// Releases has the same data as Table, for HTML, which draws a timeline.
	Releases []Release
	// Bars has the same data as Code, for HTML, which draws a chart.
	Bars []Bar
	// Links has the URLs in Code, for HTML, which makes them clickable.
	Links []string
	// Folded hides the block until the reader opens it.
	Folded bool
	// Code that is too long is truncated at its end, or with Tail at its start. With Whole it is omitted instead.
	Whole, Tail bool
}

// Release is a release that a bisection tested.
type Release struct {
	Version, Date, Remark string
	Verdict               schemas.Verdict
}

// Subject is what a report is about.
type Subject struct {
	schemas.Inspection
	// Script is the standalone script, or empty. ScriptLines counts its lines below the header, and ScriptCheck is the result of running it.
	Script      string
	ScriptLines int
	ScriptCheck *schemas.Check
	// ScriptCaveat says what is still unverified although the script reproduced the failure.
	ScriptCaveat string
	// IsCall means that the code is a single library call, extracted from the reporter's project.
	IsCall bool
	// Known has the current user's results that are not recorded in the bundle.
	Known results.Results
	// Address is the path or URL to pass to `reprobox replay`.
	Address string
}

// Title summarises a failure in one line, for the title of an issue.
func Title(in schemas.Inspection) string {
	title := what(in.Failure)
	if lines := messageLines(in.Failure); len(lines) > 0 {
		title += ": " + lines[0]
	}
	return shorten(title, 120)
}

// Code longer than openLines is folded. A script longer than maxScriptLines is omitted, and only the last logLines of a log are shown.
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
		blocks = append(blocks, Block{Label: "Likely cause", Text: join(" ", d.Summary, labelled("Evidence:", strings.Join(d.Evidence, "; ")), "Hint: "+d.Next)})
	}
	return blocks
}

// withoutFolder makes the paths in the reporter's working folder relative.
func (s Subject) withoutFolder(text string) string {
	if strings.Count(s.WorkDir, "/") < 2 { // a path as short as /app may well occur inside other paths
		return text
	}
	return strings.ReplaceAll(text, s.WorkDir+"/", "")
}

// circumstances describes what the code ran on. Routine details are folded.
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

// code returns the standalone script, preceded by the reporter's own cells if the script is long. It never includes a project's source files.
func (s Subject) code() []Block {
	var blocks []Block
	if !s.hasScript() || s.ScriptLines > openLines {
		blocks = append(blocks, s.ownCode())
	}
	if !s.hasScript() {
		return append(blocks, Block{Label: "Standalone script", Text: "not shown, because with its synthetic data and modules it is too long, or it contains a project's source code. Get it with reprobox export --format script, or shorten it first with reprobox shrink."})
	}
	blocks = append(blocks, Block{Label: "Standalone script (run it with uv run)", Code: s.Script, Language: "python", Folded: s.ScriptLines > openLines, Whole: true})
	if s.ScriptCheck.Verdict != schemas.Reproduced {
		blocks = append(blocks, Block{Label: "Not confirmed", Text: s.ScriptCheck.Reason})
	} else if s.ScriptCaveat != "" {
		blocks = append(blocks, Block{Label: "Note", Text: s.ScriptCaveat})
	}
	return blocks
}

// ownCode returns the reporter's cells. A captured command has none.
func (s Subject) ownCode() Block {
	var cells []string
	for _, cell := range s.Cells {
		if source := strings.TrimSpace(cell.Source); source != "%load_ext reprobox" && s.Source.Kind != schemas.SourceCommand {
			cells = append(cells, source)
		}
	}
	code := strings.Split(s.withoutFolder(strings.Join(cells, "\n\n")), "\n")
	if len(code) > maxScriptLines {
		code = append([]string{"# Earlier lines are in the bundle."}, code[len(code)-maxScriptLines:]...)
	}
	return Block{Label: "Code", Code: strings.Join(code, "\n"), Language: "python", Folded: len(code) > openLines, Tail: true}
}

// logs returns the traceback and the logs. A test's logs are omitted, because pytest prints the project's source in them.
func (s Subject) logs() []Block {
	blocks := []Block{{Label: "Traceback", Code: s.withoutFolder(strings.Join(reportersTraceback(s.Inspection), "\n")), Folded: true, Tail: true}}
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

// findings returns the receipts and one bisection: the current user's, or else the newest in a receipt.
// Only the bisection's answer is unfolded, and only if no triage result already gives it.
func (s Subject) findings() (open, folded []Block) {
	bisection := s.Known.Bisection
	for _, receipt := range slices.Backward(s.Receipts) {
		bisection = cmp.Or(bisection, receipt.Bisection)
	}
	if bisection != nil {
		open, folded = s.search(*bisection)
	}
	// The names that the user has given to trusted keys are private.
	s.Receipts = slices.Clone(s.Receipts)
	for i := range s.Receipts {
		s.Receipts[i].Signer.Trusted = ""
	}
	grid := receiptGrid(s.Inspection)
	grid.Label, grid.Folded = "Signed results", true
	return open, append(folded, grid)
}

// search formats a bisection as part of a full report.
func (s Subject) search(b schemas.Bisection) (open, folded []Block) {
	if b.StandIns = nil; s.IsCall && b.Summary != "" { // the other fields may quote the project's later failures
		b.Reason, b.Notes, b.OtherTrials = b.Summary, nil, nil
	}
	for i, block := range bisected(&b) {
		if block.Releases != nil {
			block.Label = "Tested releases"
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
	return slices.Concat([]Block{{Label: "Bisect", Text: b.Outcome + ": " + b.Reason}, hintBlock(b.Hints)}, commitBlocks(b), []Block{
		{Label: "Further changes", Code: strings.Join(furtherChanges(b), "\n")},
		{Label: "Measurements by release", Code: strings.Join(barLines(bars(b)), "\n"), Bars: bars(b)},
		{Label: "Functions that slowed down most", Code: strings.Join(slowerFunctions(b), "\n")},
		line,
		{Label: "Synthetic data", Text: strings.Join(first(b.StandIns, 8), ", ")},
		{Label: "Changes", Code: strings.Join(b.Links, "\n"), Links: b.Links},
		{Label: "Changes to the functions in the traceback", Code: strings.Join(functionLines(b), "\n"), Language: "diff", Folded: b.Commit != nil},
		{Label: "Other changes and trials", Code: strings.Join(details, "\n"), Folded: true},
	})
}

func hintBlock(hints []string) Block { return Block{Label: "Hint", Text: strings.Join(hints, "; ")} }

// Result returns the report of one replay or bisection from its receipt.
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
