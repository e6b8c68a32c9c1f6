// Package quotes masks the data that a message, a log or a name quotes.
//
// Searching for the data is not enough, because code derives new values and native code reads data without being recorded. So every word
// and number is masked unless there is evidence that it is not data: the bundle contains it anyway, a library contains it, a run on
// synthetic data printed it too, or it is a size, a position or a version.
package quotes

import (
	"slices"
	"strings"
	"time"
	"unicode"
)

// Sources are the evidence of where the words of a text come from. All files are local paths.
type Sources struct {
	Public *Public
	// Included are the files that the user has put in the bundle.
	Included []string
	// Nearby are the modules of the packages in the traceback. Libraries are the other
	// modules and the native libraries, in groups, the likeliest first.
	Nearby    []string
	Libraries [][]string
	// Data are the known data files. They are used only to overrule weak evidence.
	Data []string
	// Checked is the output of a run that could not read the data.
	Checked string
	// NoInput means that the code had no input data, so it computed all of its numbers.
	NoInput bool
	// Started is when the code began to run.
	Started time.Time
}

// Text is a text to mask.
type Text struct {
	Value string
	// Compared means that Sources.Checked contains the same message, so any word that differs is data.
	Compared bool
}

// Only this much of each file is read.
const (
	maxLibraryBytes = 256 << 20
	maxDataBytes    = 16 << 20
)

// line is one line of a text.
type line struct {
	tokens   []token
	rest     string
	compared bool
}

// Masker masks the texts that it was made for. Equal values get the same placeholder in all of them.
type Masker struct {
	sources                           Sources
	included, nearby, libraries, data *search
	// checked has the words of Sources.Checked, and its lists of numbers.
	checked      map[phrase]bool
	lines        map[Text]*line
	placeholders map[string]string
	counts       map[string]int
}

// NewMasker reads as many of the sources as it needs to decide what to mask in the texts.
func NewMasker(sources Sources, texts ...Text) *Masker {
	m := &Masker{
		sources: sources, included: newSearch(false), nearby: newSearch(false), libraries: newSearch(false), data: newSearch(true),
		checked: map[phrase]bool{}, lines: map[Text]*line{}, placeholders: map[string]string{}, counts: map[string]int{},
	}
	m.learnChecked()
	var open []*line
	for _, text := range texts {
		for each := range strings.Lines(text.Value) {
			if key := (Text{each, text.Compared}); m.lines[key] == nil {
				m.lines[key] = m.newLine(key)
				open = append(open, m.lines[key])
			}
		}
	}
	// A long number may look like a size until it is found in the data.
	open = slices.DeleteFunc(open, func(l *line) bool { return !m.decide(l) && !slices.ContainsFunc(l.tokens, m.isDoubtful) })
	for _, l := range open {
		m.wantEvidence(l)
	}
	m.included.scan(sources.Included, readData, maxDataBytes)
	m.data.scan(sources.Data, readData, maxDataBytes)
	m.nearby.scan(sources.Nearby, readLibrary, maxLibraryBytes)
	for _, files := range append(slices.Clone(sources.Libraries), nil) {
		if open = slices.DeleteFunc(open, func(l *line) bool { return !m.decide(l) }); len(open) == 0 {
			break
		}
		m.libraries.scan(files, readLibrary, maxLibraryBytes)
	}
	return m
}

func (m *Masker) newLine(text Text) *line {
	l := &line{compared: text.Compared}
	l.tokens, l.rest = tokenize(text.Value)
	markExempt(text.Value, l.tokens, m.sources.Started)
	return l
}

func (m *Masker) learnChecked() {
	for each := range strings.Lines(m.sources.Checked) {
		tokens := m.newLine(Text{Value: each}).tokens
		for i, t := range tokens {
			if !t.isNumber {
				m.checked[phraseOf(tokens[i:i+1], false)] = true
			}
		}
		for _, list := range numberLists(tokens) {
			m.checked[list.withContext(tokens)] = true
		}
	}
}

func (m *Masker) isDoubtful(t token) bool {
	return t.isNumber && !t.exempt && (len(t.text) > smallDigits || !isInteger(t.text)) && !m.isPublicNumber(t, true)
}

