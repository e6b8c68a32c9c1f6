package post

import (
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/internal/sharing/tracker"
)

var (
	// A block that is never closed runs to the end.
	jiraBlock = regexp.MustCompile(`(?is)\\\{|\{code(?::[^}]*)?\}.*?(?:\{code\}|\z)|\{noformat(?::[^}]*)?\}.*?(?:\{noformat\}|\z)|\{quote\}.*?(?:\{quote\}|\z)`)
	jiraSpan  = regexp.MustCompile(`\{\{.*?\}\}`)
	htmlSpan  = regexp.MustCompile(`(?is)<code\b.*?</code>|<pre\b.*?</pre>`)
)

// prose returns a text with its code blocks and quotations blanked, line for line.
func prose(markup, text string) string {
	if markup == tracker.JiraMarkup {
		return jiraBlock.ReplaceAllStringFunc(text, blank)
	}
	lines := strings.Split(text, "\n")
	var fence string
	var margin int
	for i, line := range lines {
		content := strings.TrimLeft(line, " ")
		indent := len(line) - len(content)
		switch run := fenceOf(content); {
		case fence != "":
			if strings.HasPrefix(run, fence) && indent < margin+4 && strings.TrimRight(content, " \t") == run {
				fence = ""
			}
		case run != "" && (run[0] == '~' || !strings.Contains(content[len(run):], "`")):
			fence, margin = run, indent
		case indent < 4 && !strings.HasPrefix(content, "\t") && !strings.HasPrefix(content, ">"):
			continue
		}
		lines[i] = ""
	}
	return strings.Join(lines, "\n")
}

// fenceOf returns the three or more backticks or tildes that a line starts with.
func fenceOf(line string) string {
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return ""
	}
	return line[:len(line)-len(strings.TrimLeft(line, line[:1]))]
}

func blank(text string) string { return " " + strings.Repeat("\n", strings.Count(text, "\n")) }

// withoutSpans blanks the code inside the lines of some prose.
func withoutSpans(markup, text string) string {
	if markup == tracker.JiraMarkup {
		return jiraSpan.ReplaceAllStringFunc(text, blank)
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		// A span ends at the next run of just as many backticks. One that does not end takes the line.
		open := 0
		for line != "" {
			rest := strings.TrimLeft(line, "`")
			if run := len(line) - len(rest); open == 0 {
				open = run
			} else if run == open {
				open = 0
			}
			end := strings.IndexByte(rest, '`')
			if end < 0 {
				end = len(rest)
			}
			if open == 0 {
				out.WriteString(rest[:end])
			}
			out.WriteByte(' ')
			line = rest[end:]
		}
	}
	return htmlSpan.ReplaceAllStringFunc(out.String(), blank)
}
