//go:build unix

package console

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/creack/pty"
)

// followSize keeps one terminal at another's size, until the returned function is called.
func followSize(from, to *os.File) (stop func()) {
	_ = pty.InheritSize(from, to)
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	go func() {
		for range resized {
			_ = pty.InheritSize(from, to)
		}
	}()
	return func() {
		signal.Stop(resized)
		close(resized)
	}
}
