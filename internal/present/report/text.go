package report

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// Clean removes escape sequences, control characters and the Unicode marks that change the direction of text.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, ansi.Strip(strings.ToValidUTF8(text, "\uFFFD")))
}

// OneLine cleans a text and joins its lines.
func OneLine(text string) string { return strings.Join(strings.Fields(Clean(text)), " ") }

// table pads the cells of each column to one width.
func table(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for i := range row {
			row[i] = OneLine(row[i])
			if i == len(widths) {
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

// last returns the end of a text, with long lines truncated.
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

// labelled puts a label before a value, or returns "" if the value is empty.
func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + value
}
