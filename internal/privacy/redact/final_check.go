package redact

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// This file is the final check for secrets in anything that is written or sent. It does not rely on masking having worked.

// ErrUnmaskedSecret means that a recognised secret is still in something that was about to be written or sent.
var ErrUnmaskedSecret = errors.New("a secret could not be masked")

// Check returns ErrSurvives if a text contains a known secret, or a secret of a known format. place names the text in the error.
func (m *Masker) Check(place, text string) error {
	find := func(piece string) []span { return append(m.findKnown(piece, everywhere), scan(piece, formRules())...) }
	if spans := inPieces(text, find); len(spans) > 0 {
		return fmt.Errorf("%w in %s (%s)", ErrUnmaskedSecret, place, spans[0].what)
	}
	return nil
}

// CheckStream is like Check, for the content of a text or binary file.
func (m *Masker) CheckStream(place string, content io.Reader) error {
	return eachChunk(content, func(chunk string) error { return m.Check(place, textIn(chunk)) })
}

// textIn returns the runs of text in binary data, one per line.
// It drops the zero bytes between the letters of UTF-16 and of UTF-32, which numpy uses for strings. Text is returned unchanged.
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

// lastBinaryByte advances from a binary byte to the last binary byte before a run of text with the given number of letters.
// It checks the far end of each window first, so it skips most bytes.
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

// HasSecret reports whether a file contains a secret, whether or not masking could replace it. It is true for a file that cannot be read.
func (m *Masker) HasSecret(name string) bool {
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
			return ErrUnmaskedSecret
		}
		return nil
	}) != nil
}
