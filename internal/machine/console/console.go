// Package console lets a user work interactively with an untrusted program.
//
// The program gets its own pseudo-terminal, so it cannot inject keystrokes into the user's terminal. Its output is
// filtered to remove the escape sequences that make a terminal reply, because a reply also arrives as typed input.
package console

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"
)

// Console is the user's terminal.
type Console struct {
	In  *os.File
	Out io.Writer
	// Opening is called before a program takes the terminal over. It may be nil.
	Opening func()

	// keys receives the input from In. All programs share one reader, because a read cannot be cancelled.
	keys chan []byte
}

// escape is Ctrl-]. A program can ignore Ctrl-C, and never sees this key.
const escape = ']' - '@'

// Attach calls run with a new pseudo-terminal for the program. All of the program's processes must have exited when run returns.
func (c *Console) Attach(ctx context.Context, run func(ctx context.Context, terminal *os.File) error) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	primary, replica, err := pty.Open()
	if err != nil {
		return fmt.Errorf("opening a terminal: %w", err)
	}
	defer primary.Close()
	if c.Opening != nil {
		c.Opening()
	}
	if state, err := term.MakeRaw(int(c.In.Fd())); err == nil { // the input may be a pipe
		defer func() { _ = term.Restore(int(c.In.Fd()), state) }()
		defer followSize(c.In, primary)()
	}
	screen, shown := newScreen(c.Out), make(chan struct{})
	go func() {
		_, _ = io.Copy(screen, primary) // reading a closed pseudo-terminal always ends in an error
		close(shown)
	}()
	if c.keys == nil {
		c.keys = make(chan []byte)
		go c.read()
	}
	go func() {
		c.forwardInput(ctx, primary)
		end()
	}()
	err = run(ctx, replica)
	end()
	_ = replica.Close()
	<-shown
	if file, isFile := c.Out.(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
		screen.reset()
	}
	return err
}

func (c *Console) read() {
	defer close(c.keys)
	for {
		keys := make([]byte, 1024)
		n, err := c.In.Read(keys)
		c.keys <- keys[:n]
		if err != nil {
			return
		}
	}
}

// forwardInput forwards input to the program until the escape key is pressed. After piped input ends, it
// sends Ctrl-D repeatedly, because a program can miss one while it changes terminal modes.
func (c *Console) forwardInput(ctx context.Context, terminal io.Writer) {
	for {
		select {
		case <-ctx.Done():
			return
		case keys, more := <-c.keys:
			if slices.Contains(keys, escape) {
				return
			}
			if !more {
				time.Sleep(200 * time.Millisecond)
				keys = []byte{'D' - '@'}
			}
			_, _ = terminal.Write(keys) // the program may just have ended
		}
	}
}
