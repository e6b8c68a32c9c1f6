// Package report lays results out for people, as terminal text and as HTML for a notebook.
// A bundle's text is a stranger's: whatever it holds, it comes out as text.
package report

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
)

// Page is a result that is ready to show.
type Page struct {
	Title string
	Tone  Tone
	// Headlines take the place of the title, in a terminal.
	Headlines []string
	// Lead stands right under the title.
	Lead   []string
	Rows   []Row
	Footer string
	// Next is what to do next.
	Next []Step
}

// Step is a command, and what it is for.
type Step struct{ Purpose, Command string }

// Row is a label and its lines.
type Row struct {
	Label string
	Lines []string
	// Command, if there is one, ends the last line.
	Command string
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

// addCommand is add for lines that lead up to a command.
func (p *Page) addCommand(label, command string, lines ...string) {
	p.Rows = append(p.Rows, Row{Label: label, Lines: lines, Command: command})
}

// Marked returns the page with a mark before each of reprobox's commands, as a notebook's cell needs it.
func (p Page) Marked(mark string) Page {
	marked := func(command string) string {
		if strings.HasPrefix(command, "reprobox ") {
			return mark + command
		}
		return command
	}
	p.Rows, p.Next = slices.Clone(p.Rows), slices.Clone(p.Next)
	for i, row := range p.Rows {
		p.Rows[i].Command = marked(row.Command)
	}
	for i, step := range p.Next {
		p.Next[i].Command = marked(step.Command)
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
	width := 0
	for _, row := range p.Rows {
		width = max(width, len(row.Label))
	}
	if len(p.Rows) > 0 {
		out.WriteString("\n")
	}
	for _, row := range p.Rows {
		label := labelStyle.Render(row.Label) + strings.Repeat(" ", width-len(row.Label))
		for _, line := range split([]string{join(" ", strings.Join(row.Lines, "\n"), row.Command)}) {
			out.WriteString(strings.TrimRight(label+"  "+line, " ") + "\n")
			label = strings.Repeat(" ", width)
		}
	}
	footer := p.Footer
	for _, step := range p.Next {
		separator := " "
		if strings.Contains(step.Command, "\n") {
			separator = "\n  "
		}
		footer = join("\n", footer, step.Purpose+":"+separator+strings.ReplaceAll(step.Command, "\n", separator))
	}
	if footer != "" {
		out.WriteString("\n" + Clean(footer) + "\n")
	}
	return out.String()
}

func split(texts []string) []string {
	if len(texts) == 0 {
		return nil
	}
	return strings.Split(Clean(strings.Join(texts, "\n")), "\n")
}
