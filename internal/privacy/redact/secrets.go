package redact

import (
	"encoding/json"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
)

// This file remembers the secrets that have been recognised, so that they are also masked where nothing identifies them as secrets.

// secret is a value that was recognised somewhere.
type secret struct {
	what  string
	scope scope
}

// scope is how widely a recognised secret is masked.
type scope int

const (
	// A password such as "test" is masked where it was found, and not in every train_test_split.
	inPlace scope = iota
	// A plain word from an environment variable is masked in code and in prose, but not in the data, where it may be a label.
	outsideData
	// A plain word from the code is masked in the data too, so that the code and the data still match.
	asWord
	everywhere
)

// phrase is a secret together with the code before it, as a traceback would repeat it.
type phrase struct{ before, secret string }

var (
	plainWord = regexp.MustCompile(`^([A-Za-z]?[a-z]{1,11}|[A-Z]{1,12}|\d{1,7})$`)
	// commonPasswords are words that code and libraries need for other things.
	commonPasswords = strings.Fields("password passwd secret example string enabled disabled required optional hidden masked token")
)

const ofVariable = "value of "

// LearnEnvironment treats the values of secret-looking environment variables as secrets.
func (m *Masker) LearnEnvironment(vars map[string]string) {
	for name, value := range vars {
		if _, err := os.Lstat(value); err == nil && strings.ContainsAny(value, `/\`) { // the value is only the path of a secret
			continue
		}
		if envvars.Secret(name) {
			m.addSecret(strings.TrimSpace(value), ofVariable+name)
		}
	}
}

// Learn remembers the secrets and the candidates in a text.
func (m *Masker) Learn(text string) {
	m.LearnSecrets(text)
	m.learnCandidates(text, findByForm(text))
}

// LearnSecrets is like Learn, for a text whose random strings and personal identifiers are to be kept.
func (m *Masker) LearnSecrets(text string) { m.remember(text, m.scan(text)) }

// LearnPublic registers words, such as package names, that are kept even if a password happens to equal one.
// The random strings in them are not masked either.
func (m *Masker) LearnPublic(words []string) {
	for _, word := range words {
		m.names[word], m.public[word] = true, true
		for _, s := range findRandom(word) {
			m.public[word[s.start:s.end]] = true
		}
	}
	m.updateScopes()
}

func (m *Masker) remember(text string, spans []span) {
	for _, s := range spans {
		m.addSecret(text[s.start:s.end], s.what)
	}
}

func (m *Masker) addSecret(value, what string) {
	if _, known := m.known[value]; known || len(value) < 6 || isPlaceholder(value) {
		return
	}
	found := secret{what: what, scope: m.scopeOf(value, what)}
	for _, form := range append(escaped(value), url.QueryEscape(value), url.PathEscape(value)) {
		m.known[form] = found
	}
}

func (m *Masker) addPhrase(before, value string) {
	if before == "" { // it would match anywhere
		return
	}
	befores, values := escaped(before), escaped(value)
	for i := range befores {
		m.phrases[phrase{before: befores[i], secret: values[i]}] = true
	}
}

// escaped returns a text unchanged, and as Python's repr and JSON may escape it.
func escaped(text string) []string {
	doubled := strings.ReplaceAll(text, `\`, `\\`)
	encoded, _ := json.Marshal(text)
	return []string{text, doubled, strings.ReplaceAll(doubled, `'`, `\'`), string(encoded[1 : len(encoded)-1])}
}

func (m *Masker) updateScopes() {
	for value, each := range m.known {
		m.known[value] = secret{what: each.what, scope: m.scopeOf(value, each.what)}
	}
}

func (m *Masker) scopeOf(value, what string) scope {
	lower := strings.ToLower(value)
	if m.names[value] || m.options[value] && plainWord.MatchString(value) || slices.Contains(commonPasswords, lower) || slices.Contains(commonNames, lower) {
		return inPlace
	}
	if plainWord.MatchString(value) && strings.HasPrefix(what, ofVariable) {
		return outsideData
	}
	if plainWord.MatchString(value) {
		return asWord
	}
	for name := range m.names {
		if strings.Contains(name, value) {
			return asWord
		}
	}
	return everywhere
}

// findKnown finds the known secrets that have at least the given scope.
func (m *Masker) findKnown(text string, least scope) []span {
	var spans []span
	for value, each := range m.known {
		switch {
		case each.scope == everywhere:
			spans = append(spans, certain(occurrences(text, value, each.what))...)
		case each.scope >= least:
			spans = append(spans, words(text, value, each.what)...)
		}
	}
	return spans
}

func (m *Masker) findPhrases(text string) []span {
	var spans []span
	for p := range m.phrases {
		for _, s := range occurrences(text, p.before+p.secret, "password") {
			s.start += len(p.before)
			if !inWord(text, s.end) {
				spans = append(spans, s)
			}
		}
	}
	return certain(spans)
}

func certain(spans []span) []span {
	for i := range spans {
		spans[i].sure = true
	}
	return spans
}
