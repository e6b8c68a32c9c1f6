// Package randomness distinguishes randomly generated strings from text that a person wrote.
//
// It compares the cost, in bits, of encoding a string in two ways: as random characters from its alphabet, and as words and numbers.
// The cost of a word comes from the letter trigrams of Python's standard library.
package randomness

import (
	_ "embed"
	"math"
	"strings"
)

//go:generate sh -c "go run train.go $(python3 -c 'import sysconfig; print(sysconfig.get_path(\"stdlib\"))')"

//go:embed trigrams.txt
var trigrams string

const (
	// MinLength is the length of the shortest string that can be recognised as random.
	MinLength = 20
	// minEvidence is how many bits cheaper a string must be to encode as random characters.
	minEvidence = 8
	base64Size  = 64
)

// The costs, in bits, of what people write besides the letters of a word.
const (
	wordCost      = 1.5
	numberCost    = 4
	digitCost     = 3.8
	separatorCost = 1
)

// IsRandom reports whether a string of letters, digits and separators looks like a generated key.
func IsRandom(text string) bool {
	if len(text) < MinLength {
		return false
	}
	size := alphabetSize(text)
	if size == 0 || isPattern(text, size) {
		return false
	}
	return IsHex(text) || !isProtein(text) && evidence(text, size) >= minEvidence
}

// IsWord reports whether a part of a longer string is more like a word or a number than like a piece of a key.
func IsWord(part string) bool {
	bits := evidence(part, base64Size)
	isPlain := skip(part, 0, isLower) == len(part) || skip(part, 0, isDigit) == len(part)
	return len(part) >= 3 && (bits < -minEvidence || isPlain && bits < 0)
}

// IsHex reports whether a string has only hex digits, in one case.
func IsHex(text string) bool {
	return strings.Trim(text, "0123456789abcdef") == "" || strings.Trim(text, "0123456789ABCDEF") == ""
}

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// alphabetSize returns the size of the smallest common alphabet that covers a text. It is 0 for a number, which may have an exponent.
func alphabetSize(text string) int {
	var lower, upper, digits, letters int
	for i := range len(text) {
		switch c := text[i]; {
		case isLower(c):
			lower, letters = 26, letters+1
		case isUpper(c):
			upper, letters = 26, letters+1
		case isDigit(c):
			digits = 10
		}
	}
	switch {
	case letters <= 1:
		return 0
	case strings.ContainsAny(text, "-_+/%"):
		return base64Size
	case IsHex(text):
		return 16
	}
	return lower + upper + digits
}

// isPattern finds alphabets, and strings that repeat a few characters, as DNA and bit masks do.
func isPattern(text string, size int) bool {
	var seen [256]bool
	distinct, steps := 0, 0
	for i := range len(text) {
		if !seen[text[i]] {
			seen[text[i]] = true
			distinct++
		}
		if i > 0 && text[i]-text[i-1]+1 <= 2 { // the same character or an adjacent one
			steps++
		}
	}
	expected := float64(size) * (1 - math.Pow(1-1/float64(size), float64(len(text))))
	isPermutation := distinct == len(text) && distinct >= size
	return isPermutation || steps*5 > len(text)*3 || float64(distinct) < 0.45*expected
}

func isProtein(text string) bool { return strings.Trim(text, "ACDEFGHIKLMNPQRSTVWY") == "" }

// evidence returns how many more bits a text costs as words and numbers than as random characters from an alphabet.
func evidence(text string, size int) float64 {
	bits := 0.0
	for at := 0; at < len(text); {
		end := at + 1
		switch c := text[at]; {
		case isDigit(c):
			end = skip(text, at, isDigit)
			bits += numberCost + digitCost*float64(end-at)
		case isLower(c) || isUpper(c):
			end = wordEnd(text, at)
			bits += wordCost + lettersCost(text[at:end])
		default:
			bits += separatorCost
		}
		at = end
	}
	return bits - float64(len(text))*math.Log2(float64(size))
}

func skip(text string, at int, is func(byte) bool) int {
	for at < len(text) && is(text[at]) {
		at++
	}
	return at
}

// wordEnd splits HTTPServerError into HTTP, Server and Error.
func wordEnd(text string, at int) int {
	end := skip(text, at, isUpper)
	switch {
	case end-at <= 1:
		return skip(text, end, isLower)
	case end < len(text) && isLower(text[end]):
		return end - 1
	}
	return end
}

// lettersCost returns the cost of one word, or of several with nothing between them if that is less.
func lettersCost(word string) float64 {
	const symbols, halfBits = 27, 2.0
	cost := func(a, b, c int) int { return int(trigrams[(a*symbols+b)*(symbols+1)+c] - 'a') }
	// These are the lowest costs so far if the last letter starts a word, and if it continues one.
	a, b := 0, int(word[0]&31)
	starts, continues := cost(0, 0, b), math.MaxInt32
	for i := 1; ; i++ {
		ended := min(starts+cost(0, b, 0), continues+cost(a, b, 0))
		if i == len(word) {
			return float64(ended) / halfBits
		}
		c := int(word[i] & 31)
		starts, continues = ended+cost(0, 0, c)+halfBits*wordCost, min(starts+cost(0, b, c), continues+cost(a, b, c))
		a, b = b, c
	}
}
