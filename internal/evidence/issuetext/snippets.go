package issuetext

import (
	"regexp"
	"slices"
	"strings"
)

// This file picks out the text that may be code. Python's parser makes the final decision for each line.

var (
	startsAsCode = regexp.MustCompile("^\\s*(?:>>>|In ?\\[\\d* ?\\]|```|~~~|# /// script|#!|import [\\w.]+(?:$|,| as )|from [\\w.]+ import |" +
		`(?:def|class) \w+ ?[(:]|(?:for|with|if|while) .*[()\[=].*:$|[\w.]+(?:, ?\w+)* ?= ?[^=]|[\w.]+\(.*\)$|[!%]?pip install )`)
	defines = regexp.MustCompile(`^\s*(?:import |from [\w.]+ import |def |class |[\w.]+(?:, ?\w+)* ?= ?[^=])`)

	firstPrompt = regexp.MustCompile(`^(\s*)(?:>>>(?: |$|\b)|In ?\[[\d* ]*\]:? ?)`)
	nextPrompt  = regexp.MustCompile(`^\s*\.\.\.+(?:: ?| |$)`)
	outPrompt   = regexp.MustCompile(`^\s*Out ?\[\d*\]`)

	pythonLanguage  = regexp.MustCompile(`^i?py`)
	otherLanguage   = regexp.MustCompile(`^(?:diff|patch|json|ya?ml|toml|ini|cfg|xml|html|css|js|javascript|sql|c|cpp|c\+\+|cuda|rust|java|r|rst|md|markdown|latex|tex|csv|dockerfile)$`)
	announcesOutput = regexp.MustCompile(`(?i)\b(outputs?|results?|outcome|prints?|returns?|gives|yields|logs?)\b`)
	// shellCommand is Python code as a command's argument.
	shellCommand = regexp.MustCompile(`^(?:\W*|.*[$%>] )python[\d.]* -c (?:"([^"]+)"|'([^']+)')\s*$`)
	wholeSpan    = regexp.MustCompile("^\\s*`([^`]+)`\\s*$")
	callInSpan   = regexp.MustCompile("`([^`\n]*\\w\\([^`\n]*)`")

	timingMagic = regexp.MustCompile(`^(\s*)%%?(?:time|timeit)\b(?:\s+-\w ?\d*)*\s*`)
	// noOpLine matches a line that has no effect on what the code does.
	noOpLine = regexp.MustCompile(`^\s*%(?:matplotlib|load_ext|autoreload|config|watermark|xmode|pdb|debug)\b|^\s*#!`)
)

func snippetsOf(title string, blocks []block) []Snippet {
	var snippets, asides []Snippet
	inline := spansOf([]string{title})
	for _, b := range blocks {
		if b.isAside {
			asides = append(asides, b.snippets()...)
			continue
		}
		if snippets = append(snippets, b.snippets()...); !b.isMarked {
			inline = append(inline, spansOf(b.lines)...)
		}
	}
	if !slices.ContainsFunc(snippets, func(s Snippet) bool { return s.Kind != Unmarked || hasDefinition(strings.Split(s.Code, "\n")) }) {
		snippets = append(snippets, asides...)
	}
	return append(snippets, inline...)
}

func hasDefinition(lines []string) bool { return slices.ContainsFunc(lines, defines.MatchString) }

func spansOf(lines []string) (found []Snippet) {
	for _, line := range lines {
		if wholeSpan.MatchString(line) || expectedWords.MatchString(line) {
			continue
		}
		for _, parts := range callInSpan.FindAllStringSubmatch(line, -1) {
			found = append(found, Snippet{firstPrompt.ReplaceAllString(parts[1], ""), Inline})
		}
	}
	return found
}

func (b block) snippets() (found []Snippet) {
	if otherLanguage.MatchString(b.language) && !slices.ContainsFunc(b.lines, firstPrompt.MatchString) {
		return nil
	}
	var at int
	for lines := b.lines; len(lines) > 0; lines = lines[at:] {
		if at = slices.IndexFunc(lines, firstPrompt.MatchString); at == 0 {
			var typed []string
			typed, at = readPrompt(lines)
			found = appendSnippet(found, typed, Prompt)
			continue
		}
		isAfterPrompt := len(lines) < len(b.lines)
		if at < 0 {
			at = len(lines)
		}
		switch plain := withoutTracebacks(lines[:at]); {
		case isAfterPrompt:
		case !b.isMarked:
			found = appendSnippet(found, plain, Unmarked)
		case hasDefinition(plain) || len(plain) == at && (!announcesOutput.MatchString(b.lead) || pythonLanguage.MatchString(b.language)):
			found = appendSnippet(found, plain, Block)
		default:
			found = appendSnippet(found, plain, MaybeOutput)
		}
	}
	return found
}

// readPrompt returns what was typed at the prompt in the first line, and the number of lines that it takes up.
func readPrompt(lines []string) (typed []string, used int) {
	prompt := firstPrompt.FindString(lines[0])
	typed = []string{lines[0][len(prompt):]}
	// A notebook's cell has its prompt on a line of its own.
	isCell := isBlank(typed[0]) && strings.Contains(prompt, "In")
	for _, line := range lines[1:] {
		isOpen := leavesOpen(strings.Join(typed, "\n"))
		inBody := strings.HasSuffix(strings.TrimSpace(typed[0]), ":") || strings.HasPrefix(typed[0], "@")
		switch {
		case nextPrompt.MatchString(line):
			line = nextPrompt.ReplaceAllString(line, "")
		case firstPrompt.MatchString(line):
			// Some people put >>> before every line.
			if line = firstPrompt.ReplaceAllString(line, ""); !isOpen && (!inBody || indentOf(line) == 0) {
				return typed, len(typed)
			}
		case outPrompt.MatchString(line) || startsTraceback.MatchString(line):
			return typed, len(typed)
		case isCell || isOpen:
		case inBody && indentOf(line) > indentOf(lines[0]):
		default:
			return typed, len(typed)
		}
		if typed = append(typed, line); len(typed) == maxTypedLines {
			break
		}
	}
	return typed, len(typed)
}

const maxTypedLines = 300

var stringOrComment = regexp.MustCompile(`(?s)""".*?"""|'''.*?'''|"(?:\\.|[^"\\\n])+"|'(?:\\.|[^'\\\n])+'|#[^\n]*`)

// leavesOpen reports whether code ends inside brackets or a triple-quoted string, or with a backslash.
func leavesOpen(code string) bool {
	code = stringOrComment.ReplaceAllString(code, "")
	depth := 0
	for _, pair := range []string{"()", "[]", "{}"} {
		depth += strings.Count(code, pair[:1]) - strings.Count(code, pair[1:])
	}
	return depth > 0 || strings.Contains(code, `"""`) || strings.Contains(code, "'''") || strings.HasSuffix(code, `\`)
}

func appendSnippet(found []Snippet, lines []string, kind Kind) []Snippet {
	var code []string
	for _, line := range lines {
		if kind == Unmarked {
			line = wholeSpan.ReplaceAllString(line, "$1")
		}
		if !noOpLine.MatchString(line) && !isInstallLine(line) {
			code = append(code, timingMagic.ReplaceAllString(shellCommand.ReplaceAllString(line, "$1$2"), "$1"))
		}
	}
	if text := strings.Join(code, "\n"); !isBlank(text) {
		found = append(found, Snippet{strings.Trim(text, "\n"), kind})
	}
	return found
}
