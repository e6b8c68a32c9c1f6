package issuetext

import (
	"cmp"
	"html"
	"regexp"
	"slices"
	"strings"
)

// This file splits a text into prose and code. It works line by line, because a Markdown parser treats >>> as a quotation, and loses code
// that shares a line with its fence.

// block is a run of prose, or one block of code or output.
type block struct {
	lines []string
	// isMarked means fenced or indented.
	isMarked bool
	language string
	// lead is the last line of prose before it.
	lead string
	// isExpected means that the block shows what should happen, so its errors are not the bug. isAside means that its code is not the
	// reproduction either, as in a workaround.
	isExpected, isAside bool
}

var (
	// Code markup of Jira and HTML is converted to fences.
	jiraFence = regexp.MustCompile(`\{(?:code|noformat)(?::(\w+)\b[^}\n]*)?\}`)
	htmlBlock = regexp.MustCompile(`(?is)<pre\b[^>]*>(?:\s*<code\b[^>]*>)?(.*?)(?:</code>\s*)?</pre>`)
	// People also put a single backtick around several lines.
	backtickBlock = regexp.MustCompile("(?m)^`([^`\n][^`]*\n[^`]*)`[ \t]*$")

	openingFence = regexp.MustCompile("^([^`]*?)(`{3,})(.*)$|^( {0,3})(~{3,4})(\\w*)\\s*$")
	languageName = regexp.MustCompile(`^\s*\{?\.?([\w+#-]*)\}?\s*$|^\s*(python|py)\s+\w+=`)
	quoteMark    = regexp.MustCompile(`^ {0,3}>(?: |$)`)
	foldingTag   = regexp.MustCompile(`(?i)</?(?:details|summary|p|b|br|code)\b[^<>]*>`)
	heading      = regexp.MustCompile(`^(?:#{1,6}|h[1-6]\.) +\S|^\s*(?:\*\*[^*]+\*\*|__[^_]+__):?\s*$`)
	listItem     = regexp.MustCompile(`^\s*(?:[-*+]|\d+\.) `)

	expectedHeading = regexp.MustCompile(`(?i)\b(expected|desired|proposed|proposal|suggested|possible (fix|solution)|solution|work-?around|why it \w+|root cause|analysis)\b`)
	// asideWords introduce a workaround, a patch, or a quotation of the library's own source.
	asideWords    = regexp.MustCompile(`(?i)\b(work-?around|work around|proposed|(possible|suggested) fix)\b|\b(in|from|at) \S+/\S+/\S+\.py\b|/blob/`)
	actualWords   = regexp.MustCompile(`(?i)\b(actual(ly)?|observed|current(ly)?|but|instead[,:]|however|get|got|now|see)(\b|$)`)
	expectedWords = regexp.MustCompile(`(?i)` + strings.Join([]string{
		`\b(should|ought to|(would|'d|I|we) (have )?(expect(ed)?|prefer)|be (better|nicer|clearer)|used to|correctly|rightly|as (expected|it should))\b` +
			`[^.]*\b(raises?|raised|throws?|gives?|says?|fails?|\w*error|\w*exception|\w*warning|message)\b`,
		`^\W*expected( results?| behaviou?r| output| outcome| error)?\W*(:|$)`,
		`\b(raises?|throws?|fails?)\b[^.]*\bas (expected|it (should|must))\b`,
		`\b(error|exception|which|that|this) is (fine|ok|okay|expected|correct|right|intended)\b`,
	}, "|"))
	// actualLabel matches a heading without markup, such as "Actual behavior:".
	actualLabel = regexp.MustCompile(`(?i)^\W*(actual|observed|current|steps|code|to reproduce|traceback|error|logs?)( \w+){0,3}\W*$`)
)

// withoutExpected returns a copy of the block without expected output. That is the whole block, or the output of each prompt whose comment
// marks it as expected.
func (b block) withoutExpected() block {
	lines, isExpected := b.lines, b.isExpected
	b.lines = nil
	for _, line := range lines {
		if firstPrompt.MatchString(line) {
			isExpected = b.isExpected || expectedWords.MatchString(line)
		}
		if !isExpected {
			b.lines = append(b.lines, line)
		}
	}
	return b
}

func splitBlocks(text string) []block {
	text = jiraFence.ReplaceAllString(text, "\n```$1\n")
	text = htmlBlock.ReplaceAllStringFunc(text, func(match string) string {
		return "\n```\n" + html.UnescapeString(htmlBlock.FindStringSubmatch(match)[1]) + "\n```\n"
	})
	s := splitter{rest: strings.Split(backtickBlock.ReplaceAllString(text, "```\n$1\n```"), "\n")}
	for len(s.rest) > 0 {
		s.next()
	}
	s.endProse()
	return s.blocks
}

type splitter struct {
	rest   []string
	blocks []block
	// prose has the lines since the last block.
	prose []string
	lead  string
	// inExpectedSection means that the last heading is "Expected results" or similar.
	inExpectedSection bool
}

func (s *splitter) take() string {
	line := s.rest[0]
	s.rest = s.rest[1:]
	return line
}

