package redact

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	chunkBytes = 4 << 20
	pieceBytes = 512 << 10
	// tailBytes is how far from the end of a chunk or a piece it may be cut.
	tailBytes = 16 << 10
)

// Stream passes a text file through a function, some lines at a time, and writes the result in the
// file's own encoding. It reports false, having written nothing, for a file that is not text.
func Stream(w io.Writer, r io.Reader, each func(string) string) (isText bool, err error) {
	in := bufio.NewReader(r)
	start, _ := in.Peek(4096)
	for mark, order := range map[string]unicode.Endianness{"\xff\xfe": unicode.LittleEndian, "\xfe\xff": unicode.BigEndian} {
		if bytes.HasPrefix(start, []byte(mark)) {
			utf16 := unicode.UTF16(order, unicode.IgnoreBOM)
			// Raw numbers can start with the same two bytes, and decoding would change them.
			if !decodesToText(utf16, start) {
				return false, nil
			}
			encoded := transform.NewWriter(w, utf16.NewEncoder())
			err := copyLines(encoded, transform.NewReader(in, utf16.NewDecoder()), each)
			return true, errors.Join(err, encoded.Close())
		}
	}
	if bytes.IndexByte(start, 0) >= 0 {
		return false, nil
	}
	return true, copyLines(w, in, each)
}

// decodesToText judges a file's start, which may end inside a character.
func decodesToText(e encoding.Encoding, start []byte) bool {
	text, err := e.NewDecoder().Bytes(start)
	return err == nil && !bytes.ContainsAny(bytes.TrimSuffix(text, []byte("\ufffd")), "\x00\ufffd")
}

func copyLines(w io.Writer, r io.Reader, each func(string) string) error {
	return eachChunk(r, func(chunk string) error {
		_, err := io.WriteString(w, each(chunk))
		return err
	})
}

func eachChunk(r io.Reader, visit func(string) error) error {
	var pending bytes.Buffer
	for {
		_, err := io.CopyN(&pending, r, chunkBytes)
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return err
		}
		text := pending.String()
		if !last {
			text = text[:cutPoint(text)]
		}
		pending.Next(len(text))
		if err := visit(text); err != nil || last {
			return err
		}
	}
}

// cutPoint finds a position near a chunk's end where cutting it will not split a secret.
func cutPoint(chunk string) int {
	tail := len(chunk) - tailBytes
	if at := strings.LastIndex(chunk[tail:], "-----BEGIN"); at >= 0 {
		return tail + at
	}
	for _, separators := range []string{"\n\r", ",;|\t", " ", `"'<>[]{}`} {
		if at := strings.LastIndexAny(chunk[tail:], separators); at >= 0 {
			return tail + at + 1
		}
	}
	return len(chunk)
}
