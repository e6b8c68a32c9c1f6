package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/ecosystem/envvars"
	"github.com/reprobox/reprobox/internal/machine/invocation"
	"github.com/reprobox/reprobox/internal/machine/janitor"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/machine/launch"
	"github.com/reprobox/reprobox/schemas"
)

// File runs a notebook or a `# %%` file from its own folder, top to bottom, and bundles the first failure. A .py file without cells runs as
// `python FILE` would. A file with a PEP 723 header gets the packages that the header names, unless Options.Python is an executable.
func File(ctx context.Context, path string, options Options) (*schemas.Captured, error) {
	python, err := invocation.PythonOfHeader(ctx, path, options.Python, options.Stderr)
	if err != nil {
		return nil, err
	}
	call, err := invocation.OfFile(ctx, path, python)
	if errors.Is(err, invocation.ErrNoCode) {
		return nil, fmt.Errorf("%w: %w", ErrNoFailure, err)
	} else if err != nil {
		return nil, err
	}
	return run(ctx, call, options)
}

// Command runs Python, a console script or any other program, and bundles its failure.
// The command becomes one cell, so its bundle has the same structure as a notebook's.
func Command(ctx context.Context, command []string, options Options) (*schemas.Captured, error) {
	call, err := invocation.OfCommand(ctx, command, options.Python)
	if err != nil {
		return nil, err
	}
	return run(ctx, call, options)
}

func run(ctx context.Context, call *invocation.Invocation, options Options) (*schemas.Captured, error) {
	python, env, program := call.Python, call.Env, call.Program
	dir, err := filepath.EvalSymlinks(mustAbs(call.Dir))
	if err != nil {
		return nil, err
	}
	request, err := prepare(options, dir)
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", "reprobox-journal-")
	if err != nil {
		return nil, err
	}
	guard := janitor.Start(folder)
	defer guard.Close()

	if len(options.Keep) > 0 && program.Source.Kind == schemas.SourceCommand {
		return nil, hint.Add(errors.New("--keep works only in a notebook, not in a script or a command"), "pass the data file with --include")
	}
	program.Capturing, program.HangSeconds, program.Keep = true, options.Timeout.Seconds(), options.Keep
	program.Checks, program.Symptom = options.Check != nil, request.symptom
	if envvars.Map(append(os.Environ(), env...))["PYTHONHASHSEED"] == "" {
		// Python would also choose a random seed, but there would be no way to record it.
		program.HashSeed = 1 + rand.IntN(math.MaxInt32-1)
		env = append(env, fmt.Sprint("PYTHONHASHSEED=", program.HashSeed))
	}
	launched := launch.Request{Place: launch.Place{Python: python.Executable, Dir: dir, Env: append(os.Environ(), env...)}, Program: program, Journal: folder}
	if program.Source.Kind != schemas.SourceCommand {
		// As in a kernel, a plot opens no window, and `!python` runs the same Python as the cells.
		launched.Env = append(launched.Env, "MPLBACKEND=Agg", "PATH="+filepath.Dir(python.Executable)+string(os.PathListSeparator)+os.Getenv("PATH"))
	}
	if options.Timeout > 0 {
		launched.Timeout = options.Timeout + 10*time.Second // the runner's own timeout fires first, and dumps the stacks
	}
	terminal := launch.Terminal{
		Stdin: options.Stdin, Stdout: options.Stdout, Stderr: options.Stderr, Follow: guard.Follow, Direct: program.Source.Kind == schemas.SourceCommand,
	}
	result, interrupted, err := runUntilInterrupted(ctx, launched, terminal, options.Resume != nil && request.symptom == nil)
	if err != nil {
		return nil, err
	}
	session := result.Session
	if session == nil || len(session.Cells) == 0 {
		return nil, fmt.Errorf("%s could not start the cells: %s", python.Executable, strings.TrimSpace(result.Stderr))
	}
	if !interrupted.IsZero() {
		found := loggedBeforeInterrupt(session, interrupted)
		if found.Failure == nil {
			return nil, errRecovered(session)
		}
		return request.pack(options.Resume(), session, found) //nolint:contextcheck // ctx has ended
	}
	found, err := request.symptomOr(session, failureOfRun(result, program))
	if err != nil {
		return nil, err
	}
	if found.Failure == nil {
		_ = Remember(ctx, folder) // it only helps a later bisection
		return nil, hint.Add(fmt.Errorf("%w in %s, so there is no bundle", ErrNoFailure, program.Source.Name), symptomHint)
	}
	if found.Kind == schemas.Hang {
		found.HangSeconds = program.HangSeconds
	}
	return request.pack(ctx, session, found)
}

// failureOfRun returns the failure that ended a run or, if there is none, the first failure that the run ignored.
func failureOfRun(result *launch.Result, program schemas.Program) journal.Innermost {
	session := result.Session
	failure := session.Death(&result.Exit)
	if last := len(session.Cells) - 1; !program.Cells[min(last, len(program.Cells)-1)].MayFail {
		failure = cmp.Or(session.Cells[last].Failure(), failure)
	}
	if logged := loggedBeforeEnd(session, failure); logged.Failure != nil {
		return logged
	}
	// A script may end itself with os._exit(0).
	exitedCleanly := result.Exit.Code == 0 && program.Source.Kind == schemas.SourceCommand
	if failure == nil || failure.Type == "Exit" && exitedCleanly {
		return firstIgnored(session, len(session.Cells)+1)
	}
	return session.Innermost(failure, nil)
}
