package redact

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// findAsProse finds what findAsData does, the host's name, and the secrets that are plain words.
func (m *Masker) findAsProse(text string) []span {
	var spans []span
	for secret, what := range m.known {
		if plainWord.MatchString(secret) {
			spans = append(spans, words(text, secret, what)...)
		}
	}
	return slices.Concat(spans, m.findAsData(text), words(text, m.host, hostName))
}

// findAsData passes over a secret that is a plain word, which may be a label in the data.
func (m *Masker) findAsData(text string) []span {
	var spans []span
	for secret, what := range m.known {
		if !plainWord.MatchString(secret) {
			spans = append(spans, occurrences(text, secret, what)...)
		}
	}
	spans = append(spans, scan(text)...)
	spans = append(spans, m.findHomes(text)...)
	for _, user := range m.users {
		for _, s := range words(text, user, userName) {
			// A short name is a word too, so it is masked only as a part of a path or an address.
			placed := strings.HasSuffix(text[:s.start], "/") || strings.HasSuffix(text[:s.start], "-of-") || strings.HasPrefix(text[s.end:], "@")
			if len(user) >= 5 || placed {
				spans = append(spans, s)
			}
		}
	}
	return spans
}

const (
	homeFolder = "home folder"
	userName   = "user name"
	hostName   = "host name"
)

func (m *Masker) findHomes(text string) []span {
	if !strings.Contains(text, "/home") && !strings.Contains(text, "Users") && (m.home == "" || !strings.Contains(text, m.home)) {
		return nil
	}
	var spans []span
	for _, at := range m.homes.FindAllStringIndex(text, -1) {
		found := strings.TrimRight(text[at[0]:at[1]], ".")
		longer := strings.HasPrefix(found, m.home) && found != m.home && !strings.HasPrefix(found, "/home/") && !strings.Contains(found, "Users")
		if StartsPath(text, at[0]) && found != Home && !longer {
			spans = append(spans, span{at[0], at[0] + len(found), homeFolder})
		}
	}
	return spans
}

// StartsPath reports whether an absolute path can start at a place in a text.
func StartsPath(text string, at int) bool {
	before := text[:at]
	previous, _ := utf8.DecodeLastRuneInString(before)
	return at == 0 || strings.ContainsRune("'\"`=:;,<>|\ufeff", previous) || unicode.In(previous, unicode.White_Space, unicode.Pi, unicode.Ps) ||
		strings.HasSuffix(before, "#!") || strings.HasSuffix(before, "://") || strings.HasSuffix(before, ":///") || strings.HasSuffix(before, `\n`) || colourCode.MatchString(before[max(0, at-16):])
}

var colourCode = regexp.MustCompile(`\x1b\[[\d;]*m$`)

func occurrences(text, value, what string) []span {
	var spans []span
	for at := 0; value != ""; at += len(value) {
		next := strings.Index(text[at:], value)
		if next < 0 {
			break
		}
		at += next
		spans = append(spans, span{at, at + len(value), what})
	}
	return spans
}

func words(text, word, what string) []span {
	inWord := func(at int) bool {
		if at < 0 || at >= len(text) {
			return false
		}
		c := text[at] | 0x20
		return 'a' <= c && c <= 'z' || '0' <= text[at] && text[at] <= '9' || text[at] == '_'
	}
	return slices.DeleteFunc(occurrences(text, word, what), func(s span) bool { return inWord(s.start-1) || inWord(s.end) })
}

// findInPieces searches the pieces of a long text side by side.
func (m *Masker) findInPieces(text string) []span {
	if len(text) <= pieceBytes {
		return m.findAsData(text)
	}
	cut := cutPoint(text[:pieceBytes])
	first := make(chan []span, 1)
	go func() { first <- m.findAsData(text[:cut]) }()
	rest := m.findInPieces(text[cut:])
	for i := range rest {
		rest[i].start += cut
		rest[i].end += cut
	}
	return append(<-first, rest...)
}
