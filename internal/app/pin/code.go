package pin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprobox/reprobox/capture"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/machine/invocation"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/machine/pyenv"
	"github.com/reprobox/reprobox/schemas"
)

// This file finds the code to run, and the environment that it runs in.

// code is the notebook, script or command to be fixed.
type code struct {
	*invocation.Invocation
	project project
	notes   []string
	// temporary is a temporary environment that was created for the code, or empty.
	temporary string
}

func (c *code) close() { _ = os.RemoveAll(c.temporary) }

func findCode(ctx context.Context, options Options) (*code, error) {
	c := &code{}
	var err error
	if pyenv.IsVersion(options.Python) {
		return nil, hint.Add(fmt.Errorf("--python takes a Python executable, not the version %s", options.Python),
			"pass the executable of the environment in which the code fails, such as .venv/bin/python")
	}
	switch {
	case options.Journal != "":
		c.Invocation, c.notes, err = ofKernel(ctx, options.Journal, options.Python)
	case options.File != "":
		c.Invocation, err = invocation.OfFile(ctx, options.File, cmp.Or(options.Python, findProject(realPath(filepath.Dir(options.File))).pythonUnlessActivated(ctx)))
	default:
		c.Invocation, err = invocation.OfCommand(ctx, options.Command, options.Python)
	}
	if err != nil {
		return nil, err
	}
	c.Dir = realPath(c.Dir)
	c.project = findProject(c.Dir)
	// A script runs from the current folder, which may be above its project.
	if options.File != "" && c.project.lock == "" {
		if own := findProject(realPath(filepath.Dir(options.File))); own.lock != "" {
			c.project.folder, c.project.lock = own.folder, own.lock
		}
	}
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

// ofKernel uses a kernel's saved notebook if that contains the failing cell, and otherwise the cells that the kernel has run.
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
		return nil, nil, hint.Add(errors.New("nothing has failed in this kernel"), "run the failing cell again, or name a notebook")
	}
	call := &invocation.Invocation{Dir: session.WorkDir, Program: schemas.Program{Source: session.Source}}
	for _, cell := range session.Cells[:failed] {
		succeeded := cell.End != nil && cell.End.Outcome == schemas.CellOK
		wasStopped := cell.End != nil && cell.End.Outcome == schemas.CellInterrupted
		call.Program.Cells = append(call.Program.Cells, schemas.ProgramCell{
			Source: cell.Source, Code: cell.Code, Prompt: cell.Prompt, MayFail: !succeeded && cell.Number < failed, Skip: wasStopped && cell.Number < failed,
		})
	}
	call.Python, err = pyenv.Describe(ctx, python)
	note := "Only the cells that this kernel has run were checked, up to the one that failed. For the whole notebook, save it and run %reprobox pin again."
	return call, []string{note}, err
}
