package launch

import (
	"context"
	"io"
	"os"
	"sync"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/reprobox/reprobox/internal/machine/sandbox"
)

func (t Terminal) runUnsandboxed(ctx context.Context, command sandbox.Command) (sandbox.Exit, error) {
	if t.Direct {
		var endStdout, endStderr func()
		command.Stdout, endStdout = outputWriter(command.Stdout, t.Stdout)
		command.Stderr, endStderr = outputWriter(command.Stderr, t.Stderr)
		defer endStdout()
		defer endStderr()
	}
	return sandbox.RunUnsandboxed(ctx, command, t.Stdin)
}

func (t Terminal) runSandboxed(ctx context.Context, policy sandbox.Policy, command sandbox.Command) (exit sandbox.Exit, err error) {
	if t.Console == nil {
		return sandbox.Run(ctx, policy, command)
	}
	err = t.Console.Attach(ctx, func(ctx context.Context, terminal *os.File) (err error) {
		command.Stdout, command.Stderr, command.Terminal = terminal, terminal, true
		exit, err = sandbox.Run(ctx, policy, command)
		return err
	})
	return exit, err
}

// outputWriter returns the writer for a program's output. The output always reaches log, through a
// pseudo-terminal if the user's stream is a terminal. The returned function waits for the remaining output.
func outputWriter(log io.Writer, userStream io.Writer) (io.Writer, func()) {
	file, ok := userStream.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return log, func() {}
	}
	primary, replica, err := pty.Open()
	if err != nil {
		return log, func() {}
	}
	_ = pty.InheritSize(file, primary)
	_, _ = term.MakeRaw(int(replica.Fd())) // the user's own terminal translates line endings
	gate := &gatedWriter{to: log}
	copied := make(chan struct{})
	go func() {
		_, _ = io.Copy(gate, primary) // reading a closed pseudo-terminal always ends in an error
		_ = primary.Close()
		close(copied)
	}()
	return replica, func() {
		_ = replica.Close()
		select {
		case <-copied:
		case <-time.After(500 * time.Millisecond): // a child of the program still has it open
		}
		gate.shut()
	}
}

type gatedWriter struct {
	mutex sync.Mutex
	to    io.Writer
}

func (g *gatedWriter) Write(p []byte) (int, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.to.Write(p)
}

func (g *gatedWriter) shut() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.to = io.Discard
}
