package quotes

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// firstEmoji is above the symbols that tables and progress bars are drawn with.
const firstEmoji = 0x2600

const escape, maxColourBytes = 0x1b, 24

var colour = regexp.MustCompile(`^\x1b\[[\d;]*m`)

var isAlphanumeric = func() (table [256]bool) {
	for c := range table {
		table[c] = isDigit(byte(c)) || 'a' <= c|0x20 && c|0x20 <= 'z'
	}
	return table
}()

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// nextToken returns the bounds of the first word or number at or after a position. Both are the text's length if there is none.
// An underscore separates tokens, and the point of a fraction or a version does not.
func nextToken(text []byte, at int) (start, end int) {
	for at < len(text) && !isAlphanumeric[text[at]] {
		size := 1
		if c := text[at]; c >= utf8.RuneSelf {
			var inWord bool
			if inWord, size = runeAt(text, at); inWord {
				break
			}
		} else if c == '\\' || c == escape {
			size = escapeLength(text[at:])
		}
		at += size
	}
	start = at
	for at < len(text) {
		switch c := text[at]; {
		case isAlphanumeric[c]:
			at++
		case c >= utf8.RuneSelf:
			inWord, size := runeAt(text, at)
			if !inWord {
				return start, at
			}
			at += size
		case (c == '.' || c == '-' || c == '+') && continuesNumber(text[start:], at-start):
			at++
		default:
			return start, at
		}
	}
	return start, at
}

// escapeLength returns the length of the colour code, escaped white space or escaped backslash at the start of a text, or else 1.
func escapeLength(text []byte) int {
	if len(text) > 1 && text[0] == '\\' && (text[1] == 'n' || text[1] == 't' || text[1] == 'r' || text[1] == '\\') {
		return 2
	}
	if len(text) > 1 && text[1] == '[' {
		return max(1, len(colour.Find(text[:min(len(text), maxColourBytes)])))
	}
	return 1
}

// runeAt classifies a character outside ASCII. A byte that is not UTF-8 is a letter of another encoding.
func runeAt(text []byte, at int) (inWord bool, size int) {
	r, size := utf8.DecodeRune(text[at:])
	return r == utf8.RuneError || unicode.In(r, unicode.L, unicode.M, unicode.N) || r >= firstEmoji && unicode.IsSymbol(r), size
}

// continuesNumber reports whether a character is a decimal point or the sign of an exponent.
func continuesNumber(token []byte, at int) bool {
	if at+1 == len(token) || !isDigit(token[at+1]) {
		return false
	}
	if token[at] == '.' {
		return isDigit(token[at-1])
	}
	return at >= 2 && token[at-1]|0x20 == 'e' && isDigit(token[at-2]) && isDigit(token[0])
}

// token is a word or a number of one line.
type token struct {
	text string
	// gap is the text between the previous token and this one.
	gap      string
	isNumber bool
	// exempt is set inside a source file's path, a log's timestamp and the like.
	exempt bool
	masked bool
}

var escapedLetter = regexp.MustCompile(`^(x[0-9a-fA-F]{2}|[uU][0-9a-fA-F]{4})`)

// tokenize splits a line. rest is what follows its last token.
func tokenize(line string) (tokens []token, rest string) {
	text, done := []byte(line), 0
	for {
		start, end := nextToken(text, done)
		if start == end {
			return tokens, line[done:]
		}
		// An escaped letter is part of its word.
		if gap := strings.TrimRight(line[done:start], `\`); done+len(gap) < start && escapedLetter.MatchString(line[start:end]) {
			start = done + len(gap)
			if last := len(tokens) - 1; gap == "" && last >= 0 {
				start, done = start-len(tokens[last].text), done-len(tokens[last].text)-len(tokens[last].gap)
				tokens = tokens[:last]
			}
		}
		tokens = append(tokens, token{text: line[start:end], gap: line[done:start], isNumber: isNumber(line[start:end])})
		done = end
	}
}

// isNumber is also true for the parts of a time such as 2021-03-04T09:15:00Z.
func isNumber(text string) bool {
	return isDigit(text[0]) && strings.Trim(text, "0123456789.eE+-TZ") == ""
}

func isInteger(text string) bool { return strings.Trim(text, "0123456789") == "" }

var word = regexp.MustCompile(`[\pL\pM\pN]+`)

// Words returns the words of a text, in lower case.
func Words(text string) []string { return word.FindAllString(strings.ToLower(text), -1) }

// MadeUp returns the nth word of a series. Synthetic strings have this form too, so a captured message still matches a replay's.
func MadeUp(series string, n int) string {
	return "zq" + series + strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, strconv.Itoa(n))
}
