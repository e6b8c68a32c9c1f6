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

// This file keeps the secrets that have been recognised, so that they are masked where they stand bare.

// secret is a value that was recognised somewhere.
type secret struct {
	what  string
	reach reach
}

// reach says how far from where it was recognised a secret is masked.
type reach int

const (
	// A password such as "test" is masked where it was found, and not in every train_test_split.
	inPlace reach = iota
	// A variable's plain word is masked in code and in prose. In the data it may be a label.
	outsideData
	// One that the code spells is masked in the data too, so that the two still agree.
	asWord
	everywhere
)

// phrase is a secret with the text that stands before it in the code, as a traceback repeats it.
type phrase struct{ before, secret string }

var (
	plainWord = regexp.MustCompile(`^([A-Za-z]?[a-z]{1,11}|[A-Z]{1,12}|\d{1,7})$`)
	// commonPasswords are words that code and libraries need for other things.
	commonPasswords = strings.Fields("password passwd secret example string enabled disabled required optional hidden masked token")
)

const ofVariable = "value of "

// LearnEnvironment takes the values of secret-looking variables for secrets.
func (m *Masker) LearnEnvironment(vars map[string]string) {
	for name, value := range vars {
		if _, err := os.Lstat(value); err == nil && strings.ContainsAny(value, `/\`) { // it says where a secret is
			continue
		}
		if envvars.Secret(name) {
			m.know(strings.TrimSpace(value), ofVariable+name)
		}
	}
}

// Learn remembers the secrets and the suspects in a text.
func (m *Masker) Learn(text string) {
	m.LearnSecrets(text)
	m.learnSuspects(text, findByForm(text))
}

// LearnSecrets is Learn for a text whose own random strings and personal identifiers are to stay.
func (m *Masker) LearnSecrets(text string) { m.remember(text, m.scan(text)) }

// LearnPublic takes words that are no secret even if a password is spelled like one, such as packages' names.
// No random string in them is a suspect.
func (m *Masker) LearnPublic(words []string) {
	for _, word := range words {
		m.names[word], m.public[word] = true, true
		for _, s := range findRandom(word) {
			m.public[word[s.start:s.end]] = true
		}
	}
	m.weighSecrets()
}

func (m *Masker) remember(text string, spans []span) {
	for _, s := range spans {
		m.know(text[s.start:s.end], s.what)
	}
}

func (m *Masker) know(value, what string) {
	if _, known := m.known[value]; known || len(value) < 6 || isPlaceholder(value) {
		return
	}
	found := secret{what: what, reach: m.reachOf(value, what)}
	for _, form := range append(escaped(value), url.QueryEscape(value), url.PathEscape(value)) {
		m.known[form] = found
	}
}

func (m *Masker) knowAfter(before, value string) {
	if before == "" { // it would match anywhere
		return
	}
	befores, values := escaped(before), escaped(value)
	for i := range befores {
		m.phrases[phrase{before: befores[i], secret: values[i]}] = true
	}
}

// escaped returns a text as it is, and as Python's repr and JSON may spell it.
func escaped(text string) []string {
	doubled := strings.ReplaceAll(text, `\`, `\\`)
	encoded, _ := json.Marshal(text)
	return []string{text, doubled, strings.ReplaceAll(doubled, `'`, `\'`), string(encoded[1 : len(encoded)-1])}
}

func (m *Masker) weighSecrets() {
	for value, each := range m.known {
		m.known[value] = secret{what: each.what, reach: m.reachOf(value, each.what)}
	}
}

func (m *Masker) reachOf(value, what string) reach {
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

// findKnown finds the secrets that reach at least so far.
func (m *Masker) findKnown(text string, least reach) []span {
	var spans []span
	for value, each := range m.known {
		switch {
		case each.reach == everywhere:
			spans = append(spans, certain(occurrences(text, value, each.what))...)
		case each.reach >= least:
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
