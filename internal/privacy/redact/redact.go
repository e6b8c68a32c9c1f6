// Package redact masks secrets, personal identifiers, home folders and names.
//
// A secret gets the same placeholder wherever it appears, of the same length and form, so that masked
// code still finds its masked dictionary keys and files, and still fails as it did.
package redact

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/schemas"
)

// Home replaces every home folder. A replay maps it to a folder in its scratch space.
const Home = "/home/user"

// Identity is the user and the machine whose names are masked.
type Identity struct {
	Home, Host string
	Users      []string
}

// Masker masks text. Pass all text to the Learn methods first, so that a secret that is recognised in one place
// is also masked where nothing else identifies it as a secret.
type Masker struct {
	homes   *regexp.Regexp
	home    string
	host    string
	users   []string
	known   map[string]secret
	phrases map[phrase]bool
	// names are the code's identifiers, and options are its dictionary keys and option values.
	// Masking either would change what the code does.
	names, options map[string]bool
	candidates     stringSet
	// public are the candidates that have been shown not to be private.
	public map[string]bool
	// numbers assigns placeholder numbers to secrets, and identifiers to personal identifiers.
	numbers, identifiers numbering
	counts               map[string]int
}

// commonNames are accounts that identify nobody, and people's names that libraries use as options.
var commonNames = strings.Fields(`root user admin ubuntu debian jovyan runner colab kaggle vscode python jupyter postgres nobody
		test guest data main model train docker conda linux localhost default system ec2-user sagemaker-user nvidia
		adam xavier glorot kaiming newton pearson kendall pascal turing ampere volta tesla hopper huber fisher nesterov`)

// New returns a Masker for one person's machine.
func New(id Identity) *Masker {
	homes := `(?:/home|/Users|[A-Za-z]:[\\/]+(?i:Users))[\\/]+[\pL\pN_][\pL\pN_.@-]*`
	if home := strings.TrimRight(id.Home, `/\`); len(home) > 3 && home != "/tmp" {
		homes = strings.ReplaceAll(regexp.QuoteMeta(home), `\\`, `[\\/]+`) + `(?:[\pL\pN_.-]*)|` + homes
	}
	m := &Masker{
		homes: regexp.MustCompile(homes), known: map[string]secret{}, phrases: map[phrase]bool{},
		names: map[string]bool{}, options: map[string]bool{}, public: map[string]bool{},
		numbers: numbering{}, identifiers: numbering{}, counts: map[string]int{},
	}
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

// Text masks prose: a log, a message or a cell as it was typed.
func (m *Masker) Text(text string) string {
	return m.replace(text, m.findAsProse(text))
}

// Data masks what the code reads, such as a path, so that it agrees with the masked code.
func (m *Masker) Data(text string) string {
	return m.replace(text, append(m.findAsData(text), m.findLearned(text)...))
}

// Included masks a part of a file that the user chose to share. Its random ids and personal identifiers are kept.
func (m *Masker) Included(text string) string { return m.replace(text, inPieces(text, m.findAsData)) }

// Masked returns how many values of each kind have been replaced so far.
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

func (m *Masker) replace(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortStableFunc(spans, func(a, b span) int {
		return cmp.Or(a.start-b.start, b.end-a.end, a.vagueness()-b.vagueness(), strings.Compare(a.what, b.what))
	})
	var out strings.Builder
	done := 0
	for _, s := range spans {
		if s.end <= done {
			continue
		}
		s.start = max(s.start, done)
		out.WriteString(text[done:s.start])
		other := m.replacement(s.what, text[s.start:s.end])
		m.public[other] = true // some texts are masked twice
		out.WriteString(other)
		m.counts[s.what]++
		done = s.end
	}
	return out.String() + text[done:]
}
