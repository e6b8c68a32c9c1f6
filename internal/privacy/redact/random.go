package redact

import (
	"regexp"
	"strings"

	"github.com/reprobox/reprobox/internal/privacy/redact/randomness"
)

// This file finds long random strings, whatever name they are assigned to.

const (
	randomString = "random string"
	// publicString marks a random string that is known not to be secret. It is never replaced.
	publicString = "public"
	uuidLength   = 36
)

// isKeyByte reports whether a byte is in either base64 alphabet, or starts a URL escape.
func isKeyByte(c byte) bool {
	return isAlnum(c) || c == '-' || c == '_' || c == '+' || c == '/' || c == '%'
}

// findRandom returns a text's random strings, each as a randomString or a publicString.
func findRandom(text string) []span {
	var spans []span
	fileEnd := -1
	for at := 0; at < len(text); at++ {
		start := at
		if at = skip(text, at, isKeyByte); at-start < randomness.MinLength {
			continue
		}
		start = min(at, afterEscape(text, start))
		inFile := startsFile(text[start:at]) || fileEnd >= 0 && continuesLiteral(text[fileEnd:start])
		if fileEnd = -1; inFile {
			fileEnd = at
		}
		isCleared := inFile || mangledSymbol.MatchString(text[start:at])
		for _, s := range randomParts(text[:at], start) {
			if s.end == at {
				s.end += padding(text, s.end)
			}
			if s.what = randomString; isCleared || isPublic(text, s) {
				s.what = publicString
			}
			spans = append(spans, s)
		}
	}
	return spans
}

// padding returns the length of base64's padding at a place. In KEY=value and KEY==x there is none.
func padding(text string, at int) int {
	end := skip(text, at, func(c byte) bool { return c == '=' })
	if end-at > 2 || isAlnum(byteAt(text, end)) {
		return 0
	}
	return end - at
}

// randomParts searches the run of key bytes at the end of a text. A run may be a path, or a key with a prefix, so it is split at its words.
// A UUID, or a long part in a single letter case, is not a piece of base64, and is judged separately.
func randomParts(text string, at int) (spans []span) {
	// from and to span the parts since the last cut, without the short words at either end.
	from, to := -1, -1
	cut := func() {
		if from >= 0 && randomness.IsRandom(text[from:to]) && !isPlaceholder(text[from:to]) && !isShortPath(text[from:to]) {
			spans = append(spans, span{start: from, end: to})
		}
		from = -1
	}
	for at < len(text) {
		if !isAlnum(text[at]) {
			if text[at] == '%' && isHex(byteAt(text, at+1)) && isHex(byteAt(text, at+2)) {
				at += 2
			}
			at++
			continue
		}
		if strings.HasPrefix(text[at:], "0x") && skip(text, at+2, isHex) == skip(text, at, isAlnum) {
			at += 2
		}
		end := skip(text, at, isAlnum)
		switch part := text[at:end]; {
		case startsUUID(text[at:]):
			cut()
			if end = at + uuidLength; !isPlaceholder(text[at:end]) && !isFixedUUID(text[at:end]) {
				spans = append(spans, span{start: at, end: end})
			}
		case len(part) >= randomness.MinLength && (part == strings.ToLower(part) || part == strings.ToUpper(part) || isPlaceholder(part)):
			cut()
			from, to = at, end
			cut()
		case !randomness.IsWord(part) || randomness.IsRandom(part):
			if to = end; from < 0 {
				from = at
			}
		case len(part) > 4: // shorter words occur in keys by coincidence
			cut()
		}
		at = end
	}
	cut()
	return spans
}

// isShortPath matches a name such as cu_dnngru/CudnnRNNV2.
// No key alphabet has both separators, and the text is too short to be a prefix and a key.
func isShortPath(text string) bool {
	const shortestPrefix = len("sk_")
	return len(text) < randomness.MinLength+shortestPrefix && strings.Contains(text, "_") && strings.Contains(text, "/")
}

func startsUUID(text string) bool {
	at := 0
	for _, length := range []int{8, 4, 4, 4, 12} {
		if skip(text, at, isHex) != at+length || length < 12 && byteAt(text, at+length) != '-' {
			return false
		}
		at += length + 1
	}
	return true
}

// isFixedUUID matches the UUIDs that people type by hand, such as all zeros.
func isFixedUUID(uuid string) bool { return !randomness.IsRandom(strings.ReplaceAll(uuid, "-", "")) }

var mangledSymbol = regexp.MustCompile(`^_?_Z[NKTVISLGZCH]{0,5}([1-9]\d?[A-Za-z_]|S[tsaiod])`)
