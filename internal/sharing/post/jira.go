package post

import (
	"regexp"
	"strings"
)

// jira reads Jira's wiki markup, which has no specification and no parser in Go.
type jira struct{}

var (
	// A block that is never closed runs to the end.
	jiraBlock = regexp.MustCompile(`(?is)\\\{|\{code(?::[^}]*)?\}.*?(?:\{code\}|\z)|\{noformat(?::[^}]*)?\}.*?(?:\{noformat\}|\z)|\{quote\}.*?(?:\{quote\}|\z)`)
	jiraSpan  = regexp.MustCompile(`\{\{.*?\}\}`)
	// People paste Markdown into Jira too.
	pastedLink = regexp.MustCompile(`\[([^\[\]\n]*)\]\(<?([^\s()<>]+)[^()\n]*\)`)

	// These two are anchored at the end of the text, and cannot match across the start of another block or link.
	jiraFinalBlock = regexp.MustCompile(`([^\n]*)\n+\{noformat[^{}]*\}([^{}]*)\{noformat\}\s*\z`)
	jiraFinalLink  = regexp.MustCompile(`\[\^([^\[\]\n]+)\]\s*\z`)
)

// lineBreaksOf blanks a text, keeping only its line breaks.
func lineBreaksOf(text string) string { return " " + strings.Repeat("\n", strings.Count(text, "\n")) }

func (jira) prose(text string) string { return jiraBlock.ReplaceAllStringFunc(text, lineBreaksOf) }

func (j jira) links(text string) []link {
	text = jiraSpan.ReplaceAllStringFunc(j.prose(text), lineBreaksOf)
	var found []link
	done := 0
	for _, at := range pastedLink.FindAllStringSubmatchIndex(text, -1) {
		found = append(found, bareLinks(text[done:at[0]])...)
		found = append(found, link{label: text[at[2]:at[3]], target: text[at[4]:at[5]]})
		done = at[1]
	}
	return append(found, bareLinks(text[done:])...)
}

func (jira) finalBlock(text string) (caption, content string, found bool) {
	match := jiraFinalBlock.FindStringSubmatch(text)
	if match == nil {
		return "", "", false
	}
	return match[1], match[2], true
}

func (jira) finalLink(text string) (link, bool) {
	match := jiraFinalLink.FindStringSubmatch(text)
	if match == nil {
		return link{}, false
	}
	return link{label: match[1]}, true
}
