package report

import (
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/privacy/redact"
	"github.com/reprobox/reprobox/schemas"
)

const lineWidth = 110

// WholeInspection shows the summary, followed by every string in the bundle that the summary does not show.
func WholeInspection(in schemas.Inspection) Page {
	p := Inspection(in)
	for _, log := range in.Logs {
		if text := strings.TrimSpace(log.Text); !slices.Equal(last(text, summaryLogLines), strings.Split(Clean(text), "\n")) {
			p.add("Full log", log.Name+":", indented(text))
		}
	}
	for _, file := range in.Files {
		at := slices.IndexFunc(in.Texts, func(text schemas.Log) bool { return text.Name == file.Path })
		switch {
		case file.Kind == schemas.LogFile:
		case at >= 0:
			p.add("File", file.Path+":", indented(in.Texts[at].Text))
		default:
			p.add("File", file.Path+" is included, but is binary or too large to show")
		}
	}
	for _, state := range in.Random {
		if state.State != "" {
			p.add("Random state", "the state of the random number generator "+state.Generator+", in base64. It holds none of your data.", state.State)
		}
	}
	p.add("Other strings", otherStrings(in, Clean(p.Text()))...)
	return p
}

func indented(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n  ")
}

// otherStrings walks the bundle's documents by reflection, so that new fields are shown automatically.
func otherStrings(in schemas.Inspection, shown string) (lines []string) {
	seen := map[string]bool{"": true}
	visit := func(text string) {
		for line := range strings.Lines(Clean(text)) {
			line = strings.TrimSpace(line)
			isNew := !seen[line] && !strings.Contains(shown, line)
			seen[line] = true
			switch end := len(lines) - 1; {
			case !isNew:
			case end >= 0 && len(lines[end])+len(line) < lineWidth:
				lines[end] += " · " + line
			default:
				lines = append(lines, line)
			}
		}
	}
	redact.Each(&in.Cells, visit)
	redact.Each(&in.Description, visit)
	redact.Each(&in.Receipts, visit)
	return lines
}

// columnNames returns the real column names that a bundle contains. Generated names, which start with "zq" or are numbers, are skipped.
func columnNames(d schemas.Description) (names []string) {
	seen := map[string]bool{}
	add := func(name string) {
		if !seen[name] && !strings.HasPrefix(name, "zq") && strings.Trim(name, "0123456789") != "" {
			seen[name] = true
			names = append(names, shorten(name, 40))
		}
	}
	for _, standIn := range d.StandIns {
		redact.EditJSON(standIn.Recipe, func(key, text string) string {
			if slices.Contains([]string{"header", "name", "names", "fields", "tables"}, key) {
				add(text)
			}
			return text
		})
	}
	var addVariables func([]schemas.Variable)
	addVariables = func(variables []schemas.Variable) {
		for _, variable := range variables {
			for _, column := range variable.Columns {
				add(column.Name)
			}
			addVariables(variable.Items)
		}
	}
	addVariables(d.Variables)
	return names
}
