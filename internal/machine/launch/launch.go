// Package launch is the one place that starts a process in a Python environment.
//
// A Request and a Result are plain data. Files that a sandboxed run leaves on disk are untrusted, so
// they are read only after all of the run's processes have exited, and only if they are regular files.
package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reprobox/reprobox/internal/machine/console"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/machine/sandbox"
	"github.com/reprobox/reprobox/schemas"
)

// Place describes how a process runs: its Python, folder, environment variables, sandbox and limits.
type Place struct {
	Python string `json:"python"`
	// Base is the base interpreter of Python's environment, if it differs from Python. Only Base is ever started outside the Sandbox.
	Base string `json:"base,omitempty"`
	// Flags are options for the interpreter.
	Flags []string `json:"flags,omitempty"`
	Dir   string   `json:"dir"`
	Env   []string `json:"env"`
	// Sandbox is nil for the user's own code.
	Sandbox *sandbox.Policy `json:"sandbox,omitempty"`
	// The process is killed when it exceeds Timeout or MaxOutput. Zero means no limit.
	Timeout   time.Duration `json:"timeout,omitempty"`
	MaxOutput uint64        `json:"max_output,omitempty"`
}

// Request says what to run.
type Request struct {
	Place
	Program schemas.Program `json:"program"`
	// Journal is an empty folder for the journal and the logs.
	Journal string `json:"journal"`
}

// Result holds the facts of a run, and no verdict.
type Result struct {
	Exit journal.Exit `json:"exit"`
	// Limit names the limit that ended the run: time, output, memory, processes or disk.
	Limit string `json:"limit,omitempty"`
	// Session is nil if the runner left no journal that can be read.
	Session *journal.Session `json:"session"`
	Stdout  string           `json:"stdout"`
	Stderr  string           `json:"stderr"`
}

// Terminal connects a run to the person who started it. Any of its fields may be nil.
type Terminal struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Follow is passed to sandbox.Command.
	Follow func(pid int)
	// Serve is passed to sandbox.Command.
	Serve func(listener *os.File)
	// Console replaces the streams of a sandboxed run. The output is then not logged.
	Console *console.Console
	// A value on Stop ends the run, and becomes the result's Limit.
	Stop <-chan string
	// Direct means that the user's own code gets a pseudo-terminal for Stdout or Stderr if that stream is a terminal.
	Direct bool
}

const (
	tailBytes    = 16 << 10
	maxFileBytes = 256 << 20
)

// Run runs a program's cells with the embedded runner. An error means that reprobox failed, never that the program did.
func Run(ctx context.Context, request Request, terminal Terminal) (*Result, error) {
	runner, err := runnerScript()
	if err != nil {
		return nil, err
	}
	result, err := request.start(ctx, job{runner: runner, folder: request.Journal, input: request.Program}, terminal)
	if err != nil {
		return nil, err
	}
	result.Session, err = journal.Read(request.Journal)
	switch {
	case err == nil && request.Sandbox != nil:
		result.Session.Readable = append([]string{request.Sandbox.Writable}, request.Sandbox.ReadOnly...)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		if request.Sandbox == nil {
			return nil, err
		}
		result.Stderr += "\nthe run corrupted its journal"
	}
	return result, nil
}

// job is one start of run.py.
type job struct {
	// runner is the path of run.py, and folder will hold its input and its logs.
	runner, folder string
	// tool is empty for a run of cells.
	tool  string
	input any
}

func (p Place) start(ctx context.Context, j job, terminal Terminal) (*Result, error) {
	runner, folder := j.runner, j.folder
	// An unsandboxed tool writes the bytecode of its few modules itself. An image's Python is never started outside the sandbox.
	if p.Sandbox == nil && j.tool == "" || p.Sandbox != nil && p.Sandbox.Image == nil {
		compile(ctx, cmp.Or(p.Base, p.Python), runner)
	}
	encoded, err := json.Marshal(j.input)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := root.WriteFile("program.json", encoded, 0o600); err != nil {
		return nil, err
	}
	limited, end := context.WithCancelCause(ctx)
	defer end(nil)
	if p.Timeout > 0 {
		defer time.AfterFunc(p.Timeout, func() { end(errors.New("time")) }).Stop()
	}
	go func() {
		select {
		case limit := <-terminal.Stop:
			end(errors.New(limit))
		case <-limited.Done():
		}
	}()
	budget := &budget{limit: p.MaxOutput, spent: func() { end(errors.New("output")) }}
	stdout, stderr := newLog(root, "stdout.log", terminal.Stdout, budget), newLog(root, "stderr.log", terminal.Stderr, budget)
	command := sandbox.Command{
		Args: slices.Concat([]string{p.Python, "-u"}, p.Flags, []string{runner, folder, j.tool}),
		Dir:  p.Dir, Env: p.Env, Stdout: stdout, Stderr: stderr, Follow: terminal.Follow, Serve: terminal.Serve,
	}
	var exit sandbox.Exit
	if p.Sandbox == nil {
		exit, err = terminal.runUnsandboxed(limited, command)
	} else {
		policy := *p.Sandbox
		policy.ReadOnly = append([]string{filepath.Dir(runner)}, policy.ReadOnly...)
		exit, err = terminal.runSandboxed(limited, policy, command)
		keepPlainFiles(folder)
	}
	logErr := errors.Join(stdout.close(), stderr.close())
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	result := &Result{Exit: journal.Exit{Code: exit.Code, Signal: exit.Signal}, Limit: exit.Limit}
	if limited.Err() != nil {
		result.Limit = context.Cause(limited).Error()
	}
	result.Stdout, _ = journal.Tail(filepath.Join(folder, stdout.name), tailBytes)
	result.Stderr, _ = journal.Tail(filepath.Join(folder, stderr.name), tailBytes)
	switch {
	case err != nil:
		return nil, fmt.Errorf("running %s: %w %s", p.Python, err, strings.TrimSpace(result.Stderr))
	case logErr != nil && result.Limit == "":
		return nil, fmt.Errorf("saving the run's output: %w", logErr)
	}
	if err := checkRunner(runner, result); err != nil {
		return nil, err
	}
	return result, nil
}

// keepPlainFiles removes what is unsafe to read: symlinks, which may point to the user's files, pipes, which would block
// the reader, and oversized files. It also removes the folder itself if the run has replaced it with something else.
func keepPlainFiles(folder string) {
	if info, err := os.Lstat(folder); err != nil || !info.IsDir() {
		_ = os.Remove(folder)
		return
	}
	_ = os.Chmod(folder, 0o700)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}
