package quotes

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"debug/elf"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// This file extracts the text from libraries and from data files.

func readAll(name string, visit func(io.Reader)) {
	if file, err := os.Open(name); err == nil {
		defer file.Close()
		visit(file)
	}
}

// readLibrary reads the text that a module or a native library can print.
func readLibrary(name string, visit func(io.Reader)) {
	if filepath.Ext(name) == ".py" {
		source, _ := os.ReadFile(name)
		visit(bytes.NewReader(withoutDocumentation(source)))
		return
	}
	library, err := elf.Open(name)
	if err != nil { // not an ELF file
		readAll(name, func(content io.Reader) { visit(textOf(content)) })
		return
	}
	defer library.Close()
	if constants := library.Section(".rodata"); constants != nil {
		visit(textOf(constants.Open()))
	}
}

func textOf(binary io.Reader) io.Reader { return bufio.NewReaderSize(printable{binary}, 64<<10) }

// printable reads the runs of ASCII text in a binary file, each with the byte that ends it. The other bytes form words only by coincidence.
type printable struct{ content io.Reader }

var isPrintable = func() (table [256]bool) {
	for c := range table {
		table[c] = ' ' <= c && c <= '~' || c == '\n'
	}
	return table
}()

func (p printable) Read(buffer []byte) (int, error) {
	const shortest = 4
	n, err := p.content.Read(buffer)
	kept := 0
	for start := 0; start+shortest <= n; {
		if !isPrintable[buffer[start+shortest-1]] { // no run fits before it
			start += shortest
			continue
		}
		end := start
		for end < n && isPrintable[buffer[end]] {
			end++
		}
		if end-start >= shortest {
			kept += copy(buffer[kept:], buffer[start:min(end+1, n)])
		}
		start = end + 1
	}
	return kept, err
}

// withoutDocumentation removes a source's docstrings and comment lines in place. Their examples are full of names and places.
func withoutDocumentation(source []byte) []byte {
	kept, afterColon := source[:0], true
	for rest := source; len(rest) > 0; {
		length := bytes.IndexByte(rest, '\n') + 1
		if length == 0 {
			length = len(rest)
		}
		code := bytes.TrimSpace(rest[:length])
		opening := bytes.TrimPrefix(code, []byte("r"))
		switch {
		case len(code) == 0 || code[0] == '#':
		case afterColon && (bytes.HasPrefix(opening, []byte(`"""`)) || bytes.HasPrefix(opening, []byte(`'''`))):
			quotes := opening[:3]
			inside := bytes.Index(rest, quotes) + len(quotes)
			length, afterColon = inside+bytes.Index(rest[inside:], quotes)+len(quotes), false
		default:
			afterColon = code[len(code)-1] == ':' || bytes.Contains(code, []byte(":  #"))
			kept = append(kept, rest[:length]...)
		}
		rest = rest[min(length, len(rest)):]
	}
	return kept
}

// plainInside are the binary formats that store strings uncompressed. In other binary formats, every short word occurs by coincidence.
var plainInside = strings.Fields(".db .sqlite .sqlite3 .duckdb .pkl .pickle .joblib .h5 .hdf5 .feather .arrow .dta")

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
	text := bufio.NewReader(transform.NewReader(content, unicode.BOMOverride(encoding.Nop.NewDecoder())))
	if start, _ := text.Peek(4096); bytes.IndexByte(start, 0) < 0 {
		visit(text)
	}
}
