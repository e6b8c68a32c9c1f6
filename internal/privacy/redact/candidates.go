package redact

import (
	"io"
	"regexp"
	"slices"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/privacy/redact/randomness"
)

// A candidate is a random string or a personal identifier: only its format suggests that it is private. Unlike a known secret, it is kept
// everywhere once it is shown to be public anywhere. It is never masked in a file that the user includes, and the final check does not look
// for it.

// findByForm returns a text's candidates, and the random strings that the text shows to be public.
func findByForm(text string) []span { return append(findPersonal(text), findRandom(text)...) }

// learnCandidates records what findByForm has found in a text.
func (m *Masker) learnCandidates(text string, spans []span) {
	for _, s := range spans {
		switch value := text[s.start:s.end]; {
		case s.what == publicString:
			m.public[value] = true
		case s.what != randomString || !m.extendsCandidate(value):
			m.candidates.add(value, s.what)
		}
	}
}

// extendsCandidate reports whether a random string is a known candidate with a few characters joined to it, as in a path.
// The candidate must get the same placeholder there.
func (m *Masker) extendsCandidate(value string) bool {
	const few = 12
	return slices.ContainsFunc(m.candidates.find(value), func(s span) bool { return s.what == randomString && len(value)-(s.end-s.start) < few })
}

// learnCandidatesInCode learns the candidates in code. A match outside strings and comments, such as x@w.at, is marked as public.
func (m *Masker) learnCandidatesInCode(code pysource.Outline) {
	spans, texts := findByForm(code.Code), slices.Concat(code.Strings, code.Comments)
	for i, s := range spans {
		inText := slices.ContainsFunc(texts, func(text pysource.Span) bool { return s.start < text.End && s.end > text.Start })
		if code.Parsed && !inText && !m.isBareCandidate(code, s) {
			spans[i].what = publicString
		}
	}
	m.learnCandidates(code.Code, spans)
}

// isBareCandidate matches an unquoted number, and a key whose quotes were forgotten.
func (m *Masker) isBareCandidate(code pysource.Outline, s span) bool {
	value := code.Code[s.start:s.end]
	return value == digitsOf(value) && s.what != publicString || s.what == randomString && slices.Contains(code.Unbound, value) && !m.names[value]
}

// learnDigests marks a digest as public if its name identifies it as one, directly or through a variable, as in revision=PINNED.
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

// LearnIncluded marks the candidates in an included file as public.
// They are shared with the file anyway, and masked code would no longer find them there. Call it after everything else has been learned.
func (m *Masker) LearnIncluded(content io.Reader) error {
	if len(m.candidates.kinds) == 0 {
		return nil
	}
	return eachChunk(content, func(chunk string) error {
		chunk = textIn(chunk)
		for _, s := range inPieces(chunk, m.candidates.find) {
			if value := chunk[s.start:s.end]; !m.public[value] {
				m.public[value] = true
				m.LearnSecrets(chunk[max(0, s.start-200):min(len(chunk), s.end+1)]) // the file may name it as a secret
			}
		}
		return nil
	})
}

// findLearned finds the candidates that have been learned and are not public.
func (m *Masker) findLearned(text string) []span {
	return certain(slices.DeleteFunc(m.candidates.find(text), func(s span) bool {
		inNumber := s.what != randomString && (isDigit(byteAt(text, s.start-1)) || isDigit(byteAt(text, s.end)))
		return inNumber || m.public[text[s.start:s.end]]
	}))
}

// commitOrDigest matches the commits and digests that appear without a label in many fields of a replay's report.
var commitOrDigest = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// findCandidates is like findLearned, but also finds new candidates in a text that has not been learned.
func (m *Masker) findCandidates(text string) []span {
	fresh := slices.DeleteFunc(findByForm(text), func(s span) bool {
		value := text[s.start:s.end]
		return s.what == publicString || m.public[value] || m.names[value] || commitOrDigest.MatchString(value) || m.extendsCandidate(value)
	})
	return append(m.findLearned(text), fresh...)
}
