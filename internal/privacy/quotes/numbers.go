package quotes

import (
	"regexp"
	"slices"
	"strings"
)

// This file distinguishes sizes, positions and versions from the numbers in the data, by the words around them.

var (
	// A number is a size if it follows one of sizeWords within a few words, or comes right before one of countedWords.
	sizeWords = setOf(`shape shapes size sizes length lengths len dim dims dimension dimensions ndim axis axes rank unpack`)
	// After one of amountWords, one of countedThings names a size too, as in n_samples and "number of rows".
	countedThings = setOf(`samples features channels elements fields arguments rows columns classes`)
	amountWords   = setOf(`of n num in out mismatched min max`)
	// A size that is not in brackets comes right after its name, or after one of these.
	linkingWords = setOf(`and or not but to of from than vs is are was were be has have had got get saw found given expected expecting
		received requires required need needs implies aligned least most exactly`)
	countedWords = setOf(`row rows column columns sample samples feature features element elements item items values classes channels
		dimension dimensions dimensional argument arguments positional fields bytes bit bits tokens layers workers steps epochs
		iterations kb mb gb tb kib mib gib tib pib eib d`)
	// A position comes right after one of these.
	positionWords = setOf(`line column position char offset errno error status signal port pid epoch step iteration batch
		cell gpu cpu cuda device worker process node layer dtype`)
	// A small limit in a library's message comes right after one of these.
	limitWords = setOf(`base least most minimum maximum`)
	// "row" marks a position only after one of these, because a log may well print a row's values after that word.
	placeWords   = setOf(`at in on`)
	exitWords    = setOf(`exit error status return`)
	versionWords = setOf(`version versions release python cuda cudnn driver capability deprecated removed glibc glibcxx`)
	version      = regexp.MustCompile(`^\d{1,4}(\.\d{1,3}){1,3}$`)
)

const (
	// sizeReach and versionReach are how many words may separate a size or a version from the word that identifies it.
	sizeReach, versionReach = 5, 2
	// Any table contains numbers of up to smallDigits digits by coincidence.
	smallDigits = 3
)

// numberList is a range of consecutive number tokens, such as a shape, a date or a record. They are masked together or not at all.
type numberList struct{ from, to int }

func numberLists(tokens []token) (lists []numberList) {
	for i, each := range tokens {
		switch last := len(lists) - 1; {
		case !each.isNumber || each.exempt:
		case last >= 0 && lists[last].to == i && !endsShape(each.gap):
			lists[last].to++
		default:
			lists = append(lists, numberList{i, i + 1})
		}
	}
	return lists
}

// endsShape reports whether a gap closes a tuple and opens no other, as in "(2,) [47, 52]".
func endsShape(gap string) bool { return strings.Contains(gap, ")") && !strings.ContainsAny(gap, "(=") }

// withContext returns a list and the word before it, as one phrase.
func (l numberList) withContext(tokens []token) phrase {
	return phraseOf(tokens[max(0, l.from-1):l.to], false)
}

// maskNumbers decides which of a line's numbers to mask. Its words must already be decided.
func (m *Masker) maskNumbers(l *line) {
	sizeEnd := -1
	var coincidences [][]token
	for _, list := range numberLists(l.tokens) {
		numbers := l.tokens[list.from:list.to]
		isSize := m.isSize(l.tokens, list, sizeEnd)
		if isSize {
			sizeEnd = list.to
		}
		keep := isSize || m.isPosition(l.tokens, list) || m.isVersion(l.tokens, list) || m.isLibraryNumber(l.tokens, list) ||
			!slices.ContainsFunc(numbers, func(t token) bool { return !m.isPublicNumber(t, l.compared) })
		isChecked := !keep && m.checked[list.withContext(l.tokens)]
		if isChecked && !slices.ContainsFunc(numbers, func(t token) bool { return !m.data.found([]token{t}) }) {
			coincidences = append(coincidences, numbers)
		}
		setMasked(numbers, !keep && !isChecked)
	}
	// If the line has other data, it is a record, and the synthetic data may have matched one of its real values by coincidence.
	if slices.ContainsFunc(l.tokens, func(t token) bool { return t.masked }) {
		for _, numbers := range coincidences {
			setMasked(numbers, true)
		}
	}
}

func setMasked(tokens []token, masked bool) {
	for i := range tokens {
		tokens[i].masked = masked
	}
}

func (m *Masker) isPublicNumber(t token, compared bool) bool {
	return m.sources.NoInput || t.text == "0" || t.text == "1" || m.sources.Public.sizes[t.text] || m.included.found([]token{t}) || !compared && m.sources.Public.has(t.text)
}

// mayCount reports whether numbers can be sizes or positions: they are integers, are not a date, and no long one is found in the data.
func (m *Masker) mayCount(numbers []token) bool {
	return !slices.ContainsFunc(numbers, func(t token) bool {
		isDate := t.gap == "-" && t.text[0] == '0' || t.gap == "/" && len(numbers) > 2
		return !isInteger(t.text) || isDate || len(t.text) > smallDigits && !m.sources.Public.sizes[t.text] && m.data.found([]token{t})
	})
}

