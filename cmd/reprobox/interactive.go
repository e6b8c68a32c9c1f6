package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/machine/console"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/internal/trial/runner"
	"github.com/reprobox/reprobox/internal/trial/runner/dispatch"
	"github.com/reprobox/reprobox/schemas"
)

// isInteractive reports whether --pdb or --shell is given, and rejects the flags that only work in an unattended run.
func isInteractive(c *cli.Context) (bool, error) {
	if !c.Bool("pdb") && !c.Bool("shell") {
		return false, nil
	}
	for _, name := range []string{"on", "each", "json", "record", "comment", "git-bisect", "timeout"} {
		if c.IsSet(name) {
			return true, fmt.Errorf("--%s cannot be used with --pdb or --shell, which start one interactive run on this machine", name)
		}
	}
	if c.Bool("pdb") && c.Bool("shell") {
		return true, hint.Add(errors.New("--pdb and --shell cannot be used together"), "use --shell, and run `debug` in it to start the debugger")
	}
	return true, nil
}

// replayInteractively runs `replay` with --pdb or --shell.
func (s streams) replayInteractively(c *cli.Context, b *bundle.Bundle, spec trial.Spec) error {
	machines, err := dispatch.New(b)
	if err != nil {
		return err
	}
	defer machines.Close()
	progress, opened := s.progress(), false
	terminal := &console.Console{In: os.Stdin, Out: s.out, Opening: func() {
		progress.stop()
		s.say("press Ctrl-] to end the session")
		opened = true
	}}
	spec.Device = strings.Join(c.StringSlice("device"), ",")
	result, err := machines.Run(c.Context, spec, trial.Progress{Step: progress.doing, Interactive: &trial.InteractiveSession{Console: terminal, Shell: c.Bool("shell")}})
	progress.stop()
	if err != nil || opened && c.Bool("shell") {
		return err
	}
	// The user can change the run from the debugger, so the only reliable verdict is an exception reproduced before the debugger opened.
	if opened && (b.Failure.Kind != "" && b.Failure.Kind != schemas.Exception || result.Verdict != schemas.Reproduced) {
		runner.Overrule(result, "A run under the debugger gives no verdict. Replay without --pdb to get one.")
	}
	return errors.Join(s.show(c, result, report.Replay(result, b.Packages)), exitOf(result.Verdict))
}
