package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/bundle"
	"github.com/reprobox/reprobox/capture"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/replay"
	"github.com/reprobox/reprobox/schemas"
)

func captureCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "capture",
		Usage:     "run a notebook, a script or a command, and bundle its failure",
		ArgsUsage: "NOTEBOOK.ipynb | FILE.py | -- COMMAND... | --last",
		Description: `A notebook or a "# %%" file runs from its own folder, top to bottom, up to its first failure.
A script with a "# /// script" header gets the packages that it names, unless --python names a program.
A server that has logged an exception is bundled with it when Ctrl-C or --timeout stops it.
The %reprobox magic takes the same flags. Exits 0 with a bundle, and 1 if nothing failed.

  reprobox capture analysis.ipynb --include data/plots.csv
  reprobox capture --timeout 10m -- python train.py --epochs 2
  reprobox capture -- make train
  reprobox capture --expect 'loss < 1' -- python train.py
  reprobox capture --last`,
		Flags: captureFlags(),
		Action: func(c *cli.Context) error {
			captured, err := s.capture(c)
			if errors.Is(err, capture.ErrNoFailure) {
				s.say(report.Clean(err.Error()))
				if c.Bool("json") {
					return errors.Join(s.json(schemas.Capture{}), exitNo)
				}
				return exitNo
			}
			if err != nil {
				return err
			}
			return s.showCaptured(c, captured)
		},
	}
}

func captureFlags() []cli.Flag {
	return slices.Concat([]cli.Flag{
		&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the bundle to `FILE` (default: NAME.reprobox.tar.gz)"},
		listFlag("include", "put the file or folder `PATH` in the bundle"),
		listFlag("keep", "put the real value of the variable `NAME` in the bundle, as npy, Arrow or JSON"),
		&cli.StringFlag{Name: "expect", Usage: "the bug is that `EXPR`, such as 'loss < 1', is false after the code"},
		&cli.StringFlag{Name: "changed", Usage: "the bug is that the variable or expression `NAME` used to have another value"},
		&cli.StringFlag{Name: "warning", Usage: "the bug is a warning with `TEXT` in its category or words"},
		boolFlag("slow", "the bug is that the last cell used to be faster"),
		boolFlag("memory", "the bug is that the last cell used to need less memory"),
		toleranceFlag(),
		boolFlag("mask-data", "mask your data in messages, logs, tests' ids, files' names and prompts (the default)"),
		boolFlag("no-mask-data", "leave it there"),
		boolFlag("check", "replay the bundle before writing it (default: if the cells took under a minute and can be isolated)"),
		boolFlag("no-check", "do not replay it"),
		listFlag("log", "add the end of another log `FILE`, such as the Jupyter server's"),
		boolFlag("outputs", "add what the cells printed and displayed"),
		boolFlag("last", "bundle the kernel that died last"),
		&cli.StringFlag{Name: "image", Usage: "record that the code runs in the container image `REF`"},
		sshKeyFlag(),
		&cli.StringFlag{Name: "python", Usage: "run the code with `EXE` (default: the python on PATH)"},
		&cli.StringFlag{Name: "timeout", Usage: "stop the code after `TIME`, such as 90s, and bundle the exception that it logged or else the hang"},
		// The Python package's way in.
		&cli.StringFlag{Name: "journal", Hidden: true},
		&cli.StringFlag{Name: "test", Hidden: true},
		&cli.BoolFlag{Name: "display", Hidden: true},
		&cli.StringFlag{Name: "attach", Usage: "post the bundle on `ISSUE_URL`, after showing what goes and asking"},
	}, attachFlags(), postFlags())
}

func (s streams) captureOptions(c *cli.Context) (capture.Options, error) {
	limit, err := duration(c, "timeout")
	if err != nil {
		return capture.Options{}, err
	}
	if c.Bool("check") && c.Bool("no-check") {
		return capture.Options{}, errors.New("give --check or --no-check, not both")
	}
	options := capture.Options{
		Output: c.String("output"), Include: c.StringSlice("include"), Logs: c.StringSlice("log"), Outputs: c.Bool("outputs"),
		SSHKey: c.String("ssh-key"), Keep: c.StringSlice("keep"), Image: c.String("image"),
		MaskData: c.Bool("mask-data"), NoMaskData: c.Bool("no-mask-data"),
		Python: c.String("python"), Timeout: limit, Stdout: s.err, Stderr: s.err,
		Expect: c.String("expect"), Changed: c.String("changed"), Warning: c.String("warning"),
		Slow: c.Bool("slow"), Memory: c.Bool("memory"), Tolerance: c.Float64("tolerance"),
	}
	options.Resume = func() context.Context {
		// The first signal has stopped the program, and a second stops the capture. The process ends with this command.
		c.Context, _ = signal.NotifyContext(context.WithoutCancel(c.Context), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		return c.Context
	}
	if _, err := options.Symptom(); err != nil {
		return options, err
	}
	if !c.Bool("no-check") {
		options.Check = func(_ context.Context, b *bundle.Bundle, python string) (*schemas.Replay, error) {
			if isTerminal(s.err) {
				progress := s.progress()
				defer progress.stop()
				progress.doing("replaying the bundle as a check, which Ctrl-C skips")
			}
			return replay.Check(c.Context, b, python, c.Bool("check"))
		}
	}
	return options, nil
}

// capture bundles the failure of whatever the arguments name: a kernel, a command or a file.
func (s streams) capture(c *cli.Context) (*schemas.Captured, error) {
	options, err := s.captureOptions(c)
	if err != nil {
		return nil, err
	}
	args := c.Args().Slice()
	switch {
	case s.cell != nil && len(args) == 0:
		return s.captureKernel(c, "Interrupt to skip the check.")
	case c.IsSet("test") && slices.Index(args, "--") == 0:
		return capture.Test(c.Context, c.String("journal"), c.String("test"), args[1:], options)
	case c.IsSet("journal") || c.Bool("last"):
		if len(args) > 0 {
			return nil, strayArgument(args[0], c.Command)
		}
		ctx := c.Context
		if c.Bool("display") { // the interrupt of a `with` block skips the check, whenever it comes
			ctx = context.WithoutCancel(ctx)
		}
		if c.Bool("last") {
			return capture.Last(ctx, options)
		}
		return capture.Journal(ctx, c.String("journal"), options)
	case slices.Index(args, "--") == 0:
		options.Stdin = s.in
		if !c.Bool("json") {
			options.Stdout = s.out
		}
		return capture.Command(c.Context, args[1:], options)
	case len(args) > 1:
		return nil, errors.New("capture takes one file; to capture a command with its arguments, put -- before it")
	}
	if _, err := arguments(c, 1); err != nil {
		return nil, err
	}
	return capture.File(c.Context, args[0], options)
}

// rememberCommand is what a kernel calls as it shuts down.
func rememberCommand() *cli.Command {
	return &cli.Command{Name: "remember", Hidden: true, Action: func(c *cli.Context) error {
		args, err := arguments(c, 1)
		if err != nil {
			return err
		}
		return capture.Remember(c.Context, args[0])
	}}
}

// distinctFailuresCommand tells the pytest plugin which of a journal's tests share a failure.
func distinctFailuresCommand(s streams) *cli.Command {
	return &cli.Command{Name: "distinct-failures", Hidden: true, Action: func(c *cli.Context) error {
		args, err := arguments(c, 1)
		if err != nil {
			return err
		}
		session, err := journal.Read(args[0])
		if err != nil {
			return err
		}
		return s.json(session.DistinctFailures())
	}}
}
