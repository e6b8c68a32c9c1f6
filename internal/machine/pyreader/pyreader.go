// Package pyreader has one of this machine's Pythons outline source code.
//
// The code is parsed and never run, and the interpreter loads nothing from its environment, so a
// stranger's code needs no isolation here. Nothing is downloaded.
package pyreader

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"sync/atomic"
	"time"

	"github.com/reprobox/reprobox/internal/ecosystem/pysource"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
)

// ErrNoPython means that this machine has no Python to read with.
var ErrNoPython = errors.New("reading the code needs Python 3.8 or later, and none was found")

const timeout = 2 * time.Minute

// Reader outlines sources. It looks for its Python on first need, and is safe for concurrent use.
type Reader struct {
	version string
	// program is the one to try first: the caller's, then the last that worked.
	program atomic.Pointer[string]
}

// New returns a Reader for code of a Python version, which may be a bundle's word. It uses that
// minor version if it is installed, and else the newest that is.
func New(version string) *Reader { return &Reader{version: version} }

// Preferring returns a Reader that tries one of the user's own programs before it does as New's does.
func Preferring(program, version string) *Reader {
	r := New(version)
	r.program.Store(&program)
	return r
}

// Read returns an outline for each source, from one process. Code that does not parse is no error.
func (r *Reader) Read(ctx context.Context, sources ...string) ([]pysource.Outline, error) {
	if len(sources) == 0 {
		return nil, nil
	}
	failure := ErrNoPython
	for program := range r.candidates() {
		outlines, err := read(ctx, program, sources)
		if err == nil {
			r.program.Store(&program)
			return outlines, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		failure = fmt.Errorf("reading the code with %s: %w", program, err)
		if tool := (*launch.ToolError)(nil); errors.As(err, &tool) && tool.AtLimit {
			break // another Python would take as long
		}
	}
	return nil, failure
}

func (r *Reader) candidates() iter.Seq[string] {
	return func(yield func(string) bool) {
		if first := r.program.Load(); first == nil || yield(*first) {
			pyenv.Programs(r.version)(yield)
		}
	}
}

func read(ctx context.Context, program string, sources []string) ([]pysource.Outline, error) {
	input := make([][]byte, len(sources))
	for i, source := range sources {
		input[i] = append([]byte{}, source...) // JSON would spell a nil slice as null
	}
	var outlines []pysource.Outline
	place := launch.Place{Python: program, Flags: []string{"-I", "-S"}, Env: os.Environ(), Timeout: timeout}
	if err := launch.Tool(ctx, place, "outlines", input, &outlines); err != nil {
		return nil, err
	}
	if len(outlines) != len(sources) {
		return nil, fmt.Errorf("it gave %d outlines for %d sources", len(outlines), len(sources))
	}
	for i, source := range sources {
		outlines[i].Code = source
	}
	return outlines, nil
}
