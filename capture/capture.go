// Package capture turns a failure into a masked and signed bundle.
//
// Every source (a live or dead kernel, a notebook file or a command) first produces a journal folder.
// From there, all are processed in the same way.
package capture

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/dirs"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/schemas"
)

// ErrNoFailure means that nothing failed, so there is no bundle.
var ErrNoFailure = errors.New("nothing failed")

// Options are the flags of `reprobox capture`.
type Options struct {
	// Output is the bundle's file. By default it is a new one in the current folder.
	Output string
	// Include lists the files, folders and glob patterns to add to the bundle.
	Include []string
	// Logs lists extra log files. The end of each is added to the bundle.
	Logs []string
	// Outputs adds what the cells printed and displayed.
	Outputs bool
	// Keep names the variables whose real values are added to the bundle.
	Keep []string
	// NoMaskData turns off the masking of data in messages, logs, test ids, file names and prompts.
	// MaskData asks for the default explicitly.
	MaskData, NoMaskData bool
	// Expect, Changed, Warning, Slow and Memory describe a bug that raises no exception. Set at most one: an expression that should be
	// true, an expression whose value has changed, a warning's category or text, or the last cell's time or memory use.
	Expect, Changed, Warning string
	Slow, Memory             bool
	// Tolerance is the largest relative difference that Changed, Slow and Memory ignore. Zero selects the default.
	Tolerance float64
	// Image is the reference of the container image that the code runs in. Colab, Kaggle and NVIDIA images are detected automatically.
	Image string
	// SSHKey adds a second signature: it is the path of a key file, or "agent". The default is $REPROBOX_SSH_KEY.
	SSHKey string
	// Check replays the bundle in the environment of the given Python before the bundle is written.
	// It skips the check by returning a result with no verdict. If Check is nil, there is no check. Most callers wrap replay.Check.
	Check func(ctx context.Context, b *bundle.Bundle, python string) (*schemas.Replay, error)

	// The remaining options apply only to File and Command, which run the code.

	// Python is an executable or a version. The default is the python on PATH.
	Python string
	// Timeout stops the code after this long, and the hang counts as a failure. Zero means no limit.
	Timeout time.Duration
	// Resume is called if cancelling the context stops a program that has logged an exception, as when Ctrl-C stops a server.
	// The exception is then bundled, using the context that Resume returns. If Resume is nil, cancelling also ends the capture.
	Resume func() context.Context
	// Stdin, Stdout and Stderr are the streams of the code that is run. Any may be nil.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Journal bundles the last failure in a journal folder. If the process has died, its death is the failure.
// Otherwise the failure is its last exception, or the failure of a child process that a later cell started.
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
		noFailure := hint.Add(fmt.Errorf("%w in this kernel", ErrNoFailure), "run the failing cell again, and then %%reprobox")
		if home, err := dirs.Home(); err == nil && journal.LastDead(home) != "" {
			noFailure = hint.Add(noFailure, "to bundle the last kernel that died, in any notebook, run %%reprobox --last")
		}
		return nil, hint.Add(noFailure, symptomHint)
	}
	return request.pack(ctx, session, found)
}

// LastFailedCell returns the number of the cell in which a live kernel last failed, or 0 if its journal shows no failure.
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
