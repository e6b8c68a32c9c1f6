package launch

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync/atomic"
)

const maxLogBytes = 4 << 20

// budget counts a run's output on both streams.
type budget struct {
	limit uint64
	used  atomic.Uint64
	spent func()
}

// logFile keeps the end of a stream on disk, rotated like the journal's logs: NAME.1, then NAME. The run
// can write in the same folder, so a log is always newly created, and an existing file is never opened.
type logFile struct {
	folder *os.Root
	name   string
	echo   io.Writer
	budget *budget
	file   *os.File
	size   int
	err    error
}

func newLog(folder *os.Root, name string, echo io.Writer, budget *budget) *logFile {
	l := &logFile{folder: folder, name: name, echo: echo, budget: budget}
	l.create()
	return l
}

func (l *logFile) create() {
	l.size = 0
	l.file, l.err = l.folder.OpenFile(l.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func (l *logFile) rotate() {
	l.err = errors.Join(l.file.Close(), l.folder.Rename(l.name, l.name+".1"))
	if l.err == nil {
		l.create()
	}
}

func (l *logFile) Write(p []byte) (int, error) {
	if l.echo != nil {
		_, _ = l.echo.Write(p) // a closed terminal is no reason to lose the failure
	}
	used := l.budget.used.Add(uint64(len(p)))
	if l.budget.limit > 0 && used > l.budget.limit {
		l.budget.spent()
	}
	if l.err == nil && l.size > maxLogBytes {
		l.rotate()
	}
	if l.err == nil {
		_, l.err = l.file.Write(p)
		l.size += len(p)
	}
	return len(p), nil
}

func (l *logFile) close() error {
	closeErr := l.file.Close()
	return cmp.Or(l.err, closeErr)
}
