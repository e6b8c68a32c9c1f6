package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/machine/host"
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
	// Table's first row is its head.
	Table [][]string
	// Releases is the same as Table, for a markup that can draw it.
	Releases []Release
	// Folded blocks are the long ones. A Whole one is of no use in part, and of a Tail the end matters.
	Folded, Whole, Tail bool
}

// Release is a stop on a bisection's line.
type Release struct{ Version, Verdict, Date, Remark string }

// Subject is what a report is about.
type Subject struct {
	schemas.Inspection
	// Script is the standalone one, or empty.
	Script string
	// Address is what to give to `reprobox replay`.
	Address string
}

// Title sums a failure up for an issue's list.
func Title(in schemas.Inspection) string {
	title := what(in.Failure)
	if lines := brief(schemas.Failure{Message: in.Failure.Message}); len(lines) > 0 {
		title += ": " + lines[0]
	}
	return shorten(title, 120)
}

func (s Subject) failure() []Block {
	blocks := []Block{{Label: "Failure", Text: what(s.Failure) + " " + strings.ReplaceAll(where(s.Inspection), "`", "")}, {Code: strings.Join(brief(s.Failure), "\n")}}
	for _, d := range s.Diagnosis {
		blocks = append(blocks, Block{Label: "Likely cause", Text: join(" ", d.Summary, labelled("Evidence:", strings.Join(d.Evidence, "; ")), "Next: "+d.Next)})
	}
	var synthetic []string
	for _, standIn := range s.StandIns {
		if standIn.Kind != schemas.KeptValue {
			synthetic = append(synthetic, standIn.Name+" ("+standIn.Summary+")")
		}
	}
	return append(blocks,
		Block{Label: "Running on", Text: runningOn(s.Description)},
		Block{Label: "Reporter's check", Text: cmp.Or(checked(s.Check), "not run")},
		Block{Label: "Synthetic data", Text: strings.Join(first(synthetic, 8), ", ")},
		Block{Label: "Last worked", Text: strings.ReplaceAll(lastWorked(s.Description), "`", "")})
}

func (s Subject) script() Block {
	if s.Script == "" {
		return Block{Label: "The cells", Code: strings.Join(code(s.Cells), "\n"), Language: "python", Folded: true}
	}
	return Block{Label: "Standalone script, for uv run", Code: s.Script, Language: "python", Folded: strings.Count(s.Script, "\n") > 50, Whole: true}
}

func (s Subject) logs() []Block {
	blocks := []Block{{Label: "Traceback", Code: strings.Join(traceback(s.Failure), "\n"), Folded: true, Tail: true}}
	var text string
	for _, log := range s.Logs {
		text += "==> " + log.Name + "\n" + strings.Join(last(log.Text, 200), "\n") + "\n"
	}
	return append(blocks, Block{Label: "Logs", Code: text, Folded: true, Tail: true})
}

func (s Subject) shapes() Block {
	return Block{Label: "Shapes", Code: strings.Join(variables(s.Variables), "\n"), Folded: true}
}

func (s Subject) machine(folded bool) []Block {
	var p Page
	addMachine(&p, s.Fingerprint)
	lines := p.Rows[0].Lines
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
		{Label: "Machine", Code: strings.Join(lines, "\n"), Folded: folded},
		{Label: fmt.Sprintf("Packages that the code needs (%d of %d)", len(packages), len(s.Packages)), Code: strings.Join(packages, "\n"), Folded: true},
	}
}

// findings are the receipts, and the newest bisection among them.
func (s Subject) findings() (blocks []Block) {
	for _, receipt := range slices.Backward(s.Receipts) {
		if receipt.Bisection != nil {
			blocks = bisected(receipt.Bisection)
			break
		}
	}
	// Whom the writer trusts is nothing to the reader.
	s.Receipts = slices.Clone(s.Receipts)
	for i := range s.Receipts {
		s.Receipts[i].Signer.Trusted = ""
	}
	return append(blocks, Block{Label: "Signed results", Table: receiptGrid(s.Inspection)})
}

func (s Subject) replay() []Block {
	return []Block{{Label: "To replay it", Code: "reprobox replay " + Quote(s.Address), Language: "sh", Whole: true}, {Label: "Bundle", Code: s.Digest, Whole: true}}
}

