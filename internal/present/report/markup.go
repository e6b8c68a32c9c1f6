package report

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// A zero-width space keeps a tracker from seeing a mention, a reference, a link or a tag in a text.
const gap = "\u200b"

var (
	markdownMarks = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~$]")
	references    = regexp.MustCompile(`(?i)([@#!%~&:^]|\bwww|\bgh-)([\w./"])`)
	plainAddress  = regexp.MustCompile(`^https?://[\w.:/-]+$`)
	backticks     = regexp.MustCompile("`+")
	jiraMarks     = regexp.MustCompile(`[{}\[\]|*_+^~!#?(@-]`)
	jiraPairs     = regexp.MustCompile(`[\\&<:;]`)
	jiraEnd       = regexp.MustCompile(`(?i)\{(noformat|code)`)
)

func markdownText(text string) string {
	return markdownMarks.ReplaceAllString(references.ReplaceAllString(OneLine(text), "$1"+gap+"$2"), `\$0`)
}

func markdownBlock(b Block) (out string) {
	switch {
	case b.Heading != "":
		return "### " + b.Heading
	case b.Address != "":
		return "**" + b.Label + ":** <" + b.Address + ">"
	case b.Lines != nil:
		out = b.eachLine(markdownBlock, "  \n")
	case b.Text != "":
		return "**" + b.Label + ":** " + markdownText(b.Text)
	case b.Table != nil:
		for i, row := range b.Table {
			for _, cell := range row {
				out += "| " + markdownText(cell) + " "
			}
			out += "|\n"
			if i == 0 {
				out += strings.Repeat("|---", len(row)) + "|\n"
			}
		}
	default:
		code, fence := strings.TrimRight(Clean(b.Code), "\n"), "```"
		for _, run := range backticks.FindAllString(code, -1) {
			fence = strings.Repeat("`", max(len(fence), len(run)+1))
		}
		out = fence + b.Language + "\n" + code + "\n" + fence
		// GitLab can misread fences and run a line that starts with / as a command. An indent prevents that, and does not show.
		if strings.Contains("\n"+code, "\n/") {
			out = " " + strings.ReplaceAll(out, "\n", "\n ")
		}
	}
	out = strings.TrimRight(out, "\n")
	if b.Folded {
		return "<details><summary>" + b.Label + "</summary>\n\n" + out + "\n\n</details>"
	}
	if b.Label != "" {
		return "**" + b.Label + ":**\n\n" + out
	}
	return out
}

// jiraText escapes markup with backslashes, since Jira Cloud does not decode HTML character references. What a backslash cannot
// escape is followed by a zero-width space instead: a backslash, a character reference, a tag, a URL scheme and a smiley.
func jiraText(text string) string {
	text = strings.ReplaceAll(jiraPairs.ReplaceAllString(OneLine(text), "$0"+gap), gap+" ", " ")
	return jiraMarks.ReplaceAllString(text, `\$0`)
}

func jiraBlock(b Block) (out string) {
	if b.Label != "" {
		out = "*" + b.Label + ":*"
	}
	switch {
	case b.Heading != "":
		return "h3. " + b.Heading
	case b.Address != "":
		return out + " [" + b.Address + "]"
	case b.Lines != nil:
		return b.eachLine(jiraBlock, "\n")
	case b.Text != "":
		return out + " " + jiraText(b.Text)
	case b.Table != nil:
		for i, row := range b.Table {
			bar := "|"
			if i == 0 {
				bar = "||"
			}
			out += "\n" + bar
			for _, cell := range row {
				out += " " + jiraText(cell) + " " + bar
			}
		}
		return strings.TrimPrefix(out, "\n")
	}
	return strings.TrimPrefix(out+"\n{noformat}\n"+jiraEnd.ReplaceAllString(strings.TrimRight(Clean(b.Code), "\n"), "{"+gap+"$1")+"\n{noformat}", "\n")
}

func (b Block) eachLine(write func(Block) string, lineBreak string) string {
	var lines []string
	for _, line := range b.Lines {
		lines = append(lines, write(Block{Label: line[0], Text: shorten(line[1], 1000)}))
	}
	return strings.Join(lines, lineBreak)
}

// Markup formats the document as "markdown" or "jira". With a positive limit on the number of characters,
// the longest blocks are truncated at line ends until the text fits, and a notice is added.
func (d Document) Markup(markup string, limit int) string {
	write := markdownBlock
	if markup == "jira" {
		write = jiraBlock
	}
	// maxBytes is the number of bytes that each block may use. It starts out as unlimited.
	for maxBytes := 1 << 30; ; maxBytes = min(maxBytes, limit) * 3 / 4 {
		var parts []string
		var anyCut bool
		for _, block := range d.Blocks {
			block, cut := block.within(maxBytes)
			anyCut = anyCut || cut
			if !block.empty() {
				parts = append(parts, write(block))
			}
		}
		if anyCut {
			parts = append(parts, "This report was truncated to fit the tracker's size limit. The bundle has everything.")
		}
		if text := strings.Join(parts, "\n\n") + "\n"; limit <= 0 || maxBytes == 0 || utf8.RuneCountInString(text) <= limit {
			return text
		}
	}
}

// within returns the block truncated to about maxBytes, and whether anything was removed.
func (b Block) within(maxBytes int) (_ Block, cut bool) {
	maxBytes = max(maxBytes, 200) // enough for a command or a digest
	switch {
	case len(b.Text) > maxBytes:
		b.Text, cut = ansi.Truncate(OneLine(b.Text), maxBytes, "…"), true
	case len(b.Code) > maxBytes && b.Whole:
		return Block{Label: b.Label, Text: "too long for this post. Get it with reprobox export."}, true
	case len(b.Code) > maxBytes && b.Tail:
		_, rest, _ := strings.Cut(b.Code[len(b.Code)-maxBytes:], "\n")
		b.Code, cut = "[cut]\n"+rest, true
	case len(b.Code) > maxBytes:
		b.Code, cut = b.Code[:max(strings.LastIndexByte(b.Code[:maxBytes], '\n'), maxBytes/2)]+"\n[cut]", true
	}
	for i, used := 0, 0; i < len(b.Table); i++ {
		used += len(strings.Join(b.Table[i], ""))
		if used > maxBytes && i > 0 {
			b.Table, cut = slices.Clone(b.Table[:i]), true
		}
	}
	return b, cut
}