// next reads a line of prose, or a whole block.
func (s *splitter) next() {
	if s.startsIndentedBlock() {
		s.readIndented()
		return
	}
	line := s.withoutComment(s.take())
	isQuoted := quoteMark.MatchString(line)
	line = quoteMark.ReplaceAllString(line, "")
	if parts := openingFence.FindStringSubmatch(line); parts != nil {
		s.addProse(parts[1])
		s.readFenced(parts[2]+parts[5], parts[3]+parts[6], isQuoted)
		return
	}
	s.addProse(foldingTag.ReplaceAllString(line, ""))
}

// withoutComment drops an HTML comment, in which issue templates keep their instructions and examples.
func (s *splitter) withoutComment(line string) string {
	before, inside, found := strings.Cut(line, "<!--")
	if !found {
		return line
	}
	if _, after, closed := strings.Cut(inside, "-->"); closed {
		return before + after
	}
	end := slices.IndexFunc(s.rest, func(line string) bool { return strings.Contains(line, "-->") })
	if end < 0 {
		return line
	}
	_, after, _ := strings.Cut(s.rest[end], "-->")
	s.rest = s.rest[end+1:]
	return before + after
}

func (s *splitter) addProse(line string) {
	if (heading.MatchString(line) || actualLabel.MatchString(line)) && !s.isComment(line) {
		s.endProse()
		s.inExpectedSection = expectedHeading.MatchString(line) && !actualWords.MatchString(line)
	}
	if s.prose = append(s.prose, line); strings.TrimSpace(line) != "" {
		s.lead = line
	}
}

// isComment reports whether a line that looks like a heading is a comment in unmarked code.
func (s *splitter) isComment(line string) bool {
	return strings.HasPrefix(line, "# ") && len(s.prose) > 0 && startsAsCode.MatchString(s.lead)
}

func (s *splitter) endProse() {
	if s.prose != nil {
		s.blocks, s.prose = append(s.blocks, block{lines: s.prose, isExpected: s.inExpectedSection, isAside: s.inExpectedSection}), nil
	}
}

func (s *splitter) addMarked(lines []string, language string) {
	s.endProse()
	b := block{lines: dedent(lines), isMarked: true, language: strings.ToLower(language), lead: s.lead}
	b.isAside = s.inExpectedSection || asideWords.MatchString(s.lead)
	b.isExpected = b.isAside || expectedWords.MatchString(s.lead) && !actualWords.MatchString(s.lead)
	s.blocks = append(s.blocks, b)
	s.lead = ""
}

// readFenced reads a fenced block. rest is the remainder of the opening line, which is either a language name or code.
func (s *splitter) readFenced(fence, rest string, isQuoted bool) {
	language := ""
	if parts := languageName.FindStringSubmatch(rest); parts != nil {
		language = cmp.Or(parts[1], parts[2])
	} else if code, after, closed := strings.Cut(rest, fence); closed {
		s.addMarked([]string{code}, "")
		s.addProse(after)
		return
	} else {
		s.rest = slices.Insert(s.rest, 0, rest)
	}
	var lines []string
	for len(s.rest) > 0 {
		line := s.take()
		if isQuoted {
			line = quoteMark.ReplaceAllString(line, "")
		}
		code, after, found := strings.Cut(line, fence)
		after = strings.TrimSpace(strings.TrimLeft(after, fence[:1]))
		isAlone := strings.TrimSpace(code) == ""
		if found && isAlone && after != "" && languageName.MatchString(after) { // this block was never closed, and another starts
			s.rest = slices.Insert(s.rest, 0, line)
			break
		}
		if found && after == "" && (isAlone || fence[0] == '`') {
			lines = append(lines, code)
			break
		}
		lines = append(lines, line)
	}
	s.addMarked(lines, language)
}

func isIndented(line string) bool {
	return strings.HasPrefix(line, "    ") || strings.HasPrefix(line, "\t")
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

func (s *splitter) startsIndentedBlock() bool {
	first := s.rest[0]
	if !isIndented(first) || isBlank(first) || listItem.MatchString(first) || strings.Contains(first, "```") {
		return false
	}
	// An indented line that follows unmarked code or a traceback is a continuation of it.
	last := len(s.prose) - 1
	return last < 0 || isBlank(s.prose[last]) && !isIndented(s.lead) && !startsAsCode.MatchString(s.lead)
}

func (s *splitter) readIndented() {
	var lines []string
	for len(s.rest) > 0 && (isIndented(s.rest[0]) || isBlank(s.rest[0])) && !strings.Contains(s.rest[0], "```") {
		lines = append(lines, s.take())
	}
	s.addMarked(lines, "")
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// dedent removes the indentation that all lines share.
func dedent(lines []string) []string {
	shared := -1
	for _, line := range lines {
		if !isBlank(line) && (shared < 0 || indentOf(line) < shared) {
			shared = indentOf(line)
		}
	}
	var out []string
	for _, line := range lines {
		out = append(out, line[min(max(shared, 0), indentOf(line)):])
	}
	return out
}
