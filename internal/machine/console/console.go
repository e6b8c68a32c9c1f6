// Package console lets a person at a terminal work with a stranger's program.
//
// The program gets a terminal of its own, so it never holds the person's and cannot push keys into
// it. What it prints is passed on without the sequences that would make a terminal answer, since an answer is typed input too.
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

// Console is the person's side.
type Console struct {
	In  *os.File
	Out io.Writer
	// Opening is called before a program takes the terminal over. It may be nil.
	Opening func()

	// keys has what is read of In. One reader serves every program, since a read cannot be called off.
	keys chan []byte
}

// escape is Ctrl-]. A program can ignore Ctrl-C, and never sees this key.
const escape = ']' - '@'

// Attach runs a function with the terminal that a program is to have. When it returns, all of the program's processes must have gone.
func (c *Console) Attach(ctx context.Context, run func(ctx context.Context, terminal *os.File) error) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	ours, theirs, err := pty.Open()
	if err != nil {
		return fmt.Errorf("opening a terminal: %w", err)
	}
	defer ours.Close()
	if c.Opening != nil {
		c.Opening()
	}
	if state, err := term.MakeRaw(int(c.In.Fd())); err == nil { // the input may be a pipe
		defer func() { _ = term.Restore(int(c.In.Fd()), state) }()
		defer followSize(c.In, ours)()
	}
	screen, shown := newScreen(c.Out), make(chan struct{})
	go func() {
		_, _ = io.Copy(screen, ours) // a terminal ends in an error
		close(shown)
	}()
	if c.keys == nil {
		c.keys = make(chan []byte)
		go c.read()
	}
	go func() {
		c.typeInto(ctx, ours)
		end()
	}()
	err = run(ctx, theirs)
	end()
	_ = theirs.Close()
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

// typeInto returns at the escape key. It follows the end of a pipe with Ctrl-D, again and again, since a program may change modes and so miss one.
func (c *Console) typeInto(ctx context.Context, terminal io.Writer) {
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
