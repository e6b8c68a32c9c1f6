package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
)

// LearnCode remembers the secrets in Python code, and the names that masking must leave as they are.
func (m *Masker) LearnCode(sources ...pysource.Outline) {
	for _, code := range sources {
		m.learnNames(code)
	}
	for _, code := range sources {
		m.remember(code.Code, m.inCode(code, m.scan(code.Code)))
		for _, binding := range code.Bindings {
			m.learnBinding(binding)
		}
		m.learnCandidatesInCode(code)
	}
	m.learnDigests(sources)
	m.updateScopes()
}

func (m *Masker) learnNames(code pysource.Outline) {
	if !code.Parsed {
		return
	}
	for _, name := range code.Names {
		if _, onlyRead := slices.BinarySearch(code.Unbound, name); !onlyRead {
			m.names[name] = true
		}
	}
	// A user name that is also the name of a module or a variable cannot be changed without breaking the code.
	m.users = slices.DeleteFunc(m.users, func(user string) bool { return slices.Contains(code.Names, user) })
	for _, key := range code.Keys {
		m.options[key] = true
	}
	for _, binding := range code.Bindings {
		if !namesPerson.MatchString(binding.Name) && choosesOption.MatchString(binding.Name) {
			m.options[binding.Text] = true
		}
	}
}

var (
	namesPerson   = regexp.MustCompile(`(?i)user|login|owner|author|uid|account`)
	choosesOption = regexp.MustCompile(`(?i)engine|backend|format|mode|method|kind|type|style|color|cmap|optimizer|solver|framework`)
	// typeWord matches the values in a mapping from column names to dtypes or aggregations.
	typeWord = regexp.MustCompile(`^(str|string|object|category|text|int\d*|float\d*|bool|count|first|last|nunique|min|max|sum|mean|\d{1,3})$`)
	isPath   = regexp.MustCompile(`^(\.{0,2}/|~/|[A-Za-z]:[\\/])[\w. \\/-]*$|^[\w/.-]+\.(json|ya?ml|txt|pem|csv|ini|toml|env)$`)
	oneToken = regexp.MustCompile(`^[\w+=-]{12,}$`)
)

func (m *Masker) learnBinding(b pysource.Binding) {
	signal := signalOf(b.Name)
	switch {
	case signal == noSignal || len(b.Text) < 3 || !isLiteral(b.Text) || isPlaceholder(b.Text):
	case b.Bare:
		if signal == strongSignal && !m.names[b.Text] && isRandom(b.Text) && signalOf(b.Text) == noSignal {
			m.addSecret(b.Text, "password")
		}
	case signal == strongSignal && !describesSecret(strings.ToLower(b.Name), b.Text):
		m.addSecret(b.Text, "password")
		m.addSecret(b.Value, "password")
		m.addPhrase(b.Before, b.Text)
	case oneToken.MatchString(b.Text) && namesKey.MatchString(b.Name) && isGenerated(b.Text):
		m.addSecret(b.Text, "token")
	}
}

var namesKey = regexp.MustCompile(`(?i)(key|token)s?$`)

// describesSecret reports whether the value under a secret-looking name is only a dtype, a path, an option or another name.
func describesSecret(name, value string) bool {
	rest, extendsName := strings.CutPrefix(strings.ToLower(value), name)
	switch {
	case typeWord.MatchString(value), extendsName && rest != "" && strings.Trim(rest, "abcdefghijklmnopqrstuvwxyz_") == "":
		return true
	case strings.HasPrefix(name, "credential") && plainWord.MatchString(value):
		return true
	}
	return isPath.MatchString(value) && !strings.Contains(name, "passw")
}

// Code masks Python code, and leaves it valid if it was.
func (m *Masker) Code(code pysource.Outline) string {
	return m.replace(code.Code, m.inCode(code, m.findInCode(code.Code)))
}

// MayChange reports whether Code could change a source, or LearnCode could learn from it. If not, the source need not be parsed.
func (m *Masker) MayChange(source string) bool {
	return len(m.findInCode(source)) > 0 || mayNameSecret.MatchString(source)
}

var mayNameSecret = regexp.MustCompile(`(?i)pass(w|ph|c)|_pass|pw|secret|key|token|auth|login|connect|credential`)

// inCode trims the context-dependent spans to the insides of strings and comments.
// In code that did not parse, one stray quote may have swapped strings and code, so all spans are kept.
func (m *Masker) inCode(code pysource.Outline, spans []span) []span {
	if !code.Parsed {
		return spans
	}
	texts := slices.Concat(code.Strings, code.Comments)
	var kept []span
	for _, s := range spans {
		inside := false
		for _, text := range texts {
			if s.start < text.End && s.end > text.Start {
				inside = true
				kept = append(kept, span{start: max(s.start, text.Start), end: min(s.end, text.End), what: s.what, sure: s.sure})
			}
		}
		if !inside && s.sure {
			kept = append(kept, s)
		}
	}
	return kept
}
