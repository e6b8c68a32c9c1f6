package quotes

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// This file makes up names for the files that are named after data.

// Renamed is a path whose name contained data.
type Renamed struct {
	// Masked is a replacement path that the code can list and open. Pattern is a glob that matches the real path.
	Real, Masked, Pattern string
}

var fileEnding = regexp.MustCompile(`(\.[A-Za-z][a-z0-9]{0,10})?(\.(gz|bz2|xz|zst|zip))?$|\.[A-Z0-9]{3,4}$`)

var beforeWildcard = regexp.MustCompile(`([\pL\pN]+)[*?\[]`)

func splitEnding(name string) (stem, ending string) {
	ending = fileEnding.FindString(name)
	return strings.TrimSuffix(name, ending), ending
}

// MaskPaths returns a replacement for each path that has data in the name of the file or of a folder. literals are the code's string
// literals, whose words are kept because the code may use them to select files from a listing. lists reports whether the code lists
// folders. If it does not, a number that is not found in the data must have been computed, and is kept.
func MaskPaths(sources Sources, paths, literals []string, lists bool) (renamed []Renamed) {
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	var stems []Text
	for _, each := range paths {
		for name := range strings.SplitSeq(each, "/") {
			stem, _ := splitEnding(name)
			stems = append(stems, Text{Value: stem})
		}
	}
	r := renamer{masker: NewMasker(sources, stems...), lists: lists, inCode: map[string]bool{}, done: map[string]Renamed{}, taken: map[string]bool{}}
	for _, literal := range literals {
		if !strings.Contains(literal, " ") {
			addTokens(r.inCode, literal)
			for _, parts := range beforeWildcard.FindAllStringSubmatch(literal, -1) {
				r.prefixes = append(r.prefixes, parts[1])
			}
		}
	}
	for _, each := range paths {
		if other := r.rename(each); other.Masked != each {
			renamed = append(renamed, other)
		}
	}
	return renamed
}

type renamer struct {
	masker *Masker
	lists  bool
	inCode map[string]bool
	// prefixes are the word prefixes that the code's glob patterns match.
	prefixes []string
	// done holds each path renamed so far, so that a folder always gets the same name.
	done  map[string]Renamed
	taken map[string]bool
}

func (r renamer) rename(original string) Renamed {
	if original == "." || original == "/" {
		return Renamed{Real: original, Masked: original, Pattern: original}
	}
	if known, ok := r.done[original]; ok {
		return known
	}
	folder, name := r.rename(path.Dir(original)), path.Base(original)
	other := Renamed{Real: original, Masked: path.Join(folder.Masked, name), Pattern: path.Join(folder.Pattern, name)}
	stem, ending := splitEnding(name)
	if l := r.masker.lines[Text{Value: stem}]; l != nil && r.isData(l.tokens) {
		// The paths are sorted, so the made-up names sort in the same order.
		for n := len(r.taken); ; n++ {
			masked, pattern := r.madeUp(l, n)
			other.Masked, other.Pattern = path.Join(folder.Masked, masked+ending), path.Join(folder.Pattern, pattern+ending)
			if !r.taken[other.Masked] && other.Masked != original {
				break
			}
		}
		r.taken[other.Masked] = true
	}
	r.done[original] = other
	return other
}

// maxCounterDigits is the length of a year or of a shard's number.
const maxCounterDigits = 4

func (r renamer) isData(tokens []token) bool {
	if slices.ContainsFunc(tokens, func(t token) bool { return t.masked && !t.isNumber && !r.isCounted(t.text) }) {
		return true
	}
	return slices.ContainsFunc(numberLists(tokens), func(list numberList) bool {
		digits, inData := 0, false
		for i := list.from; i < list.to; i++ {
			digits += len(tokens[i].text)
			inData = inData || len(tokens[i].text) > maxCounterDigits && r.masker.data.found(tokens[i:i+1])
		}
		return tokens[list.from].masked && digits > maxCounterDigits && (r.lists || inData)
	})
}

// isCounted reports whether a word is a word from the code followed by a short number, such as fold3.
func (r renamer) isCounted(word string) bool {
	stem := strings.TrimRight(word, "0123456789")
	return stem != word && len(word)-len(stem) <= maxCounterDigits && r.masker.sources.Public.has(stem)
}

// madeUp returns the nth name with the same form as a real name, and a glob for such names. A date is replaced with a valid date.
func (r renamer) madeUp(l *line, n int) (masked, pattern string) {
	last := slices.IndexFunc(l.tokens, func(t token) bool { return !t.isNumber && !r.inCode[t.text] })
	for i, t := range slices.Backward(l.tokens) {
		if last < 0 && (t.masked || !r.inCode[t.text]) {
			last = i
		}
	}
	for i, t := range l.tokens {
		masked, pattern = masked+t.gap, pattern+t.gap
		count := 0
		if i == last { // only this part varies between the names
			count = n
		}
		if r.inCode[t.text] && i != last {
			masked, pattern = masked+t.text, pattern+t.text
			continue
		}
		prefix := ""
		for _, each := range r.prefixes {
			if len(each) > len(prefix) && len(each) < len(t.text) && strings.HasPrefix(t.text, each) {
				prefix = each
			}
		}
		masked, pattern = masked+prefix+madeUpPart(t.text[len(prefix):], count), pattern+prefix+"*"
	}
	return masked + l.rest, pattern + l.rest
}

// madeUpPart returns the nth word or number in place of a real one. A number keeps its length, and can still be read as part of a date.
func madeUpPart(original string, n int) string {
	if !isInteger(original) {
		return MadeUp(textSeries, 1000+n) // all the same length, so that they sort
	}
	first := 1
	switch len(original) {
	case len("2000"):
		first = 2000
	case len("20000101"):
		first = 20000101
	}
	return fmt.Sprintf("%0*d", len(original), first+n)
}
