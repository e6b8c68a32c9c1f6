package pin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/capture"
	"github.com/reprobox/reprobox/internal/ecosystem/frameworks"
	"github.com/reprobox/reprobox/internal/machine/invocation"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/schemas"
)

// This file finds the code to run, and the environment that it runs in.

// code is what is to work.
type code struct {
	*invocation.Invocation
	project project
	notes   []string
	// temporary is an environment that was made for it, or empty.
	temporary string
}

func (c *code) close() { _ = os.RemoveAll(c.temporary) }

func findCode(ctx context.Context, options Options) (*code, error) {
	c := &code{}
	var err error
	if pyenv.IsVersion(options.Python) {
		return nil, fmt.Errorf("--python takes the program of the environment in which the code fails, such as .venv/bin/python, and not the version %s", options.Python)
	}
	switch {
	case options.Journal != "":
		c.Invocation, c.notes, err = ofKernel(ctx, options.Journal, options.Python)
	case options.File != "":
		c.Invocation, err = invocation.OfFile(ctx, options.File, cmp.Or(options.Python, findProject(realPath(filepath.Dir(options.File))).idlePython(ctx)))
	default:
		c.Invocation, err = invocation.OfCommand(ctx, options.Command, options.Python)
	}
	if err != nil {
		return nil, err
	}
	c.Dir = realPath(c.Dir)
	c.project = findProject(c.Dir)
	if options.Command == nil || options.Python != "" || !invocation.IsShellCell(c.Program.Cells[0].Code) {
		return c, nil
	}
	python, err := c.pythonOf(ctx, options.Command)
	if python != "" && err == nil {
		c.Python, err = pyenv.Describe(ctx, python)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func realPath(path string) string {
	absolute, _ := filepath.Abs(path)
	resolved, _ := filepath.EvalSymlinks(absolute)
	return cmp.Or(resolved, absolute)
}

// ofKernel takes a kernel's notebook as it is saved, if that has the cell which failed, and else the cells as they ran.
func ofKernel(ctx context.Context, folder, python string) (*invocation.Invocation, []string, error) {
	session, err := journal.Read(folder)
	if err != nil {
		return nil, nil, err
	}
	failed := capture.LastFailedCell(folder)
	if journal.Abandoned(folder) {
		failed = len(session.Cells)
	}
	saved, savedErr := invocation.OfFile(ctx, session.Notebook, python)
	hasFailingCell := func(cell schemas.ProgramCell) bool {
		return failed == 0 || strings.TrimSpace(cell.Source) == strings.TrimSpace(session.Cells[failed-1].Source)
	}
	if savedErr == nil && slices.ContainsFunc(saved.Program.Cells, hasFailingCell) {
		return saved, nil, nil
	}
	if failed == 0 {
		return nil, nil, errors.New("nothing has failed in this kernel; run the failing cell again, or name a notebook")
	}
	call := &invocation.Invocation{Dir: session.WorkDir, Program: schemas.Program{Source: session.Source}}
	for _, cell := range session.Cells[:failed] {
		endedWell := cell.End != nil && cell.End.Outcome == schemas.CellOK
		wasStopped := cell.End != nil && cell.End.Outcome == schemas.CellInterrupted
		call.Program.Cells = append(call.Program.Cells, schemas.ProgramCell{
			Source: cell.Source, Code: cell.Code, Prompt: cell.Prompt, MayFail: !endedWell && cell.Number < failed, Skip: wasStopped && cell.Number < failed,
		})
	}
	call.Python, err = pyenv.Describe(ctx, python)
	note := "Only the cells that this kernel has run were checked, up to the one that failed. For the whole notebook, save it and run %reprobox pin again."
	return call, []string{note}, err
}

// pythonOf returns the Python that a command which is none itself would start, or "" for the one on PATH.
func (c *code) pythonOf(ctx context.Context, command []string) (string, error) {
	manager := slices.IndexFunc(command, func(word string) bool { return slices.Contains(frameworks.EnvironmentManagers, filepath.Base(word)) })
	if manager < 0 || !slices.Contains(command[manager:], "run") {
		return c.project.idlePython(ctx), nil
	}
	// The options that choose the environment stand between the manager's name and its command.
	words := command[manager : slices.Index(command, "run")+1]
	for rest := command[manager+len(words):]; len(rest) > 1 && strings.HasPrefix(rest[0], "-") && rest[0] != "-m"; {
		n := 1
		if slices.Contains(takesValue, rest[0]) {
			n++
		}
		words, rest = slices.Concat(words, rest[:n]), rest[n:]
	}
	if filepath.Base(words[0]) == "uv" {
		return c.pythonOfUV(ctx, words[0], words[slices.Index(words, "run")+1:])
	}
	out, err := c.output(ctx, nil, append(slices.Clone(words), "python", "-c", "import sys; print(sys.executable)")...)
	return out[strings.LastIndexByte(out, '\n')+1:], err
}

var takesValue = []string{"-n", "--name", "-p", "--prefix", "--python", "-e", "--environment", "--extra", "--group", "--no-group", "--only-group", "--package", "--env-file"}

// pythonOfUV returns that of the project's environment. `uv run` would first bring it up to date, so where it is not, another is made.
func (c *code) pythonOfUV(ctx context.Context, uv string, options []string) (string, error) {
	if slices.ContainsFunc(options, func(option string) bool { return strings.HasPrefix(option, "--with") || option == "-w" }) {
		return "", errors.New("`uv run --with` makes an environment for one run, which pins cannot be kept in; install those packages in one, and give its --python")
	}
	env := c.project.environment()
	if c.project.lock != "uv.lock" || slices.Contains(options, "--no-sync") {
		return cmp.Or(pythonIn(env), c.project.idlePython(ctx)), nil
	}
	sync := []string{uv, "sync", "--locked", "--inexact"}
	for i, option := range options {
		if name, _, joined := strings.Cut(option, "="); choosesPackages.MatchString(name) {
			sync = append(sync, option)
			if !joined && slices.Contains(takesValue, name) {
				sync = append(sync, options[i+1])
			}
		}
	}
	if _, err := c.output(ctx, nil, append(sync, "--check")...); err == nil {
		return pythonIn(env), nil
	}
	// To install the project itself may write into its folder.
	if lock, _ := os.ReadFile(filepath.Join(c.project.folder, "uv.lock")); !bytes.Contains(lock, []byte("source = { editable")) {
		var err error
		if c.temporary, err = os.MkdirTemp("", "reprobox-venv-"); err != nil {
			return "", err
		}
		if _, err := c.output(ctx, []string{"UV_PROJECT_ENVIRONMENT=" + c.temporary}, sync...); err == nil {
			return pythonIn(c.temporary), nil
		}
	}
	return "", errors.New("the project's environment is not what pyproject.toml and uv.lock say, and pin changes none of them; run `uv sync` first")
}

var choosesPackages = regexp.MustCompile(`^--((no-|only-)?(extra|group|dev)|all-\w+|package)$`)

func (c *code) output(ctx context.Context, env []string, command ...string) (string, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = c.Dir, slices.Concat(os.Environ(), c.Env, env), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("asking %s for its environment: %w: %s", command[0], err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}