func bisected(b *schemas.Bisection) []Block {
	line := Block{}
	if rows := releaseRows(b); rows != nil {
		line.Table = append([][]string{{b.Package, "released", "verdict", ""}}, rows...)
	}
	for _, t := range releases(b) {
		line.Releases = append(line.Releases, Release{t.Version, string(t.Verdict), t.Released, shorten(remark(b, t), 40)})
	}
	details := slices.Concat(table(changeRows(slices.Concat(b.AlsoChanged, b.Differences))), otherTrials(b), b.Notes, b.Links)
	return []Block{
		{Label: "Bisect", Text: b.Outcome + ": " + b.Reason}, line,
		{Label: "Synthetic data", Text: strings.Join(first(b.StandIns, 8), ", ")},
		{Label: "What else changed, and what else was tried", Code: strings.Join(details, "\n"), Folded: true},
	}
}

// Result is the report of one replay or bisection, as its receipt has it.
func Result(s Subject, receipt schemas.Receipt) Document {
	if b := receipt.Bisection; b != nil {
		blocks := bisected(b)
		if b.Repeat != nil {
			blocks = append(blocks, Block{Label: "To repeat it", Code: Command(append([]string{"reprobox", "bisect", s.Address}, b.Repeat...)...), Language: "sh", Whole: true})
		}
		return Document{Blocks: append(blocks, s.replay()[1])}
	}
	blocks := []Block{{Label: "Replay", Text: cmp.Or(receipt.Summary, string(receipt.Runs[0].Verdict)+". "+receipt.Runs[0].Reason)}, {Table: append([][]string{gridHead}, grid(receipt.Runs, s.Packages)...)}}
	for i := range receipt.Runs {
		blocks = append(blocks, Block{Label: fmt.Sprint("Run ", i+1), Code: Replay(&receipt.Runs[i], s.Packages).Text(), Folded: true})
	}
	return Document{Blocks: append(blocks, s.replay()...)}
}

// Whole is the report of a bundle, under the headings of a project's bug form if one is named.
func Whole(s Subject, form string) (Document, error) {
	one := func(block Block) []Block { return []Block{block} }
	heading := func(text string) []Block { return one(Block{Heading: text}) }
	story := slices.Concat(s.failure(), s.findings(), s.replay())
	all := slices.Concat(story, one(s.script()), s.logs(), one(s.shapes()))
	d := Document{Title: Title(s.Inspection)}
	switch form {
	case "":
		d.Blocks = slices.Concat(all, s.machine(true))
	case "pytorch":
		d.Blocks = slices.Concat(heading("🐛 Describe the bug"), all, heading("Versions"), s.machine(false))
	case "jax":
		d.Blocks = slices.Concat(heading("Description"), all, heading("System info (python version, jaxlib version, accelerator, etc.)"), s.machine(false))
	case "tensorflow":
		for _, field := range s.tensorflowFields() {
			d.Blocks = append(d.Blocks, Block{Heading: field[0]}, Block{Code: cmp.Or(field[1], "none")})
		}
		d.Blocks = slices.Concat(d.Blocks, heading("Current behavior?"), story, heading("Standalone code to reproduce the issue"), one(s.script()),
			heading("Relevant log output"), s.logs(), one(s.shapes()), s.machine(true))
	default:
		return d, fmt.Errorf("--form %s is none of tensorflow, pytorch and jax", form)
	}
	return d, nil
}

func (s Subject) tensorflowFields() [][2]string {
	f, version, source, nightly := s.Fingerprint, "", "binary", "No"
	for _, p := range s.Packages {
		if p.Use != "" && slices.Contains(p.Modules, "tensorflow") {
			if version = p.Name + " " + p.Version; p.Origin != nil {
				source = "source"
			}
			if frameworks.IsNightly(p.Name) {
				nightly = "Yes"
			}
		}
	}
	var built string
	for _, framework := range f.Frameworks {
		if framework.Name == "tensorflow" {
			version = join(", ", version, framework.Details["git_version"])
			built = labelled("built against", join("/", framework.BuiltCUDA, framework.BuiltCuDNN))
		}
	}
	return [][2]string{
		{"Issue type", "Bug"}, {"Have you reproduced the bug with TensorFlow Nightly?", nightly}, {"Source", source},
		{"TensorFlow version", version}, {"Custom code", "Yes"}, {"OS platform and distribution", join(" ", f.OS.Name, f.OS.Arch)},
		{"Mobile device", ""}, {"Python version", f.Python.Version}, {"Bazel version", f.Tools["bazel"]},
		{"GCC/compiler version", join(", ", labelled("gcc", f.Tools["gcc"]), labelled("clang", f.Tools["clang"]))},
		{"CUDA/cuDNN version", join("; ", labelled("loaded", join("/", host.Loaded(f, "cuda"), host.Loaded(f, "cudnn"))), built, labelled("driver", f.Driver.NVIDIA))},
		{"GPU model and memory", host.Devices(f)},
	}
}

func (b Block) empty() bool {
	return b.Heading == "" && b.Text == "" && strings.TrimSpace(b.Code) == "" && b.Table == nil
}
