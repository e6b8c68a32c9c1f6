package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/machine/console"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/internal/trial/runner/dispatch"
	"github.com/reprobox/reprobox/schemas"
)

// isVisit reports whether --pdb or --shell is given, and refuses the flags that need a run with nobody in it.
func isVisit(c *cli.Context) (bool, error) {
	if !c.Bool("pdb") && !c.Bool("shell") {
		return false, nil
	}
	for _, name := range []string{"on", "each", "json", "record", "comment", "git-bisect", "timeout"} {
		if c.IsSet(name) {
			return true, fmt.Errorf("--pdb and --shell hand one run on this machine to you, so they do not take --%s", name)
		}
	}
	if c.Bool("pdb") && c.Bool("shell") {
		return true, errors.New("give --pdb or --shell; in the shell, `debug` does what --pdb does")
	}
	return true, nil
}

// visit is `replay` with --pdb or --shell.
func (s streams) visit(c *cli.Context, b *bundle.Bundle, spec trial.Spec) error {
	machines, err := dispatch.New(b)
	if err != nil {
		return err
	}
	defer machines.Close()
	progress, opened := s.progress(), false
	terminal := &console.Console{In: os.Stdin, Out: s.out, Opening: func() {
		progress.stop()
		s.say("Ctrl-] ends the run at any time")
		opened = true
	}}
	spec.Device = strings.Join(c.StringSlice("device"), ",")
	result, err := machines.Run(c.Context, spec, trial.Progress{Step: progress.doing, Visit: &trial.Visit{Console: terminal, Shell: c.Bool("shell")}})
	progress.stop()
	if err != nil || opened && c.Bool("shell") {
		return err
	}
	// Only an exception has happened before the debugger opens.
	if opened && (b.Failure.Kind != "" && b.Failure.Kind != schemas.Exception || result.Verdict != schemas.Reproduced) {
		runner.Overrule(result, "A run under the debugger gives no verdict. Replay it without --pdb for one.")
	}
	return errors.Join(s.show(c, result, report.Replay(result, b.Packages)), exitOf(result.Verdict))
}
