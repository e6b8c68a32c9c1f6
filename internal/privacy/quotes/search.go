package quotes

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxWordBytes = 256

// reader passes each text in a file to a function. A file that cannot be read has none.
type reader func(name string, visit func(io.Reader))

func readAll(name string, visit func(io.Reader)) {
	if file, err := os.Open(name); err == nil {
		defer file.Close()
		visit(file)
	}
}

// plainInside are the binary formats that keep their strings as they are. In any other, every short word comes up by chance.
var plainInside = strings.Fields(".db .sqlite .sqlite3 .pkl .pickle .joblib .h5 .hdf5 .feather .arrow .dta")

func readData(name string, visit func(io.Reader)) {
	switch ending := strings.ToLower(filepath.Ext(name)); {
	case slices.Contains(plainInside, ending):
		readAll(name, visit)
	case ending == ".xlsx" || ending == ".zip":
		readArchive(name, visit)
	case ending == ".gz":
		readAll(name, func(packed io.Reader) {
			if content, err := gzip.NewReader(packed); err == nil {
				visitText(content, visit)
			}
		})
	default:
		readAll(name, func(content io.Reader) { visitText(content, visit) })
	}
}

func readArchive(name string, visit func(io.Reader)) {
	archive, err := zip.OpenReader(name)
	if err != nil {
		return
	}
	defer archive.Close()
	for _, member := range archive.File {
		if content, err := member.Open(); err == nil {
			visitText(content, visit)
			_ = content.Close()
		}
	}
}

func visitText(content io.Reader, visit func(io.Reader)) {
	text := bufio.NewReader(transform.NewReader(content, utf.BOMOverride(encoding.Nop.NewDecoder())))
	if start, _ := text.Peek(4096); bytes.IndexByte(start, 0) < 0 {
		visit(text)
	}
}

// search returns the wanted words and pieces that the files hold.
func (s *Suspects) search(ctx context.Context, files []string, read reader) map[string]bool {
	seen := map[string]bool{}
	for _, name := range files {
		if len(seen) == len(s.wanted)+len(s.phrases) || ctx.Err() != nil {
			break
		}
		read(name, func(text io.Reader) {
			eachWord(ctx, io.TeeReader(text, &phraseFinder{phrases: s.phrases, seen: seen}), func(word []byte) { s.note(word, seen) })
		})
	}
	return seen
}

// phraseFinder notes the phrases in what is written to it.
type phraseFinder struct {
	phrases []string
	seen    map[string]bool
	// text starts with the end of the last write, which a phrase may lie across.
	text []byte
}

func (f *phraseFinder) Write(p []byte) (int, error) {
	f.text = append(f.text[:copy(f.text, f.text[max(0, len(f.text)-maxWordBytes):])], p...)
	for _, each := range f.phrases {
		if !f.seen[each] && bytes.Contains(f.text, []byte(each)) {
			f.seen[each] = true
		}
	}
	return len(p), nil
}

func (s *Suspects) note(word []byte, seen map[string]bool) {
	if len(word) < minLetters {
		return
	}
	if s.wanted[string(word)] != nil {
		seen[string(word)] = true
	}
	for _, start := range s.cut[string(word[:minLetters])] {
		if strings.HasPrefix(string(word), start) {
			seen[start] = true
		}
	}
}

// eachWord visits the words of a text and their pieces, in lower case. It is `word` and `piece` for gigabytes.
func eachWord(ctx context.Context, text io.Reader, visit func([]byte)) {
	in := bufio.NewReaderSize(text, 1<<16)
	current := make([]byte, 0, 2*maxWordBytes)
	pieceStart, previous := 0, ' '
	for count := 0; count%(1<<20) != 0 || ctx.Err() == nil; count++ {
		r, _, err := in.ReadRune()
		if err == nil && isInWord(r) && len(current) < maxWordBytes {
			if len(current) > 0 && (unicode.IsDigit(r) != unicode.IsDigit(previous) || unicode.IsUpper(r) && !unicode.IsUpper(previous)) {
				visit(current[pieceStart:])
				pieceStart = len(current)
			}
			current, previous = utf8.AppendRune(current, unicode.ToLower(r)), r
			continue
		}
		visit(current)
		if pieceStart > 0 {
			visit(current[pieceStart:])
		}
		current, pieceStart = current[:0], 0
		if err != nil {
			return
		}
	}
}

func isInWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsNumber(r) || r >= utf8.RuneSelf && unicode.IsMark(r)
}
