package redact

import (
	"slices"
	"strings"
)

// stringSet finds any number of strings in one pass over a text. The zero value is empty.
type stringSet struct {
	// kinds maps each string to its kind.
	kinds map[string]string
	// lengths maps each prefix to the lengths of the strings that start with it. filter has a bit for the hash of each prefix.
	lengths map[uint64][]int
	filter  []uint64
}

const (
	startBytes = 6
	filterBits = 20
)

// shiftIn adds a byte to the last few, and returns them with their hash.
func shiftIn(start uint64, c byte) (next, hash uint64) {
	next = (start<<8 | uint64(c)) & (1<<(8*startBytes) - 1)
	return next, next * 0x9e3779b97f4a7c15 >> (64 - filterBits)
}

// add adds a string, which must be at least startBytes long.
func (set *stringSet) add(value, kind string) {
	if set.kinds == nil {
		*set = stringSet{kinds: map[string]string{}, lengths: map[uint64][]int{}, filter: make([]uint64, 1<<filterBits/64)}
	}
	var start, hash uint64
	for _, c := range []byte(value[:startBytes]) {
		start, hash = shiftIn(start, c)
	}
	set.kinds[strings.Clone(value)] = kind
	set.filter[hash/64] |= 1 << (hash % 64)
	if !slices.Contains(set.lengths[start], len(value)) {
		set.lengths[start] = append(set.lengths[start], len(value))
	}
}

func (set *stringSet) find(text string) (spans []span) {
	if set.kinds == nil {
		return nil
	}
	var start, hash uint64
	for i := range len(text) {
		if start, hash = shiftIn(start, text[i]); set.filter[hash/64]&(1<<(hash%64)) == 0 {
			continue
		}
		from := i + 1 - startBytes
		for _, length := range set.lengths[start] {
			if from+length <= len(text) && set.kinds[text[from:from+length]] != "" {
				spans = append(spans, span{start: from, end: from + length, what: set.kinds[text[from:from+length]]})
			}
		}
	}
	return spans
}
