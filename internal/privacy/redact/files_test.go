package redact

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
)

func wide(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestStreamKeepsTheEncoding(t *testing.T) {
	const text, masked = "é😀 /home/other\r\n", "é😀 /home/user\r\n"
	long := strings.Repeat("😀", 2000) // the sample of the file's start ends inside one of these
	for _, c := range []struct {
		name, in, want string
		isText         bool
	}{
		{"empty", "", "", true},
		{"UTF-8", text, masked, true},
		{"Latin-1", "\xe9 /home/other", "\xe9 /home/user", true},
		{"UTF-16LE", wide(binary.LittleEndian, text), wide(binary.LittleEndian, masked), true},
		{"UTF-16BE", wide(binary.BigEndian, long+text), wide(binary.BigEndian, long+masked), true},
		{"binary", "\x93NUMPY\x01\x00 /home/other", "", false},
		{"numbers that start like UTF-16", "\xff\xfe\x01\xd8\x07\x01\x02\x01", "", false},
		{"UTF-32", "\xff\xfe\x00\x00a\x00\x00\x00", "", false},
	} {
		var out strings.Builder
		isText, err := Stream(&out, strings.NewReader(c.in), New(Identity{}).Included)
		if err != nil || isText != c.isText || out.String() != c.want {
			t.Errorf("%s: got %.60q, %t, %v; want %.60q, %t", c.name, out.String(), isText, err, c.want, c.isText)
		}
	}
}

func TestStreamMasksAcrossChunks(t *testing.T) {
	token := "hf_" + fake(base62, 34)
	for _, c := range []struct{ separator, secret string }{
		{"\n", token}, {"\r", token}, {",", token}, {" ", token}, {"\t", token}, {";", token}, {"|", token}, {"\n", pemKey("\n")},
	} {
		for _, edge := range []int{pieceBytes, chunkBytes} {
			before := strings.Repeat("0"+c.separator, (edge-len(c.secret)/2)/2)
			var out strings.Builder
			_, err := Stream(&out, strings.NewReader(before+c.secret+c.separator+"end"), New(Identity{}).Included)
			rest, _ := strings.CutPrefix(out.String(), before)
			if want := New(Identity{}).Placeholder(c.secret) + c.separator + "end"; err != nil || rest != want {
				t.Errorf("between %q at %d: got %.80q, %v; want %.80q", c.separator, edge, rest, err, want)
			}
		}
	}
}

func TestStreamReportsAFailedRead(t *testing.T) {
	broken := errors.New("broken disk")
	if _, err := Stream(io.Discard, io.MultiReader(strings.NewReader("text"), iotest.ErrReader(broken)), strings.ToUpper); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}
