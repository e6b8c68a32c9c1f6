package redact

// This file has the helpers that the hand-written scanners share.

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isAlnum(c byte) bool  { return isDigit(c) || isLetter(c) }
func isHex(c byte) bool    { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }

func isNameByte(c byte) bool { return isAlnum(c) || c == '_' }

// skip returns the end of the run of matching bytes that starts at a position.
func skip(text string, at int, is func(byte) bool) int {
	for at < len(text) && is(text[at]) {
		at++
	}
	return at
}

// skipBack returns the start of the run of matching bytes that ends at a position.
func skipBack(text string, at int, is func(byte) bool) int {
	for at > 0 && is(text[at-1]) {
		at--
	}
	return at
}

// byteAt returns 0 outside the text.
func byteAt(text string, at int) byte {
	if at < 0 || at >= len(text) {
		return 0
	}
	return text[at]
}

// afterEscape returns the real start of a word whose first letters may belong to an escape such as \n.
func afterEscape(text string, at int) int {
	if backslashes := at - skipBack(text, at, func(c byte) bool { return c == '\\' }); backslashes%2 == 0 {
		return at
	}
	return min(len(text), at+escapeLengths[text[at]])
}

// escapeLengths leaves out \a, \b and \f, whose letters more often start a hex name in a Windows path.
var escapeLengths = map[byte]int{'n': 1, 'r': 1, 't': 1, 'x': 3, 'u': 5, 'U': 9}
