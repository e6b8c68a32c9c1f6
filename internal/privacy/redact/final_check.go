package redact

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// This file is the last look at what goes out. It trusts nothing that masking has done.

// ErrSurvives means that a recognised secret is still in something that was about to go out.
var ErrSurvives = errors.New("a secret could not be masked")

// Check returns ErrSurvives if a text holds a known secret, or one of a known form. The place is for the error.
func (m *Masker) Check(place, text string) error {
	find := func(piece string) []span { return append(m.findKnown(piece, everywhere), scan(piece, formRules())...) }
	if spans := inPieces(text, find); len(spans) > 0 {
		return fmt.Errorf("%w in %s (%s)", ErrSurvives, place, spans[0].what)
	}
	return nil
}

// CheckStream is Check for a file's content, be it text or not.
func (m *Masker) CheckStream(place string, content io.Reader) error {
	return eachChunk(content, func(chunk string) error { return m.Check(place, textIn(chunk)) })
}

// textIn returns the runs of text in binary data, a line each. The zeros between the letters of
// UTF-16 and UTF-32, in which numpy keeps its strings, are left out. Text comes back as it is.
func textIn(chunk string) string {
	if !strings.Contains(chunk, "\x00") {
		return chunk
	}
	const shortest = 6
	text := make([]byte, len(chunk)+1)
	start, end, zeros := 0, 0, 0
	for i := 0; i < len(chunk); i++ {
		c := chunk[i]
		if c == 0 {
			zeros++
			continue
		}
		isText := ' ' <= c && c <= '~'
		if !isText || zeros == 2 || zeros > 3 {
			if end-start >= shortest {
				text[end] = '\n'
				start = end + 1
			}
			end = start
		}
		if isText {
			text[end] = c
			end++
		} else {
			i = lastBinaryByte(chunk, i, shortest)
		}
		zeros = 0
	}
	return string(text[:end])
}

var isBinary = func() (table [256]bool) {
	for c := range table {
		table[c] = c != 0 && (c < ' ' || c > '~')
	}
	return table
}()

// lastBinaryByte goes on from a binary byte to the last one before a place with room for so many letters.
// It looks backwards from the far end, and so passes over most bytes.
func lastBinaryByte(chunk string, at, letters int) int {
	for at+letters < len(chunk) {
		next := at + letters
		for !isBinary[chunk[next]] {
			next--
		}
		if next == at {
			break
		}
		at = next
	}
	return at
}

// Holds reports whether a file has a secret in it, masked or not. One that cannot be read may have.
func (m *Masker) Holds(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return true
	}
	defer file.Close()
	first := true
	return eachChunk(file, func(chunk string) error {
		chunk = textIn(chunk)
		isSmall := first && len(chunk) < pieceBytes
		first = false
		spans := inPieces(chunk, func(piece string) []span { return append(m.findKnown(piece, asWord), m.scan(piece)...) })
		if isSmall {
			spans = slices.Concat(spans, scanSettings(chunk))
		}
		if len(spans) > 0 {
			return ErrSurvives
		}
		return nil
	}) != nil
}
