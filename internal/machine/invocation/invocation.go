// Package invocation turns the user's notebook, script or command into cells for the runner, and finds the Python to run them with.
package invocation

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/ecosystem/site"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/schemas"
)

// ErrNoCode means that a notebook is empty, or has only text and comments.
var ErrNoCode = errors.New("has no code")

// Invocation is the user's code, ready to run.
type Invocation struct {
	Python *pyenv.Interpreter
	// Dir is the working folder, which may be relative.
	Dir string
	// Env holds the NAME=value entries that the command adds to the user's environment variables.
	Env     []string
	Program schemas.Program
}

var plotsInline = regexp.MustCompile(`(?m)^%matplotlib inline\b`)

// OfFile returns the invocation of a notebook or a `# %%` file, from its own folder. A .py file without cells runs as `python FILE` would.
// request is a --python value, which may be empty.
func OfFile(ctx context.Context, path, request string) (*Invocation, error) {
	find := sync.OnceValues(func() (*pyenv.Interpreter, error) { return findPython(ctx, request) })
	program, err := readCells(ctx, path, find)
	if err != nil {
		return nil, err
	}
	python, err := find()
	if err != nil {
		return nil, err
	}
	if program == nil {
		script := scriptProgram(path, []string{path})
		script.Source.Name = "python " + path
		return &Invocation{Python: python, Dir: ".", Program: script}, nil
	}
	// The inline backend is part of the kernel, and can itself be the cause of a failure.
	inline := slices.ContainsFunc(program.Cells, func(cell schemas.ProgramCell) bool { return plotsInline.MatchString(cell.Source) })
	program.Kernel = inline && site.Read(python.Path)[frameworks.KernelPackage] != nil
	return &Invocation{Python: python, Dir: filepath.Dir(path), Program: *program}, nil
}

// IsPython reports whether a program has the name of a Python interpreter.
func IsPython(program string) bool { return pythonName.MatchString(filepath.Base(program)) }

func findPython(ctx context.Context, request string) (*pyenv.Interpreter, error) {
	manager, err := pyenv.New(func(string) {})
	if err != nil {
		return nil, err
	}
	return manager.FindPython(ctx, request)
}
