package redact

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reprobox/reprobox/schemas"
)

// span is a range of text to replace.
type span struct {
	start, end int
	what       string
	// sure means that the text is a secret wherever it appears, even outside the string literals of code.
	sure bool
}

// vagueness orders spans that cover the same range. A known secret comes first, because it is masked in included files too.
func (s span) vagueness() int {
	return 1 + slices.Index([]string{cardNumber, socialSecurity, bankAccount, emailAddress, phoneNumber, randomString}, s.what)
}

// findAsProse finds what findInCode does, and the host name.
func (m *Masker) findAsProse(text string) []span {
	return append(m.findInCode(text), words(text, m.host, hostName)...)
}

// findInCode finds what findAsData does, the candidates, and the secrets that may be ordinary words in data.
func (m *Masker) findInCode(text string) []span {
	return slices.Concat(m.findKnown(text, outsideData), m.findPhrases(text), m.findCandidates(text), m.scan(text), m.findHomes(text), m.findUsers(text))
}

func (m *Masker) findAsData(text string) []span {
	return slices.Concat(m.findKnown(text, asWord), m.scan(text), m.findHomes(text), m.findUsers(text))
}

// scan returns what the rules find, except for the code's own variables, as in connect(password=db_pw2).
func (m *Masker) scan(text string) []span {
	return slices.DeleteFunc(scan(text, allRules()), func(s span) bool {
		unquoted := s.start > 0 && !strings.ContainsAny(text[s.start-1:s.start], `"'`)
		return !s.sure && unquoted && strings.HasSuffix(strings.TrimRight(text[:s.start], " "), "=") && m.names[text[s.start:s.end]]
	})
}

func (m *Masker) findUsers(text string) []span {
	var spans []span
	for _, user := range m.users {
		// A short name, or a name that the code uses as a key, may be an ordinary word. It is masked only in a path or before an @.
		isWord := len(user) < 5 || m.options[user]
		for _, s := range words(text, user, userName) {
			placed := strings.HasSuffix(text[:s.start], "/") || strings.HasSuffix(text[:s.start], "-of-") || strings.HasPrefix(text[s.end:], "@")
			if placed || !isWord {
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
	// The backslashes in a home folder may be doubled, so only its last component is sure to appear unchanged.
	last := m.home[strings.LastIndexAny(m.home, `/\`)+1:]
	if !strings.Contains(text, "/home") && !strings.Contains(text, "sers") && !strings.Contains(text, "USERS") && (last == "" || !strings.Contains(text, last)) {
		return nil
	}
	var spans []span
	for _, at := range m.homes.FindAllStringIndex(text, -1) {
		found := strings.TrimRight(text[at[0]:at[1]], ".")
		longer := strings.HasPrefix(found, m.home) && found != m.home && !strings.HasPrefix(found, "/home/") && !strings.Contains(strings.ToLower(found), "users")
		if StartsPath(text, at[0]) && found != Home && !longer && m.isHome(found) {
			spans = append(spans, span{start: at[0], end: at[0] + len(found), what: homeFolder})
		}
	}
	return spans
}

// route matches the pages and actions of a web application, which appear in a URL where a home folder has the user name.
var route = regexp.MustCompile(`(?i)\.(html?|php|aspx?|jsp|css|js|json|xml|png|ico|txt|md)$|^(\d+|index|list|all|new|create|edit|update|delete|` +
	`search|login|logout|profile|me|about|page|static|api|dashboard|feed|details|settings|shared|public)$`)

// isHome distinguishes a home folder from a route such as /home/index.html.
func (m *Masker) isHome(found string) bool {
	return found == m.home || !route.MatchString(path.Base(found))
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
		spans = append(spans, span{start: at, end: at + len(value), what: what})
	}
	return spans
}

func words(text, word, what string) []span {
	return slices.DeleteFunc(occurrences(text, word, what), func(s span) bool { return inWord(text, s.start-1) || inWord(text, s.end) })
}

func inWord(text string, at int) bool {
	return isNameByte(byteAt(text, at))
}

// inPieces splits a long text, and searches the pieces in parallel.
func inPieces(text string, find func(string) []span) []span {
	if len(text) <= pieceBytes {
		return find(text)
	}
	cut := cutPoint(text[:pieceBytes])
	first := make(chan []span, 1)
	go func() { first <- find(text[:cut]) }()
	rest := inPieces(text[cut:], find)
	for i := range rest {
		rest[i].start += cut
		rest[i].end += cut
	}
	return append(<-first, rest...)
}

// ChangesValue reports whether a kind of masking may change what the code does.
// A replay compensates for masked home folders, user names and host names.
func ChangesValue(masked schemas.Masked) bool {
	return masked.What != homeFolder && masked.What != userName && masked.What != hostName
}