// contextWord returns a word in lower case, or "" if it cannot identify a number because it is data or names a field of the data.
func (m *Masker) contextWord(tokens []token, at int) string {
	if at < 0 || at >= len(tokens) || tokens[at].masked {
		return ""
	}
	word := strings.ToLower(tokens[at].text)
	isKey := at+1 < len(tokens) && strings.ContainsAny(tokens[at+1].gap, `'"`)
	if isKey || m.sources.Public.columns[word] {
		return ""
	}
	return word
}

// isSize reports whether a list is a size or a shape.
// sizeEnd is where the line's previous size ended, because "and 4" or "but got 4" after a size is another size.
func (m *Masker) isSize(tokens []token, list numberList, sizeEnd int) bool {
	numbers := tokens[list.from:list.to]
	if next := m.contextWord(tokens, list.to); len(numbers) == 1 && countedWords[next] && len(tokens[list.to].gap) == 1 {
		return strings.HasSuffix(next, "b") || m.mayCount(numbers)
	}
	gap := numbers[0].gap
	isArray := slices.ContainsFunc(numbers[1:], func(t token) bool { return strings.TrimSpace(t.gap) == "" }) // numpy prints values with no commas
	if !m.mayCount(numbers) || isArray || list.from == sizeEnd || strings.HasSuffix(gap, "'") || strings.HasSuffix(gap, `"`) {
		return false
	}
	// A name that is joined to a number identifies it, as in array([47]), age=47 and Size([8, 3]).
	isJoined, inBrackets := strings.HasPrefix(gap, "(") || strings.HasPrefix(gap, "="), strings.ContainsAny(gap, "([") || m.contextWord(tokens, list.from-1) == "none"
	if isNamed := m.namesSize(tokens, list.from-1); isNamed || isJoined || !inBrackets && !linkingWords[m.contextWord(tokens, list.from-1)] {
		return isNamed
	}
	reach := sizeReach
	if !inBrackets && slices.ContainsFunc(numbers, func(t token) bool { return len(t.text) > smallDigits }) {
		reach = 1
	}
	for at := list.from - 1; at >= max(0, list.from-1-reach) && !tokens[at].masked && !m.sources.Public.columns[strings.ToLower(tokens[at].text)]; at-- {
		// The counted values may come next, as in "2 values: [47, 52]".
		if at == sizeEnd && countedWords[m.contextWord(tokens, at)] && (inBrackets || len(numbers) > 1) {
			return false
		}
		if at+1 == sizeEnd || m.namesSize(tokens, at) {
			return true
		}
	}
	return false
}

func (m *Masker) namesSize(tokens []token, at int) bool {
	word := m.contextWord(tokens, at)
	return sizeWords[word] || strings.HasSuffix(word, "shape") || countedThings[word] && amountWords[m.contextWord(tokens, at-1)]
}

func (m *Masker) isPosition(tokens []token, list numberList) bool {
	numbers, before := tokens[list.from:list.to], m.contextWord(tokens, list.from-1)
	isFraction := len(numbers) == 2 && numbers[1].gap == "/" // epoch 3/10
	if len(numbers) > 1 && !isFraction || !m.mayCount(numbers) {
		return false
	}
	switch numbers[0].gap {
	case "_": // a layer or function name that its library has numbered
		return list.from > 0 && m.inLibraries(tokens[list.from-1:list.from]) && !m.data.found(tokens[list.from-1:list.to]) && !tokens[list.from-1].masked &&
			(len(numbers[0].text) <= smallDigits || m.inLibraryPhrase(tokens, list.from-1, 2))
	case ": ":
		return positionWords[before] && len(numbers[0].text) <= smallDigits
	case " ", "=", ":":
		return positionWords[before] || before == "row" && placeWords[m.contextWord(tokens, list.from-2)] || limitWords[before] && len(numbers[0].text) <= smallDigits || before == "code" && exitWords[m.contextWord(tokens, list.from-2)]
	}
	return false
}

func (m *Masker) isVersion(tokens []token, list numberList) bool {
	numbers := tokens[list.from:list.to]
	if slices.ContainsFunc(numbers, func(t token) bool { return !version.MatchString(t.text) || m.data.found([]token{t}) }) {
		return false
	}
	for at := list.from - 1; at >= list.from-1-versionReach; at-- {
		if word := m.contextWord(tokens, at); versionWords[word] || m.sources.Public.packages[word] {
			return true
		}
	}
	// A date written with dots has a four-digit year or a leading zero, so it does not match.
	return len(numbers) == 1 && release.MatchString(numbers[0].text)
}

var release = regexp.MustCompile(`^(\d|1\d)\.(0|[1-9]\d?)\.(0|[1-9]\d?)$`)

// isLibraryNumber reports whether a library's own text has a number, with two of the words around it.
func (m *Masker) isLibraryNumber(tokens []token, list numberList) bool {
	return list.to-list.from == 1 && m.inLibraryPhrase(tokens, list.from, 3)
}
