// Package report lays results out for people, as terminal text and as HTML for a notebook.
// A bundle's text is a stranger's: whatever it holds, it comes out as text.
package report

import (
	"fmt"
	"strings"
	"unicode"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
)

// Page is a result that is ready to show.
type Page struct {
	Title string
	Tone  Tone
	// Lead stands right under the title.
	Lead []string
	Rows []Row
	// Footer is what to do next.
	Footer string
}

// Row is a label and its lines.
type Row struct {
	Label string
	Lines []string
	// Whole is the text that Lines are the end of. HTML folds it; a terminal leaves it to `inspect --json`.
	Whole string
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

// Text returns the page with colours, which the caller's writer removes where they are unwanted.
func (p Page) Text() string {
	var out strings.Builder
	out.WriteString(toneStyles[p.Tone].Render(OneLine(p.Title)) + "\n")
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
		for _, line := range split(row.Lines) {
			out.WriteString(strings.TrimRight(label+"  "+line, " ") + "\n")
			label = strings.Repeat(" ", width)
		}
	}
	if p.Footer != "" {
		out.WriteString("\n" + Clean(p.Footer) + "\n")
	}
	return out.String()
}

func split(texts []string) []string {
	if len(texts) == 0 {
		return nil
	}
	return strings.Split(Clean(strings.Join(texts, "\n")), "\n")
}

// Clean takes out what could drive a terminal or reorder a line.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, ansi.Strip(strings.ToValidUTF8(text, "\uFFFD")))
}

// OneLine is Clean for a place that has room for one line.
func OneLine(text string) string { return strings.Join(strings.Fields(Clean(text)), " ") }

// table pads the cells of each column to one width.
func table(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for i := range row {
			if row[i] = OneLine(row[i]); i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(row[i]))
		}
	}
	var lines []string
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			if widths[i] > 0 {
				line.WriteString(cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2))
			}
		}
		lines = append(lines, strings.TrimRight(line.String(), " "))
	}
	return lines
}

func shorten(text string, width int) string { return ansi.Truncate(OneLine(text), width, "…") }

// first keeps at most n lines, and says how many it left out.
func first(lines []string, n int) []string {
	if len(lines) <= n+1 {
		return lines
	}
	return append(lines[:n:n], fmt.Sprintf("… and %d more", len(lines)-n))
}

// last returns the end of a text, with its long lines cut.
func last(text string, n int) []string {
	lines := strings.Split(strings.TrimSpace(Clean(text)), "\n")
	lines = lines[max(0, len(lines)-n):]
	for i := range lines {
		lines[i] = ansi.Truncate(lines[i], 160, "…")
	}
	return lines
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// join joins the parts that are not empty.
func join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

// labelled puts a label before a value that is not empty.
func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + value
}

// Command makes a shell's line of words.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

// Quote makes one shell word of a text.
func Quote(word string) string {
	if word != "" && !strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./=:,+@", r)
	}) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
