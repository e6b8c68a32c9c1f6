package local

import (
	"bytes"

	"github.com/reprobox/reprobox/internal/machine/launch"
)

const maxLineBytes = 16 << 10

// lines splits a stream into lines. Each update of a progress bar counts as a line.
type lines struct {
	each    func(line string)
	pending []byte
}

func (l *lines) Write(p []byte) (int, error) {
	l.pending = append(l.pending, p...)
	for {
		end := bytes.IndexAny(l.pending, "\r\n")
		if end < 0 {
			break
		}
		if end > 0 {
			l.each(string(l.pending[:end]))
		}
		l.pending = l.pending[end+1:]
	}
	if len(l.pending) > maxLineBytes {
		l.flush()
	}
	return len(p), nil
}

func (l *lines) flush() {
	if len(l.pending) > 0 {
		l.each(string(l.pending))
	}
	l.pending = nil
}

// terminal returns where a run's output is to be shown, and the function to call when it has ended.
func (e executor) terminal(space *workspace) (launch.Terminal, func()) {
	if e.progress.Output == nil {
		return launch.Terminal{}, func() {}
	}
	show := func(line string) { e.progress.Output(space.restore(line)) }
	stdout, stderr := &lines{each: show}, &lines{each: show}
	return launch.Terminal{Stdout: stdout, Stderr: stderr}, func() {
		stdout.flush()
		stderr.flush()
	}
}
