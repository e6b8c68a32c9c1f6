//go:build unix

package capture

import (
	"context"
	"syscall"
	"time"
)

// askToStop interrupts a program as Ctrl-C would. The context is cancelled when the program exits.
func askToStop(running context.Context, pid int) {
	if pid == 0 || syscall.Kill(-pid, syscall.SIGINT) == nil {
		return
	}
	// A program without its own process group shares the terminal, which has probably interrupted it already.
	if wait(running, 2*time.Second); running.Err() == nil {
		_ = syscall.Kill(pid, syscall.SIGINT)
	}
}
