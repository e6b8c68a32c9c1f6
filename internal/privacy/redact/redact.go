// Package redact masks secrets, home folders and names.
//
// A secret gets the same stand-in wherever it appears, of the same length, so that masked code
// still finds its masked dictionary keys and files, and still fails as it did.
package redact

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/schemas"
)

// Home is what every home folder becomes. Replay gives it a place in the scratch folder.
const Home = "/home/user"

// Identity is whom to leave out.
type Identity struct {
	Home, Host string
	Users      []string
}

// Masker masks text. Show it all the text with Learn first, so that a secret that is recognised
// in one place is masked in the places where it stands bare.
type Masker struct {
	homes   *regexp.Regexp
	home    string
	host    string
	users   []string
	known   map[string]string
	numbers map[string]int
	counts  map[string]int
}

var (
	// commonNames are accounts that identify nobody, and people's names that libraries use as options.
	commonNames = strings.Fields(`root user admin ubuntu debian jovyan runner colab kaggle vscode python jupyter postgres nobody
		test guest data main model train docker conda linux localhost default system ec2-user sagemaker-user
		adam xavier glorot kaiming newton pearson kendall pascal turing ampere volta tesla hopper huber fisher nesterov`)
	plainWord  = regexp.MustCompile(`^([A-Za-z]?[a-z]{1,11}|\d{1,7})$`)
	keptPrefix = regexp.MustCompile(`^(?:gh[pousr]_|github_pat_|glpat-|hf_|sk-|xox[a-z]-|AKIA|ASIA|AIza)`)
)

