package redact

import (
	"io"
	"regexp"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/privacy/redact/randomness"
)

// A suspect is a random string or a personal identifier: only its form says that it is private. Unlike
// a known secret, it is cleared everywhere once it is shown to be public anywhere. It is never masked
// in a file that the user includes, and the last pass does not look for it.

// findByForm returns a text's suspects, and the random strings that the text shows to be public.
func findByForm(text string) []span { return append(findPersonal(text), findRandom(text)...) }

// learnSuspects takes what findByForm has found in a text.
func (m *Masker) learnSuspects(text string, spans []span) {
	for _, s := range spans {
		switch value := text[s.start:s.end]; {
		case s.what == publicString:
			m.public[value] = true
		case s.what != randomString || !m.extendsSuspect(value):
			m.suspects.add(value, s.what)
		}
	}
}

// extendsSuspect reports whether a random string is one that has been seen, with a few characters
// joined to it, as in a path. It must get the same placeholder there.
func (m *Masker) extendsSuspect(value string) bool {
	const few = 12
	return slices.ContainsFunc(m.suspects.find(value), func(s span) bool { return s.what == randomString && len(value)-(s.end-s.start) < few })
}

// learnSuspectsInCode clears what is outside the strings and comments, such as x@w.at, and what a name shows to be a digest.
func (m *Masker) learnSuspectsInCode(code pysource.Outline) {
	spans, texts := findByForm(code.Code), slices.Concat(code.Strings, code.Comments)
	for i, s := range spans {
		inText := slices.ContainsFunc(texts, func(text pysource.Span) bool { return s.start < text.End && s.end > text.Start })
		if code.Parsed && !inText && !m.isBareSuspect(code, s) {
			spans[i].what = publicString
		}
	}
	m.learnSuspects(code.Code, spans)
}

// isBareSuspect finds a number that has no quotes, and a key whose quotes were forgotten.
func (m *Masker) isBareSuspect(code pysource.Outline, s span) bool {
	value := code.Code[s.start:s.end]
	return value == digitsOf(value) && s.what != publicString || s.what == randomString && slices.Contains(code.Unbound, value) && !m.names[value]
}

// learnDigests clears the digests that have a telling name, also by way of a variable, as in revision=PINNED.
func (m *Masker) learnDigests(sources []pysource.Outline) {
	var literals []pysource.Binding
	passedAs := map[string][]string{}
	for _, code := range sources {
		for _, b := range code.Bindings {
			if b.Bare {
				passedAs[b.Text] = append(passedAs[b.Text], b.Name)
			} else if isDigestLength(b.Text) && randomness.IsHex(b.Text) {
				literals = append(literals, b)
			}
		}
	}
	for _, b := range literals {
		if namesDigest(b.Name) || slices.ContainsFunc(passedAs[b.Name], namesDigest) {
			m.public[b.Text] = true
		}
	}
}

// LearnIncluded clears the suspects that an included file holds. They go out with it in any case,
// and masked code would no longer find them there. Call it after all else has been learned.
func (m *Masker) LearnIncluded(content io.Reader) error {
	if len(m.suspects.kinds) == 0 {
		return nil
	}
	return eachChunk(content, func(chunk string) error {
		chunk = textIn(chunk)
		for _, s := range inPieces(chunk, m.suspects.find) {
			if value := chunk[s.start:s.end]; !m.public[value] {
				m.public[value] = true
				m.LearnSecrets(chunk[max(0, s.start-200):min(len(chunk), s.end+1)]) // the file may name it as a secret
			}
		}
		return nil
	})
}

// findLearned finds the suspects that have been learned and not cleared.
func (m *Masker) findLearned(text string) []span {
	return certain(slices.DeleteFunc(m.suspects.find(text), func(s span) bool {
		inNumber := s.what != randomString && (isDigit(byteAt(text, s.start-1)) || isDigit(byteAt(text, s.end)))
		return inNumber || m.public[text[s.start:s.end]]
	}))
}

// commitOrDigest matches what a report of a replay has in many of its fields, with no label.
var commitOrDigest = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// findSuspects is findLearned, and also searches a text that has not been learned.
func (m *Masker) findSuspects(text string) []span {
	fresh := slices.DeleteFunc(findByForm(text), func(s span) bool {
		value := text[s.start:s.end]
		return s.what == publicString || m.public[value] || m.names[value] || commitOrDigest.MatchString(value) || m.extendsSuspect(value)
	})
	return append(m.findLearned(text), fresh...)
}
