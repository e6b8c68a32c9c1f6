// Package pyreader parses Python source code with one of this machine's Pythons.
//
// The code is parsed but never run, and the interpreter loads nothing from its environment, so
// untrusted code needs no sandbox here. Nothing is downloaded.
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
	"github.com/reprobox/reprobox/schemas"
)

// ErrNoPython means that this machine has no Python to parse the code with.
var ErrNoPython = errors.New("reading the code needs Python 3.8 or later, and none was found")

const timeout = 2 * time.Minute

// Reader outlines sources. It looks for its Python on first need, and is safe for concurrent use.
type Reader struct {
	version string
	// program is the one to try first: the caller's, then the last that worked.
	program atomic.Pointer[string]
}

// New returns a Reader for code of a Python version, which may come from an untrusted bundle. It uses
// that minor version if it is installed, and otherwise the newest one.
func New(version string) *Reader { return &Reader{version: version} }

// Preferring is like New, but the Reader first tries program, one of the user's own interpreters.
func Preferring(program, version string) *Reader {
	r := New(version)
	r.program.Store(&program)
	return r
}

// Read returns an outline for each source, using one process. Code that does not parse is not an error.
func (r *Reader) Read(ctx context.Context, sources ...string) ([]pysource.Outline, error) {
	if len(sources) == 0 {
		return nil, nil
	}
	var outlines []pysource.Outline
	if err := r.call(ctx, "outlines", asBytes(sources), &outlines); err != nil {
		return nil, err
	}
	if len(outlines) != len(sources) {
		return nil, fmt.Errorf("reading the code gave %d outlines for %d sources", len(outlines), len(sources))
	}
	for i, source := range sources {
		outlines[i].Code = source
	}
	return outlines, nil
}

// asBytes makes JSON encode the sources in base64, since a module need not be UTF-8.
func asBytes(sources []string) [][]byte {
	input := make([][]byte, len(sources))
	for i, source := range sources {
		input[i] = append([]byte{}, source...) // JSON would encode a nil slice as null
	}
	return input
}

// Split returns the statements of each of some pasted texts, from one process.
func (r *Reader) Split(ctx context.Context, texts ...string) (statements [][]pysource.Pasted, err error) {
	if len(texts) > 0 {
		err = r.call(ctx, "pasted_statements", texts, &statements)
	}
	return statements, err
}

// Function identifies the function that contains a line, in two releases of a file.
type Function struct {
	File  string `json:"file"`
	Older []byte `json:"older"`
	Newer []byte `json:"newer"`
	// Line is a line number in Newer or, if InOlder is set, in Older.
	Line    int  `json:"line"`
	InOlder bool `json:"in_older"`
}

// Compare returns the changes between the two releases, once for each function that changed.
func (r *Reader) Compare(ctx context.Context, functions []Function) (changes []schemas.FunctionChange, err error) {
	if len(functions) > 0 {
		err = r.call(ctx, "function_changes", functions, &changes)
	}
	return changes, err
}

// call runs a tool on the first Python that can.
func (r *Reader) call(ctx context.Context, tool string, input, output any) error {
	failure := ErrNoPython
	for program := range r.candidates() {
		place := launch.Place{Python: program, Flags: []string{"-I", "-S"}, Env: os.Environ(), Timeout: timeout}
		err := launch.Tool(ctx, place, tool, input, output)
		if err == nil {
			r.program.Store(&program)
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		failure = fmt.Errorf("reading the code with %s: %w", program, err)
		if stopped, is := errors.AsType[*launch.ToolError](err); is && stopped.AtLimit {
			break // another Python would take as long
		}
	}
	return failure
}

func (r *Reader) candidates() iter.Seq[string] {
	return func(yield func(string) bool) {
		if first := r.program.Load(); first == nil || yield(*first) {
			pyenv.Programs(r.version)(yield)
		}
	}
}
