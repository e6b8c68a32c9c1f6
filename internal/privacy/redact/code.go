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
		m.learnSuspectsInCode(code)
	}
	m.learnDigests(sources)
	m.weighSecrets()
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
	// A user's name that is also a module's or a variable's cannot change without breaking the code.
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
	// typeWord is what stands under the name of a column in a mapping of dtypes or of aggregates.
	typeWord = regexp.MustCompile(`^(str|string|object|category|text|int\d*|float\d*|bool|count|first|last|nunique|min|max|sum|mean|\d{1,3})$`)
	isPath   = regexp.MustCompile(`^(\.{0,2}/|~/|[A-Za-z]:[\\/])[\w. \\/-]*$|^[\w/.-]+\.(json|ya?ml|txt|pem|csv|ini|toml|env)$`)
	oneToken = regexp.MustCompile(`^[\w+=-]{12,}$`)
)

func (m *Masker) learnBinding(b pysource.Binding) {
	claimed := claimOf(b.Name)
	switch {
	case claimed == noClaim || len(b.Text) < 3 || !isLiteral(b.Text) || isPlaceholder(b.Text):
	case b.Bare:
		if claimed == strongClaim && !m.names[b.Text] && isRandom(b.Text) && claimOf(b.Text) == noClaim {
			m.know(b.Text, "password")
		}
	case claimed == strongClaim && !isAbout(strings.ToLower(b.Name), b.Text):
		m.know(b.Text, "password")
		m.know(b.Value, "password")
		m.knowAfter(b.Before, b.Text)
	case oneToken.MatchString(b.Text) && namesKey.MatchString(b.Name) && isMachineMade(b.Text):
		m.know(b.Text, "token")
	}
}

var namesKey = regexp.MustCompile(`(?i)(key|token)s?$`)

// isAbout reports whether what stands under a secret's name is a dtype, a path, an option or another name.
func isAbout(name, value string) bool {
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

// MayChange reports whether Code could change a source, or learn from it. Any other needs no outline.
func (m *Masker) MayChange(source string) bool {
	return len(m.findInCode(source)) > 0 || mayNameSecret.MatchString(source)
}

var mayNameSecret = regexp.MustCompile(`(?i)pass(w|ph|c)|_pass|pw|secret|key|token|auth|login|connect|credential`)

// inCode cuts the spans that depend on their surroundings down to the insides of strings and comments.
// In code that did not parse, one stray quote may have turned the strings inside out, so all spans stay.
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
