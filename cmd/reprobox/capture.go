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
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/machine/journal"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/replay"
	"github.com/reprobox/reprobox/schemas"
)

func captureCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "capture",
		Usage:     "run a notebook, a script or a command, and save its failure in a bundle",
		ArgsUsage: "NOTEBOOK.ipynb | FILE.py | -- COMMAND... | --last",
		Description: `A bundle is one signed file with the code, the error, the package versions and the shapes of the data.
A notebook or a "# %%" file runs in its own folder, from the top, until a cell fails.
A script with a "# /// script" header runs with the packages listed there, unless --python is an executable.
If a server logs an exception and keeps running, stop it with Ctrl-C or --timeout to bundle that exception.
The %reprobox magic takes the same flags. Exits 0 if it wrote a bundle, and 1 if nothing failed.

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
		listFlag("include", "add the file or folder `PATH` to the bundle, with its real data"),
		listFlag("keep", "add the real value of the variable `NAME` to the bundle, as npy, Arrow or JSON"),
		&cli.StringFlag{Name: "expect", Usage: "report that `EXPR`, such as 'loss < 1', is false after the code has run"},
		&cli.StringFlag{Name: "changed", Usage: "report that the variable or expression `NAME` used to have a different value"},
		&cli.StringFlag{Name: "warning", Usage: "report a warning whose category or message contains `TEXT`"},
		boolFlag("slow", "report that the last cell used to be faster"),
		boolFlag("memory", "report that the last cell used to need less memory"),
		toleranceFlag(),
		boolFlag("mask-data", "mask your data in error messages, logs, test IDs, file names and prompts (the default)"),
		boolFlag("no-mask-data", "do not mask your data (secrets are still masked)"),
		boolFlag("check", "replay the bundle to check that it reproduces (default: if the code took under a minute and a sandbox is available)"),
		boolFlag("no-check", "skip that check"),
		listFlag("log", "add the last lines of the log `FILE`, such as the Jupyter server's log"),
		boolFlag("outputs", "add the output of the cells"),
		boolFlag("last", "bundle the most recent kernel crash"),
		&cli.StringFlag{Name: "image", Usage: "record that the code runs in the container image `REF`"},
		sshKeyFlag(),
		&cli.StringFlag{Name: "python", Usage: "run the code with the interpreter `EXE` (default: the python on PATH)"},
		&cli.StringFlag{Name: "timeout", Usage: "stop the code after `TIME`, such as 90s, and bundle the exception that it logged, or else the hang"},
		// Only the Python package passes these three.
		&cli.StringFlag{Name: "journal", Hidden: true},
		&cli.StringFlag{Name: "test", Hidden: true},
		&cli.BoolFlag{Name: "display", Hidden: true},
		&cli.StringFlag{Name: "attach", Usage: "post the bundle on `ISSUE_URL`, after showing the post and asking"},
	}, attachFlags(), postFlags())
}

func (s streams) captureOptions(c *cli.Context) (capture.Options, error) {
	limit, err := duration(c, "timeout")
	if err != nil {
		return capture.Options{}, err
	}
	if c.Bool("check") && c.Bool("no-check") {
		return capture.Options{}, errors.New("--check and --no-check cannot be used together")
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
				progress.doing("checking that the bundle reproduces (Ctrl-C to skip)")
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
		if c.Bool("display") { // in a `with` block, an interrupt only skips the check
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
		return nil, hint.Add(errors.New("capture takes one file"), "to capture a command with its arguments, put -- before it")
	}
	if _, err := arguments(c, 1); err != nil {
		return nil, err
	}
	return capture.File(c.Context, args[0], options)
}

// rememberCommand records the last good environment. A kernel runs it when it shuts down.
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
