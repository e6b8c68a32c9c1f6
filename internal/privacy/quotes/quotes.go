// Package quotes finds the words that a message or a log has taken from the user's data, and hides them.
//
// It goes by words, whatever their case, since code splits, joins and shortens a value before it prints it.
package quotes

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Shorter words and numbers are in any data by chance.
const (
	minLetters = 3
	minDigits  = 6
)

const maxPhrases = 500

var (
	word = regexp.MustCompile(`[\pL\pM\pN]+`)
	// piece matches the parts of a word such as firstName2.
	piece = regexp.MustCompile(`\p{Lu}+\p{Ll}*|[^\p{Lu}\pN]+|\pN+`)
	// phrase matches what is made of words too short to count: an id or a telephone number, a name such as Li Wu, and escaped letters.
	phrase = regexp.MustCompile(`\b[A-Z]{0,4}\d*(?:-\d{2,5}){0,3}-\d{4,5}\b|\b\p{Lu}\p{Ll} \p{Lu}\p{Ll}\b|(?:\\x[89a-f][0-9a-f]|\\u[0-9a-f]{4})+`)
	// ours matches a traceback's line with the code below it, an address, and what masking has made.
	ours = regexp.MustCompile(`(?m)^\s*File "[^"\n]*", line \d+.*$|\b0x[0-9a-fA-F]+\b|\bzq[a-z]*|\x1b\[[\d;]*m|\\[nrt]|\\x[0-9a-f]{2}|\\u[0-9a-f]{4}`)
)

// Words returns the words of a text, in lower case.
func Words(text string) []string { return word.FindAllString(strings.ToLower(text), -1) }

// Suspects are the words of some texts that may have come from the data.
type Suspects struct {
	isOwn func(word string) bool
	// wanted maps each word, and each of its pieces, to the words that it is part of.
	wanted map[string][]string
	// cut are the words before an ellipsis, by their first bytes.
	cut     map[string][]string
	phrases []string
}

// Find returns the suspects in some texts. isOwn knows the words that the code spells.
func Find(isOwn func(word string) bool, texts ...string) *Suspects {
	s := &Suspects{isOwn: isOwn, wanted: map[string][]string{}, cut: map[string][]string{}}
	for _, text := range texts {
		for _, at := range places(text) {
			s.add(text[at[0]:at[1]], text[at[1]:])
		}
		for _, found := range phrase.FindAllString(text, maxPhrases) {
			if !slices.Contains(s.phrases, found) && slices.ContainsFunc(Words(found), func(word string) bool { return !isOwn(word) }) {
				s.phrases = append(s.phrases, found)
			}
		}
	}
	return s
}

func places(text string) [][]int {
	return word.FindAllStringIndex(ours.ReplaceAllStringFunc(text, func(own string) string { return strings.Repeat(" ", len(own)) }), -1)
}

func (s *Suspects) add(found, after string) {
	whole := strings.ToLower(found)
	if !s.mayBeData(whole) {
		return
	}
	if (strings.HasPrefix(after, "...") || strings.HasPrefix(after, "…")) && !slices.Contains(s.cut[whole[:minLetters]], whole) {
		s.cut[whole[:minLetters]] = append(s.cut[whole[:minLetters]], whole)
	}
	for _, part := range append(piece.FindAllString(found, -1), found) {
		if part = strings.ToLower(part); s.mayBeData(part) && !slices.Contains(s.wanted[part], whole) {
			s.wanted[part] = append(s.wanted[part], whole)
		}
	}
}

func (s *Suspects) mayBeData(word string) bool {
	if isNumber(word) {
		return len(word) >= minDigits && !strings.HasSuffix(word, "000") && !s.isOwn(word)
	}
	isLongEnough := utf8.RuneCountInString(word) >= minLetters || len(word) > 2*minLetters-1 // two ideographs are a name
	return isLongEnough && !commonWords[word] && !s.isOwn(word)
}

func isNumber(word string) bool { return strings.Trim(word, "0123456789") == "" }

// Unexplained returns the words that are in none of some files, which hold the program's own text. Numbers are left out.
func (s *Suspects) Unexplained(ctx context.Context, files []string) (words []string) {
	seen := s.search(ctx, files, readAll)
	for part, wholes := range s.wanted {
		if slices.Contains(wholes, part) && !seen[part] && !isNumber(part) {
			words = append(words, part)
		}
	}
	return append(words, slices.DeleteFunc(slices.Clone(s.phrases), func(each string) bool { return seen[each] })...)
}

// In returns the words that some files of data hold, as far as they can be read before the context ends.
func (s *Suspects) In(ctx context.Context, files []string) (words []string) {
	for part := range s.search(ctx, files, readData) {
		words = append(words, s.wanted[part]...)
		if slices.Contains(s.phrases, part) {
			words = append(words, part)
		}
	}
	return words
}

// Hider returns a function that replaces each of some words by one of its own.
func Hider(words []string) func(string) string {
	replacements := map[string]string{}
	for i, each := range slices.Compact(slices.Sorted(slices.Values(words))) {
		replacements[each] = MadeUp("q", i)
	}
	return func(text string) string {
		var out strings.Builder
		done := 0
		for _, at := range places(text) {
			if other, ok := replacements[strings.ToLower(text[at[0]:at[1]])]; ok {
				out.WriteString(text[done:at[0]] + other)
				done = at[1]
			}
		}
		return phrase.ReplaceAllStringFunc(out.String()+text[done:], func(found string) string { return cmp.Or(replacements[found], found) })
	}
}

// MadeUp returns the nth word of a series. Synthetic strings have this form too, so a captured message still matches a replay's.
func MadeUp(series string, n int) string {
	return "zq" + series + strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, strconv.Itoa(n))
}
