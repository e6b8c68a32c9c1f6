package console

import (
	"strings"
	"testing"
)

func TestSequencesThatMakeATerminalReplyAreRemoved(t *testing.T) {
	const drawing = "naïve \x1b[1;31mred\x1b[m\x1b[38:5:9m\x1b[;5H\x1b[K\b\r\n\x1b[?25l"
	for sent, want := range map[string]string{
		drawing:                              drawing,
		"a\x1b[6nb\x1b[cc\x1b[>cd\x1bZe\x05": "abcde",
		"\x1b]2;rm -rf\a\x1b[21tx":           "x",
		"\x1b]52;c;?\x1b\\x":                 "x",
		"\x1bP$qm\x1b\\x":                    "x",
		"\x1b[?1004h\x1b[?25;1003hx":         "\x1b[?25hx",
		"\x1b[?1$p\x1b[>4;2m\x1b[?ux":        "x",
		"\x9b6n\u009b6n":                     "6n",
	} {
		var got strings.Builder
		s := newScreen(&got)
		for i := range len(sent) { // a sequence may come in pieces
			_, _ = s.Write([]byte{sent[i]})
		}
		if got.String() != want {
			t.Errorf("%q gives %q, want %q", sent, got.String(), want)
		}
	}
}
