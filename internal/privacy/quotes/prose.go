package quotes

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// This file distinguishes prose from settings, and replaces the words of prose.

const (
	minProseWords = 5
	// A writing system without spaces has about two characters per word.
	minProseCharacters = 2 * minProseWords
)

var (
	plainWord = regexp.MustCompile(`^[("'“]?\pL[\pL\pM'’-]*[.,;:!?)"'”]*$`)
	// command matches SQL and command lines, which must stay intact because a program interprets them.
	command = regexp.MustCompile(`(?i)^\W*(select\s.*\sfrom|with \w+ as|insert into|create \w+|update \w+ set|python|bash|pip|uv)\s|\s--?[a-z][\w-]*(\s|=|$)`)
)

// IsProse reports whether a text is made of sentences.
func IsProse(text string) bool {
	characters := 0
	for _, r := range text {
		if r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Hangul) {
			characters++
		}
	}
	fields := strings.Fields(text)
	if len(fields) < minProseWords {
		return characters >= minProseCharacters
	}
	words := len(slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return !plainWord.MatchString(field) }))
	return words*3 >= len(fields)*2 && !command.MatchString(text)
}

var (
	// syntax matches what a program reads in a prompt: a template's tags and fields, special tokens, and escapes.
	syntax      = regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*?%\}|\$?\{[^{}\s"]*\}|%\(\w+\)\w|%[sdrf]|<[^<>\s@]*>|\[/?[A-Z]+\]|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\.`)
	digitRun    = regexp.MustCompile(`\d+`)
	chatRoles   = setOf("system user assistant tool human ai")
	quotedInTag = regexp.MustCompile(`"[^"]* [^"]*"|'[^']* [^']*'`)
)

// MaskProse replaces each private word of a prompt with a made-up word of the same length, and each number with another in the same format.
func (p *Public) MaskProse(text string) string {
	var out strings.Builder
	done := 0
	for _, at := range syntax.FindAllStringIndex(text, -1) {
		out.WriteString(p.maskWords(text[done:at[0]]))
		switch piece := text[at[0]:at[1]]; {
		case strings.HasPrefix(piece, `\u`) || strings.HasPrefix(piece, `\x`): // an escaped letter
			out.WriteString(piece[:2] + strings.Repeat("0", len(piece)-4) + "e9")
		case piece[0] == '{':
			out.WriteString(quotedInTag.ReplaceAllStringFunc(piece, p.maskWords))
		default:
			out.WriteString(piece)
		}
		done = at[1]
	}
	return out.String() + p.maskWords(text[done:])
}

func (p *Public) maskWords(text string) string {
	var out strings.Builder
	tokens, rest := tokenize(text)
	for i, t := range tokens {
		out.WriteString(t.gap)
		switch length := utf8.RuneCountInString(t.text); {
		case t.isNumber && isFormatted(tokens, i): // YAML parses dates, and rejects invalid ones
			out.WriteString(digitRun.ReplaceAllStringFunc(t.text, func(digits string) string { return madeUpPart(digits, 0) }))
		case t.isNumber:
			out.WriteString(nines(t.text))
		case p.has(t.text) || chatRoles[t.text]:
			out.WriteString(t.text)
		case length < len(t.text): // keep a non-ASCII letter, since the failure may involve encoding
			out.WriteString(("zq" + strings.Repeat("z", length))[:length-1] + "é")
		default:
			out.WriteString(("zq" + strings.Repeat("z", length))[:length])
		}
	}
	return out.String() + rest
}
