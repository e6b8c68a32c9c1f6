package sandbox

import (
	"context"
	"io"
	"os"
	"os/exec"
	"time"

	"golang.org/x/term"
)

// RunUnsandboxed runs the user's own code without a sandbox. stdin may be nil.
func RunUnsandboxed(ctx context.Context, command Command, stdin io.Reader) (Exit, error) {
	cmd := exec.CommandContext(ctx, command.Args[0], command.Args[1:]...)
	cmd.Dir, cmd.Env = command.Dir, command.Env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, command.Stdout, command.Stderr
	cmd.WaitDelay = 500 * time.Millisecond // a child of the program may hold the pipes open
	// A command in its own process group could not read from the terminal.
	if file, ok := stdin.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		defer ownGroup(cmd)()
	}
	if err := cmd.Start(); err != nil {
		return Exit{}, err
	}
	if command.Follow != nil {
		command.Follow(cmd.Process.Pid)
		defer command.Follow(0)
	}
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return Exit{}, err
	}
	return Exit{Code: cmd.ProcessState.ExitCode(), Signal: signalName(cmd.ProcessState)}, nil
}
