package console

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// screen forwards text, colours and cursor movements. It re-encodes each sequence, so that no terminal can parse it differently.
type screen struct {
	to      io.Writer
	parser  *ansi.Parser
	pending bytes.Buffer
	// alternate means that a full-screen program is still using the alternate screen.
	alternate bool
}

const (
	controls  = "\a\b\t\n\r"
	escapes   = "78DEM"
	sequences = "@ABCDEFGHJKLMPSTXdfmr"
	// The private modes that are let through.
	cursorKeys, showCursor, alternateScreen = 1, 25, 1049
)

func newScreen(to io.Writer) *screen {
	s := &screen{to: to, parser: ansi.NewParser()}
	s.parser.SetHandler(ansi.Handler{
		Print: func(r rune) {
			if !unicode.IsControl(r) {
				s.pending.WriteRune(r)
			}
		},
		Execute: func(b byte) {
			if strings.IndexByte(controls, b) >= 0 {
				s.pending.WriteByte(b)
			}
		},
		HandleEsc: func(cmd ansi.Cmd) {
			if cmd.Intermediate() == 0 && strings.IndexByte(escapes, cmd.Final()) >= 0 {
				s.pending.Write([]byte{ansi.ESC, cmd.Final()})
			}
		},
		HandleCsi: s.sequence,
	})
	return s
}

func (s *screen) sequence(cmd ansi.Cmd, params ansi.Params) {
	var numbers strings.Builder
	params.ForEach(-1, func(i, number int, hasParts bool) {
		if number >= 0 {
			fmt.Fprint(&numbers, number)
		}
		if hasParts {
			numbers.WriteByte(':')
		} else if i < len(params)-1 {
			numbers.WriteByte(';')
		}
	})
	mode, _, _ := params.Param(0, 0)
	switch final := cmd.Final(); {
	case cmd.Intermediate() != 0:
	case final == 'T' && len(params) > 1: // xterm replies to this with the mouse position
	case cmd.Prefix() == 0 && strings.IndexByte(sequences, final) >= 0:
		fmt.Fprintf(&s.pending, "\x1b[%s%c", &numbers, final)
	case cmd.Prefix() == '?' && (final == 'h' || final == 'l') && (mode == cursorKeys || mode == showCursor || mode == alternateScreen):
		fmt.Fprintf(&s.pending, "\x1b[?%d%c", mode, final)
		if mode == alternateScreen {
			s.alternate = final == 'h'
		}
	}
}

func (s *screen) Write(p []byte) (int, error) {
	for _, b := range p {
		s.parser.Advance(b)
	}
	_, _ = s.to.Write(s.pending.Bytes()) // the program must not block on a closed terminal
	s.pending.Reset()
	return len(p), nil
}

// reset undoes what a program may have left set: colours, the scrolling region and terminal modes.
func (s *screen) reset() {
	s.parser.Reset()
	if s.alternate {
		fmt.Fprintf(s, "\x1b[?%dl", alternateScreen)
	}
	fmt.Fprintf(s, "\x1b7\x1b[r\x1b8\x1b[m\x1b[?%dl\x1b[?%dh", cursorKeys, showCursor)
}