// New returns a Masker for one person's machine.
func New(id Identity) *Masker {
	homes := `(?:/home|/Users|[A-Za-z]:[\\/]+Users)[\\/]+[\pL\pN_][\pL\pN_.@-]*`
	if home := strings.TrimRight(id.Home, `/\`); len(home) > 3 && home != "/tmp" {
		homes = strings.ReplaceAll(regexp.QuoteMeta(home), `\\`, `[\\/]+`) + `(?:[\pL\pN_.-]*)|` + homes
	}
	m := &Masker{homes: regexp.MustCompile(homes), known: map[string]string{}, numbers: map[string]int{}, counts: map[string]int{}}
	m.home = strings.TrimRight(id.Home, `/\`)
	for _, user := range id.Users {
		if len(user) >= 3 && !slices.Contains(commonNames, strings.ToLower(user)) && !slices.Contains(m.users, user) {
			m.users = append(m.users, user)
		}
	}
	if host, _, _ := strings.Cut(id.Host, "."); len(host) >= 5 && !slices.Contains(commonNames, strings.ToLower(host)) {
		m.host = host
	}
	return m
}

// LearnEnvironment takes the values of secret-looking variables for secrets.
func (m *Masker) LearnEnvironment(vars map[string]string) {
	for name, value := range vars {
		if _, err := os.Lstat(value); err == nil && strings.ContainsAny(value, `/\`) { // it says where a secret is
			continue
		}
		value = strings.TrimSpace(value)
		if envvars.Secret(name) && len(value) >= 6 && !slices.Contains([]string{"enabled", "disabled", "default"}, strings.ToLower(value)) {
			m.known[value] = "value of " + name
		}
	}
}

// Learn remembers the secrets in a text.
func (m *Masker) Learn(text string) { m.remember(text, scan(text)) }

// LearnCode remembers the secrets in Python code.
func (m *Masker) LearnCode(code string) {
	m.remember(code, inText(code, scan(code)))
	// A user's name that is also a module's or a variable's cannot change without breaking the code.
	names := pysource.Words(pysource.WithoutText(code))
	m.users = slices.DeleteFunc(m.users, func(user string) bool { return slices.Contains(names, user) })
}

func (m *Masker) remember(text string, spans []span) {
	for _, s := range spans {
		// A password such as "test" is masked where it was found, not in every train_test_split.
		if secret := text[s.start:s.end]; len(secret) >= 6 && !plainWord.MatchString(secret) && m.known[secret] == "" {
			m.known[secret] = s.what
		}
	}
}

// Text masks prose: a log, a message or a cell as it was typed.
func (m *Masker) Text(text string) string {
	return m.replace(text, slices.Concat(m.find(text, true), words(text, m.host, "host name")))
}

// Data masks what the code reads: a path, or a part of a file.
func (m *Masker) Data(text string) string { return m.replace(text, m.findInPieces(text)) }

// findInPieces searches the pieces of a long text side by side.
func (m *Masker) findInPieces(text string) []span {
	if len(text) <= pieceBytes {
		return m.find(text, false)
	}
	cut := cutPoint(text[:pieceBytes])
	first := make(chan []span, 1)
	go func() { first <- m.find(text[:cut], false) }()
	rest := m.findInPieces(text[cut:])
	for i := range rest {
		rest[i].start += cut
		rest[i].end += cut
	}
	return append(<-first, rest...)
}

// Code masks Python code. Only its strings and comments change.
func (m *Masker) Code(code string) string { return m.replace(code, inText(code, m.find(code, false))) }

// Masked says what has been replaced so far.
func (m *Masker) Masked() []schemas.Masked {
	var masked []schemas.Masked
	for _, what := range slices.Sorted(maps.Keys(m.counts)) {
		masked = append(masked, schemas.Masked{What: what, Count: m.counts[what]})
	}
	return masked
}

// Quietly runs a function whose replacements are not counted, because they repeat others.
func (m *Masker) Quietly(mask func()) {
	counts := maps.Clone(m.counts)
	mask()
	for what := range counts {
		m.counts[what] = counts[what]
	}
}

func (m *Masker) find(text string, prose bool) []span {
	var spans []span
	for secret, what := range m.known {
		if !plainWord.MatchString(secret) {
			spans = append(spans, occurrences(text, secret, what)...)
		} else if prose {
			spans = append(spans, words(text, secret, what)...)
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
		strings.HasSuffix(before, "://") || strings.HasSuffix(before, ":///") || strings.HasSuffix(before, `\n`) || colourCode.MatchString(before[max(0, at-16):])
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

// inText cuts spans down to the insides of the code's strings and comments.
func inText(code string, spans []span) []span {
	if len(spans) == 0 {
		return nil
	}
	var kept []span
	for _, text := range pysource.TextSpans(code) {
		start, end := text[0]+1, text[1]
		if code[text[0]] != '#' {
			width := pysource.QuoteWidth(code[text[0]:end])
			start, end = text[0]+width, end-width
		}
		for _, s := range spans {
			if s.start < end && s.end > start {
				kept = append(kept, span{max(s.start, start), min(s.end, end), s.what})
			}
		}
	}
	return kept
}

func (m *Masker) replace(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	var out strings.Builder
	done := 0
	for _, s := range spans {
		if s.end <= done {
			continue
		}
		s.start = max(s.start, done)
		out.WriteString(text[done:s.start])
		switch s.what {
		case homeFolder:
			out.WriteString(Home)
		case userName:
			out.WriteString("user")
		case "host name":
			out.WriteString("host")
		default:
			out.WriteString(m.StandIn(text[s.start:s.end]))
		}
		m.counts[s.what]++
		done = s.end
	}
	return out.String() + text[done:]
}

var layout = regexp.MustCompile(`^(\r?\n|\\[nr\n])`)

// StandIn returns what replaces a secret. It keeps the length, the line breaks and the public prefix.
func (m *Masker) StandIn(secret string) string {
	if m.numbers[secret] == 0 {
		m.numbers[secret] = len(m.numbers) + 1
	}
	out := []byte(keptPrefix.FindString(secret))
	filler := fmt.Sprintf("MASKED%d", m.numbers[secret])
	if strings.Trim(secret, "0123456789") == "" {
		return strings.Repeat("1", len(secret))
	}
	filler = filler[max(0, len(filler)-len(secret)+len(out)):]
	for len(out) < len(secret) {
		switch kept := layout.FindString(secret[len(out):]); {
		case kept != "" && len(secret) > 64:
			out = append(out, kept...)
		case filler != "":
			out, filler = append(out, filler[0]), filler[1:]
		default:
			out = append(out, 'x')
		}
	}
	return string(out)
}
