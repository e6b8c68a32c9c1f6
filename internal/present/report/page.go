// Package report formats results for people, as terminal text and as HTML for a notebook.
// Text from a bundle is untrusted, so it is always escaped and never interpreted as markup.
package report

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/reprobox/reprobox/internal/base/hint"
)

// Page is a result that is ready to show. The answer comes first, then what to do next, and then the details in Rows.
type Page struct {
	Title string
	Tone  Tone
	// Headlines, if set, are shown instead of the title.
	Headlines []string
	// Lead is the text directly under the title.
	Lead []string
	// Hints are advice about the answer, one line each.
	Hints []string
	// Instruction is a next step that has no command, and Next lists those that have one.
	Instruction string
	Next        []Step
	Rows        []Row
	// Verbose also shows the rows that are marked as details.
	Verbose bool
}

// Step is a command, and what it is for.
type Step struct{ Purpose, Command string }

// Row is a label and the lines beside it.
type Row struct {
	Label string
	Lines []string
	// Command, if set, is appended to the last line.
	Command string
	// Detail hides the row unless the page is verbose.
	Detail bool
}

// Tone colours a title.
type Tone int

// The tones.
const (
	Plain Tone = iota
	Good
	Bad
	Unsure
)

var (
	toneStyles = map[Tone]lipgloss.Style{
		Plain:  lipgloss.NewStyle().Bold(true),
		Good:   lipgloss.NewStyle().Bold(true).Foreground(lipgloss.Green),
		Bad:    lipgloss.NewStyle().Bold(true).Foreground(lipgloss.Red),
		Unsure: lipgloss.NewStyle().Bold(true).Foreground(lipgloss.Yellow),
	}
	labelStyle = lipgloss.NewStyle().Faint(true)
)

func (p *Page) add(label string, lines ...string) {
	if len(lines) > 0 && lines[0] != "" {
		p.Rows = append(p.Rows, Row{Label: label, Lines: lines})
	}
}

// addDetail adds a row that only --verbose shows.
func (p *Page) addDetail(label string, lines ...string) {
	if len(lines) > 0 && lines[0] != "" {
		p.Rows = append(p.Rows, Row{Label: label, Lines: lines, Detail: true})
	}
}

// visibleRows leaves out the details, unless the page is verbose.
func (p Page) visibleRows() []Row {
	return slices.DeleteFunc(slices.Clone(p.Rows), func(row Row) bool { return row.Detail && !p.Verbose })
}

// addCommand adds a row that ends in a command.
func (p *Page) addCommand(label, command string, lines ...string) {
	p.Rows = append(p.Rows, Row{Label: label, Lines: lines, Command: command})
}

// WithPrefix returns the page with a prefix before each reprobox command: "%" or "!", to run it in a notebook cell.
func (p Page) WithPrefix(prefix string) Page {
	prefixed := func(command string) string {
		if strings.HasPrefix(command, "reprobox ") {
			return prefix + command
		}
		return command
	}
	p.Rows, p.Next = slices.Clone(p.Rows), slices.Clone(p.Next)
	for i, row := range p.Rows {
		p.Rows[i].Command = prefixed(row.Command)
	}
	for i, step := range p.Next {
		p.Next[i].Command = prefixed(step.Command)
	}
	return p
}

// Text returns the page with colours, which the caller's writer removes where they are unwanted.
func (p Page) Text() string {
	var out strings.Builder
	if p.Headlines == nil {
		p.Headlines = []string{OneLine(p.Title)}
	}
	for _, line := range p.Headlines {
		out.WriteString(toneStyles[p.Tone].Render(Clean(line)) + "\n")
	}
	for _, line := range split(p.Lead) {
		out.WriteString(strings.TrimRight("  "+line, " ") + "\n")
	}
	for _, advice := range p.Hints {
		out.WriteString(hint.Prefix + OneLine(advice) + "\n")
	}
	if steps := p.stepsText(); steps != "" {
		out.WriteString("\n" + Clean(steps) + "\n")
	}
	rows, width := p.visibleRows(), 0
	for _, row := range rows {
		width = max(width, len(row.Label))
	}
	if len(rows) > 0 {
		out.WriteString("\n")
	}
	for _, row := range rows {
		label := labelStyle.Render(row.Label) + strings.Repeat(" ", width-len(row.Label))
		for _, line := range split([]string{join(" ", strings.Join(row.Lines, "\n"), row.Command)}) {
			out.WriteString(strings.TrimRight(label+"  "+line, " ") + "\n")
			label = strings.Repeat(" ", width)
		}
	}
	return out.String()
}

// stepsText returns the next steps, one to a line. A step with several commands has them indented below it.
func (p Page) stepsText() string {
	text := p.Instruction
	for _, step := range p.Next {
		separator := " "
		if strings.Contains(step.Command, "\n") {
			separator = "\n  "
		}
		text = join("\n", text, step.Purpose+":"+separator+strings.ReplaceAll(step.Command, "\n", separator))
	}
	return text
}

func split(texts []string) []string {
	if len(texts) == 0 {
		return nil
	}
	return strings.Split(Clean(strings.Join(texts, "\n")), "\n")
}
