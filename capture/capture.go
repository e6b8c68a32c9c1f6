// Package capture turns a failure into a masked and signed bundle.
//
// A live kernel, a dead one, a notebook's file and a command all come down to a journal's folder,
// and take the same way from there.
package capture

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

// ErrNoFailure means that nothing failed, so there is no bundle.
var ErrNoFailure = errors.New("nothing failed")

// Options are the flags of `reprobox capture`.
type Options struct {
	// Output is the bundle's file. By default it is a new one in the current folder.
	Output string
	// Include lists files, folders and patterns to put in.
	Include []string
	// Logs lists other logs, whose ends go in.
	Logs []string
	// Outputs adds what the cells printed and displayed.
	Outputs bool
	// Keep names variables whose real values go in.
	Keep []string
	// NoMaskData leaves the data that messages, logs, tests' ids, files' names and prompts hold. MaskData names the default.
	MaskData, NoMaskData bool
	// Expect, Changed, Warning, Slow and Memory name a bug that raises nothing, one at most: an expression that
	// should be true, one whose value used to be another, a warning's category or words, or the last cell's cost.
	Expect, Changed, Warning string
	Slow, Memory             bool
	// Tolerance is the relative difference that is none, for Changed, Slow and Memory. Zero is the default.
	Tolerance float64
	// Image is the reference of the container image that the code runs in. Colab's, Kaggle's and NVIDIA's are known without it.
	Image string
	// SSHKey signs the bundle too: a key's file, or "agent". By default it is REPROBOX_SSH_KEY.
	SSHKey string
	// Check replays the bundle in the environment of the given Python, before it is written. A
	// result with no verdict declines. Nil is no check; replay.Check is the usual one.
	Check func(ctx context.Context, b *bundle.Bundle, python string) (*schemas.Replay, error)

	// The rest is for File and Command, which run the code.

	// Python is a program or a version. By default it is the python on PATH.
	Python string
	// Timeout makes a longer run a failure. Zero is no limit.
	Timeout time.Duration
	// Resume is called if the context ends a program that has logged an exception, as Ctrl-C ends a server. The
	// exception is then bundled, under the context that it returns. With nil, the capture ends there.
	Resume func() context.Context
	// Stdin, Stdout and Stderr are the code's. Any may be nil.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Journal bundles the last failure in a journal's folder: the death of its process if that has
// died, else its last exception, or that of a process which a later cell started.
func Journal(ctx context.Context, dir string, options Options) (*schemas.Captured, error) {
	session, err := journal.Read(dir)
	if err != nil {
		return nil, err
	}
	found := lastFailure(session)
	if journal.Abandoned(dir) {
		if death := session.Death(nil); death != nil {
			found = session.Innermost(death, nil)
		}
	}
	request, err := prepare(options, session.WorkDir)
	if err != nil {
		return nil, err
	}
	if found, err = request.symptomOr(session, found); err != nil {
		return nil, err
	}
	if found.Failure == nil {
		hint := "in this kernel; run the failing cell again, then %reprobox"
		if home, err := dirs.Home(); err == nil && journal.LastDead(home) != "" {
			hint += ". For the last kernel that died, of any notebook, use %reprobox --last"
		}
		return nil, fmt.Errorf("%w %s. %s", ErrNoFailure, hint, otherSymptoms)
	}
	return request.pack(ctx, session, found)
}

// LastFailedCell returns the number of the cell with a live kernel's last failure, or 0 if its journal shows none.
func LastFailedCell(dir string) int {
	if session, err := journal.Read(dir); err == nil {
		if found := lastFailure(session); found.Failure != nil {
			return found.Cell
		}
	}
	return 0
}

// Last bundles the kernel that died last.
func Last(ctx context.Context, options Options) (*schemas.Captured, error) {
	home, err := dirs.Home()
	if err != nil {
		return nil, err
	}
	dir := journal.LastDead(home)
	if dir == "" {
		return nil, fmt.Errorf("%w: no kernel has died with reprobox loaded", ErrNoFailure)
	}
	return Journal(ctx, dir, options)
}
