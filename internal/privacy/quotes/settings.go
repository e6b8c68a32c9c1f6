package quotes

import (
	"path/filepath"
	"regexp"
	"strings"
)

// This file finds the prompts and examples in YAML, TOML, INI, gin and JSON.
// It works line by line, so that everything else is kept exactly as written.

// namesPrompt matches the name of a key, a section or a file that holds prompts or examples.
var namesPrompt = regexp.MustCompile(`(?i)prompt|example|few.?shot|demonstration|chat.?template|instruction|persona($|[^l])|conversation|dialog|` +
	`^(messages?|questions?|answers?|system|assistant|human|content)$`)

// IsPromptFile reports whether the name of a file or of its folder suggests prompts.
// A folder named "examples" does not count, because it holds example settings.
func IsPromptFile(name string) bool {
	folder := filepath.Base(filepath.Dir(name))
	return namesPrompt.MatchString(strings.ReplaceAll(filepath.Base(name), ".example", "")) || namesPrompt.MatchString(folder) && !strings.Contains(folder, "example")
}

// namesExamples matches a key whose list holds data records. There, even a lower-case word or a number is data rather than an option.
var namesExamples = regexp.MustCompile(`(?i)example|shot|demonstration|conversation|dialog|^(messages|questions|answers)$`)

var (
	section = regexp.MustCompile(`^\s*\[+([\w. -]+)\]+\s*$`)
	// setting splits a line into its indentation, its key if it has one, and its value.
	setting   = regexp.MustCompile(`^([ \t]*(?:- +)*)(?:["']?([\w./-]+)["']?(?::[ \t]+|:$|[ \t]*=[ \t]*))?(.*)`)
	opensText = regexp.MustCompile(`^[|>][-+\d]*\s*(#.*)?$`)
	opensFlow = regexp.MustCompile(`^(\[|\{\s*($|["']|[\w-]+ *(: |=))|[\]}],)`)
	// flowItem matches a string or a bare value, and the : or = that makes it a key.
	flowItem = regexp.MustCompile(`("(?:\\.|[^"\\])*"|'[^']*'|[^\s,\[\]{}:="'][^,\[\]{}:="']*)(\s*[:=])?`)
	// personal matches a value that cannot be the name of an option: several words, a proper name, an
	// e-mail address, non-ASCII text or a date.
	personal = regexp.MustCompile(`\S\s+\S|^\W*\p{Lu}\p{Ll}+\W*$|\w@\w|[^\x00-\x7f]|\d[-/]\d+[-/]\d`)
	keyword  = regexp.MustCompile(`(?i)^\W*(true|false|none|null|yes|no|on|off)\W*$`)
	comment  = regexp.MustCompile(`\s+#[^"']*$`)
)

// block is a key whose value continues on the lines below it.
type block struct {
	indent int
	// isText means that those lines are one string.
	isPrompt, isText bool
	// isExamples is set at and below a key that names examples, and inRecords for the items of its list.
	isExamples, inRecords bool
}

// below returns the block of a key inside another.
func (b block) below(indent int, key string) block {
	return block{
		indent: indent, isPrompt: b.isPrompt || namesPrompt.MatchString(key), isExamples: b.isExamples || namesExamples.MatchString(key), inRecords: b.inRecords,
	}
}

type settingsMasker struct {
	*Public
	// blocks is the stack of open blocks. The first two are the file and the current section.
	blocks []block
	// quotes is the delimiter that closes the open multi-line string, or "".
	quotes string
}

// MaskSettings masks the prose in a configuration file, and every value other than an option under a key that names prompts or examples.
func (p *Public) MaskSettings(fileName, text string) string {
	file := block{indent: -2, isPrompt: IsPromptFile(fileName), isExamples: namesExamples.MatchString(strings.ReplaceAll(filepath.Base(fileName), ".example", ""))}
	m := settingsMasker{Public: p, blocks: []block{file, file.below(-1, "")}}
	var out strings.Builder
	for each := range strings.Lines(text) {
		body := strings.TrimRight(each, "\r\n")
		out.WriteString(m.line(body) + each[len(body):])
	}
	return out.String()
}

func (m *settingsMasker) line(text string) string {
	if m.quotes != "" {
		if strings.Contains(text, m.quotes) {
			m.quotes = ""
		}
		return m.value(text, block{isPrompt: m.inner().isPrompt, isText: true})
	}
	content := strings.TrimLeft(text, " \t\ufeff")
	if content == "" {
		return text
	}
	indent := len(text) - len(content)
	if inner := m.inner(); inner.isText && indent > inner.indent {
		return m.value(text, inner)
	}
	if content[0] == '#' || content[0] == ';' {
		return text
	}
	if parts := section.FindStringSubmatch(content); parts != nil {
		table := m.blocks[0].below(-1, parts[1])
		table.inRecords = table.isExamples && strings.HasPrefix(content, "[[")
		m.blocks = append(m.blocks[:1], table)
		return text
	}
	parts := setting.FindStringSubmatch(content)
	indent += len(parts[1]) // a list's items may have the same indentation as their key
	for m.inner().indent >= indent {
		m.blocks = m.blocks[:len(m.blocks)-1]
	}
	key, value := parts[2], parts[3]
	if outer := &m.blocks[len(m.blocks)-1]; outer.isExamples && (parts[1] != "" || key == "" && strings.HasPrefix(value, "{")) {
		outer.inRecords = true
	}
	own := m.inner().below(indent, key)
	own.isText = opensText.MatchString(value)
	if key == "" {
		own.indent--
	}
	if key != "" || own.isText {
		m.blocks = append(m.blocks, own)
	}
	start := text[:len(text)-len(value)]
	for _, quotes := range []string{`"""`, `'''`} {
		if strings.Count(value, quotes) == 1 {
			m.quotes = quotes
		}
	}
	if opensFlow.MatchString(value) {
		return start + m.flow(value, own)
	}
	remark := comment.FindString(value)
	return start + m.value(strings.TrimSuffix(value, remark), own) + remark
}

func (m *settingsMasker) inner() block { return m.blocks[len(m.blocks)-1] }

// flow masks a list or an object that is on one line. Everything after a key that names prompts counts as a prompt.
func (m *settingsMasker) flow(text string, in block) string {
	in.inRecords = in.inRecords || in.isExamples && strings.HasPrefix(text, "[")
	var out strings.Builder
	done := 0
	for _, at := range flowItem.FindAllStringSubmatchIndex(text, -1) {
		item, isKey := text[at[0]:at[1]], at[4] >= 0
		if isKey {
			in = in.below(in.indent, strings.Trim(text[at[2]:at[3]], `"' `))
			in.inRecords = in.inRecords || in.isExamples && strings.HasPrefix(strings.TrimSpace(text[at[1]:]), "[")
		} else {
			item = m.value(item, in)
		}
		out.WriteString(text[done:at[0]] + item)
		done = at[1]
	}
	return out.String() + text[done:]
}

func (m *settingsMasker) value(text string, in block) string {
	isOption := keyword.MatchString(text) || opensText.MatchString(text)
	if IsProse(text) || !isOption && (in.inRecords || in.isPrompt && (in.isText || personal.MatchString(text))) {
		return m.MaskProse(text)
	}
	return text
}
