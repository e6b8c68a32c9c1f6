// Package issuetext extracts the code, the errors and the versions from a free-form bug report.
//
// It runs nothing. Everything that it returns is untrusted text, except package names and versions, which are validated.
package issuetext

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/reprobox/reprobox/internal/base/textfile"
)

// Report is what a text says.
type Report struct {
	Title string
	// IsScript means that the whole text is code.
	IsScript bool
	// Snippets are the pieces that may be code, in the order in which they are to run.
	Snippets []Snippet
	// Errors are the errors that the reporter got, not those that they expected. Warnings is set only if the title is about a warning.
	Errors, Warnings []Error
	// Observed is the text without the parts that say what should have happened.
	Observed string
	// WantsError means that the title complains of an error that is not raised. Errors is then empty.
	WantsError bool
	Environment
	// text is the title and all lines.
	text string
}

// Snippet is a block of code, or the input at one prompt.
type Snippet struct {
	Code string
	Kind Kind
}

// Kind says how a snippet was marked as code.
type Kind int

// The kinds of Snippet.
const (
	// Block is fenced or indented.
	Block Kind = iota
	// Prompt follows >>> or In [1]:.
	Prompt
	// MaybeOutput is a block that defines nothing, and that contains a traceback or is introduced as a result.
	MaybeOutput
	// Unmarked is a paragraph, of which some lines may be code.
	Unmarked
	// Inline is a call between backticks, inside a sentence.
	Inline
)

// invisible are the characters that a text picks up on a web page.
var invisible = strings.NewReplacer("\u00a0", " ", "\u200b", "", "\ufeff", "")

func clean(text string) string {
	return invisible.Replace(ansi.Strip(textfile.LineEnds.Replace(strings.ToValidUTF8(text, "\uFFFD"))))
}

// Read reads an issue, in Markdown, Jira's markup or plain text.
func Read(title, body string) *Report {
	return read(clean(title), splitBlocks(clean(body)))
}

// ReadFile reads an issue whose title, if it has one, is the first line.
func ReadFile(text string) *Report {
	text = strings.TrimLeft(clean(text), "\n")
	title, rest, _ := strings.Cut(text, "\n")
	if startsAsCode.MatchString(title) {
		return Read("", text)
	}
	return Read(strings.TrimLeft(title, "# "), rest)
}

// ReadScript reads Python code, which may quote its error and its versions in comments.
func ReadScript(code string) *Report {
	r := read("", []block{{lines: strings.Split(clean(code), "\n"), isMarked: true, language: "python"}})
	r.IsScript = true
	return r
}

func read(title string, blocks []block) *Report {
	r := &Report{Title: strings.TrimSpace(title)}
	all, observed := []string{r.Title}, []string{r.Title}
	for _, b := range blocks {
		all = append(all, b.lines...)
		observed = append(observed, slices.DeleteFunc(b.withoutExpected().lines, expectedWords.MatchString)...)
		if b.isMarked {
			all = append(all, "```") // a table of versions ends with its block
		}
	}
	r.text, r.Observed = strings.Join(all, "\n"), strings.Join(observed, "\n")
	r.Snippets = snippetsOf(r.Title, blocks)
	r.readErrors(blocks)
	r.readEnvironment(blocks)
	return r
}
