package quotes

import (
	"path/filepath"
	"regexp"
	"strings"
)

// This file finds the prompts and the examples in YAML, TOML, INI, gin and JSON. It goes by lines, so that all else stays as it is written.

// namesPrompt matches the name of a key, a section or a file that holds prompts or examples.
var namesPrompt = regexp.MustCompile(`(?i)prompt|example|few.?shot|demonstration|chat.?template|instruction|persona($|[^l])|conversation|dialog|` +
	`^(messages?|questions?|answers?|system|assistant|human|content)$`)

// IsPromptFile reports whether a file's name, or its folder's, says that it holds prompts. A folder of examples holds example settings.
func IsPromptFile(name string) bool {
	folder := filepath.Base(filepath.Dir(name))
	return namesPrompt.MatchString(strings.ReplaceAll(filepath.Base(name), ".example", "")) || namesPrompt.MatchString(folder) && !strings.Contains(folder, "example")
}

var (
	section = regexp.MustCompile(`^\s*\[+([\w. -]+)\]+\s*$`)
	// setting splits a line into its indentation, its key if it has one, and its value.
	setting   = regexp.MustCompile(`^([ \t]*(?:- +)*)(?:["']?([\w./-]+)["']?(?::[ \t]+|:$|[ \t]*=[ \t]*))?(.*)`)
	opensText = regexp.MustCompile(`^[|>][-+\d]*\s*(#.*)?$`)
	opensFlow = regexp.MustCompile(`^(\[|\{\s*($|["']|[\w-]+ *(: |=))|[\]}],)`)
	// flowItem matches a string or a bare value, and the mark that makes it a key.
	flowItem = regexp.MustCompile(`("(?:\\.|[^"\\])*"|'[^']*'|[^\s,\[\]{}:="'][^,\[\]{}:="']*)(\s*[:=])?`)
	// personal matches a value that is no option's name: several words, a name, an address or another script.
	personal = regexp.MustCompile(`\S\s+\S|^\W*\p{Lu}\p{Ll}+\W*$|\w@\w|[^\x00-\x7f]|\d[-/]\d+[-/]\d`)
	keyword  = regexp.MustCompile(`^\W*(True|False|None|Null|Yes|No|On|Off)\W*$`)
	comment  = regexp.MustCompile(`\s+#[^"']*$`)
)

// block is a key whose value goes on in the lines below it.
type block struct {
	indent int
	// isText means that those lines are one string.
	isPrompt, isText bool
}

type settingsMasker struct {
	*Public
	// blocks start with the file's and its section's.
	blocks []block
	// quotes are those that end the string which is open, or "".
	quotes string
}

// MaskSettings masks the prose in a configuration file, and all that is no option under a key that names prompts or examples.
func (p *Public) MaskSettings(fileName, text string) string {
	isPrompt := IsPromptFile(fileName)
	m := settingsMasker{Public: p, blocks: []block{{indent: -2, isPrompt: isPrompt}, {indent: -1, isPrompt: isPrompt}}}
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
		return m.value(text, m.inner().isPrompt, true)
	}
	content := strings.TrimLeft(text, " \t\ufeff")
	if content == "" {
		return text
	}
	indent := len(text) - len(content)
	if inner := m.inner(); inner.isText && indent > inner.indent {
		return m.value(text, inner.isPrompt, true)
	}
	if content[0] == '#' || content[0] == ';' {
		return text
	}
	if parts := section.FindStringSubmatch(content); parts != nil {
		m.blocks = append(m.blocks[:1], block{indent: -1, isPrompt: m.blocks[0].isPrompt || namesPrompt.MatchString(parts[1])})
		return text
	}
	parts := setting.FindStringSubmatch(content)
	indent += len(parts[1]) // a list's items may stand right below their key
	for m.inner().indent >= indent {
		m.blocks = m.blocks[:len(m.blocks)-1]
	}
	value, isPrompt := parts[3], m.inner().isPrompt || namesPrompt.MatchString(parts[2])
	if parts[2] != "" {
		m.blocks = append(m.blocks, block{indent: indent, isPrompt: isPrompt, isText: opensText.MatchString(value)})
	} else if opensText.MatchString(value) {
		m.blocks = append(m.blocks, block{indent: indent - 1, isPrompt: isPrompt, isText: true})
	}
	start := text[:len(text)-len(value)]
	for _, quotes := range []string{`"""`, `'''`} {
		if strings.Count(value, quotes) == 1 {
			m.quotes = quotes
		}
	}
	if opensFlow.MatchString(value) {
		return start + m.flow(value, isPrompt)
	}
	remark := comment.FindString(value)
	return start + m.value(strings.TrimSuffix(value, remark), isPrompt, false) + remark
}

func (m *settingsMasker) inner() block { return m.blocks[len(m.blocks)-1] }

// flow masks a list or an object that is on one line. From a key that names prompts on, all of it counts as those.
func (m *settingsMasker) flow(text string, isPrompt bool) string {
	return flowItem.ReplaceAllStringFunc(text, func(item string) string {
		parts := flowItem.FindStringSubmatch(item)
		if parts[2] != "" {
			isPrompt = isPrompt || namesPrompt.MatchString(strings.Trim(parts[1], `"' `))
			return item
		}
		return m.value(item, isPrompt, false)
	})
}

func (m *settingsMasker) value(text string, isPrompt, inText bool) string {
	if IsProse(text) || isPrompt && (inText || personal.MatchString(text) && !keyword.MatchString(text) && !opensText.MatchString(text)) {
		return m.MaskProse(text)
	}
	return text
}
