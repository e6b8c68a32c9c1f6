package quotes

import (
	"bytes"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"unicode/utf8"
)

// A phrase is the hash of one, two or three tokens in a row.
type phrase uint64

const (
	fnvOffset = 14695981039346656037
	fnvPrime  = 1099511628211
)

func hashOf(token []byte, foldCase bool) phrase {
	hash := phrase(fnvOffset)
	for _, c := range token {
		if foldCase && c >= utf8.RuneSelf {
			return hashOf(bytes.ToLower(token), false)
		}
		if foldCase && 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		hash = (hash ^ phrase(c)) * fnvPrime
	}
	return hash
}

func (p phrase) then(next phrase) phrase { return (p<<7|p>>57)*fnvPrime ^ next }

func phraseOf(tokens []token, foldCase bool) phrase {
	p := hashOf([]byte(tokens[0].text), foldCase)
	for _, each := range tokens[1:] {
		p = p.then(hashOf([]byte(each.text), foldCase))
	}
	return p
}

const filterBits = 20

// search looks for phrases in files.
type search struct {
	foldCase bool
	// filter has a bit for each token of a wanted phrase. It avoids a map lookup for most of a file's tokens.
	filter [1 << filterBits / 8]byte
	wanted map[phrase]*atomic.Bool
}

func newSearch(foldCase bool) *search {
	return &search{foldCase: foldCase, wanted: map[phrase]*atomic.Bool{}}
}

func filterBit(p phrase) (index int, bit byte) {
	p ^= p >> 32
	return int(p>>3) & (1<<filterBits/8 - 1), 1 << (p & 7)
}

func (s *search) want(tokens []token) {
	for _, each := range tokens {
		index, bit := filterBit(hashOf([]byte(each.text), s.foldCase))
		s.filter[index] |= bit
	}
	if p := phraseOf(tokens, s.foldCase); s.wanted[p] == nil {
		s.wanted[p] = new(atomic.Bool)
	}
}

func (s *search) found(tokens []token) bool { return s.has(phraseOf(tokens, s.foldCase)) }

func (s *search) has(p phrase) bool {
	seen := s.wanted[p]
	return seen != nil && seen.Load()
}

func (s *search) note(p phrase) {
	if seen := s.wanted[p]; seen != nil && !seen.Load() {
		seen.Store(true)
	}
}

// reader passes each text in a file to a function. A file that cannot be read is skipped.
type reader func(name string, visit func(io.Reader))

const chunkBytes = 1 << 20

// scan reads files in parallel, up to limit bytes of each.
func (s *search) scan(files []string, read reader, limit int64) {
	if len(s.wanted) == 0 {
		return
	}
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(len(files), runtime.NumCPU()) {
		workers.Go(func() {
			buffer := make([]byte, chunkBytes)
			for at := next.Add(1) - 1; int(at) < len(files); at = next.Add(1) - 1 {
				read(files[at], func(text io.Reader) { s.scanStream(io.LimitReader(text, limit), buffer) })
			}
		})
	}
	workers.Wait()
}

func (s *search) scanStream(text io.Reader, buffer []byte) {
	const overlap = 256 // for a phrase that lies across two chunks
	for kept := 0; ; kept = copy(buffer, buffer[len(buffer)-overlap:]) {
		n, err := io.ReadFull(text, buffer[kept:])
		s.scanText(buffer[:kept+n])
		if err != nil {
			return
		}
	}
}

func (s *search) scanText(text []byte) {
	var last, lastTwo phrase
	for start, end := nextToken(text, 0); start < end; start, end = nextToken(text, end) {
		if end-start == 1 && end < len(text) && (text[end] == '"' || text[end] == '\'') && text[start] == 'f' {
			continue // an f-string's prefix, in a message that takes several lines
		}
		this := hashOf(text[start:end], s.foldCase)
		if index, bit := filterBit(this); s.filter[index]&bit == 0 {
			last, lastTwo = 0, 0
			continue
		}
		s.note(this)
		if lastTwo != 0 {
			s.note(lastTwo.then(this))
		}
		if last != 0 {
			lastTwo = last.then(this)
			s.note(lastTwo)
		}
		last = this
	}
}
