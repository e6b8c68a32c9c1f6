package main

import (
	"cmp"
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/reprobox/reprobox/internal/app/pin"
	"github.com/reprobox/reprobox/internal/base/hint"
	"github.com/reprobox/reprobox/internal/pinning"
	"github.com/reprobox/reprobox/internal/present/report"
	"github.com/reprobox/reprobox/internal/trial"
	"github.com/reprobox/reprobox/schemas"
)

func pinCommand(s streams) *cli.Command {
	return &cli.Command{
		Name:      "pin",
		Usage:     "find package versions that make your code work again",
		ArgsUsage: "NOTEBOOK.ipynb | FILE.py | -- COMMAND...",
		Description: `Runs your code, finds the release that causes the first failure, and pins that package to a version that works.
It repeats this until nothing fails, and then prints each cause and the command that installs the pins.
The code can read your real files and packages, but cannot change them or use the network.
Exits 0 if the code works with the pins, and 1 otherwise.

  reprobox pin analysis.ipynb
  reprobox pin -o constraints.txt -- python train.py
  reprobox pin --good-env git:HEAD~1 --budget 20m -- uv run pytest`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the pins to the constraints file `FILE`"},
			&cli.StringFlag{Name: "good-env", Usage: "start from the environment `REF`, in which the code worked: a lock file, a requirements file or git:REVISION (default: the lock file as last committed)"},
			&cli.StringFlag{Name: "budget", Usage: "stop after `TIME`, and report the result so far (default: 1h)"},
			&cli.StringFlag{Name: "run-for", Usage: "count a long job as working once it has run for `TIME`, and stop it (default: 2m, or three times as long as it took to fail)"},
			&cli.StringFlag{Name: "python", Usage: "use the environment of the interpreter `EXE` (default: the command's own, the active one, or the project's .venv)"},
			maxMemoryFlag(), allowDownloadFlag(), allowNetworkFlag(),
			boolFlag("no-sandbox", "run the code without a sandbox, in a copy of its folder"),
			verboseFlag(),
			&cli.StringFlag{Name: "journal", Hidden: true},
		},
		Action: func(c *cli.Context) error {
			options, err := s.pinOptions(c)
			if err != nil {
				return err
			}
			progress := s.progress()
			options.Environments.Progress = progress.keep
			options.Search.Progress = trial.Progress{Step: progress.doing, Output: progress.output(c)}
			options.Search.Doing = func(what string) { progress.about(report.OneLine(what)) }
			options.Search.Learned = func(news string) { progress.keep(report.OneLine(news)) }
			result, err := pin.Run(c.Context, options)
			progress.stop()
			if result == nil {
				return err
			}
			if err := errors.Join(s.show(c, result, report.Pinning(result)), err); err != nil || result.Outcome == schemas.Works {
				return err
			}
			return exitNo
		},
	}
}

func (s streams) pinOptions(c *cli.Context) (pin.Options, error) {
	each, err := runOptions(c)
	budget, budgetErr := duration(c, "budget")
	runFor, runForErr := duration(c, "run-for")
	options := pin.Options{
		Journal: c.String("journal"), Python: c.String("python"), GoodEnv: c.String("good-env"), Environments: s.environments(c),
		Output: c.String("output"), InNotebook: s.inNotebook(), Limits: each.Spec().Limits, Search: pinning.Options{Budget: budget, RunFor: runFor},
	}
	switch args := c.Args().Slice(); {
	case slices.Index(args, "--") == 0:
		options.Command = append([]string{}, args[1:]...)
	case len(args) == 1:
		options.File = args[0]
	case len(args) > 1:
		return options, hint.Add(errors.New("pin takes one file"), "to run a command with its arguments, put -- before it")
	case options.Journal == "":
		_, err = arguments(c, 1)
	}
	return options, cmp.Or(err, budgetErr, runForErr)
}