// wantEvidence registers the phrases to search for: each token, and each pair or triple with at most one number.
func (m *Masker) wantEvidence(l *line) {
	for from := range l.tokens {
		numbers := 0
		for to := from + 1; to <= min(from+3, len(l.tokens)); to++ {
			if l.tokens[to-1].isNumber {
				numbers++
			}
			if numbers > 1 {
				break
			}
			tokens := l.tokens[from:to]
			m.data.want(tokens)
			if len(tokens) == 1 {
				m.included.want(tokens)
			}
			if numbers < len(tokens) {
				m.nearby.want(tokens)
				m.libraries.want(tokens)
			}
		}
	}
}

// decide marks the tokens to mask according to the evidence so far, and reports whether there are any.
func (m *Masker) decide(l *line) bool {
	alone := make([]bool, len(l.tokens))
	for i := range l.tokens {
		t := &l.tokens[i]
		switch {
		case t.exempt || t.isNumber || m.isPublicWord(*t) || m.inLibraryPhrase(l.tokens, i, 3):
			t.masked = false
		case m.checked[phraseOf(l.tokens[i:i+1], false)]:
			t.masked, alone[i] = false, m.data.found(l.tokens[i:i+1]) // such as the month of a date
		case l.compared || m.data.found(l.tokens[i:i+1]):
			t.masked = true
		case m.inLibraryPhrase(l.tokens, i, 2):
			t.masked = false
		default:
			alone[i] = m.isLibraryWord(*t)
			t.masked = !alone[i]
		}
	}
	m.maskNumbers(l)
	// Libraries contain many names by coincidence. Next to a masked word, such a name is treated as part of the same value.
	for i := 1; i < len(l.tokens); i++ {
		l.tokens[i].masked = l.tokens[i].masked || alone[i] && continuesMasked(l.tokens[i-1], l.tokens[i].gap)
	}
	for i := len(l.tokens) - 2; i >= 0; i-- {
		l.tokens[i].masked = l.tokens[i].masked || alone[i] && continuesMasked(l.tokens[i+1], l.tokens[i+1].gap)
	}
	if !l.compared && m.isPlainSentence(l.tokens) {
		for i := range l.tokens {
			l.tokens[i].masked = false
		}
	}
	return slices.ContainsFunc(l.tokens, func(t token) bool { return t.masked })
}

// isPlainSentence reports whether the only unexplained tokens in a line are unquoted lower-case words that some library contains.
func (m *Masker) isPlainSentence(tokens []token) bool {
	const leastExplained, shortest = 3, 4
	explained := 0
	for i, t := range tokens {
		word := tokens[i : i+1]
		switch {
		case !t.masked && !t.isNumber:
			explained++
		case t.masked && (t.isNumber || len(t.text) < shortest || t.text != strings.ToLower(t.text) || strings.Trim(t.gap, " ") != ""):
			return false
		case t.masked && (!m.inLibraries(word) || m.data.found(word)):
			return false
		}
	}
	return explained >= leastExplained
}

func continuesMasked(neighbour token, gap string) bool { return neighbour.masked && joinsValue(gap) }

func joinsValue(gap string) bool { return len(gap) == 1 && strings.ContainsAny(gap, " .-_@'") }

func (m *Masker) isPublicWord(t token) bool {
	word := []token{t}
	return m.sources.Public.has(t.text) || m.included.found(word) || isCommon(t.text) || strings.HasPrefix(t.text, "zq")
}

func (m *Masker) inLibraries(tokens []token) bool {
	p := phraseOf(tokens, false)
	return m.nearby.has(p) || m.libraries.has(p)
}

// inLibraryPhrase reports whether a token is part of a phrase of the given length that is in a library and not in the data.
func (m *Masker) inLibraryPhrase(tokens []token, at, length int) bool {
	for from := max(0, at-length+1); from <= at && from+length <= len(tokens); from++ {
		if each := tokens[from : from+length]; m.inLibraries(each) && !m.data.found(each) {
			return true
		}
	}
	return false
}

// isLibraryWord reports whether a single word can be attributed to a library: an identifier such as FutureWarning or
// conv2d from any library, or a plain word from a library in the traceback.
func (m *Masker) isLibraryWord(t token) bool {
	const minPlain, minIdentifier = 4, 5
	isIdentifier := strings.ContainsFunc(t.text[1:], func(r rune) bool { return unicode.IsUpper(r) || unicode.IsDigit(r) }) &&
		strings.ContainsFunc(t.text, unicode.IsLower)
	return len(t.text) >= minPlain && m.nearby.found([]token{t}) || len(t.text) >= minIdentifier && isIdentifier && m.libraries.found([]token{t})
}
