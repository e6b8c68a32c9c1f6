package redact

import (
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
)

// LearnCode remembers the secrets in Python code.
func (m *Masker) LearnCode(code pysource.Outline) {
	spans := scan(code.Code)
	m.remember(code.Code, inText(code, spans))
	if !code.Parsed {
		m.remember(code.Code, spans)
		return
	}
	// A user's name that is also a module's or a variable's cannot change without breaking the code.
	m.users = slices.DeleteFunc(m.users, func(user string) bool { return slices.Contains(code.Names, user) })
}

// Code masks Python code. If it parsed, only its strings and comments change. Otherwise one stray
// quote may have turned its strings inside out, so all of it is masked.
func (m *Masker) Code(code pysource.Outline) string {
	spans := m.findAsData(code.Code)
	if code.Parsed {
		spans = inText(code, spans)
	}
	return m.replace(code.Code, spans)
}

// MayChange reports whether Code could change a source. One that it could not needs no outline.
func (m *Masker) MayChange(source string) bool { return len(m.findAsData(source)) > 0 }

// inText cuts spans down to the insides of the code's strings and comments.
func inText(code pysource.Outline, spans []span) []span {
	var kept []span
	for _, text := range slices.Concat(code.Strings, code.Comments) {
		for _, s := range spans {
			if s.start < text.End && s.end > text.Start {
				kept = append(kept, span{max(s.start, text.Start), min(s.end, text.End), s.what})
			}
		}
	}
	return kept
}
